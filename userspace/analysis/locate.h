/* SPDX-License-Identifier: MIT */
/*
 * Where in a fabric the hosts, ports and peers of a dump are.
 *
 * The catalog numbers its ports too, with the same type. Every port_id here is the fabric's.
 */
#ifndef ANALYSIS_LOCATE_H
#define ANALYSIS_LOCATE_H

#include "core/vernier.pb-c.h"
#include "fabric/fabric.h"

struct locator {
	const struct fabric *fabric;
	VECTOR(port_id) by_host; /* the endpoints, by host, device and number */
	uint32_t *starts; /* by adapter: the position there of its first */
};

/* Valid while @fabric does not change. Returns 0 or -ENOMEM; free it either way. */
int locator_init(struct locator *locator, const struct fabric *fabric);
void locator_free(struct locator *locator);

/*
 * How many cabled ports of adapters the PART @name has, usually a host; @ports gets the first.
 * A direct shape's switch stands for its host.
 */
size_t locate_host(const struct locator *locator, const char *name, const port_id **ports);

/*
 * A port of @host, which @port describes unless it is NULL: by GUID, GID, the device's name or
 * its LID among that host's ports, or as the host's only one. FABRIC_NONE where none fits.
 */
port_id locate_port(const struct locator *locator, const char *host, const Vernier__Port *port);

/* A peer of the port @local: by GID, else by LID in that port's subnet. Else FABRIC_NONE. */
port_id locate_peer(const struct locator *locator, port_id local, const Vernier__Peer *peer);

/* The host of an endpoint, or where that is unknown its adapter's name. */
const char *locate_host_name(const struct fabric *fabric, port_id port);

#endif
