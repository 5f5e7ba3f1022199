// SPDX-License-Identifier: MIT
#include <errno.h>

#include "core/frame.h"
#include "fabric/snapshot.h"
#include "fabric/snapshot.pb-c.h"

#define PART_BYTES (1 << 20) /* a part ends once it has this much */

/* Encoded messages that are joined are one message, so a part grows by one item at a time. */
struct snapshot_writer {
	const struct fabric *fabric;
	struct frame_writer frames;
	VECTOR(uint8_t) content;
	int status;
};

static void part_end(struct snapshot_writer *writer)
{
	struct wire content = { writer->content.items, writer->content.count };

	if (!writer->status && content.size)
		writer->status = frame_write(&writer->frames, FRAME_FABRIC, content);
	writer->content.count = 0;
}

static void part_extend(struct snapshot_writer *writer, const Stored__Part *part)
{
	size_t size = writer->content.count + stored__part__get_packed_size(part);

	writer->status = writer->status ?: vector_reserve(&writer->content, size);
	if (writer->status)
		return;
	stored__part__pack(part, writer->content.items + writer->content.count);
	writer->content.count = size;
	if (size >= PART_BYTES)
		part_end(writer);
}

#define item_write(writer, field, item)                  \
	do {                                             \
		Stored__Part _part = STORED__PART__INIT; \
		typeof(item) _item = (item);             \
		_part.field = &_item;                    \
		_part.n_##field = 1;                     \
		part_extend(writer, &_part);             \
	} while (0)

static char *text_of(const char *text)
{
	return (char *)(text ?: "");
}

static void header_write(struct snapshot_writer *writer)
{
	const struct fabric *fabric = writer->fabric;
	Stored__Header header = STORED__HEADER__INIT;
	Stored__Part part = STORED__PART__INIT;

	header.version = SNAPSHOT_VERSION;
	header.time_ns = fabric->time_ns;
	header.routing = fabric->routing;
	header.shape = text_of(fabric->shape);
	header.warnings = (char **)fabric->warnings.items;
	header.n_warnings = fabric->warnings.count;
	part.header = &header;
	part_extend(writer, &part);
	part_end(writer);
}

static void node_write(struct snapshot_writer *writer, const struct fabric_node *from)
{
	Stored__Port ports[FABRIC_MAX_PORTS + 1], *listed[FABRIC_MAX_PORTS + 1];
	Stored__Node node = STORED__NODE__INIT;

	node.guid = from->guid;
	node.kind = from->kind;
	node.guid_made_up = from->guid_made_up;
	node.description = text_of(from->description);
	node.name = text_of(from->name);
	node.host = text_of(from->host);
	node.device = text_of(from->device);
	node.port_count = from->port_count;
	node.ports = listed;
	for (uint32_t i = 0; i <= from->port_count; i++) {
		const struct fabric_port *port = fabric_port(writer->fabric, from->first_port + i);

		stored__port__init(&ports[i]);
		ports[i].number = i;
		ports[i].name = text_of(fabric_port_name(writer->fabric, from->first_port + i));
		if (!i || from->kind != NODE_SWITCH) {
			ports[i].guid = port->guid;
			ports[i].lid = port->lid;
			ports[i].lmc = port->lmc;
		}
		if (ports[i].guid || ports[i].lid || ports[i].lmc || *ports[i].name)
			listed[node.n_ports++] = &ports[i];
	}
	item_write(writer, nodes, &node);
}

static void cable_write(struct snapshot_writer *writer, const struct fabric_link *link)
{
	const struct fabric *fabric = writer->fabric;
	Stored__Cable cable = STORED__CABLE__INIT;

	cable.a = fabric_owner(fabric, link->ends[0])->guid;
	cable.a_port = fabric_port(fabric, link->ends[0])->number;
	cable.b = fabric_owner(fabric, link->ends[1])->guid;
	cable.b_port = fabric_port(fabric, link->ends[1])->number;
	cable.width = link->width;
	cable.speed = text_of(link->speed);
	cable.bits_per_second = link->bits_per_second;
	cable.one_way = link->one_way;
	cable.internal = link->internal;
	item_write(writer, cables, &cable);
}

static void address_write(struct snapshot_writer *writer, const struct fabric_address *from)
{
	Stored__Address address = STORED__ADDRESS__INIT;

	address.node = fabric_owner(writer->fabric, from->port)->guid;
	address.port = fabric_port(writer->fabric, from->port)->number;
	address.gid = (ProtobufCBinaryData){ sizeof(from->gid), (uint8_t *)from->gid };
	item_write(writer, addresses, &address);
}

static void forwarding_write(struct snapshot_writer *writer, const struct fabric_node *node)
{
	Stored__Table table = STORED__TABLE__INIT;
	Stored__Bytes lanes = STORED__BYTES__INIT;

	table.node = lanes.node = node->guid;
	table.ports = (ProtobufCBinaryData){ node->table.length, node->table.ports };
	table.known_from = node->table.known_from;
	table.known_to = node->table.known_to;
	table.announced_to = node->table.announced_to;
	table.origin = text_of(node->table.origin);
	lanes.values = (ProtobufCBinaryData){ fabric_lanes_size(node), node->lanes };
	if (node->table.ports)
		item_write(writer, tables, &table);
	if (node->lanes)
		item_write(writer, lanes, &lanes);
}

static void port_write(struct snapshot_writer *writer, port_id id)
{
	const struct fabric *fabric = writer->fabric;
	const struct fabric_port *port = fabric_port(fabric, id);
	Stored__Counters counters = STORED__COUNTERS__INIT;
	Stored__Bytes levels = STORED__BYTES__INIT;

	levels.node = counters.node = fabric_owner(fabric, id)->guid;
	levels.port = counters.port = port->number;
	if (fabric->service_levels && fabric->service_levels[id]) {
		levels.values.len = fabric->subnets.items[port->subnet].lid_count;
		levels.values.data = fabric->service_levels[id];
		item_write(writer, levels, &levels);
	}
	if (fabric->counters && fabric->counters[id].known) {
		counters.values = fabric->counters[id].values;
		counters.n_values = PORT_COUNTERS;
		counters.known = fabric->counters[id].known;
		counters.saturated = fabric->counters[id].saturated;
		item_write(writer, counters, &counters);
	}
}

static void multicast_write(struct snapshot_writer *writer, struct multicast_entry *entry)
{
	Stored__Multicast multicast = STORED__MULTICAST__INIT;

	multicast.node = fabric_node(writer->fabric, entry->node)->guid;
	multicast.lid = entry->lid;
	multicast.ports = entry->ports;
	multicast.n_ports = ARRAY_SIZE(entry->ports);
	item_write(writer, multicast, &multicast);
}

int snapshot_write(const struct fabric *fabric, int fd, const char *name, struct error *error)
{
	struct snapshot_writer writer = { .fabric = fabric, .frames.fd = fd };
	int status;

	header_write(&writer);
	vector_for_each(node, &fabric->nodes)
		node_write(&writer, node);
	vector_for_each(link, &fabric->links)
		cable_write(&writer, link);
	vector_for_each(address, &fabric->addresses)
		address_write(&writer, address);
	vector_for_each(node, &fabric->nodes)
		forwarding_write(&writer, node);
	for (port_id port = 0; port < fabric->ports.count; port++)
		port_write(&writer, port);
	vector_for_each(entry, &fabric->multicast)
		multicast_write(&writer, entry);
	part_end(&writer);
	status = writer.status ?: frame_write(&writer.frames, FRAME_END, (struct wire){ 0 });
	frame_writer_free(&writer.frames);
	vector_free(&writer.content);
	return status ? error_system(error, status, "%s: cannot write", name) : 0;
}
