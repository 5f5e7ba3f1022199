// SPDX-License-Identifier: MIT
/*
 * What needs a clock, at a rate that follows the program's: a slow program has every call
 * timed, and a fast one about one in each millisecond.
 */
#include "preload/recorder_private.h"

#define SAMPLE_INTERVAL_NS NS_PER_MS
#define PACE_INTERVAL_NS (20 * NS_PER_MS)
/* These bound how long a program that turns slow goes without a reading. */
#define MAX_PERIOD 64
#define MAX_STEP 512

void pace_init(struct recorder_state *state)
{
	struct segment_thread *thread = state->recorder.thread;

	state->born_ns = state->sampled_ns = thread->clock_ns = clock_now_ns();
	thread->utc_ns = clock_ns(CLOCK_REALTIME);
	state->random = map_mix(state->born_ns, thread->utc_ns) | 1;
	state->period = state->recorder.weight = 1;
	thread->countdown = 1;
}

/* How many events fill @interval_ns, if @events took @elapsed_ns. It grows only by doubling. */
static uint32_t rate_follow(uint32_t before, uint64_t events, uint64_t elapsed_ns,
			    uint64_t interval_ns, uint32_t limit)
{
	uint64_t fitting = events * interval_ns / (elapsed_ns ?: 1);

	return max_u64(1, min_u64(fitting, min_u64(2 * before, limit)));
}

/* All three lists get the same times, and so have the same windows. */
static void windows_add(struct segment_timeline *record, uint64_t utc_ns, struct bucket sent,
			uint64_t communication_ns)
{
	timeline_add(&record->messages, utc_ns, sent.count);
	timeline_add(&record->bytes, utc_ns, sent.sum);
	timeline_add(&record->communication_ns, utc_ns, communication_ns);
}

/* A long wait is spread over the windows that it covered. */
static void windows_spread(struct segment_timeline *record, uint64_t from_ns, uint64_t to_ns,
			   struct bucket sent, uint64_t communication_ns)
{
	uint64_t span_ns = to_ns > from_ns ? to_ns - from_ns : 0;
	uint64_t slices = min_u64(span_ns / (NS_PER_SECOND / 4) + 1, 4 * TIMELINE_WINDOWS);
	uint64_t share_ns = communication_ns / slices;

	for (uint64_t i = 1; share_ns && i < slices; i++) {
		windows_add(record, from_ns + span_ns / slices * i, (struct bucket){ 0 }, share_ns);
		communication_ns -= share_ns;
	}
	windows_add(record, to_ns, sent, communication_ns);
}

/* Each second has many flushes, and all but its first add to the latest window. */
static inline bool windows_add_latest(const struct pace_layer *pace, uint64_t utc_ns,
				      struct bucket sent, uint64_t communication_ns)
{
	struct segment_timeline *record = process_record(pace->timeline);
	uint32_t window;

	if (utc_ns - pace->second_ns >= NS_PER_SECOND || !pace->timeline)
		return false;
	window = (record->messages.length - 1) % TIMELINE_WINDOWS;
	record->messages.values[window] += sent.count;
	record->bytes.values[window] += sent.sum;
	record->communication_ns.values[window] += communication_ns;
	return true;
}

static __attribute__((noinline)) void layer_spread(struct recorder_state *state, uint32_t layer,
						   uint64_t utc_ns, struct bucket sent,
						   uint64_t communication_ns)
{
	struct pace_layer *pace = &state->paces[layer];
	struct {
		struct segment_record record;
		uint32_t thread;
		uint32_t layer;
	} head = { .thread = state->thread_reference, .layer = layer };

	if (!pace->timeline)
		pace->timeline = area_append(&state->area, SEGMENT_TIMELINE, &head, sizeof(head),
					     sizeof(struct segment_timeline));
	if (pace->timeline)
		windows_spread(process_record(pace->timeline), state->recorder.thread->utc_ns,
			       utc_ns, sent, communication_ns);
	pace->second_ns = utc_ns - utc_ns % NS_PER_SECOND;
}

static inline void layer_flush(struct recorder_state *state, const struct segment_thread *thread,
			       uint32_t layer, uint64_t utc_ns)
{
	struct pace_layer *pace = &state->paces[layer];
	struct bucket sent = { .count = thread->sent[layer].count - pace->sent.count };
	uint64_t communication_ns = thread->communication_ns[layer] - pace->communication_ns;

	if (!(sent.count | communication_ns))
		return;
	sent.sum = thread->sent[layer].sum - pace->sent.sum;
	pace->sent = thread->sent[layer];
	pace->communication_ns = thread->communication_ns[layer];
	if (!windows_add_latest(pace, utc_ns, sent, communication_ns))
		layer_spread(state, layer, utc_ns, sent, communication_ns);
}

void recorder_pace(struct recorder *recorder)
{
	struct recorder_state *state = recorder_state(recorder);
	struct segment_thread *thread = recorder->thread;
	uint64_t utc_ns = clock_ns(CLOCK_REALTIME), now_ns = clock_now_ns();
	uint64_t elapsed_ns = now_ns - state->stepped_ns;

	if (thread->sends_to_pace < 0 || elapsed_ns >= NS_PER_SECOND) {
		state->step = rate_follow(state->step, state->step, elapsed_ns, PACE_INTERVAL_NS,
					  MAX_STEP);
		state->stepped_ns = now_ns;
		thread->sends_to_pace = (int32_t)state->step - 1;
	}
#pragma GCC unroll 4
	for (uint32_t layer = 1; layer < SEGMENT_LAYERS; layer++)
		layer_flush(state, thread, layer, utc_ns);
	thread->clock_ns = now_ns;
	thread->utc_ns = utc_ns;
	recorder->pace_ns = now_ns + PACE_INTERVAL_NS;
}

void recorder_sample_begin(struct recorder *recorder)
{
	recorder->thread->entered_clock_ns = clock_now_ns();
}

/* The distance varies, so that a loop whose length divides it is not always met at one call. */
static void sample_schedule(struct recorder_state *state, uint64_t now_ns)
{
	struct recorder *recorder = &state->recorder;

	state->period = rate_follow(state->period, recorder->weight, now_ns - state->sampled_ns,
				    SAMPLE_INTERVAL_NS, MAX_PERIOD);
	state->sampled_ns = now_ns;
	state->random = state->random * UINT64_C(6364136223846793005) + 1;
	recorder->weight = 1 + (uint32_t)((state->random >> 32) * (2 * state->period - 1) >> 32);
	recorder->thread->countdown = (int32_t)recorder->weight;
}

/* One slow call among many fast ones may stand for more time than the thread has had. */
void recorder_sample_end(struct recorder *recorder, Vernier__Layer layer)
{
	struct recorder_state *state = recorder_state(recorder);
	struct segment_thread *thread = recorder->thread;
	uint64_t now_ns = clock_now_ns(), entered_ns = thread->entered_clock_ns;
	uint64_t *total_ns = &thread->communication_ns[layer];

	if (entered_ns && now_ns > entered_ns)
		*total_ns = max_u64(*total_ns,
				    min_u64(*total_ns + (now_ns - entered_ns) * recorder->weight,
					    now_ns - state->born_ns));
	thread->entered_clock_ns = 0;
	thread->timed++;
	sample_schedule(state, now_ns);
	if (now_ns >= recorder->pace_ns)
		recorder_pace(recorder);
}
