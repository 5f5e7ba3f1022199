/* SPDX-License-Identifier: GPL-2.0 */
/* A hook is armed while some session wants it for some device. All this needs control_mutex. */
#ifndef VERNIER_HOOKS_H
#define VERNIER_HOOKS_H

#include <linux/bits.h>
#include <vernier/module.h>

struct session;

enum hook_id {
	HOOK_QP_CREATE,
	HOOK_QP_MODIFY,
	HOOK_QP_DESTROY,
	HOOK_QP_LAST_LOOK,
	HOOK_QP_EVENT,
	HOOK_KERNEL_POST,
	HOOK_KERNEL_POLL,
	HOOK_SOFT_ROCE_COMPLETE,
	HOOK_SOFT_ROCE_SEND,
	HOOK_LIMIT
};

/* What must be armed before a queue pair's messages are all seen. */
#define HOOKS_COUNTING_KERNEL (BIT(HOOK_KERNEL_POST) | BIT(HOOK_KERNEL_POLL))
#define HOOKS_COUNTING_SOFT_ROCE (BIT(HOOK_SOFT_ROCE_COMPLETE) | BIT(HOOK_SOFT_ROCE_SEND))

struct hook_report {
	const char *name;
	const char *sees;
	enum vernier_hook_state state;
	const char *reason; /* NULL if active */
	int error; /* negative if missing */
};

int hooks_init(void);
void hooks_exit(void);

/* Arm and disarm by each device's @wanted_by, and set its @armed. */
void hooks_update(void);

/* Describe hook @index as @session sees it. False past the last one. */
bool hooks_report(const struct session *session, unsigned int index, struct hook_report *report);

/* Clear @counts, and set probe_missed to the totals since loading, of the hooks for @switches. */
void hooks_count_missed(u32 switches, struct vernier_counts *counts);

#endif
