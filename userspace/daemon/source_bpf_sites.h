/* SPDX-License-Identifier: MIT */
/* Where the programs of bpf/verbs.bpf.c attach, and whether those modules are there. */
#ifndef DAEMON_SOURCE_BPF_SITES_H
#define DAEMON_SOURCE_BPF_SITES_H

#include <rdma/ib_user_ioctl_verbs.h>
#include <stdbool.h>
#include <sys/types.h>

enum hook_group { GROUP_LIFE, GROUP_SOFT_ROCE, GROUP_KERNEL_USERS };

struct probe_site {
	const char *module;
	const char *function;
};

/* Kprobes, all of them: a program on fentry would keep its module from unloading. */
struct hook {
	const char *programs[2]; /* on entry, and on return or NULL */
	struct probe_site sites[2]; /* the second is for kernels that lack the first */
	const char *sees;
	enum hook_group group;
	enum rdma_driver_id driver;
};

#define HOOK_COUNT 24
#define CREATION_HOOK (HOOK_COUNT - 1)

/* In the order of attaching, so that no queue pair is tracked before its end can be seen. */
extern const struct hook hook_table[HOOK_COUNT];

/* One loading of a module: the same name may come back as other code. */
struct module_instance {
	ino_t inode; /* of its folder in sysfs; 0 if it is not there, or not ready */
	bool built_in;
};

/* @known is what was found before, which saves reading the state of a module that stays. */
struct module_instance module_find(const char *name, struct module_instance known);

#endif
