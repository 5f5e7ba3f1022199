/* SPDX-License-Identifier: MIT */
/* A made-up /proc and /sys under a temporary root. Any failure aborts the test. */
#ifndef UNIT_SUPPORT_FAKE_NODE_H
#define UNIT_SUPPORT_FAKE_NODE_H

#include <stdbool.h>

#include "daemon/adapters.h"
#include "identity/identity.h"

#define FAKE_UID 1000
#define FAKE_TICK_NS (10 * NS_PER_MS)

/* Strings may be NULL. In the last two, '|' separates the items. */
struct fake_process {
	uint32_t pid;
	uint32_t parent;
	const char *name;
	bool root; /* else it is FAKE_UID's */
	bool forked;
	bool leads_terminal;
	bool zombie;
	uint32_t other_threads;
	uint64_t start_ticks; /* 0: as many as its pid */
	uint64_t stack;
	const char *cgroups; /* as in /proc/PID/cgroup; the directories are made too */
	const char *environment;
	const char *arguments;
};

/* Make the root, once in each test. fake_node_remove("") removes it. */
const char *fake_node_create(void);

/* The absolute form of a path below the root, valid until the next call of any of these. */
const char *fake_node_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* Make the directories above @path, an absolute one, and with a final slash the last too. */
void fake_node_make_parents(const char *path);

/* Write @text and a newline to a file below the root. */
void fake_node_write(const char *text, const char *format, ...) PRINTF_LIKE(2, 3);
void fake_node_remove(const char *path);

void fake_process_add(const struct fake_process *process);
#define FAKE_PROCESS(...) fake_process_add(&(struct fake_process){ __VA_ARGS__ })

/* Identify @pid as for RDMA netlink, which tells nothing else. */
struct identity fake_identify(uint32_t pid);

/* Add port 1 of @device, active, with @link_layer. */
void fake_port_add(const char *device, const char *link_layer);

/* Ask for @parts and wait for the answer, which is valid until the next call. */
const struct adapter_sample *fake_sample(struct adapters *adapters, unsigned int parts);

/* The counter @name of @port, or NULL. */
const struct port_counter *fake_counter(const struct port_sample *port, const char *name);

#endif
