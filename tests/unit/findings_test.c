// SPDX-License-Identifier: MIT
/* What "fabric check" and "fabric diff" say of fabrics with one known fault, or none. */
#include <kselftest_harness.h>

#include "core/hostlist.h"
#include "fabric/check.h"
#include "fabric/compare.h"
#include "unit/support/fabric_rig.h"

#define STAR "h0:1-a:1 h1:1-a:2 h2:1-a:3 "
#define LEAF(n) "h" #n ":1-l" #n ":1 l" #n ":2-s0:1" #n " l" #n ":3-s1:1" #n " "

FIXTURE(findings)
{
	struct fabric fabric;
	struct fabric after;
	struct check_report report;
	struct comparison comparison;
	char text[4096];
};

FIXTURE_SETUP(findings)
{
}

FIXTURE_TEARDOWN(findings)
{
	check_report_free(&self->report);
	comparison_free(&self->comparison);
	fabric_free(&self->fabric);
	fabric_free(&self->after);
}

static const char *listed(FIXTURE_DATA(findings) * self, const struct findings *findings)
{
	char *end = self->text;

	*end = '\0';
	vector_for_each(finding, &findings->list)
		end += sprintf(end, "%s %s: %s\n", severity_name(finding->severity), finding->kind,
			       finding->message);
	return self->text;
}

#define EXPECT_FOUND(expected)                                            \
	do {                                                              \
		check_report_free(&self->report);                         \
		ASSERT_EQ(0, fabric_check(&self->fabric, &self->report)); \
		listed(self, &self->report.findings);                     \
		EXPECT_STREQ(expected, self->text);                       \
	} while (0)

#define EXPECT_CHANGES(expected)                                                              \
	do {                                                                                  \
		comparison_free(&self->comparison);                                           \
		ASSERT_EQ(0, fabric_compare(&self->fabric, &self->after, &self->comparison)); \
		listed(self, &self->comparison.changes);                                      \
		EXPECT_STREQ(expected, self->text);                                           \
	} while (0)

static void route_star(struct fabric *fabric)
{
	rig_route(fabric, "a", "h0", 1);
	rig_route(fabric, "a", "h1", 2);
	rig_route(fabric, "a", "h2", 3);
}

static void count(struct fabric *fabric, const char *port, enum port_counter counter,
		  uint64_t value)
{
	struct port_counters *counters = fabric_make_counters(fabric, rig_port(fabric, port));

	counters->known |= 1 << counter;
	counters->values[counter] = value;
}

TEST_F(findings, none_in_healthy_shapes)
{
	static const char *const shapes[] = { "fattree:4",   "fattree:8,3", "mesh:16x16",
					      "mesh:2x9",    "mesh:4x4x4",  "torus:5x5",
					      "hypercube:4", "ring:7",	    "dragonfly:4,2,2" };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		fabric_free(&self->fabric);
		rig_shape(&self->fabric, shapes[i]);
		EXPECT_FOUND("");
		EXPECT_EQ(self->fabric.endpoints.count * (self->fabric.endpoints.count - 1),
			  self->report.pairs.routed);
	}
}

TEST_F(findings, no_tables_is_unknown_and_not_healthy)
{
	rig_cables(&self->fabric, STAR "h3:1-h4:1");
	EXPECT_FOUND("");
	EXPECT_EQ(2, self->report.pairs.routed);
	EXPECT_EQ(6, self->report.pairs.unknown);
	EXPECT_EQ(12, self->report.pairs.other_subnet);
	for (size_t i = 0; i < CHECK_COUNT; i++)
		EXPECT_EQ(!!strstr("duplicate-lid degraded-link", self->report.results[i].kind),
			  self->report.results[i].ran);
}

TEST_F(findings, a_black_hole_names_its_switch_and_port)
{
	rig_cables(&self->fabric, STAR "h3:1-a:5");
	route_star(&self->fabric);
	rig_route(&self->fabric, "a", "h3", 4);
	check_report_free(&self->report);
	ASSERT_EQ(0, fabric_check(&self->fabric, &self->report));
	ASSERT_EQ(1, self->report.findings.list.count);
	EXPECT_NE(NULL,
		  strstr(listed(self, &self->report.findings),
			 "error black-hole: a forwards to its port 4, which has no link: this "
			 "breaks 3 pairs to 1 destination"));
	self->fabric.ports.items[rig_port(&self->fabric, "h3")].lid = 0;
	EXPECT_FOUND("error black-hole: h3 has no LID: this breaks 3 pairs\n");
}

TEST_F(findings, a_pair_counts_as_its_worst_lid)
{
	struct fabric *fabric = &self->fabric;

	rig_cables(fabric, STAR);
	route_star(fabric);
	/* The last host's second LID is the switch's, which has no route. */
	fabric->ports.items[fabric_port_by_lid(fabric, 0, 3)].lmc = 1;
	ASSERT_EQ(0, fabric_check(fabric, &self->report));
	EXPECT_EQ(4, self->report.pairs.routed);
	EXPECT_EQ(2, self->report.pairs.broken);
	ASSERT_EQ(2, self->report.findings.list.count);
	EXPECT_STREQ("duplicate-lid", self->report.findings.list.items[0].kind);
	EXPECT_NE(NULL, strstr(self->report.findings.list.items[0].message, "both have LID 4"));
}

TEST_F(findings, credit_loops_are_per_lane)
{
	struct fabric *fabric = &self->fabric;

	rig_shape(fabric, "ring:5");
	EXPECT_FOUND("");
	vector_for_each(node, &fabric->nodes)
		node->lanes = NULL;
	/* Each lane now has every route of two hops one way round. */
	for (size_t source = 0; source < 5; source++) {
		uint8_t *levels =
			fabric_make_service_levels(fabric, fabric->endpoints.items[source]);

		for (size_t step = 1; step < 5; step++)
			levels[(source + step) % 5 + 1] = step < 3 ? 2 : 5;
	}
	check_report_free(&self->report);
	ASSERT_EQ(0, fabric_check(fabric, &self->report));
	ASSERT_EQ(2, self->report.findings.list.count);
	EXPECT_NE(NULL, strstr(listed(self, &self->report.findings),
			       "5 links wait for each other's buffers on virtual lane 2,"));
	EXPECT_NE(NULL, strstr(self->text, "on virtual lane 5,"));
	/* One route on a lane of its own opens that cycle. */
	fabric->service_levels[fabric->endpoints.items[0]][3] = 0;
	EXPECT_FOUND(
		"error credit-loop: 5 links wait for each other's buffers on virtual lane 5, and "
		"can deadlock under load\n");
}

TEST_F(findings, a_link_is_degraded_among_its_own_kind)
{
	rig_cables(&self->fabric, STAR "h3:1-a:4/1xQDR a:5-b:1/4xEDR a:6-b:2/4xEDR "
				       "h4:1-b:3/4xDDR h5:1-b:4/4xDDR");
	EXPECT_FOUND(
		"warning degraded-link: a:4 - h3:1 runs at 1x QDR (8 Gb/s), below the 4x QDR (32 Gb/s) "
		"of its peers on that switch (3 of 3)\n");
}

TEST_F(findings, a_lone_host_is_compared_with_the_subnet)
{
	rig_cables(&self->fabric, "h0:1-a:1 h1:1-b:1/4xSDR a:2-b:2");
	EXPECT_FOUND(
		"warning degraded-link: b:1 - h1:1 runs at 4x SDR (8 Gb/s), below the 4x QDR (32 Gb/s) "
		"of its peers in the subnet (1 of 1)\n");
}

TEST_F(findings, a_missing_uplink)
{
	rig_cables(&self->fabric, LEAF(0) LEAF(1) LEAF(2) "h3:1-l3:1 l3:2-s0:13");
	EXPECT_FOUND(
		"warning missing-link: l3 has 1 link to other switches, where 3 of its 3 peers "
		"have 2; it has no link on port 3\n");
}

TEST_F(findings, counters_of_the_cable_come_first)
{
	rig_cables(&self->fabric, STAR);
	count(&self->fabric, "a:1", COUNTER_LINK_DOWNS, 2);
	count(&self->fabric, "a:2", COUNTER_TRANSMIT_WAIT, 1000000);
	count(&self->fabric, "a:3", COUNTER_SYMBOL_ERRORS, 65535);
	self->fabric.counters[rig_port(&self->fabric, "a:3")].saturated = 1
									  << COUNTER_SYMBOL_ERRORS;
	EXPECT_FOUND(
		"warning error-counters: a:3, from h2:1, has counted at least 65,535 symbol errors "
		"since its counters were reset\n"
		"note error-counters: a:1, from h0:1, has counted 2 link downs since its "
		"counters were reset\n");
}

TEST_F(findings, idle_parallel_cables_are_an_imbalance)
{
	static const char *const hosts[] = { "h0", "h1", "h2", "h3" };
	struct fabric *fabric = &self->fabric;

	rig_cables(fabric, "h0:1-a:1 h1:1-a:2 h2:1-b:1 h3:1-b:2 a:3-b:3 a:4-b:4");
	for (size_t i = 0; i < 4; i++) {
		rig_route(fabric, i < 2 ? "a" : "b", hosts[i], 1 + i % 2);
		rig_route(fabric, i < 2 ? "b" : "a", hosts[i], 3 + i % 2);
	}
	EXPECT_FOUND("");
	rig_route(fabric, "a", "h3", 3);
	EXPECT_FOUND(
		"warning imbalance: the tables put 4 pairs on the busiest link, 2.0 times the most "
		"that an even split over shortest paths would; 1 link is overloaded in one "
		"direction\n");
	EXPECT_EQ(rig_port(fabric, "a:3"),
		  self->report.findings.list.items[0].links.items[0].channel);
}

TEST_F(findings, changes_of_cables)
{
	rig_cables(&self->fabric, STAR "a:4-b:1 a:5-b:2 a:6-c:1 b:3-h3:1 b:4-c:2");
	rig_cables(&self->after, "h0:1-a:1/4xDDR h1:1-b:5 h3:1-b:3 a:4-b:1 a:7-b:7 h4:1-a:8");
	EXPECT_CHANGES(
		"error lost-switch: c is gone, with 2 links\n"
		"warning lost-link: b:2 - a:5 is gone\n"
		"warning lost-adapter: h2 is gone, from a:3\n"
		"warning slowed-link: a:1 - h0:1 went from 4x QDR (32 Gb/s) to 4x DDR (16 Gb/s)\n"
		"warning moved-link: h1:1 moved from a:2 to b:5\n"
		"note new-adapter: h4 is new, on a:8\n"
		"note new-link: b:7 - a:7 is new\n");
	EXPECT_FALSE(self->comparison.routes_compared);
}

TEST_F(findings, swapped_hosts_are_two_moves_and_their_routes)
{
	rig_cables(&self->fabric, STAR);
	rig_cables(&self->after, "h0:1-a:2 h1:1-a:1 h2:1-a:3");
	route_star(&self->fabric);
	route_star(&self->after);
	rig_route(&self->after, "a", "h0", 2);
	EXPECT_CHANGES(
		"error broken-routes: no route is left for 2 pairs\n"
		"warning moved-link: h0:1 moved from a:1 to a:2\n"
		"warning moved-link: h1:1 moved from a:2 to a:1\n"
		"note rerouted: the route is another for 4 pairs; entries in use changed on 1 "
		"switch, most on a (1 destination)\n");
}

TEST_F(findings, a_changed_lid_counts_unless_it_is_made_up)
{
	rig_cables(&self->fabric, "h0:1-a:1");
	rig_cables(&self->after, "h0:1-a:1");
	self->after.ports.items[rig_port(&self->after, "h0")].lid = 9;
	EXPECT_CHANGES("");
	self->after.nodes.items[rig_node(&self->after, "h0")].guid_made_up = false;
	EXPECT_CHANGES("warning changed-lid: h0:1 went from LID 1 to 9\n");
}

TEST_F(findings, counters_that_rose_or_were_reset)
{
	rig_cables(&self->fabric, STAR);
	rig_cables(&self->after, STAR);
	count(&self->fabric, "a:1", COUNTER_SYMBOL_ERRORS, 100);
	count(&self->after, "a:1", COUNTER_SYMBOL_ERRORS, 100);
	count(&self->after, "a:2", COUNTER_SYMBOL_ERRORS, 7);
	EXPECT_CHANGES("");
	count(&self->after, "a:1", COUNTER_SYMBOL_ERRORS, 109);
	EXPECT_CHANGES(
		"warning error-counters: a:1, from h0:1, counted 9 symbol errors meanwhile\n");
	count(&self->after, "a:1", COUNTER_SYMBOL_ERRORS, 1);
	EXPECT_CHANGES(
		"warning error-counters: a:1, from h0:1, counted 1 symbol error meanwhile\n");
}

TEST(hosts_as_slurm_lists_them)
{
	const char *names[] = { "n10", "n9",  "node099", "login", "node100",
				"n9",  "n12", "node001", "n",	  "r1n2" };
	char *list = hostlist_format(names, ARRAY_SIZE(names));

	EXPECT_STREQ("login,n,n[9-10,12],node[001,099-100],r1n2", list);
	free(list);
}

TEST_HARNESS_MAIN
