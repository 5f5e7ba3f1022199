/* SPDX-License-Identifier: MIT */
/* The probes' transport: unreliable datagram queue pairs, which hide no loss by retrying. */
#ifndef DAEMON_PROBE_VERBS_H
#define DAEMON_PROBE_VERBS_H

#include <poll.h>

#include "daemon/prober.h"

#define PROBE_MAX_PORTS 32

struct probe_port {
	char device[64];
	uint32_t number;
	bool soft_roce;
	uint64_t addresses; /* a hash of them: where it changes, the port is opened anew */
};

struct probe_ports {
	struct probe_port items[PROBE_MAX_PORTS];
	size_t count;
};

struct probe_class {
	uint8_t service_level;
	uint8_t traffic_class;
	uint16_t partition; /* on InfiniBand; 0 for the port's first */
};

/* Leaves out a port that it cannot use, and says why in @problem. NULL when out of memory. */
struct probe_transport *probe_verbs_open(const struct probe_ports *ports, struct probe_class class,
					 struct error *problem);
void probe_verbs_close(struct probe_transport *transport);

/* Fill in what to wait for, PROBE_MAX_PORTS at most, and return how many. */
size_t probe_verbs_descriptors(struct probe_transport *transport, struct pollfd *fds);

/*
 * Hand @prober what has come, as having arrived at @arrived_ns. @fds are as
 * poll() left them. Returns false once a queue pair has failed, and all must be opened anew.
 */
bool probe_verbs_drain(struct probe_transport *transport, const struct pollfd *fds,
		       struct prober *prober, uint64_t arrived_ns);

#endif
