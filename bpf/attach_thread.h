/* SPDX-License-Identifier: GPL-2.0 */
/* What the probes of attach.bpf.c share: each thread's state, the maps and the ring. */
#ifndef BPF_ATTACH_THREAD_H
#define BPF_ATTACH_THREAD_H

#include "ring.h"

#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/*
 * The probes may sleep: a page can be absent for a moment, as when NUMA balancing
 * samples it, and the process is about to fault it in anyway. A read that
 * cannot sleep would lose those messages. Documentation/attach.md gives the price.
 */
#define memory_read(memory, to, size, address) bpf_copy_from_user(to, size, (const void *)(address))
#include <vernier/attach_read.h>

/* How many batches, and how many extended polls, one thread can have open at once. */
#define LANES 4
/* Beyond any adapter's queue depth and scatter list: they only end a list that loops. */
#define MAX_REQUESTS (1 << 17)
#define MAX_PIECES 1024
/* For all the requests of one call, or the two limits would multiply. */
#define MAX_CALL_PIECES (1 << 18)

/* The arguments of a call that has not returned. The first is never 0. */
struct call {
	__u64 arguments[3];
};

struct batch {
	__u64 qp; /* 0 in a free lane */
	__u32 staged;
	__u32 lost;
	__u32 header_bytes;
	bool wanted; /* by its device */
	bool has_op;
	bool has_data;
	struct attach_record request; /* the one being built */
};

struct poll {
	__u64 cq; /* 0 in a free lane */
	struct attach_record completion;
};

struct thread {
	__u32 serial;
	__u32 batch_count;
	struct call calls[ROLE_LIMIT];
	struct batch batches[LANES];
	struct poll polls[LANES];

	/* The request that ibv_post_send() is at, and the one after it. */
	struct attach_record request;
	bool request_readable;
	__u64 next_request;
	__u32 pieces_left; /* of MAX_CALL_PIECES */

	struct attach_record destroyed; /* the queue pair that ibv_destroy_qp() is at */

	/* Too large for the stack. */
	struct attach_notice notice;
	char device_name[VERNIER_DEVICE_NAME_SIZE];
	char device_key[VERNIER_DEVICE_NAME_SIZE];
};

struct object_key {
	__u32 serial;
	__u32 device;
	__u64 object; /* an address handle's address, or a queue pair's number */
};

RING_DEFINE(records, 1 << 20);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/* The serial of each attached pid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ATTACH_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, __u32);
} processes SEC(".maps");

/* A number, from 1, for the name of each device that the daemon watches. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ATTACH_MAX_DEVICES);
	__uint(key_size, VERNIER_DEVICE_NAME_SIZE);
	__uint(value_size, sizeof(__u32));
} devices SEC(".maps");

/* Where each address handle leads. One that was pushed out leads nowhere known. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, struct object_key);
	__type(value, struct attach_peer);
} addresses SEC(".maps");

/* Queue pairs whose RECORD_DELIVERED was sent. One that was pushed out sends another. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct object_key);
	__type(value, bool);
} delivered SEC(".maps");

/* Of the messages dropped, those that a probe could not make out. */
__u64 messages_unreadable;

static __always_inline void messages_lose(__u64 count)
{
	ring_drop_messages(count);
	__sync_fetch_and_add(&messages_unreadable, count);
}

static __always_inline __u32 probe_role(void *context)
{
	return (__u32)bpf_get_attach_cookie(context);
}

/*
 * NULL unless this probe was placed for the current process: a return probe fires
 * in every process that has one on the same function.
 */
static __always_inline struct thread *thread_get(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 serial = bpf_get_attach_cookie(context) >> 32;
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	__u32 *attached = bpf_map_lookup_elem(&processes, &pid);
	struct thread *thread;

	if (!attached || *attached != serial)
		return NULL;
	thread = bpf_task_storage_get(&threads, task, NULL, 0);
	if (thread && thread->serial == serial)
		return thread;

	/* An earlier attachment may have ended in the middle of a call. */
	bpf_task_storage_delete(&threads, task);
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (thread)
		thread->serial = serial;
	else
		messages_lose(1);
	return thread;
}

static __always_inline void call_save(struct thread *thread, struct pt_regs *context)
{
	__u64 role = probe_role(context);

	if (role < ROLE_LIMIT)
		thread->calls[role] = (struct call){
			{ PT_REGS_PARM1(context), PT_REGS_PARM2(context), PT_REGS_PARM3(context) }
		};
}

/*
 * The thread, and in @call the arguments, of the function that returns; NULL if its
 * entry was not seen. Of a wrapper and the function it wraps, only the inner counts.
 */
static __always_inline struct thread *call_finish(void *context, struct call *call)
{
	struct thread *thread = thread_get(context);
	__u64 role = probe_role(context);

	if (!thread || role >= ROLE_LIMIT)
		return NULL;
	*call = thread->calls[role];
	thread->calls[role].arguments[0] = 0;
	return call->arguments[0] ? thread : NULL;
}

/* The number of a context's device: 0 if it is not watched, negative if it cannot be read. */
static __always_inline int device_find(struct thread *thread, __u64 verbs_context)
{
	__u32 *device;

	if (device_name_read(0, verbs_context, thread->device_name))
		return -1;
	__builtin_memset(thread->device_key, 0, sizeof(thread->device_key));
	bpf_probe_read_kernel_str(thread->device_key, sizeof(thread->device_key),
				  thread->device_name);
	device = bpf_map_lookup_elem(&devices, thread->device_key);
	return device ? (int)*device : 0;
}

/* Begin @record for the queue pair at @address, read into @qp. Returns as device_find(). */
static __always_inline int record_begin(struct thread *thread, struct attach_record *record,
					__u64 address, struct verbs_qp_head *qp)
{
	int device = memory_read(0, qp, sizeof(*qp), address) ? -1 :
								device_find(thread, qp->context);

	*record = (struct attach_record){
		.serial = thread->serial,
		.device = device > 0 ? device : 0,
		.qp_number = qp->number,
		.qp_type = qp->type,
		.time_ns = bpf_ktime_get_ns(),
	};
	return device;
}

/* Returns whether @record went in. It counts nothing, and seldom wakes the daemon. */
static __always_inline bool record_push(struct attach_record *record)
{
	return !bpf_ringbuf_output(&records, record, sizeof(*record), ring_wakeup(&records));
}

static __always_inline void messages_count(__u64 pushed, __u64 dropped)
{
	struct ring_counters *counters = ring_counters_get();

	if (counters && pushed)
		__sync_fetch_and_add(&counters->messages_made, pushed);
	if (dropped)
		ring_drop_messages(dropped);
}

static __always_inline void message_emit(struct attach_record *record)
{
	if (record_push(record))
		messages_count(1, 0);
	else
		messages_count(0, 1);
}

/* The daemon counts the events that it makes of these; only a lost one is counted here. */
static __always_inline void event_emit(void *record, __u64 size)
{
	struct ring_counters *counters = ring_counters_get();

	if (!bpf_ringbuf_output(&records, record, size, BPF_RB_FORCE_WAKEUP) || !counters)
		return;
	__sync_fetch_and_add(&counters->events_made, 1);
	__sync_fetch_and_add(&counters->events_dropped, 1);
}

#endif
