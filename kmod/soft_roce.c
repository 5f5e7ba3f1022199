// SPDX-License-Identifier: GPL-2.0
/*
 * The driver's structures are private. All that is assumed of them is what
 * ib_core enforces, that its queue pairs and completion queues begin with the
 * core's, and that a completion is laid out as its consumer will read it.
 */
#include <linux/ip.h>
#include <linux/udp.h>
#include <net/ipv6.h>

#include "qp.h"
#include "session.h"
#include "soft_roce.h"

static void message_set_peer_gid(struct vernier_message *message, const struct sk_buff *skb)
{
	struct in6_addr gid;

	if (skb->protocol == htons(ETH_P_IP))
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &gid);
	else
		gid = ipv6_hdr(skb)->daddr;
	memcpy(message->peer_gid, &gid, sizeof(message->peer_gid));
}

void soft_roce_on_packet(const struct probe_call *call)
{
	const struct sk_buff *skb = (const struct sk_buff *)call->third;
	struct vernier_message message = {};
	struct ib_qp *ib = call->first;
	struct rdma_device *device;
	const u8 *packet, *end;
	unsigned long counters;
	enum packet_kind kind;
	struct qp *qp;

	if (rdma_is_kernel_res(&ib->res))
		return;
	device = rdma_device_find(ib->device);
	qp = device ? qp_find(device, ib) : NULL;
	counters = qp ? qp_counters(qp) : 0;
	if (!counters || !skb_transport_header_was_set(skb))
		return;

	packet = skb_transport_header(skb) + sizeof(struct udphdr);
	end = skb_tail_pointer(skb);
	kind = packet_stream_add(&qp->stream, packet, packet < end ? end - packet : 0, &message);
	if (kind == PACKET_RESPONSE)
		qp_note_delivery(qp);
	if (kind != PACKET_REQUEST)
		return;

	message.qp_id = qp->facts.qp_id;
	if (message.flags & VERNIER_MESSAGE_PEER)
		message_set_peer_gid(&message, skb);
	sessions_publish_message(counters, &message);
}

static void process_completed(struct rdma_device *device, const struct ib_uverbs_wc *wc)
{
	struct qp *qp = xa_load(&device->qps, wc->qp_num);
	struct ib_wc completion = {
		.status = wc->status,
		.vendor_err = wc->vendor_err,
		.opcode = wc->opcode,
		.byte_len = wc->byte_len,
		.src_qp = wc->src_qp,
	};

	if (qp)
		qp_complete(device, qp, &completion);
}

/* A kernel user's messages are counted in kernel_users.c, or not at all. Its errors are faults. */
static void kernel_completed(struct rdma_device *device, const struct ib_wc *wc)
{
	struct qp *qp = wc->status == IB_WC_SUCCESS ? NULL : qp_find_kernel(device, wc->qp);
	unsigned long set;

	if (!qp)
		return;
	set = sessions_with_switches(READ_ONCE(device->watchers), VERNIER_SWITCH_SOFT_ROCE);
	qp_complete_error(device, qp, set, wc);
}

void soft_roce_on_completion(const struct probe_call *call)
{
	struct ib_cq *cq = call->first;
	struct rdma_device *device = rdma_device_find(cq->device);

	if (!device)
		return;
	if (cq->uobject)
		process_completed(device, call->second);
	else
		kernel_completed(device, call->second);
}
