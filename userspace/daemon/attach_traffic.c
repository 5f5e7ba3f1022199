// SPDX-License-Identifier: MIT
#include "daemon/attach_traffic.h"

#include "daemon/attach_qps.h"

/* The requests of one thread's open batch. */
struct staged_batch {
	uint64_t key; /* its lane */
	uint32_t number;
	VECTOR(struct attach_record) requests;
};

void attach_output_flush(struct attach_output *output)
{
	if (output->waiting_count)
		output->sink.messages(output->sink.context, output->waiting, output->waiting_count);
	output->waiting_count = 0;
}

void attach_traffic_init(struct attach_traffic *traffic, struct attach_output *output)
{
	*traffic = (struct attach_traffic){
		.output = output,
		.batches = MAP_OF(struct staged_batch),
	};
	attach_qps_init(traffic);
}

static void message_send(struct attach_traffic *traffic, const struct attach_record *record)
{
	struct attach_output *output = traffic->output;
	struct attach_qp *qp = attach_qp_use(traffic, record);
	struct vernier_message *message = &output->waiting[output->waiting_count];

	if (!qp || qp->unprobed) {
		output->dropped_untracked++;
		return;
	}
	*message = (struct vernier_message){
		.qp_id = qp->id,
		.time_ns = record->time_ns,
		.bytes = record->bytes,
		.op = record->op,
	};
	if (qp->type == VERBS_QP_UD) {
		message->flags = VERNIER_MESSAGE_PEER;
		message->peer_lid = record->peer.lid;
		message->peer_qp_number = record->peer.qp_number;
		memcpy(message->peer_gid, record->peer.gid, sizeof(message->peer_gid));
	}
	if (record->op == VERNIER_OP_RECV) {
		qp->delivered = true;
		/* A datagram's length includes room for a routing header, whether one came or not. */
		if (qp->type == VERBS_QP_UD)
			message->bytes -= min_u64(message->bytes, VERBS_GRH_BYTES);
	} else if (!qp->posted) {
		qp->posted = true;
		qp->first_signaled = record->flags & RECORD_SIGNALED;
	}
	if (++output->waiting_count == ARRAY_SIZE(output->waiting))
		attach_output_flush(output);
}

static void batch_remove(struct attach_traffic *traffic, struct staged_batch *batch)
{
	traffic->staged_count -= batch->requests.count;
	vector_free(&batch->requests);
	map_remove(&traffic->batches, batch);
}

/* A request that finds no room is missed when its batch is committed, and counted then. */
static void batch_stage(struct attach_traffic *traffic, const struct attach_record *request)
{
	struct staged_batch *batch = map_find(&traffic->batches, &request->lane);
	bool added;

	if (batch && batch->number != request->batch)
		batch_remove(traffic, batch);
	if (traffic->staged_count >= ATTACH_MAX_STAGED)
		return;
	batch = map_insert(&traffic->batches, &request->lane, &added);
	if (!batch)
		return;
	batch->number = request->batch;
	if (!vector_push(&batch->requests, *request))
		traffic->staged_count++;
}

static void batch_commit(struct attach_traffic *traffic, const struct attach_record *commit)
{
	struct staged_batch *batch = map_find(&traffic->batches, &commit->lane);
	size_t count = batch && batch->number == commit->batch ? batch->requests.count : 0;

	for (size_t i = 0; i < count; i++)
		message_send(traffic, &batch->requests.items[i]);
	if (commit->bytes > count)
		traffic->output->dropped_untracked += commit->bytes - count;
	if (batch)
		batch_remove(traffic, batch);
}

/* Where the program did not ask for the queue pair, it may be the only one that can be meant. */
static bool completion_place(struct attach_record *completion, const struct attach_cq *cq,
			     bool receive)
{
	uint64_t key;

	if (!(completion->flags & RECORD_NO_QP))
		return true;
	if (!cq || cq->users[SIDE_RECV] > 1 || (receive && !cq->users[SIDE_RECV]))
		return false;
	key = cq->users[SIDE_RECV] ? cq->keys[SIDE_RECV] : cq->keys[SIDE_SEND];
	if (!receive && cq->users[SIDE_SEND] &&
	    (cq->users[SIDE_SEND] > 1 || cq->keys[SIDE_SEND] != key))
		return false;
	completion->qp_number = (uint32_t)key;
	return true;
}

static void completion_receive(struct attach_traffic *traffic, struct attach_record completion)
{
	const struct attach_cq *cq =
		completion.flags & RECORD_EXTENDED ? map_find(&traffic->cqs, &completion.cq) : NULL;
	bool known = !(completion.flags & RECORD_NO_LENGTH);

	if (completion.flags & RECORD_NO_OPCODE) {
		if (cq && !cq->users[SIDE_RECV])
			return;
		traffic->output->messages_made++;
		known = known && cq && !cq->users[SIDE_SEND];
		completion.op = VERNIER_OP_RECV;
	}
	if (known && completion_place(&completion, cq, true))
		message_send(traffic, &completion);
	else
		traffic->output->dropped_unread++;
}

static void completion_fail(struct attach_traffic *traffic, struct attach_record completion)
{
	const struct attach_qp *qp = NULL;

	if (completion_place(&completion, map_find(&traffic->cqs, &completion.cq), false))
		qp = attach_qp_use(traffic, &completion);
	if (qp) {
		attach_qp_fail(traffic, qp, &completion);
		return;
	}
	traffic->output->events_made++;
	traffic->output->events_dropped++;
}

void attach_traffic_record(struct attach_traffic *traffic, const struct attach_record *record)
{
	struct attach_qp *qp;

	switch (record->kind) {
	case RECORD_POSTED:
		message_send(traffic, record);
		break;
	case RECORD_STAGED:
		batch_stage(traffic, record);
		break;
	case RECORD_COMMIT:
		batch_commit(traffic, record);
		break;
	case RECORD_RECEIVED:
		completion_receive(traffic, *record);
		break;
	case RECORD_FAILED:
		completion_fail(traffic, *record);
		break;
	case RECORD_DELIVERED:
		qp = attach_qp_use(traffic, record);
		if (qp)
			qp->delivered = true;
		break;
	}
}

void attach_traffic_close(struct attach_traffic *traffic, bool process_ended)
{
	attach_qps_close(traffic, process_ended);
	map_for_each(struct staged_batch, batch, &traffic->batches)
		vector_free(&batch->requests);
	map_free(&traffic->batches);
	traffic->staged_count = 0;
}

uint64_t attach_record_messages(const struct attach_record *record)
{
	if (record->kind == RECORD_COMMIT)
		return record->bytes;
	return record->kind == RECORD_POSTED ||
	       (record->kind == RECORD_RECEIVED && !(record->flags & RECORD_NO_OPCODE));
}
