// SPDX-License-Identifier: MIT
/* A port's addresses, by which a reader finds this process as another's far end. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#include "preload/verbs.h"

/* A table has up to 1,024 entries, nearly all empty, and the kernel fills the lowest free one. */
#define GID_GAP 64
#define MAX_GIDS 1024

/* Not wrapped: declared for their types. */
int ibv_query_port(struct verbs_context_head *context, uint8_t port,
		   struct verbs_port_attr *attributes);
int ibv_query_gid(struct verbs_context_head *context, uint8_t port, int index, void *gid);
uint64_t ibv_get_device_guid(void *device);

void verbs_port_read_gid(const struct verbs_context *context, uint8_t number, int index,
			 uint8_t *gid)
{
	typeof(ibv_query_gid) *query = VERBS_NEXT(ibv_query_gid);
	uint64_t halves[2];

	if (query && !query(context->object, number, index, halves))
		memcpy(gid, halves, sizeof(halves));
}

static uint64_t gid_half(const uint8_t *gid, size_t half)
{
	uint64_t value;

	memcpy(&value, gid + half * sizeof(value), sizeof(value));
	return be64toh(value);
}

static bool port_has_gid(const struct segment_port *port, const uint8_t *gid)
{
	for (uint32_t i = 0; i < port->gid_count; i++)
		if (!memcmp(port->gids[i], gid, VERNIER_GID_SIZE))
			return true;
	return false;
}

static void port_read_gids(struct segment_port *port, const struct verbs_context *context,
			   int count, bool ethernet)
{
	for (int index = 0, end = 0; index < count && index < end + GID_GAP; index++) {
		uint8_t gid[VERNIER_GID_SIZE] = { 0 };

		verbs_port_read_gid(context, port->number, index, gid);
		/* An unused entry of InfiniBand has the subnet's prefix. */
		if (!gid_half(gid, 1) && (!ethernet || !gid_half(gid, 0)))
			continue;
		end = index + 1;
		if (!port_has_gid(port, gid))
			memcpy(port->gids[port->gid_count++], gid, sizeof(gid));
	}
}

/* As the daemon describes it, so that both name one port. Returns whether it is Ethernet. */
static bool port_describe(struct segment_port *port, const struct verbs_context *context)
{
	typeof(ibv_query_port) *query = VERBS_NEXT(ibv_query_port);
	typeof(ibv_get_device_guid) *device_guid = VERBS_NEXT(ibv_get_device_guid);
	char *device = verbs_pointer(context->object->device);
	struct verbs_port_attr attributes = { 0 };
	bool ethernet;

	snprintf(port->device, sizeof(port->device), "%s", device + VERBS_DEVICE_NAME_OFFSET);
	if (!query || query(context->object, port->number, &attributes))
		return false;
	ethernet = attributes.link_layer == VERBS_LINK_ETHERNET;
	snprintf(port->link_layer, sizeof(port->link_layer), ethernet ? "Ethernet" : "InfiniBand");
	port_read_gids(port, context, (int)min_u64(attributes.gid_count, MAX_GIDS), ethernet);
	if (!ethernet) {
		port->lid = attributes.lid;
		port->lmc = attributes.lmc;
	}
	if (!ethernet && port->gid_count) {
		port->subnet_prefix = gid_half(port->gids[0], 0);
		port->guid = gid_half(port->gids[0], 1);
	} else if (device_guid) {
		port->guid = be64toh(device_guid(device));
	}
	return ethernet;
}

struct verbs_port verbs_port_get(struct verbs_context *context, uint8_t number)
{
	struct segment_port *record;
	struct verbs_port port;

	lock_take(&verbs_lock);
	port = context->ports[number];
	lock_release(&verbs_lock);
	if (port.known || !number)
		return port;
	record = calloc(1, sizeof(*record) + MAX_GIDS * sizeof(record->gids[0]));
	if (!record)
		return port;
	record->number = number;
	port.known = true;
	port.ethernet = port_describe(record, context);
	port.reference =
		process_intern(SEGMENT_PORT, record,
			       sizeof(*record) + record->gid_count * sizeof(record->gids[0]));
	free(record);
	lock_take(&verbs_lock);
	context->ports[number] = port;
	lock_release(&verbs_lock);
	return port;
}
