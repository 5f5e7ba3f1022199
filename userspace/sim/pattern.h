/* SPDX-License-Identifier: MIT */
/* The standard traffic patterns: where each host sends its next packet. */
#ifndef SIM_PATTERN_H
#define SIM_PATTERN_H

#include "sim/matrix.h"

enum sim_pattern_kind {
	SIM_UNIFORM,
	SIM_HOTSPOT,
	SIM_PERMUTATION,
	SIM_NEIGHBOUR,
	SIM_TORNADO,
	SIM_TRANSPOSE,
	SIM_COMPLEMENT,
	SIM_REVERSE,
	SIM_SHUFFLE,
	SIM_PATTERNS,
};

extern const char *const sim_pattern_names[SIM_PATTERNS];

/* Hosts that are down neither send nor are sent to. */
struct sim_pattern {
	enum sim_pattern_kind kind;
	const struct sim_matrix
		*matrix; /* borrowed; if not NULL, it is used in place of the kind */
	VECTOR(uint32_t) hosts; /* those that are up */
	uint32_t *partners; /* by host, where each has one destination: that, or SIM_NONE */
};

/* Free @pattern even after a failure. */
int sim_pattern_init(struct sim_pattern *pattern, const struct sim_network *network,
		     enum sim_pattern_kind kind, const struct sim_matrix *matrix, uint64_t *random,
		     struct error *error);
void sim_pattern_free(struct sim_pattern *pattern);

/* How much @source sends, as a share of what the busiest host does. */
double sim_pattern_weight(const struct sim_pattern *pattern, uint32_t source);

/* For a @source that has a weight. Never @source itself. */
uint32_t sim_pattern_draw(const struct sim_pattern *pattern, uint32_t source, uint64_t *random);

#endif
