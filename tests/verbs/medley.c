// SPDX-License-Identifier: MIT
/*
 * On the mock provider, a seeded medley of lists, batches and datagrams, of which some are
 * refused. Prints "OP:MESSAGES:BYTES" of what was taken.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "selftests/support/verbs_link.h"
#include "unit/support/random.h"
#include "verbs/mock.h"

#define STEPS 20000
#define LONGEST 5
#define HANDLES 3
#define QP_NUMBERS 100 /* with the handles, more destinations than the library keeps at hand */

enum { READ, SEND, WRITE, OPS };

static const enum ibv_wr_opcode opcodes[OPS] = { IBV_WR_RDMA_READ, IBV_WR_SEND, IBV_WR_RDMA_WRITE };
static uint64_t seed = 3, messages[OPS], bytes[OPS];
static struct ibv_ah *handles[HANDLES];

struct request {
	struct ibv_send_wr posted;
	struct ibv_sge pieces[3];
	int op;
};

static int pick(int limit)
{
	return (int)random_below(&seed, limit);
}

/* One that is @doomed has too much inline data. */
static void request_make(struct request *request, bool datagram, bool doomed)
{
	struct ibv_send_wr *posted = &request->posted;

	request->op = datagram ? SEND : pick(OPS);
	*posted = (struct ibv_send_wr){ .sg_list = request->pieces,
					.num_sge = doomed ? 1 : pick(4),
					.opcode = opcodes[request->op],
					.send_flags = doomed ? IBV_SEND_INLINE : 0,
					.wr.rdma.rkey = MOCK_KEY };
	for (int i = 0; i < posted->num_sge; i++)
		request->pieces[i].length = doomed ? MOCK_INLINE_BYTES + 1 : pick(1 << pick(24));
	if (!datagram)
		return;
	posted->wr.ud.ah = handles[pick(HANDLES)];
	posted->wr.ud.remote_qpn = MOCK_MAX_QPS + pick(pick(2) ? 2 : QP_NUMBERS);
}

/* Both return how many requests were taken. */
static int list_post(struct ibv_qp *qp, struct request *requests, int count, int doomed)
{
	struct ibv_send_wr *refused = NULL;

	for (int i = 1; i < count; i++)
		requests[i - 1].posted.next = &requests[i].posted;
	if (!ibv_post_send(qp, &requests->posted, &refused) != (doomed == count) ||
	    refused != (doomed < count ? &requests[doomed].posted : NULL))
		errx(1, "the provider's answer did not come through");
	return doomed;
}

static int batch_post(struct ibv_qp_ex *qp, const struct request *requests, int count, int doomed)
{
	ibv_wr_start(qp);
	for (int i = 0; i < count; i++) {
		const struct ibv_send_wr *posted = &requests[i].posted;

		qp->wr_flags = posted->send_flags;
		if (requests[i].op == SEND)
			ibv_wr_send(qp);
		else
			(requests[i].op == READ ? ibv_wr_rdma_read :
						  ibv_wr_rdma_write)(qp, MOCK_KEY, 0);
		if (qp->qp_base.qp_type == IBV_QPT_UD)
			ibv_wr_set_ud_addr(qp, posted->wr.ud.ah, posted->wr.ud.remote_qpn, 0);
		ibv_wr_set_sge_list(qp, posted->num_sge, posted->sg_list);
	}
	if (!ibv_wr_complete(qp) != (doomed == count))
		errx(1, "the provider's answer did not come through");
	return doomed == count ? count : 0;
}

static void step(const struct link_end *end)
{
	int count = 1 + pick(LONGEST), doomed = pick(8) ? count : pick(count), taken;
	struct request requests[LONGEST];

	for (int i = 0; i < count; i++)
		request_make(&requests[i], end->ah, i == doomed);
	taken = pick(2) ? list_post(end->qp, requests, count, doomed) :
			  batch_post(end->qp_ex, requests, count, doomed);
	for (int i = 0; i < taken; i++) {
		messages[requests[i].op]++;
		for (int piece = 0; piece < requests[i].posted.num_sge; piece++)
			bytes[requests[i].op] += requests[i].pieces[piece].length;
	}
}

/* The new one most likely has the old one's address in memory. */
static void handle_renew(struct ibv_pd *domain, struct ibv_ah **handle)
{
	if (*handle)
		ibv_destroy_ah(*handle);
	*handle = ibv_create_ah(domain, &(struct ibv_ah_attr){ .dlid = 200 + pick(4) });
}

int main(void)
{
	struct ibv_context *near = verbs_link_device_open("mock0");
	struct ibv_context *far = verbs_link_device_open("mock1");
	struct verbs_link links[2] = { 0 };

	verbs_link_connect(&links[0], near, far, LINK_EXTENDED);
	verbs_link_connect(&links[1], near, far, LINK_EXTENDED | LINK_DATAGRAM);
	for (int i = 0; i < STEPS; i++) {
		for (int handle = 0; handle < HANDLES; handle++)
			if (!handles[handle] || !pick(1000))
				handle_renew(links[1].near.qp->pd, &handles[handle]);
		step(&links[pick(2)].near);
	}
	for (int op = 0; op < OPS; op++)
		printf("%s:%" PRIu64 ":%" PRIu64 "%c",
		       (const char *[]){ "read", "send", "write" }[op], messages[op], bytes[op],
		       op == OPS - 1 ? '\n' : ' ');
	return 0;
}
