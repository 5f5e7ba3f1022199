// SPDX-License-Identifier: MIT
/*
 * verbs_post NEAR FAR ROUNDS [NAME...]: ways to post and poll, for callgrind. Each warms up, runs
 * for ROUNDS rounds and then for twice as many, and each time leaves a dump named "NAME MESSAGES".
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#include "core/util.h"
#include "selftests/support/verbs_link.h"

#define ROUND 16 /* messages, and links in turn */
#define SLOW_ROUND_US 16000 /* 1,000 posts a second, as on soft-RoCE under emulation */

enum measured { POSTS, SLOW_POSTS, EMPTY_POLLS, SEND_POLLS, RECEIVE_POLLS };

struct way {
	const char *name;
	unsigned int flags;
	enum ibv_wr_opcode opcode;
	int pieces;
	int together; /* requests in one list or batch */
	int links;
	enum measured measured;
};

static const struct way ways[] = {
	{ "post_send", 0, IBV_WR_SEND, 1, 1, 1, POSTS },
	{ "post_send:16-queue-pairs", 0, IBV_WR_RDMA_WRITE, 1, 1, ROUND, POSTS },
	{ "post_send:list-of-2", 0, IBV_WR_RDMA_WRITE, 1, 2, 1, POSTS },
	{ "post_send:list-of-3", 0, IBV_WR_RDMA_WRITE, 1, 3, 1, POSTS },
	{ "post_send:list-of-16", 0, IBV_WR_RDMA_WRITE, 1, ROUND, 1, POSTS },
	{ "post_send:2-pieces", 0, IBV_WR_SEND, 2, 1, 1, POSTS },
	{ "post_send:3-pieces", 0, IBV_WR_SEND, 3, 1, 1, POSTS },
	{ "post_send:atomic", 0, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 1, 1, POSTS },
	{ "post_send:datagram", LINK_DATAGRAM, IBV_WR_SEND, 1, 1, 1, POSTS },
	{ "post_send:1000-a-second", 0, IBV_WR_SEND, 1, 1, 1, SLOW_POSTS },
	{ "wr", LINK_EXTENDED, IBV_WR_SEND, 1, 1, 1, POSTS },
	{ "wr:16-queue-pairs", LINK_EXTENDED, IBV_WR_RDMA_WRITE, 1, 1, ROUND, POSTS },
	{ "wr:batch-of-2", LINK_EXTENDED, IBV_WR_RDMA_WRITE, 1, 2, 1, POSTS },
	{ "wr:batch-of-3", LINK_EXTENDED, IBV_WR_RDMA_WRITE, 1, 3, 1, POSTS },
	{ "wr:batch-of-16", LINK_EXTENDED, IBV_WR_RDMA_WRITE, 1, ROUND, 1, POSTS },
	{ "wr:2-pieces", LINK_EXTENDED, IBV_WR_SEND, 2, 1, 1, POSTS },
	{ "wr:3-pieces", LINK_EXTENDED, IBV_WR_SEND, 3, 1, 1, POSTS },
	{ "wr:atomic", LINK_EXTENDED, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 1, 1, POSTS },
	{ "wr:datagram", LINK_EXTENDED | LINK_DATAGRAM, IBV_WR_SEND, 1, 1, 1, POSTS },
	{ "poll_cq:empty", 0, IBV_WR_SEND, 1, 1, 1, EMPTY_POLLS },
	{ "poll_cq:sent", 0, IBV_WR_SEND, 1, 1, 1, SEND_POLLS },
	{ "poll_cq:received", 0, IBV_WR_SEND, 1, 1, 1, RECEIVE_POLLS },
	{ "start_poll:empty", LINK_EXTENDED, IBV_WR_SEND, 1, 1, 1, EMPTY_POLLS },
	{ "start_poll:sent", LINK_EXTENDED, IBV_WR_SEND, 1, 1, 1, SEND_POLLS },
	{ "start_poll:received", LINK_EXTENDED, IBV_WR_SEND, 1, 1, 1, RECEIVE_POLLS },
};

static void collect_toggle(bool wanted)
{
	if (wanted)
		CALLGRIND_TOGGLE_COLLECT;
}

static void list_post(const struct way *way, const struct verbs_link *link, struct ibv_sge *pieces)
{
	const struct ibv_mr *target = link->far.memory;
	struct ibv_send_wr list[ROUND], *refused;

	for (int i = 0; i < way->together; i++) {
		list[i] = (struct ibv_send_wr){ .next = i + 1 < way->together ? &list[i + 1] : NULL,
						.sg_list = pieces,
						.num_sge = way->pieces,
						.opcode = way->opcode,
						.send_flags = IBV_SEND_SIGNALED };
		list[i].wr.rdma.remote_addr = (uintptr_t)target->addr;
		list[i].wr.rdma.rkey = list[i].wr.atomic.rkey = target->rkey;
		if (link->near.ah)
			list[i].wr.ud = (typeof(list->wr.ud)){ link->near.ah, link->far.qp->qp_num,
							       LINK_QKEY };
	}
	if (ibv_post_send(link->near.qp, list, &refused))
		errx(1, "%s: cannot post", way->name);
}

static void batch_post(const struct way *way, const struct verbs_link *link, struct ibv_sge *pieces)
{
	const struct ibv_mr *target = link->far.memory;
	struct ibv_qp_ex *qp = link->near.qp_ex;

	ibv_wr_start(qp);
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (int i = 0; i < way->together; i++) {
		if (way->opcode == IBV_WR_SEND)
			ibv_wr_send(qp);
		else if (way->opcode == IBV_WR_RDMA_WRITE)
			ibv_wr_rdma_write(qp, target->rkey, (uintptr_t)target->addr);
		else
			ibv_wr_atomic_fetch_add(qp, target->rkey, (uintptr_t)target->addr, 1);
		if (link->near.ah)
			ibv_wr_set_ud_addr(qp, link->near.ah, link->far.qp->qp_num, LINK_QKEY);
		if (way->pieces > 1)
			ibv_wr_set_sge_list(qp, way->pieces, pieces);
		else
			ibv_wr_set_sge(qp, pieces->lkey, pieces->addr, pieces->length);
	}
	if (ibv_wr_complete(qp))
		errx(1, "%s: cannot post", way->name);
}

/* One completion at a time, which is the dearest way. */
static bool completion_take(const struct link_end *end, bool measured)
{
	struct ibv_poll_cq_attr attributes = { 0 };
	struct ibv_wc completion = { 0 };
	bool taken;

	collect_toggle(measured);
	taken = end->cq_ex ? !ibv_start_poll(end->cq_ex, &attributes) :
			     ibv_poll_cq(end->cq, 1, &completion) == 1;
	if (taken && end->cq_ex) {
		completion.status = end->cq_ex->status;
		ibv_end_poll(end->cq_ex);
	}
	collect_toggle(measured);
	if (completion.status)
		errx(1, "a completion says \"%s\"", ibv_wc_status_str(completion.status));
	return taken;
}

static void completions_take(const struct link_end *end, int count, bool measured)
{
	while (count) {
		if (completion_take(end, measured))
			count--;
		else
			usleep(1000);
	}
}

/* The most that make whole lists. */
static int round_messages(const struct way *way)
{
	return ROUND / way->together * way->together;
}

static void round_run(const struct way *way, struct verbs_link *links)
{
	int share = round_messages(way) / way->links,
	    receives = way->opcode == IBV_WR_SEND ? share : 0;

	verbs_link_post_receives(&links->far, receives);
	collect_toggle(way->measured <= SLOW_POSTS);
	for (int i = 0; i < ROUND / way->together; i++) {
		const struct verbs_link *link = &links[i % way->links];
		struct ibv_sge piece = { (uintptr_t)link->near.memory->addr, 8,
					 link->near.memory->lkey };

		(link->near.qp_ex ? batch_post : list_post)(
			way, link, (struct ibv_sge[]){ piece, piece, piece });
	}
	collect_toggle(way->measured <= SLOW_POSTS);
	for (int i = 0; i < way->links; i++)
		completions_take(&links[i].near, share, way->measured == SEND_POLLS);
	completions_take(&links->far, receives, way->measured == RECEIVE_POLLS);
	for (int i = 0; way->measured == EMPTY_POLLS && i < ROUND; i++)
		completion_take(&links->near, true);
	if (way->measured == SLOW_POSTS)
		usleep(SLOW_ROUND_US);
}

static void rounds_run(const struct way *way, struct verbs_link *links, long rounds)
{
	char name[64];

	for (long i = 0; i < rounds; i++)
		round_run(way, links);
	snprintf(name, sizeof(name), "%s %ld", way->name, rounds * round_messages(way));
	CALLGRIND_DUMP_STATS_AT(name);
}

static void way_run(const struct way *way, struct ibv_context **contexts, long rounds)
{
	struct verbs_link links[ROUND] = { 0 };

	for (int i = 0; i < way->links; i++)
		verbs_link_connect(&links[i], contexts[0], contexts[1], way->flags);
	rounds_run(way, links, rounds);
	rounds_run(way, links, rounds);
	rounds_run(way, links, 2 * rounds);
}

int main(int count, char **arguments)
{
	long rounds = count >= 4 ? strtol(arguments[3], NULL, 10) : 0;
	struct ibv_context *contexts[2];

	if (rounds <= 0)
		errx(2, "usage: verbs_post NEAR FAR ROUNDS [NAME...]");
	for (int i = 0; i < 2; i++)
		contexts[i] = verbs_link_device_open(arguments[1 + i]);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		bool wanted = count == 4;

		for (int name = 4; name < count; name++)
			wanted |= !strcmp(arguments[name], ways[i].name);
		if (wanted)
			way_run(&ways[i], contexts, rounds);
	}
	return 0;
}
