// SPDX-License-Identifier: MIT
/*
 * Unicast tables. LIDs are hexadecimal, and ports decimal in spite of their zeros.
 *
 *   ibroute, dump_fts and opensm-lfts.dump            opensm.fdbs
 *   Unicast lids [0x0-0x6a] of switch ... guid 0x...  dump_ucast_routes: Switch 0x...
 *   0x0001 010 : (Switch portguid 0x...: 'leaf1')     0x0001 : 010  : 02   : yes
 *   103 valid lids dumped                             0x0002 : UNREACHABLE
 */
#include <errno.h>
#include <inttypes.h>

#include "fabric/tables.h"

#define LIDS_IN_BLOCK 64
#define PORT_DIGITS 3

static const struct fabric_subnet *subnet_of(const struct tables *tables)
{
	const struct fabric *fabric = tables->reading->fabric;

	return &fabric->subnets.items[fabric_node(fabric, tables->node)->subnet];
}

/* The subnet manager may have given out other LIDs between the two dumps. */
static void lid_compare(struct tables *tables, uint32_t lid, const char *at)
{
	struct reading *reading = tables->reading;
	const struct fabric_port *port;
	uint64_t guid;
	port_id id;

	if (!scan_past(&at, "portguid") || !scan_0x(&at, &guid) || *at != ':')
		return;
	id = fabric_port_by_guid(reading->fabric, guid);
	port = id == FABRIC_NONE ? NULL : fabric_port(reading->fabric, id);
	/* Not every source tells the LMC, and a port can have 128 LIDs from a multiple of their count. */
	if (!port || (port->lid && lid >= port->lid &&
		      lid - port->lid < min_u64(port->lid & -port->lid, 128)))
		return;
	reading_warn(reading,
		     "\"%s\" has LID %u here and %u in the topology; dump both at the same time",
		     fabric_owner(reading->fabric, id)->name, lid, port->lid);
	reading->lids_compared = true;
}

/* Dumps of one table add up where they meet. Otherwise the one that covers more is kept. */
static void table_merge(struct tables *tables, struct forwarding_table *table, uint32_t *from,
			uint32_t *to)
{
	uint32_t first = max_u64(*from, table->known_from), last = min_u64(*to, table->known_to);
	uint32_t end = min_u64(last + 1, table->length);

	if (first < end &&
	    memcmp(table->ports + first, tables->unicast.ports + first, end - first) != 0)
		reading_warn(tables->reading,
			     "the table of \"%s\" differs from that at %s; this one holds",
			     fabric_node(tables->reading->fabric, tables->node)->name,
			     table->origin);
	if (first <= last + 1) {
		*from = min_u64(*from, table->known_from);
		*to = max_u64(*to, table->known_to);
	} else if (*to - *from < table->known_to - table->known_from) {
		*from = table->known_from;
		*to = table->known_to;
	}
}

/* Keep the table, as known up to @to. */
static int table_keep(struct tables *tables, uint32_t to)
{
	const struct unicast_dump *dump = &tables->unicast;
	struct reading *reading = tables->reading;
	bool again = fabric_node(reading->fabric, tables->node)->table.ports;
	struct forwarding_table *table = fabric_make_table(reading->fabric, tables->node);
	uint32_t from = dump->first_lid > 1 ? dump->first_lid : 0, known_from = from, known_to = to;
	struct error origin;

	reading->lids_compared |= dump->entry_count > 0;
	if (!table)
		return error_no_memory(reading->error);
	if (again && to < from)
		return 0;
	if (again)
		table_merge(tables, table, &known_from, &known_to);
	if (from < table->length && from <= to)
		memcpy(table->ports + from, dump->ports + from,
		       min_u64(to + 1, table->length) - from);
	if (again && known_to > to) {
		table->known_from = known_from;
		return 0;
	}
	table->known_from = known_from;
	table->known_to = known_to;
	table->announced_to = dump->last_lid;
	snprintf(origin.text, sizeof(origin.text), "%s:%u", reading->lines->name,
		 dump->line_number);
	table->origin = arena_string(&reading->fabric->arena, origin.text) ?: "";
	return 0;
}

/* A switch drops what is above the top of its table; but a range that was asked for has no top. */
static uint32_t whole_end(const struct unicast_dump *dump)
{
	return dump->first_lid > 1 ? dump->last_lid : FABRIC_MAX_LID;
}

/* @count is how many entries the closing line says there are, or 0. */
static int table_end(struct tables *tables, uint32_t count)
{
	const struct unicast_dump *dump = &tables->unicast;
	const struct fabric_subnet *subnet = subnet_of(tables);

	tables->line_read = NULL;
	if (count > dump->entry_count) {
		reading_warn(tables->reading, "the table has %u of its %u entries",
			     dump->entry_count, count);
		for (uint32_t lid = max_u64(dump->first_lid, 1); lid < subnet->lid_count; lid++)
			if (subnet->port_by_lid[lid] != FABRIC_NONE &&
			    dump->ports[lid] == TABLE_NO_ROUTE)
				return table_keep(tables, lid - 1);
	}
	/* ibroute and dump_fts leave out the last LID where it is the first of a block. */
	if (dump->from_ibroute && dump->last_lid && dump->last_lid % LIDS_IN_BLOCK == 0 &&
	    dump->next_lid <= dump->last_lid)
		return table_keep(tables, dump->last_lid - 1);
	return table_keep(tables, whole_end(dump));
}

/* Seen in the field: from some LID on, every entry repeats that LID. Which is its own? */
static int table_abandon(struct tables *tables, uint32_t lid)
{
	int status;

	reading_warn(tables->reading,
		     "LID 0x%x comes again with another port; the table is unknown from there on",
		     lid);
	tables->unicast.line_number = tables->reading->lines->number;
	status = table_keep(tables, lid - (lid > 0));
	tables->node = FABRIC_NONE;
	return status;
}

static bool port_scan(const struct tables *tables, const char **at, uint32_t *port)
{
	const char *digits;

	scan_words(at, ":");
	digits = scan_skip(*at);
	if (scan_decimal(at, port))
		return *port <= UINT8_MAX && (scan_at_blank(*at) || **at == ':' || **at == '#') &&
		       (*at - digits >= PORT_DIGITS || **at || !tables->reading->lines->unended);
	*port = TABLE_NO_ROUTE;
	return scan_words(at, "unreachable");
}

static int unicast_line(struct tables *tables, const char *at)
{
	struct unicast_dump *dump = &tables->unicast;
	struct reading *reading = tables->reading;
	uint32_t port, count;
	uint64_t lid;

	if (!scan_0x(&at, &lid)) {
		if (!scan_decimal(&at, &count))
			return 0;
		if (scan_words(&at, "valid lids dumped"))
			return table_end(tables, count);
		return scan_words(&at, "lids dumped") ? table_end(tables, 0) : 0;
	}
	if (lid > FABRIC_MAX_LID || !port_scan(tables, &at, &port))
		return reading->lines->unended ? 0 : reading_refuse(reading, "a LID and its port");
	if (lid < dump->next_lid && dump->ports[lid] != port && dump->ports[lid] != TABLE_NO_ROUTE)
		return table_abandon(tables, lid);
	dump->ports[lid] = port;
	dump->next_lid = max_u64(dump->next_lid, lid + 1);
	dump->line_number = reading->lines->number;
	dump->entry_count++;
	if (!reading->lids_compared)
		lid_compare(tables, lid, at);
	return 0;
}

int unicast_close(struct tables *tables)
{
	const struct unicast_dump *dump = &tables->unicast;

	if (tables->line_read != unicast_line || tables->node == FABRIC_NONE)
		return 0;
	if (dump->next_lid > dump->last_lid)
		return table_keep(tables, whole_end(dump));
	return table_keep(tables, dump->next_lid - (dump->next_lid > 0));
}

int unicast_heading(struct tables *tables, const char *line)
{
	bool has_range = scan_begins(line, "unicast lids");
	uint32_t first = 0, last = 0;
	const char *at = line;
	uint64_t guid;
	int status;

	scan_words(&at, "osm_ucast_mgr_");
	if (!has_range && !scan_words(&at, "dump_ucast_routes: switch"))
		return 0;
	if (!tables)
		return 1;
	if (has_range ? !tables_range_scan(at, &first, &last, &guid) : !scan_0x(&at, &guid))
		return tables->reading->lines->unended ?
			       1 :
			       reading_refuse(tables->reading, "the heading of a table");
	status = tables_open(tables, unicast_line, guid, true);
	if (status < 0 || tables->node == FABRIC_NONE)
		return status;
	reading_replace_tables(tables->reading);
	memset(&tables->unicast, 0, offsetof(struct unicast_dump, ports));
	memset(tables->unicast.ports, TABLE_NO_ROUTE, sizeof(tables->unicast.ports));
	tables->unicast.first_lid = min_u64(first, FABRIC_MAX_LID);
	/* opensm.fdbs announces nothing, and has a line for every LID. */
	tables->unicast.last_lid = has_range ? min_u64(last, FABRIC_MAX_LID) :
					       subnet_of(tables)->lid_count - 1;
	tables->unicast.line_number = tables->reading->lines->number;
	tables->unicast.from_ibroute = strcasestr(line, "[0x");
	return 1;
}
