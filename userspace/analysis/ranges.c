// SPDX-License-Identifier: MIT
#include "analysis/ranges.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/order.h"
#include "core/util.h"

/* Widen @range by @next, if that begins within it or just after it. */
static bool range_join(struct range *range, struct range next)
{
	if (next.first < range->first || next.first > (uint64_t)range->last + 1)
		return false;
	range->last = (uint32_t)max_u64(range->last, next.last);
	return true;
}

int ranges_add(rank_ranges *ranges, uint32_t first, uint32_t last)
{
	struct range range = { first, last };

	if (ranges->count && range_join(&ranges->items[ranges->count - 1], range))
		return 0;
	return vector_push(ranges, range);
}

static int range_compare(const void *left, const void *right, void *unused)
{
	const struct range *a = left, *b = right;

	return compare_u64(a->first, b->first);
}

void ranges_settle(rank_ranges *ranges)
{
	size_t kept = 0;

	vector_sort(ranges, range_compare, NULL);
	vector_for_each(range, ranges)
		if (!kept || !range_join(&ranges->items[kept - 1], *range))
			ranges->items[kept++] = *range;
	ranges->count = kept;
}

uint64_t ranges_count(const rank_ranges *ranges)
{
	uint64_t count = 0;

	vector_for_each(range, ranges)
		count += (uint64_t)range->last - range->first + 1;
	return count;
}

const char *ranges_format(const rank_ranges *ranges, struct arena *arena)
{
	char *text = arena_array(arena, ranges->count + 1, sizeof(",4294967295-4294967295"));
	char *next = text;

	if (!text)
		return NULL;
	vector_for_each(range, ranges) {
		next += sprintf(next, "%s%u", next > text ? "," : "", range->first);
		if (range->last > range->first)
			next += sprintf(next, "-%u", range->last);
	}
	return text;
}
