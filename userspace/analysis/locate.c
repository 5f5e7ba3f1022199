// SPDX-License-Identifier: MIT
#include "analysis/locate.h"

#include <endian.h>
#include <errno.h>

#include "fabric/part.h"

#define GID_SIZE 16

const char *locate_host_name(const struct fabric *fabric, port_id port)
{
	return fabric_owner(fabric, port)->host ?: fabric_owner(fabric, port)->name;
}

static int locator_add(struct locator *locator, node_id id)
{
	const struct fabric_node *node = fabric_node(locator->fabric, id);

	locator->starts[id] = (uint32_t)locator->by_host.count;
	for (port_id port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (fabric_port(locator->fabric, port)->peer != FABRIC_NONE &&
		    vector_push(&locator->by_host, port))
			return -ENOMEM;
	return 0;
}

int locator_init(struct locator *locator, const struct fabric *fabric)
{
	*locator = (struct locator){ .fabric = fabric,
				     .starts = calloc(fabric->nodes.count + 1, sizeof(uint32_t)) };
	if (!locator->starts)
		return -ENOMEM;
	vector_for_each(node, &fabric->by_host)
		if (locator_add(locator, *node))
			return -ENOMEM;
	for (node_id id = 0; id < fabric->nodes.count; id++)
		if (fabric_node(fabric, id)->kind == NODE_ADAPTER &&
		    !fabric_node(fabric, id)->host && locator_add(locator, id))
			return -ENOMEM;
	return 0;
}

void locator_free(struct locator *locator)
{
	vector_free(&locator->by_host);
	free(locator->starts);
	locator->starts = NULL;
}

size_t locate_host(const struct locator *locator, const char *name, const port_id **ports)
{
	const struct fabric *fabric = locator->fabric;
	const port_id *listed = locator->by_host.items;
	size_t first, count = 1;
	struct part part;
	port_id port;

	if (part_find(fabric, name, &part, NULL))
		return 0;
	port = part_endpoint(fabric, &part, FABRIC_NONE);
	if (port == FABRIC_NONE)
		return 0;
	for (first = locator->starts[fabric_port(fabric, port)->node]; listed[first] != port;)
		first++;
	while (first + count < locator->by_host.count &&
	       part_has_port(fabric, &part, listed[first + count]))
		count++;
	*ports = &listed[first];
	return count;
}

static port_id locate_gid(const struct fabric *fabric, ProtobufCBinaryData gid)
{
	uint64_t guid;
	port_id port;

	if (gid.len != GID_SIZE)
		return FABRIC_NONE;
	port = fabric_port_by_gid(fabric, gid.data);
	memcpy(&guid, gid.data + GID_SIZE - sizeof(guid), sizeof(guid));
	return port != FABRIC_NONE || !guid ? port : fabric_port_by_guid(fabric, be64toh(guid));
}

/* Those of a cable list or of topology.conf are made up, and a dump's would match by chance. */
static bool port_lid_is_real(const struct fabric *fabric, port_id port)
{
	return fabric->shape || !fabric_owner(fabric, port)->guid_made_up;
}

/* Among the ports of its own host, where names and LIDs mean something. */
static port_id locate_among(const struct fabric *fabric, const port_id *ports, size_t count,
			    const Vernier__Port *port)
{
	for (size_t i = 0; i < count; i++) {
		const struct fabric_node *owner = fabric_owner(fabric, ports[i]);

		if (owner->device && (!strcmp(owner->device, port->interface) ||
				      (!strcmp(owner->device, port->device) &&
				       fabric_port(fabric, ports[i])->number == port->number)))
			return ports[i];
	}
	for (size_t i = 0; port->lid && i < count; i++)
		if (fabric_port(fabric, ports[i])->lid == port->lid &&
		    port_lid_is_real(fabric, ports[i]))
			return ports[i];
	/* A real GUID that differs is another adapter, such as that of a storage network. */
	if (count != 1 || (port->guid && !fabric_owner(fabric, ports[0])->guid_made_up))
		return FABRIC_NONE;
	return ports[0];
}

port_id locate_port(const struct locator *locator, const char *host, const Vernier__Port *port)
{
	static const Vernier__Port unknown = VERNIER__PORT__INIT;
	const struct fabric *fabric = locator->fabric;
	port_id found = FABRIC_NONE;
	const port_id *ports = NULL;
	size_t count;

	port = port ?: &unknown;
	if (port->guid)
		found = fabric_port_by_guid(fabric, port->guid);
	for (size_t i = 0; found == FABRIC_NONE && i < port->n_gids; i++)
		found = locate_gid(fabric, port->gids[i]);
	if (found != FABRIC_NONE)
		return found;
	count = locate_host(locator, host, &ports);
	return locate_among(fabric, ports, count, port);
}

port_id locate_peer(const struct locator *locator, port_id local, const Vernier__Peer *peer)
{
	const struct fabric *fabric = locator->fabric;
	port_id found = peer ? locate_gid(fabric, peer->gid) : FABRIC_NONE;

	if (found != FABRIC_NONE || !peer || !peer->lid || local == FABRIC_NONE ||
	    !port_lid_is_real(fabric, local))
		return found;
	return fabric_port_by_lid(fabric, fabric_port(fabric, local)->subnet, peer->lid);
}
