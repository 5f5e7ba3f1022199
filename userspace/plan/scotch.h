/* SPDX-License-Identifier: MIT */
/* The text files of Scotch's programs. Vertex r is rank r, and terminal i the i-th host given. */
#ifndef PLAN_SCOTCH_H
#define PLAN_SCOTCH_H

#include <stdio.h>

#include "fabric/route.h"
#include "plan/rank_graph.h"

#define SCOTCH_MAX_HOSTS 4096

/* The bytes that an edge's weight counts in: a power of two, with which sums fit in 32 bits. */
double scotch_weight_unit(const struct rank_graph *graph);
void scotch_write_graph(FILE *stream, const struct rank_graph *graph);

/* -E2BIG past SCOTCH_MAX_HOSTS, unless Scotch has @hosts built in, as it has a whole torus. */
int scotch_write_target(FILE *stream, struct router *router, const port_id *hosts, uint32_t count,
			struct error *error);

/* Fill @terminals, by rank, with numbers below @count. */
int scotch_read_mapping(FILE *stream, uint32_t rank_count, uint32_t count, uint32_t *terminals,
			struct error *error);

#endif
