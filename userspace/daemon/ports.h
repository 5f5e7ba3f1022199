/* SPDX-License-Identifier: MIT */
/* Devices and ports by name, which stay put for the daemon's life, and their counters. */
#ifndef DAEMON_PORTS_H
#define DAEMON_PORTS_H

#include "daemon/monitor.h"

struct device {
	char name[VERNIER_DEVICE_NAME_SIZE];
	bool visible; /* in this network namespace */
	bool failed;
};

struct port {
	const struct device *device;
	uint32_t number;
	bool active;
	uint64_t changed_ns;
	uint64_t sampled_ns;
	/* As last sampled: kept, so that a dump can describe a device that has gone. */
	struct port_sample facts;
};

struct port_entry {
	struct {
		const struct device *device;
		uint64_t number;
	} key;
	struct port *port;
};

void ports_init(struct monitor *monitor);
void ports_close(struct monitor *monitor);

/* These add what they do not find. NULL without memory, or past any real node's number. */
struct device *device_get(struct monitor *monitor, const char *name);
struct port *port_get(struct monitor *monitor, const struct device *device, uint32_t number);

/* Note the ports' states, and share out their counters. Takes @sample over. */
void ports_take_sample(struct monitor *monitor, struct adapter_sample *sample);

/* The next sample's totals start afresh, as after reopening the adapters. */
void ports_forget_totals(struct monitor *monitor);

#endif
