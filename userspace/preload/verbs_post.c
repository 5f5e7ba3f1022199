// SPDX-License-Identifier: MIT
/* ibv_post_send(). Receives are counted when they complete, so their posts are left alone. */
#include "preload/verbs_lane.h"

static struct verbs_send_wr no_request;

static union verbs_size request_size(const struct verbs_send_wr *request)
{
	uint32_t opcode = request->opcode;
	union verbs_size size = { .op = opcode < ARRAY_SIZE(verbs_ops) ? verbs_ops[opcode] : 0 };

	if (size.op == VERNIER__OP__OP_ATOMIC || opcode == VERBS_WR_ATOMIC_WRITE)
		size.bytes = VERBS_ATOMIC_BYTES;
	else if (size.op)
		size.bytes = verbs_pieces_bytes(verbs_pointer(request->sg_list), request->num_sge);
	if (opcode == VERBS_WR_TSO)
		size.bytes += request->tso_header_bytes;
	return size;
}

/* Fill in the flow and bytes of @known, if @request is of a kind that a quick lane has had. */
static inline bool request_read_quickly(const struct verbs_lane *lane,
					const struct verbs_send_wr *request,
					struct verbs_request *known)
{
	uint32_t opcode = request->opcode;

	if (likely(opcode <= VERBS_WR_READ))
		known->size.bytes =
			verbs_pieces_bytes(verbs_pointer(request->sg_list), request->num_sge);
	else if (opcode <= VERBS_WR_FETCH_ADD)
		known->size.bytes = VERBS_ATOMIC_BYTES;
	else
		return false;
	known->flow = lane->opcode_flows[opcode];
	return known->flow;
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

/* How many requests came before @refused. A provider that fails outright names none. */
static size_t list_accepted(const struct verbs_lane *lane, const struct verbs_send_wr *refused)
{
	for (size_t i = 0; i < lane->staged.count; i++)
		if (lane->staged.items[i].source == (uintptr_t)refused)
			return i;
	return refused && refused != &no_request && lane->unstaged ? lane->staged.count : 0;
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

/* The program's own pointer may still name a request of an earlier call, so it is not read. */
static inline int list_post(struct verbs_lane *lane, struct verbs_qp_head *qp,
			    struct verbs_send_wr *list, struct verbs_send_wr **refused,
			    size_t *accepted)
{
	struct verbs_send_wr *first_refused = &no_request;
	int status = lane->post_send(qp, list, refused ? &first_refused : NULL);

	if (refused && first_refused != &no_request)
		*refused = first_refused;
	*accepted = likely(!status) ? lane->staged.count + lane->unstaged :
				      list_accepted(lane, first_refused);
	return status;
}

static __attribute__((noinline)) int
post_slowly(struct verbs_qp_head *qp, struct verbs_send_wr *list, struct verbs_send_wr **refused)
{
	struct verbs_lane *lane = verbs_lane_get(qp);
	size_t accepted;
	int status;

	if (unlikely(!lane))
		return post_unrecorded(qp, list, refused);
	list_stage(lane, list);
	if (lane->timed)
		verbs_lane_begin(lane);
	status = list_post(lane, qp, list, refused, &accepted);
	verbs_lane_commit(lane, accepted);
	return status;
}

/* The rest is for the recorder's mode 0. */
static __attribute__((noinline)) int post_list(struct verbs_qp_head *qp, struct verbs_send_wr *list,
					       struct verbs_send_wr **refused,
					       struct verbs_lane *lane)
{
	struct verbs_request *items = lane->staged.items;
	const struct verbs_send_wr *request = list;
	struct recorder *recorder;
	size_t count = 0;
	int status;

	do {
		if (unlikely(count == lane->quick_room ||
			     !request_read_quickly(lane, request, &items[count])))
			return post_slowly(qp, list, refused);
		items[count++].source = (uintptr_t)request;
		request = verbs_pointer(request->next);
	} while (request);
	lane->staged.count = count;
	status = list_post(lane, qp, list, refused, &count);
	lane->staged.count = 0;
	recorder = lane->recorder;
	for (const struct verbs_request *end = items + count; items < end; items++)
		verbs_lane_count(lane, recorder, items->flow, items->size.bytes);
	return status;
}

/* Out of line, so that the common case needs no register saved for after a call. */
static __attribute__((noinline)) int single_finish_slowly(struct verbs_lane *lane, int status)
{
	if (!status)
		verbs_lane_count(lane, lane->recorder, lane->single.flow, lane->single.size.bytes);
	return status;
}

static inline int single_finish(struct verbs_lane *lane, int status)
{
	uint32_t cell;

	if (unlikely(status))
		return single_finish_slowly(lane, status);
	cell = verbs_flow_cell(lane->single.flow, lane->single.size.bytes);
	if (unlikely(!cell))
		return single_finish_slowly(lane, 0);
	verbs_lane_count_cell(lane, lane->recorder, cell, lane->single.size.bytes);
	return 0;
}

static __attribute__((noinline)) int post_datagram(struct verbs_qp_head *qp,
						   struct verbs_send_wr *request,
						   struct verbs_send_wr **refused,
						   struct verbs_lane *lane)
{
	if (!lane->datagram || !lane->quick ||
	    (request->opcode != VERBS_WR_SEND && request->opcode != VERBS_WR_SEND_IMM))
		return post_slowly(qp, request, refused);
	verbs_datagram_to(lane, &lane->single, request->ah, request->remote_qp_number);
	if (unlikely(!lane->single.flow))
		return post_slowly(qp, request, refused);
	return single_finish(lane, lane->post_send(qp, request, refused));
}

int verbs_post_send(struct verbs_qp_head *qp, struct verbs_send_wr *list,
		    struct verbs_send_wr **refused)
{
	struct verbs_lane *lane = verbs_lane_peek(qp);

	if (unlikely(!lane || !list || recorder_mode(recorder_self)))
		return post_slowly(qp, list, refused);
	if (unlikely(list->next))
		return post_list(qp, list, refused, lane);
	if (unlikely(!request_read_quickly(lane, list, &lane->single)))
		return post_datagram(qp, list, refused, lane);
	return single_finish(lane, lane->post_send(qp, list, refused));
}
