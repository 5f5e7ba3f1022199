/* SPDX-License-Identifier: MIT */
/* The selected series of a dump, added up by pair, operation, port and pattern, in each layer. */
#ifndef ANALYSIS_TRAFFIC_H
#define ANALYSIS_TRAFFIC_H

#include "analysis/flows.h"
#include "analysis/resolve.h"

struct operation_key {
	uint16_t op; /* Vernier__Op; OP_ANY where the recorder left it out */
	uint16_t inbound;
	name_id call; /* of a collective */
};

/* As recorded: one message can be a send in one of these and a receive in another. */
struct operation {
	struct operation_key key;
	struct bucket total;
	struct histogram sizes;
	struct histogram durations;
	struct histogram gaps;
};

/* What a rank, node, port or pattern started, and what came to it. */
struct tally {
	uint64_t key; /* a party_id, port_id or the name_id of a pattern's path */
	struct bucket sent;
	struct bucket received;
	unsigned int coverage; /* enum coverage_bit */
	uint32_t peer_count;
};

struct layer_traffic {
	bool present; /* it has series or queue pairs */
	bool observed; /* if not, its totals are unknown and not zero */
	struct bucket total; /* each message once */
	struct flows flows;
	struct flows shares; /* each peer's part of the collectives that "flows" has whole */
	VECTOR(struct operation) operations; /* by op and call, once finished */
	struct map operation_positions;
	struct map ports; /* tallies */
	struct map patterns;
};

struct traffic {
	struct catalog *catalog;
	struct layer_traffic layers[LAYER_COUNT];
	/* Histograms are left empty where two streams have no buckets in common. */
	struct buckets size_buckets;
	struct buckets time_buckets;
	bool sizes_clash;
	bool times_clash;
	bool pattern_found; /* some stream has the selected one */
};

void traffic_init(struct traffic *traffic, struct catalog *catalog);

/* These return 0 or -ENOMEM. Add each selected stream, then finish. */
int traffic_add(struct traffic *traffic, const struct stream *stream,
		const struct stream_peers *peers);
int traffic_finish(struct traffic *traffic);

void traffic_free(struct traffic *traffic);

/* The layer whose totals stand for the whole: the first observed, else the selected one. */
Vernier__Layer traffic_main_layer(const struct traffic *traffic);

#endif
