// SPDX-License-Identifier: MIT
/*
 * verbs_traffic NEAR FAR: verbs traffic of known size between two devices, a step at a
 * time. Each line of input names a step in steps[]. It is answered with one line, the
 * traffic that the program has tallied since "forget", as "OP:MESSAGES:BYTES ...".
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/util.h"
#include "selftests/support/verbs_link.h"

#define LIST_LENGTH 300
#define THREAD_COUNT 4
#define THREAD_MESSAGES 50

enum op { ATOMIC, READ, RECV, SEND, WRITE, OP_LIMIT };

/* What a poll of an extended queue asks of each completion. */
#define ASK_LENGTH (1U << 0)
#define ASK_ALL (ASK_LENGTH | 1U << 1)

static const char *const op_names[] = { "atomic", "read", "recv", "send", "write" };
static _Atomic uint64_t tally_messages[OP_LIMIT], tally_bytes[OP_LIMIT];
static char **device_names;
static struct ibv_context *contexts[2];
static struct verbs_link current;

static void tally(enum op op, uint64_t count, uint64_t bytes_each)
{
	tally_messages[op] += count;
	tally_bytes[op] += count * bytes_each;
}

static void tally_received(enum op op, uint64_t bytes)
{
	tally(op, 1, bytes);
	tally(RECV, 1, bytes);
}

/*
 * Takes none, or @limit completions that must all be there. Once its next_poll has found
 * the queue empty, the end_poll of rdma-core 44's rxe skips an entry and spoils the queue.
 */
static int poll_extended(struct ibv_cq_ex *cq, int limit, unsigned int ask,
			 enum ibv_wc_status *status)
{
	struct ibv_poll_cq_attr attributes = { 0 };
	int count = 0;

	if (ibv_start_poll(cq, &attributes))
		return 0;
	do {
		*status = *status ?: cq->status;
		if (ask & ASK_LENGTH)
			ibv_wc_read_byte_len(cq);
		if (ask == ASK_ALL) {
			ibv_wc_read_opcode(cq);
			ibv_wc_read_qp_num(cq);
			ibv_wc_read_src_qp(cq);
		}
	} while (++count < limit && !ibv_next_poll(cq));
	ibv_end_poll(cq);
	return count;
}

static int poll_classic(struct ibv_cq *cq, enum ibv_wc_status *status)
{
	struct ibv_wc completions[32];
	int count = ibv_poll_cq(cq, ARRAY_SIZE(completions), completions);

	if (count < 0)
		errx(1, "cannot poll");
	for (int i = 0; i < count; i++)
		*status = *status ?: completions[i].status;
	return count;
}

static void completions_await(struct link_end *end, int count, unsigned int ask,
			      enum ibv_wc_status expected)
{
	/* The sender is awaited first, and a connection acknowledges what it has completed. */
	bool ready = end == &current.far && !end->ah;
	enum ibv_wc_status status = IBV_WC_SUCCESS;

	while (count > 0) {
		int taken = end->cq_ex ?
				    poll_extended(end->cq_ex, ready ? count : 1, ask, &status) :
				    poll_classic(end->cq, &status);

		if (!taken)
			usleep(2000);
		count -= taken;
	}
	if (count)
		errx(1, "%d completions too many", -count);
	if (status != expected)
		errx(1, "a completion says \"%s\"", ibv_wc_status_str(status));
}

static void link_await(struct verbs_link *link, int signaled, int received)
{
	completions_await(&link->near, signaled, ASK_ALL, IBV_WC_SUCCESS);
	completions_await(&link->far, received, ASK_ALL, IBV_WC_SUCCESS);
}

static struct ibv_sge piece_make(const struct verbs_link *link, uint32_t bytes)
{
	return (struct ibv_sge){ (uintptr_t)link->near.memory->addr, bytes,
				 link->near.memory->lkey };
}

static struct ibv_send_wr request_make(const struct verbs_link *link, enum ibv_wr_opcode opcode,
				       struct ibv_sge *pieces, int count)
{
	const struct ibv_mr *target = link->far.memory;
	struct ibv_send_wr request = {
		.sg_list = pieces,
		.num_sge = count,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)target->addr, target->rkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		request.wr.atomic =
			(typeof(request.wr.atomic)){ (uintptr_t)target->addr, 1, 0, target->rkey };
	if (link->near.ah)
		request.wr.ud =
			(typeof(request.wr.ud)){ link->near.ah, link->far.qp->qp_num, LINK_QKEY };
	return request;
}

static void post(struct verbs_link *link, struct ibv_send_wr request)
{
	struct ibv_send_wr *bad;

	if (ibv_post_send(link->near.qp, &request, &bad))
		errx(1, "cannot post");
}

static void sends_make(struct verbs_link *link, int count, uint32_t bytes)
{
	struct ibv_sge piece = piece_make(link, bytes);

	verbs_link_post_receives(&link->far, count);
	for (int i = 0; i < count; i++)
		post(link, request_make(link, IBV_WR_SEND, &piece, 1));
	tally(SEND, count, bytes);
}

static void sends_exchange(struct verbs_link *link, int count, uint32_t bytes)
{
	sends_make(link, count, bytes);
	link_await(link, count, count);
	tally(RECV, count, bytes);
}

static void step_sends(unsigned int count)
{
	sends_exchange(&current, count, 100);
}

/* Receives whose completions are asked for little; with their length they can be counted. */
static void step_terse(unsigned int ask)
{
	sends_make(&current, 5, 200);
	link_await(&current, 5, 0);
	completions_await(&current.far, 5, ask, IBV_WC_SUCCESS);
	tally(RECV, ask & ASK_LENGTH ? 5 : 0, 200);
}

static void step_classic(unsigned int unused)
{
	struct ibv_sge pieces[LINK_PIECES];
	struct ibv_sge word = piece_make(&current, 8);
	struct ibv_send_wr inlined = request_make(&current, IBV_WR_SEND_WITH_IMM, pieces, 2);

	/* 10, 20, ... 160: 1,360 bytes in all. */
	for (int i = 0; i < LINK_PIECES; i++)
		pieces[i] = piece_make(&current, 10 * (i + 1));
	inlined.send_flags |= IBV_SEND_INLINE;
	verbs_link_post_receives(&current.far, 4);
	post(&current, request_make(&current, IBV_WR_SEND, pieces, LINK_PIECES));
	post(&current, request_make(&current, IBV_WR_SEND, NULL, 0));
	post(&current, inlined);
	post(&current, request_make(&current, IBV_WR_RDMA_WRITE_WITH_IMM, pieces, 3));
	post(&current, request_make(&current, IBV_WR_RDMA_READ, pieces, 4));
	post(&current, request_make(&current, IBV_WR_ATOMIC_FETCH_AND_ADD, &word, 1));
	link_await(&current, 6, 4);

	tally_received(SEND, 1360);
	tally_received(SEND, 0);
	tally_received(SEND, 30);
	tally_received(WRITE, 60);
	tally(READ, 1, 100);
	tally(ATOMIC, 1, 8);
}

/* One call posts a list, of which the provider refuses the request at @refused, if any. */
static void step_list(unsigned int refused)
{
	static struct ibv_send_wr requests[LIST_LENGTH];
	struct ibv_sge piece = piece_make(&current, 128);
	struct ibv_sge large = piece_make(&current, 4096);
	struct ibv_send_wr *bad = NULL;
	int status;

	for (unsigned int i = 0; i < LIST_LENGTH; i++) {
		requests[i] = request_make(&current, IBV_WR_RDMA_WRITE, &piece, 1);
		requests[i].send_flags = i + 1 == refused ? IBV_SEND_SIGNALED : 0;
		requests[i].next = i + 1 < LIST_LENGTH ? &requests[i + 1] : NULL;
	}
	if (refused < LIST_LENGTH) {
		requests[refused].send_flags = IBV_SEND_INLINE;
		requests[refused].sg_list = &large;
	}
	status = ibv_post_send(current.near.qp, requests, &bad);
	if (refused < LIST_LENGTH ? !status || bad != &requests[refused] : status)
		errx(1, "the provider did not stop at request %u", refused);
	link_await(&current, refused > 0, 0);
	tally(WRITE, refused, piece.length);
}

static void batch_build(struct ibv_qp_ex *qp)
{
	const struct ibv_mr *target = current.far.memory;
	struct ibv_sge piece = piece_make(&current, 50);
	struct ibv_sge pieces[] = { piece, piece, piece };
	char text[LINK_INLINE_BYTES] = "";
	struct ibv_data_buf texts[] = { { text, 11 }, { text, 11 } };

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, piece.lkey, piece.addr, 1000);
	ibv_wr_rdma_write(qp, target->rkey, (uintptr_t)target->addr);
	ibv_wr_set_sge_list(qp, ARRAY_SIZE(pieces), pieces);
	ibv_wr_rdma_read(qp, target->rkey, (uintptr_t)target->addr);
	ibv_wr_set_sge(qp, piece.lkey, piece.addr, 300);
	ibv_wr_atomic_fetch_add(qp, target->rkey, (uintptr_t)target->addr, 1);
	ibv_wr_set_sge(qp, piece.lkey, piece.addr, 8);
	qp->wr_flags |= IBV_SEND_INLINE;
	ibv_wr_send_imm(qp, 0);
	ibv_wr_set_inline_data(qp, text, 17);
	ibv_wr_rdma_write(qp, target->rkey, (uintptr_t)target->addr);
	ibv_wr_set_inline_data_list(qp, ARRAY_SIZE(texts), texts);
}

static void step_batch(unsigned int unused)
{
	verbs_link_post_receives(&current.far, 2);
	batch_build(current.near.qp_ex);
	if (ibv_wr_complete(current.near.qp_ex))
		errx(1, "cannot post a batch");
	link_await(&current, 6, 2);

	tally_received(SEND, 1000);
	tally_received(SEND, 17);
	tally(WRITE, 1, 150);
	tally(WRITE, 1, 22);
	tally(READ, 1, 300);
	tally(ATOMIC, 1, 8);
}

/* One batch is given up, and one is refused for too much inline data. */
static void step_void_batches(unsigned int unused)
{
	struct ibv_qp_ex *qp = current.near.qp_ex;

	batch_build(qp);
	ibv_wr_abort(qp);
	batch_build(qp);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, current.near.memory->addr, 4096);
	if (!ibv_wr_complete(qp))
		errx(1, "the provider took a bad batch");
}

static void step_batch_datagram(unsigned int unused)
{
	struct ibv_qp_ex *qp = current.near.qp_ex;
	struct ibv_sge piece = piece_make(&current, 500);

	verbs_link_post_receives(&current.far, 1);
	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, current.near.ah, current.far.qp->qp_num, LINK_QKEY);
	ibv_wr_set_sge(qp, piece.lkey, piece.addr, piece.length);
	if (ibv_wr_complete(qp))
		errx(1, "cannot post a datagram");
	link_await(&current, 1, 1);
	tally_received(SEND, piece.length);
}

static void *thread_run(void *unused)
{
	struct verbs_link link;

	verbs_link_connect(&link, contexts[0], contexts[1], 0);
	sends_exchange(&link, THREAD_MESSAGES, 64);
	return NULL;
}

static void step_threads(unsigned int unused)
{
	pthread_t threads[THREAD_COUNT];

	for (int i = 0; i < THREAD_COUNT; i++)
		if (pthread_create(&threads[i], NULL, thread_run, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREAD_COUNT; i++)
		pthread_join(threads[i], NULL);
}

/* A write with a wrong key, and behind it two that are flushed. */
static void step_fault(unsigned int unused)
{
	struct ibv_sge piece = piece_make(&current, 32);
	struct ibv_send_wr requests[3];

	for (int i = 0; i < 3; i++) {
		requests[i] = request_make(&current, IBV_WR_RDMA_WRITE, &piece, 1);
		requests[i].next = i < 2 ? &requests[i + 1] : NULL;
	}
	requests[0].wr.rdma.rkey ^= 0xff;
	post(&current, requests[0]);
	completions_await(&current.near, 3, 0, IBV_WC_REM_ACCESS_ERR);
	tally(WRITE, 3, piece.length);
}

/* Sends on a path that is dead. */
static void step_unanswered(unsigned int unused)
{
	sends_make(&current, 10, 100);
	completions_await(&current.near, 10, ASK_ALL, IBV_WC_RETRY_EXC_ERR);
}

/* The program itself ends the connection, and its receives are flushed. */
static void step_flush(unsigned int unused)
{
	struct ibv_qp_attr attributes = { .qp_state = IBV_QPS_ERR };

	verbs_link_post_receives(&current.far, 3);
	if (ibv_modify_qp(current.far.qp, &attributes, IBV_QP_STATE))
		errx(1, "cannot end the connection");
	completions_await(&current.far, 3, ASK_ALL, IBV_WC_WR_FLUSH_ERR);
}

static void step_connect(unsigned int flags)
{
	for (int i = 0; i < 2; i++)
		contexts[i] = contexts[i] ?: verbs_link_device_open(device_names[i]);
	verbs_link_connect(&current, contexts[0], contexts[1], flags);
}

static void step_destroy(unsigned int unused)
{
	if (ibv_destroy_qp(current.near.qp) || ibv_destroy_qp(current.far.qp))
		errx(1, "cannot destroy a queue pair");
}

/* Point post_send into the middle of its first instructions, or back. */
static void step_shift(unsigned int forward)
{
	struct ibv_context_ops *ops = &contexts[0]->ops;

	ops->post_send = (void *)((uintptr_t)ops->post_send + (forward ? 1 : -1));
}

static void step_forget(unsigned int unused)
{
	for (enum op op = 0; op < OP_LIMIT; op++)
		tally_messages[op] = tally_bytes[op] = 0;
}

static const struct step {
	const char *name;
	void (*run)(unsigned int argument);
	unsigned int argument;
} steps[] = {
	{ "connect", step_connect, 0 },
	{ "connect-shared", step_connect, LINK_SHARED_RECEIVES },
	{ "connect-extended", step_connect, LINK_EXTENDED | LINK_SPLIT_CQ },
	{ "connect-datagram", step_connect, LINK_DATAGRAM | LINK_EXTENDED },
	{ "connect-impatient", step_connect, LINK_IMPATIENT },
	{ "destroy", step_destroy, 0 },
	{ "sends", step_sends, 10 },
	{ "classic", step_classic, 0 },
	{ "list", step_list, LIST_LENGTH },
	{ "list-cut", step_list, 7 },
	{ "list-refused", step_list, 0 },
	{ "batch", step_batch, 0 },
	{ "batch-datagram", step_batch_datagram, 0 },
	{ "void-batches", step_void_batches, 0 },
	{ "terse", step_terse, ASK_LENGTH },
	{ "mute", step_terse, 0 },
	{ "threads", step_threads, 0 },
	{ "fault", step_fault, 0 },
	{ "unanswered", step_unanswered, 0 },
	{ "flush", step_flush, 0 },
	{ "shift", step_shift, true },
	{ "unshift", step_shift, false },
	{ "forget", step_forget, 0 },
};

static void step_run(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		if (!strcmp(steps[i].name, name)) {
			steps[i].run(steps[i].argument);
			return;
		}
	}
	errx(2, "there is no step \"%s\"", name);
}

int main(int count, char **arguments)
{
	char name[32];

	if (count != 3)
		errx(2, "usage: verbs_traffic NEAR FAR <STEPS");
	device_names = arguments + 1;
	while (scanf("%31s", name) == 1) {
		const char *space = "";

		step_run(name);
		for (enum op op = 0; op < OP_LIMIT; op++) {
			if (!tally_messages[op])
				continue;
			printf("%s%s:%llu:%llu", space, op_names[op],
			       (unsigned long long)tally_messages[op],
			       (unsigned long long)tally_bytes[op]);
			space = " ";
		}
		printf("\n");
		fflush(stdout);
	}
	return 0;
}
