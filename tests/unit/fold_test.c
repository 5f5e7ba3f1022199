// SPDX-License-Identifier: MIT
/* Messages into a job's dump: exactness, bounds, filters, counters and the job's end. */
#include <kselftest_harness.h>

#include "daemon/writer.h"
#include "unit/support/random.h"
#include "unit/support/stage.h"

static struct stage stage;

static void create(uint64_t id, uint32_t pid)
{
	stage_send(&stage, FEED_MODULE, stage_event(&stage, VERNIER_EVENT_QP_NEW, id, id, pid));
}

static void destroy(uint64_t id, uint32_t pid)
{
	stage_send(&stage, FEED_MODULE, stage_event(&stage, VERNIER_EVENT_QP_DESTROY, id, id, pid));
}

FIXTURE(any){};

FIXTURE_VARIANT(any)
{
	const char *config;
	uint64_t queue_pairs;
};

FIXTURE_VARIANT_ADD(any, defaults){ "", 20 };
FIXTURE_VARIANT_ADD(any, many_flows){ "", 3000 };
FIXTURE_VARIANT_ADD(any, fine){ "[histograms]\nsize_scale = 3", 20 };
FIXTURE_VARIANT_ADD(any, edges){ "[histograms]\nsize_edges = 64, 4096", 20 };
FIXTURE_VARIANT_ADD(any, timing){ "[histograms]\nlevel = timing", 20 };
FIXTURE_VARIANT_ADD(any, one_dimension){ "[histograms]\ndimensions = op", 20 };
FIXTURE_VARIANT_ADD(any, past_the_bound){ "[histograms]\nmax_series = 16", 300 };

FIXTURE_SETUP(any)
{
	stage_open(&stage, variant->config);
}

FIXTURE_TEARDOWN(any)
{
	stage_close(&stage);
}

TEST_F(any, every_bucket_is_exact)
{
	const struct buckets *buckets = &stage.config.size_buckets;
	struct histogram expected = { 0 }, folded = { 0 };
	const Vernier__Snapshot *job;
	uint64_t seed = 4;

	for (uint64_t id = 1; id <= variant->queue_pairs; id++)
		create(id, 100);
	for (int i = 1; i <= 60000; i++) {
		uint64_t id = 1 + random_below(&seed, variant->queue_pairs);
		uint64_t op = 1 + random_below(&seed, 5), shift = 32 + random_below(&seed, 32);
		uint32_t bytes = random_next(&seed) >> shift;

		stage_messages(&stage, FEED_MODULE, id, op, bytes, 1);
		histogram_add(&expected, buckets_find(buckets, bytes), 1, bytes);
		if (i % 25000 == 0)
			stage_snapshot(&stage, 0);
	}
	for (uint64_t id = 1; id <= variant->queue_pairs; id += 2)
		destroy(id, 100);
	job = stage_snapshot(&stage, 0);
	for (size_t i = 0; i < job->n_series; i++)
		histogram_merge(&folded, buckets, job->series[i]->sizes, buckets);
	ASSERT_EQ(expected.first, folded.first);
	ASSERT_EQ(expected.length, folded.length);
	EXPECT_EQ(0, memcmp(expected.items, folded.items, folded.length * sizeof(struct bucket)));
	EXPECT_EQ(60000, stage.monitor.feeds[FEED_MODULE].folded);
	EXPECT_EQ(variant->queue_pairs, job->n_queue_pairs + job->header->overflow_queue_pairs);
	EXPECT_LE(job->n_series, stage.config.max_series + 5);
	EXPECT_EQ(variant->queue_pairs > stage.config.max_series,
		  job->header->overflow_messages > 0);
	histogram_free(&expected);
	histogram_free(&folded);
}

TEST(filtered_and_dropped_messages_are_accounted_for)
{
	const Vernier__Snapshot *job;

	stage_open(&stage, "[filter]\nops = send\nmin_size = 8");
	stage.sources[FEED_MODULE].counts.messages_dropped = 1000;
	monitor_round(&stage.monitor);
	create(1, 100);
	stage.sources[FEED_MODULE].counts.messages_dropped += 7;
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 8, 5);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 7, 2);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_READ, 8, 1);
	stage_messages(&stage, FEED_MODULE, 99, VERNIER_OP_SEND, 8, 4);
	job = stage_snapshot(&stage, 0);
	EXPECT_EQ(5, snapshot_total(job).count);
	EXPECT_EQ(3, job->header->filtered_messages);
	EXPECT_EQ(2, job->header->n_filters);
	EXPECT_EQ(5, job->header->sources[0]->folded);
	EXPECT_EQ(7 + 4, job->header->sources[0]->dropped);
	stage_close(&stage);
}

TEST(a_datagram_has_its_own_peer)
{
	struct vernier_event event;
	const Vernier__Snapshot *job;
	uint32_t peer = 0;

	stage_open(&stage, "");
	event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 1, 17, 100);
	event.qp_type = QP_TYPE_UD;
	stage_send(&stage, FEED_MODULE, event);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 8, 30);
	vector_for_each(message, &stage.sources[FEED_MODULE].messages) {
		message->peer_qp_number = peer++ % 3;
		message->flags = message->peer_qp_number ? VERNIER_MESSAGE_PEER : 0;
	}
	job = stage_snapshot(&stage, 0);
	EXPECT_EQ(0, job->queue_pairs[0]->peer);
	ASSERT_EQ(3, job->n_series);
	for (size_t i = 0; i < 3; i++)
		EXPECT_EQ(10, job->series[i]->sizes->counts[0]);
	stage_close(&stage);
}

/* A total of 0 stands for a counter that cannot be read. */
static void sample_port(uint64_t total, uint32_t resets, uint64_t bound_total)
{
	struct adapter_sample *sample = calloc(1, sizeof(*sample));
	struct port_counter counter = { "port_xmit_data", total, resets, .in_timeline = true };
	struct port_sample port = { .device = "rxe0", .number = 1, .active = true };
	struct bound_counters bound = { .device = "rxe0", .port = 1, .id = 3, .pid = 100 };

	if (total)
		vector_push(&port.counters, counter);
	vector_push(&sample->ports, port);
	counter.total = bound_total;
	if (bound_total) {
		vector_push(&bound.counters, counter);
		vector_push(&bound.qp_numbers, 1);
		vector_push(&sample->bound, bound);
	}
	sample->parts = SAMPLE_PORTS;
	sample->started_ns = stage_time(&stage);
	monitor_take_sample(&stage.monitor, sample);
}

TEST(a_job_gets_the_rise_of_its_counters)
{
	const Vernier__Snapshot *job;

	stage_open(&stage, "");
	sample_port(1000, 0, 0);
	create(1, 100);
	sample_port(1200, 0, 30);
	sample_port(0, 0, 30);
	sample_port(1250, 1, 45);
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(2, job->n_counters);
	EXPECT_EQ(250, job->counters[0]->increase);
	EXPECT_EQ(0, job->counters[0]->process);
	EXPECT_TRUE(job->counters[0]->was_reset);
	EXPECT_EQ(45, job->counters[1]->increase);
	EXPECT_EQ(1, job->counters[1]->process);
	stage_close(&stage);
}

TEST(a_job_is_not_charged_with_the_errors_of_long_before)
{
	stage_open(&stage, "");
	sample_port(1000, 0, 0);
	create(1, 100);
	monitor_round(&stage.monitor);
	stage.time_ns += 60 * NS_PER_SECOND;
	stage.monitor.jobs.items[0]->ports.items[0].since_ns = stage.time_ns;
	sample_port(1500, 0, 0);
	sample_port(1507, 0, 0);
	EXPECT_EQ(7, stage_snapshot(&stage, 0)->counters[0]->increase);
	stage_close(&stage);
}

TEST(an_ended_job_is_stored_and_forgotten_and_an_excluded_one_only_forgotten)
{
	const struct spool_query all = { 0 };
	struct dump *dump = dump_new();
	struct vernier_event excluded;
	Vernier__Snapshot *job;

	stage_open(&stage, "[filter]\nexclude_users = 7");
	excluded = stage_event(&stage, VERNIER_EVENT_QP_NEW, 2, 2, 200);
	excluded.uid = 7;
	stage_send(&stage, FEED_MODULE, excluded);
	create(1, 100);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 100, 6);
	destroy(1, 100);
	destroy(2, 200);
	monitor_tick(&stage.monitor);
	monitor_tick(&stage.monitor);
	sample_port(0, 0, 0);
	EXPECT_EQ(0, stage.monitor.jobs.count);
	EXPECT_EQ(0, stage.monitor.processes.count);

	ASSERT_EQ(0, writer_read(stage.writer, &all, dump, NULL));
	spool_read(stage.config.spool, &all, 0, dump, NULL);
	ASSERT_EQ(1, dump_stream_count(dump));
	ASSERT_EQ(0, dump_decode(dump, 0, &stage.arena, &job, NULL));
	EXPECT_EQ(VERNIER__STREAM_STATE__STREAM_STATE_ENDED, job->header->state);
	EXPECT_EQ(600, snapshot_total(job).sum);
	dump_free(dump);
	stage_close(&stage);
}

TEST(a_timeline_doubles_its_windows_and_keeps_its_total)
{
	const uint64_t start_second = 1798200003;
	struct timeline timeline = { 0 };
	uint64_t total = 0;

	for (uint64_t second = start_second; second < start_second + 1000; second++)
		timeline_add(&timeline, second * NS_PER_SECOND, 1);
	timeline_add(&timeline, 0, 5);
	EXPECT_EQ(4, timeline.shift);
	EXPECT_EQ(start_second / 16, timeline.first);
	EXPECT_EQ(16 - start_second % 16 + 5, timeline.values[0]);
	EXPECT_EQ(16, timeline.values[1]);
	for (uint32_t i = 0; i < timeline.length; i++)
		total += timeline.values[i];
	EXPECT_EQ(1005, total);
}

TEST_HARNESS_MAIN
