/* SPDX-License-Identifier: MIT */
/* Loads bpf/verbs.bpf.c, and keeps its programs attached as RDMA modules come and go. */
#ifndef DAEMON_SOURCE_BPF_HOOKS_H
#define DAEMON_SOURCE_BPF_HOOKS_H

#include "daemon/source_bpf_load.h"

struct verbs_hooks;

/*
 * Load the programs for the modules that are there, and attach nothing yet.
 * @config outlives the result. A node with no RDMA module is no error.
 */
int verbs_hooks_open(const struct config *config, struct verbs_hooks **result, struct error *error);
void verbs_hooks_close(struct verbs_hooks *hooks);

/* The maps and globals, which all programs share. Valid until verbs_hooks_close(). */
struct verbs_bpf *verbs_hooks_maps(const struct verbs_hooks *hooks);

/*
 * Attach to the modules that have come and let go of those that have gone; a few
 * stat() calls when none has. Fails if new queue pairs cannot be seen, in which
 * case the other hooks still work.
 */
int verbs_hooks_update(struct verbs_hooks *hooks, struct error *error);

/* Set @counts to the hits that the kernel says it skipped, all made and all dropped. */
void verbs_hooks_count_misses(const struct verbs_hooks *hooks, struct source_counts *counts);

/* Add the "hooks" of source_ops.describe(). */
void verbs_hooks_describe(const struct verbs_hooks *hooks, struct json_object *status);

#endif
