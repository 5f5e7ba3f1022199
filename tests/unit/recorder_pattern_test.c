// SPDX-License-Identifier: MIT
/* What instances add up to, and the limits on patterns. */
#include <kselftest_harness.h>

#include "unit/recorder/rig.h"

#define SEND VERNIER__OP__OP_SEND
#define RECV VERNIER__OP__OP_RECV

TEST(an_instance_includes_those_inside_it_and_meets_each_partner_once)
{
	const Vernier__Snapshot *snapshot;

	rig_start("[histograms]\n");
	for (int i = 0; i < 3; i++) {
		rig_begin("step");
		rig_send(RIG_RANK + 1, 1);
		for (int j = 0; j < 2; j++) {
			rig_begin("halo");
			rig_send(RIG_RANK + 1, 10);
			rig_send(RIG_RANK - 4, 10);
			rig_send(RIG_RANK - 4, 10);
			pattern_end();
		}
		rig_send(RIG_RANK - 4, 1);
		pattern_end();
	}
	snapshot = rig_read();
	EXPECT_TOTAL(6, 6, rig_sizes(snapshot, SEND, RIG_ALL, "step"));
	EXPECT_TOTAL(3, 6, rig_total(rig_profile(snapshot, "step")->partners));
	EXPECT_TOTAL(3, 186, rig_total(rig_profile(snapshot, "step")->bytes));
	EXPECT_TOTAL(6, 15, rig_total(rig_profile(snapshot, "step")->rank_distances));
	EXPECT_EQ(8, rig_profile(snapshot, "step")->sample[0]->n_steps);
	EXPECT_TOTAL(6, 12, rig_total(rig_profile(snapshot, "halo")->partners));
	EXPECT_TOTAL(6, 180, rig_total(rig_profile(snapshot, "halo")->bytes));
}

TEST(a_late_receive_belongs_to_the_pattern_that_posted_it)
{
	struct recorder *recorder = rig_start("[pattern post]\nlevel = timing\n");
	struct message asked = rig_message(RECV, SEGMENT_PEER_ANY, 64);
	struct message got = rig_message(RECV, 3, 24);
	struct origin origin;

	rig_begin("step");
	rig_begin("post");
	origin = recorder_receive_posted(recorder, &asked);
	pattern_end();
	rig_begin("wait");
	rig_send(1, 1);
	recorder_receive_done(recorder, origin, &got);
	pattern_end();
	recorder_message(recorder, &got);
	pattern_end();
	EXPECT_TOTAL(1, 24, rig_sizes(rig_read(), RECV, 3, "post"));
	EXPECT_TOTAL(1, 24, rig_sizes(rig_read(), RECV, RIG_ALL, NULL));
	EXPECT_TOTAL(1, 1, rig_total(rig_profile(rig_read(), "step")->fan_in));
	EXPECT_TOTAL(1, 0, rig_total(rig_profile(rig_read(), "wait")->fan_in));
}

TEST(the_sample_is_bounded_and_says_where_it_was_cut)
{
	const Vernier__PatternProfile *profile;

	rig_start("[library]\nsample_instances = 2\nsample_steps = 3\n");
	for (uint64_t steps = 3; steps < 10; steps++) {
		rig_begin("grow");
		for (uint64_t i = 0; i < steps; i++)
			rig_send(1, i);
		pattern_end();
	}
	profile = rig_profile(rig_read(), "grow");
	EXPECT_EQ(7, profile->instances);
	ASSERT_EQ(2, profile->n_sample);
	EXPECT_FALSE(profile->sample[0]->truncated);
	EXPECT_TRUE(profile->sample[1]->truncated);
	ASSERT_EQ(3, profile->sample[1]->n_steps);
	EXPECT_EQ(2, profile->sample[1]->steps[2]->bytes);
}

TEST(patterns_past_the_depth_count_for_the_deepest_and_still_balance)
{
	char name[16];

	rig_start("[histograms]\n");
	for (int depth = 1; depth <= 40; depth++) {
		snprintf(name, sizeof(name), "%d", depth);
		rig_begin(name);
	}
	for (int depth = 40; depth >= 0; depth--) {
		rig_send(1, 1);
		pattern_end();
	}
	EXPECT_TOTAL(9, 9, rig_sizes(rig_read(), SEND, 1, "32"));
	EXPECT_TOTAL(1, 1, rig_sizes(rig_read(), SEND, 1, "1"));
	EXPECT_TOTAL(41, 41, rig_sizes(rig_read(), SEND, 1, NULL));
	EXPECT_EQ(1, rig_read()->header->n_blind_spots);
}

TEST(names_past_their_number_or_length_count_for_the_pattern_around_them)
{
	char name[PATTERN_MAX_NAME_BYTES + 2] = "";

	rig_start("[histograms]\n");
	rig_begin("outer");
	for (size_t length = PATTERN_MAX_NAME_BYTES; length < sizeof(name); length++) {
		memset(name, 'x', length);
		rig_begin(name);
		rig_send(1, 1);
		pattern_end();
	}
	for (int i = 0; i < PATTERN_MAX_NAMES; i++) {
		snprintf(name, sizeof(name), "%d", i);
		rig_begin(name);
		rig_send(1, 10);
		pattern_end();
	}
	EXPECT_EQ(PATTERN_MAX_NAMES, rig_read()->n_patterns);
	EXPECT_TOTAL(3, 21, rig_sizes(rig_read(), SEND, 1, "outer"));
}

TEST_HARNESS_MAIN
