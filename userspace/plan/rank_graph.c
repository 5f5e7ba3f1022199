// SPDX-License-Identifier: MIT
#include "plan/rank_graph.h"

#include <errno.h>

int rank_graph_add(struct rank_graph *graph, uint32_t source, uint32_t destination, uint64_t bytes)
{
	double amount = (double)bytes;
	size_t count = graph->edges.count;

	if (source == destination || !bytes)
		return 0;
	graph->bytes += amount;
	/* The buckets of a pair tend to come together. */
	if (count && graph->edges.items[count - 1].rank == destination &&
	    graph->edges.items[count - 1].peer == source) {
		graph->edges.items[count - 2].sent += amount;
		graph->edges.items[count - 2].bytes += amount;
		graph->edges.items[count - 1].bytes += amount;
		return 0;
	}
	if (vector_push(&graph->edges, ((struct rank_edge){ source, destination, amount, amount })))
		return -ENOMEM;
	return vector_push(&graph->edges, ((struct rank_edge){ destination, source, 0, amount }));
}

static int compare_by_peer(const void *left, const void *right)
{
	const struct rank_edge *a = left, *b = right;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->peer > b->peer) - (a->peer < b->peer);
}

static int compare_by_bytes(const void *left, const void *right)
{
	const struct rank_edge *a = left, *b = right;

	if (a->rank == b->rank && a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return compare_by_peer(left, right);
}

int rank_graph_finish(struct rank_graph *graph)
{
	struct rank_edge *edges;
	size_t kept = 0;

	graph->first = calloc(graph->rank_count + 1, sizeof(*graph->first));
	if (!graph->first || vector_reserve(&graph->edges, 1))
		return -ENOMEM;
	edges = graph->edges.items;
	qsort(edges, graph->edges.count, sizeof(*edges), compare_by_peer);
	for (size_t i = 0; i < graph->edges.count; i++) {
		if (kept && !compare_by_peer(&edges[kept - 1], &edges[i])) {
			edges[kept - 1].sent += edges[i].sent;
			edges[kept - 1].bytes += edges[i].bytes;
			continue;
		}
		graph->first[edges[i].rank + 1]++;
		edges[kept++] = edges[i];
	}
	graph->edges.count = kept;
	qsort(edges, kept, sizeof(*edges), compare_by_bytes);
	for (uint32_t rank = 0; rank < graph->rank_count; rank++)
		graph->first[rank + 1] += graph->first[rank];
	return 0;
}

void rank_graph_free(struct rank_graph *graph)
{
	vector_free(&graph->edges);
	free(graph->first);
	graph->first = NULL;
}
