/* SPDX-License-Identifier: MIT */
/* A file format is one of these, in its own file, and a row in read.c. */
#ifndef FABRIC_FORMAT_H
#define FABRIC_FORMAT_H

#include "core/lines.h"
#include "fabric/draft.h"
#include "fabric/scan.h"

/* What lasts over all the files of one --topology or --routes. */
struct reading {
	struct fabric *fabric;
	struct draft draft; /* while the topology is read */
	struct lines *lines;
	struct error *error;
	size_t used_count; /* of the tables and the like that were about nodes of the fabric */
	bool lacks_lids;
	bool lids_compared;
	bool has_tables;
	VECTOR(char) joined;
};

struct format {
	const char *name;
	bool holds_routes; /* else a topology */
	/* Whether this format's first useful line can look like @line, and no other's. */
	bool (*begins)(const char *line);
	/* Read from that line to the end of the file. */
	int (*read)(struct reading *reading);
};

extern const struct format format_cable_list;
extern const struct format format_ibnetdiscover;
extern const struct format format_slurm;
extern const struct format format_static_routes;
extern const struct format format_subnet_list;
extern const struct format format_tables;

/* lines_next() for a tool's output, which mends a line that one of its warnings broke in two. */
int reading_next(struct reading *reading, const char **line);

/* The present line should be a @what, and is not. Returns -EINVAL. */
int reading_refuse(const struct reading *reading, const char *what);

/* A warning about the present line. */
void reading_warn(const struct reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

/* Add the present place to the message where @status is a failure. Returns @status. */
static inline int reading_blame(const struct reading *reading, int status)
{
	return status < 0 ? lines_blame(reading->lines, status, reading->error) : status;
}

/* Before keeping a unicast table: the first drops those that a shape or a snapshot brought. */
void reading_replace_tables(struct reading *reading);

/* The node with @guid as its own or as a port's, or FABRIC_NONE. */
node_id reading_find_node(const struct reading *reading, uint64_t guid);

#endif
