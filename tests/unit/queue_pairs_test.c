// SPDX-License-Identifier: MIT
/* One queue pair from many reports: matching, who counts, listings and faults. */
#include <kselftest_harness.h>

#include "unit/support/stage.h"

#define RETRY_EXCEEDED 12

static struct stage stage;

FIXTURE(node){};

FIXTURE_SETUP(node)
{
	stage_open(&stage, "");
}

FIXTURE_TEARDOWN(node)
{
	stage_close(&stage);
}

static void report(enum feed_id feed, enum vernier_event_type type, uint64_t id, uint32_t pid)
{
	stage_send(&stage, feed, stage_event(&stage, type, id, 17, pid));
}

static void report_state(enum verbs_qp_state state, uint32_t remote_qp_number)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_CHANGE, 1, 17, 100);

	event.qp_state = state;
	event.remote_qp_number = remote_qp_number;
	stage_send(&stage, FEED_MODULE, event);
}

static void report_error(enum feed_id feed, uint64_t id, uint32_t status)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_ERROR, id, 17, 100);

	event.flags = status ? VERNIER_EVENT_HAS_STATUS : 0;
	event.status = status;
	stage_send(&stage, feed, event);
}

static void list(enum verbs_qp_state state, uint32_t pid)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 0, 17, pid);

	event.qp_state = state;
	stage_list(&stage, &event);
}

TEST_F(node, past_the_limit_a_queue_pair_is_refused_and_its_messages_are_dropped)
{
	stage.monitor.live_queue_pairs = MAX_QUEUE_PAIRS;
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 64, 10);
	for (int i = 0; i < 3; i++)
		monitor_round(&stage.monitor);
	EXPECT_EQ(1, stage.monitor.refused_queue_pairs);
	EXPECT_EQ(10, stage.monitor.feeds[FEED_MODULE].unplaced);
	EXPECT_EQ(0, stage.monitor.queue_pairs.count);
	stage.monitor.live_queue_pairs = 0;
}

TEST_F(node, three_sources_count_once)
{
	const Vernier__Snapshot *job;

	for (enum feed_id feed = 0; feed < VERBS_FEEDS; feed++) {
		report(feed, VERNIER_EVENT_QP_NEW, 5 + feed, 100);
		stage_messages(&stage, feed, 5 + feed, VERNIER_OP_SEND, 4096, 10);
	}
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(1, job->n_queue_pairs);
	EXPECT_EQ(10, snapshot_total(job).count);
	EXPECT_EQ(40960, job->queue_pairs[0]->bytes);
	EXPECT_EQ(VERNIER__SOURCE__SOURCE_MODULE, job->queue_pairs[0]->source);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_FULL, job->queue_pairs[0]->coverage);
	EXPECT_EQ(10, stage.monitor.feeds[FEED_BPF].duplicate);
	EXPECT_EQ(10, stage.monitor.feeds[FEED_ATTACH].duplicate);
}

TEST_F(node, a_number_reused_within_a_round_keeps_jobs_apart)
{
	for (uint32_t life = 1; life <= 2; life++) {
		report(FEED_MODULE, VERNIER_EVENT_QP_NEW, life, 100 * life);
		report(FEED_BPF, VERNIER_EVENT_QP_NEW, 10 + life, 100 * life);
		stage_messages(&stage, FEED_MODULE, life, VERNIER_OP_WRITE, 8, life);
		stage_messages(&stage, FEED_BPF, 10 + life, VERNIER_OP_WRITE, 8, life);
		report(FEED_MODULE, VERNIER_EVENT_QP_DESTROY, life, 100 * life);
		report(FEED_BPF, VERNIER_EVENT_QP_DESTROY, 10 + life, 100 * life);
	}
	for (size_t index = 0; index < 2; index++) {
		const Vernier__Snapshot *job = stage_snapshot(&stage, index);

		EXPECT_EQ(1, job->n_queue_pairs);
		EXPECT_EQ(index + 1, snapshot_total(job).count);
	}
	EXPECT_EQ(0, stage.monitor.live_queue_pairs);
}

TEST_F(node, messages_a_round_behind_the_destroy_count)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report(FEED_MODULE, VERNIER_EVENT_QP_DESTROY, 1, 100);
	monitor_round(&stage.monitor);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 3);
	EXPECT_EQ(3, snapshot_total(stage_snapshot(&stage, 0)).count);
}

TEST_F(node, a_reconnected_queue_pair_keeps_its_peers_apart)
{
	const Vernier__Snapshot *job;

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 1016);
	monitor_round(&stage.monitor);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 1);
	report_state(QP_RESET, 1017);
	report_state(QP_RTS, 5);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 5);
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(2, job->n_series);
	for (size_t i = 0; i < 2; i++)
		EXPECT_EQ(job->peers[job->series[i]->peer - 1]->qp_number,
			  job->series[i]->sizes->counts[0]);
}

TEST_F(node, unobserved_until_attached_and_partly_after)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 1, 17, 100);
	const Vernier__Snapshot *job;

	event.flags &= ~VERNIER_EVENT_COUNTING;
	stage_send(&stage, FEED_MODULE, event);
	job = stage_snapshot(&stage, 0);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_NONE, job->queue_pairs[0]->coverage);
	EXPECT_EQ(0, job->n_timelines);

	for (uint64_t id = 1; id <= 2; id++) {
		event = stage_event(&stage, VERNIER_EVENT_QP_NEW, id, 17, 100);
		event.flags |= VERNIER_EVENT_EXISTING;
		stage_send(&stage, FEED_ATTACH, event);
		stage_messages(&stage, FEED_ATTACH, id, VERNIER_OP_READ, 64, 4);
		event = stage_event(&stage, VERNIER_EVENT_QP_CHANGE, id, 17, 100);
		event.flags = 0;
		stage_send(&stage, FEED_ATTACH, event);
		job = stage_snapshot(&stage, 0);
	}
	ASSERT_EQ(1, job->n_queue_pairs);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_PART, job->queue_pairs[0]->coverage);
	EXPECT_EQ(8, snapshot_total(job).count);
}

TEST_F(node, an_attached_process_cannot_claim_the_queue_pair_of_another_job)
{
	const Vernier__Snapshot *job;

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report(FEED_ATTACH, VERNIER_EVENT_QP_NEW, 1, 200);
	stage_messages(&stage, FEED_ATTACH, 1, VERNIER_OP_SEND, 1, 9);
	report_error(FEED_ATTACH, 1, RETRY_EXCEEDED);
	report(FEED_ATTACH, VERNIER_EVENT_QP_DESTROY, 1, 200);
	job = stage_snapshot(&stage, 0);
	EXPECT_EQ(0, job->n_series);
	EXPECT_EQ(0, job->n_faults);
	EXPECT_EQ(0, job->queue_pairs[0]->destroyed_ns);
}

TEST_F(node, another_source_takes_over_from_one_that_closes)
{
	const Vernier__Snapshot *job;

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report(FEED_BPF, VERNIER_EVENT_QP_NEW, 1, 100);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 2);
	feed_close(&stage.monitor.feeds[FEED_MODULE]);
	monitor_round(&stage.monitor);
	stage_messages(&stage, FEED_BPF, 1, VERNIER_OP_SEND, 1, 3);
	job = stage_snapshot(&stage, 0);
	EXPECT_EQ(5, snapshot_total(job).count);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_PART, job->queue_pairs[0]->coverage);
}

TEST_F(node, a_source_that_opens_later_takes_over_too)
{
	struct vernier_event event;

	report(FEED_BPF, VERNIER_EVENT_QP_NEW, 1, 100);
	stage_messages(&stage, FEED_BPF, 1, VERNIER_OP_SEND, 1, 10);
	feed_close(&stage.monitor.feeds[FEED_BPF]);
	stage_snapshot(&stage, 0);
	event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 1, 17, 100);
	event.flags |= VERNIER_EVENT_EXISTING;
	stage_send(&stage, FEED_MODULE, event);
	stage_messages(&stage, FEED_MODULE, 1, VERNIER_OP_SEND, 1, 1000);
	EXPECT_EQ(1010, snapshot_total(stage_snapshot(&stage, 0)).count);
}

TEST_F(node, an_unseen_first_connection_is_not_called_observed)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 1, 17, 100);

	event.flags &= ~VERNIER_EVENT_COUNTING;
	stage_send(&stage, FEED_MODULE, event);
	event.type = VERNIER_EVENT_QP_CHANGE;
	event.qp_state = QP_RESET;
	stage_send(&stage, FEED_MODULE, event);
	report(FEED_ATTACH, VERNIER_EVENT_QP_NEW, 1, 100);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_PART,
		  stage_snapshot(&stage, 0)->queue_pairs[0]->coverage);
}

TEST_F(node, a_listed_failure_stands_when_the_owner_then_disconnects)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	list(QP_ERR, 100);
	stage.time_ns += NS_PER_SECOND / 2;
	report_state(QP_ERR, 1017);
	EXPECT_EQ(1, stage_snapshot(&stage, 0)->n_faults);
}

TEST_F(node, a_lost_event_ends_no_queue_pair_that_netlink_cannot_see)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	monitor_round(&stage.monitor);
	stage.sources[FEED_MODULE].counts.events_dropped = 1;
	for (int i = 0; i < 3; i++)
		stage_list(&stage, NULL);
	EXPECT_EQ(0, stage_snapshot(&stage, 0)->queue_pairs[0]->destroyed_ns);
}

TEST_F(node, a_resync_that_loses_events_is_repeated)
{
	stage.sources[FEED_MODULE].lose_adoptions = 1;
	for (int i = 0; i < 4; i++)
		list(QP_RTS, 100);
	EXPECT_EQ(2, stage.sources[FEED_MODULE].adopted);
}

TEST_F(node, only_a_device_that_goes_while_in_use_is_a_fault)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_DEVICE_REMOVE, 0, 0, 0);

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	stage_send(&stage, FEED_MODULE, event);
	EXPECT_EQ(0, stage_snapshot(&stage, 0)->n_faults);
	event.flags = VERNIER_EVENT_IN_USE;
	stage_send(&stage, FEED_MODULE, event);
	EXPECT_EQ(1, stage_snapshot(&stage, 0)->n_faults);
}

TEST_F(node, a_process_older_than_the_daemon_may_have_talked_unseen)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_QP_NEW, 1, 17, 100);
	const Vernier__Header *header;

	event.process_start_ns = stage.monitor.started_boot_ns / 2;
	stage_send(&stage, FEED_MODULE, event);
	header = stage_snapshot(&stage, 0)->header;
	ASSERT_EQ(1, header->n_gaps);
	EXPECT_EQ(VERNIER__GAP_CAUSE__GAP_CAUSE_LATE_START, header->gaps[0]->cause);
}

TEST_F(node, many_errors_are_one_fault_with_the_first_cause)
{
	const Vernier__Snapshot *job;

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report(FEED_BPF, VERNIER_EVENT_QP_NEW, 2, 100);
	report_error(FEED_MODULE, 1, 0);
	report_error(FEED_MODULE, 1, RETRY_EXCEEDED);
	report_error(FEED_BPF, 2, 10);
	list(QP_ERR, 100);
	list(QP_ERR, 100);
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(1, job->n_faults);
	EXPECT_EQ(RETRY_EXCEEDED, job->faults[0]->status);
	EXPECT_EQ(17, job->faults[0]->qp_number);
	EXPECT_EQ(1017, job->peers[job->faults[0]->peer - 1]->qp_number);
	EXPECT_EQ(2, job->peers[job->faults[0]->peer - 1]->gid.data[15]);
}

TEST_F(node, a_queue_pair_that_was_reset_can_fail_again)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report_error(FEED_MODULE, 1, RETRY_EXCEEDED);
	report_state(QP_RESET, 0);
	report_state(QP_INIT, 0);
	report_error(FEED_MODULE, 1, RETRY_EXCEEDED);
	EXPECT_EQ(2, stage_snapshot(&stage, 0)->n_faults);
}

TEST_F(node, an_orderly_disconnect_is_no_fault)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report_state(QP_ERR, 1017);
	for (int i = 0; i < 3; i++)
		list(QP_ERR, 100);
	report(FEED_MODULE, VERNIER_EVENT_QP_DESTROY, 1, 100);
	EXPECT_EQ(0, stage_snapshot(&stage, 0)->n_faults);
}

TEST_F(node, netlink_alone_finds_a_queue_pair_its_failure_and_its_end)
{
	const Vernier__Snapshot *job;

	list(QP_RTS, 100);
	list(QP_ERR, 100);
	EXPECT_EQ(0, stage_snapshot(&stage, 0)->n_faults);
	list(QP_ERR, 100);
	stage_list(&stage, NULL);
	stage_list(&stage, NULL);
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(1, job->n_faults);
	EXPECT_EQ(0, job->faults[0]->status);
	EXPECT_EQ(VERNIER__COVERAGE__COVERAGE_NONE, job->queue_pairs[0]->coverage);
	EXPECT_NE(0, job->queue_pairs[0]->destroyed_ns);
	EXPECT_EQ(1, stage.sources[FEED_MODULE].adopted);
}

TEST_F(node, a_late_listing_does_not_bring_a_queue_pair_back)
{
	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	report(FEED_MODULE, VERNIER_EVENT_QP_DESTROY, 1, 100);
	for (int i = 0; i < 4; i++)
		list(QP_RTS, 100);
	EXPECT_EQ(1, stage_snapshot(&stage, 0)->n_queue_pairs);
}

TEST_F(node, a_lost_event_forces_a_resync_and_is_stated)
{
	const Vernier__Snapshot *job;

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	list(QP_RTS, 100);
	EXPECT_EQ(0, stage.sources[FEED_MODULE].adopted);
	stage.sources[FEED_MODULE].counts.events_dropped = 1;
	list(QP_RTS, 100);
	EXPECT_EQ(1, stage.sources[FEED_MODULE].adopted);
	job = stage_snapshot(&stage, 0);
	ASSERT_EQ(1, job->header->n_gaps);
	EXPECT_EQ(VERNIER__GAP_CAUSE__GAP_CAUSE_EVENTS_LOST, job->header->gaps[0]->cause);
}

TEST_F(node, a_port_that_goes_down_is_one_fault_of_its_users)
{
	struct vernier_event event = stage_event(&stage, VERNIER_EVENT_PORT, 0, 0, 0);
	static const uint32_t flap[] = { EVENT_PORT_ACTIVE, EVENT_PORT_ERROR, EVENT_PORT_ERROR,
					 EVENT_PORT_ACTIVE };

	report(FEED_MODULE, VERNIER_EVENT_QP_NEW, 1, 100);
	for (size_t i = 0; i < ARRAY_SIZE(flap); i++) {
		event.async_event = flap[i];
		event.time_ns = stage_time(&stage);
		stage_send(&stage, FEED_MODULE, event);
		stage_send(&stage, FEED_BPF, event);
	}
	for (size_t index = 0; index < 2; index++) {
		const Vernier__Snapshot *job = stage_snapshot(&stage, index);

		ASSERT_EQ(1, job->n_faults);
		EXPECT_EQ(VERNIER__FAULT_KIND__FAULT_KIND_PORT_DOWN, job->faults[0]->kind);
		EXPECT_NE(0, job->faults[0]->cleared_ns);
	}
	EXPECT_STREQ("kernel:ports", stage_snapshot(&stage, 1)->header->job->id);
}

TEST_HARNESS_MAIN
