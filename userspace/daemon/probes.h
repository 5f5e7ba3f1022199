/* SPDX-License-Identifier: MIT */
/* The thread that sends and answers probes on the node's ports. Thread-safe. */
#ifndef DAEMON_PROBES_H
#define DAEMON_PROBES_H

#include "core/config.h"
#include "core/evidence.pb-c.h"
#include "daemon/probe_verbs.h"
#include "daemon/tracer.h"

struct probes;

struct probes_status {
	size_t lanes;
	size_t paths;
	struct probe_counts counts; /* since the lanes were opened */
	struct error problem; /* why a port has no lanes, or empty */
};

int probes_open(const struct config *config, const struct secret *key, struct probes **opened,
		struct error *error);
void probes_close(struct probes *probes);

/* The ports to use from now on. It never waits for a device. */
void probes_set_ports(struct probes *probes, const struct probe_ports *ports);

/* Begin or renew the targets' leases. Returns -EBADMSG for a target that is malformed. */
int probes_follow(struct probes *probes, const Vernier__ProbePlan *plan, struct error *error);

/* Add lanes to the ports of @evidence, and the paths. @tracer may be NULL. Check @arena after. */
void probes_report(struct probes *probes, struct tracer *tracer, Vernier__Evidence *evidence,
		   struct arena *arena);

/* How many switches a plan put between here and @gid, or 0. */
uint32_t probes_switches_to(struct probes *probes, const uint8_t gid[GID_SIZE]);

void probes_describe(struct probes *probes, struct probes_status *status);

#endif
