// SPDX-License-Identifier: MIT
/*
 * One timeline for each layer of a segment.
 *
 * Every rank has its own, and nothing else in a dump grows with the run's length. So a stream
 * gets windows in proportion to its histograms, and only a few more as the run grows.
 */
#include "segment/reader.h"

#define FEWEST_WINDOWS 4
#define BUCKETS_FOR_A_WINDOW 16
/* The time is an estimate, and further digits would be noise that does not compress. */
#define TIME_SIGNIFICANT_BITS 7
#define MAX_SHIFT 33

enum quantity { MESSAGES, BYTES, COMMUNICATION_NS, QUANTITIES };

struct layer_history {
	struct timeline timelines[QUANTITIES]; /* all with the same windows */
	uint64_t totals[QUANTITIES]; /* of the threads */
	uint64_t placed[QUANTITIES];
};

/* The first and the last second that there is a value for, and the widest window. */
struct span {
	uint64_t first;
	uint64_t last;
	uint32_t shift;
};

static const struct timeline *record_timeline(const struct segment_timeline *record,
					      enum quantity quantity)
{
	const struct timeline *timelines[] = { &record->messages, &record->bytes,
					       &record->communication_ns };

	return timelines[quantity];
}

/* A writer can be caught while it widens the windows, so nonsense is passed over quietly. */
static bool timeline_sound(const struct timeline *timeline)
{
	return timeline->length && timeline->length <= TIMELINE_WINDOWS &&
	       timeline->shift <= MAX_SHIFT &&
	       timeline->first < (UINT64_C(1) << MAX_SHIFT >> timeline->shift);
}

static uint64_t span_windows(const struct span *span)
{
	return (span->last >> span->shift) - (span->first >> span->shift) + 1;
}

/* The windows cover the run. What a clock step put outside counts in the nearest. */
static struct span span_choose(const struct reader *reader)
{
	uint64_t windows = max_u64(FEWEST_WINDOWS, reader->bucket_count / BUCKETS_FOR_A_WINDOW);
	struct span span = { reader->header.start_ns / NS_PER_SECOND,
			     reader->last_active_ns / NS_PER_SECOND, 0 };

	vector_for_each(entry, &reader->entries[SEGMENT_TIMELINE]) {
		struct timeline timeline = *record_timeline(entry->record, MESSAGES);

		if (!timeline_sound(&timeline))
			continue;
		span.last = max_u64(span.last, min_u64((timeline.first + timeline.length - 1)
							       << timeline.shift,
						       reader->end_ns / NS_PER_SECOND));
		span.shift = (uint32_t)max_u64(span.shift, timeline.shift);
	}
	while (span_windows(&span) > min_u64(windows + span.shift / 2, TIMELINE_WINDOWS))
		span.shift++;
	return span;
}

static void history_add(struct layer_history *history, const struct span *span,
			enum quantity quantity, uint64_t second, uint64_t value)
{
	struct timeline *timeline = &history->timelines[quantity];
	uint64_t window = min_u64(max_u64(second, span->first), span->last) >> span->shift;

	/* A timeline is copied later than its thread's totals, and may be ahead of them. */
	value = min_u64(value, history->totals[quantity] - history->placed[quantity]);
	history->placed[quantity] += value;
	timeline->values[window - (span->first >> span->shift)] += value;
}

static void history_read(const struct reader *reader, struct layer_history *history,
			 const struct span *span, uint32_t layer, enum quantity quantity)
{
	vector_for_each(entry, &reader->entries[SEGMENT_THREAD]) {
		const struct segment_thread *thread = entry->record;
		const uint64_t totals[] = { thread->sent[layer].count, thread->sent[layer].sum,
					    thread->communication_ns[layer] };

		history->totals[quantity] += totals[quantity];
	}
	vector_for_each(entry, &reader->entries[SEGMENT_TIMELINE]) {
		const struct segment_timeline *record = entry->record;
		struct timeline timeline = *record_timeline(record, quantity);

		if (record->layer != layer || !timeline_sound(&timeline))
			continue;
		for (uint32_t i = 0; i < timeline.length; i++)
			history_add(history, span, quantity, (timeline.first + i) << timeline.shift,
				    timeline.values[i]);
	}
	history_add(history, span, quantity, reader->last_active_ns / NS_PER_SECOND, UINT64_MAX);
	history->timelines[quantity].first = span->first >> span->shift;
	history->timelines[quantity].shift = span->shift;
	history->timelines[quantity].length = (uint32_t)span_windows(span);
}

static uint64_t time_round(uint64_t ns)
{
	int spare_bits = 64 - __builtin_clzll(ns | 1) - TIME_SIGNIFICANT_BITS;

	if (spare_bits <= 0 || ns > INT64_MAX)
		return ns;
	return (ns + (UINT64_C(1) << (spare_bits - 1))) >> spare_bits << spare_bits;
}

static Vernier__Timeline *timeline_build(struct reader *reader, const struct span *span,
					 uint32_t layer)
{
	struct layer_history history = { 0 };
	struct timeline *time = &history.timelines[COMMUNICATION_NS];
	Vernier__Timeline *message;

	for (enum quantity quantity = 0; quantity < QUANTITIES; quantity++)
		history_read(reader, &history, span, layer, quantity);
	if (!history.totals[MESSAGES] && !history.totals[COMMUNICATION_NS])
		return NULL;
	message = timeline_encode(time, reader->arena);
	if (!message)
		return NULL;
	message->layer = layer;
	message->process = reader->process;
	message->messages =
		timeline_values(&history.timelines[MESSAGES], reader->arena, &message->n_messages);
	message->bytes =
		timeline_values(&history.timelines[BYTES], reader->arena, &message->n_bytes);
	for (uint32_t i = 0; i < time->length; i++)
		time->values[i] = time_round(time->values[i]);
	if (history.totals[COMMUNICATION_NS])
		message->communication_ns =
			timeline_values(time, reader->arena, &message->n_communication_ns);
	return message;
}

void timelines_build(struct reader *reader)
{
	Vernier__Snapshot *snapshot = reader->snapshot;
	struct span span = span_choose(reader);

	snapshot->timelines = arena_array(reader->arena, SEGMENT_LAYERS, sizeof(void *));
	for (uint32_t layer = 1; snapshot->timelines && layer < SEGMENT_LAYERS; layer++) {
		Vernier__Timeline *timeline = timeline_build(reader, &span, layer);

		if (timeline)
			snapshot->timelines[snapshot->n_timelines++] = timeline;
	}
}
