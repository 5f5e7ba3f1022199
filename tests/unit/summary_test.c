// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>

#include "unit/support/analysed.h"
#include "unit/support/random.h"

#define SECONDS(count) ((count)*NS_PER_SECOND)

/* Two streams of one process: its daemon died at 1400s and came back at 1500s. */
#define BEFORE(more)                                                    \
	"header { state interrupted end_ns 1400s " more " } ports { } " \
	"processes { pid 7 start_ns 1000s } "
#define AFTER(more) \
	"header { start_ns 1500s " more " } ports { } processes { pid 7 start_ns 1001s } "
#define FAULT(time, more) \
	"faults { kind queue_pair process 1 port 1 qp_number 5 time_ns " #time " " more " } "
#define PORT_DOWN(job, time)      \
	"header { job { id " #job \
	" } } ports { device d } faults { kind port_down port 1 time_ns " #time " } "

ANALYSED_FIXTURE(summary)

TEST_F(summary, a_job_is_as_its_latest_stream_on_each_host)
{
	const struct job_list *list = &analyse(&self->it, BEFORE(""))->catalog.jobs;

	EXPECT_STREQ("interrupted", state_word(list->jobs.items[0].state));
	analyse(&self->it, AFTER(""));
	EXPECT_STREQ("ended", state_word(list->jobs.items[0].state));
	analyse(&self->it, "header { host b state interrupted }");
	EXPECT_STREQ("interrupted", state_word(list->jobs.items[0].state));
	analyse(&self->it, "header { host a0 state running end_ns 1100s }");
	EXPECT_STREQ("running", state_word(list->jobs.items[0].state));
	EXPECT_EQ(1, list->jobs.count);
	EXPECT_EQ(3, list->jobs.items[0].host_count);
}

TEST(a_step_follows_the_id_or_an_alias)
{
	Vernier__Job job = VERNIER__JOB__INIT;
	char *aliases[] = { "4711_3", "4714.pbs" };

	job.id = "4714";
	job.aliases = aliases;
	job.n_aliases = ARRAY_SIZE(aliases);
	EXPECT_STREQ("0", job_spelling_step("4714.0", &job));
	EXPECT_STREQ("batch", job_spelling_step("4711_3.batch", &job));
	EXPECT_EQ(NULL, job_spelling_step("4714", &job));
	EXPECT_EQ(NULL, job_spelling_step("4714.pbs", &job));
	EXPECT_EQ(NULL, job_spelling_step("47140.0", &job));
}

TEST_F(summary, drops_that_jobs_share_are_added_once)
{
	bool lost[2][200] = { { false } };
	uint64_t seed = 5, expected = 0;

	for (int job = 0; job < 20; job++) {
		unsigned int counter = random_below(&seed, 3), start = random_below(&seed, 160);
		unsigned int count = random_below(&seed, 40);
		char scene[200];

		for (unsigned int i = start; i < start + count; i++) {
			expected += !counter || !lost[counter - 1][i];
			if (counter)
				lost[counter - 1][i] = true;
		}
		snprintf(scene, sizeof(scene),
			 "header { job { id %d } sources { source module dropped %u "
			 "drop_counter_id %u drop_counter_start %u } }",
			 job, count, counter, start);
		analyse(&self->it, scene);
		ASSERT_EQ(expected, self->it.summary.quality.dropped);
	}
}

TEST_F(summary, what_outlived_a_daemon_is_listed_once)
{
	struct summary *summary = analyse(
		&self->it, BEFORE(""), QUEUE_PAIR(5, 0, "created_ns 1100s state RTS messages 3"),
		"counters { port 1 name link_downed increase 1 was_reset 1 }", AFTER(""),
		QUEUE_PAIR(5, 0, "state ERR messages 4"),
		"counters { port 1 name link_downed increase 2 }");
	const struct details *details = &summary->details;

	EXPECT_EQ(1, details->processes.count);
	ASSERT_EQ(1, details->connections.count);
	EXPECT_EQ(7, details->connections.items[0].amount.count);
	EXPECT_STREQ("ERR", catalog_text(&summary->catalog, details->connections.items[0].state));
	EXPECT_EQ(1, summary->quality.queue_pairs[VERNIER__COVERAGE__COVERAGE_PART]);
	ASSERT_EQ(1, details->counters.count);
	EXPECT_EQ(3, details->counters.items[0].increase);
	EXPECT_TRUE(details->counters.items[0].was_reset);
}

TEST_F(summary, a_queue_pair_fails_once_however_often_it_is_found)
{
	struct summary *summary = analyse(&self->it, BEFORE(""),
					  QUEUE_PAIR(5, 0, "created_ns 1100s"), FAULT(1300s, ""),
					  AFTER(""), QUEUE_PAIR(5, 0, ""),
					  FAULT(1501s, "status 12 vendor_code 129"));

	ASSERT_EQ(1, summary->faults.list.count);
	EXPECT_EQ(SECONDS(1300), summary->faults.list.items[0].time_ns);
	EXPECT_EQ(129, summary->faults.list.items[0].vendor_code);
	EXPECT_TRUE(summary->details.connections.items[0].failed);
}

TEST_F(summary, a_reused_number_can_fail_again)
{
	analyse(&self->it, BEFORE(""), QUEUE_PAIR(5, 0, "created_ns 1100s"), FAULT(1300s, ""),
		AFTER(""), QUEUE_PAIR(5, 0, "created_ns 1600s"), FAULT(1700s, ""));
	EXPECT_EQ(2, self->it.summary.faults.list.count);
}

TEST_F(summary, nothing_outlives_a_reboot)
{
	analyse(&self->it, BEFORE("boot_id x"), QUEUE_PAIR(5, 0, ""), FAULT(1300s, ""),
		AFTER("boot_id y"), QUEUE_PAIR(5, 0, ""), FAULT(1700s, ""));
	EXPECT_EQ(2, self->it.summary.faults.list.count);
	EXPECT_EQ(2, self->it.summary.details.connections.count);
}

TEST_F(summary, a_port_fault_gathers_its_jobs_and_a_flap_stays_two)
{
	struct summary *summary = analyse(&self->it, PORT_DOWN(10, 1100s), PORT_DOWN(9, 1100s),
					  "header { job { id " PORTS_JOB " } } ports { device d }",
					  "faults { kind port_down port 1 time_ns 1100s }",
					  "faults { kind port_down port 1 time_ns 1100500000000 }");
	const struct fault *faults = summary->faults.list.items;

	ASSERT_EQ(2, summary->faults.list.count);
	ASSERT_EQ(2, faults[0].job_count);
	EXPECT_STREQ("9", faults[0].jobs[0]);
	EXPECT_STREQ("10", faults[0].jobs[1]);
	ASSERT_EQ(1, faults[1].job_count);
	EXPECT_STREQ(PORTS_JOB, faults[1].jobs[0]);
}

TEST(timelines_keep_their_totals_and_their_times)
{
	struct activity activity = { 0 };
	uint64_t seed = 9, starts[50], values[50];

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		Vernier__Timeline message = VERNIER__TIMELINE__INIT;
		uint64_t expected[TIMELINE_WINDOWS] = { 0 };

		message.width_ns = SECONDS(1 << random_below(&seed, 1 + i / 8));
		starts[i] = SECONDS(1000000 + random_below(&seed, 1 + i * i * i));
		message.start_ns = starts[i] -= starts[i] % message.width_ns;
		values[i] = random_below(&seed, 100);
		message.bytes = &values[i];
		message.n_bytes = 1;
		activity_merge(&activity, &message);
		ASSERT_GE(TIMELINE_WINDOWS, activity.count);
		for (size_t j = 0; j <= i; j++)
			expected[starts[j] / activity.width_ns - activity.first] += values[j];
		for (size_t j = 0; j < TIMELINE_WINDOWS; j++)
			ASSERT_EQ(expected[j], activity.windows[j].sum);
	}
}

TEST_F(summary, impossible_timelines_are_passed_over)
{
	struct summary *summary = analyse(
		&self->it, "header { } timelines { layer verbs start_ns 0 width_ns 1s bytes 1 } ",
		"timelines { layer verbs start_ns 18446744072s width_ns 1s bytes 2 } ",
		"timelines { layer verbs start_ns 18446744073s width_ns 1s bytes 4 bytes 4 }");
	const struct activity *activity = &summary->details.timelines[VERBS];

	EXPECT_EQ(1, activity->windows[0].sum);
	EXPECT_EQ(2, activity->windows[activity->count - 1].sum);
}

TEST_HARNESS_MAIN
