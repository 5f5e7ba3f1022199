/* SPDX-License-Identifier: GPL-2.0 */
/* The probes on both ways to post: ibv_post_send(), and ibv_wr_start() to ibv_wr_complete(). */
#ifndef BPF_ATTACH_POST_H
#define BPF_ATTACH_POST_H

#include "attach_thread.h"

#define ATOMIC_BYTES 8

struct piece_walk {
	__u64 address;
	__u32 *bytes;
	bool inline_list;
	bool failed;
};

static long piece_add(__u32 index, struct piece_walk *walk)
{
	union {
		struct verbs_sge sge;
		struct verbs_data_buf buffer;
	} piece;

	walk->failed = memory_read(0, &piece, sizeof(piece), walk->address + index * sizeof(piece));
	*walk->bytes += walk->inline_list ? piece.buffer.length : piece.sge.length;
	return walk->failed;
}

/* Add the lengths in an array of struct ibv_sge, or of struct ibv_data_buf, to @bytes. */
static __always_inline bool pieces_add(__u32 *bytes, __u64 address, __u64 count, bool inline_list)
{
	struct piece_walk walk = { .address = address, .bytes = bytes, .inline_list = inline_list };

	if (count > MAX_PIECES)
		return false;
	bpf_loop(count, piece_add, &walk, 0);
	return !walk.failed;
}

static __always_inline void peer_set(struct attach_record *request, __u64 ah, __u32 qp_number)
{
	struct object_key key = { request->serial, 0, ah };
	struct attach_peer *peer = bpf_map_lookup_elem(&addresses, &key);

	request->peer = peer ? *peer : (struct attach_peer){};
	request->peer.qp_number = qp_number;
}

/* Requests that only manage memory are no messages. */
static __always_inline __u8 op_of_opcode(__u32 opcode)
{
	switch (opcode) {
	case VERBS_WR_WRITE:
	case VERBS_WR_WRITE_IMM:
	case VERBS_WR_ATOMIC_WRITE:
		return VERNIER_OP_WRITE;
	case VERBS_WR_SEND:
	case VERBS_WR_SEND_IMM:
	case VERBS_WR_SEND_INV:
	case VERBS_WR_TSO:
		return VERNIER_OP_SEND;
	case VERBS_WR_READ:
		return VERNIER_OP_READ;
	case VERBS_WR_CMP_SWP:
	case VERBS_WR_FETCH_ADD:
		return VERNIER_OP_ATOMIC;
	default:
		return 0;
	}
}

/* Take @count reads from the call's budget, if it has them. */
static __always_inline bool pieces_afford(struct thread *thread, __u32 count)
{
	if (count > MAX_PIECES || count > thread->pieces_left)
		return false;
	thread->pieces_left -= count;
	return true;
}

/* Move the thread on to the request at @address. */
static __always_inline void request_read(struct thread *thread, __u64 address)
{
	struct attach_record *request = &thread->request;
	struct verbs_send_wr wr;
	__u32 opcode;

	thread->request_readable = !memory_read(0, &wr, sizeof(wr), address);
	thread->next_request = wr.next;
	opcode = wr.opcode;
	request->op = op_of_opcode(opcode);
	request->flags = wr.send_flags & VERBS_SEND_SIGNALED ? RECORD_SIGNALED : 0;
	request->bytes = opcode == VERBS_WR_TSO ? wr.tso_header_bytes : 0;
	if (request->qp_type == VERBS_QP_UD)
		peer_set(request, wr.ah, wr.remote_qp_number);
	if (request->op == VERNIER_OP_ATOMIC || opcode == VERBS_WR_ATOMIC_WRITE)
		request->bytes = ATOMIC_BYTES;
	else if (request->op && (!pieces_afford(thread, wr.num_sge) ||
				 !pieces_add(&request->bytes, wr.sg_list, wr.num_sge, false)))
		thread->request_readable = false;
}

/*
 * The first request is read on entry: once it is posted, the thread that polls its
 * completion may free it. The rest wait for the return, which tells how many count.
 */
SEC("uprobe.s")
int post_send_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	struct verbs_qp_head qp;
	int device;

	if (!thread || !PT_REGS_PARM2(context))
		return 0;
	device = record_begin(thread, &thread->request, PT_REGS_PARM1(context), &qp);
	if (device < 0)
		messages_lose(1);
	if (device <= 0)
		return 0;
	call_save(thread, context);
	thread->pieces_left = MAX_CALL_PIECES;
	request_read(thread, PT_REGS_PARM2(context));
	return 0;
}

struct request_walk {
	struct thread *thread;
	__u64 address;
	__u64 end; /* the first request that was not posted, or 0 */
};

static long request_skip(__u32 index, struct request_walk *walk)
{
	__u64 next;

	member_read(0, next, walk->address, struct verbs_send_wr, next);
	walk->address = next;
	return !next || next == walk->end;
}

static long request_emit(__u32 index, struct request_walk *walk)
{
	struct thread *thread = walk->thread;

	if (!thread->request_readable)
		messages_lose(1);
	else if (thread->request.op)
		message_emit(&thread->request);
	if (!thread->next_request || thread->next_request == walk->end)
		return 1;
	request_read(thread, thread->next_request);
	return 0;
}

SEC("uretprobe.s")
int post_send_return(struct pt_regs *context)
{
	struct call call;
	struct request_walk walk = { .thread = call_finish(context, &call) };

	if (!walk.thread)
		return 0;
	if ((int)PT_REGS_RC(context)) {
		/* A provider that fails outright leaves *bad_wr as it was, or clears it. */
		memory_read(0, &walk.end, sizeof(walk.end), call.arguments[2]);
		walk.address = call.arguments[1];
		if (!walk.end || walk.end == walk.address)
			return 0;
		bpf_loop(MAX_REQUESTS, request_skip, &walk, 0);
		if (walk.address != walk.end)
			return 0;
	}
	bpf_loop(MAX_REQUESTS, request_emit, &walk, 0);
	return 0;
}

static __always_inline struct batch *batch_find(struct thread *thread, __u64 qp)
{
#pragma unroll
	for (int lane = 0; lane < LANES; lane++)
		if (thread->batches[lane].qp == qp)
			return &thread->batches[lane];
	return NULL;
}

/* A batch begins with its first request, which saves a probe on ibv_wr_start(). */
static __always_inline struct batch *batch_open(struct thread *thread, __u64 address)
{
	struct batch *batch = batch_find(thread, 0);
	struct verbs_qp_head qp;
	int device = batch ? record_begin(thread, &batch->request, address, &qp) : -1;

	if (device < 0) {
		messages_lose(1);
		return NULL;
	}
	batch->qp = address;
	batch->wanted = device;
	batch->staged = batch->lost = 0;
	batch->has_op = batch->has_data = false;
	batch->request.batch = ++thread->batch_count;
	batch->request.lane = (bpf_get_current_pid_tgid() << 32) |
			      (__u32)((char *)batch - (char *)thread->batches);
	return batch;
}

/*
 * A request is whole once it has its data. One without is a wrapper's, or a part of
 * the request that follows, or no message at all.
 */
static __always_inline void batch_stage(struct batch *batch)
{
	if (!batch->has_data)
		return;
	batch->request.kind = RECORD_STAGED;
	if (record_push(&batch->request))
		batch->staged++;
	else
		batch->lost++;
}

static __always_inline __u8 op_of_role(__u32 role)
{
	if (role == ROLE_WR_SEND || role == ROLE_WR_SEND_TSO)
		return VERNIER_OP_SEND;
	if (role == ROLE_WR_READ)
		return VERNIER_OP_READ;
	return role == ROLE_WR_ATOMIC ? VERNIER_OP_ATOMIC : VERNIER_OP_WRITE;
}

SEC("uprobe.s")
int wr_build_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	__u64 qp = PT_REGS_PARM1(context);
	__u32 role = probe_role(context);
	struct batch *batch;
	__u32 flags;

	if (!thread || !qp)
		return 0;
	batch = batch_find(thread, qp) ?: batch_open(thread, qp);
	if (!batch || !batch->wanted)
		return 0;
	batch_stage(batch);

	member_read(0, flags, qp, struct verbs_qp_extended, wr_flags);
	batch->request.op = op_of_role(role);
	batch->request.flags = flags & VERBS_SEND_SIGNALED ? RECORD_SIGNALED : 0;
	batch->request.peer = (struct attach_peer){};
	batch->request.bytes = ATOMIC_BYTES;
	batch->header_bytes = role == ROLE_WR_SEND_TSO ? (__u16)PT_REGS_PARM3(context) : 0;
	batch->has_op = true;
	batch->has_data = role == ROLE_WR_ATOMIC_WRITE;
	return 0;
}

SEC("uprobe.s")
int wr_set_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	__u64 second = PT_REGS_PARM2(context);
	__u64 third = PT_REGS_PARM3(context);
	__u64 fourth = PT_REGS_PARM4(context);
	__u32 role = probe_role(context);
	struct batch *batch = thread ? batch_find(thread, PT_REGS_PARM1(context)) : NULL;

	if (!batch || !batch->qp || !batch->has_op)
		return 0;
	if (role == ROLE_WR_SET_UD_ADDR) {
		peer_set(&batch->request, second, third);
		return 0;
	}
	/* One setter may call another: the outer knows the whole length. */
	if (batch->has_data)
		return 0;
	batch->has_data = true;
	if (batch->request.op == VERNIER_OP_ATOMIC)
		return 0;
	batch->request.bytes = batch->header_bytes;
	if (role == ROLE_WR_SET_SGE) {
		batch->request.bytes += fourth;
	} else if (role == ROLE_WR_SET_INLINE) {
		batch->request.bytes += third;
	} else if (!pieces_add(&batch->request.bytes, third, second,
			       role == ROLE_WR_SET_INLINE_LIST)) {
		batch->has_op = batch->has_data = false;
		batch->lost++;
	}
	return 0;
}

/* What was staged of it stays with the daemon until the lane's next batch. */
SEC("uprobe.s")
int wr_abort_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	struct batch *batch = thread ? batch_find(thread, PT_REGS_PARM1(context)) : NULL;

	if (batch)
		batch->qp = 0;
	return 0;
}

/* A batch is posted whole or not at all. */
SEC("uretprobe.s")
int wr_complete_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	struct batch *batch = thread ? batch_find(thread, call.arguments[0]) : NULL;

	if (!batch)
		return 0;
	batch->qp = 0;
	if ((int)PT_REGS_RC(context))
		return 0;
	if (batch->staged) {
		__u32 bytes = batch->request.bytes;

		batch->request.kind = RECORD_COMMIT;
		batch->request.bytes = batch->staged;
		if (record_push(&batch->request))
			messages_count(batch->staged, 0);
		else
			batch->lost += batch->staged;
		batch->request.bytes = bytes;
	}
	messages_count(0, batch->lost);
	batch->request.kind = RECORD_POSTED;
	if (batch->has_data)
		message_emit(&batch->request);
	return 0;
}

#endif
