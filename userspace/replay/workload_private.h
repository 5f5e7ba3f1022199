/* SPDX-License-Identifier: MIT */
/*
 * A workload while it is being read. Until workload_settle(), a key's phase is the path of
 * its pattern and its group is a communicator, both in the catalog's numbers.
 */
#ifndef REPLAY_WORKLOAD_PRIVATE_H
#define REPLAY_WORKLOAD_PRIVATE_H

#include "analysis/patterns.h"
#include "replay/workload.h"

struct path_record {
	uint64_t key; /* the name_id of a path */
	uint32_t first_reference; /* a process numbers its patterns as it meets them */
	uint32_t number; /* of its phase, once it has one */
	bool sampled;
	struct workload_phase phase;
};

struct window {
	uint32_t rank;
	uint64_t start_ns;
	uint64_t width_ns;
	struct bucket sent;
};

struct loader {
	struct workload *workload;
	const struct workload_choice *choice;
	struct catalog catalog;
	struct patterns patterns;
	struct map paths;
	VECTOR(struct window) windows;
	bool found; /* a launch, which these two name */
	uint32_t job;
	name_id world;
	process_id stranger; /* a process of a second launch */
	struct bucket total;
	bool excessive;
};

int workload_settle(struct loader *loader, struct error *error);

#endif
