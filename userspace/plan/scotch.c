// SPDX-License-Identifier: MIT
#include "plan/scotch.h"

#include <errno.h>
#include <math.h>

#include "core/lines.h"
#include "fabric/shape.h"
#include "fabric/shape_family.h"

/* Scotch multiplies weights by distances, and its usual build has 32-bit integers. */
#define WEIGHTS_MAX (1 << 23)
#define GRID_MAX_DIMENSIONS 5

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

static bool fabric_is_whole(const struct router *router, const port_id *hosts, uint32_t count)
{
	const struct fabric *fabric = router->fabric;

	for (size_t i = 0; i < fabric->links.count; i++)
		if (router->down[i])
			return false;
	return count == fabric->endpoints.count &&
	       !memcmp(hosts, fabric->endpoints.items, count * sizeof(*hosts));
}

bool scotch_write_grid(FILE *stream, const struct router *router, const port_id *hosts,
		       uint32_t count)
{
	struct shape shape;

	if (count == 1) {
		fputs("cmplt 1\n", stream);
		return true;
	}
	if (!router->fabric->shape || shape_parse(router->fabric->shape, &shape, NULL) ||
	    !fabric_is_whole(router, hosts, count))
		return false;
	if (shape.family == &shape_hypercube) {
		fprintf(stream, "hcub %u\n", shape.count);
		return true;
	}
	if (shape.family->cable != shape_mesh.cable || shape.count > GRID_MAX_DIMENSIONS)
		return false;
	fprintf(stream, "%sXD %u", shape.wraps ? "torus" : "mesh", shape.count);
	/* Scotch's first coordinate runs fastest. */
	for (uint32_t d = shape.count; d--;)
		fprintf(stream, " %u", shape.numbers[d]);
	fputc('\n', stream);
	return true;
}

/* The hosts come first, and then the switches that reach them. Cables lose their direction. */
static int cables_gather(struct rank_graph *cables, struct router *router, const port_id *hosts,
			 uint32_t count)
{
	const struct fabric *fabric = router->fabric;
	const uint16_t *distances =
		router_distances(router, router->switches[router_next_switch(router, hosts[0])]);
	uint32_t *vertices = calloc(router->switch_count, sizeof(*vertices));
	int status = distances && vertices ? 0 : -ENOMEM;

	cables->rank_count = count;
	for (uint32_t at = 0; !status && at < router->switch_count; at++)
		if (distances[at] != DISTANCE_NONE)
			vertices[at] = cables->rank_count++;
	for (uint32_t i = 0; !status && i < count; i++)
		status = rank_graph_add(cables, i, vertices[router_next_switch(router, hosts[i])], 1);
	for (port_id port = 0; !status && port < fabric->ports.count; port++) {
		uint32_t from = router->positions[fabric_port(fabric, port)->node];
		uint32_t to = router_next_switch(router, port);

		if (from != FABRIC_NONE && to != FABRIC_NONE && vertices[from] && vertices[to])
			status = rank_graph_add(cables, vertices[from], vertices[to], 1);
	}
	free(vertices);
	return status ?: rank_graph_finish(cables);
}

int scotch_write_cables(FILE *stream, struct router *router, const port_id *hosts, uint32_t count)
{
	struct rank_graph cables = { 0 };
	int status = cables_gather(&cables, router, hosts, count);

	fprintf(stream, "0\n%u %zu\n0 000\n", cables.rank_count, cables.edges.count);
	for (uint32_t vertex = 0; !status && vertex < cables.rank_count; vertex++) {
		fprintf(stream, "%zu", rank_graph_degree(&cables, vertex));
		vector_for_each(edge, rank_graph_edges(&cables, vertex))
			fprintf(stream, " %u", edge->peer);
		fputc('\n', stream);
	}
	rank_graph_free(&cables);
	return status;
}

void scotch_write_terminals(FILE *stream, uint32_t count)
{
	fprintf(stream, "%u\n", count);
	for (uint32_t i = 0; i < count; i++)
		fprintf(stream, "%u\n", i);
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
