/* SPDX-License-Identifier: MIT */
/* Turning the segments that ended processes have left on this host into dumps. */
#ifndef CTL_COLLECT_SEGMENTS_H
#define CTL_COLLECT_SEGMENTS_H

#include <sys/types.h>

#include "core/dump.h"
#include "core/map.h"
#include "core/vector.h"

struct owned_path {
	char *path;
	uid_t uid;
	size_t count; /* of a directory: the segments that went there */
};

typedef VECTOR(struct owned_path) owned_paths;

enum gather_live {
	GATHER_LIVE_COUNT_ALL, /* without reading them */
	GATHER_LIVE_COUNT, /* those for "only_output" */
	GATHER_LIVE_READ, /* and put what they hold so far into "rest" */
};

/* Fill in the first four members; the rest start as zero. */
struct gathering {
	const char *only_output; /* pass over segments that are not for this directory */
	bool redirect; /* put all into "rest", whichever directory they are for */
	enum gather_live live;
	const char *cluster;

	owned_paths outputs; /* that got dumps; those segments are gone */
	struct dump *rest; /* what had no output that would take it; NULL if nothing */
	owned_paths rest_segments; /* these stay until gathering_release() */
	struct map ended; /* the segments that later passes need not read again */
	size_t live_count;
	size_t watched_count; /* left to the daemon */
	size_t failed_count; /* unreadable; each has had a message */
};

/* One pass over the segments, less those that an earlier one found ended. The counts are those of the last; the rest adds up. */
int gathering_pass(struct gathering *gathering, struct error *error);

/* "rest" is safe in a file: remove its segments. */
void gathering_release(struct gathering *gathering);
void gathering_free(struct gathering *gathering);

/* Add a copy of @path unless it is there. Returns the entry, or NULL. Linear in the count. */
struct owned_path *owned_paths_find(owned_paths *paths, const char *path, uid_t uid);

#endif
