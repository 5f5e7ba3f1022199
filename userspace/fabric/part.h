/* SPDX-License-Identifier: MIT */
/*
 * A PART as people name it: a switch or an adapter by name or GUID, a host, HOST/DEVICE, a
 * port by GUID or address, or PART:PORT. A word that one switch's name alone has will do too.
 */
#ifndef FABRIC_PART_H
#define FABRIC_PART_H

#include "fabric/fabric.h"

/* Owns nothing, and lasts as long as the fabric. */
struct part {
	node_id node; /* the switch, the adapter, or a host's first adapter */
	const node_id *adapters; /* of a host that has several; else NULL */
	size_t node_count;
	port_id port; /* where one port, and so its cable, is meant; else FABRIC_NONE */
};

static inline node_id part_node(const struct part *part, size_t index)
{
	return part->adapters ? part->adapters[index] : part->node;
}

/* Returns 0, -ENOENT, or -EINVAL where @text fits several. Quick for hosts and GUIDs. */
int part_find(const struct fabric *fabric, const char *text, struct part *part,
	      struct error *error);

/* Whether @port is the part's one port, or a port of one of its nodes. */
bool part_has_port(const struct fabric *fabric, const struct part *part, port_id port);

/*
 * The cabled adapter port that @part stands for as the end of a route, or FABRIC_NONE: the
 * first in @subnet, or with FABRIC_NONE in any. A direct shape's switch stands for its host.
 */
port_id part_endpoint(const struct fabric *fabric, const struct part *part, uint32_t subnet);

/* Read "0x" and up to 16 digits, 16 digits alone, or four groups of four with colons. */
bool guid_parse(const char *text, uint64_t *guid);

#endif
