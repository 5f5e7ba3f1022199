/* SPDX-License-Identifier: MIT */
/* A family of shapes is one of these, in its own file, and a row in shape.c. */
#ifndef FABRIC_SHAPE_FAMILY_H
#define FABRIC_SHAPE_FAMILY_H

#include "fabric/draft.h"
#include "fabric/shape.h"

/* After a failure, which it keeps, the calls that take it do nothing. */
struct shape_maker {
	struct draft draft;
	uint32_t host_count;
	int status;
	struct error *error;
};

struct shape_family {
	const char *name;
	const char *usage;
	uint32_t min_numbers;
	uint32_t max_numbers;
	/* Fill in what the numbers imply. Returns how many LIDs it needs, or 0 for bad numbers. */
	uint64_t (*measure)(struct shape *shape);
	/* Add every switch, and then cables and hosts. */
	void (*cable)(const struct shape *shape, struct shape_maker *maker);
	/* Fill in the tables, which have been made. Returns 0 or -ENOMEM. */
	int (*route)(const struct shape *shape, struct fabric *fabric);
};

extern const struct shape_family shape_dragonfly;
extern const struct shape_family shape_fat_tree;
extern const struct shape_family shape_hypercube;
extern const struct shape_family shape_kautz;
extern const struct shape_family shape_mesh;
extern const struct shape_family shape_ring;
extern const struct shape_family shape_torus;

void shape_add_switch(struct shape_maker *maker, uint32_t port_count, const char *format, ...)
	PRINTF_LIKE(3, 4);
void shape_add_cable(struct shape_maker *maker, uint32_t a, uint32_t a_port, uint32_t b,
		     uint32_t b_port);
void shape_add_host(struct shape_maker *maker, uint32_t at, uint32_t port, bool internal);

/* The entries of switch @from for each host, and for each switch. */
static inline uint8_t *shape_to_hosts(const struct fabric *fabric, node_id from)
{
	return fabric_node(fabric, from)->table.ports + 1;
}

static inline uint8_t *shape_to_switches(const struct fabric *fabric, node_id from)
{
	return shape_to_hosts(fabric, from) + fabric->endpoints.count;
}

/* Have switch @from reach each host the way it reaches that host's switch. */
void shape_route_hosts(struct fabric *fabric, node_id from);

/* Give every node lanes, all 0. Returns 0 or -ENOMEM. */
int shape_make_lanes(struct fabric *fabric);

#endif
