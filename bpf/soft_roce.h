/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Messages of processes on soft-RoCE, and the completion errors of all its users.
 *
 * Requests are read from the send queue when the process rings the doorbell. That
 * sees each once however it is split or retried, and no interrupt can hide it.
 *
 * Receives are seen as they complete. Where the driver runs in tasklets, one may
 * interrupt another kprobe, and the kernel then skips this one without a trace. So
 * there each receive checks for a gap, and fetches what is missing from the CQ.
 *
 * Processes can write to their queues, so indices are masked and loops bounded.
 */
#ifndef BPF_SOFT_ROCE_H
#define BPF_SOFT_ROCE_H

#include "rxe_types.h"
#include "tracking.h"

#define QUEUE_WALK_LIMIT 4096
#define CLAIM_TRIES 4
#define XARRAY_DEPTH 6
#define MESSAGE_NUMBER_MASK 0xffffff

struct queue_walk {
	struct tracked_qp *tracked;
	const struct rxe_queue_buf *buffer;
	__u32 log2_entry_bytes;
	__u32 mask;
	__u32 start;
	__u32 wanted; /* receives to report; with none, they are only counted */
	__u32 found;
};

static __always_inline void queue_open(struct queue_walk *walk, const struct rxe_queue *queue)
{
	walk->buffer = BPF_CORE_READ(queue, buf);
	walk->log2_entry_bytes = BPF_CORE_READ(queue, log2_elem_size);
	walk->mask = BPF_CORE_READ(queue, index_mask);
}

static __always_inline const void *queue_entry(const struct queue_walk *walk, __u32 index)
{
	return walk->buffer->data + ((__u64)(index & walk->mask) << walk->log2_entry_bytes);
}

static __always_inline __u32 queue_walk_length(__u32 length)
{
	return length < QUEUE_WALK_LIMIT ? length : QUEUE_WALK_LIMIT;
}

static __always_inline __u32 read_u32(const __u32 *address)
{
	__u32 value;

	bpf_probe_read_kernel(&value, sizeof(value), address);
	return value;
}

static __always_inline const void *xarray_load(const void *entry, __u32 index)
{
	/* A pointer to an inner node has 2 in its low bits. */
	for (int depth = 0; depth < XARRAY_DEPTH && ((__u64)entry & 3) == 2; depth++) {
		const struct xa_node *node = entry - 2;
		const void *slots = __builtin_preserve_access_index(&node->slots);
		__u32 slot = (index >> BPF_CORE_READ(node, shift)) % XA_CHUNK_SIZE;

		bpf_probe_read_kernel(&entry, sizeof(entry), slots + slot * sizeof(entry));
	}
	return entry;
}

static __noinline void destination_read(const struct rxe_qp *qp, const struct rxe_send_wr *request,
					struct vernier_message *message)
{
	const struct rxe_dev *device = (const void *)BPF_CORE_READ(qp, ibqp.device);
	__u32 handle_number = read_u32(&request->wr.ud.ah_num);
	const struct rxe_av *address = &request->wr.ud.av;

	message->peer_qp_number = read_u32(&request->wr.ud.remote_qpn);
	/* Old providers put the address itself in the request. */
	if (handle_number) {
		const struct rxe_pool_elem *element =
			xarray_load(BPF_CORE_READ(device, ah_pool.xa.xa_head), handle_number);
		const struct rxe_ah *handle = BPF_CORE_READ(element, obj);

		if (BPF_CORE_READ(element, index) != handle_number)
			return;
		address = __builtin_preserve_access_index(&handle->av);
	}
	bpf_probe_read_kernel(message->peer_gid, VERNIER_GID_SIZE, &address->grh.dgid);
}

static long request_report(__u32 step, struct queue_walk *walk)
{
	const struct rxe_send_wqe *entry = queue_entry(walk, walk->start + step);
	struct vernier_message message = { .op = op_of_request(read_u32(&entry->wr.opcode)) };

	if (!message.op)
		return 0;
	message.bytes = read_u32(&entry->dma.length);
	if (tracked_is_datagram(walk->tracked))
		destination_read((const void *)walk->tracked->address, &entry->wr, &message);
	message_report(walk->tracked, &message);
	return 0;
}

/* Take the uncounted requests, from @walk's start on. Threads ring at the same time. */
static __always_inline __u32 requests_claim(struct queue_walk *walk)
{
	__u32 *counted = &walk->tracked->cursor.send_index;

	for (int try = 0; try < CLAIM_TRIES; try++) {
		__u32 start = *(volatile __u32 *)counted;
		__u32 end = read_u32(&walk->buffer->producer_index);

		if (__sync_val_compare_and_swap(counted, start, end) == start) {
			walk->start = start;
			return (end - start) & walk->mask;
		}
	}
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(rxe_doorbell, const struct rxe_qp *qp)
{
	struct tracked_qp *tracked = tracked_find((const struct ib_qp *)qp);
	struct queue_walk walk = { .tracked = tracked };
	__u32 count;

	if (!tracked || !tracked->counting || tracked_is_kernel(tracked))
		return 0;
	/* Of an older queue pair, count what the driver has yet to send. */
	if (!tracked->cursor.send_known) {
		tracked->cursor.send_index = BPF_CORE_READ(qp, req.wqe_index);
		tracked->cursor.send_known = true;
	}
	queue_open(&walk, BPF_CORE_READ(qp, sq.queue));
	count = requests_claim(&walk);
	if (count > QUEUE_WALK_LIMIT)
		lose_messages(count - QUEUE_WALK_LIMIT);
	bpf_loop(queue_walk_length(count), request_report, &walk, 0);
	return 0;
}

/* The packet that is being completed is still at the head of the responder's queue. */
static __always_inline void sender_read(const struct rxe_qp *qp, __u8 *gid)
{
	const struct sk_buff *packet = BPF_CORE_READ(qp, req_pkts.next);
	const __u8 *ip = BPF_CORE_READ(packet, head) + BPF_CORE_READ(packet, network_header);
	__u8 version;

	bpf_probe_read_kernel(&version, sizeof(version), ip);
	if (version >> 4 == 6) {
		bpf_probe_read_kernel(gid, VERNIER_GID_SIZE, ip + 8);
	} else if (version >> 4 == 4) {
		gid[10] = 0xff;
		gid[11] = 0xff;
		bpf_probe_read_kernel(gid + 12, 4, ip + 12);
	}
}

static __always_inline void receive_report(const struct tracked_qp *tracked,
					   const struct ib_uverbs_wc *completion, bool current)
{
	struct vernier_message message = { .op = VERNIER_OP_RECV, .bytes = completion->byte_len };

	if (tracked_is_datagram(tracked)) {
		message.peer_qp_number = completion->src_qp;
		if (current)
			sender_read((const void *)tracked->address, message.peer_gid);
	}
	message_report(tracked, &message);
}

static __always_inline bool completions_can_be_missed(void)
{
	return bpf_core_field_exists(((struct rxe_qp *)0)->resp.task.tasklet);
}

static long receive_find(__u32 step, struct queue_walk *walk)
{
	struct ib_uverbs_wc completion;

	bpf_probe_read_kernel(&completion, sizeof(completion),
			      queue_entry(walk, walk->start - 1 - step));
	if (completion.qp_num != walk->tracked->event.qp_number ||
	    completion.status != IB_WC_SUCCESS || !(completion.opcode & IB_WC_RECV))
		return 0;
	if (walk->wanted)
		receive_report(walk->tracked, &completion, false);
	return ++walk->found == walk->wanted;
}

/*
 * How many receives have completed since the last one that was seen, @current
 * included. That is plain from a queue pair's own receive queue. With a shared one
 * it takes a search of the CQ, unless the responder has seen no other request.
 */
static __always_inline __u32 receives_since(const struct rxe_qp *qp, struct queue_walk *walk,
					    __u32 current)
{
	struct soft_roce_cursor *cursor = &walk->tracked->cursor;
	const struct rxe_queue *queue = BPF_CORE_READ(qp, rq.queue);
	__u32 number, requests, span;

	if (!BPF_CORE_READ(qp, srq)) {
		__u32 index = BPF_CORE_READ(queue, index);

		return (index - __sync_lock_test_and_set(&cursor->receive_index, index)) &
		       BPF_CORE_READ(queue, index_mask);
	}

	number = BPF_CORE_READ(qp, resp.msn);
	requests = (number - __sync_lock_test_and_set(&cursor->message_number, number)) &
		   MESSAGE_NUMBER_MASK;
	span = (walk->start - cursor->completion_index) & walk->mask;
	cursor->completion_index = walk->start;
	if (requests <= current)
		return requests;
	bpf_loop(queue_walk_length(span), receive_find, walk, 0);
	/* The oldest in that span is the last one seen, if any was. */
	if (walk->found && cursor->receive_seen)
		walk->found--;
	return walk->found + current < requests ? walk->found + current : requests;
}

/*
 * Report the receives that were missed: they are the queue pair's newest in the CQ.
 * @current is 1 if a further one is being completed. Returns whether that is uncounted.
 */
static __noinline bool receives_recover(const struct rxe_qp *qp, struct tracked_qp *tracked,
					__u32 current)
{
	const struct rxe_queue *queue = BPF_CORE_READ(qp, rcq, queue);
	struct queue_walk walk = { .tracked = tracked, .start = BPF_CORE_READ(queue, index) };
	struct soft_roce_cursor *cursor = &tracked->cursor;
	bool known = cursor->receive_known;
	__u32 count;

	queue_open(&walk, queue);
	count = receives_since(qp, &walk, current);
	cursor->receive_seen = current;
	if (cursor->settled)
		return count || !known;
	cursor->receive_known = true;
	if (!known || count <= current)
		return true;

	walk.wanted = count - current;
	walk.found = 0;
	bpf_loop(queue_walk_length(walk.mask + 1), receive_find, &walk, 0);
	__sync_fetch_and_add(&losses.recovered_messages, walk.found);
	lose_messages(walk.wanted - walk.found);
	return true;
}

/* Only a reliable connection knows that nothing arrived. */
static __always_inline __u32 delivery_flags(const struct tracked_qp *tracked)
{
	const struct rxe_qp *qp = (const void *)tracked->address;

	if (tracked->event.qp_type != IB_QPT_RC)
		return 0;
	if (BPF_CORE_READ(qp, comp.psn) != BPF_CORE_READ(qp, attr.sq_psn) ||
	    BPF_CORE_READ(qp, resp.msn))
		return VERNIER_EVENT_DELIVERED;
	return VERNIER_EVENT_NEVER_DELIVERED;
}

static __always_inline void completion_fail(struct tracked_qp *tracked,
					    const struct ib_uverbs_wc *completion)
{
	/* A receive that fails or is flushed moves its queue on, and would look like a gap. */
	tracked->cursor.receive_known = false;
	if (completion->status != IB_WC_WR_FLUSH_ERR)
		tracked_fail(tracked, VERNIER_EVENT_HAS_STATUS | delivery_flags(tracked),
			     completion->status, completion->vendor_err);
}

/* @entry is an ib_wc in a kernel user's CQ. The two agree up to the length. */
SEC("kprobe")
int BPF_KPROBE(rxe_complete, const struct rxe_cq *cq, const void *entry)
{
	struct ib_uverbs_wc completion;
	struct tracked_qp *tracked;
	struct tracked_key key;

	bpf_probe_read_kernel(&completion, sizeof(completion), entry);
	if (completion.status == IB_WC_SUCCESS && !(completion.opcode & IB_WC_RECV))
		return 0;
	key.device_address = (__u64)BPF_CORE_READ(cq, ibcq.device);
	key.qp_number = completion.qp_num;
	if (!BPF_CORE_READ(cq, is_user))
		key.qp_number = BPF_CORE_READ((const struct ib_wc *)entry, qp, qp_num);
	tracked = tracked_find_key(&key);
	if (!tracked)
		return 0;

	if (completion.status != IB_WC_SUCCESS)
		completion_fail(tracked, &completion);
	else if (tracked->counting && !tracked_is_kernel(tracked) &&
		 (!completions_can_be_missed() ||
		  receives_recover((const void *)tracked->address, tracked, 1)))
		receive_report(tracked, &completion, true);
	return 0;
}

/* No receive may follow that would reveal a gap, and a failure need not have left a completion. */
static __always_inline void qp_settle(const struct rxe_qp *qp, struct tracked_qp *tracked)
{
	bool broken = BPF_CORE_READ(qp, attr.qp_state) == IB_QPS_ERR;

	if (broken && tracked->closing != CLOSING_DONE)
		tracked_fail(tracked, delivery_flags(tracked), 0, 0);
	if (completions_can_be_missed() && !broken && tracked->cursor.receive_known) {
		receives_recover(qp, tracked, 0);
		tracked->cursor.settled = true;
	}
}

/* Nothing has been received yet: note where the queues stand. */
static __always_inline void receives_start(const struct rxe_qp *qp, struct soft_roce_cursor *cursor)
{
	cursor->receive_index = BPF_CORE_READ(qp, rq.queue, index);
	cursor->completion_index = BPF_CORE_READ(qp, rcq, queue, index);
	cursor->message_number = BPF_CORE_READ(qp, resp.msn);
	cursor->receive_known = true;
	cursor->receive_seen = false;
	cursor->settled = false;
}

SEC("kprobe")
int BPF_KPROBE(rxe_modify, const struct rxe_qp *qp, const struct ib_qp_attr *attributes, __u32 mask)
{
	struct tracked_qp *tracked = tracked_find((const struct ib_qp *)qp);
	__u32 state = BPF_CORE_READ(attributes, qp_state);

	if (!tracked || !(mask & IB_QP_STATE))
		return 0;
	if (state == IB_QPS_RESET || state == IB_QPS_ERR)
		qp_settle(qp, tracked);
	else if (tracked->counting && !tracked_is_kernel(tracked) &&
		 BPF_CORE_READ(qp, attr.qp_state) < IB_QPS_RTR)
		receives_start(qp, &tracked->cursor);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(rxe_destroy, const struct rxe_qp *qp)
{
	struct tracked_qp *tracked = tracked_find((const struct ib_qp *)qp);

	if (!tracked)
		return 0;
	/* The return of that change was missed. */
	if (tracked->closing == CLOSING_ASKED)
		tracked->closing = CLOSING_DONE;
	qp_settle(qp, tracked);
	return 0;
}

#endif
