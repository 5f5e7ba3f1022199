/* SPDX-License-Identifier: MIT */
/*
 * The switches that one RoCE v2 flow crosses. Empty UDP datagrams with the flow's addresses and
 * ports hash as its packets do, and each switch at which their TTL ends says so. No privilege.
 */
#ifndef DAEMON_TRACE_H
#define DAEMON_TRACE_H

#include "core/probe_limits.h"

#define ROCE_UDP_PORT 4791

/* It has no padding, so that it can be a key. */
struct trace_flow {
	uint8_t source[GID_SIZE];
	uint8_t destination[GID_SIZE];
	uint64_t udp_source_port;
};

struct trace {
	uint8_t hops[TRACE_MAX_HOPS][GID_SIZE];
	uint32_t hop_count;
	uint32_t datagrams; /* that it took */
};

/*
 * Trace up to @switches, or with 0 until one is silent: the last datagrams then reach the
 * destination, which drops them. Waits @wait_ms for each answer. Returns 0 or a negative errno.
 */
int trace_run(const struct trace_flow *flow, uint32_t switches, int wait_ms, struct trace *trace);

#endif
