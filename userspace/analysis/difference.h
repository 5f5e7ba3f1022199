/* SPDX-License-Identifier: MIT */
/* What changed between two runs, which may differ in size. Index 0 is before, and 1 after. */
#ifndef ANALYSIS_DIFFERENCE_H
#define ANALYSIS_DIFFERENCE_H

#include "analysis/summary.h"

enum difference_metric { DIFFERENCE_BYTES, DIFFERENCE_TIME };

enum measure_kind {
	MEASURE_VOLUME,
	MEASURE_MESSAGES,
	MEASURE_SIZES,
	MEASURE_PARTNERS,
	MEASURE_RANK_DISTANCE,
	MEASURE_OPERATIONS,
	MEASURE_RUN_TIME,
	MEASURE_CALL_TIME,
	MEASURE_DURATIONS,
	MEASURE_INSTANCES,
	MEASURE_COUNT,
};

struct measure {
	enum measure_kind kind;
	double means[2];
	/* In doublings; for MEASURE_OPERATIONS, the share of messages that became another kind. */
	double distance;
};

enum change_kind { CHANGE_OPERATION, CHANGE_PATTERN, CHANGE_PAIR, CHANGE_COUNT };

struct change {
	uint64_t
		key; /* a name of the difference's; of a pair, its ranks as source << 32 | destination */
	struct bucket amounts[2]; /* messages and bytes, over all ranks */
	struct bucket durations[2]; /* of an operation's timed messages, or a pattern's instances */
	double weight;
};

struct difference {
	Vernier__Layer layer; /* of MPI and SHMEM, the one that differs more */
	Vernier__Layer
		unmatched; /* one of those two that has messages, and only one run observed */
	bool coarsened; /* the runs have other buckets, so only the edges that they share count */
	uint64_t ranks[2]; /* recorded ones, or processes where there are none; not 0 */
	VECTOR(struct measure) measures; /* those that both runs have, the largest distance first */
	/* Those that differ, the most first. Pairs only between single worlds of one size. */
	VECTOR(struct change) changes[CHANGE_COUNT];
	struct names names;
};

/*
 * @runs need SUMMARY_TRAFFIC, and have had their pairs listed afterwards. Fails with -ENODATA
 * where they have nothing that can be compared. Free @difference whatever this returns.
 */
int difference_build(struct difference *difference, struct summary runs[2],
		     enum difference_metric metric, struct error *error);
void difference_free(struct difference *difference);

#endif
