// SPDX-License-Identifier: MIT
#include "fabric/read.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "fabric/format.h"

/* How far into a file of a directory to look. OpenSM leaves gigabytes of others there. */
#define MAX_PREAMBLE_LINES 1000
#define TOOL_WARNING "ibwarn: ["

static const struct format *const formats[] = {
	&format_ibnetdiscover, &format_subnet_list, &format_slurm,
	&format_cable_list,    &format_tables,	    &format_static_routes,
};

static const char *const expected[] = {
	[false] = "no topology; give the output of ibnetdiscover, OpenSM's opensm-subnet.lst, "
		  "Slurm's topology.conf, or a CSV with the columns a,a_port,b,b_port",
	[true] = "no routes; give the output of ibroute or dump_fts, OpenSM's dumps, "
		 "or a CSV with the columns switch,destination,port",
};

static int joined_append(struct reading *reading, const char *text, size_t length)
{
	if (reading->joined.count + length > LINES_MAX_BYTES)
		return lines_error(reading->lines, reading->error,
				   "the line is longer than 64 KiB");
	if (vector_reserve(&reading->joined, reading->joined.count + length + 1))
		return error_no_memory(reading->error);
	memcpy(reading->joined.items + reading->joined.count, text, length);
	reading->joined.count += length;
	reading->joined.items[reading->joined.count] = '\0';
	return 1;
}

/* With "2>&1" a warning lands wherever the buffer of standard output happened to end. */
int reading_next(struct reading *reading, const char **line)
{
	struct lines *lines = reading->lines;
	const char *warning;
	int status;

	reading->joined.count = 0;
	do {
		status = lines_next(lines, reading->error);
		if (status <= 0)
			return status;
		*line = lines->text;
		warning = strstr(lines->text, TOOL_WARNING);
		if (!warning && !reading->joined.count)
			return 1;
		status = joined_append(reading, lines->text,
				       warning ? (size_t)(warning - lines->text) : lines->length);
	} while (status > 0 && warning);
	*line = reading->joined.items;
	return status;
}

int reading_refuse(const struct reading *reading, const char *what)
{
	if (reading->lines->unended)
		return lines_error(reading->lines, reading->error,
				   "the file ends in the middle of %s; save it again", what);
	return lines_error(reading->lines, reading->error, "cannot read \"%.100s\" as %s",
			   scan_skip(reading->lines->text), what);
}

void reading_warn(const struct reading *reading, const char *format, ...)
{
	struct error warning;
	va_list list;

	va_start(list, format);
	vsnprintf(warning.text, sizeof(warning.text), format, list);
	va_end(list);
	fabric_warn(reading->fabric, "%s:%u: %s", reading->lines->name, reading->lines->number,
		    warning.text);
}

void reading_replace_tables(struct reading *reading)
{
	if (reading->has_tables)
		return;
	reading->has_tables = true;
	vector_for_each(node, &reading->fabric->nodes)
		node->table = (struct forwarding_table){ 0 };
}

node_id reading_find_node(const struct reading *reading, uint64_t guid)
{
	port_id port = fabric_port_by_guid(reading->fabric, guid);
	node_id node = fabric_node_by_guid(reading->fabric, guid);

	return node != FABRIC_NONE || port == FABRIC_NONE ?
		       node :
		       fabric_port(reading->fabric, port)->node;
}

/*
 * Pass over titles and prompts to the first line of a format of the kind wanted, and leave it
 * in @format. Where there is none, that is a format of the other kind that was seen, or NULL.
 */
static int format_find(struct reading *reading, bool routes, unsigned int max_lines,
		       const struct format **format)
{
	struct lines *lines = reading->lines;
	int status;

	*format = NULL;
	while ((status = lines_next(lines, reading->error)) > 0 && lines->number < max_lines) {
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			if ((*format && formats[i]->holds_routes != routes) ||
			    !formats[i]->begins(lines->text))
				continue;
			*format = formats[i];
			if (formats[i]->holds_routes == routes) {
				lines_unread(lines);
				return 1;
			}
		}
	}
	return status < 0 ? status : 0;
}

static int file_parse(struct reading *reading, bool routes)
{
	const char *name = reading->lines->name;
	const struct format *format;
	int status = format_find(reading, routes, UINT_MAX, &format);

	if (status)
		return status < 0 ? status : format->read(reading);
	if (format)
		return error_set(reading->error, -EINVAL, "%s: this is %s; give it as %s", name,
				 format->name, routes ? "--topology" : "--routes");
	return error_set(reading->error, -EINVAL, "%s: found %s", name, expected[routes]);
}

/* Returns 1 if it was read, or 0 if it is something else. */
static int entry_read(struct reading *reading, const char *path, bool routes)
{
	const struct format *format = NULL;
	struct stat file;
	int status;

	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return 0;
	status = lines_open(reading->lines, path, reading->error);
	status = status ?: format_find(reading, routes, MAX_PREAMBLE_LINES, &format);
	if (status > 0 && format) {
		status = format->read(reading) ?: 1;
	} else if (status < 0) {
		fabric_warn(reading->fabric, "passed over %s", reading->error->text);
		status = 0;
	}
	lines_close(reading->lines);
	return status;
}

static int entry_is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int directory_read(struct reading *reading, const char *directory, bool routes)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, entry_is_visible, versionsort), status = 0;
	bool found = false;

	if (count < 0)
		return error_system(reading->error, -errno, "%s: cannot list", directory);
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX + NAME_MAX + 2];

		snprintf(path, sizeof(path), "%s%s%s", directory,
			 directory[strlen(directory) - 1] == '/' ? "" : "/", entries[i]->d_name);
		if (status >= 0)
			status = entry_read(reading, path, routes);
		found |= status > 0;
		free(entries[i]);
	}
	free(entries);
	if (status >= 0 && !found)
		return error_set(reading->error, -EINVAL, "%s: found %s", directory,
				 expected[routes]);
	return status < 0 ? status : 0;
}

static int path_read(struct reading *reading, const char *path, bool routes)
{
	struct stat file;
	int status;

	if (!stat(path, &file) && S_ISDIR(file.st_mode))
		return directory_read(reading, path, routes);
	status = lines_open(reading->lines, path, reading->error) ?: file_parse(reading, routes);
	lines_close(reading->lines);
	return status;
}

static int topology_finish(struct reading *reading)
{
	struct draft *draft = &reading->draft;

	if (!draft->nodes.count)
		return error_set(reading->error, -EINVAL, "it lists no switch and no host");
	if (reading->lacks_lids) {
		vector_for_each(node, &draft->nodes)
			if (!node->guid_made_up)
				return error_set(reading->error, -EINVAL,
						 "some files name nodes and others give their "
						 "GUIDs; keep one kind");
		if (draft_assign_lids(draft, reading->error))
			return -E2BIG;
		reading->fabric->routing = ROUTING_ADAPTIVE;
	}
	return draft_finish(draft, reading->error);
}

static int routes_finish(struct reading *reading)
{
	if (!reading->used_count)
		return error_set(reading->error, -EINVAL,
				 "none of its routes is for a switch of this topology");
	return 0;
}

/* From @lines where they are open, else from @name. */
static int fabric_fill(struct fabric *fabric, const char *name, struct lines *lines, bool routes,
		       struct error *error)
{
	struct reading reading = { .fabric = fabric, .lines = lines, .error = error };
	int status;

	draft_init(&reading.draft, fabric);
	status = lines->file ? file_parse(&reading, routes) : path_read(&reading, name, routes);
	if (!status) {
		status = routes ? routes_finish(&reading) : topology_finish(&reading);
		if (status)
			error_prefix(error, status, "%s", name);
	}
	draft_free(&reading.draft);
	vector_free(&reading.joined);
	return !status && fabric->arena.failed ? error_no_memory(error) : status;
}

int fabric_read_topology(struct fabric *fabric, const char *path, struct error *error)
{
	return fabric_fill(fabric, path, &(struct lines){ 0 }, false, error);
}

int fabric_read_routes(struct fabric *fabric, const char *path, struct error *error)
{
	return fabric_fill(fabric, path, &(struct lines){ 0 }, true, error);
}

int fabric_parse_topology(struct fabric *fabric, struct lines *lines, struct error *error)
{
	return fabric_fill(fabric, lines->name, lines, false, error);
}

int fabric_parse_routes(struct fabric *fabric, struct lines *lines, struct error *error)
{
	return fabric_fill(fabric, lines->name, lines, true, error);
}
