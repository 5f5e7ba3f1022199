// SPDX-License-Identifier: MIT
#include "daemon/ports.h"

#include "daemon/faults.h"
#include "daemon/shares.h"

#define MAX_DEVICES 4096
#define MAX_PORTS 16384

struct device_entry {
	char key[VERNIER_DEVICE_NAME_SIZE];
	struct device *device;
};

void ports_init(struct monitor *monitor)
{
	monitor->devices = MAP_OF(struct device_entry);
	monitor->ports = MAP_OF(struct port_entry);
}

void ports_close(struct monitor *monitor)
{
	map_for_each(struct port_entry, entry, &monitor->ports) {
		vector_free(&entry->port->facts.gids);
		vector_free(&entry->port->facts.counters);
		free(entry->port);
	}
	map_for_each(struct device_entry, entry, &monitor->devices)
		free(entry->device);
	adapter_sample_free(monitor->bound_sample);
	map_free(&monitor->ports);
	map_free(&monitor->devices);
}

struct device *device_get(struct monitor *monitor, const char *name)
{
	struct device wanted = { 0 }, *device;
	struct device_entry *entry;

	memcpy(wanted.name, name, strnlen(name, sizeof(wanted.name) - 1));
	entry = map_find(&monitor->devices, wanted.name);
	if (entry)
		return entry->device;
	device = monitor->devices.count < MAX_DEVICES ? malloc(sizeof(*device)) : NULL;
	entry = device ? map_insert(&monitor->devices, wanted.name, NULL) : NULL;
	if (!entry) {
		free(device);
		return NULL;
	}
	*device = wanted;
	return entry->device = device;
}

struct port *port_get(struct monitor *monitor, const struct device *device, uint32_t number)
{
	const struct port_entry wanted = { .key = { device, number } };
	struct port_entry *entry = map_find(&monitor->ports, &wanted.key);
	struct port *port;

	if (entry)
		return entry->port;
	port = device && monitor->ports.count < MAX_PORTS ? malloc(sizeof(*port)) : NULL;
	entry = port ? map_insert(&monitor->ports, &wanted.key, NULL) : NULL;
	if (!entry) {
		free(port);
		return NULL;
	}
	*port = (struct port){ .device = device, .number = number };
	monitor->wanted_parts |= SAMPLE_PORTS;
	return entry->port = port;
}

void ports_forget_totals(struct monitor *monitor)
{
	map_for_each(struct port_entry, entry, &monitor->ports)
		vector_free(&entry->port->facts.counters);
}

static void port_take_sample(struct monitor *monitor, struct port_sample *sample,
			     uint64_t started_ns)
{
	struct device *device = device_get(monitor, sample->device);
	struct port *port = port_get(monitor, device, sample->number);
	struct port_sample old;

	if (!port)
		return;
	device->visible = true;
	shares_add_port(monitor, port, sample, started_ns);
	shares_carry_over(port, sample);
	old = port->facts;
	port->facts = *sample;
	port->sampled_ns = started_ns;
	*sample = old;
	faults_set_port_state(monitor, port, port->facts.active, FEED_NETLINK, started_ns);
}

void ports_take_sample(struct monitor *monitor, struct adapter_sample *sample)
{
	unsigned int wanted_parts = monitor->wanted_parts;

	vector_for_each(port, &sample->ports)
		port_take_sample(monitor, port, sample->started_ns);
	shares_add_bound(monitor, sample);
	monitor->wanted_parts = wanted_parts;
	monitor->ports_sampled_ns = sample->started_ns;
	adapter_sample_free(monitor->bound_sample);
	monitor->bound_sample = sample;
	vector_free(&sample->queue_pairs);
}
