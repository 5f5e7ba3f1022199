// SPDX-License-Identifier: MIT
/* The node name map of infiniband-diags and OpenSM: 0xGUID "name", with "#" comments. */
#include <errno.h>

#include "fabric/format.h"
#include "fabric/names.h"
#include "fabric/read.h"

static bool name_scan(const char *at, char name[SCAN_TEXT_SIZE])
{
	const char *end;

	if (!scan_at_blank(at))
		return false;
	at = scan_skip(at);
	if (*at == '"') {
		end = strchr(++at, '"');
	} else {
		for (end = strchrnul(at, '#'); end > at && strchr(" \t", end[-1]);)
			end--;
	}
	if (end)
		scan_copy(name, at, end);
	return end && end > at;
}

int fabric_parse_names(struct fabric *fabric, struct lines *lines, struct error *error)
{
	struct reading reading = { .fabric = fabric, .lines = lines, .error = error };
	bool found = false;
	int status;

	while ((status = lines_next(lines, error)) > 0) {
		const char *at = lines->text;
		char name[SCAN_TEXT_SIZE];
		uint64_t guid;
		node_id node;

		if (!scan_begins(at, "0x"))
			continue;
		if (!scan_hex(&at, &guid) || !name_scan(at, name))
			return reading_refuse(&reading, "a GUID and a name in quotes");
		found = true;
		/* One map often serves several fabrics. */
		node = reading_find_node(&reading, guid);
		if (node != FABRIC_NONE && names_give(fabric, node, name))
			return error_no_memory(error);
		reading.used_count += node != FABRIC_NONE;
	}
	if (status)
		return status;
	if (!found)
		return error_set(
			error, -EINVAL,
			"%s: found no name; write lines such as 0x0002c90300001234 \"leaf1\"",
			lines->name);
	if (!reading.used_count)
		fabric_warn(fabric, "%s: none of its GUIDs is in this fabric", lines->name);
	return names_settle(fabric) ? error_no_memory(error) : 0;
}

int fabric_read_names(struct fabric *fabric, const char *path, struct error *error)
{
	struct lines lines;
	int status = lines_open(&lines, path, error) ?: fabric_parse_names(fabric, &lines, error);

	lines_close(&lines);
	return status;
}
