/* SPDX-License-Identifier: MIT */
/* The program's named phases: how they nest, and what their instances were like. */
#ifndef ANALYSIS_PATTERNS_H
#define ANALYSIS_PATTERNS_H

#include "analysis/catalog.h"

enum pattern_metric {
	METRIC_PARTNERS,
	METRIC_FAN_IN,
	METRIC_BYTES,
	METRIC_RANK_DISTANCE,
	METRIC_BLOCK,
	METRIC_STRIDE,
	METRIC_DURATION,
	METRIC_COUNT
};

struct pattern_node {
	uint64_t key; /* the name_id of its path */
	name_id parent; /* a shorter path, or 0 */
	name_id name;
	bool selected;
};

struct sample_step {
	uint32_t op; /* Vernier__Op */
	name_id call;
	party_id peer;
	communicator_id communicator;
	uint64_t bytes;
	uint64_t offset_ns;
	uint64_t duration_ns;
};

struct sample_instance {
	size_t first_step;
	size_t step_count;
	uint64_t duration_ns; /* 0 where it had not ended */
	bool truncated;
};

/* Processes that recorded a pattern in different buckets have a profile for each. */
struct pattern_profile_key {
	name_id path;
	uint32_t layer; /* 0 for instances without any message */
	scale_id size_scale;
	scale_id time_scale;
};

struct pattern_profile {
	struct pattern_profile_key key;
	uint64_t instances;
	struct bucket duration;
	struct histogram histograms[METRIC_COUNT];
	party_id sampled; /* the lowest rank that has a sample; the rest is that one's */
	VECTOR(struct sample_instance) sample;
	VECTOR(struct sample_step) steps;
};

/* Each path repeats its ancestors' names, so a small dump could spell gigabytes of them. */
#define PATTERNS_MAX_PATH_MIB 64

/* Set "catalog", and leave the rest zero. */
struct patterns {
	struct catalog *catalog;
	struct map nodes;
	VECTOR(struct pattern_profile) profiles; /* the selected ones; by path, once finished */
	struct map positions;
	uint64_t path_bytes; /* of all nodes */
	bool too_many; /* that has passed its bound, and patterns_add() has failed */
	bool found; /* some stream has the selected one */
	bool scales_exhausted; /* so some histograms are left out */
};

/* A pattern as one stream has it. */
struct stream_pattern {
	name_id path;
	bool selected;
	bool has_own_buckets; /* for its sizes, in place of the header's */
	scale_id scale; /* those */
};

/* Take in @stream's patterns and profiles. Returns its patterns by reference, or NULL. */
const struct stream_pattern *patterns_add(struct patterns *patterns, const struct stream *stream);

void patterns_finish(struct patterns *patterns);
void patterns_free(struct patterns *patterns);

/* NULL for traffic outside every pattern. */
static inline const struct pattern_node *patterns_node(const struct patterns *patterns,
						       uint64_t path)
{
	return map_find(&patterns->nodes, &path);
}

#endif
