/* SPDX-License-Identifier: MIT */
/* Every layer's traffic by pair of ports, before each job's layer is chosen. */
#ifndef ANALYSIS_DEMAND_PRIVATE_H
#define ANALYSIS_DEMAND_PRIVATE_H

#include "analysis/demand.h"

#define VERBS VERNIER__LAYER__LAYER_VERBS

struct pair_key {
	port_id source;
	port_id destination;
	uint32_t job;
	uint32_t layer;
};

/* A send can be recorded at both ends. A read is recorded where it was started. */
struct pair {
	struct pair_key key;
	struct bucket sent;
	struct bucket received;
	struct bucket read;
	bool unobserved;
};

struct gathering {
	struct demand *demand;
	struct catalog *catalog;
	struct map pairs;
	struct demand_job (*jobs)[LAYER_COUNT];
};

static inline struct pair *gather_pair(struct gathering *gathering, struct pair_key key)
{
	return map_insert(&gathering->pairs, &key, NULL);
}

/* Each returns 0 or -ENOMEM. The first is a catalog_visit, whose context is the gathering. */
int gather_verbs(void *context, const struct stream *stream);
int gather_rank_layers(struct gathering *gathering);

#endif
