// SPDX-License-Identifier: MIT
/* What a completion means, and ibv_poll_cq(). */
#include "preload/verbs_lane.h"

static inline struct verbs_lane *lane_peek(uint64_t context, uint32_t number)
{
	struct verbs_lane *lane = verbs_thread.chains[number & verbs_thread.mask];

	while (lane && unlikely(lane->number != number || lane->context != context))
		lane = lane->next;
	return lane && likely(lane->recorder == recorder_self) ? lane : NULL;
}

static struct verbs_qp *qp_find(uint64_t address, uint32_t number)
{
	const struct verbs_context *context = verbs_context_find(address);

	return context ? verbs_table_get(verbs_qp_key(context, number)) : NULL;
}

static bool opcode_is_message_sent(uint32_t opcode)
{
	return opcode <= VERBS_WC_FETCH_ADD || opcode == VERBS_WC_TSO ||
	       opcode == VERBS_WC_ATOMIC_WRITE;
}

static uint64_t recorder_time(const struct recorder *recorder)
{
	return recorder->mode.timed ? clock_now_ns() : 0;
}

/* For a queue pair that is not this process's to see, such as the shared target of XRC. */
static void receive_count_unplaced(const struct verbs_wc *completion)
{
	struct recorder *recorder = recorder_ready();

	if (!recorder) {
		process_drop(1);
		return;
	}
	recorder_message(recorder, &(struct message){ .key = verbs_key(0, SEGMENT_PEER_NONE,
								       VERNIER__OP__OP_RECV),
						      .bytes = completion->byte_len,
						      .start_ns = recorder_time(recorder) });
}

static __attribute__((noinline)) void receive_count_slowly(struct verbs_lane *lane,
							   const struct verbs_wc *completion)
{
	struct verbs_request receive;

	receive.size.op = VERNIER__OP__OP_RECV;
	receive.size.bytes = completion->byte_len;
	if (lane->datagram) {
		/* Its length includes room for a routing header, whether one came or not. */
		receive.size.bytes -= min_u64(completion->byte_len, VERBS_GRH_BYTES);
		verbs_datagram_from(lane, &receive, completion->source_lid,
				    completion->source_qp_number);
	}
	verbs_lane_record(lane, &receive, recorder_time(lane->recorder));
}

static inline void receive_count(struct verbs_lane *lane, const struct verbs_wc *completion)
{
	struct flow *flow = lane->flows[VERNIER__OP__OP_RECV];

	if (unlikely(!flow || recorder_mode(lane->recorder))) {
		receive_count_slowly(lane, completion);
		return;
	}
	lane->totals->count++;
	lane->totals->sum += completion->byte_len;
	flow_receive(lane->recorder, flow, completion->byte_len);
}

static inline void success_count(struct verbs_lane *lane, const struct verbs_wc *completion)
{
	bool sent = opcode_is_message_sent(completion->opcode);

	if (!sent && !verbs_opcode_is_receive(completion->opcode))
		return;
	/* Tested first, so that threads do not fight over the cache line. */
	if (unlikely(!__atomic_load_n(&lane->qp->delivered, __ATOMIC_RELAXED)))
		__atomic_store_n(&lane->qp->delivered, true, __ATOMIC_RELAXED);
	if (!sent)
		receive_count(lane, completion);
	else if (lane->timed)
		verbs_latency_complete(lane, completion->wr_id);
}

static __attribute__((noinline)) void completion_count_slowly(uint64_t context,
							      const struct verbs_wc *completion)
{
	struct verbs_lane *lane;
	struct verbs_qp *qp;

	/* A flush only follows an error, or a change of state that the program asked for. */
	if (completion->status == VERBS_WC_FLUSH || !process_start())
		return;
	qp = qp_find(context, completion->qp_number);
	if (completion->status != VERBS_WC_SUCCESS) {
		verbs_qp_fail(qp, completion->status, completion->vendor_err);
		return;
	}
	lane = verbs_lane_join(qp);
	if (lane)
		success_count(lane, completion);
	else if (verbs_opcode_is_receive(completion->opcode))
		receive_count_unplaced(completion);
}

void verbs_completion_count(uint64_t context, const struct verbs_wc *completion)
{
	struct verbs_lane *lane = lane_peek(context, completion->qp_number);

	if (likely(lane && completion->status == VERBS_WC_SUCCESS))
		success_count(lane, completion);
	else
		completion_count_slowly(context, completion);
}

static __attribute__((noinline)) int
completions_count(uint64_t context, const struct verbs_wc *completions, int count)
{
	for (int i = 0; i < count; i++)
		verbs_completion_count(context, &completions[i]);
	return count;
}

int verbs_poll_cq(struct verbs_cq_extended *cq, int room, struct verbs_wc *completions)
{
	uint64_t context = cq->context;
	int count = verbs_context_find(context)->poll_cq(cq, room, completions);

	if (count <= 0)
		return count;
	if (count > 1)
		return completions_count(context, completions, count);
	verbs_completion_count(context, completions);
	return 1;
}
