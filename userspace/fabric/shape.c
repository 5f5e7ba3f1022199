// SPDX-License-Identifier: MIT
#include "fabric/shape.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "fabric/shape_family.h"

#define SWITCH_GUIDS UINT64_C(0x0200000100000000)
#define HOST_GUIDS UINT64_C(0x0200000200000000)

static const struct shape_family *const families[] = {
	&shape_mesh,	 &shape_torus,	   &shape_ring,	 &shape_hypercube,
	&shape_fat_tree, &shape_dragonfly, &shape_kautz,
};

static bool numbers_parse(const char *text, struct shape *shape)
{
	do {
		size_t digits = strspn(++text, "0123456789");

		if (!digits || digits > 6 || shape->count == shape->family->max_numbers)
			return false;
		shape->numbers[shape->count] = strtoul(text, NULL, 10);
		if (!shape->numbers[shape->count++])
			return false;
		text += digits;
	} while (*text && strchr("xX,", *text));
	return !*text && shape->count >= shape->family->min_numbers;
}

int shape_parse(const char *text, struct shape *shape, struct error *error)
{
	size_t length = strcspn(text, ":");
	uint64_t lids = 0;

	*shape = (struct shape){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (strlen(families[i]->name) == length &&
		    !strncasecmp(text, families[i]->name, length))
			shape->family = families[i];
	if (!shape->family)
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not a shape; write mesh:8x8, torus:4x4x4, ring:8, "
				 "hypercube:3, fattree:K[,PODS], dragonfly:A,P,H or "
				 "kautz:NODES,DEGREE",
				 text);
	if (text[length] && numbers_parse(text + length, shape))
		lids = shape->family->measure(shape);
	if (!lids)
		return error_set(error, -EINVAL, "\"%.64s\" is not a shape; write %s:%s", text,
				 shape->family->name, shape->family->usage);
	if (lids > FABRIC_MAX_LID)
		return error_set(error, -E2BIG,
				 "\"%.64s\" has more than 49,151 switches and hosts, the limit of "
				 "a subnet",
				 text);
	return 0;
}

static uint32_t node_add(struct shape_maker *maker, enum node_kind kind, uint64_t guid,
			 const char *name)
{
	int node = maker->status ?: draft_node(&maker->draft, kind, guid, name, maker->error);

	if (node < 0)
		maker->status = node;
	else
		maker->draft.nodes.items[node].guid_made_up = true;
	return node;
}

void shape_add_switch(struct shape_maker *maker, uint32_t port_count, const char *format, ...)
{
	struct draft_end last = { .number = port_count };
	char name[128];
	va_list list;

	va_start(list, format);
	vsnprintf(name, sizeof(name), format, list);
	va_end(list);
	last.node =
		node_add(maker, NODE_SWITCH, SWITCH_GUIDS + (maker->draft.nodes.count << 8), name);
	maker->status = maker->status ?: draft_reach(&maker->draft, last, maker->error);
}

void shape_add_cable(struct shape_maker *maker, uint32_t a, uint32_t a_port, uint32_t b,
		     uint32_t b_port)
{
	if (!maker->status)
		maker->status = draft_cable(&maker->draft, (struct draft_end){ a, a_port },
					    (struct draft_end){ b, b_port },
					    (struct link_rate){ 0 }, maker->error);
}

void shape_add_host(struct shape_maker *maker, uint32_t at, uint32_t port, bool internal)
{
	uint64_t index = maker->host_count++;
	char name[32];

	snprintf(name, sizeof(name), "host%u", (unsigned int)index);
	shape_add_cable(maker, at, port,
			node_add(maker, NODE_ADAPTER, HOST_GUIDS + (index << 8), name), 1);
	if (!maker->status)
		draft_port(&maker->draft, (struct draft_end){ at, port })->internal = internal;
}

void shape_route_hosts(struct fabric *fabric, node_id from)
{
	const uint8_t *to_switches = shape_to_switches(fabric, from);
	uint8_t *to_hosts = shape_to_hosts(fabric, from);

	vector_for_each(host, &fabric->endpoints) {
		const struct fabric_port *last =
			fabric_port(fabric, fabric_port(fabric, *host)->peer);

		*to_hosts++ = last->node == from ? last->number : to_switches[last->node];
	}
}

int shape_make_lanes(struct fabric *fabric)
{
	vector_for_each(node, &fabric->nodes) {
		node->lanes = arena_array(&fabric->arena, fabric_lanes_size(node), 1);
		if (!node->lanes)
			return -ENOMEM;
	}
	return 0;
}

static int tables_fill(const struct shape *shape, struct fabric *fabric)
{
	for (node_id i = 0; i < fabric->nodes.count - fabric->endpoints.count; i++)
		if (!fabric_make_table(fabric, i))
			return -ENOMEM;
	return shape->family->route(shape, fabric);
}

int shape_build(const char *text, struct fabric *fabric, struct error *error)
{
	struct shape_maker maker = { .error = error };
	struct shape shape;
	int status = shape_parse(text, &shape, error);

	if (status)
		return status;
	draft_init(&maker.draft, fabric);
	shape.family->cable(&shape, &maker);
	status = maker.status ?: draft_assign_lids(&maker.draft, error);
	status = status ?: draft_finish(&maker.draft, error);
	draft_free(&maker.draft);
	if (status)
		return error_prefix(error, status, "%s", text);
	fabric->shape = arena_string(&fabric->arena, text);
	return !fabric->shape || tables_fill(&shape, fabric) ? error_no_memory(error) : 0;
}
