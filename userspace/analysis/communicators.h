/* SPDX-License-Identifier: MIT */
/* Communicators by number. Those of one world that agree in members and name are one. */
#ifndef ANALYSIS_COMMUNICATORS_H
#define ANALYSIS_COMMUNICATORS_H

#include "analysis/names.h"
#include "core/vernier.pb-c.h"

/* 0 is none. */
typedef uint32_t communicator_id;

/* World ranks first, first + stride, ... Those from RANKS_MAX on stand for strangers. */
struct member_run {
	uint32_t first;
	uint32_t count;
	int32_t stride;
	name_id world;
};

struct communicator {
	uint32_t job;
	name_id world;
	name_id name;
	/* The same for all with these members, whatever their name or, in an inter, their side. */
	uint64_t members_hash;
	uint64_t size; /* of the local group */
	const struct member_run *runs;
	size_t local_run_count;
	size_t run_count; /* those of the remote group follow */
};

/* All zero is empty. */
struct communicators {
	struct map ids;
	VECTOR(struct communicator) table;
	struct arena arena;
	bool failed; /* out of memory: some communicator was given 0 */
};

/* @world is that of the process which recorded @message. */
communicator_id communicators_add(struct communicators *communicators, struct names *names,
				  uint32_t job, name_id world,
				  const Vernier__Communicator *message);

/* Valid until the next is added. For 0, one with no name and no members. */
const struct communicator *communicators_get(const struct communicators *communicators,
					     communicator_id id);

/* In their own order: "0-3,7", "0-6:2" for every second, "0-1|2-3" for two groups. Or NULL. */
const char *communicator_format_members(const struct communicator *communicator,
					struct arena *arena);

void communicators_free(struct communicators *communicators);

#endif
