// SPDX-License-Identifier: GPL-2.0
/* The end and exec of watched processes, and the removal of watched cgroups. */
#include "task.h"

#include <bpf/bpf_tracing.h>

#define PID_MAX_LIMIT (4 * 1024 * 1024)

char LICENSE[] SEC("license") = "GPL";

RING_DEFINE(events, 256 * 1024);

/* A bit for each pid: it cannot fill up, and an unwatched process costs one load. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PID_MAX_LIMIT / 64);
	__type(key, __u32);
	__type(value, __u64);
} watched_pids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u8);
} watched_cgroups SEC(".maps");

/* The word that holds the current process's @bit, if that is set. */
static __always_inline __u64 *watched_word(__u64 *bit)
{
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	__u32 index = pid / 64;
	__u64 *word = bpf_map_lookup_elem(&watched_pids, &index);

	*bit = 1ULL << pid % 64;
	return word && (*word & *bit) ? word : NULL;
}

static __always_inline void process_report(const struct task_struct *task, __u16 type)
{
	struct vernier_event event = { .type = type, .time_ns = bpf_ktime_get_ns() };

	task_describe(task, &event);
	ring_emit_event(&events, &event, 0);
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(process_exit, const struct task_struct *task)
{
	__u64 bit;
	__u64 *word = watched_word(&bit);

	if (!word || BPF_CORE_READ(task, signal, live.counter))
		return 0;
	/* Threads that end together may all find none left: the one that clears the bit reports. */
	if (__sync_fetch_and_and(word, ~bit) & bit)
		process_report(task, VERNIER_EVENT_PROCESS_EXIT);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(process_exec, const struct task_struct *task)
{
	__u64 bit;

	if (watched_word(&bit))
		process_report(task, VERNIER_EVENT_PROCESS_EXEC);
	return 0;
}

SEC("raw_tp/cgroup_rmdir")
int BPF_PROG(cgroup_remove, const struct cgroup *cgroup)
{
	struct vernier_event event = { .type = VERNIER_EVENT_CGROUP_REMOVE };

	/* Each version 1 hierarchy numbers its cgroups anew. */
	if (BPF_CORE_READ(cgroup, root, hierarchy_id))
		return 0;
	event.cgroup_id = BPF_CORE_READ(cgroup, kn, id);
	if (bpf_map_delete_elem(&watched_cgroups, &event.cgroup_id))
		return 0;
	event.time_ns = bpf_ktime_get_ns();
	ring_emit_event(&events, &event, 0);
	return 0;
}
