// SPDX-License-Identifier: MIT
#include "analysis/matrix.h"

#include <errno.h>

#include "analysis/order.h"
#include "analysis/party.h"

static int axis_compare(const void *left, const void *right, void *catalog)
{
	return party_compare(catalog, *(const party_id *)left, *(const party_id *)right);
}

/* @bins marks the parties that take part, and is left with the bin of each. */
static int matrix_lay_out(struct matrix *matrix, const struct catalog *catalog, uint8_t *bins,
			  size_t max_size)
{
	VECTOR(party_id) axis = { 0 };

	if (vector_reserve(&axis, catalog->parties.count))
		return -ENOMEM;
	for (party_id party = 0; party < catalog->parties.count; party++)
		if (bins[party])
			axis.items[axis.count++] = party;
	vector_sort(&axis, axis_compare, catalog);
	matrix->party_count = axis.count;
	matrix->bin_size = (axis.count + max_size - 1) / max_size;
	for (size_t i = 0; i < axis.count; i++) {
		if (i % matrix->bin_size == 0)
			matrix->first[matrix->size++] = axis.items[i];
		matrix->last[matrix->size - 1] = axis.items[i];
		bins[axis.items[i]] = (uint8_t)(matrix->size - 1);
	}
	vector_free(&axis);
	return 0;
}

int matrix_build(struct matrix *matrix, const struct catalog *catalog, const pair_rows *pairs,
		 size_t max_size)
{
	uint8_t *bins = calloc(catalog->parties.count, sizeof(*bins));
	int status;

	memset(matrix, 0, sizeof(*matrix));
	if (!bins)
		return -ENOMEM;
	vector_for_each(pair, pairs)
		bins[(*pair)->key.source] = bins[(*pair)->key.destination] = true;
	status = matrix_lay_out(matrix, catalog, bins, max_size);
	for (size_t i = 0; !status && i < pairs->count; i++) {
		const struct flow *pair = pairs->items[i];
		struct matrix_cell *cell =
			&matrix->cells[bins[pair->key.source]][bins[pair->key.destination]];

		bucket_add(&cell->amount, pair->sent);
		cell->coverage |= pair->coverage;
		matrix->most_bytes = max_u64(matrix->most_bytes, cell->amount.sum);
	}
	free(bins);
	return status;
}
