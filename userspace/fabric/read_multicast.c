// SPDX-License-Identifier: MIT
/*
 * Multicast tables. OpenSM lists ports in hexadecimal; ibroute -M marks their columns, or
 * with -n gives masks of sixteen ports each.
 *
 *   opensm.mcfdbs             ibroute -M, dump_fts -M
 *   Switch 0x...              Multicast mlids [0xc000-0xc3ff] of switch ... guid 0x...
 *   0xC000 : 0x001  0x010     0xc000        x     x
 */
#include <errno.h>

#include "fabric/tables.h"

#define LID_AND_GAP "0xc000      "
#define MASK_DIGITS 4

static bool port_add(struct multicast_entry *entry, uint64_t port)
{
	if (port <= FABRIC_MAX_PORTS)
		entry->ports[port / 64] |= UINT64_C(1) << port % 64;
	return port <= FABRIC_MAX_PORTS;
}

static bool list_scan(const char *at, struct multicast_entry *entry)
{
	uint64_t port;

	while (scan_0x(&at, &port))
		if (!port_add(entry, port))
			return false;
	return scan_at_end(at);
}

static bool marks_scan(const char *line, const char *at, struct multicast_entry *entry)
{
	for (; *(at = scan_skip(at)); at++) {
		ptrdiff_t column = at - line - (ptrdiff_t)strlen(LID_AND_GAP);

		if ((*at | 0x20) != 'x' || column < 0 || column % 2 || !port_add(entry, column / 2))
			return false;
	}
	return true;
}

static bool masks_scan(const char *at, struct multicast_entry *entry)
{
	at = scan_skip(at);
	for (uint32_t first = 0; !scan_at_end(at); first += 16, at += MASK_DIGITS) {
		char digits[MASK_DIGITS + 1] = "";
		const char *rest = digits;
		uint64_t mask;

		memcpy(digits, at, strnlen(at, MASK_DIGITS));
		if (!scan_hex(&rest, &mask) || rest != digits + MASK_DIGITS)
			return false;
		for (uint32_t bit = 0; bit < 16; bit++)
			if (mask >> bit & 1 && !port_add(entry, first + bit))
				return false;
	}
	return true;
}

static int multicast_line(struct tables *tables, const char *line)
{
	struct multicast_entry entry = { .node = tables->node };
	struct reading *reading = tables->reading;
	const char *at = line = scan_skip(line);
	uint64_t lid;
	bool valid;

	if (!scan_0x(&at, &lid))
		return 0;
	if (scan_words(&at, ":"))
		valid = list_scan(at, &entry);
	else
		valid = scan_begins(at, "x") ? marks_scan(line, at, &entry) :
					       masks_scan(at, &entry);
	if (!valid || lid <= FABRIC_MAX_LID || lid > UINT16_MAX)
		return reading_refuse(reading, "a multicast LID and its ports");
	entry.lid = lid;
	return fabric_add_multicast(reading->fabric, &entry) ? error_no_memory(reading->error) : 0;
}

int multicast_heading(struct tables *tables, const char *line)
{
	uint32_t first, last;
	uint64_t guid;

	if (scan_words(&line, "multicast mlids")) {
		if (tables && !tables_range_scan(line, &first, &last, &guid))
			return reading_refuse(tables->reading, "the heading of a table");
	} else if (!scan_words(&line, "switch") || !scan_0x(&line, &guid) || !scan_at_end(line)) {
		return 0;
	}
	return tables ? tables_open(tables, multicast_line, guid, true) : 1;
}
