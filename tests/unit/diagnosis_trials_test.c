// SPDX-License-Identifier: MIT
/* Seeded trials: many round trips on a fat tree, and few in the lab's fabric. */
#include "kselftest_harness.h"
#include "unit/support/probe_rig.h"

#define TRIALS 30

static struct trial_totals run(enum traffic_pattern pattern, bool healthy)
{
	struct trial_totals totals = { 0 };
	struct traffic_plan plan;
	struct fabric fabric;
	uint64_t seed = 1;

	rig_shape(&fabric, "fattree:6");
	plan_build(&plan, &fabric, pattern, &seed);
	for (size_t i = 0; i < TRIALS; i++) {
		plan_spoil(&plan, healthy ? 0 : 1 + i % TRIAL_MAX_BAD, &seed);
		plan_try(&plan, &seed, &totals);
	}
	plan_free(&plan);
	fabric_free(&fabric);
	return totals;
}

TEST(lossy_links_are_named_under_all_to_all_and_halo_traffic)
{
	for (int pattern = PATTERN_ALL_TO_ALL; pattern <= PATTERN_HALO; pattern++) {
		struct trial_totals totals = run(pattern, false);

		EXPECT_TRUE(trial_f1(totals.inference) >= 0.95);
		EXPECT_TRUE(trial_f1(totals.inference) >= trial_f1(totals.voting));
	}
}

TEST(under_ring_traffic_a_suspect_holds_the_link_and_only_its_twins)
{
	struct trial_totals totals = run(PATTERN_RING, false);

	EXPECT_TRUE(trial_recall(totals.inference) >= 0.95);
	EXPECT_GT(totals.inference.wrong, 0);
	EXPECT_EQ(0, totals.mixed_suspects);
}

TEST(a_healthy_fabric_has_no_suspect)
{
	for (int pattern = PATTERN_ALL_TO_ALL; pattern <= PATTERN_RING; pattern++)
		EXPECT_EQ(0, run(pattern, true).suspects);
}

static void build_lab(struct fabric *fabric)
{
	rig_cables(fabric, LAB_CABLES);
	fabric->routing = ROUTING_ADAPTIVE;
}

PROBED_FIXTURE(lab, build_lab)

/* Of 100 trials with four traced flows a pair, each on a spine link in turn. */
static int lab_hits(struct probed *probed, double *values, double value, uint64_t sent,
		    enum suspect_kind kind)
{
	int hits = 0;

	for (int i = 0; i < 100; i++) {
		char part[] = { 's', (char)('0' + i % 2), ':', (char)('1' + i / 2 % 4), 0 };
		link_id link = probed_set(probed, values, part, value);

		probed_forget(probed);
		probed_send(probed, 4, sent);
		hits += probed_names(probed, kind, link);
		probed_set(probed, values, part, 0);
	}
	printf("# %d of 100\n", hits);
	return hits;
}

TEST_F(lab, a_dead_link_takes_three_probes_a_flow)
{
	EXPECT_GE(lab_hits(&self->rig, self->rig.loss, 1, 3, SUSPECT_DEAD_LINK), 95);
}

TEST_F(lab, one_percent_loss_takes_a_hundred)
{
	EXPECT_GE(lab_hits(&self->rig, self->rig.loss, 0.01, 100, SUSPECT_LOSSY_LINK), 95);
}

TEST_F(lab, delay_takes_twelve_though_timing_is_noisy)
{
	self->rig.jitter = 0.8;
	EXPECT_GE(lab_hits(&self->rig, self->rig.delay_ns, 20000, 12, SUSPECT_SLOW_LINK), 95);
}

TEST_F(lab, noise_and_a_few_lost_probes_name_nothing)
{
	self->rig.jitter = 1;
	for (int i = 0; i < 100; i++) {
		probed_forget(&self->rig);
		probed_send(&self->rig, 4, 100);
		for (int lost = 0; lost < 3; lost++)
			self->rig.evidence.observations.items[random_below(&self->rig.seed, 48)]
				.failed++;
		EXPECT_EQ(0, probed_diagnose(&self->rig));
	}
}

TEST_HARNESS_MAIN
