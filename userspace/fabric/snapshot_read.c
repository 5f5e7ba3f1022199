// SPDX-License-Identifier: MIT
#include <errno.h>

#include "core/frame.h"
#include "core/message.h"
#include "fabric/draft.h"
#include "fabric/snapshot.h"
#include "fabric/snapshot.pb-c.h"

struct snapshot_reader {
	struct frame_reader frames;
	uint32_t frame_count;
	struct arena arena; /* of the present part */
	struct fabric *fabric;
	struct draft draft;
	bool laid_out;
	struct error *error;
};

static int corrupt(const struct snapshot_reader *reader, const char *what)
{
	return error_set(reader->error, -EBADMSG, "corrupt: %s", what);
}

/* Leaves NULL in @part at the end mark. Frames of kinds that came later are passed over. */
static int part_next(struct snapshot_reader *reader, Stored__Part **part)
{
	struct wire content;
	struct frame frame;
	int status;

	*part = NULL;
	do {
		status = frame_read(&reader->frames, &frame, reader->error);
		if (!reader->frame_count &&
		    (status == -EBADMSG || !status || (status > 0 && frame.kind != FRAME_FABRIC)))
			return error_set(reader->error, -EBADMSG,
					 "not a snapshot of a fabric, or its start is corrupt");
		if (status <= 0)
			return status ?:
					error_set(reader->error, -EBADMSG,
						  "truncated: it has no end mark");
		if (frame.number != reader->frame_count++)
			return corrupt(reader, "a frame is missing");
		if (frame.kind == FRAME_END)
			return 0;
	} while (frame.kind != FRAME_FABRIC);
	arena_free(&reader->arena);
	status = frame_inflate(&reader->frames, &frame, &content, reader->error);
	if (!status)
		*part = message_decode(&stored__part__descriptor, content, &reader->arena, &status,
				       reader->error);
	return status;
}

static int header_next(struct snapshot_reader *reader, const Stored__Header **header)
{
	Stored__Part *part;
	int status = part_next(reader, &part);

	*header = part ? part->header : NULL;
	if (status)
		return status;
	if (*header && (*header)->version > SNAPSHOT_VERSION)
		return error_set(reader->error, -EPROTONOSUPPORT,
				 "snapshot version %u is newer than version %u, which this Vernier "
				 "reads; upgrade it",
				 (*header)->version, SNAPSHOT_VERSION);
	if (!*header || !(*header)->version || (*header)->routing > ROUTING_ADAPTIVE)
		return corrupt(reader, "it has no header");
	return 0;
}

/* NULL for "". The arena remembers a failure. */
static const char *text_keep(const struct snapshot_reader *reader, const char *text)
{
	return *text ? arena_string(&reader->fabric->arena, text) : NULL;
}

static int node_read(struct snapshot_reader *reader, const Stored__Node *from)
{
	struct draft *draft = &reader->draft;
	struct draft_node *node;
	int number, status;

	if (from->kind > NODE_ROUTER)
		return corrupt(reader, "a node is of no known kind");
	number = draft_node(draft, from->kind, from->guid, from->description, reader->error);
	if (number < 0)
		return number;
	node = &draft->nodes.items[number];
	node->guid_made_up = from->guid_made_up;
	node->name = text_keep(reader, from->name);
	if (from->kind == NODE_ADAPTER) {
		node->host = text_keep(reader, from->host);
		node->device = text_keep(reader, from->device);
	}
	status = draft_reach(draft, (struct draft_end){ number, from->port_count }, reader->error);
	for (size_t i = 0; !status && i < from->n_ports; i++) {
		const Stored__Port *port = from->ports[i];
		const struct draft_end end = { number, port->number };

		if (*port->name && !draft_is_port_name(port->name))
			return corrupt(reader, "a port's name is malformed");
		status =
			draft_identify(draft, end, port->guid, port->lid, port->lmc, reader->error);
		if (!status && *port->name)
			status = draft_name_port(draft, end, port->name, reader->error);
	}
	return status;
}

static int end_find(struct snapshot_reader *reader, uint64_t guid, uint32_t number,
		    struct draft_end *end)
{
	*end = (struct draft_end){ draft_find(&reader->draft, guid), number };
	if (end->node == FABRIC_NONE || number >= reader->draft.nodes.items[end->node].ports.count)
		return corrupt(reader, "it refers to a port that it lacks");
	return 0;
}

static int cable_read(struct snapshot_reader *reader, const Stored__Cable *cable)
{
	struct link_rate rate = link_rate_make(cable->width, cable->speed, strlen(cable->speed));
	struct draft_end a, b;
	int status = end_find(reader, cable->a, cable->a_port, &a);

	rate.speed = rate.speed ?: text_keep(reader, cable->speed);
	rate.bits_per_second = cable->bits_per_second;
	status = status ?: end_find(reader, cable->b, cable->b_port, &b);
	status = status ?: draft_cable(&reader->draft, a, b, rate, reader->error);
	if (!status) {
		draft_port(&reader->draft, a)->only_sends = cable->one_way;
		draft_port(&reader->draft, a)->internal = cable->internal;
	}
	return status;
}

static int address_read(struct snapshot_reader *reader, const Stored__Address *from)
{
	struct draft_address address;

	if (from->gid.len != sizeof(address.gid))
		return corrupt(reader, "an address has the wrong size");
	memcpy(address.gid, from->gid.data, sizeof(address.gid));
	if (end_find(reader, from->node, from->port, &address.end))
		return -EBADMSG;
	return vector_push(&reader->draft.addresses, address) ? error_no_memory(reader->error) : 0;
}

static int port_find(const struct snapshot_reader *reader, uint64_t guid, uint32_t number,
		     const struct fabric_port **port)
{
	node_id node = fabric_node_by_guid(reader->fabric, guid);

	if (node == FABRIC_NONE || number > fabric_node(reader->fabric, node)->port_count) {
		corrupt(reader, "it refers to a port that it lacks");
		return -EBADMSG;
	}
	*port = fabric_port(reader->fabric, fabric_node(reader->fabric, node)->first_port + number);
	return 0;
}

static int bytes_read(struct snapshot_reader *reader, uint8_t *to, size_t size,
		      const ProtobufCBinaryData *from, uint8_t highest)
{
	if (!to)
		return error_no_memory(reader->error);
	if (from->len != size)
		return corrupt(reader, "a table has the wrong size");
	for (size_t i = 0; highest < UINT8_MAX && i < size; i++)
		if (from->data[i] > highest && from->data[i] != FABRIC_LEVEL_UNKNOWN)
			return corrupt(reader, "a lane or a level is above 15");
	memcpy(to, from->data, size);
	return 0;
}

static int table_read(struct snapshot_reader *reader, const Stored__Table *from)
{
	struct forwarding_table *table;
	const struct fabric_port *port;

	if (port_find(reader, from->node, 0, &port))
		return -EBADMSG;
	if (fabric_node(reader->fabric, port->node)->kind != NODE_SWITCH ||
	    max_u64(from->known_from, from->known_to) > FABRIC_MAX_LID)
		return corrupt(reader, "a table is impossible");
	table = fabric_make_table(reader->fabric, port->node);
	if (!table)
		return error_no_memory(reader->error);
	table->known_from = from->known_from;
	table->known_to = from->known_to;
	table->announced_to = from->announced_to;
	table->origin = text_keep(reader, from->origin) ?: "";
	return bytes_read(reader, table->ports, table->length, &from->ports, UINT8_MAX);
}

static int lanes_read(struct snapshot_reader *reader, const Stored__Bytes *from)
{
	const struct fabric_port *port;

	if (port_find(reader, from->node, 0, &port))
		return -EBADMSG;
	return bytes_read(reader, fabric_make_lanes(reader->fabric, port->node),
			  fabric_lanes_size(fabric_node(reader->fabric, port->node)), &from->values,
			  15);
}

static int levels_read(struct snapshot_reader *reader, const Stored__Bytes *from)
{
	struct fabric *fabric = reader->fabric;
	const struct fabric_port *port;

	if (port_find(reader, from->node, from->port, &port))
		return -EBADMSG;
	return bytes_read(reader, fabric_make_service_levels(fabric, port - fabric->ports.items),
			  fabric->subnets.items[port->subnet].lid_count, &from->values, 15);
}

static int multicast_read(struct snapshot_reader *reader, const Stored__Multicast *from)
{
	struct multicast_entry entry = { .lid = from->lid };
	const struct fabric_port *port;

	if (port_find(reader, from->node, 0, &port))
		return -EBADMSG;
	if (from->n_ports != ARRAY_SIZE(entry.ports) || entry.lid <= FABRIC_MAX_LID)
		return corrupt(reader, "a multicast entry is impossible");
	entry.node = port->node;
	memcpy(entry.ports, from->ports, sizeof(entry.ports));
	return vector_push(&reader->fabric->multicast, entry) ? error_no_memory(reader->error) : 0;
}

static int counters_read(struct snapshot_reader *reader, const Stored__Counters *from)
{
	size_t count = min_u64(from->n_values, PORT_COUNTERS);
	const struct fabric_port *port;
	struct port_counters *counters;

	if (port_find(reader, from->node, from->port, &port))
		return -EBADMSG;
	counters = fabric_make_counters(reader->fabric, port - reader->fabric->ports.items);
	if (!counters)
		return error_no_memory(reader->error);
	for (size_t i = 0; i < count; i++)
		counters->values[i] = from->values[i];
	counters->known = from->known & ((1U << count) - 1);
	counters->saturated = from->saturated & counters->known;
	return 0;
}

static int layout_ensure(struct snapshot_reader *reader)
{
	if (reader->laid_out)
		return 0;
	reader->laid_out = true;
	return draft_finish(&reader->draft, reader->error);
}

#define items_read(field, function)                             \
	for (size_t i = 0; !status && i < part->n_##field; i++) \
	status = function(reader, part->field[i])

static int part_read(struct snapshot_reader *reader, const Stored__Part *part)
{
	int status = 0;

	if (reader->laid_out && (part->n_nodes || part->n_cables || part->n_addresses))
		return corrupt(reader, "its parts are out of order");
	items_read(nodes, node_read);
	items_read(cables, cable_read);
	items_read(addresses, address_read);
	if (part->n_tables || part->n_lanes || part->n_levels || part->n_multicast ||
	    part->n_counters)
		status = status ?: layout_ensure(reader);
	items_read(tables, table_read);
	items_read(lanes, lanes_read);
	items_read(levels, levels_read);
	items_read(multicast, multicast_read);
	items_read(counters, counters_read);
	return status;
}

static int parts_read(struct snapshot_reader *reader, const Stored__Header *header)
{
	enum fabric_routing routing = header->routing;
	struct fabric *fabric = reader->fabric;
	Stored__Part *part;
	int status;

	fabric->time_ns = header->time_ns;
	fabric->shape = text_keep(reader, header->shape);
	for (size_t i = 0; i < header->n_warnings; i++)
		fabric_warn(fabric, "%s", header->warnings[i]);
	while (!(status = part_next(reader, &part)) && part && !(status = part_read(reader, part)))
		continue;
	status = status ?: layout_ensure(reader);
	fabric->routing = routing;
	return !status && fabric->arena.failed ? error_no_memory(reader->error) : status;
}

static int reader_end(struct snapshot_reader *reader, const char *name, int status)
{
	frame_reader_free(&reader->frames);
	arena_free(&reader->arena);
	draft_free(&reader->draft);
	return status ? error_prefix(reader->error, status, "%s", name) : 0;
}

int snapshot_read(int fd, const char *name, struct fabric *fabric, struct error *error)
{
	struct snapshot_reader reader = { .frames.fd = fd, .fabric = fabric, .error = error };
	const Stored__Header *header;
	int status = header_next(&reader, &header);

	draft_init(&reader.draft, fabric);
	return reader_end(&reader, name, status || !header ? status : parts_read(&reader, header));
}

int snapshot_read_time(int fd, const char *name, uint64_t *time_ns, struct error *error)
{
	struct snapshot_reader reader = { .frames.fd = fd, .error = error };
	const Stored__Header *header;
	int status = header_next(&reader, &header);

	*time_ns = header ? header->time_ns : 0;
	return reader_end(&reader, name, status);
}
