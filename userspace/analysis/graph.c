// SPDX-License-Identifier: MIT
#include "analysis/graph.h"

#include <errno.h>
#include <string.h>

static int graph_index_way(struct graph *graph, enum graph_way way)
{
	uint32_t *first = calloc((size_t)graph->node_count + 2, sizeof(*first));
	uint32_t *next = calloc(graph->edges.count + 1, sizeof(*next));

	graph->first[way] = first;
	graph->next[way] = next;
	if (!first || !next)
		return -ENOMEM;
	/* A counting sort. Filling moves each node's start one place down, to where it belongs. */
	vector_for_each(edge, &graph->edges)
		first[edge->ends[way] + 2]++;
	for (uint32_t node = 0; node < graph->node_count; node++)
		first[node + 2] += first[node + 1];
	vector_for_each(edge, &graph->edges)
		next[first[edge->ends[way] + 1]++] = edge->ends[!way];
	return 0;
}

int graph_index(struct graph *graph, uint32_t node_count)
{
	graph->node_count = node_count;
	graph->marks = calloc((size_t)node_count + 1, sizeof(*graph->marks));
	graph->reached = calloc((size_t)node_count + 1, sizeof(*graph->reached));
	if (!graph->marks || !graph->reached || graph->edges.count > UINT32_MAX ||
	    graph_index_way(graph, GRAPH_FORWARD) || graph_index_way(graph, GRAPH_BACKWARD))
		return -ENOMEM;
	vector_free(&graph->edges);
	return 0;
}

uint32_t graph_flood(struct graph *graph, enum graph_way way, uint32_t start, uint16_t mark)
{
	uint32_t reached = 0;

	if (graph->marks[start] & mark)
		return 0;
	graph->marks[start] |= mark;
	graph->reached[reached++] = start;
	for (uint32_t done = 0; done < reached; done++) {
		uint32_t count;
		const uint32_t *next = graph_neighbours(graph, way, graph->reached[done], &count);

		for (uint32_t i = 0; i < count; i++) {
			if (graph->marks[next[i]] & mark)
				continue;
			graph->marks[next[i]] |= mark;
			graph->reached[reached++] = next[i];
		}
	}
	return reached;
}

void graph_free(struct graph *graph)
{
	vector_free(&graph->edges);
	for (size_t way = 0; way < 2; way++) {
		free(graph->first[way]);
		free(graph->next[way]);
	}
	free(graph->marks);
	free(graph->reached);
	memset(graph, 0, sizeof(*graph));
}
