// SPDX-License-Identifier: MIT
/* Each kind of verdict, and what must not get one. */
#include <errno.h>

#include "kselftest_harness.h"
#include "unit/support/probe_rig.h"

#define it (&self->rig)
#define first (it->diagnosis.suspects.items)
#define EXPECT_NEAR(expected, actual) EXPECT_TRUE(fabs((double)(actual) / (expected)-1) < 0.15)

/* Leaves have their two hosts on ports 1 and 2, and go up by 3 and 4. */
static void build_tree(struct fabric *fabric)
{
	rig_shape(fabric, "fattree:4");
}

PROBED_FIXTURE(tree, build_tree)

static void spoil_switch(struct probed *probed, const char *name, double loss)
{
	const struct fabric_node *node =
		fabric_node(&probed->fabric, rig_node(&probed->fabric, name));

	for (uint32_t i = 1; i <= node->port_count; i++)
		probed->loss[node->first_port + i] = loss;
}

static void add(struct probed *probed, const char *source, const char *destination,
		struct observation observation)
{
	observation.source = rig_port(&probed->fabric, source);
	observation.destination = rig_port(&probed->fabric, destination);
	if (evidence_add(&probed->evidence, &observation))
		abort();
}

TEST_F(tree, a_lossy_link_has_its_rate_and_evidence)
{
	link_id link = probed_set(it, it->loss, "leaf0:3", 0.02);

	probed_send(it, 1, 5000);
	ASSERT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	EXPECT_NEAR(0.02, first->loss);
	EXPECT_TRUE(first->confidence > 0.99);
	EXPECT_EQ(FABRIC_NONE, first->from);
	EXPECT_EQ(first->paths, first->bad_paths);
	EXPECT_EQ(5000 * first->paths, first->sent);
	EXPECT_EQ(SUSPECT_EXAMPLES, first->example_count);
	vector_for_each(observation, &it->evidence.observations)
		EXPECT_LE(observation->failed,
			  it->evidence.observations.items[first->examples[0]].failed);
}

TEST_F(tree, one_bad_direction_is_named)
{
	port_id port = rig_port(&it->fabric, "leaf0:3");

	it->loss[port] = 0.02;
	probed_send(it, 1, 5000);
	ASSERT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, rig_link(&it->fabric, "leaf0:3")));
	EXPECT_EQ(port, first->from);
}

TEST_F(tree, unequal_directions_are_one_suspect)
{
	link_id link = probed_set(it, it->loss, "leaf0:3", 0.002);

	it->loss[rig_port(&it->fabric, "leaf0:3")] = 0.2;
	probed_send(it, 1, 20000);
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
}

TEST_F(tree, a_dead_link_hides_neither_loss_nor_delay_elsewhere)
{
	link_id links[] = { probed_set(it, it->loss, "leaf0:3", 1),
			    probed_set(it, it->loss, "leaf3:4", 0.001),
			    probed_set(it, it->delay_ns, "leaf6:3", 50000) };

	probed_send(it, 1, 20000);
	ASSERT_EQ(3, probed_diagnose(it));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(SUSPECT_DEAD_LINK + i, first[i].kind);
		EXPECT_EQ(links[i], first[i].links.items[0]);
	}
	EXPECT_NEAR(55000, first[2].delay_ns);
}

TEST_F(tree, loss_that_differs_from_path_to_path_is_still_one_link)
{
	link_id link = probed_set(it, it->loss, "leaf0:3", 0.05);

	probed_send(it, 1, 100000);
	vector_for_each(observation, &it->evidence.observations)
		observation->failed = (uint64_t)((double)observation->failed *
						 (0.5 + random_inside_unit(&it->seed)));
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
}

TEST_F(tree, a_small_systematic_difference_makes_no_second_suspect)
{
	link_id link = probed_set(it, it->loss, "host5", 0.05);

	probed_send(it, 400, 100);
	vector_for_each(observation, &it->evidence.observations)
		if (observation->failed && observation->source >= rig_port(&it->fabric, "host12"))
			observation->failed += random_below(&it->seed, 4);
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
}

TEST_F(tree, a_bad_switch_is_not_its_links)
{
	static const char *const names[] = { "leaf2", "spine1", "core0" };

	for (int i = 0; i < 6; i++) {
		spoil_switch(it, names[i / 2], i % 2 ? 1 : 0.01);
		probed_forget(it);
		probed_send(it, 1, 5000);
		ASSERT_EQ(1, probed_diagnose(it));
		EXPECT_EQ(SUSPECT_SWITCH, first->kind);
		EXPECT_EQ(rig_node(&it->fabric, names[i / 2]), first->node);
		spoil_switch(it, names[i / 2], 0);
	}
}

TEST_F(tree, two_bad_links_are_not_their_switch)
{
	probed_set(it, it->loss, "leaf0:3", 0.01);
	probed_set(it, it->loss, "leaf0:4", 0.01);
	probed_send(it, 1, 5000);
	ASSERT_EQ(2, probed_diagnose(it));
	EXPECT_EQ(SUSPECT_LOSSY_LINK, first[0].kind);
	EXPECT_EQ(SUSPECT_LOSSY_LINK, first[1].kind);
}

TEST_F(tree, the_daemon_tells_a_dead_host_from_its_cable)
{
	link_id link = probed_set(it, it->loss, "host5", 1);
	port_id port = rig_port(&it->fabric, "host5");

	probed_send(it, 1, 20);
	EXPECT_TRUE(probed_names(it, SUSPECT_UNREACHABLE_HOST, link));
	it->evidence.ports[port].host = HOST_ANSWERED;
	EXPECT_TRUE(probed_names(it, SUSPECT_DEAD_LINK, link));
	it->evidence.ports[port].host = HOST_SILENT;
	ASSERT_EQ(1, probed_diagnose(it));
	EXPECT_EQ(SUSPECT_DEAD_HOST, first->kind);
	EXPECT_EQ(rig_node(&it->fabric, "host5"), first->node);
	EXPECT_EQ(0, first->links.count);
}

TEST_F(tree, a_silent_daemon_on_a_host_that_answers_probes_is_no_suspect)
{
	probed_send(it, 1, 20);
	it->evidence.ports[rig_port(&it->fabric, "host5")].host = HOST_SILENT;
	EXPECT_EQ(0, probed_diagnose(it));
}

TEST_F(tree, its_reply_time_tells_a_slow_host_from_its_cable)
{
	link_id link;

	it->late_ns[rig_port(&it->fabric, "host5")] = 100000;
	probed_send(it, 1, 20);
	ASSERT_EQ(1, probed_diagnose(it));
	EXPECT_EQ(SUSPECT_SLOW_HOST, first->kind);
	EXPECT_EQ(rig_node(&it->fabric, "host5"), first->node);
	EXPECT_EQ(100000, first->delay_ns);
	EXPECT_EQ(0, first->links.count);

	it->late_ns[rig_port(&it->fabric, "host5")] = 0;
	link = probed_set(it, it->delay_ns, "host5", 50000);
	probed_forget(it);
	probed_send(it, 1, 20);
	EXPECT_TRUE(probed_names(it, SUSPECT_SLOW_LINK, link));
	vector_for_each(observation, &it->evidence.observations)
		observation->reply_ns = 0;
	EXPECT_TRUE(probed_names(it, SUSPECT_SLOW_HOST, link));
}

TEST_F(tree, a_queue_is_congestion)
{
	link_id link = probed_set(it, it->queue_ns, "leaf0:3", 50000);

	probed_send(it, 1, 20);
	EXPECT_TRUE(probed_names(it, SUSPECT_CONGESTION, link));
}

TEST_F(tree, counters_tell_congestion_from_a_bad_cable)
{
	link_id link = probed_set(it, it->loss, "leaf0:3", 0.01);
	port_id port = rig_port(&it->fabric, "leaf0:3");

	probed_send(it, 1, 5000);
	fabric_make_counters(&it->fabric, port)->values[COUNTER_TRANSMIT_WAIT] = 3;
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	for (port_id i = 0; i < it->fabric.ports.count; i++)
		fabric_make_counters(&it->fabric, i)->values[COUNTER_TRANSMIT_WAIT] = 1000;
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	it->fabric.counters[port].values[COUNTER_TRANSMIT_WAIT] = 1000000;
	EXPECT_TRUE(probed_names(it, SUSPECT_CONGESTION, link));
	it->fabric.counters[port].values[COUNTER_SYMBOL_ERRORS] = 7;
	ASSERT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	EXPECT_EQ(7, first->port_errors);
}

TEST_F(tree, links_that_one_path_crosses_are_one_suspect_until_a_counter_chooses)
{
	add(it, "host0", "host1", (struct observation){ .sent = 1000, .failed = 50 });
	ASSERT_EQ(1, probed_diagnose(it));
	EXPECT_EQ(2, first->links.count);
	EXPECT_EQ(it->fabric.links.count - 2, it->diagnosis.unobserved.count);
	ASSERT_EQ(1, first->alternatives.count);
	EXPECT_EQ(rig_node(&it->fabric, "leaf0"), first->alternatives.items[0].node);
	it->evidence.ports[rig_port(&it->fabric, "host1")].errors = 3;
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, rig_link(&it->fabric, "host1")));
}

TEST_F(tree, counters_alone_make_no_suspect)
{
	probed_send(it, 1, 5000);
	fabric_make_counters(&it->fabric, rig_port(&it->fabric, "leaf0:3"))
		->values[COUNTER_SYMBOL_ERRORS] = 65535;
	EXPECT_EQ(0, probed_diagnose(it));
}

TEST_F(tree, one_dead_pair_among_healthy_ones_blames_no_link)
{
	probed_send(it, 1, 20000);
	it->evidence.observations.items[77].failed = 20000;
	EXPECT_EQ(0, probed_diagnose(it));
	EXPECT_EQ(1, it->diagnosis.remarks[REMARK_UNEXPLAINED].paths);
	EXPECT_EQ(77, it->diagnosis.remarks[REMARK_UNEXPLAINED].example);
}

TEST_F(tree, loss_everywhere_is_one_verdict_and_can_be_called_normal)
{
	link_id link;

	for (size_t i = 0; i < PROBED_PORTS; i++)
		it->loss[i] = 1e-3 * random_inside_unit(&it->seed);
	probed_send(it, 1, 20000);
	ASSERT_EQ(1, probed_diagnose(it));
	EXPECT_EQ(SUSPECT_WIDESPREAD, first->kind);
	EXPECT_NEAR(5e-4, first->loss);
	link = probed_set(it, it->loss, "leaf0:3", 0.05);
	probed_forget(it);
	probed_send(it, 1, 20000);
	EXPECT_EQ(2, probed_diagnose(it));
	it->options.background = 1e-3;
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
}

TEST_F(tree, with_adaptive_routes_the_suspect_is_a_set_and_less_sure)
{
	it->fabric.routing = ROUTING_ADAPTIVE;
	probed_set(it, it->loss, "leaf0:3", 0.05);
	for (it->flows = FLOWS_PINNED; it->flows <= FLOWS_SPRAYED; it->flows++) {
		probed_forget(it);
		probed_send(it, 2, 5000);
		ASSERT_EQ(1, probed_diagnose(it));
		ASSERT_EQ(2, first->links.count);
		EXPECT_EQ(rig_link(&it->fabric, "leaf0:3") + rig_link(&it->fabric, "leaf0:4"),
			  first->links.items[0] + first->links.items[1]);
		EXPECT_NEAR(0.05, first->loss);
		EXPECT_TRUE(first->inexact && first->confidence <= 0.8);
	}
}

TEST_F(tree, a_silenced_link_still_explains_its_paths)
{
	bool silenced[PROBED_PORTS] = { false };
	link_id other = probed_set(it, it->loss, "leaf3:4", 0.01);

	silenced[probed_set(it, it->loss, "leaf0:3", 1)] = true;
	it->options.silenced_links = silenced;
	probed_send(it, 1, 5000);
	ASSERT_EQ(2, probed_diagnose(it));
	EXPECT_EQ(1, it->diagnosis.active_count);
	EXPECT_EQ(other, first->links.items[0]);
	EXPECT_TRUE(first[1].silenced);
}

/* Make what has been sent so far one user's word, many times over. */
static void hand_to_user(struct probed *probed)
{
	probed_send(probed, 20, 5000);
	vector_for_each(observation, &probed->evidence.observations)
		observation->witness = WITNESS_USER;
}

TEST_F(tree, a_user_cannot_frame_a_link_that_probes_clear)
{
	link_id link = probed_set(it, it->loss, "leaf0:3", 0.05);

	hand_to_user(it);
	ASSERT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	EXPECT_TRUE(first->one_user && first->confidence <= 0.8);
	probed_set(it, it->loss, "leaf0:3", 0);
	probed_send(it, 1, 100);
	EXPECT_EQ(0, probed_diagnose(it));
}

TEST_F(tree, a_user_cannot_clear_a_link_that_probes_blame)
{
	link_id link;

	hand_to_user(it);
	link = probed_set(it, it->loss, "leaf0:3", 0.05);
	probed_send(it, 1, 100);
	ASSERT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, link));
	EXPECT_FALSE(first->one_user);
}

TEST_F(tree, failures_with_no_live_peer_blame_no_link)
{
	static const char *const peers[] = { "host0", "host3", "host9", "host14" };

	for (int kind = OBSERVED_NEVER_DELIVERED; kind <= OBSERVED_PEER_UNKNOWN; kind++)
		for (int i = 0; i < 4; i++)
			add(it, peers[i], "host5",
			    (struct observation){ .sent = 8, .failed = 8, .kind = (uint8_t)kind });
	EXPECT_EQ(0, probed_diagnose(it));
	for (int kind = REMARK_NEVER_DELIVERED; kind <= REMARK_PEER_UNKNOWN; kind++)
		EXPECT_EQ(4, it->diagnosis.remarks[kind].paths);
	EXPECT_EQ(it->fabric.links.count, it->diagnosis.unobserved.count);
}

TEST_F(tree, the_jobs_are_those_that_cross_it_and_their_use_observes_nothing)
{
	static const char *const ids[] = { "10", "9", "8" };
	struct observation use = { .kind = OBSERVED_USE };

	ASSERT_EQ(0, evidence_keep_jobs(&it->evidence, ids, 2, &use.jobs));
	add(it, "host9", "host5", use);
	add(it, "host5", "host2", use);
	ASSERT_EQ(0, evidence_keep_jobs(&it->evidence, ids + 2, 1, &use.jobs));
	add(it, "host9", "host4", use);
	EXPECT_EQ(0, probed_diagnose(it));
	EXPECT_EQ(it->fabric.links.count, it->diagnosis.unobserved.count);
	probed_set(it, it->loss, "host5", 0.01);
	probed_send(it, 1, 5000);
	ASSERT_EQ(1, probed_diagnose(it));
	ASSERT_EQ(2, first->jobs.count);
	EXPECT_STREQ("9", first->jobs.items[0]);
	EXPECT_STREQ("10", first->jobs.items[1]);
}

TEST_F(tree, a_path_that_is_none_is_refused)
{
	port_id hops[] = { rig_port(&it->fabric, "host0"), rig_port(&it->fabric, "leaf1:1") };
	struct observation path = { hops[0], rig_port(&it->fabric, "host2"), 1, 2 };

	EXPECT_EQ(-EINVAL, evidence_add(&it->evidence, &path));
	path.failed = 0;
	EXPECT_EQ(-EINVAL, evidence_keep_path(&it->evidence, hops, 2, &path.there));
	ASSERT_EQ(0, evidence_keep_path(&it->evidence, hops, 1, &path.there));
	EXPECT_EQ(-EINVAL, evidence_add(&it->evidence, &path));
}

/* Packets from a to b go by x, and come back by y. */
static void build_detour(struct fabric *fabric)
{
	rig_cables(fabric,
		   "h0:1-a:1 h1:1-b:1 h2:1-b:2 a:2-x:1 x:2-b:3 a:3-y:1 y:2-b:4 h3:1-y:3 h4:1-x:3");
	rig_route(fabric, "a", "h1", 2);
	rig_route(fabric, "x", "h1", 2);
	rig_route(fabric, "b", "h1", 1);
	rig_route(fabric, "b", "h0", 4);
	rig_route(fabric, "y", "h0", 1);
	rig_route(fabric, "a", "h0", 1);
	rig_route(fabric, "a", "h3", 3);
	rig_route(fabric, "y", "h3", 3);
	rig_route(fabric, "a", "h4", 2);
	rig_route(fabric, "x", "h4", 3);
	rig_route(fabric, "x", "h0", 1);
	rig_route(fabric, "b", "h4", 3);
}

PROBED_FIXTURE(detour, build_detour)

TEST_F(detour, lost_acknowledgements_are_blamed_on_the_way_back)
{
	add(it, "h0", "h1", (struct observation){ .sent = 5000, .failed = 100 });
	add(it, "h0", "h3", (struct observation){ .sent = 5000 });
	add(it, "h0", "h4", (struct observation){ .sent = 5000 });
	add(it, "h4", "h1", (struct observation){ .sent = 5000 });
	EXPECT_TRUE(probed_names(it, SUSPECT_LOSSY_LINK, rig_link(&it->fabric, "b:4")));
}

TEST_F(detour, a_pair_with_no_route_is_reported_and_blames_no_link)
{
	add(it, "h0", "h2", (struct observation){ .sent = 100, .failed = 100 });
	EXPECT_EQ(0, probed_diagnose(it));
	EXPECT_EQ(1, it->diagnosis.remarks[REMARK_BROKEN_ROUTE].paths);
	EXPECT_EQ(it->fabric.links.count, it->diagnosis.unobserved.count);
}

TEST_HARNESS_MAIN
