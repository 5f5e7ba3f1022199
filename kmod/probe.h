/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls handlers on entry to a kernel function, and if need be on its return.
 * Everything here needs control_mutex.
 */
#ifndef VERNIER_PROBE_H
#define VERNIER_PROBE_H

#include <linux/kprobes.h>

/* The function's first arguments. */
struct probe_call {
	void *first;
	void *second;
	unsigned long third;
};

/* Either may be NULL. A probe with @leave can miss calls; one without never does. */
struct probe_handlers {
	void (*enter)(const struct probe_call *call);
	void (*leave)(const struct probe_call *call, int result);
};

struct probe {
	struct probe_handlers handlers;
	unsigned long address;
	struct list_head link;
	struct kretprobe return_probe;
};

/* Hook @symbol, or if that is NULL the function at @address. @probe is zeroed but for handlers. */
int probe_arm(struct probe *probe, const char *symbol, void *address);

/*
 * Probes without @leave fire only between these two. Arming or disarming one in
 * between makes ftrace go over every function of the kernel, so do many outside.
 * Probes with @leave are to be armed and disarmed only in between.
 */
int probes_start(void);
void probes_stop(void);

/* Its handlers may run, and @probe must stay, until an RCU grace period has passed. */
void probe_disarm(struct probe *probe);

unsigned long probe_missed(const struct probe *probe);

void probes_exit(void);

#endif
