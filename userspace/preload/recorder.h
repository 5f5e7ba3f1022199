/* SPDX-License-Identifier: MIT */
/*
 * One thread's counting. A recorder and its flows are used by their own thread alone, so
 * nothing here takes a lock or an atomic, and only the first message of a flow or of a
 * bucket leaves the inline code.
 *
 * A front end looks at recorder_mode(recorder_self) first:
 *
 *   0                  the "counts" level and nothing else: flow_send() on a flow it has kept
 *   RECORDER_TIMED     the "timing" level and nothing else: the same, then flow_time();
 *                      flow_receive() and flow_time() for a receive that has completed
 *   anything else      recorder_ready(), and then recorder_message(), which suits every mode
 */
#ifndef PRELOAD_RECORDER_H
#define PRELOAD_RECORDER_H

#include "core/map.h"
#include "preload/clock.h"
#include "preload/process.h"

#define RECORDER_SLOTS 64
#define CHANNEL_BITS 10

/* Hides what @value is, where GCC would spend instructions on saving a computation. */
#define OPAQUE(value) __asm__("" : "+r"(value))

/* Each is a byte of its own, as another thread may pause this one. */
union recorder_mode {
	struct {
		uint8_t timed; /* by the level of the open pattern, or else of the process */
		uint8_t in_pattern;
		uint8_t filtered;
		uint8_t idle; /* paused, or no recorder at all */
	};
	uint32_t word;
};

#define RECORDER_TIMED (((union recorder_mode){ .timed = 1 }).word)

/* References to the cells of the default buckets, by tally_slot(). Others leave them all 0. */
struct tally {
	uint32_t cells[RECORDER_SLOTS];
};

/* Lasts as long as the process. */
struct flow {
	struct segment_key key; /* as it is recorded, less what the settings leave out */
	uint32_t reference; /* 0 where the segment is full */
	bool timed;
	const struct buckets *size_buckets;
	const struct pattern *pattern; /* one under which its key leads to it, or NULL */
	uint64_t last_ns;
	struct segment_dense *dense; /* see flow_make_dense() */
	struct tally tallies[]; /* by enum segment_histogram: sizes; if timed, durations and gaps */
};

struct recorder {
	union recorder_mode mode;
	uint32_t weight; /* how many calls the one that is timed stands for */
	char *base; /* the segment */
	struct segment_thread *thread;
	uint64_t pace_ns; /* when the timelines are next due, unless "sends_to_pace" runs out */
	void *fronts[SEGMENT_LAYERS];
	struct pattern *pattern; /* the innermost that is open and recorded, or NULL */
	uint64_t instance; /* the id of that one's instance, or 0 */
	uint64_t channel_base; /* both are for channel.h */
	struct channel *channels[1 << CHANNEL_BITS];
};

/* Never NULL: until recorder_ready(), and where nothing is recorded, one that is idle. */
extern __thread struct recorder *recorder_self __attribute__((visibility("hidden")));

static inline uint32_t recorder_mode(const struct recorder *recorder)
{
	return __atomic_load_n(&recorder->mode.word, __ATOMIC_RELAXED);
}

/* Whether that is 0. GCC would not compare an atomic where it lies, which saves an instruction. */
static inline bool recorder_is_plain(const struct recorder *recorder)
{
#ifdef __x86_64__
	bool plain;

	__asm__ volatile("cmpl $0, %1" : "=@ccz"(plain) : "m"(recorder->mode.word));
	return plain;
#else
	return !recorder_mode(recorder);
#endif
}

/* For a front end that would rather be told than look at the mode in every call. */
struct recorder_listener {
	/* In a thread whose open pattern has changed, or which has lost its recorder. */
	void (*thread_changed)(void);
	void (*pause_changed)(bool paused);
};

/* There is room for one. It is told at once whether recording is paused. */
void recorder_listen(const struct recorder_listener *listener);

/*
 * This thread's recorder, made if need be, also while it is paused. NULL where the process is
 * not recorded, or has no memory left for the thread: then call process_drop().
 */
struct recorder *recorder_ready(void);

static inline bool recorder_paused(const struct recorder *recorder)
{
	return __atomic_load_n(&recorder->mode.idle, __ATOMIC_RELAXED);
}

/* fronts[@layer], which is @bytes of zeroes at first; or NULL. It passes on with the recorder. */
void *recorder_front(struct recorder *recorder, Vernier__Layer layer, size_t bytes);

/* Call @visit with fronts[@layer] of each recorder that has one, while no other is made. */
void recorder_visit_fronts(Vernier__Layer layer, void (*visit)(void *front, void *context),
			   void *context);

/* The flow of @key, whose pattern is 0, outside every pattern. Never NULL. A hash lookup. */
struct flow *recorder_flow(struct recorder *recorder, const struct segment_key *key);

/*
 * Give a busy flow, from recorder_flow(), its "dense" for dense_add(). Returns false where the
 * buckets are not the default ones, or such flows have had their share of the segment.
 */
bool flow_make_dense(struct recorder *recorder, struct flow *flow);

/* A message, or one peer's share of a collective. */
struct message {
	struct segment_key key; /* with pattern 0 */
	uint32_t call; /* SEGMENT_CALL(), for the ordered sample */
	uint64_t bytes;
	uint64_t start_ns; /* by clock_now_ns(); 0 where it was not timed */
	uint64_t end_ns; /* 0 also where recorder_add_duration() will follow */
	uint64_t block_bytes; /* of a derived datatype with gaps; otherwise both 0 */
	uint64_t stride_bytes;
};

/* Where a request began: its pattern and that one's instance. All zero is outside any. */
struct origin {
	const struct pattern *pattern;
	uint64_t instance;
};

static inline struct origin recorder_origin(const struct recorder *recorder)
{
	return (struct origin){ recorder->pattern, recorder->instance };
}

/*
 * Record @message under the open pattern, as the pause, the filters and the level allow.
 * Below the "timing" level an MPI receive adds only to its pattern's fan-in and sample.
 */
void recorder_message(struct recorder *recorder, const struct message *message);

/*
 * A receive in two steps, the second maybe in another thread. The first adds it to the sample,
 * with the peer and size that were asked for, and a named source to the fan-in.
 */
struct origin recorder_receive_posted(struct recorder *recorder, const struct message *message);
void recorder_receive_done(struct recorder *recorder, struct origin origin,
			   const struct message *message);

/* For a message that was counted when it was posted, add the time until it completed. */
void recorder_add_duration(struct recorder *recorder, struct origin origin,
			   const struct message *message);

/* The slow halves of what follows. */
void flow_add_slowly(struct recorder *recorder, struct flow *flow, enum segment_histogram histogram,
		     uint64_t value);
void recorder_pace(struct recorder *recorder);
void recorder_sample_begin(struct recorder *recorder);
void recorder_sample_end(struct recorder *recorder, Vernier__Layer layer);

/* Default bucket n > 0 is slot n - 1. Zero is the last slot, as is a time that ran backwards. */
static inline size_t tally_slot(uint64_t value)
{
	size_t slot = 2 * value - 1;

#ifdef __x86_64__
	/* GCC widens the result of the builtin with one more instruction. */
	__asm__("bsr %0, %0" : "+r"(slot) : : "cc");
	return slot;
#else
	return 63 ^ (size_t)__builtin_clzll(slot);
#endif
}

static inline void flow_add(struct recorder *recorder, struct flow *flow,
			    enum segment_histogram histogram, uint64_t value)
{
	uint32_t reference = flow->tallies[histogram].cells[tally_slot(value)];
	struct segment_cell *cell = (struct segment_cell *)(recorder->base + reference);

	if (unlikely(!reference)) {
		flow_add_slowly(recorder, flow, histogram, value);
		return;
	}
	cell->total.count++;
	cell->total.sum += value;
}

/* The same without a branch. */
static inline void dense_add(struct segment_dense *dense, enum segment_histogram histogram,
			     uint64_t value)
{
	size_t slot = tally_slot(value);

	dense->histograms[histogram].counts[slot]++;
	OPAQUE(slot);
	dense->histograms[histogram].sums[slot] += value;
}

/* The half of flow_send() that is not the flow's. */
static inline void recorder_count_sent(struct recorder *recorder, Vernier__Layer layer,
				       uint32_t messages, uint64_t bytes)
{
	struct segment_thread *thread = recorder->thread;

	thread->sent[layer].sum += bytes;
	OPAQUE(thread);
	thread->sent[layer].count += messages;
	thread->sends_to_pace -= (int32_t)messages;
	if (unlikely(thread->sends_to_pace < 0))
		recorder_pace(recorder);
}

/* An outbound message of @layer. */
static inline void flow_send(struct recorder *recorder, struct flow *flow, Vernier__Layer layer,
			     uint64_t bytes)
{
	flow_add(recorder, flow, SEGMENT_SIZES, bytes);
	recorder_count_sent(recorder, layer, 1, bytes);
}

static inline void flow_receive(struct recorder *recorder, struct flow *flow, uint64_t bytes)
{
	flow_add(recorder, flow, SEGMENT_SIZES, bytes);
}

/* The gap since the message before began. The flow must be timed. */
static inline void flow_begin(struct recorder *recorder, struct flow *flow, uint64_t start_ns)
{
	uint64_t last_ns = flow->last_ns;

	flow->last_ns = start_ns;
	if (likely(last_ns))
		flow_add(recorder, flow, SEGMENT_GAPS, start_ns - last_ns);
}

/* The same, and its duration. */
static inline void flow_time(struct recorder *recorder, struct flow *flow, uint64_t start_ns,
			     uint64_t end_ns)
{
	flow_add(recorder, flow, SEGMENT_DURATIONS, end_ns - start_ns);
	flow_begin(recorder, flow, start_ns);
}

/* Note a non-blocking call for a later wait; see struct segment_post. */
static inline void recorder_post(struct recorder *recorder, const void *request, uint32_t rank,
				 uint32_t communicator)
{
	struct segment_thread *thread = recorder->thread;

	thread->posts[thread->post_count++ % SEGMENT_POSTS] =
		(struct segment_post){ (uintptr_t)request, rank, communicator };
}

/*
 * Around a blocking call. The caller first sets what the flags in @call name in
 * recorder->thread->call. About one call in each millisecond is timed, for the estimate.
 */
static inline void recorder_enter(struct recorder *recorder, uint32_t call)
{
	struct segment_thread *thread = recorder->thread;

	thread->call.id = call;
	if (unlikely(--thread->countdown <= 0))
		recorder_sample_begin(recorder);
}

static inline void recorder_leave(struct recorder *recorder, Vernier__Layer layer)
{
	struct segment_thread *thread = recorder->thread;

	thread->call.id = 0;
	if (unlikely(thread->countdown <= 0))
		recorder_sample_end(recorder, layer);
}

/* The same for a call that is always timed. Both return the time. */
static inline uint64_t recorder_enter_timed(struct recorder *recorder, uint32_t call)
{
	struct segment_thread *thread = recorder->thread;

	thread->call.id = call;
	thread->timed++;
	return thread->entered_clock_ns = clock_now_ns();
}

static inline uint64_t recorder_leave_timed(struct recorder *recorder, Vernier__Layer layer,
					    uint64_t start_ns)
{
	struct segment_thread *thread = recorder->thread;
	uint64_t now_ns = clock_now_ns();

	thread->call.id = 0;
	thread->entered_clock_ns = 0;
	thread->communication_ns[layer] += now_ns - start_ns;
	if (unlikely(now_ns >= recorder->pace_ns))
		recorder_pace(recorder);
	return now_ns;
}

#endif
