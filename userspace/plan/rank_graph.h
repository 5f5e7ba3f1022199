/* SPDX-License-Identifier: MIT */
/* Who sends how many bytes to whom. Each edge is listed at both of its ranks. */
#ifndef PLAN_RANK_GRAPH_H
#define PLAN_RANK_GRAPH_H

#include <stdint.h>

#include "core/vector.h"

struct rank_edge {
	uint32_t rank;
	uint32_t peer;
	double sent; /* by "rank" */
	double bytes; /* both ways */
};

/* Set "rank_count", and leave the rest zero. Add the traffic, then finish. */
struct rank_graph {
	uint32_t rank_count;
	VECTOR(struct rank_edge) edges; /* by rank, the heaviest first */
	size_t *first; /* by rank: a position in "edges"; one more ends the last */
	double bytes; /* each once */
};

/* These return 0 or -ENOMEM. What a rank sends to itself is left out. */
int rank_graph_add(struct rank_graph *graph, uint32_t source, uint32_t destination, uint64_t bytes);
int rank_graph_finish(struct rank_graph *graph);

void rank_graph_free(struct rank_graph *graph);

static inline size_t rank_graph_degree(const struct rank_graph *graph, uint32_t rank)
{
	return graph->first[rank + 1] - graph->first[rank];
}

struct rank_edges {
	const struct rank_edge *items;
	size_t count;
};

/* For vector_for_each(): the first @count edges of @rank, or all of them. */
#define rank_graph_heaviest(graph, rank, count) \
	(&(struct rank_edges){ (graph)->edges.items + (graph)->first[rank], count })
#define rank_graph_edges(graph, rank) \
	rank_graph_heaviest(graph, rank, rank_graph_degree(graph, rank))

#endif
