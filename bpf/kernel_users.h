/* SPDX-License-Identifier: GPL-2.0 */
/* Messages of kernel users. Every driver's post_send and poll_cq take the same arguments. */
#ifndef BPF_KERNEL_USERS_H
#define BPF_KERNEL_USERS_H

#include "tracking.h"

#define CHAIN_LIMIT 4096
#define GATHER_LIMIT 1024

struct gather_walk {
	const void *list;
	__u32 bytes;
};

static long gather_add(__u32 index, struct gather_walk *walk)
{
	const struct ib_sge *entry = walk->list + index * bpf_core_type_size(struct ib_sge);

	walk->bytes += BPF_CORE_READ(entry, length);
	return 0;
}

struct chain_walk {
	const struct tracked_qp *tracked;
	const struct ib_send_wr *request;
};

static long chain_report(__u32 index, struct chain_walk *walk)
{
	const struct ib_send_wr *request = walk->request;
	struct vernier_message message = { .op = op_of_request(BPF_CORE_READ(request, opcode)) };
	struct gather_walk gather = { .list = BPF_CORE_READ(request, sg_list) };
	__u32 entries = BPF_CORE_READ(request, num_sge);

	if (message.op) {
		bpf_loop(entries < GATHER_LIMIT ? entries : GATHER_LIMIT, gather_add, &gather, 0);
		message.bytes = gather.bytes;
		if (tracked_is_datagram(walk->tracked))
			message.peer_qp_number =
				BPF_CORE_READ((const struct ib_ud_wr *)request, remote_qpn);
		message_report(walk->tracked, &message);
	}
	walk->request = BPF_CORE_READ(request, next);
	return !walk->request;
}

/* On entry: by the time the driver returns, the requests may have completed and been freed. */
SEC("kprobe")
int BPF_KPROBE(kernel_post, const struct ib_qp *qp, const struct ib_send_wr *first)
{
	struct chain_walk walk = { .request = first };

	if (!first)
		return 0;
	walk.tracked = tracked_find(qp);
	if (!walk.tracked || !walk.tracked->counting || !tracked_is_kernel(walk.tracked))
		return 0;
	/* ib_drain_sq() posts a write in the error state, only to see it flushed. */
	if (walk.tracked->event.qp_state == IB_QPS_ERR)
		return 0;
	bpf_loop(CHAIN_LIMIT, chain_report, &walk, 0);
	if (walk.request)
		lose_messages(1);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(kernel_poll, const struct ib_cq *cq, int room, const struct ib_wc *completions)
{
	struct call call = { .object = cq, .data = completions };

	call_begin(ctx, &call);
	return 0;
}

static long completion_report(__u32 index, struct call *call)
{
	const struct ib_wc *completion = call->data + index * bpf_core_type_size(struct ib_wc);
	struct vernier_message message = { .op = VERNIER_OP_RECV };
	__u32 status = BPF_CORE_READ(completion, status);
	struct tracked_qp *tracked;

	if (status == IB_WC_WR_FLUSH_ERR ||
	    (status == IB_WC_SUCCESS && !(BPF_CORE_READ(completion, opcode) & IB_WC_RECV)))
		return 0;
	tracked = tracked_find(BPF_CORE_READ(completion, qp));
	if (!tracked || !tracked_is_kernel(tracked))
		return 0;
	if (status != IB_WC_SUCCESS) {
		tracked_fail(tracked, VERNIER_EVENT_HAS_STATUS, status,
			     BPF_CORE_READ(completion, vendor_err));
		return 0;
	}
	if (!tracked->counting)
		return 0;
	message.bytes = BPF_CORE_READ(completion, byte_len);
	if (tracked_is_datagram(tracked)) {
		message.peer_qp_number = BPF_CORE_READ(completion, src_qp);
		message.peer_lid = BPF_CORE_READ(completion, slid);
	}
	message_report(tracked, &message);
	return 0;
}

SEC("kretprobe")
int BPF_KRETPROBE(kernel_polled, int count)
{
	struct call call;

	if (call_end(ctx, &call) && count > 0)
		bpf_loop(count, completion_report, &call, 0);
	return 0;
}

#endif
