/* SPDX-License-Identifier: MIT */
/* The roll call: for each launch whose calls were recorded, what became of its ranks. */
#ifndef ANALYSIS_WORLDS_H
#define ANALYSIS_WORLDS_H

#include "analysis/catalog.h"
#include "analysis/ranges.h"

/* An abort comes first, as it is why the launcher killed the rest. */
enum roll_kind { ROLL_RECORDED, ROLL_MISSING, ROLL_ABORTED, ROLL_KILLED, ROLL_PAUSED, ROLL_COUNT };

struct world {
	uint32_t job;
	name_id name;
	uint32_t size; /* 0 where no rank knew it */
	rank_ranges rolls[ROLL_COUNT];
};

/* By job and name. */
typedef VECTOR(struct world) world_list;

/* Call this once the series have shown who is watched. Returns 0 or -ENOMEM; free either way. */
int worlds_build(world_list *worlds, const struct catalog *catalog);
void worlds_free(world_list *worlds);

static inline bool worlds_lack_ranks(const world_list *worlds)
{
	vector_for_each(world, worlds)
		if (world->rolls[ROLL_MISSING].count)
			return true;
	return false;
}

#endif
