// SPDX-License-Identifier: MIT
/* A device's ports, from sysfs. Most attributes cost a firmware command, so few are read often. */
#include <arpa/inet.h>
#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "daemon/adapters_parts.h"
#include "core/attribute.h"

#define PORT_STATE_ACTIVE 4
#define PORT_STATE_ACTIVE_DEFER 5 /* riding out a brief error */
#define NODE_TYPE_CA 1
#define DESCRIBE_INTERVAL_NS (60 * NS_PER_SECOND)
/*
 * A GID table has up to 1,024 files, nearly all empty. The kernel fills the lowest
 * free entry, so reading stops after this many empty ones past the last known in use.
 */
#define GID_GAP_FIRST 64
#define GID_GAP 2

/* The number that a file such as "4: ACTIVE" or "0x1f" starts with, or 0. */
static uint32_t read_leading_number(const char *directory, const char *file)
{
	char text[64];

	attribute_read(text, sizeof(text), "%s/%s", directory, file);
	return strtoul(text, NULL, 0);
}

static bool gid_listed(const struct port_sample *port, const struct port_gid *gid)
{
	for (size_t i = 0; i < port->gids.count; i++)
		if (!memcmp(&port->gids.items[i], gid, sizeof(*gid)))
			return true;
	return false;
}

static uint64_t gid_half(const struct port_gid *gid, int half)
{
	uint64_t value;

	memcpy(&value, gid->bytes + half * sizeof(value), sizeof(value));
	return be64toh(value);
}

static int port_read_gid(struct adapter_port *port, uint32_t index, char *text, size_t size)
{
	if (index >= ARRAY_SIZE(port->gid_files))
		return attribute_read(text, size, "%s/gids/%u", port->directory, index);
	return attribute_reread(&port->gid_files[index], text, size, "%s/gids/%u", port->directory,
				index);
}

static int port_read_gids(struct adapter_port *port, struct port_sample *now)
{
	uint32_t gap = port->gids_end ? GID_GAP : GID_GAP_FIRST, end = 1;
	struct port_gid gid;
	char text[64];

	for (uint32_t index = 0; index < max_u64(port->gids_end, end) + gap; index++) {
		if (port_read_gid(port, index, text, sizeof(text)) == -ENOENT)
			break;
		if (inet_pton(AF_INET6, text, gid.bytes) != 1)
			continue;
		/* InfiniBand shows an unused entry as the subnet's prefix with no GUID. */
		if (!gid_half(&gid, 1) && (!now->ethernet || !gid_half(&gid, 0)))
			continue;
		end = index + 1;
		if (!gid_listed(now, &gid) && vector_push(&now->gids, gid))
			return -ENOMEM;
	}
	port->gids_end = end;
	return 0;
}

static uint64_t adapter_guid(const struct adapter *adapter)
{
	char text[32], *cursor = text;
	uint64_t guid = 0;

	attribute_read(text, sizeof(text), "%s/node_guid", adapter->directory);
	while (cursor)
		guid = guid << 16 | strtoul(strsep(&cursor, ":"), NULL, 16);
	return guid;
}

static void port_find_interface(const struct adapter *adapter, const struct adapter_port *port,
				struct port_sample *now)
{
	char name[32];

	/* Only the software drivers have a parent, and of those only soft-RoCE is no iWARP device. */
	now->soft_roce = !attribute_read(name, sizeof(name), "%s/parent", adapter->directory) &&
			 read_leading_number(adapter->directory, "node_type") == NODE_TYPE_CA;
	/* The first entries are the port's own; later ones may be those of its VLANs. */
	for (uint32_t index = 0; !name[0] && index < port->gids_end; index++)
		attribute_read(name, sizeof(name), "%s/gid_attrs/ndevs/%u", port->directory, index);
	attribute_copy(now->interface, sizeof(now->interface), name, SIZE_MAX);
}

static void port_describe(const struct adapter *adapter, const struct adapter_port *port,
			  struct port_sample *now)
{
	char text[64];
	double gigabits;

	attribute_read(text, sizeof(text), "%s/rate", port->directory);
	gigabits = strtod(text, NULL);
	now->bits_per_second = gigabits > 0 && gigabits < 1e9 ? (uint64_t)(gigabits * 1e9) : 0;
	if (now->ethernet)
		port_find_interface(adapter, port, now);
	else
		now->lmc = read_leading_number(port->directory, "lid_mask_count");
	if (now->ethernet || !now->gids.count) {
		now->guid = adapter_guid(adapter);
		return;
	}
	now->subnet_prefix = gid_half(now->gids.items, 0);
	now->guid = gid_half(now->gids.items, 1);
}

static bool description_due(uint64_t last_ns)
{
	return !last_ns || clock_ns(CLOCK_MONOTONIC) - last_ns > DESCRIBE_INTERVAL_NS;
}

static bool port_changed(const struct port_sample *last, const struct port_sample *now)
{
	return last->active != now->active || last->lid != now->lid ||
	       last->gids.count != now->gids.count ||
	       (now->gids.count && memcmp(last->gids.items, now->gids.items,
					  now->gids.count * sizeof(struct port_gid)) != 0);
}

/* Bring port->last up to date. A port whose state cannot be read is not known to be down. */
static int port_refresh(const struct adapter *adapter, struct adapter_port *port)
{
	struct port_sample now = port->last;
	unsigned long state;
	char text[64];
	int status = attribute_reread(&port->state_file, text, sizeof(text), "%s/state",
				      port->directory);

	if (status)
		return status;
	state = strtoul(text, NULL, 10);
	now.active = state == PORT_STATE_ACTIVE || state == PORT_STATE_ACTIVE_DEFER;
	if (!port->described_ns) {
		status = attribute_read(text, sizeof(text), "%s/link_layer", port->directory);
		if (status)
			return status;
		now.ethernet = !strcmp(text, "Ethernet");
	}
	now.lid = now.ethernet ? 0 : read_leading_number(port->directory, "lid");
	memset(&now.gids, 0, sizeof(now.gids));
	if (port_read_gids(port, &now)) {
		vector_free(&now.gids);
		return -ENOMEM;
	}
	if (description_due(port->described_ns) || port_changed(&port->last, &now)) {
		port_describe(adapter, port, &now);
		port->described_ns = clock_ns(CLOCK_MONOTONIC);
		/* A port first seen while it was being registered had not all its counters yet. */
		port->counters.listed = false;
	}
	vector_free(&port->last.gids);
	port->last = now;
	return 0;
}

static int port_append(struct adapter_port *port, bool with_counters, struct adapter_sample *sample)
{
	struct port_sample *copy;

	if (vector_push(&sample->ports, port->last))
		return -ENOMEM;
	copy = &sample->ports.items[sample->ports.count - 1];
	memset(&copy->gids, 0, sizeof(copy->gids));
	vector_for_each(gid, &port->last.gids)
		if (vector_push(&copy->gids, *gid))
			return -ENOMEM;
	return with_counters ? counter_set_read(&port->counters, port->directory, copy) : 0;
}

static int port_add(struct adapter *adapter, uint32_t number)
{
	struct adapter_port added = { .last.number = number };

	vector_for_each(port, &adapter->ports)
		if (port->last.number == number)
			return 0;
	memcpy(added.last.device, adapter->name, sizeof(added.last.device));
	if (asprintf(&added.directory, "%s/ports/%u", adapter->directory, number) < 0)
		return -ENOMEM;
	if (!vector_push(&adapter->ports, added))
		return 0;
	free(added.directory);
	return -ENOMEM;
}

static int port_compare(const void *left, const void *right)
{
	const struct adapter_port *a = left, *b = right;

	return (a->last.number > b->last.number) - (a->last.number < b->last.number);
}

static int adapter_find_ports(struct adapter *adapter)
{
	char path[PATH_MAX];
	struct dirent *entry;
	uint64_t number;
	DIR *directory;
	int status = 0;

	attribute_path(path, "%s/ports", adapter->directory);
	directory = opendir(path);
	if (!directory)
		return errno == ENOENT ? 0 : -errno;
	while (!status && (entry = readdir(directory)))
		if (attribute_number(entry->d_name, UINT32_MAX, &number))
			status = port_add(adapter, number);
	closedir(directory);
	if (!status && adapter->ports.count) {
		qsort(adapter->ports.items, adapter->ports.count, sizeof(struct adapter_port),
		      port_compare);
		adapter->ports_found_ns = clock_ns(CLOCK_MONOTONIC);
	}
	return status;
}

int adapter_read_ports(struct adapter *adapter, bool with_counters, struct adapter_sample *sample)
{
	int result = description_due(adapter->ports_found_ns) ? adapter_find_ports(adapter) : 0;

	vector_for_each(port, &adapter->ports) {
		int status = port_refresh(adapter, port);

		if (!status)
			status = port_append(port, with_counters, sample);
		/* A port that is being added or removed is simply not there. */
		if (status && status != -ENOENT && status != -ENODEV)
			result = status;
	}
	return result;
}

void adapter_release(struct adapter *adapter)
{
	vector_for_each(port, &adapter->ports) {
		counter_set_release(&port->counters);
		attribute_close(&port->state_file);
		for (size_t i = 0; i < ARRAY_SIZE(port->gid_files); i++)
			attribute_close(&port->gid_files[i]);
		port->described_ns = 0;
		port->gids_end = 0;
	}
	adapter->ports_found_ns = 0;
	adapter->index_known = false;
	adapter->has_queue_pairs = false;
}

void adapter_free(struct adapter *adapter)
{
	adapter_release(adapter);
	vector_for_each(port, &adapter->ports) {
		counter_set_free(&port->counters);
		vector_free(&port->last.gids);
		free(port->directory);
	}
	vector_free(&adapter->ports);
	free(adapter->directory);
}
