// SPDX-License-Identifier: MIT
/*
 * opensm-subnet.lst, and ibdiagnet's .lst: a line for each cable, with every number in hexadecimal.
 *
 *   { SW Ports:24 SystemGUID:... NodeGUID:... PortGUID:... VenID:... {leaf1} LID:0003 PN:10 }
 *   { CA Ports:02 ... {node1 HCA-1} LID:0007 PN:01 } PHY=4x LOG=ACT SPD=25
 */
#include "fabric/format.h"

static bool kind_scan(const char **at, enum node_kind *kind)
{
	if (scan_words(at, "{ sw"))
		*kind = NODE_SWITCH;
	else if (scan_words(at, "{ ca"))
		*kind = NODE_ADAPTER;
	else if (scan_words(at, "{ rt"))
		*kind = NODE_ROUTER;
	else
		return false;
	scan_words(at, "-sm");
	return true;
}

static bool subnet_list_begins(const char *line)
{
	enum node_kind kind;

	return kind_scan(&line, &kind) && scan_begins(line, "ports:");
}

static bool field_scan(const char **at, const char *name, uint64_t *value)
{
	return scan_past(at, name) && scan_hex(at, value);
}

/* A description can hold braces, so it ends at the one that a LID and a port follow. */
static bool place_scan(const char **at, char *description, uint64_t *lid, uint64_t *number)
{
	const char *open = strchr(*at, '{');

	for (const char *close = open; close && (close = strchr(close + 1, '}'));) {
		*at = close;
		if (scan_words(at, "} lid:") && scan_hex(at, lid) && scan_words(at, "pn:") &&
		    scan_hex(at, number) && scan_words(at, "}")) {
			scan_copy(description, open + 1, close);
			return true;
		}
	}
	return false;
}

static int end_read(struct reading *reading, const char **at, struct draft_end *end)
{
	uint64_t ports, node_guid, port_guid, lid, number;
	char description[SCAN_TEXT_SIZE];
	struct draft *draft = &reading->draft;
	enum node_kind kind;
	int node, status;

	if (!kind_scan(at, &kind) || !field_scan(at, "ports:", &ports) ||
	    !field_scan(at, "nodeguid:", &node_guid) || !field_scan(at, "portguid:", &port_guid) ||
	    !place_scan(at, description, &lid, &number) || (ports | number) > UINT16_MAX)
		return reading_refuse(reading, "a cable");
	node = draft_node(draft, kind, node_guid, description, reading->error);
	if (node < 0)
		return reading_blame(reading, node);
	*end = (struct draft_end){ node, number };
	status = draft_reach(draft, (struct draft_end){ node, ports }, reading->error);
	return reading_blame(
		reading, status ?: draft_identify(draft, *end, port_guid, lid, 0, reading->error));
}

static int cable_read(struct reading *reading, const char *at)
{
	struct draft_end a = { 0 }, b = { 0 };
	uint32_t width = 0;
	int status = end_read(reading, &at, &a) ?: end_read(reading, &at, &b);

	if (status)
		return status;
	if (scan_words(&at, "phy="))
		scan_decimal(&at, &width);
	if (!scan_past(&at, "spd="))
		at = "";
	return reading_blame(reading, draft_cable(&reading->draft, a, b,
						  link_rate_make(width, at, strcspn(at, " \t")),
						  reading->error));
}

static int subnet_list_read(struct reading *reading)
{
	const char *line;
	int status;

	while ((status = reading_next(reading, &line)) > 0)
		if (scan_begins(line, "{") && (status = cable_read(reading, line)))
			break;
	return status;
}

const struct format format_subnet_list = {
	.name = "OpenSM's subnet list",
	.begins = subnet_list_begins,
	.read = subnet_list_read,
};
