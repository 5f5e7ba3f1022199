/* SPDX-License-Identifier: MIT */
/*
 * A topology while it is being read: nodes and cables come in any order, and again.
 * draft_finish() lays it out as a struct fabric. A draft's node numbers are its own.
 */
#ifndef FABRIC_DRAFT_H
#define FABRIC_DRAFT_H

#include "fabric/fabric.h"
#include "fabric/rate.h"

#define DRAFT_MAX_NODES (1 << 20)
#define DRAFT_MAX_PORTS (1 << 23) /* of all nodes together */

struct draft_end {
	uint32_t node;
	uint32_t number;
};

struct draft_port {
	uint64_t guid;
	struct draft_end peer; /* its number is 0 without a cable */
	struct link_rate rate;
	const char *name; /* or NULL */
	uint16_t lid;
	uint8_t lmc;
	bool only_sends;
	bool internal;
};

struct draft_node {
	uint64_t guid;
	enum node_kind kind;
	bool guid_made_up;
	bool names_ports;
	const char *description;
	const char *name; /* where the source has settled on one; else NULL */
	const char *host; /* where the source says, and not only the description; else NULL */
	const char *device;
	VECTOR(struct draft_port) ports; /* by number, from 0 */
};

struct draft_address {
	uint8_t gid[16];
	struct draft_end end;
};

struct draft {
	struct fabric *fabric; /* empty; it takes the strings and the warnings */
	VECTOR(struct draft_node) nodes;
	VECTOR(struct draft_address) addresses;
	struct map by_guid;
	size_t port_count;
};

void draft_init(struct draft *draft, struct fabric *fabric);
void draft_free(struct draft *draft);

/* The number of the node with @guid, or FABRIC_NONE. */
uint32_t draft_find(const struct draft *draft, uint64_t guid);

/* These return a negative errno for a failure, and the caller adds the place to the message. */

/* The number of the node with @guid, added if need be. A @description replaces an empty one. */
int draft_node(struct draft *draft, enum node_kind kind, uint64_t guid, const char *description,
	       struct error *error);

/* The same for a node known only by @name, in any letter case. Its GUID is made up from that. */
int draft_named_node(struct draft *draft, enum node_kind kind, const char *name,
		     struct error *error);

/* Give @node another GUID, unless that is some other node's. It is still found by the old one. */
int draft_change_guid(struct draft *draft, uint32_t node, uint64_t guid, struct error *error);

/* Give the node a port of that number at least, so that draft_port() may be called. */
int draft_reach(struct draft *draft, struct draft_end end, struct error *error);

static inline struct draft_port *draft_port(const struct draft *draft, struct draft_end end)
{
	return &draft->nodes.items[end.node].ports.items[end.number];
}

/*
 * Note a port's GUID, LID and LMC, each unless it is 0. For a switch they go to port 0.
 * A LID that is not a unicast one counts as none.
 */
int draft_identify(struct draft *draft, struct draft_end end, uint64_t guid, uint64_t lid,
		   uint64_t lmc, struct error *error);

/* Call the port @name, which must be one that draft_is_port_name() takes. */
int draft_name_port(struct draft *draft, struct draft_end end, const char *name,
		    struct error *error);

/* "swp7", "Eth1/7", "et-0/0/7:1" or "1/1/7", but not the date that a spreadsheet makes of "1/7". */
bool draft_is_port_name(const char *text);

/* For messages: port 7 of "leaf1". */
#define DRAFT_END_SIZE 336
const char *draft_end_text(const struct draft *draft, struct draft_end end,
			   char text[DRAFT_END_SIZE]);
#define draft_end_string(draft, end) draft_end_text(draft, end, (char[DRAFT_END_SIZE]){ 0 })

/* The same cable may come again, from either end. Another on one of its ports is an error. */
int draft_cable(struct draft *draft, struct draft_end a, struct draft_end b, struct link_rate rate,
		struct error *error);

/* For sources without LIDs: number the adapters' cabled ports from 1, and then the switches. */
int draft_assign_lids(struct draft *draft, struct error *error);

/* Fill in the fabric, with its links, subnets, indexes and names. */
int draft_finish(struct draft *draft, struct error *error);

/* The numbers of the nodes in the fabric's order, to be freed; NULL when out of memory. */
uint32_t *draft_order(const struct draft *draft);

#endif
