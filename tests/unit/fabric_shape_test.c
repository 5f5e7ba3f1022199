// SPDX-License-Identifier: MIT
#include <errno.h>
#include <kselftest_harness.h>

#include "fabric/check.h"
#include "fabric/part.h"
#include "fabric/shape.h"
#include "unit/support/fabric_equal.h"
#include "unit/support/fabric_rig.h"

static const struct {
	const char *text;
	uint32_t switches;
	uint32_t hosts;
	uint32_t links; /* between switches */
	uint32_t diameter; /* between the switches that have hosts */
} shapes[] = {
	{ "mesh:8x8", 64, 64, 112, 14 },
	{ "mesh:1", 1, 1, 0, 0 },
	{ "torus:4x4x4", 64, 64, 192, 6 },
	{ "torus:5x2x3x1", 30, 30, 75, 4 },
	{ "torus:7x6", 42, 42, 84, 6 },
	{ "ring:8", 8, 8, 8, 4 },
	{ "hypercube:3", 8, 8, 12, 3 },
	{ "fattree:4", 20, 16, 32, 4 },
	{ "fattree:6,2", 21, 18, 36, 4 },
	{ "dragonfly:4,2,2", 36, 72, 90, 3 },
	{ "kautz:20,4", 20, 20, 80, 2 },
	/* For each q, one of its links would lead from a switch to itself. */
	{ "kautz:27,4", 27, 27, 104, 3 },
};

/* The links that the tables take from switch @at to @to, or UINT32_MAX. */
static uint32_t hops_count(const struct fabric *fabric, node_id at, port_id to)
{
	for (uint32_t hops = 0; hops < fabric->nodes.count; hops++) {
		const struct fabric_node *node = fabric_node(fabric, at);
		uint8_t number = fabric_table_port(node, fabric_port(fabric, to)->lid);
		port_id out = node->first_port + number;
		const struct fabric_link *link;

		if (out == to)
			return hops;
		if (number > node->port_count || fabric_port(fabric, out)->peer == FABRIC_NONE)
			break;
		link = &fabric->links.items[fabric_port(fabric, out)->link];
		if (link->one_way && link->ends[0] != out)
			break;
		if (fabric_port(fabric, out)->peer == to)
			return hops;
		at = fabric_port(fabric, fabric_port(fabric, out)->peer)->node;
	}
	return UINT32_MAX;
}

TEST(shapes_have_their_sizes_and_reach_everything)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		uint32_t diameter = 0;
		struct fabric fabric;

		TH_LOG("%s", shapes[i].text);
		rig_shape(&fabric, shapes[i].text);
		EXPECT_EQ(shapes[i].hosts, fabric.endpoints.count);
		EXPECT_EQ(shapes[i].hosts + shapes[i].switches, fabric.nodes.count);
		EXPECT_EQ(shapes[i].hosts + shapes[i].links, fabric.links.count);
		for (node_id from = 0; from < shapes[i].switches; from++)
			for (uint32_t lid = 1; lid <= fabric.nodes.count; lid++)
				ASSERT_NE(UINT32_MAX,
					  hops_count(&fabric, from,
						     fabric_port_by_lid(&fabric, 0, lid)));
		vector_for_each(from, &fabric.endpoints) {
			node_id leaf =
				fabric_port(&fabric, fabric_port(&fabric, *from)->peer)->node;

			vector_for_each(to, &fabric.endpoints)
				diameter = max_u64(diameter, hops_count(&fabric, leaf, *to));
		}
		EXPECT_EQ(shapes[i].diameter, diameter);
		EXPECT_TRUE(fabric_survives_storing(&fabric));
		fabric_free(&fabric);
	}
}

static bool has_credit_loop(const struct fabric *fabric)
{
	struct check_report report;
	bool found = false;

	if (fabric_check(fabric, &report))
		abort();
	for (size_t i = 0; i < CHECK_COUNT; i++)
		if (!strcmp(report.results[i].kind, "credit-loop"))
			for (size_t severity = 0; severity < SEVERITIES; severity++)
				found |= report.results[i].found[severity] > 0;
	check_report_free(&report);
	return found;
}

TEST(lanes_keep_tori_and_dragonflies_free_of_credit_loops)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes) && *shapes[i].text != 'k'; i++) {
		struct fabric fabric;

		TH_LOG("%s", shapes[i].text);
		rig_shape(&fabric, shapes[i].text);
		EXPECT_FALSE(has_credit_loop(&fabric));
		vector_for_each(node, &fabric.nodes)
			if (node->lanes)
				memset(node->lanes, 0, fabric_lanes_size(node));
		/* Round a ring of four, the paths of two hops all end at an odd switch, or an even one. */
		EXPECT_EQ(fabric.service_levels && strcmp(shapes[i].text, "torus:4x4x4") != 0,
			  has_credit_loop(&fabric));
		fabric_free(&fabric);
	}
}

TEST(kautz_links_follow_the_formula)
{
	struct fabric fabric;

	rig_shape(&fabric, "kautz:27,4");
	for (int i = 0; i < 27; i++) {
		for (int q = 1; q <= 4; q++) {
			port_id peer =
				fabric_port(&fabric, fabric_node(&fabric, i)->first_port + q)->peer;

			EXPECT_EQ((27 * 4 - 4 * i - q) % 27,
				  peer == FABRIC_NONE ? i : fabric_port(&fabric, peer)->node);
		}
	}
	fabric_free(&fabric);
}

TEST(a_switch_of_a_direct_shape_stands_for_its_host)
{
	struct fabric fabric;

	rig_shape(&fabric, "mesh:4x5");
	EXPECT_EQ(3 * 5 + 4, rig_node(&fabric, "3,4"));
	EXPECT_EQ(rig_port(&fabric, "host19"), rig_port(&fabric, "3,4"));
	EXPECT_EQ(rig_link(&fabric, "2,4:1"), rig_link(&fabric, "3,4:2"));
	fabric_free(&fabric);
}

TEST(bad_shapes_are_refused)
{
	static const char *const bad[] = {
		"cube:3",    "mesh",	    "mesh:",	   "mesh:0x4",	"mesh:4x",    "ring:4x4",
		"fattree:5", "fattree:4,5", "dragonfly:4", "kautz:4,4", "torus:4x-4", "ring:9999999"
	};
	static const char *const huge[] = { "fattree:58", "hypercube:15", "hypercube:99",
					    "mesh:999999x999999x999999x999999" };
	struct shape shape;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, shape_parse(bad[i], &shape, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(huge); i++)
		EXPECT_EQ(-E2BIG, shape_parse(huge[i], &shape, NULL));
	EXPECT_EQ(0, shape_parse("fattree:56", &shape, NULL));
}

TEST_HARNESS_MAIN
