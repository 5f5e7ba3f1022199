/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tasks and cgroups. Only the fields that are read; CO-RE finds their offsets. */
#ifndef BPF_TASK_H
#define BPF_TASK_H

#include "ring.h"

#include <bpf/bpf_core_read.h>

#define TASK_COMM_LEN 16

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cred {
	struct {
		__u32 val;
	} uid;
};

struct signal_struct {
	struct {
		int counter;
	} live;
};

struct task_struct {
	int tgid;
	struct task_struct *group_leader;
	__u64 start_boottime;
	const struct cred *real_cred;
	char comm[TASK_COMM_LEN];
	struct signal_struct *signal;
	struct css_set *cgroups;
};

#pragma clang attribute pop

/* Fill the fields of VERNIER_EVENT_HAS_OWNER. */
static __always_inline void task_describe(const struct task_struct *task,
					  struct vernier_event *event)
{
	const struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	event->flags |= VERNIER_EVENT_HAS_OWNER;
	event->pid = BPF_CORE_READ(task, tgid);
	event->uid = BPF_CORE_READ(task, real_cred, uid.val);
	event->cgroup_id = BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
	event->process_start_ns = BPF_CORE_READ(leader, start_boottime);
	bpf_core_read_str(event->owner_name, TASK_COMM_LEN, &leader->comm);
}

#endif
