// SPDX-License-Identifier: MIT
#include "analysis/locate.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>

#include "analysis/order.h"

#define GID_SIZE 16

const char *locate_host_name(const struct fabric *fabric, port_id port)
{
	return fabric_owner(fabric, port)->host ?: fabric_owner(fabric, port)->name;
}

/* Up to the domain. An address such as "10.0.1.2" has none. */
static size_t short_length(const char *name)
{
	return name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name);
}

static int short_compare(const char *a, const char *b)
{
	size_t a_length = short_length(a), b_length = short_length(b);

	return strncasecmp(a, b, min_u64(a_length, b_length)) ?: compare_u64(a_length, b_length);
}

static int endpoint_compare(const void *left, const void *right, void *fabric)
{
	port_id a = *(const port_id *)left, b = *(const port_id *)right;
	const char *a_host = locate_host_name(fabric, a), *b_host = locate_host_name(fabric, b);
	int order = short_compare(a_host, b_host) ?: strcasecmp(a_host, b_host);

	order = order ?: strverscmp(fabric_owner(fabric, a)->device ?: "",
				    fabric_owner(fabric, b)->device ?: "");
	return order ?: compare_u64(a, b);
}

int locator_init(struct locator *locator, const struct fabric *fabric)
{
	*locator = (struct locator){ .fabric = fabric };
	vector_for_each(port, &fabric->endpoints)
		if (fabric_owner(fabric, *port)->kind == NODE_ADAPTER &&
		    vector_push(&locator->by_host, *port))
			return -ENOMEM;
	vector_sort(&locator->by_host, endpoint_compare, fabric);
	return 0;
}

void locator_free(struct locator *locator)
{
	vector_free(&locator->by_host);
}

static const char *locator_host_at(const struct locator *locator, size_t position)
{
	return locate_host_name(locator->fabric, locator->by_host.items[position]);
}

/* The positions from @first up to @end, of the hosts that are @name but for their domain. */
static void locator_search(const struct locator *locator, const char *name, size_t *first,
			   size_t *end)
{
	size_t low = 0, high = locator->by_host.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (short_compare(locator_host_at(locator, middle), name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < locator->by_host.count && !short_compare(locator_host_at(locator, high), name))
		high++;
	*first = low;
	*end = high;
}

static size_t locate_guid_text(const struct locator *locator, const char *text,
			       const port_id **ports)
{
	const struct fabric *fabric = locator->fabric;
	size_t first, end;
	port_id port;
	char *rest;

	if (!isxdigit((unsigned char)*text) || (strncasecmp(text, "0x", 2) && strlen(text) != 16))
		return 0;
	port = fabric_port_by_guid(fabric, strtoull(text, &rest, 16));
	if (*rest || port == FABRIC_NONE)
		return 0;
	for (locator_search(locator, locate_host_name(fabric, port), &first, &end); first < end;
	     first++) {
		*ports = &locator->by_host.items[first];
		if (**ports == port)
			return 1;
	}
	return 0;
}

size_t locate_host(const struct locator *locator, const char *name, const port_id **ports)
{
	size_t first, end, exact = 0;
	const char *host;

	locator_search(locator, name, &first, &end);
	if (first == end)
		return locate_guid_text(locator, name, ports);
	for (size_t i = end; i-- > first;) {
		if (!strcasecmp(locator_host_at(locator, i), name)) {
			*ports = &locator->by_host.items[i];
			exact++;
		}
	}
	if (exact)
		return exact;
	/* Two domains that differ are two hosts. */
	host = locator_host_at(locator, first);
	if (strcasecmp(host, locator_host_at(locator, end - 1)) ||
	    (name[short_length(name)] && host[short_length(host)]))
		return 0;
	*ports = &locator->by_host.items[first];
	return end - first;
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

/* Among the ports of its own host, where names and LIDs mean something. */
static port_id locate_among(const struct fabric *fabric, const port_id *ports, size_t count,
			    const Vernier__Port *port)
{
	for (size_t i = 0; i < count; i++) {
		const struct fabric_node *owner = fabric_owner(fabric, ports[i]);

		if (owner->device &&
		    (!strcmp(owner->device, port->interface) ||
		     (!strcmp(owner->device, port->device) &&
		      fabric_port(fabric, ports[i])->number == port->number)))
			return ports[i];
	}
	for (size_t i = 0; port->lid && i < count; i++)
		if (fabric_port(fabric, ports[i])->lid == port->lid)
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

	if (found != FABRIC_NONE || !peer || !peer->lid || local == FABRIC_NONE)
		return found;
	return fabric_port_by_lid(fabric, fabric_owner(fabric, local)->subnet, peer->lid);
}
