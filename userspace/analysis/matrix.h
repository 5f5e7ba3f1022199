/* SPDX-License-Identifier: MIT */
/* The pairs as a square of bytes, with neighbouring parties binned until it is small enough. */
#ifndef ANALYSIS_MATRIX_H
#define ANALYSIS_MATRIX_H

#include "analysis/rows.h"

#define MATRIX_MAX_SIZE 64

struct matrix_cell {
	struct bucket amount;
	unsigned int coverage; /* enum coverage_bit */
};

struct matrix {
	size_t size;
	size_t party_count;
	size_t bin_size; /* parties in each row and column; the last may have fewer */
	party_id first[MATRIX_MAX_SIZE]; /* of each bin */
	party_id last[MATRIX_MAX_SIZE];
	uint64_t most_bytes; /* in one cell */
	struct matrix_cell cells[MATRIX_MAX_SIZE]
				[MATRIX_MAX_SIZE]; /* by source, then destination */
};

/* @max_size is from 1 to MATRIX_MAX_SIZE. Returns 0 or -ENOMEM. */
int matrix_build(struct matrix *matrix, const struct catalog *catalog, const pair_rows *pairs,
		 size_t max_size);

#endif
