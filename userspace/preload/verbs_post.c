// SPDX-License-Identifier: MIT
/* ibv_post_send(). Receives are counted when they complete, so their posts are left alone. */
#include "preload/verbs_lane.h"

static inline uint32_t request_bytes(const struct verbs_send_wr *request)
{
	return verbs_pieces_bytes(verbs_pointer(request->sg_list), request->num_sge);
}

static union verbs_size request_size(const struct verbs_send_wr *request)
{
	uint32_t opcode = request->opcode;
	union verbs_size size = { .op = opcode < ARRAY_SIZE(verbs_ops) ? verbs_ops[opcode] : 0 };

	if (size.op == VERNIER__OP__OP_ATOMIC || opcode == VERBS_WR_ATOMIC_WRITE)
		size.bytes = VERBS_ATOMIC_BYTES;
	else if (size.op)
		size.bytes = request_bytes(request);
	if (opcode == VERBS_WR_TSO)
		size.bytes += request->tso_header_bytes;
	return size;
}

static inline bool flow_place(const struct flow *flow, uint32_t bytes, struct verbs_request *known)
{
	known->size.bytes = bytes;
	known->cell = verbs_flow_cell(flow, bytes);
	return known->cell;
}

/* Fill in the bytes and the cell of @known, if a quick lane has had a request like this one. */
static inline bool request_place(const struct verbs_lane *lane, const struct verbs_send_wr *request,
				 struct verbs_request *known)
{
	size_t opcode = (uint32_t)request->opcode;

	if (likely(opcode <= VERBS_WR_READ))
		return flow_place(lane->opcode_flows[opcode], request_bytes(request), known);
	return opcode <= VERBS_WR_FETCH_ADD &&
	       flow_place(lane->opcode_flows[opcode], VERBS_ATOMIC_BYTES, known);
}

static void list_stage(struct verbs_lane *lane, const struct verbs_send_wr *list)
{
	/* The bound is for a list that loops, which the provider posts until its queue is full. */
	for (; list && lane->unstaged < VERBS_MAX_STAGED; list = verbs_pointer(list->next)) {
		struct verbs_request *request = verbs_lane_stage(lane);

		if (unlikely(!request))
			continue;
		request->size = request_size(list);
		request->source = (uintptr_t)list;
		request->id = list->wr_id;
		request->signalled = list->send_flags & VERBS_SEND_SIGNALED;
		if (lane->datagram && request->size.op)
			verbs_datagram_to(lane, request, list->ah, list->remote_qp_number);
	}
}

/* How many requests came before the one refused. A provider that fails outright names none. */
static size_t list_accepted(const struct verbs_lane *lane)
{
	const void *refused = lane->refused;

	for (size_t i = 0; i < lane->staged.count; i++)
		if (lane->staged.items[i].source == (uintptr_t)refused)
			return i;
	return refused && refused != lane && lane->unstaged ? lane->staged.count : 0;
}

static __attribute__((noinline)) int post_unrecorded(struct verbs_qp_head *qp,
						     struct verbs_send_wr *list,
						     struct verbs_send_wr **refused)
{
	const struct verbs_send_wr *request = list;
	uint64_t count = 0;
	int status;

	for (; request && count < VERBS_MAX_STAGED; request = verbs_pointer(request->next))
		count++;
	status = verbs_context_find(qp->context)->post_send(qp, list, refused);
	if (!status)
		process_drop(count);
	return status;
}

/*
 * The program's own pointer may still name a request of an earlier call, so it is not read.
 * The provider gets the lane's, which points at the lane until it is written.
 */
static inline int list_post(struct verbs_lane *lane, struct verbs_qp_head *qp,
			    struct verbs_send_wr *list, struct verbs_send_wr **refused)
{
	int status;

	lane->refused = (void *)lane;
	lane->report = refused;
	status = lane->post_send(qp, list, refused ? &lane->refused : NULL);
	if (lane->refused != (void *)lane)
		*lane->report = lane->refused;
	return status;
}

static __attribute__((noinline)) int
post_slowly(struct verbs_qp_head *qp, struct verbs_send_wr *list, struct verbs_send_wr **refused)
{
	struct verbs_lane *lane = verbs_lane_get(qp);
	int status;

	if (unlikely(!lane))
		return post_unrecorded(qp, list, refused);
	list_stage(lane, list);
	if (lane->timed)
		verbs_lane_begin(lane);
	status = list_post(lane, qp, list, refused);
	verbs_lane_commit(lane, status ? list_accepted(lane) : lane->staged.count + lane->unstaged);
	return status;
}

/* The rest is for the recorder's mode 0. */
static inline void list_count(struct verbs_lane *lane, size_t count)
{
	const struct verbs_request *request = lane->staged.items;
	struct recorder *recorder = lane->recorder;
	char *base = recorder->base;
	uint64_t bytes = 0;
	size_t left = count;

	do {
		verbs_cell_count(base, request->cell, request->size.bytes);
		bytes += request++->size.bytes;
	} while (--left);
	verbs_lane_count(lane, recorder, count, bytes);
}

static __attribute__((noinline)) int list_fail(struct verbs_lane *lane, int status)
{
	size_t accepted = list_accepted(lane);

	lane->staged.count = 0;
	if (accepted)
		list_count(lane, accepted);
	return status;
}

static __attribute__((noinline)) int post_list(struct verbs_qp_head *qp, struct verbs_send_wr *list,
					       struct verbs_send_wr **refused,
					       struct verbs_lane *lane)
{
	struct verbs_request *known = lane->staged.items;
	const struct verbs_send_wr *request = list;
	size_t count = 0;
	int status;

	if (unlikely(!refused))
		return post_slowly(qp, list, refused);
	do {
		if (unlikely(count == lane->quick_room || !request_place(lane, request, known)))
			return post_slowly(qp, list, refused);
		known++->source = (uintptr_t)request;
		count++;
		OPAQUE(request);
		request = verbs_pointer(request->next);
	} while (request);
	lane->staged.count = count;
	status = list_post(lane, qp, list, refused);
	if (unlikely(status))
		return list_fail(lane, status);
	count = lane->staged.count;
	lane->staged.count = 0;
	list_count(lane, count);
	return 0;
}

/* The commonest list, such as data and then a flag, and the dearest for each request. */
static __attribute__((noinline)) int post_pair(struct verbs_qp_head *qp, struct verbs_send_wr *list,
					       struct verbs_send_wr **refused,
					       struct verbs_lane *lane)
{
	struct verbs_request *known = lane->staged.items;
	int status;

	if (unlikely(!refused || lane->quick_room < 2 || !request_place(lane, list, &known[0]) ||
		     !request_place(lane, verbs_pointer(list->next), &known[1])))
		return post_slowly(qp, list, refused);
	known[0].source = (uintptr_t)list;
	known[1].source = list->next;
	status = list_post(lane, qp, list, refused);
	if (unlikely(status)) {
		lane->staged.count = 2;
		return list_fail(lane, status);
	}
	list_count(lane, 2);
	return 0;
}

/* Out of line, so that the common case needs no register saved for after a call. */
static __attribute__((noinline)) int single_fail(int status)
{
	OPAQUE(status);
	return status;
}

/* The request is in the lane's "single". */
static inline int post_placed(struct verbs_lane *lane, struct verbs_qp_head *qp,
			      struct verbs_send_wr *request, struct verbs_send_wr **refused)
{
	int status = lane->post_send(qp, request, refused);
	struct recorder *recorder = lane->recorder;
	uint64_t bytes = lane->single.size.bytes;

	if (unlikely(status))
		return single_fail(status);
	verbs_cell_count(recorder->base, lane->single.cell, bytes);
	verbs_lane_count(lane, recorder, 1, bytes);
	return 0;
}

/* For the first message of a bucket, and for all where the buckets are not the default ones. */
static __attribute__((noinline)) int post_unplaced(struct verbs_qp_head *qp,
						   struct verbs_send_wr *request,
						   struct verbs_send_wr **refused,
						   struct verbs_lane *lane)
{
	uint32_t opcode = request->opcode, bytes = lane->single.size.bytes;
	struct flow *flow = opcode <= VERBS_WR_FETCH_ADD ? lane->opcode_flows[opcode] :
							   verbs_no_flow;
	int status;

	if (flow == verbs_no_flow)
		return post_slowly(qp, request, refused);
	status = lane->post_send(qp, request, refused);
	if (!status) {
		flow_add(lane->recorder, flow, SEGMENT_SIZES, bytes);
		verbs_lane_count(lane, lane->recorder, 1, bytes);
	}
	return status;
}

/* A datagram lane has no flows by opcode, so each of its requests comes here, with its bytes. */
static __attribute__((noinline)) int post_datagram(struct verbs_qp_head *qp,
						   struct verbs_send_wr *request,
						   struct verbs_send_wr **refused,
						   struct verbs_lane *lane)
{
	const struct verbs_destination *known;

	if (request->opcode != VERBS_WR_SEND && request->opcode != VERBS_WR_SEND_IMM)
		return post_unplaced(qp, request, refused, lane);
	known = verbs_destination_peek(lane, request->ah, request->remote_qp_number);
	if (!known || !lane->quick ||
	    !flow_place(known->flow, lane->single.size.bytes, &lane->single))
		return post_unplaced(qp, request, refused, lane);
	return post_placed(lane, qp, request, refused);
}

int verbs_post_send(struct verbs_qp_head *qp, struct verbs_send_wr *list,
		    struct verbs_send_wr **refused)
{
	struct verbs_lane *lane = verbs_lane_peek(qp);

	if (unlikely(!lane || !list || !recorder_is_plain(recorder_self)))
		return post_slowly(qp, list, refused);
	if (unlikely(list->next))
		return ((struct verbs_send_wr *)verbs_pointer(list->next))->next ?
			       post_list(qp, list, refused, lane) :
			       post_pair(qp, list, refused, lane);
	if (unlikely(!request_place(lane, list, &lane->single)))
		return post_datagram(qp, list, refused, lane);
	return post_placed(lane, qp, list, refused);
}
