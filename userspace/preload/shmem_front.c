// SPDX-License-Identifier: MIT
#include "preload/shmem_front.h"

#include "preload/recorder.h"

#define LAYER VERNIER__LAYER__LAYER_SHMEM
#define TRANSFER_OPS (ATOMIC - WRITE + 1)
#define COLLECTIVE_SLOTS 16

/* What the end of the outermost call has left to do. */
enum ending {
	END_SAMPLED,
	END_NOTHING,
	END_TIMED,
	END_TIMED_FLOW, /* and add the time to "flow" */
	END_TIMED_MESSAGE, /* and record "message" */
};

struct front {
	uint64_t start_ns;
	struct flow *flow;
	struct message message;
	struct shmem_groups groups;
	struct {
		struct segment_key key;
		struct flow *flow;
	} collectives[COLLECTIVE_SLOTS];
	/* By world rank. In a large job, only the pages of actual peers are ever touched. */
	struct flow *transfers[][TRANSFER_OPS];
};

static __thread struct {
	uint32_t depth;
	enum ending ending; /* END_SAMPLED between calls, which spares the usual call a store */
} self;

static void *nexts[SHMEM_CALL_COUNT];

static inline void *next_get(enum shmem_call call)
{
	return __atomic_load_n(&nexts[(size_t)call - SHMEM_NO_CALL], __ATOMIC_RELAXED);
}

static void *next_of(enum shmem_call call)
{
	void *next = next_get(call);

	if (unlikely(!next)) {
		next = shmem_next_find(call);
		__atomic_store_n(&nexts[call - SHMEM_NO_CALL], next, __ATOMIC_RELAXED);
	}
	return next;
}

/* This thread's, or NULL where nothing is recorded. With one, recorder_self is ready. */
static struct front *front_get(void)
{
	uint32_t size = __atomic_load_n(&shmem_world.all.size, __ATOMIC_ACQUIRE);
	struct front *front = recorder_self->fronts[LAYER];
	struct recorder *recorder;

	if (likely(front) || !size)
		return front;
	recorder = recorder_ready();
	if (!recorder)
		return NULL;
	return recorder_front(recorder, LAYER, sizeof(*front) + size * sizeof(front->transfers[0]));
}

/* Begin a call that is a message or not. Returns the front if it is to be recorded. */
static struct front *call_open(bool is_message)
{
	struct front *front;

	if (self.depth++)
		return NULL;
	front = front_get();
	if (likely(front))
		return front;
	self.ending = END_NOTHING;
	if (is_message && shmem_world.all.size)
		process_drop(1);
	else if (is_message)
		shmem_note_bypass();
	return NULL;
}

/* Say that the thread is in @call, which has its flags. Returns whether the call is timed. */
static bool call_enter(struct front *front, uint32_t call)
{
	struct recorder *recorder = recorder_self;

	if (!recorder->mode.timed) {
		recorder_enter(recorder, call);
		return false;
	}
	front->start_ns = recorder_enter_timed(recorder, call);
	self.ending = END_TIMED;
	return true;
}

/* In every mode. The message is front->message. */
static void message_enter(struct front *front, uint32_t flags)
{
	if (call_enter(front, front->message.call | flags))
		self.ending = END_TIMED_MESSAGE;
	else
		recorder_message(recorder_self, &front->message);
}

/* Where the mode is 0 or RECORDER_TIMED. */
static void flow_enter(struct front *front, struct flow *flow, uint64_t bytes, uint32_t call)
{
	flow_send(recorder_self, flow, LAYER, bytes);
	if (call_enter(front, call)) {
		front->flow = flow;
		self.ending = END_TIMED_FLOW;
	}
}

static bool mode_is_plain(void)
{
	return !(recorder_mode(recorder_self) & ~RECORDER_TIMED);
}

static struct segment_key key_of(Vernier__Op op, int rank)
{
	return (struct segment_key){
		.peer = (uint32_t)rank < shmem_world.all.size ? (uint32_t)rank : SEGMENT_PEER_NONE,
		.layer = LAYER,
		.op = op,
		.direction = VERNIER__DIRECTION__DIRECTION_OUTBOUND,
	};
}

static __attribute__((noinline)) void *transfer_begin_slowly(enum shmem_call call, Vernier__Op op,
							     uint64_t bytes, int rank,
							     uint64_t block_bytes,
							     uint64_t stride_bytes)
{
	struct segment_key key = key_of(op, rank);
	void *next = next_of(call);
	struct front *front = call_open(true);
	struct flow **flow;

	if (!front)
		return next;
	recorder_self->thread->call.rank = key.peer;
	recorder_self->thread->call.communicator = 0;
	if (!mode_is_plain() || key.peer == SEGMENT_PEER_NONE) {
		front->message = (struct message){ key, call, bytes, .block_bytes = block_bytes,
						   .stride_bytes = stride_bytes };
		message_enter(front, SEGMENT_CALL_PEER);
		return next;
	}
	flow = &front->transfers[rank][op - WRITE];
	*flow = *flow ?: recorder_flow(recorder_self, &key);
	flow_enter(front, *flow, bytes, call | SEGMENT_CALL_PEER);
	return next;
}

void *shmem_transfer_begin(enum shmem_call call, Vernier__Op op, uint64_t bytes, int rank)
{
	struct recorder *recorder = recorder_self;
	struct front *front = recorder->fronts[LAYER];
	void *next = next_get(call);
	struct flow *flow;

	if (unlikely(recorder_mode(recorder) | self.depth) || unlikely(!front) || unlikely(!next) ||
	    unlikely((uint32_t)rank >= shmem_world.all.size))
		return transfer_begin_slowly(call, op, bytes, rank, 0, 0);
	flow = front->transfers[(uint32_t)rank][(size_t)op - WRITE];
	if (unlikely(!flow))
		return transfer_begin_slowly(call, op, bytes, rank, 0, 0);
	self.depth = 1;
	recorder->thread->call.rank = rank;
	recorder->thread->call.communicator = 0;
	recorder_enter(recorder, call | SEGMENT_CALL_PEER);
	flow_send(recorder, flow, LAYER, bytes);
	return next;
}

void *shmem_strided_begin(enum shmem_call call, Vernier__Op op, size_t count, size_t size,
			  ptrdiff_t step, int rank)
{
	uint64_t distance = step < 0 ? -(uint64_t)step : (uint64_t)step;

	if (!recorder_self->pattern || count < 2 || distance < 2)
		return shmem_transfer_begin(call, op, count * size, rank);
	return transfer_begin_slowly(call, op, count * size, rank, size, distance * size);
}

static void shares_record(const struct shmem_group *group, struct message share)
{
	share.key.per_peer = true;
	for (uint32_t i = 0; i < group->size; i++) {
		share.key.peer = key_of(share.key.op, shmem_group_rank(group, (int)i)).peer;
		recorder_message(recorder_self, &share);
	}
}

static struct flow *collective_flow(struct front *front, const struct segment_key *key)
{
	typeof(*front->collectives) *slot = &front->collectives[key->call % COLLECTIVE_SLOTS];

	if (unlikely(memcmp(&slot->key, key, sizeof(*key)) != 0)) {
		slot->key = *key;
		slot->flow = recorder_flow(recorder_self, key);
	}
	return slot->flow;
}

static void collective_enter(struct front *front, enum shmem_call call, enum shmem_shape shape,
			     uint64_t bytes, int root, const struct shmem_group *group)
{
	int rank = shape == SHMEM_FROM_ROOT ? shmem_group_rank(group, root) : -1;
	struct segment_key key = key_of(VERNIER__OP__OP_COLLECTIVE, rank);

	key.call = call;
	key.communicator = recorder_self->thread->call.communicator = group->communicator;
	if (shape == SHMEM_FROM_ROOT && key.peer != shmem_world.rank)
		bytes = 0;
	if (shape == SHMEM_TO_EACH)
		bytes *= group->size;
	if (shape == SHMEM_IRREGULAR && bytes)
		shares_record(group, (struct message){ .key = key, .call = call, .bytes = bytes });
	if (mode_is_plain()) {
		flow_enter(front, collective_flow(front, &key), bytes,
			   call | SEGMENT_CALL_COLLECTIVE);
		return;
	}
	front->message = (struct message){ .key = key, .call = call, .bytes = bytes };
	message_enter(front, SEGMENT_CALL_COLLECTIVE);
}

void *shmem_world_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes)
{
	struct front *front = call_open(true);

	if (front)
		collective_enter(front, call, shape, bytes, 0, &shmem_world.all);
	return next_of(call);
}

void *shmem_set_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes, int root,
		      int first, int log_stride, int members)
{
	struct front *front = call_open(true);

	if (front)
		collective_enter(front, call, shape, bytes, root,
				 shmem_set_group(&front->groups, first, log_stride, members));
	return next_of(call);
}

void *shmem_team_begin(enum shmem_call call, enum shmem_shape shape, uint64_t bytes, int root,
		       void *team)
{
	struct front *front = call_open(true);
	const struct shmem_group *group = front ? shmem_team_group(&front->groups, team) : NULL;

	/* Those outside a team may call with SHMEM_TEAM_INVALID, and only get an error. */
	if (group && group->size)
		collective_enter(front, call, shape, bytes, root, group);
	else if (group)
		self.ending = END_NOTHING;
	return next_of(call);
}

static void wait_enter(struct front *front, enum shmem_call call, uint32_t communicator)
{
	recorder_self->thread->call.communicator = communicator;
	call_enter(front, call | (communicator ? SEGMENT_CALL_COLLECTIVE : 0));
}

void *shmem_wait_begin(enum shmem_call call, bool for_all)
{
	struct front *front = call_open(false);

	if (front)
		wait_enter(front, call, for_all ? shmem_world.all.communicator : 0);
	return next_of(call);
}

void *shmem_split_begin(enum shmem_call call, void *team)
{
	struct front *front = call_open(false);

	if (front)
		wait_enter(front, call, shmem_team_group(&front->groups, team)->communicator);
	return next_of(call);
}

void *shmem_silent_begin(enum shmem_call call)
{
	if (!self.depth++)
		self.ending = END_NOTHING;
	return next_of(call);
}

static __attribute__((noinline)) void call_end_slowly(void)
{
	struct recorder *recorder = recorder_self;
	struct front *front = recorder->fronts[LAYER];
	enum ending ending = self.ending;
	uint64_t end_ns;

	self.ending = END_SAMPLED;
	if (ending == END_NOTHING || !front)
		return;
	end_ns = recorder_leave_timed(recorder, LAYER, front->start_ns);
	if (ending == END_TIMED_FLOW)
		flow_time(recorder, front->flow, front->start_ns, end_ns);
	if (ending == END_TIMED_MESSAGE) {
		front->message.start_ns = front->start_ns;
		front->message.end_ns = end_ns;
		recorder_message(recorder, &front->message);
	}
}

void shmem_call_end(void)
{
	if (unlikely(--self.depth))
		return;
	if (likely(self.ending == END_SAMPLED))
		recorder_leave(recorder_self, LAYER);
	else
		call_end_slowly();
}

void shmem_ignore_calls(void)
{
	self.depth++;
}

bool shmem_in_call(void)
{
	return self.depth;
}

int shmem_context_rank_slowly(void *context, int pe)
{
	struct front *front = self.depth ? NULL : front_get();

	return front ? shmem_group_rank(shmem_context_group(&front->groups, context), pe) : pe;
}
