/* SPDX-License-Identifier: GPL-2.0 */
/* What the verbs hooks share: the rings, the table of queue pairs, and calls in progress. */
#ifndef BPF_TRACKING_H
#define BPF_TRACKING_H

#include "ib_types.h"

#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>
#include <linux/errno.h>
#include <vernier/bpf_verbs.h>

RING_DEFINE(events, 1024 * 1024);
RING_DEFINE(messages, 1024 * 1024);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 256 * 1024);
	__type(key, struct tracked_key);
	__type(value, struct tracked_qp);
} queue_pairs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__uint(key_size, VERNIER_DEVICE_NAME_SIZE);
	__uint(value_size, sizeof(__u32));
} devices SEC(".maps");

/* How many entries each device has in queue_pairs, by its address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __s64);
} device_users SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct call);
} calls SEC(".maps");

struct verbs_settings settings;
struct verbs_losses losses;
__u64 last_qp_id;

static __always_inline void lose_events(__u64 *cause, __u64 count)
{
	struct ring_counters *counters = ring_counters_get();

	if (!counters)
		return;
	__sync_fetch_and_add(cause, count);
	__sync_fetch_and_add(&counters->events_made, count);
	__sync_fetch_and_add(&counters->events_dropped, count);
}

static __always_inline void lose_messages(__u64 count)
{
	__sync_fetch_and_add(&losses.missed_messages, count);
	ring_drop_messages(count);
}

/*
 * A call is known by its stack pointer, since a thread's id would not tell it from
 * one in an interrupt. x86 has popped the return address by the time it returns.
 */
#ifdef bpf_target_x86
#define RETURN_ADDRESS_BYTES 8
#else
#define RETURN_ADDRESS_BYTES 0
#endif

static __always_inline void call_begin(struct pt_regs *registers, struct call *call)
{
	__u64 key = PT_REGS_SP(registers) + RETURN_ADDRESS_BYTES;

	call->begun_ns = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&calls, &key, call, BPF_NOEXIST))
		return;
	/* Either an earlier call from here never reached call_end(), or this one will not. */
	lose_events(&losses.missed_returns, 1);
	bpf_map_update_elem(&calls, &key, call, BPF_EXIST);
}

static __always_inline bool call_end(struct pt_regs *registers, struct call *call)
{
	__u64 key = PT_REGS_SP(registers);
	const struct call *kept = bpf_map_lookup_elem(&calls, &key);

	if (!kept)
		return false;
	*call = *kept;
	bpf_map_delete_elem(&calls, &key);
	return true;
}

static __always_inline struct tracked_key tracked_key_of(const struct ib_qp *qp)
{
	return (struct tracked_key){
		.device_address = (__u64)BPF_CORE_READ(qp, device),
		.qp_number = BPF_CORE_READ(qp, qp_num),
	};
}

static __always_inline struct tracked_qp *tracked_find_key(const struct tracked_key *key)
{
	struct tracked_qp *tracked = bpf_map_lookup_elem(&queue_pairs, key);

	return tracked && tracked->event.qp_id ? tracked : NULL;
}

static __always_inline struct tracked_qp *tracked_find(const struct ib_qp *qp)
{
	struct tracked_key key = tracked_key_of(qp);
	struct tracked_qp *tracked = tracked_find_key(&key);

	/* A driver frees a number for reuse before its old holder is gone. */
	return tracked && tracked->address == (__u64)qp ? tracked : NULL;
}

static __noinline void tracked_report(const struct tracked_qp *tracked, __u16 type)
{
	struct vernier_event event = tracked->event;

	event.type = type;
	event.time_ns = bpf_ktime_get_ns();
	if (type == VERNIER_EVENT_QP_ERROR)
		tracked_describe_error(tracked, &event);
	ring_emit_event(&events, &event, 0);
}

/* Report the first error, and after one without a cause the first that has one. */
static __always_inline void tracked_fail(struct tracked_qp *tracked, __u32 flags, __u32 code,
					 __u32 vendor_code)
{
	const __u32 cause = VERNIER_EVENT_HAS_STATUS | VERNIER_EVENT_HAS_ASYNC;

	if (tracked->failed && ((tracked->error_flags & cause) || !(flags & cause)))
		return;
	tracked->failed = true;
	tracked->error_flags = flags;
	tracked->error_code = code;
	tracked->vendor_code = vendor_code;
	tracked_report(tracked, VERNIER_EVENT_QP_ERROR);
}

static __always_inline bool tracked_is_kernel(const struct tracked_qp *tracked)
{
	return tracked->event.flags & VERNIER_EVENT_KERNEL;
}

static __always_inline bool tracked_is_datagram(const struct tracked_qp *tracked)
{
	return tracked->event.qp_type == IB_QPT_UD;
}

/* 0 for work that sends nothing, such as registering memory. */
static __always_inline __u8 op_of_request(__u32 opcode)
{
	switch (opcode) {
	case IB_UVERBS_WR_SEND:
	case IB_UVERBS_WR_SEND_WITH_IMM:
	case IB_UVERBS_WR_SEND_WITH_INV:
	case IB_UVERBS_WR_TSO:
		return VERNIER_OP_SEND;
	case IB_UVERBS_WR_RDMA_WRITE:
	case IB_UVERBS_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_ATOMIC_WRITE:
		return VERNIER_OP_WRITE;
	case IB_UVERBS_WR_RDMA_READ:
	case IB_UVERBS_WR_RDMA_READ_WITH_INV:
		return VERNIER_OP_READ;
	case IB_UVERBS_WR_ATOMIC_CMP_AND_SWP:
	case IB_UVERBS_WR_ATOMIC_FETCH_AND_ADD:
	case IB_UVERBS_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_UVERBS_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return VERNIER_OP_ATOMIC;
	default:
		return 0;
	}
}

/* @message has its op, its peer, and the length that the request or completion gave. */
static __noinline void message_report(const struct tracked_qp *tracked,
				      struct vernier_message *message)
{
	message->qp_id = tracked->event.qp_id;
	message->time_ns = bpf_ktime_get_ns();
	if (message->op == VERNIER_OP_ATOMIC)
		message->bytes = sizeof(__u64);
	if (tracked_is_datagram(tracked)) {
		message->flags = VERNIER_MESSAGE_PEER;
		if (message->op == VERNIER_OP_RECV && message->bytes >= IB_GRH_BYTES)
			message->bytes -= IB_GRH_BYTES;
	}
	ring_emit_message(&messages, message);
}

#endif
