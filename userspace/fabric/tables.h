/* SPDX-License-Identifier: MIT */
/*
 * The dumps of InfiniBand's tables, which may follow each other in one file. A heading
 * opens a section for one node, and the section's reader gets the lines up to the next.
 */
#ifndef FABRIC_TABLES_H
#define FABRIC_TABLES_H

#include "fabric/format.h"

/* A unicast table that is being read. */
struct unicast_dump {
	uint32_t first_lid; /* as its heading announces */
	uint32_t last_lid;
	uint32_t next_lid; /* after the last entry */
	uint32_t entry_count;
	uint32_t line_number; /* of the last entry */
	bool from_ibroute;
	uint8_t ports[FABRIC_MAX_LID + 1];
};

struct tables {
	struct reading *reading;
	/* Reads a line of the open section, if there is one. */
	int (*line_read)(struct tables *tables, const char *line);
	node_id node; /* FABRIC_NONE where the fabric lacks it, and its lines are passed over */
	port_id port;
	uint64_t record_guid; /* of the last line, in a file without headings */
	struct unicast_dump unicast;
};

/* Close the open section, and open one for the node with @guid, which is a switch if it must be. */
int tables_open(struct tables *tables, int (*line_read)(struct tables *, const char *),
		uint64_t guid, bool must_be_switch);

/* Each returns 0 if the line is not its own, else 1, or a negative errno. With NULL it only looks. */
int unicast_heading(struct tables *tables, const char *line);
int multicast_heading(struct tables *tables, const char *line);
int levels_heading(struct tables *tables, const char *at);
int levels_record(struct tables *tables, const char *at);

/* Keep the unicast table that is open, if one is, as a table that has no closing line. */
int unicast_close(struct tables *tables);

/* "lids [0x0-0x6a] of switch Lid 3 guid 0x...", from after its first word. */
bool tables_range_scan(const char *at, uint32_t *first, uint32_t *last, uint64_t *guid);

#endif
