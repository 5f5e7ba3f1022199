// SPDX-License-Identifier: MIT
#include "plan/scotch.h"

#include <errno.h>
#include <math.h>

#include "core/lines.h"

/* Scotch multiplies weights by distances, and its usual build has 32-bit integers. */
#define WEIGHTS_MAX (1 << 23)

double scotch_weight_unit(const struct rank_graph *graph)
{
	double unit = 1;

	while (graph->bytes / unit > WEIGHTS_MAX)
		unit *= 2;
	return unit;
}

void scotch_write_graph(FILE *stream, const struct rank_graph *graph)
{
	double unit = scotch_weight_unit(graph);

	fprintf(stream, "0\n%u %zu\n0 010\n", graph->rank_count, graph->edges.count);
	for (uint32_t rank = 0; rank < graph->rank_count; rank++) {
		fprintf(stream, "%zu", rank_graph_degree(graph, rank));
		vector_for_each(edge, rank_graph_edges(graph, rank))
			fprintf(stream, " %.0f %u", fmax(round(edge->bytes / unit), 1), edge->peer);
		fputc('\n', stream);
	}
}

static bool mapping_line_parse(const char *text, unsigned long *rank, unsigned long *terminal)
{
	char *middle, *end;

	*rank = strtoul(text, &middle, 10);
	*terminal = strtoul(middle, &end, 10);
	return middle > text && end > middle && !*end;
}

int scotch_read_mapping(FILE *stream, uint32_t rank_count, uint32_t count, uint32_t *terminals,
			struct error *error)
{
	struct lines lines = { .file = stream, .name = "Scotch's mapping" };
	int status = lines_next(&lines, error);
	unsigned long rank, terminal;
	uint32_t mapped = 0;

	memset(terminals, 0xff, rank_count * sizeof(*terminals));
	while (status > 0 && (status = lines_next(&lines, error)) > 0) {
		if (!mapping_line_parse(lines.text, &rank, &terminal) || rank >= rank_count ||
		    terminal >= count || terminals[rank] != UINT32_MAX) {
			status = lines_error(&lines, error, "expected a new rank and its host");
			break;
		}
		terminals[rank] = (uint32_t)terminal;
		mapped++;
	}
	lines_close(&lines);
	if (!status && mapped < rank_count)
		return error_set(error, -EINVAL, "Scotch's mapping has %u of the %u ranks", mapped,
				 rank_count);
	return status;
}
