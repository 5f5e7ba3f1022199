// SPDX-License-Identifier: MIT
/*
 * Service levels and the lanes that they take. OpenSM's two dumps share a heading:
 *
 *   Switch 0x..., base LID 5, "leaf1"
 *   1   2   : 0  1  2 ...      opensm-sl2vl.dump: in, out, and the lane of each level
 *   0x0007 : 1  : 4   : 3      opensm-path-records.dump: LID, level, MTU and rate
 *
 * ibdiagnet's .slvl and .psl files have no heading:
 *
 *   0x0002c90300001000 1 2 0x01 0x23 ...      0x0002c90300002000 7 1
 */
#include <errno.h>

#include "fabric/tables.h"

static int lanes_set(struct tables *tables, uint32_t in, uint32_t out, const uint8_t *lanes)
{
	struct fabric *fabric = tables->reading->fabric;
	const struct fabric_node *node = fabric_node(fabric, tables->node);

	/* OpenSM gives an adapter's as "0 0", under the GUID of the port. */
	if (node->kind != NODE_SWITCH) {
		in = 0;
		out = out ?:
			      tables->port == FABRIC_NONE ?
			      1 :
			      fabric_port(fabric, tables->port)->number;
	}
	if (in > node->port_count || out > node->port_count)
		return 0;
	if (!fabric_make_lanes(fabric, tables->node))
		return error_no_memory(tables->reading->error);
	memcpy(fabric_lanes(node, in, out), lanes, FABRIC_SERVICE_LEVELS);
	return 0;
}

/* For the section's port, or with @whole_node for each port of its adapter. */
static int level_set(struct tables *tables, bool whole_node, uint64_t lid, uint32_t level)
{
	struct fabric *fabric = tables->reading->fabric;
	const struct fabric_node *node = fabric_node(fabric, tables->node);

	if (level >= FABRIC_SERVICE_LEVELS)
		return lines_error(tables->reading->lines, tables->reading->error,
				   "service level %u is above 15", level);
	if (node->kind == NODE_SWITCH)
		return 0;
	for (port_id id = node->first_port; id <= node->first_port + node->port_count; id++) {
		const struct fabric_port *port = fabric_port(fabric, id);
		uint8_t *levels;

		if (port->peer == FABRIC_NONE || (!whole_node && id != tables->port) ||
		    lid >= fabric->subnets.items[port->subnet].lid_count)
			continue;
		levels = fabric_make_service_levels(fabric, id);
		if (!levels)
			return error_no_memory(tables->reading->error);
		levels[lid] = level;
	}
	return 0;
}

static int path_read(struct tables *tables, uint64_t lid, const char *at)
{
	uint32_t numbers[3], count = 0;

	while (count < ARRAY_SIZE(numbers) && scan_words(&at, ":") &&
	       scan_decimal(&at, &numbers[count]))
		count++;
	/* None: unreachable. Two: opensm-peer-paths.dump, which has no level. */
	return count % 2 ? level_set(tables, tables->port == FABRIC_NONE, lid, numbers[0]) : 0;
}

static int levels_line(struct tables *tables, const char *at)
{
	uint8_t lanes[FABRIC_SERVICE_LEVELS];
	uint32_t in, out, lane;
	uint64_t lid;

	if (scan_0x(&at, &lid))
		return path_read(tables, lid, at);
	if (!scan_decimal(&at, &in) || !scan_decimal(&at, &out) || !scan_words(&at, ":"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++) {
		if (!scan_decimal(&at, &lane) || lane > 15)
			return reading_refuse(tables->reading, "two ports and sixteen lanes");
		lanes[i] = lane;
	}
	return lanes_set(tables, in, out, lanes);
}

int levels_heading(struct tables *tables, const char *at)
{
	uint64_t guid;

	if (!scan_words(&at, "switch") && !scan_words(&at, "channel adapter") &&
	    !scan_words(&at, "router"))
		return 0;
	if (!scan_0x(&at, &guid) || !scan_words(&at, ", base lid"))
		return 0;
	return tables ? tables_open(tables, levels_line, guid, false) : 1;
}

static int record_read(struct tables *tables, uint64_t guid, const uint32_t numbers[2],
		       const char *at)
{
	uint8_t lanes[FABRIC_SERVICE_LEVELS];
	uint64_t pair;

	if (scan_at_end(at))
		return level_set(tables,
				 fabric_node(tables->reading->fabric, tables->node)->guid == guid,
				 numbers[0], numbers[1]);
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i += 2) {
		if (!scan_0x(&at, &pair) || pair > UINT8_MAX)
			return reading_refuse(tables->reading,
					      "two ports and eight pairs of lanes");
		lanes[i] = pair >> 4;
		lanes[i + 1] = pair & 0xf;
	}
	return lanes_set(tables, numbers[0], numbers[1], lanes);
}

int levels_record(struct tables *tables, const char *at)
{
	uint32_t numbers[2];
	uint64_t guid;
	int status = 0;

	if (!scan_0x(&at, &guid) || !scan_decimal(&at, &numbers[0]) ||
	    !scan_decimal(&at, &numbers[1]) || !(scan_at_end(at) || scan_begins(at, "0x")))
		return 0;
	if (!tables)
		return 1;
	/* A node that the fabric lacks is worth one warning, not one for each line. */
	if (tables->line_read || guid != tables->record_guid || !guid)
		status = tables_open(tables, NULL, guid, false);
	tables->record_guid = guid;
	if (status >= 0 && tables->node != FABRIC_NONE)
		status = record_read(tables, guid, numbers, at);
	return status < 0 ? status : 1;
}
