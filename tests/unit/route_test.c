// SPDX-License-Identifier: MIT
/* Tracing one route, and that working by destination gives what tracing each pair does. */
#include <kselftest_harness.h>
#include <math.h>

#include "fabric/check.h"
#include "fabric/compare.h"
#include "fabric/impact.h"
#include "fabric/read.h"
#include "fabric/spread.h"
#include "unit/support/fabric_rig.h"
#include "unit/support/random.h"

#define TRIALS 12
#define LINE "h0:1-a:1 a:2-b:2 b:1-h1:1 b:3-h2:1 b:4-c:4 c:5-a:5"

#define for_each_pair(source, destination, fabric)                 \
	vector_for_each(source, &(fabric)->endpoints)              \
		vector_for_each(destination, &(fabric)->endpoints) \
			if ((source) != (destination))

static const char *const shapes[] = { "fattree:4", "torus:3x4", "mesh:2x3", "ring:5",
				      "dragonfly:2,2,1" };

FIXTURE(route)
{
	struct fabric fabric;
	struct router router;
	struct route route;
	char text[512];
};

FIXTURE_SETUP(route)
{
}

FIXTURE_TEARDOWN(route)
{
	route_free(&self->route);
	router_free(&self->router);
	fabric_free(&self->fabric);
}

/* "a:2 b:1 arrives", with each share that is not 1, and where it stopped. */
static const char *traced(FIXTURE_DATA(route) * self, const char *source, const char *destination)
{
	const struct fabric *fabric = &self->fabric;
	char *end = self->text;

	if ((!self->router.fabric && router_init(&self->router, fabric)) ||
	    route_trace(&self->router, rig_port(fabric, source), rig_port(fabric, destination),
			&self->route))
		abort();
	vector_for_each(hop, &self->route.hops) {
		end += sprintf(end, "%s:%u", fabric_owner(fabric, hop->channel)->name,
			       fabric_port(fabric, hop->channel)->number);
		end += hop->share < 1 ? sprintf(end, "=%g ", hop->share) : sprintf(end, " ");
	}
	end = stpcpy(end, route_status_name(self->route.status));
	if (self->route.stop)
		sprintf(end, " at %s", fabric_node(fabric, self->route.stopped_at)->name);
	return self->text;
}

#define EXPECT_ROUTE(source, destination, reason, expected)            \
	do {                                                           \
		const char *_text = traced(self, source, destination); \
		EXPECT_STREQ(expected, _text);                         \
		EXPECT_EQ(reason, self->route.stop);                   \
	} while (0)

TEST_F(route, each_way_that_a_table_can_end)
{
	struct fabric *fabric = &self->fabric;

	rig_cables(fabric, LINE " h3:1-d:1");
	EXPECT_ROUTE("h0", "h1", STOP_NO_TABLE, "h0:1 unknown at a");
	EXPECT_ROUTE("h0", "h0", STOP_NONE, "arrives");
	EXPECT_ROUTE("h0", "h3", STOP_NONE, "other-subnet");
	rig_route(fabric, "a", "h1", 2);
	rig_route(fabric, "b", "h1", 1);
	EXPECT_ROUTE("h0", "h1", STOP_NONE, "h0:1 a:2 b:1 arrives");
	EXPECT_ROUTE("h1", "h0", STOP_NO_ENTRY, "h1:1 black-hole at b");
	rig_route(fabric, "b", "h1", 3);
	EXPECT_ROUTE("h0", "h1", STOP_WRONG_NODE, "h0:1 a:2 black-hole at b");
	rig_route(fabric, "b", "h1", 0);
	EXPECT_ROUTE("h0", "h1", STOP_WRONG_NODE, "h0:1 a:2 black-hole at b");
	rig_route(fabric, "a", "h1", 3);
	EXPECT_ROUTE("h0", "h1", STOP_NO_CABLE, "h0:1 black-hole at a");
	rig_route(fabric, "a", "h1", 200);
	EXPECT_ROUTE("h0", "h1", STOP_NO_CABLE, "h0:1 black-hole at a");
	rig_route(fabric, "a", "h1", 2);
	rig_route(fabric, "b", "h1", 4);
	rig_route(fabric, "c", "h1", 4);
	EXPECT_ROUTE("h0", "h1", STOP_LOOP, "h0:1 a:2 b:4 c:4 loop at b");
	fabric->nodes.items[rig_node(fabric, "c")].table.known_to = 0;
	EXPECT_ROUTE("h0", "h1", STOP_TABLE_CUT, "h0:1 a:2 b:4 unknown at c");
	router_take_down_link(&self->router, rig_link(fabric, "a:2"));
	EXPECT_ROUTE("h0", "h1", STOP_DOWN, "h0:1 black-hole at a");
}

TEST_F(route, with_no_switch_or_a_cable_to_itself)
{
	rig_cables(&self->fabric, "h0:1-h1:1 h2:1-a:1 h3:1-a:2 a:3-a:4");
	EXPECT_ROUTE("h0", "h1", STOP_NONE, "h0:1 arrives");
	rig_route(&self->fabric, "a", "h3", 3);
	EXPECT_ROUTE("h2", "h3", STOP_LOOP, "h2:1 a:3 loop at a");
	self->fabric.routing = ROUTING_ADAPTIVE;
	EXPECT_ROUTE("h2", "h3", STOP_NONE, "h2:1 a:2 arrives");
}

TEST_F(route, shortest_paths_split_at_each_switch)
{
	rig_cables(&self->fabric, "h0:1-a:1 a:2-b:1 a:3-c:1 b:2-d:2 b:3-d:3 c:2-d:4 d:1-h1:1 "
				  "a:4-h2:1 h2:2-d:5");
	self->fabric.routing = ROUTING_ADAPTIVE;
	EXPECT_ROUTE("h0", "h1", STOP_NONE,
		     "h0:1 a:2=0.5 a:3=0.5 b:2=0.25 b:3=0.25 c:2=0.5 d:1 arrives");
	EXPECT_EQ(4, self->route.length);
	EXPECT_TRUE(self->route.spread);
	router_take_down_node(&self->router, rig_node(&self->fabric, "b"));
	EXPECT_ROUTE("h0", "h1", STOP_NONE, "h0:1 a:3 c:2 d:1 arrives");
	EXPECT_FALSE(self->route.spread);
	/* An adapter with a port on each side forwards nothing. */
	router_take_down_node(&self->router, rig_node(&self->fabric, "c"));
	EXPECT_ROUTE("h0", "h1", STOP_NO_PATH, "h0:1 black-hole at a");
}

TEST_F(route, an_even_split_is_the_sum_of_its_pairs)
{
	struct fabric *fabric = &self->fabric;
	struct route_tree tree;
	double *loads;

	rig_shape(fabric, "kautz:12,3");
	ASSERT_EQ(0, router_init(&self->router, fabric));
	ASSERT_EQ(0, route_tree_init(&tree, &self->router));
	loads = spread_all_to_all(&tree, SPREAD_BY_HOP);
	for_each_pair(source, destination, fabric)
	{
		ASSERT_EQ(0, route_shortest(&self->router, *source, *destination, &self->route));
		ASSERT_EQ(ROUTE_ARRIVES, self->route.status);
		for (size_t i = 1; i + 1 < self->route.hops.count; i++) {
			struct route_hop hop = self->route.hops.items[i];

			EXPECT_EQ(hop.channel,
				  fabric->links.items[fabric_port(fabric, hop.channel)->link]
					  .ends[0]);
			loads[hop.channel] -= hop.share;
		}
	}
	for (port_id port = 0; port < fabric->ports.count; port++)
		EXPECT_TRUE(fabs(loads[port]) < 1e-9);
	free(loads);
	route_tree_free(&tree);
}

TEST_F(route, most_routes_of_a_real_fabric_come_back_another_way)
{
	const char *captures = getenv("VERNIER_FABRICS");
	struct fabric *fabric = &self->fabric;
	struct route *there = &self->route, back = { 0 };
	uint64_t routed = 0, asymmetric = 0;
	char path[4096];

	if (!captures)
		SKIP(return, "VERNIER_FABRICS names no directory of captures");
	fabric_init(fabric);
	snprintf(path, sizeof(path), "%s/avakas/ibnetdiscover-p.txt", captures);
	ASSERT_EQ(0, fabric_read_topology(fabric, path, NULL));
	snprintf(path, sizeof(path), "%s/avakas/ibroute", captures);
	ASSERT_EQ(0, fabric_read_routes(fabric, path, NULL));
	ASSERT_EQ(0, router_init(&self->router, fabric));
	for_each_pair(source, destination, fabric)
	{
		bool same;

		ASSERT_EQ(0, route_trace(&self->router, *source, *destination, there));
		ASSERT_EQ(0, route_trace(&self->router, *destination, *source, &back));
		same = there->length == back.length;
		for (size_t i = 0; same && i < there->length; i++)
			same = fabric_port(fabric, there->hops.items[i].channel)->peer ==
			       back.hops.items[back.length - 1 - i].channel;
		routed += there->status == ROUTE_ARRIVES;
		asymmetric += !same;
	}
	EXPECT_EQ(78680, routed);
	EXPECT_EQ(71830, asymmetric);
	route_free(&back);
}

/* A shape on one lane, with some entries changed at random and perhaps a table cut short. */
static void damaged(struct fabric *fabric, uint64_t seed, const char *shape)
{
	size_t switches;

	rig_shape(fabric, shape);
	switches = fabric->nodes.count - fabric->endpoints.count;
	fabric->service_levels = NULL;
	vector_for_each(node, &fabric->nodes)
		node->lanes = NULL;
	for (uint64_t count = random_below(&seed, 12); count--;) {
		struct fabric_node *node = &fabric->nodes.items[random_below(&seed, switches)];

		node->table.ports[1 + random_below(&seed, fabric->endpoints.count)] =
			random_below(&seed, node->port_count + 2) - 1;
	}
	if (!random_below(&seed, 3))
		fabric->nodes.items[random_below(&seed, switches)].table.known_to = 3;
}

/* Warshall's closure of what waits for what. */
static bool waits_form_cycle(bool *waits, size_t count)
{
	for (size_t via = 0; via < count; via++) {
		for (size_t from = 0; from < count; from++)
			for (size_t to = 0; waits[from * count + via] && to < count; to++)
				waits[from * count + to] |= waits[via * count + to];
		if (waits[via * count + via])
			return true;
	}
	return false;
}

TEST(a_check_agrees_with_tracing_each_pair)
{
	unsigned int cyclic = 0, trials = TRIALS * ARRAY_SIZE(shapes);
	uint64_t all[ROUTE_STATUSES] = { 0 };

	for (uint64_t seed = 0; seed < trials; seed++) {
		uint64_t counts[ROUTE_STATUSES] = { 0 }, reported[ROUTE_STATUSES] = { 0 };
		struct check_report report;
		struct route route = { 0 };
		struct fabric fabric;
		struct router router;
		bool *waits, found = false;
		size_t ports;

		damaged(&fabric, seed, shapes[seed % ARRAY_SIZE(shapes)]);
		ports = fabric.ports.count;
		waits = calloc(ports * ports, sizeof(*waits));
		ASSERT_EQ(0, router_init(&router, &fabric));
		for_each_pair(source, destination, &fabric)
		{
			ASSERT_EQ(0, route_trace(&router, *source, *destination, &route));
			counts[route.status]++;
			all[route.status]++;
			for (size_t i = 1; route.status != ROUTE_LOOP && i < route.hops.count; i++)
				waits[route.hops.items[i - 1].channel * ports +
				      route.hops.items[i].channel] = true;
		}
		ASSERT_EQ(0, fabric_check(&fabric, &report));
		EXPECT_EQ(counts[ROUTE_ARRIVES], report.pairs.routed);
		EXPECT_EQ(counts[ROUTE_UNKNOWN], report.pairs.unknown);
		EXPECT_EQ(counts[ROUTE_BLACK_HOLE] + counts[ROUTE_LOOP], report.pairs.broken);
		vector_for_each(finding, &report.findings.list) {
			const struct finding_link *links = finding->links.items;
			size_t length = finding->links.count;

			reported[ROUTE_BLACK_HOLE] +=
				strcmp(finding->kind, "black-hole") ? 0 : finding->pairs;
			reported[ROUTE_LOOP] +=
				strcmp(finding->kind, "forwarding-loop") ? 0 : finding->pairs;
			reported[ROUTE_UNKNOWN] +=
				strcmp(finding->kind, "incomplete-table") ? 0 : finding->pairs;
			if (strcmp(finding->kind, "credit-loop") != 0)
				continue;
			found = true;
			for (size_t i = 0; i < length; i++)
				EXPECT_TRUE(waits[links[i].channel * ports +
						  links[(i + 1) % length].channel]);
		}
		for (enum route_status status = ROUTE_UNKNOWN; status < ROUTE_STATUSES; status++)
			EXPECT_EQ(counts[status], reported[status]);
		EXPECT_EQ(waits_form_cycle(waits, ports), found);
		cyclic += found;
		check_report_free(&report);
		route_free(&route);
		router_free(&router);
		fabric_free(&fabric);
		free(waits);
	}
	EXPECT_TRUE(cyclic && cyclic < trials);
	EXPECT_TRUE(all[ROUTE_UNKNOWN] && all[ROUTE_BLACK_HOLE] && all[ROUTE_LOOP]);
}

TEST(an_impact_agrees_with_tracing_each_pair)
{
	uint64_t all[EFFECTS] = { 0 };

	for (uint64_t trial = 0; trial < 2 * TRIALS * ARRAY_SIZE(shapes); trial++) {
		uint64_t counts[EFFECTS] = { 0 }, seed = trial;
		struct fabric fabric;
		struct impact impact;

		damaged(&fabric, seed, shapes[trial % ARRAY_SIZE(shapes)]);
		fabric.routing = trial % 2 ? ROUTING_TABLES : ROUTING_ADAPTIVE;
		ASSERT_EQ(0, impact_init(&impact, &fabric));
		for (uint64_t count = 1 + random_below(&seed, 4); count--;)
			router_take_down_link(&impact.after,
					      random_below(&seed, fabric.links.count));
		if (random_below(&seed, 2))
			router_take_down_node(&impact.after,
					      random_below(&seed, fabric.nodes.count));
		ASSERT_EQ(0, impact_assess(&impact));
		for_each_pair(source, destination, &fabric)
			counts[impact_of_pair(&impact, *source, *destination)]++;
		for (enum effect effect = 0; effect < EFFECTS; effect++) {
			EXPECT_EQ(counts[effect], impact.pairs[effect]);
			all[effect] += counts[effect];
		}
		EXPECT_EQ(counts[EFFECT_CUT_OFF] > 0, impact.cut_off.count > 0);
		impact_free(&impact);
		fabric_free(&fabric);
	}
	EXPECT_TRUE(all[EFFECT_CUT_OFF] && all[EFFECT_REROUTED] && all[EFFECT_UNKNOWN]);
}

static uint64_t *change_of(struct route_changes *changes, const struct route routes[2])
{
	bool same = routes[0].hops.count == routes[1].hops.count;

	if (routes[0].status == ROUTE_UNKNOWN || routes[1].status == ROUTE_UNKNOWN)
		return &changes->unknown;
	if (routes[1].status)
		return routes[0].status ? &changes->still_broken : &changes->broken;
	if (routes[0].status)
		return &changes->repaired;
	for (size_t i = 0; same && i < routes[0].hops.count; i++)
		same = routes[0].hops.items[i].channel == routes[1].hops.items[i].channel;
	return same ? &changes->same : &changes->rerouted;
}

TEST(a_comparison_agrees_with_tracing_each_pair)
{
	uint64_t rerouted = 0;

	for (uint64_t seed = 0; seed < TRIALS * ARRAY_SIZE(shapes); seed++) {
		struct route_changes expected = { 0 };
		struct comparison comparison;
		struct route routes[2] = { 0 };
		struct fabric fabrics[2];
		struct router routers[2];

		for (size_t i = 0; i < 2; i++) {
			damaged(&fabrics[i], 2 * seed + i, shapes[seed % ARRAY_SIZE(shapes)]);
			ASSERT_EQ(0, router_init(&routers[i], &fabrics[i]));
		}
		for_each_pair(source, destination, &fabrics[0])
		{
			for (size_t i = 0; i < 2; i++)
				ASSERT_EQ(0, route_trace(&routers[i], *source, *destination,
							 &routes[i]));
			++*change_of(&expected, routes);
		}
		ASSERT_EQ(0, fabric_compare(&fabrics[0], &fabrics[1], &comparison));
		EXPECT_EQ(0, memcmp(&expected, &comparison.pairs, sizeof(expected)));
		rerouted += expected.rerouted;
		comparison_free(&comparison);
		for (size_t i = 0; i < 2; i++) {
			route_free(&routes[i]);
			router_free(&routers[i]);
			fabric_free(&fabrics[i]);
		}
	}
	EXPECT_NE(0, rerouted);
}

TEST_HARNESS_MAIN
