/* SPDX-License-Identifier: MIT */
/*
 * Trials of the diagnosis: round trips over a fabric's routes, lost at random on links whose
 * rates the trial knows. It is all here so that the benchmarks can share it.
 */
#ifndef TESTS_LOSS_TRIALS_H
#define TESTS_LOSS_TRIALS_H

#include <math.h>

#include "fabric/diagnosis.h"
#include "fabric/route.h"
#include "unit/support/random.h"

#define TRIAL_ROUND_TRIPS 20000
#define TRIAL_MAX_BAD 3
/* Half of what the best of the bad links loses on one crossing. */
#define VOTING_THRESHOLD 10

enum traffic_pattern { PATTERN_ALL_TO_ALL, PATTERN_HALO, PATTERN_RING };

/* Pairs of hosts, each with the links of its round trip. */
struct traffic_plan {
	const struct fabric *fabric;
	struct evidence evidence;
	VECTOR(struct span) trips;
	VECTOR(link_id) links;
	VECTOR(link_id) used;
	uint64_t *users; /* by link: equal for those that the same pairs cross */
	double *rates; /* by link */
};

struct trial_score {
	uint64_t right; /* named, and bad */
	uint64_t wrong;
	uint64_t missed;
};

struct trial_totals {
	struct trial_score inference;
	struct trial_score voting;
	uint64_t suspects;
	uint64_t mixed_suspects; /* they hold links that some pair tells apart */
};

static inline double trial_f1(struct trial_score score)
{
	return 2.0 * (double)score.right / (double)(2 * score.right + score.wrong + score.missed);
}

static inline double trial_recall(struct trial_score score)
{
	return (double)score.right / (double)(score.right + score.missed);
}

static inline double random_inside_unit(uint64_t *seed)
{
	return ((double)(random_next(seed) >> 11) + 0.5) / (double)(UINT64_C(1) << 53);
}

/* By the gaps between failures, which are geometric. */
static inline uint64_t random_binomial(uint64_t *seed, uint64_t tries, double rate)
{
	double place = 0, scale = log1p(-rate);
	uint64_t failures = 0;

	if (rate <= 0 || rate >= 1)
		return rate <= 0 ? 0 : tries;
	while ((place += floor(log(random_inside_unit(seed)) / scale) + 1) <= (double)tries)
		failures++;
	return failures;
}

static inline void plan_add_pair(struct traffic_plan *plan, struct router *router,
				 struct route *route, port_id source, port_id destination)
{
	struct span trip = { (uint32_t)plan->links.count, 0 };
	uint64_t mark = map_mix(map_mix(1, plan->trips.count), 0);
	struct observation pair = { .source = source, .destination = destination };

	if (source == destination)
		return;
	for (int back = 0; back < 2; back++) {
		if (route_trace(router, back ? destination : source, back ? source : destination,
				route) ||
		    route->status != ROUTE_ARRIVES || route->spread)
			abort();
		vector_for_each(hop, &route->hops) {
			link_id link = fabric_port(plan->fabric, hop->channel)->link;
			bool again = false;

			for (size_t i = trip.first; i < plan->links.count; i++)
				again |= plan->links.items[i] == link;
			plan->users[link] += again ? 0 : mark;
			if (vector_push(&plan->links, link))
				abort();
		}
	}
	trip.count = (uint32_t)plan->links.count - trip.first;
	if (vector_push(&plan->trips, trip) || evidence_add(&plan->evidence, &pair))
		abort();
}

/* Six neighbours in a periodic grid that is nearly a cube, and leaves out a few of the hosts. */
static inline void plan_add_halo(struct traffic_plan *plan, struct router *router,
				 struct route *route, const port_id *hosts, size_t count)
{
	size_t sides[3] = { (size_t)cbrt((double)count + 0.5) };

	sides[1] = (size_t)sqrt((double)count / (double)sides[0]);
	sides[2] = count / sides[0] / sides[1];
	for (size_t rank = 0; rank < sides[0] * sides[1] * sides[2]; rank++) {
		for (size_t axis = 0, stride = 1; axis < 3; stride *= sides[axis++]) {
			size_t side = sides[axis], at = rank / stride % side;
			const port_id *row = hosts + rank - at * stride;

			plan_add_pair(plan, router, route, hosts[rank],
				      row[(at + 1) % side * stride]);
			plan_add_pair(plan, router, route, hosts[rank],
				      row[(at + side - 1) % side * stride]);
		}
	}
}

static inline int compare_host_names(const void *left, const void *right, void *fabric)
{
	return strverscmp(fabric_owner(fabric, *(const port_id *)left)->name,
			  fabric_owner(fabric, *(const port_id *)right)->name);
}

/* Ranks are on the hosts in the order of their names, or with a @shuffle seed at random. */
static inline void plan_build(struct traffic_plan *plan, const struct fabric *fabric,
			      enum traffic_pattern pattern, uint64_t *shuffle)
{
	size_t count = fabric->endpoints.count;
	port_id *hosts = calloc(count, sizeof(*hosts));
	struct route route = { 0 };
	struct router router;

	*plan = (struct traffic_plan){ .fabric = fabric,
				       .users = calloc(fabric->links.count, sizeof(uint64_t)),
				       .rates = calloc(fabric->links.count, sizeof(double)) };
	if (!hosts || !plan->users || !plan->rates || router_init(&router, fabric) ||
	    evidence_init(&plan->evidence, fabric))
		abort();
	memcpy(hosts, fabric->endpoints.items, count * sizeof(*hosts));
	qsort_r(hosts, count, sizeof(*hosts), compare_host_names, (void *)fabric);
	for (size_t i = count; shuffle && i > 1; i--) {
		size_t other = random_below(shuffle, i);
		port_id host = hosts[other];

		hosts[other] = hosts[i - 1];
		hosts[i - 1] = host;
	}
	for (size_t i = 0; pattern == PATTERN_ALL_TO_ALL && i < count * count; i++)
		plan_add_pair(plan, &router, &route, hosts[i / count], hosts[i % count]);
	for (size_t i = 0; pattern == PATTERN_RING && i < count; i++)
		plan_add_pair(plan, &router, &route, hosts[i], hosts[(i + 1) % count]);
	if (pattern == PATTERN_HALO)
		plan_add_halo(plan, &router, &route, hosts, count);
	for (link_id link = 0; link < fabric->links.count; link++)
		if (plan->users[link] && vector_push(&plan->used, link))
			abort();
	route_free(&route);
	router_free(&router);
	free(hosts);
}

static inline void plan_free(struct traffic_plan *plan)
{
	evidence_free(&plan->evidence);
	vector_free(&plan->trips);
	vector_free(&plan->links);
	vector_free(&plan->used);
	free(plan->users);
	free(plan->rates);
}

/* Send @round_trips for each pair, over links that lose their "rates" each way. */
static inline void plan_send(struct traffic_plan *plan, uint64_t round_trips, uint64_t *seed)
{
	for (size_t i = 0; i < plan->trips.count; i++) {
		struct observation *pair = &plan->evidence.observations.items[i];
		struct span trip = plan->trips.items[i];
		double survival = 1;

		for (uint32_t hop = 0; hop < trip.count; hop++)
			survival *= 1 - plan->rates[plan->links.items[trip.first + hop]];
		pair->sent = round_trips;
		pair->failed = random_binomial(seed, round_trips, 1 - survival);
	}
}

static inline bool plan_is_bad(const struct traffic_plan *plan, link_id link)
{
	return plan->rates[link] > DIAGNOSIS_DEFAULT_BACKGROUND;
}

/* A background up to 1e-5, and @count used links that lose 0.1% to 10%, evenly in the logarithm. */
static inline void plan_spoil(struct traffic_plan *plan, size_t count, uint64_t *seed)
{
	for (link_id link = 0; link < plan->fabric->links.count; link++)
		plan->rates[link] = DIAGNOSIS_DEFAULT_BACKGROUND * random_inside_unit(seed);
	while (count) {
		link_id link = plan->used.items[random_below(seed, plan->used.count)];

		count -= !plan_is_bad(plan, link);
		plan->rates[link] = 1e-3 * pow(100, random_inside_unit(seed));
	}
}

/*
 * The baseline: each bad pair shares one vote among its links. Those with the most are named,
 * their pairs are taken out, and so on until no bad pair is left.
 */
static inline void plan_vote(const struct traffic_plan *plan, bool *named)
{
	size_t links = plan->fabric->links.count;
	double *votes = calloc(links + 1, sizeof(*votes)), most;

	if (!votes)
		abort();
	do {
		memset(votes, 0, links * sizeof(*votes));
		most = 0;
		for (size_t i = 0; i < plan->trips.count; i++) {
			const link_id *trip = plan->links.items + plan->trips.items[i].first;
			uint32_t length = plan->trips.items[i].count;
			bool open = plan->evidence.observations.items[i].failed >= VOTING_THRESHOLD;

			for (uint32_t hop = 0; open && hop < length; hop++)
				open = !named[trip[hop]];
			for (uint32_t hop = 0; open && hop < length; hop++)
				most = fmax(most, votes[trip[hop]] += 1.0 / length);
		}
		for (size_t link = 0; most && link < links; link++)
			named[link] |= votes[link] > most - 1e-9;
	} while (most);
	free(votes);
}

/* Count, and clear @named. */
static inline void plan_score(const struct traffic_plan *plan, bool *named,
			      struct trial_score *score)
{
	for (link_id link = 0; link < plan->fabric->links.count; link++) {
		score->right += named[link] && plan_is_bad(plan, link);
		score->wrong += named[link] && !plan_is_bad(plan, link);
		score->missed += !named[link] && plan_is_bad(plan, link);
		named[link] = false;
	}
}

/* Send over the links as they are, diagnose, and add the outcome to @totals. */
static inline void plan_try(struct traffic_plan *plan, uint64_t *seed, struct trial_totals *totals)
{
	bool *named = calloc(plan->fabric->links.count + 1, sizeof(*named));
	struct diagnosis diagnosis;

	plan_send(plan, TRIAL_ROUND_TRIPS, seed);
	if (!named ||
	    diagnosis_build(&diagnosis, &plan->evidence, &(struct diagnosis_options){ 0 }))
		abort();
	vector_for_each(suspect, &diagnosis.suspects) {
		bool mixed = false;

		vector_for_each(link, &suspect->links) {
			named[*link] = true;
			mixed |= plan->users[*link] != plan->users[suspect->links.items[0]];
		}
		totals->suspects++;
		totals->mixed_suspects += mixed;
		/* No trial spoils a switch, or the whole fabric. */
		totals->inference.wrong += !suspect->links.count;
	}
	plan_score(plan, named, &totals->inference);
	plan_vote(plan, named);
	plan_score(plan, named, &totals->voting);
	diagnosis_free(&diagnosis);
	free(named);
}

#endif
