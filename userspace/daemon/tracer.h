/* SPDX-License-Identifier: MIT */
/* The thread that traces the flows that it is asked about, at a bounded rate. Thread-safe. */
#ifndef DAEMON_TRACER_H
#define DAEMON_TRACER_H

#include <stdbool.h>

#include "daemon/trace.h"

struct tracer;

struct trace_wish {
	struct trace_flow flow;
	uint32_t switches; /* 0 where unknown */
	bool urgent; /* it is failing: see soon whether it has moved */
};

/* @rate is in datagrams a second. NULL without memory or a thread. */
struct tracer *tracer_open(unsigned int rate);
void tracer_close(struct tracer *tracer);

/*
 * The flow's last good trace, or none yet; it never waits. The flow is traced for as long as
 * someone asks. A dead link cuts a trace short, so a shorter one replaces only what it contradicts.
 */
struct trace tracer_look_up(struct tracer *tracer, const struct trace_wish *wish);

/* How many flows it is asked about, and for how many it has a path. */
void tracer_count(struct tracer *tracer, uint64_t *flows, uint64_t *traced);

#endif
