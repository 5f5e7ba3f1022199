// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include "fabric/tables.h"

/* ibroute writes hexadecimal, and OpenSM decimal. */
static bool lid_scan(const char **at, uint32_t *lid)
{
	uint64_t value;

	if (!scan_0x(at, &value))
		return scan_decimal(at, lid);
	*lid = min_u64(value, UINT16_MAX);
	return true;
}

bool tables_range_scan(const char *at, uint32_t *first, uint32_t *last, uint64_t *guid)
{
	return scan_past(&at, "[") && lid_scan(&at, first) && scan_words(&at, "-") &&
	       lid_scan(&at, last) && scan_past(&at, "guid") && scan_0x(&at, guid);
}

int tables_open(struct tables *tables, int (*line_read)(struct tables *, const char *),
		uint64_t guid, bool must_be_switch)
{
	struct reading *reading = tables->reading;
	int status = unicast_close(tables);

	tables->line_read = line_read;
	tables->record_guid = 0;
	tables->node = reading_find_node(reading, guid);
	tables->port = fabric_port_by_guid(reading->fabric, guid);
	if (tables->node != FABRIC_NONE && must_be_switch &&
	    fabric_node(reading->fabric, tables->node)->kind != NODE_SWITCH)
		tables->node = FABRIC_NONE;
	if (tables->node != FABRIC_NONE)
		reading->used_count++;
	else
		reading_warn(reading,
			     "the topology has no %s 0x%016" PRIx64 "; is it of the same time?",
			     must_be_switch ? "switch" : "node", guid);
	return status ?: 1;
}

static int heading_read(struct tables *tables, const char *line)
{
	int status = unicast_heading(tables, line);

	status = status ?: multicast_heading(tables, line);
	status = status ?: levels_heading(tables, line);
	return status ?: levels_record(tables, line);
}

static bool tables_begins(const char *line)
{
	return heading_read(NULL, line);
}

static int line_read(struct tables *tables, const char *line)
{
	/* Nearly every line is an entry, "0x002a ...", which is no heading. */
	bool is_entry = line[0] == '0' && line[1] == 'x' && strnlen(line, 7) == 7 && line[6] == ' ';
	int status = is_entry ? 0 : heading_read(tables, line);
	uint32_t port;
	uint64_t lid;

	if (status)
		return status < 0 ? status : 0;
	if (tables->line_read)
		return tables->node == FABRIC_NONE ? 0 : tables->line_read(tables, line);
	if (scan_0x(&line, &lid) && lid <= FABRIC_MAX_LID && scan_decimal(&line, &port))
		return lines_error(tables->reading->lines, tables->reading->error,
				   "this entry is in no table; its heading has been lost");
	return 0;
}

static int tables_read(struct reading *reading)
{
	struct tables *tables = calloc(1, sizeof(*tables));
	const char *line;
	int status;

	if (!tables)
		return error_no_memory(reading->error);
	tables->reading = reading;
	while ((status = reading_next(reading, &line)) > 0 && !(status = line_read(tables, line)))
		continue;
	status = status ?: unicast_close(tables);
	fabric_settle_multicast(reading->fabric);
	free(tables);
	return status;
}

const struct format format_tables = {
	.name = "a dump of tables",
	.holds_routes = true,
	.begins = tables_begins,
	.read = tables_read,
};
