/* SPDX-License-Identifier: MIT */
/* What each host sends to each other, as from a dump. */
#ifndef SIM_MATRIX_H
#define SIM_MATRIX_H

#include "sim/network.h"

struct sim_flow {
	uint32_t source; /* hosts, and not the same */
	uint32_t destination;
	uint64_t messages; /* above 0, and taken to be of one size */
	uint64_t bytes;
	double flits_so_far; /* of the source's flows, up to and with this one */
};

/* All zero is empty. Push flows in any order, a pair more than once if need be; then settle. */
struct sim_matrix {
	VECTOR(struct sim_flow) flows;
	size_t *starts; /* by host, and one more: its first flow */
	double flits; /* in all */
	double most_flits; /* from one host */
};

/* Returns 0 or -ENOMEM. */
int sim_matrix_settle(struct sim_matrix *matrix, const struct sim_network *network);
void sim_matrix_free(struct sim_matrix *matrix);

double sim_matrix_flits_from(const struct sim_matrix *matrix, uint32_t source);

/* A destination of @source, which must have one, with odds by its flits. */
uint32_t sim_matrix_draw(const struct sim_matrix *matrix, uint32_t source, uint64_t *random);

#endif
