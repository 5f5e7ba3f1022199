// SPDX-License-Identifier: MIT
/* Counting outside patterns: buckets, bounds, pauses, threads and forks. */
#include <kselftest_harness.h>
#include <pthread.h>

#include "unit/recorder/rig.h"
#include "unit/support/random.h"

#define SEND VERNIER__OP__OP_SEND
#define MPI VERNIER__LAYER__LAYER_MPI

FIXTURE(buckets){};

FIXTURE_VARIANT(buckets)
{
	const char *config;
};

FIXTURE_VARIANT_ADD(buckets, plain){ "[histograms]\n" };
FIXTURE_VARIANT_ADD(buckets, fine){ "[histograms]\nsize_scale = 3\n" };
FIXTURE_VARIANT_ADD(buckets, edges){ "[histograms]\nsize_edges = 3, 100, 4KiB\n" };

FIXTURE_SETUP(buckets)
{
}

FIXTURE_TEARDOWN(buckets)
{
}

TEST_F(buckets, every_size_lands_where_the_search_puts_it)
{
	struct histogram wanted = { 0 };
	const Vernier__Histogram *sizes;
	uint64_t seed = 1;

	rig_start(variant->config);
	for (int i = 0; i < 5000; i++) {
		uint64_t edge = UINT64_C(1) << random_below(&seed, 48);
		uint64_t bytes = i % 2 ? edge + random_below(&seed, 3) - 1 :
					 random_below(&seed, edge);

		rig_send(1, bytes);
		histogram_add(&wanted, buckets_search(&process_config()->size_buckets, bytes), 1,
			      bytes);
	}
	sizes = rig_read()->series[0]->sizes;
	EXPECT_TOTAL(5000, histogram_total(&wanted).sum, rig_total(sizes));
	for (size_t i = 0; i < sizes->n_buckets; i++)
		EXPECT_TOTAL(sizes->counts[i], sizes->sums[i],
			     wanted.items[sizes->buckets[i] - wanted.first]);
	histogram_free(&wanted);
}

TEST(peers_past_the_bound_are_other_and_the_total_is_exact)
{
	const Vernier__Snapshot *snapshot;

	rig_start("[histograms]\nmax_series = 16\n");
	for (uint32_t i = 0; i < 200; i++)
		rig_send(i % 100, 8);
	snapshot = rig_read();
	EXPECT_EQ(17, snapshot->n_series);
	EXPECT_TOTAL(2, 16, rig_sizes(snapshot, SEND, 15, NULL));
	EXPECT_TOTAL(200, 1600, rig_sizes(snapshot, SEND, RIG_ALL, NULL));
	EXPECT_EQ(168, snapshot->header->overflow_messages);
}

TEST(a_full_segment_keeps_the_totals_exact)
{
	uint64_t bytes = 0;

	rig_start("[library]\nmax_segment = 256KiB\n");
	for (uint32_t shift = 0; shift < 8; shift++)
		for (uint32_t peer = 0; peer < 4000; peer++) {
			rig_send(peer, 1U << shift);
			bytes += 1U << shift;
		}
	EXPECT_LE(process_segment->used_bytes, 256 << 10);
	EXPECT_GT(recorder_self->thread->spilled[MPI][SEND][0].count, 0);
	EXPECT_TOTAL(32000, bytes, rig_sizes(rig_read(), SEND, RIG_ALL, NULL));
	EXPECT_EQ(0, process_segment->dropped);
}

TEST(filtered_messages_are_counted_as_such)
{
	rig_start("[filter]\nmin_size = 10\nmax_size = 20\n");
	for (uint64_t bytes = 9; bytes <= 21; bytes++)
		rig_send(1, bytes);
	EXPECT_TOTAL(11, 165, rig_sizes(rig_read(), SEND, 1, NULL));
	EXPECT_EQ(2, rig_read()->header->filtered_messages);
	EXPECT_EQ(2, rig_read()->header->n_filters);
}

TEST(pausing_in_every_step_takes_bounded_room)
{
	rig_start("[histograms]\n");
	for (int i = 0; i < 1000; i++) {
		rig_send(1, 1);
		process_pause(true);
		rig_send(1, 100);
		process_pause(false);
	}
	EXPECT_TOTAL(1000, 1000, rig_sizes(rig_read(), SEND, 1, NULL));
	EXPECT_GE(rig_read()->header->n_gaps, 1);
	EXPECT_LE(rig_read()->header->n_gaps, 16);
}

TEST(durations_and_gaps_are_kept_and_a_clock_that_runs_back_gives_zero)
{
	struct recorder *recorder = rig_start("[histograms]\nlevel = timing\n");
	struct message message = rig_message(SEND, 1, 8);
	const uint64_t times[][2] = { { 1000, 1100 }, { 3000, 2990 }, { 7000, 6990 } };

	ASSERT_EQ(RECORDER_TIMED, recorder_mode(recorder));
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		message.start_ns = times[i][0];
		message.end_ns = times[i][1];
		recorder_message(recorder, &message);
	}
	EXPECT_TOTAL(3, 100, rig_total(rig_read()->series[0]->durations));
	EXPECT_TOTAL(2, 6000, rig_total(rig_read()->series[0]->gaps));
}

TEST(the_timeline_holds_every_message)
{
	const Vernier__Timeline *timeline;
	struct bucket total = { 0 };

	rig_start("[histograms]\n");
	for (int i = 0; i < 10007; i++)
		rig_send(1, 3);
	ASSERT_EQ(1, rig_read()->n_timelines);
	timeline = rig_read()->timelines[0];
	for (size_t i = 0; i < timeline->n_messages; i++) {
		total.count += timeline->messages[i];
		total.sum += timeline->bytes[i];
	}
	EXPECT_TOTAL(10007, 30021, total);
}

/* Were the weights to add up to anything else, the estimate would be biased. */
TEST(the_timed_calls_stand_for_all_calls)
{
	struct recorder *recorder = rig_start("[histograms]\n");
	uint64_t stood_for = 0;

	for (int i = 0; i < 100000; i++) {
		recorder_enter(recorder, SEGMENT_CALL(MPI, 0));
		stood_for += recorder->thread->entered_clock_ns ? recorder->weight : 0;
		recorder_leave(recorder, MPI);
	}
	EXPECT_EQ(100000, stood_for + recorder->weight - recorder->thread->countdown);
	EXPECT_LT(recorder->thread->timed, 100000);
	EXPECT_GT(recorder->thread->communication_ns[MPI], 0);
}

static void *send_once(void *unused)
{
	rig_begin("left open");
	rig_send(1, 5);
	return NULL;
}

TEST(threads_that_come_and_go_share_one_recorder)
{
	pthread_t thread;

	rig_start("[histograms]\n");
	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0, pthread_create(&thread, NULL, send_once, NULL));
		pthread_join(thread, NULL);
	}
	EXPECT_TOTAL(200, 1000, rig_sizes(rig_read(), SEND, 1, "left open"));
	EXPECT_EQ(2, rig_read()->processes[0]->threads);
	EXPECT_EQ(1, rig_read()->n_patterns);
}

TEST(a_forked_child_records_nothing)
{
	int status;

	rig_start("[histograms]\n");
	rig_send(1, 1);
	if (!fork()) {
		rig_begin("child");
		rig_send(1, 100);
		pattern_end();
		process_pause(true);
		_exit(recorder_ready() != NULL);
	}
	wait(&status);
	EXPECT_EQ(0, status);
	rig_send(1, 1);
	EXPECT_TOTAL(2, 2, rig_sizes(rig_read(), SEND, 1, NULL));
}

TEST_HARNESS_MAIN
