/* SPDX-License-Identifier: MIT */
/* A directed graph that can be searched both ways, in linear time and without recursion. */
#ifndef ANALYSIS_GRAPH_H
#define ANALYSIS_GRAPH_H

#include <stdbool.h>
#include <stdint.h>

#include "core/vector.h"

enum graph_way { GRAPH_FORWARD, GRAPH_BACKWARD };

struct graph_edge {
	uint32_t ends[2]; /* from, to */
};

/* All zero is empty. Add the edges, then index them. */
struct graph {
	VECTOR(struct graph_edge) edges;
	uint32_t node_count;
	uint32_t *first[2]; /* by way and node, a position in "next"; one more ends the last */
	uint32_t *next[2];
	uint16_t *marks; /* by node; the bits are the caller's */
	uint32_t *reached; /* by the latest search */
};

/* Nodes are numbered below @node_count. Returns 0 or -ENOMEM. */
int graph_index(struct graph *graph, uint32_t node_count);

static inline const uint32_t *graph_neighbours(const struct graph *graph, enum graph_way way,
					       uint32_t node, uint32_t *count)
{
	*count = graph->first[way][node + 1] - graph->first[way][node];
	return &graph->next[way][graph->first[way][node]];
}

/*
 * Put @mark on @start and all that it leads to, stopping at nodes that have it.
 * Returns how many are newly marked, and lists them in "reached".
 */
uint32_t graph_flood(struct graph *graph, enum graph_way way, uint32_t start, uint16_t mark);

void graph_free(struct graph *graph);

#endif
