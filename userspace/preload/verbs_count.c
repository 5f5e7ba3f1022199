// SPDX-License-Identifier: MIT
/* Counting a lane's staged requests: lists, batches, datagrams, patterns and the timing level. */
#include "preload/verbs_lane.h"

const uint8_t verbs_ops[] = {
	[VERBS_WR_WRITE] = VERNIER__OP__OP_WRITE,
	[VERBS_WR_WRITE_IMM] = VERNIER__OP__OP_WRITE,
	[VERBS_WR_SEND] = VERNIER__OP__OP_SEND,
	[VERBS_WR_SEND_IMM] = VERNIER__OP__OP_SEND,
	[VERBS_WR_READ] = VERNIER__OP__OP_READ,
	[VERBS_WR_CMP_SWP] = VERNIER__OP__OP_ATOMIC,
	[VERBS_WR_FETCH_ADD] = VERNIER__OP__OP_ATOMIC,
	[VERBS_WR_SEND_INV] = VERNIER__OP__OP_SEND,
	[VERBS_WR_TSO] = VERNIER__OP__OP_SEND,
	[VERBS_WR_ATOMIC_WRITE] = VERNIER__OP__OP_WRITE,
};

static void lane_set_room(struct verbs_lane *lane)
{
	lane->quick_room = lane->quick && !lane->datagram ? lane->staged.capacity : 0;
}

struct verbs_request *verbs_lane_grow(struct verbs_lane *lane)
{
	int saved_errno = errno;
	bool full = lane->unstaged || lane->staged.count >= VERBS_MAX_STAGED ||
		    vector_reserve(&lane->staged, lane->staged.count + 1);

	errno = saved_errno;
	if (full) {
		lane->unstaged++;
		return NULL;
	}
	lane_set_room(lane);
	return &lane->staged.items[lane->staged.count++];
}

static uint32_t request_op(const struct verbs_request *request)
{
	return request->size.op & ~VERBS_OP_MORE;
}

static uint64_t request_bytes(const struct verbs_request *request)
{
	return request_op(request) == VERNIER__OP__OP_ATOMIC ? VERBS_ATOMIC_BYTES :
							       request->size.bytes;
}

static struct segment_key request_key(const struct verbs_lane *lane,
				      const struct verbs_request *request)
{
	return verbs_key(lane->port, lane->datagram ? request->peer : lane->peer,
			 request_op(request));
}

static __attribute__((noinline)) struct flow *request_find_flow(struct verbs_lane *lane,
								const struct verbs_request *request)
{
	struct segment_key key = request_key(lane, request);
	struct flow *flow = recorder_flow(lane->recorder, &key);

	if (lane->datagram)
		return flow;
	lane->flows[key.op] = flow;
	if (!lane->quick)
		return flow;
	lane->op_flows[key.op] = flow;
	lane->staged_flows[key.op] = lane->staged_flows[key.op | VERBS_OP_MORE] = flow;
	for (size_t opcode = 0; opcode < ARRAY_SIZE(lane->opcode_flows); opcode++)
		if (verbs_ops[opcode] == key.op)
			lane->opcode_flows[opcode] = flow;
	return flow;
}

/* Outside every pattern. */
static inline struct flow *request_flow(struct verbs_lane *lane,
					const struct verbs_request *request)
{
	return (lane->datagram ? request->flow : lane->flows[request_op(request)]) ?:
		       request_find_flow(lane, request);
}

/* Returns false if a pause or a filter left it out. */
static __attribute__((noinline)) bool request_record_slowly(struct verbs_lane *lane,
							    const struct verbs_request *request,
							    uint64_t start_ns)
{
	struct recorder *recorder = lane->recorder;
	uint64_t filtered = recorder->thread->filtered;

	if (recorder_paused(recorder))
		return false;
	recorder_message(recorder, &(struct message){ .key = request_key(lane, request),
						      .bytes = request_bytes(request),
						      .start_ns = start_ns });
	return recorder->thread->filtered == filtered;
}

static inline void request_record(struct verbs_lane *lane, const struct verbs_request *request,
				  uint64_t start_ns)
{
	struct recorder *recorder = lane->recorder;
	uint64_t bytes = request_bytes(request);

	if (likely(!(recorder_mode(recorder) & ~RECORDER_TIMED))) {
		struct flow *flow = request_flow(lane, request);

		if (request_op(request) == VERNIER__OP__OP_RECV)
			flow_receive(recorder, flow, bytes);
		else
			flow_send(recorder, flow, VERBS_LAYER, bytes);
		if (start_ns && flow->last_ns)
			flow_add(recorder, flow, SEGMENT_GAPS, start_ns - flow->last_ns);
		flow->last_ns = start_ns;
	} else if (!request_record_slowly(lane, request, start_ns)) {
		return;
	}
	lane->totals->count++;
	lane->totals->sum += bytes;
}

void verbs_lane_record(struct verbs_lane *lane, const struct verbs_request *request,
		       uint64_t start_ns)
{
	if (request_op(request))
		request_record(lane, request, start_ns);
}

static bool request_completes(const struct verbs_lane *lane, const struct verbs_request *request)
{
	return request_op(request) && (request->signalled || lane->qp->signal_all);
}

void verbs_lane_begin(struct verbs_lane *lane)
{
	struct recorder *recorder = lane->recorder;
	bool plain = recorder_mode(recorder) == RECORDER_TIMED;
	uint64_t start_ns = recorder->mode.timed && !recorder_paused(recorder) ? clock_now_ns() : 0;

	/* Before the provider's call: another thread may poll the completion before it returns. */
	for (size_t i = 0; i < lane->staged.count; i++) {
		const struct verbs_request *request = &lane->staged.items[i];
		struct verbs_flight *flight;

		if (!request_completes(lane, request))
			continue;
		flight = verbs_latency_reserve(&lane->latency, lane->qp);
		if (!flight)
			continue;
		*flight = (struct verbs_flight){
			.id = request->id,
			.start_ns = start_ns,
			.bytes = request_bytes(request),
			.op = request_op(request),
			.peer = lane->datagram ? request->peer : lane->peer,
			.flow = plain && !lane->datagram ? lane->flows[request_op(request)] : NULL,
		};
		if (recorder->pattern)
			flight->origin = recorder_origin(recorder);
		verbs_latency_publish(&lane->latency);
	}
	lane->start_ns = start_ns;
}

/* Whether nothing was ever delivered can be told later only if @first will have a completion. */
static void lane_note_first(struct verbs_lane *lane, const struct verbs_request *first)
{
	struct verbs_qp *qp = lane->qp;

	__atomic_store_n(request_completes(lane, first) ? &qp->began_signalled :
							  &qp->began_unsignalled,
			 true, __ATOMIC_RELAXED);
	lane->posted = true;
	lane->quick = !lane->timed;
	lane_set_room(lane);
}

void verbs_lane_commit(struct verbs_lane *lane, size_t accepted)
{
	const struct verbs_request *request = lane->staged.items;

	if (unlikely(accepted < lane->staged.count) && lane->timed) {
		for (size_t i = accepted; i < lane->staged.count; i++)
			if (request_completes(lane, &request[i]))
				verbs_latency_retract(&lane->latency);
	}
	if (unlikely(accepted > lane->staged.count)) {
		process_drop(accepted - lane->staged.count);
		accepted = lane->staged.count;
	}
	for (; accepted; accepted--, request++) {
		if (!request_op(request))
			continue;
		if (unlikely(!lane->posted))
			lane_note_first(lane, request);
		request_record(lane, request, lane->start_ns);
	}
	verbs_lane_clear(lane);
}
