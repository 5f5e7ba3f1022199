/* SPDX-License-Identifier: GPL-2.0 */
/* The probes on both ways to poll: ibv_poll_cq(), and ibv_start_poll() to ibv_end_poll(). */
#ifndef BPF_ATTACH_POLL_H
#define BPF_ATTACH_POLL_H

#include "attach_thread.h"

static __always_inline __u8 op_of_completion(__u32 opcode)
{
	return opcode == VERBS_WC_RECV || opcode == VERBS_WC_RECV_WRITE ||
			       opcode == VERBS_WC_TM_RECV || opcode == VERBS_WC_TM_NO_TAG ?
		       VERNIER_OP_RECV :
		       0;
}

static __always_inline void delivery_emit(struct attach_record *completion)
{
	struct object_key key = { completion->serial, completion->device, completion->qp_number };
	bool yes = true;

	if (completion->flags & RECORD_NO_QP || bpf_map_lookup_elem(&delivered, &key))
		return;
	completion->kind = RECORD_DELIVERED;
	if (record_push(completion))
		bpf_map_update_elem(&delivered, &key, &yes, BPF_ANY);
}

/* A flush only follows an error, or a change of state that the program asked for. */
static __always_inline void completion_emit(struct attach_record *completion)
{
	if (completion->status == VERBS_WC_FLUSH)
		return;
	if (completion->status != VERBS_WC_SUCCESS) {
		completion->kind = RECORD_FAILED;
		event_emit(completion, sizeof(*completion));
		return;
	}
	completion->kind = RECORD_RECEIVED;
	if (completion->op == VERNIER_OP_RECV)
		message_emit(completion);
	else if (!(completion->flags & RECORD_NO_OPCODE))
		delivery_emit(completion);
	else if (!record_push(completion)) /* the daemon counts it, if it may be a receive */
		messages_count(0, 1);
}

/* Begin @completion for the completion queue at @cq. Returns as device_find(). */
static __always_inline int completion_begin(struct thread *thread, struct attach_record *completion,
					    __u64 cq)
{
	__u64 verbs_context;
	int device;

	member_read(0, verbs_context, cq, struct verbs_cq_extended, context);
	device = device_find(thread, verbs_context);
	*completion = (struct attach_record){
		.serial = thread->serial,
		.device = device,
		.time_ns = bpf_ktime_get_ns(),
		.cq = cq,
	};
	return device;
}

struct completion_walk {
	struct attach_record *completion;
	__u64 address;
};

static long completion_read(__u32 index, struct completion_walk *walk)
{
	struct attach_record *completion = walk->completion;
	struct verbs_wc wc;

	if (memory_read(0, &wc, sizeof(wc), walk->address + index * sizeof(wc))) {
		messages_lose(1);
		return 0;
	}
	completion->op = op_of_completion(wc.opcode);
	completion->qp_number = wc.qp_number;
	completion->bytes = wc.byte_len;
	completion->status = wc.status;
	completion->vendor_code = wc.vendor_err;
	completion->peer.qp_number = wc.source_qp_number;
	completion->peer.lid = wc.source_lid;
	completion_emit(completion);
	return 0;
}

SEC("uretprobe.s")
int poll_cq_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	int count = PT_REGS_RC(context);
	struct completion_walk walk;
	int device;

	if (!thread || count <= 0 || count > (int)call.arguments[1] || count > MAX_REQUESTS)
		return 0;
	walk = (struct completion_walk){ &thread->notice.record, call.arguments[2] };
	device = completion_begin(thread, walk.completion, call.arguments[0]);
	if (device < 0)
		messages_lose(count);
	else if (device)
		bpf_loop(count, completion_read, &walk, 0);
	return 0;
}

static __always_inline struct poll *poll_find(struct thread *thread, __u64 cq)
{
#pragma unroll
	for (int lane = 0; lane < LANES; lane++)
		if (thread->polls[lane].cq == cq)
			return &thread->polls[lane];
	return NULL;
}

/*
 * On entry to start_poll, next_poll and end_poll. Only now has the program read all
 * that it will of the completion before.
 */
SEC("uprobe.s")
int poll_step_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	__u64 cq = PT_REGS_PARM1(context);
	struct poll *poll;

	if (!thread || !cq)
		return 0;
	call_save(thread, context);
	poll = poll_find(thread, cq);
	if (poll) {
		completion_emit(&poll->completion);
		poll->cq = 0;
	}
	return 0;
}

SEC("uretprobe.s")
int poll_step_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	struct poll *poll;
	int device;

	if (!thread || (int)PT_REGS_RC(context))
		return 0;
	poll = poll_find(thread, 0);
	device = poll ? completion_begin(thread, &poll->completion, call.arguments[0]) : -1;
	if (device < 0)
		messages_lose(1);
	if (device <= 0)
		return 0;
	poll->cq = call.arguments[0];
	poll->completion.flags = RECORD_EXTENDED | RECORD_NO_OPCODE | RECORD_NO_LENGTH |
				 RECORD_NO_QP;
	member_read(0, poll->completion.status, poll->cq, struct verbs_cq_extended, status);
	return 0;
}

SEC("uretprobe.s")
int poll_read_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	struct poll *poll = thread ? poll_find(thread, call.arguments[0]) : NULL;
	__u32 value = PT_REGS_RC(context);
	struct attach_record *completion;

	if (!poll)
		return 0;
	completion = &poll->completion;
	switch (probe_role(context)) {
	case ROLE_READ_OPCODE:
		completion->op = op_of_completion(value);
		completion->flags &= ~RECORD_NO_OPCODE;
		break;
	case ROLE_READ_BYTE_LEN:
		completion->bytes = value;
		completion->flags &= ~RECORD_NO_LENGTH;
		break;
	case ROLE_READ_QP_NUM:
		completion->qp_number = value;
		completion->flags &= ~RECORD_NO_QP;
		break;
	case ROLE_READ_VENDOR_ERR:
		completion->vendor_code = value;
		break;
	case ROLE_READ_SRC_QP:
		completion->peer.qp_number = value;
		break;
	case ROLE_READ_SLID:
		completion->peer.lid = value;
		break;
	}
	return 0;
}

#endif
