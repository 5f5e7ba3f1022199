/* SPDX-License-Identifier: MIT */
/*
 * Drives one BPF source as the daemon would, but drains it only when asked, and
 * keeps all that it delivers. A failure to set something up ends the test.
 */
#ifndef SUPPORT_BPF_RIG_H
#define SUPPORT_BPF_RIG_H

#include "daemon/source.h"

struct rig {
	struct config config;
	struct source *source;
	VECTOR(struct vernier_event) events;
	VECTOR(struct vernier_message) messages;
};

/* TAP, in one place since kselftest.h counts for each file that includes it. */
void rig_check(bool passed, const char *name);
void rig_check_equal(uint64_t expected, uint64_t actual, const char *name);
void rig_check_text(const char *expected, const char *actual, const char *name);
void rig_skip(const char *name, const char *reason);
_Noreturn void rig_abort(const char *what);
_Noreturn void rig_finish(void);

static inline void rig_require(bool met, const char *what)
{
	if (!met)
		rig_abort(what);
}

/* Run a shell command, which must succeed. */
void rig_run(const char *command);

/* @configuration is the text of a configuration file. */
void rig_open(struct rig *rig, const struct source_ops *ops, const char *configuration);
void rig_close(struct rig *rig);

/* One round. */
void rig_drain(struct rig *rig);

/* Whether the source is asking for a round, after waiting at most @timeout_ms for that. */
bool rig_woken(const struct rig *rig, int timeout_ms);

/* List the queue pairs by RDMA netlink, drain, and with @adopt hand the list to the source. */
void rig_list(struct rig *rig, bool adopt);

/* The newest event of @type, on @device and for @qp_number unless those are NULL and 0. */
const struct vernier_event *rig_event(const struct rig *rig, enum vernier_event_type type,
				      const char *device, uint32_t qp_number);

/* The messages of a queue pair, as "OP:MESSAGES:BYTES ...". Valid until the next call. */
const char *rig_totals(const struct rig *rig, uint64_t qp_id);

/* Whether what was made is what was delivered and dropped, for messages and for events. */
bool rig_balanced(const struct rig *rig);

/* From describe(): a count by its JSON pointer, and the state of the first hook named @name. */
uint64_t rig_figure(const struct rig *rig, const char *pointer);
bool rig_hook_is(const struct rig *rig, const char *name, const char *state);

#endif
