// SPDX-License-Identifier: MIT
#include "analysis/activity.h"

#include "analysis/flows.h"

/* Give @activity the windows @first to @last, each 2^@shift of its present ones. */
static void activity_reshape(struct activity *activity, unsigned int shift, uint64_t first,
			     uint64_t last)
{
	struct activity wider = { .width_ns = activity->width_ns << shift,
				  .first = first,
				  .count = last - first + 1 };

	for (size_t i = 0; i < activity->count; i++)
		bucket_add(&wider.windows[((activity->first + i) >> shift) - first],
			   activity->windows[i]);
	*activity = wider;
}

static void activity_cover(struct activity *activity, uint64_t start_ns, uint64_t last_ns,
			   uint64_t width_ns)
{
	uint64_t first, last;
	unsigned int shift = 0;

	if (!activity->count)
		*activity = (struct activity){ .width_ns = width_ns,
					       .first = start_ns / width_ns,
					       .count = 1 };
	first = min_u64(activity->first, start_ns / activity->width_ns);
	last = max_u64(activity->first + activity->count - 1, last_ns / activity->width_ns);
	while (activity->width_ns << shift < width_ns ||
	       (last >> shift) - (first >> shift) >= TIMELINE_WINDOWS)
		shift++;
	activity_reshape(activity, shift, first >> shift, last >> shift);
}

void activity_merge(struct activity *activity, const Vernier__Timeline *message)
{
	size_t count = max_u64(message->n_messages, message->n_bytes);
	uint64_t seconds = message->width_ns / NS_PER_SECOND;

	if (!count || message->width_ns % NS_PER_SECOND || __builtin_popcountll(seconds) != 1 ||
	    count > (UINT64_MAX - message->start_ns) / message->width_ns)
		return;
	activity_cover(activity, message->start_ns,
		       message->start_ns + (count - 1) * message->width_ns, message->width_ns);
	for (size_t i = 0; i < count; i++) {
		uint64_t window = (message->start_ns + i * message->width_ns) / activity->width_ns;

		bucket_add(&activity->windows[window - activity->first],
			   (struct bucket){ i < message->n_messages ? message->messages[i] : 0,
					    i < message->n_bytes ? message->bytes[i] : 0 });
	}
}
