// SPDX-License-Identifier: MIT
#include "core/timeline.h"

#include "core/util.h"

static void timeline_widen(struct timeline *timeline)
{
	struct timeline wide = { .first = timeline->first / 2, .shift = timeline->shift + 1 };

	for (uint32_t i = 0; i < timeline->length; i++) {
		uint32_t window = (uint32_t)((timeline->first + i) / 2 - wide.first);

		wide.values[window] += timeline->values[i];
		wide.length = window + 1;
	}
	*timeline = wide;
}

void timeline_add(struct timeline *timeline, uint64_t utc_ns, uint64_t value)
{
	uint64_t second = utc_ns / NS_PER_SECOND, window;

	if (!timeline->length)
		timeline->first = second;
	while (second >> timeline->shift >= timeline->first + TIMELINE_WINDOWS)
		timeline_widen(timeline);
	window = max_u64(second >> timeline->shift, timeline->first) - timeline->first;
	timeline->values[window] += value;
	timeline->length = (uint32_t)max_u64(timeline->length, window + 1);
}

Vernier__Timeline *timeline_encode(const struct timeline *timeline, struct arena *arena)
{
	Vernier__Timeline *message = arena_array(arena, 1, sizeof(*message));

	if (!message)
		return NULL;
	vernier__timeline__init(message);
	message->width_ns = NS_PER_SECOND << timeline->shift;
	message->start_ns = timeline->first * message->width_ns;
	return message;
}

uint64_t *timeline_values(const struct timeline *timeline, struct arena *arena, size_t *count)
{
	*count = timeline->length;
	return arena_copy(arena, timeline->values, timeline->length * sizeof(uint64_t));
}
