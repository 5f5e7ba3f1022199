// SPDX-License-Identifier: GPL-2.0
#include "kernel_users.h"
#include "qp.h"
#include "session.h"

/* 0 for a request that stays on the node, such as a memory registration. */
static u8 request_op(const struct ib_send_wr *request)
{
	switch (request->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
	case IB_WR_LSO:
		return VERNIER_OP_SEND;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		return VERNIER_OP_WRITE;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return VERNIER_OP_READ;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return VERNIER_OP_ATOMIC;
	default:
		return 0;
	}
}

static void request_count(const struct qp *qp, unsigned long set, const struct ib_send_wr *request)
{
	struct vernier_message message = { .qp_id = qp->facts.qp_id, .op = request_op(request) };
	int i;

	if (!message.op)
		return;
	for (i = 0; i < request->num_sge; i++)
		message.bytes += request->sg_list[i].length;
	/* The address handle is the driver's own, and asking for its contents may sleep. */
	if (qp_is_datagram(qp)) {
		message.flags = VERNIER_MESSAGE_PEER;
		message.peer_qp_number = ud_wr(request)->remote_qpn;
	}
	sessions_publish_message(set, &message);
}

void kernel_users_on_post(const struct probe_call *call)
{
	const struct ib_send_wr *request;
	struct ib_qp *ib = call->first;
	struct rdma_device *device;
	unsigned long counters;
	struct qp *qp;

	if (!rdma_is_kernel_res(&ib->res))
		return;
	device = rdma_device_find(ib->device);
	qp = device ? qp_find_kernel(device, ib) : NULL;
	counters = qp ? qp_counters(qp) : 0;
	/* ib_drain_sq() posts a write in the error state, only to see it flushed. */
	if (!counters || READ_ONCE(qp->facts.qp_state) == IB_QPS_ERR)
		return;
	for (request = call->second; request; request = request->next)
		request_count(qp, counters, request);
}

void kernel_users_after_poll(const struct probe_call *call, int result)
{
	const struct ib_wc *wc = (const struct ib_wc *)call->third;
	struct rdma_device *device;
	struct ib_cq *cq = call->first;

	device = result > 0 ? rdma_device_find(cq->device) : NULL;
	if (!device)
		return;
	for (; result > 0; result--, wc++) {
		struct qp *qp = qp_find_kernel(device, wc->qp);

		if (qp)
			qp_complete(device, qp, wc);
	}
}
