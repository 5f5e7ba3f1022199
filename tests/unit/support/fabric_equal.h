/* SPDX-License-Identifier: MIT */
/* Comparing fabrics, for the tests and fuzz targets of the readers. */
#ifndef TESTS_FABRIC_EQUAL_H
#define TESTS_FABRIC_EQUAL_H

#include <sys/mman.h>
#include <unistd.h>

#include "fabric/snapshot.h"

static inline bool texts_equal(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

static inline bool arrays_equal(const void *a, const void *b, size_t size)
{
	return !size || (a && b ? !memcmp(a, b, size) : a == b);
}

static inline bool nodes_equal(const struct fabric_node *a, const struct fabric_node *b)
{
	return a->guid == b->guid && a->kind == b->kind && a->port_count == b->port_count &&
	       texts_equal(a->description, b->description) && texts_equal(a->name, b->name) &&
	       texts_equal(a->host, b->host) && texts_equal(a->device, b->device) &&
	       a->table.length == b->table.length && a->table.known_from == b->table.known_from &&
	       a->table.known_to == b->table.known_to &&
	       arrays_equal(a->table.ports, b->table.ports, a->table.length) &&
	       arrays_equal(a->lanes, b->lanes, fabric_lanes_size(a));
}

static inline bool ports_equal(const struct fabric *a, const struct fabric *b, port_id id)
{
	const struct fabric_port *x = fabric_port(a, id), *y = fabric_port(b, id);

	return x->guid == y->guid && x->peer == y->peer && x->link == y->link && x->lid == y->lid &&
	       x->lmc == y->lmc && x->subnet == y->subnet &&
	       texts_equal(fabric_port_name(a, id), fabric_port_name(b, id)) &&
	       arrays_equal(a->service_levels ? a->service_levels[id] : NULL,
			    b->service_levels ? b->service_levels[id] : NULL,
			    a->subnets.items[x->subnet].lid_count);
}

static inline bool links_equal(const struct fabric_link *a, const struct fabric_link *b)
{
	return a->ends[0] == b->ends[0] && a->width == b->width &&
	       texts_equal(a->speed, b->speed) && a->bits_per_second == b->bits_per_second &&
	       a->one_way == b->one_way && a->internal == b->internal;
}

/* In all but their counters, times and warnings. */
static inline bool fabrics_equal(const struct fabric *a, const struct fabric *b)
{
	bool equal = a->nodes.count == b->nodes.count && a->ports.count == b->ports.count &&
		     a->links.count == b->links.count && a->routing == b->routing &&
		     a->multicast.count == b->multicast.count &&
		     a->addresses.count == b->addresses.count &&
		     arrays_equal(a->addresses.items, b->addresses.items,
				  a->addresses.count * sizeof(*a->addresses.items));

	for (size_t i = 0; equal && i < a->nodes.count; i++)
		equal = nodes_equal(&a->nodes.items[i], &b->nodes.items[i]);
	for (port_id i = 0; equal && i < a->ports.count; i++)
		equal = ports_equal(a, b, i);
	for (size_t i = 0; equal && i < a->links.count; i++)
		equal = links_equal(&a->links.items[i], &b->links.items[i]);
	for (size_t i = 0; equal && i < a->multicast.count; i++) {
		const struct multicast_entry *x = &a->multicast.items[i],
					     *y = &b->multicast.items[i];

		equal = x->node == y->node && x->lid == y->lid &&
			!memcmp(x->ports, y->ports, sizeof(x->ports));
	}
	return equal;
}

static inline bool fabric_survives_storing(const struct fabric *fabric)
{
	int fd = memfd_create("snapshot", 0);
	struct error error;
	struct fabric copy;
	bool equal;

	fabric_init(&copy);
	equal = !snapshot_write(fabric, fd, "copy", &error) && !lseek(fd, 0, SEEK_SET) &&
		!snapshot_read(fd, "copy", &copy, &error) && fabrics_equal(fabric, &copy);
	fabric_free(&copy);
	close(fd);
	return equal;
}

#endif
