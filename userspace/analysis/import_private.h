/* SPDX-License-Identifier: MIT */
/* A traffic matrix between reading it and encoding it. */
#ifndef ANALYSIS_IMPORT_PRIVATE_H
#define ANALYSIS_IMPORT_PRIVATE_H

#include "analysis/import.h"
#include "analysis/names.h"
#include "core/histogram.h"

struct import_row {
	uint32_t ends[2]; /* ranks: from, to */
	struct bucket amount;
};

struct import {
	VECTOR(struct import_row) rows; /* by their ends */
	VECTOR(name_id) hosts; /* by rank; 0 where unknown */
	struct names names;
};

int import_encode(const struct import *import, const char *job, struct dump *dump,
		  struct error *error);

#endif
