// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>
#include <math.h>

#include "fabric/shape.h"
#include "fabric/route_usable.h"
#include "plan/placement.h"
#include "unit/support/random.h"

#define MOST_RANKS 24
#define MOST_HOSTS 32

struct trial {
	struct fabric fabric;
	struct router router;
	struct rank_graph graph;
	struct placement_problem problem;
	uint64_t bytes[MOST_RANKS][MOST_RANKS];
	uint32_t given[MOST_RANKS];
	uint32_t proposed[MOST_RANKS];
};

/* Bytes × hops and the hottest link, straight from the matrix. */
static struct placement_cost cost_find(struct trial *trial, const uint32_t *seats)
{
	double *loads = calloc(trial->fabric.ports.count, sizeof(*loads));
	struct placement_cost cost = { 0 };
	struct route route = { 0 };

	for (uint32_t i = 0; loads && i < MOST_RANKS * MOST_RANKS; i++) {
		uint32_t from = i / MOST_RANKS, to = i % MOST_RANKS;
		double bytes = trial->bytes[from][to];

		if (bytes == 0 ||
		    route_usable(&trial->router, trial->problem.ports[seats[from]],
				 trial->problem.ports[seats[to]], &route, &cost.guessed))
			continue;
		vector_for_each(hop, &route.hops) {
			link_id link = fabric_port(&trial->fabric, hop->channel)->link;

			if (trial->fabric.links.items[link].internal)
				continue;
			cost.byte_hops += bytes * hop->share;
			loads[hop->channel] += bytes * hop->share;
			cost.hottest_bytes = fmax(cost.hottest_bytes, loads[hop->channel]);
		}
	}
	route_free(&route);
	free(loads);
	return cost;
}

static int trial_make(struct trial *trial, const char *shape, uint64_t seed)
{
	uint32_t hosts, slots = 1 + random_below(&seed, 3), ranks, counts[MOST_HOSTS] = { 0 };
	int status;

	fabric_init(&trial->fabric);
	if (shape_build(shape, &trial->fabric, NULL) || router_init(&trial->router, &trial->fabric))
		return -1;
	if (random_below(&seed, 2))
		trial->fabric.routing = ROUTING_ADAPTIVE;
	hosts = 2 + random_below(&seed, trial->fabric.endpoints.count - 1);
	ranks = 2 + random_below(&seed, min_u64(hosts * slots, MOST_RANKS) - 1);
	trial->graph.rank_count = ranks;
	trial->problem = (struct placement_problem){
		&trial->graph, &trial->router, trial->fabric.endpoints.items, hosts, slots, seed, 1
	};
	for (uint32_t rank = 0; rank < ranks; rank++) {
		do
			trial->given[rank] = random_below(&seed, hosts);
		while (counts[trial->given[rank]] == slots);
		counts[trial->given[rank]]++;
		trial->proposed[rank] = random_below(&seed, 2);
	}
	status = 0;
	for (uint64_t left = 1 + random_below(&seed, 2 * ranks); !status && left--;) {
		uint32_t from = random_below(&seed, ranks), to = random_below(&seed, ranks);
		uint64_t bytes = UINT64_C(1) << random_below(&seed, 20);

		trial->bytes[from][to] += bytes;
		status = rank_graph_add(&trial->graph, from, to, bytes);
	}
	return status ?: rank_graph_finish(&trial->graph);
}

TEST(a_placement_fits_is_measured_rightly_and_is_never_worse)
{
	static const char *const shapes[] = { "ring:7",	   "mesh:3x4",	 "torus:3x3x3",
					      "fattree:4", "kautz:12,2", "dragonfly:2,2,1" };
	unsigned int improved = 0;

	for (uint64_t seed = 0; seed < 36; seed++) {
		struct trial trial = { 0 };
		uint32_t counts[MOST_HOSTS] = { 0 };
		struct placement_cost before, after;
		struct placement placement;
		struct placer *placer;

		ASSERT_EQ(0, trial_make(&trial, shapes[seed % ARRAY_SIZE(shapes)], seed));
		ASSERT_EQ(0, placer_create(&placer, &trial.problem, NULL));
		ASSERT_EQ(0, placer_solve(placer, trial.given, trial.proposed, &placement, NULL));
		for (uint32_t rank = 0; rank < trial.graph.rank_count; rank++) {
			ASSERT_LT(placement.seats[rank], trial.problem.host_count);
			counts[placement.seats[rank]]++;
			ASSERT_LE(counts[placement.seats[rank]], trial.problem.slots);
		}
		before = cost_find(&trial, trial.given);
		after = cost_find(&trial, placement.seats);
		EXPECT_TRUE(fabs(before.byte_hops - placement.before.byte_hops) < 1);
		EXPECT_TRUE(fabs(after.byte_hops - placement.after.byte_hops) < 1);
		EXPECT_TRUE(fabs(after.hottest_bytes - placement.after.hottest_bytes) < 1);
		EXPECT_TRUE(after.byte_hops < before.byte_hops + 1);
		EXPECT_TRUE(after.hottest_bytes < before.hottest_bytes + 1);
		improved += after.byte_hops + 1 < before.byte_hops;
		free(placement.seats);
		placer_free(placer);
		rank_graph_free(&trial.graph);
		router_free(&trial.router);
		fabric_free(&trial.fabric);
	}
	EXPECT_GT(improved, 24);
}

TEST_HARNESS_MAIN
