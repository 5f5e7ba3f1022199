// SPDX-License-Identifier: GPL-2.0
/*
 * The uprobes on an attached process's MPI calls, for x86-64. A call is read when it begins.
 * Only the calls that make a persistent request have a return probe: one on a blocking call
 * would replace the return address by which the daemon finds the call on the stack.
 */
#include "ring.h"

#include <bpf/bpf_core_read.h>
#include <vernier/attach.h>

/* These sleep for an absent page, as do those of attach_thread.h. */
#define memory_read(memory, to, size, address) bpf_copy_from_user(to, size, (const void *)(address))
#define loop_run(count, step, context) bpf_loop(count, step, context, 0)
#include <vernier/attach_mpi_read.h>

#define MAX_REQUESTS (1 << 18)

char LICENSE[] SEC("license") = "GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct task_struct {
	int pid;
	int tgid;
	int on_cpu;
	unsigned long nvcsw;
	unsigned long nivcsw;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

struct thread {
	struct mpi_reading reading;
	bool making_request;
};

struct request_key {
	__u64 serial;
	__u64 handle;
};

#define ATTACHMENT_MAP(name, value_type)                   \
	struct {                                           \
		__uint(type, BPF_MAP_TYPE_HASH);           \
		__uint(map_flags, BPF_F_NO_PREALLOC);      \
		__uint(max_entries, ATTACH_MAX_PROCESSES); \
		__type(key, __u32);                        \
		__type(value, value_type);                 \
	} name SEC(".maps")

/* By serial, which is the probes' cookie. */
ATTACHMENT_MAP(entries, struct mpi_entries);
ATTACHMENT_MAP(layouts, struct mpi_layout);
ATTACHMENT_MAP(losses, __u64);

/* The daemon puts the ring of attach.bpf.c in its place. */
RING_DEFINE(records, 1 << 20);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/* What each persistent request sends. The start of one that was pushed out is unknown. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, struct request_key);
	__type(value, struct mpi_record);
} requests SEC(".maps");

/* Filled by the daemon. */
struct mpi_call calls[MPI_CALL_LIMIT];

/* Of the records dropped, those of a call that a probe could not make out. */
__u64 calls_unreadable;

static __always_inline void record_lose(__u32 serial)
{
	__u64 *lost = bpf_map_lookup_elem(&losses, &serial);

	ring_drop_messages(1);
	if (lost)
		__sync_fetch_and_add(lost, 1);
}

static __always_inline int call_lose(__u32 serial)
{
	record_lose(serial);
	__sync_fetch_and_add(&calls_unreadable, 1);
	return 0;
}

static __always_inline void record_emit(struct mpi_record *record)
{
	struct ring_counters *counters = ring_counters_get();

	if (record->kind == MPI_RECORD_NONE)
		return;
	if (bpf_ringbuf_output(&records, record, sizeof(*record), ring_wakeup(&records)))
		record_lose(record->serial);
	else if (counters && record->kind != MPI_RECORD_FINALIZE)
		__sync_fetch_and_add(&counters->messages_made, 1);
}

/* The call that begins at @offset, or MPI_CALL_LIMIT. Global, so that it is verified once. */
__noinline __u32 call_find(__u32 serial, __u32 offset)
{
	const struct mpi_entries *probed = bpf_map_lookup_elem(&entries, &serial);

	for (__u32 call = 0; probed && call < MPI_CALL_LIMIT; call++)
		if (probed->offsets[call] == offset)
			return call;
	return MPI_CALL_LIMIT;
}

/* The daemon may replace a layout, and the kernel then reuse its memory for another's. */
static __always_inline bool layout_copy(struct mpi_layout *copy, __u32 serial)
{
	const struct mpi_layout *layout = bpf_map_lookup_elem(&layouts, &serial);

	if (!layout)
		return false;
	*copy = *layout;
	return copy->serial == serial && *(const volatile __u32 *)&layout->serial == serial;
}

static __always_inline bool arguments_read(struct mpi_reading *reading,
					   const struct mpi_registers *registers)
{
	__u64 *arguments = reading->entry.arguments;
	__u64 more = reading->call.argument_count - (__u64)MPI_REGISTER_ARGUMENTS;

	arguments[1] = registers->di;
	arguments[2] = registers->si;
	arguments[3] = registers->dx;
	arguments[4] = registers->cx;
	arguments[5] = registers->r8;
	arguments[6] = registers->r9;
	/* Or the compiler may check one register and pass another. */
	asm volatile("" : "+r"(more));
	return more >= MPI_ARGUMENT_LIMIT - MPI_REGISTER_ARGUMENTS ||
	       !memory_read(0, &arguments[MPI_REGISTER_ARGUMENTS + 1], more * sizeof(__u64),
			    registers->sp + sizeof(__u64));
}

static __always_inline bool request_key_read(const struct mpi_reading *reading, __u32 index,
					     struct request_key *key)
{
	*key = (struct request_key){ .serial = reading->entry.serial };
	return mpi_element_read(0, mpi_argument(reading, reading->call.requests), index,
				!mpi_is_mpich(&reading->layout), &key->handle);
}

static long request_start(__u32 index, struct mpi_reading **context)
{
	struct mpi_reading *reading = *context;
	struct mpi_record record = { .kind = MPI_RECORD_UNKNOWN_REQUEST };
	const struct mpi_record *made;
	struct request_key key;
	bool readable = request_key_read(reading, index, &key);

	made = readable ? bpf_map_lookup_elem(&requests, &key) : NULL;
	if (made)
		record = *made;
	record.serial = reading->entry.serial;
	record.time_ns = reading->entry.time_ns;
	record_emit(&record);
	return !readable;
}

static __always_inline void requests_start(struct mpi_reading *reading)
{
	__u32 number = reading->call.request_count;
	__u32 count = number ? (__u32)mpi_argument(reading, number) : 1;
	struct mpi_reading *context = reading;

	if (count > MAX_REQUESTS)
		call_lose(reading->entry.serial);
	else
		loop_run(count, request_start, &context);
}

static __always_inline void call_act(struct thread *thread)
{
	struct mpi_reading *reading = &thread->reading;
	struct request_key key;

	reading->record = (struct mpi_record){ .call = reading->entry.call,
					       .serial = reading->entry.serial,
					       .time_ns = reading->entry.time_ns };
	switch (reading->call.action) {
	case ACTION_SEND:
	case ACTION_COLLECTIVE:
		mpi_message_read(reading);
		break;
	case ACTION_START:
		requests_start(reading);
		break;
	case ACTION_FREE:
		if (request_key_read(reading, 0, &key))
			bpf_map_delete_elem(&requests, &key);
		break;
	case ACTION_FINALIZE:
		reading->record.kind = MPI_RECORD_FINALIZE;
		break;
	}
	if (reading->call.flags & CALL_PERSISTENT)
		thread->making_request = true;
	else
		record_emit(&reading->record);
}

SEC("uprobe.s")
int mpi_enter(struct mpi_registers *registers)
{
	__u32 serial = bpf_get_attach_cookie(registers);
	const struct mpi_entries *probed = bpf_map_lookup_elem(&entries, &serial);
	struct thread *thread;
	__u64 caller, call;

	if (!probed || probed->pid != bpf_get_current_pid_tgid() >> 32 ||
	    !bpf_map_lookup_elem(&losses, &serial))
		return 0;
	/* After an exec the library lies elsewhere, until the daemon has noticed. */
	if (value_read(0, caller, registers->sp) ||
	    registers->ip - probed->code_start >= probed->code_bytes)
		return call_lose(serial);
	/* The library's own calls, as of MPI_Sendrecv by MPI_Sendrecv_replace, are part of another. */
	if (caller - probed->code_start < probed->code_bytes)
		return 0;
	call = call_find(serial, registers->ip - probed->code_start);
	thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				      BPF_LOCAL_STORAGE_GET_F_CREATE);
	asm volatile("" : "+r"(call));
	if (call >= MPI_CALL_LIMIT || !thread)
		return call_lose(serial);

	thread->making_request = false;
	thread->reading.call = calls[call];
	thread->reading.entry.serial = serial;
	thread->reading.entry.call = call;
	thread->reading.entry.time_ns = bpf_ktime_get_ns();
	thread->reading.entry.stack_pointer = registers->sp;
	thread->reading.entry.return_address = caller;
	if (!arguments_read(&thread->reading, registers) ||
	    !layout_copy(&thread->reading.layout, serial))
		return call_lose(serial);
	call_act(thread);
	return 0;
}

SEC("uretprobe.s")
int mpi_request_return(struct mpi_registers *registers)
{
	struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
	struct request_key key;

	if (!thread || !thread->making_request ||
	    thread->reading.entry.serial != (__u32)bpf_get_attach_cookie(registers))
		return 0;
	thread->making_request = false;
	if (!(int)registers->ax && request_key_read(&thread->reading, 0, &key))
		bpf_map_update_elem(&requests, &key, &thread->reading.record, BPF_ANY);
	return 0;
}

/* Writes a struct mpi_thread for each thread. */
SEC("iter/task")
int threads_list(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct mpi_thread listed = {};
	const struct thread *thread;

	if (!task)
		return 0;
	listed.pid = task->tgid;
	listed.tid = task->pid;
	listed.switches = task->nvcsw + task->nivcsw;
	listed.on_cpu = bpf_core_field_exists(task->on_cpu) &&
			BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
	bpf_probe_read_kernel(&listed.registers, sizeof(listed.registers),
			      (const void *)bpf_task_pt_regs(task));
	thread = bpf_task_storage_get(&threads, task, NULL, 0);
	if (thread)
		listed.entry = thread->reading.entry;
	bpf_seq_write(context->meta->seq, &listed, sizeof(listed));
	return 0;
}
