// SPDX-License-Identifier: MIT
#include "analysis/scales.h"

#include <string.h>

/* Keeps the search short, whatever a dump holds. */
#define MAX_SCALES 256

bool buckets_fit(const struct buckets *from, const struct buckets *to)
{
	return from->scale >= to->scale && from->edge_count == to->edge_count &&
	       !memcmp(from->edges, to->edges, to->edge_count * sizeof(uint64_t));
}

scale_id scales_add(struct scales *scales, const Vernier__Buckets *message)
{
	struct buckets buckets;

	if (buckets_decode(&buckets, message))
		return 0;
	for (scale_id id = 1; id <= scales->table.count; id++)
		if (buckets.scale == scales_get(scales, id)->scale &&
		    buckets_fit(&buckets, scales_get(scales, id)))
			return id;
	if (scales->table.count == MAX_SCALES)
		return 0;
	scales->failed |= !!vector_push(&scales->table, buckets);
	return scales->failed ? 0 : (scale_id)scales->table.count;
}
