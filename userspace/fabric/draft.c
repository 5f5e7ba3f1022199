// SPDX-License-Identifier: MIT
#include "fabric/draft.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "core/text.h"

#define MAX_LMC 7
#define MAX_DESCRIPTION_BYTES 255
#define MAX_PORT_NAME_BYTES 63
#define DIGITS "0123456789"
/* The bit of an EUI-64 that no vendor's numbers have. */
#define LOCAL_GUID (UINT64_C(0x02) << 56)

struct draft_guid {
	uint64_t key;
	uint32_t node;
};

void draft_init(struct draft *draft, struct fabric *fabric)
{
	*draft = (struct draft){ .fabric = fabric, .by_guid = MAP_OF(struct draft_guid) };
}

void draft_free(struct draft *draft)
{
	vector_for_each(node, &draft->nodes)
		vector_free(&node->ports);
	vector_free(&draft->nodes);
	vector_free(&draft->addresses);
	map_free(&draft->by_guid);
}

/* Without its outer blanks, and safe to print. */
static const char *description_keep(struct draft *draft, const char *text)
{
	size_t length;
	char *copy;

	text += strspn(text, " \t");
	length = strnlen(text, MAX_DESCRIPTION_BYTES);
	while (length && isblank((unsigned char)text[length - 1]))
		length--;
	copy = arena_array(&draft->fabric->arena, length + 1, 1);
	if (copy)
		text_repair(memcpy(copy, text, length));
	return copy;
}

static int node_add(struct draft *draft, enum node_kind kind, uint64_t guid, struct error *error)
{
	struct draft_node node = { .guid = guid, .kind = kind, .description = "" };
	uint32_t number = draft->nodes.count;
	struct draft_guid *entry;

	if (number == DRAFT_MAX_NODES)
		return error_set(error, -E2BIG, "the fabric has more than 1,048,576 nodes");
	if (vector_push(&draft->nodes, node) || !(entry = map_insert(&draft->by_guid, &guid, NULL)))
		return error_no_memory(error);
	entry->node = number;
	return draft_reach(draft, (struct draft_end){ number, 0 }, error) ?: (int)number;
}

uint32_t draft_find(const struct draft *draft, uint64_t guid)
{
	const struct draft_guid *entry = map_find(&draft->by_guid, &guid);

	return entry ? entry->node : FABRIC_NONE;
}

int draft_node(struct draft *draft, enum node_kind kind, uint64_t guid, const char *description,
	       struct error *error)
{
	uint32_t known = draft_find(draft, guid);
	int number = known != FABRIC_NONE ? (int)known : node_add(draft, kind, guid, error);
	struct draft_node *node;

	if (number < 0)
		return number;
	node = &draft->nodes.items[number];
	if ((node->kind == NODE_SWITCH) != (kind == NODE_SWITCH))
		return error_set(error, -EINVAL,
				 "0x%016" PRIx64 " (\"%s\") is given as a switch and as an adapter",
				 guid, node->description);
	if (kind == NODE_AGGREGATOR)
		node->kind = kind;
	if (!*node->description && *description) {
		description = description_keep(draft, description);
		if (!description)
			return error_no_memory(error);
		node->description = description;
	}
	return number;
}

int draft_named_node(struct draft *draft, enum node_kind kind, const char *name,
		     struct error *error)
{
	uint64_t hash = kind == NODE_SWITCH;
	int number;

	if (strlen(name) > MAX_DESCRIPTION_BYTES)
		return error_set(error, -EINVAL, "\"%.32s...\" is longer than 255 bytes", name);
	for (const char *at = name; *at; at++)
		hash = map_mix(map_mix(hash, tolower((unsigned char)*at)), 0);
	/* The low byte is left for the numbers of its ports. */
	number = draft_node(draft, kind, (hash >> 8 & ~UINT64_C(0xff)) | LOCAL_GUID, name, error);
	if (number >= 0)
		draft->nodes.items[number].guid_made_up = true;
	return number;
}

int draft_change_guid(struct draft *draft, uint32_t node, uint64_t guid, struct error *error)
{
	bool added;
	struct draft_guid *entry = map_insert(&draft->by_guid, &guid, &added);

	if (!entry)
		return error_no_memory(error);
	if (!added && entry->node != node)
		return error_set(error, -EINVAL,
				 "0x%016" PRIx64
				 " is given to both \"%s\" and \"%s\"; keep one dump",
				 guid, draft->nodes.items[entry->node].description,
				 draft->nodes.items[node].description);
	entry->node = node;
	draft->nodes.items[node].guid = guid;
	return 0;
}

int draft_reach(struct draft *draft, struct draft_end end, struct error *error)
{
	struct draft_node *node = &draft->nodes.items[end.node];

	if (end.number > FABRIC_MAX_PORTS)
		return error_set(error, -EINVAL, "\"%s\" has port %u, and the limit is 255",
				 node->description, end.number);
	while (node->ports.count <= end.number) {
		if (++draft->port_count > DRAFT_MAX_PORTS)
			return error_set(error, -E2BIG, "the fabric has more than 8,388,608 ports");
		if (vector_push(&node->ports, (struct draft_port){ 0 }))
			return error_no_memory(error);
	}
	return 0;
}

int draft_identify(struct draft *draft, struct draft_end end, uint64_t guid, uint64_t lid,
		   uint64_t lmc, struct error *error)
{
	struct draft_port *port;
	int status;

	if (lmc > MAX_LMC)
		return error_set(error, -EINVAL, "LMC %" PRIu64 " is above 7", lmc);
	status = draft_reach(draft, end, error);
	if (status)
		return status;
	if (draft->nodes.items[end.node].kind == NODE_SWITCH)
		end.number = 0;
	port = draft_port(draft, end);
	port->guid = guid ?: port->guid;
	port->lmc = lmc ?: port->lmc;
	if (lid && lid <= FABRIC_MAX_LID)
		port->lid = lid;
	return 0;
}

bool draft_is_port_name(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	if (text[length] || length > MAX_PORT_NAME_BYTES || !strpbrk(text, DIGITS))
		return false;
	return isalpha((unsigned char)*text) ||
	       (strchr(text, '/') && strspn(text, DIGITS "/:") == length);
}

int draft_name_port(struct draft *draft, struct draft_end end, const char *name,
		    struct error *error)
{
	int status = draft_reach(draft, end, error);

	if (status)
		return status;
	draft->nodes.items[end.node].names_ports = true;
	draft_port(draft, end)->name = arena_string(&draft->fabric->arena, name);
	return draft_port(draft, end)->name ? 0 : error_no_memory(error);
}

const char *draft_end_text(const struct draft *draft, struct draft_end end,
			   char text[DRAFT_END_SIZE])
{
	const struct draft_node *node = &draft->nodes.items[end.node];
	const char *name = end.number < node->ports.count ? draft_port(draft, end)->name : NULL;

	if (name)
		snprintf(text, DRAFT_END_SIZE, "port %s of \"%s\"", name, node->description);
	else
		snprintf(text, DRAFT_END_SIZE, "port %u of \"%s\"", end.number, node->description);
	return text;
}

static int end_plug(struct draft *draft, struct draft_end end, struct draft_end peer,
		    struct link_rate rate, struct error *error)
{
	const struct draft_node *node = &draft->nodes.items[end.node];
	struct draft_port *port = draft_port(draft, end);

	if (!end.number)
		return error_set(error, -EINVAL, "a cable is on port 0 of \"%s\"; ports start at 1",
				 node->description);
	if (port->peer.number && memcmp(&port->peer, &peer, sizeof(peer)) != 0)
		return error_set(error, -EINVAL, "%s already has a cable, to %s",
				 draft_end_string(draft, end), draft_end_string(draft, port->peer));
	port->peer = peer;
	/* Where the two ends disagree, the slower holds. */
	if (!port->rate.bits_per_second ?
		    rate.bits_per_second || rate.width :
		    rate.bits_per_second && rate.bits_per_second < port->rate.bits_per_second)
		port->rate = rate;
	return 0;
}

int draft_cable(struct draft *draft, struct draft_end a, struct draft_end b, struct link_rate rate,
		struct error *error)
{
	if (a.node == b.node && a.number == b.number)
		return error_set(error, -EINVAL, "%s is cabled to itself",
				 draft_end_string(draft, a));
	return draft_reach(draft, a, error)		  ?:
		       draft_reach(draft, b, error)	  ?:
		       end_plug(draft, a, b, rate, error) ?:
							    end_plug(draft, b, a, rate, error);
}

static int node_compare(const void *a, const void *b, void *nodes)
{
	const struct draft_node *x = (struct draft_node *)nodes + *(const uint32_t *)a;
	const struct draft_node *y = (struct draft_node *)nodes + *(const uint32_t *)b;

	if (x->kind != y->kind)
		return x->kind < y->kind ? -1 : 1;
	return (x->guid > y->guid) - (x->guid < y->guid);
}

uint32_t *draft_order(const struct draft *draft)
{
	uint32_t *order = calloc(draft->nodes.count + 1, sizeof(*order));

	if (!order)
		return NULL;
	for (uint32_t i = 0; i < draft->nodes.count; i++)
		order[i] = i;
	qsort_r(order, draft->nodes.count, sizeof(*order), node_compare, draft->nodes.items);
	return order;
}

int draft_assign_lids(struct draft *draft, struct error *error)
{
	uint32_t lid = 0;

	vector_for_each(node, &draft->nodes) {
		for (uint32_t i = 1; node->kind != NODE_SWITCH && i < node->ports.count; i++) {
			struct draft_port *port = &node->ports.items[i];

			if (!port->peer.number)
				continue;
			port->lid = ++lid;
			port->guid = port->guid ?: node->guid + i;
		}
	}
	vector_for_each(node, &draft->nodes)
		if (node->kind == NODE_SWITCH)
			node->ports.items[0].lid = ++lid;
	if (lid > FABRIC_MAX_LID)
		return error_set(
			error, -E2BIG,
			"the fabric has %u switches and host ports, and the limit is 49,151", lid);
	return 0;
}
