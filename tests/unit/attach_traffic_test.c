// SPDX-License-Identifier: MIT
/* From the probes' records to events and messages, in the orders that a guest seldom shows. */
#include <kselftest_harness.h>

#include "daemon/attach_traffic.h"
#include "unit/support/random.h"

#define SEND_CQ 0x100
#define RECV_CQ 0x200
#define UNASKED (RECORD_EXTENDED | RECORD_NO_OPCODE | RECORD_NO_QP)

FIXTURE(process)
{
	struct attach_output output;
	struct attach_traffic traffic;
	VECTOR(struct vernier_event) events;
	VECTOR(struct vernier_message) messages;
};

typedef FIXTURE_DATA(process) process;

static void event_keep(void *context, const struct vernier_event *event)
{
	vector_push(&((process *)context)->events, *event);
}

static void messages_keep(void *context, const struct vernier_message *messages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		vector_push(&((process *)context)->messages, messages[i]);
}

FIXTURE_SETUP(process)
{
	memset(self, 0, sizeof(*self));
	self->output.sink = (struct sink){ event_keep, messages_keep, self };
	vector_push(&self->output.devices, (struct device_name){ "test0" });
	attach_traffic_init(&self->traffic, &self->output);
}

FIXTURE_TEARDOWN(process)
{
	attach_traffic_close(&self->traffic, true);
	vector_free(&self->output.devices);
	vector_free(&self->events);
	vector_free(&self->messages);
}

static struct attach_notice notice_make(uint32_t number, uint32_t state, uint64_t time_ns)
{
	return (struct attach_notice){
		.record = { .kind = RECORD_QP_MODIFIED,
			    .qp_type = VERBS_QP_RC,
			    .device = 1,
			    .qp_number = number,
			    .time_ns = time_ns },
		.owner = { .flags = VERNIER_EVENT_HAS_OWNER, .pid = 77 },
		.address = 0x1000 * (uint64_t)number,
		.qp = { .send_cq = SEND_CQ, .recv_cq = RECV_CQ },
		.mask = VERBS_MASK_STATE,
		.attributes.state = state,
	};
}

static bool modify(process *self, uint32_t number, uint32_t state, uint64_t time_ns)
{
	struct attach_notice notice = notice_make(number, state, time_ns);

	return attach_traffic_notice(&self->traffic, &notice);
}

static void find(process *self, enum finding_kind kind, uint32_t number, uint64_t since_ns)
{
	struct attach_finding finding = { kind, since_ns, notice_make(number, 0, 0) };

	finding.notice.record.kind = RECORD_QP_LISTED;
	attach_traffic_finding(&self->traffic, &finding);
}

static void feed(process *self, struct attach_record record)
{
	record.device = 1;
	attach_traffic_record(&self->traffic, &record);
	attach_output_flush(&self->output);
}

#define FEED(...) feed(self, (struct attach_record){ __VA_ARGS__ })
#define LAST(vector) (self->vector.items[self->vector.count - 1])

static int count_existing(const process *self, uint32_t number)
{
	int count = 0;

	for (size_t i = 0; i < self->events.count; i++)
		count += self->events.items[i].qp_number == number &&
			 self->events.items[i].flags & VERNIER_EVENT_EXISTING;
	return count;
}

TEST_F(process, late_probes_are_admitted)
{
	for (uint32_t number = 1; number <= 4; number++)
		EXPECT_TRUE(modify(self, number, VERBS_STATE_INIT, 10));
	find(self, FINDING_PROBED, 3, 21);
	for (uint32_t number = 1; number <= 4; number++)
		EXPECT_FALSE(modify(self, number, VERBS_STATE_RTR, 20));
	find(self, FINDING_PROBED, 1, 19);
	find(self, FINDING_PROBED, 2, 21);
	attach_traffic_close(&self->traffic, true);

	EXPECT_EQ(0, count_existing(self, 1));
	EXPECT_EQ(1, count_existing(self, 2));
	EXPECT_EQ(1, count_existing(self, 3));
	EXPECT_EQ(1, count_existing(self, 4));
	EXPECT_EQ(VERNIER_EVENT_QP_DESTROY, LAST(events).type);
	EXPECT_EQ(self->events.count, self->output.events_made);
}

TEST_F(process, a_listed_queue_pair_counts_only_once_probed)
{
	find(self, FINDING_LISTED, 1, 0);
	find(self, FINDING_LISTED, 2, 0);
	EXPECT_EQ(0, self->events.count);
	find(self, FINDING_PROBED, 1, 5);
	EXPECT_EQ(VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_EXISTING | VERNIER_EVENT_COUNTING,
		  LAST(events).flags);
	EXPECT_EQ(77, LAST(events).pid);
	EXPECT_STREQ("test0", LAST(events).device);
	find(self, FINDING_UNPROBED, 2, 0);
	EXPECT_EQ(VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_EXISTING, LAST(events).flags);

	FEED(.kind = RECORD_POSTED, .op = VERNIER_OP_SEND, .qp_number = 2);
	EXPECT_EQ(0, self->messages.count);
	EXPECT_EQ(1, self->output.dropped_untracked);
	attach_traffic_close(&self->traffic, false);
	EXPECT_EQ(VERNIER_EVENT_QP_CHANGE, LAST(events).type);
	EXPECT_EQ(VERNIER_EVENT_HAS_OWNER, LAST(events).flags);
}

TEST_F(process, a_reused_number_gets_a_new_id)
{
	struct attach_notice second = notice_make(1, VERBS_STATE_INIT, 20);
	struct attach_notice first_destroyed = notice_make(1, 0, 30);

	modify(self, 1, VERBS_STATE_INIT, 10);
	second.address++;
	attach_traffic_notice(&self->traffic, &second);
	EXPECT_EQ(VERNIER_EVENT_QP_DESTROY, self->events.items[2].type);
	EXPECT_EQ(1, self->events.items[2].qp_id);

	first_destroyed.record.kind = RECORD_QP_DESTROYED;
	attach_traffic_notice(&self->traffic, &first_destroyed);
	FEED(.kind = RECORD_POSTED, .op = VERNIER_OP_SEND, .qp_number = 1);
	EXPECT_EQ(5, self->events.count);
	EXPECT_EQ(2, LAST(messages).qp_id);
}

/* Threads' batches interleave, and some are aborted or lose their commit to a full ring. */
TEST_F(process, only_committed_batches_count)
{
	uint64_t seed = 2, expected_count = 0, expected_bytes = 0, bytes = 0;
	struct {
		uint32_t number, count, bytes;
	} lanes[3] = { 0 };

	modify(self, 1, VERBS_STATE_INIT, 10);
	for (int step = 0; step < 20000; step++) {
		uint64_t lane = random_below(&seed, ARRAY_SIZE(lanes));
		uint32_t size = random_below(&seed, 1000), action = random_below(&seed, 8);

		if (action > 1) {
			FEED(.kind = RECORD_STAGED, .op = VERNIER_OP_WRITE, .qp_number = 1,
			     .lane = lane, .batch = lanes[lane].number, .bytes = size);
			lanes[lane].count++;
			lanes[lane].bytes += size;
			continue;
		}
		if (action) {
			FEED(.kind = RECORD_COMMIT, .lane = lane, .batch = lanes[lane].number,
			     .bytes = lanes[lane].count);
			expected_count += lanes[lane].count;
			expected_bytes += lanes[lane].bytes;
		}
		lanes[lane] = (typeof(lanes[0])){ .number = lanes[lane].number + 1 };
	}
	vector_for_each(message, &self->messages)
		bytes += message->bytes;
	EXPECT_EQ(expected_count, self->messages.count);
	EXPECT_EQ(expected_bytes, bytes);
	EXPECT_EQ(0, self->output.dropped_untracked);
}

TEST_F(process, memory_is_bounded_and_the_excess_counted)
{
	modify(self, 1, VERBS_STATE_INIT, 10);
	for (int i = 0; i < ATTACH_MAX_STAGED + 3; i++)
		FEED(.kind = RECORD_STAGED, .op = VERNIER_OP_WRITE, .qp_number = 1);
	FEED(.kind = RECORD_COMMIT, .bytes = ATTACH_MAX_STAGED + 3);
	EXPECT_EQ(ATTACH_MAX_STAGED, self->messages.count);
	EXPECT_EQ(3, self->output.dropped_untracked);

	for (uint32_t number = 1; number <= ATTACH_MAX_QPS + 2; number++)
		FEED(.kind = RECORD_POSTED, .op = VERNIER_OP_SEND, .qp_number = number);
	EXPECT_EQ(ATTACH_MAX_QPS, self->traffic.qps.count);
	EXPECT_EQ(5, self->output.dropped_untracked);
}

TEST_F(process, unasked_completions_count_only_where_certain)
{
	modify(self, 1, VERBS_STATE_INIT, 10);
	FEED(.kind = RECORD_RECEIVED, .flags = UNASKED, .cq = SEND_CQ);
	EXPECT_EQ(0, self->output.messages_made);
	FEED(.kind = RECORD_RECEIVED, .flags = UNASKED, .cq = RECV_CQ, .bytes = 9);
	ASSERT_EQ(1, self->messages.count);
	EXPECT_EQ(VERNIER_OP_RECV, LAST(messages).op);
	EXPECT_EQ(9, LAST(messages).bytes);
	FEED(.kind = RECORD_FAILED, .flags = UNASKED, .cq = SEND_CQ, .status = 12);
	EXPECT_EQ(VERNIER_EVENT_QP_ERROR, LAST(events).type);
	EXPECT_EQ(1, LAST(events).qp_number);

	FEED(.kind = RECORD_RECEIVED, .flags = UNASKED | RECORD_NO_LENGTH, .cq = RECV_CQ);
	modify(self, 2, VERBS_STATE_INIT, 10);
	FEED(.kind = RECORD_RECEIVED, .flags = UNASKED, .cq = RECV_CQ);
	FEED(.kind = RECORD_FAILED, .flags = UNASKED, .cq = SEND_CQ, .status = 12);
	EXPECT_EQ(1, self->messages.count);
	EXPECT_EQ(3, self->output.messages_made);
	EXPECT_EQ(2, self->output.dropped_unread);
	EXPECT_EQ(1, self->output.events_dropped);
}

TEST_F(process, an_error_says_what_is_known_of_delivery)
{
	const uint32_t expected[] = { VERNIER_EVENT_NEVER_DELIVERED, VERNIER_EVENT_DELIVERED, 0 };

	for (uint32_t i = 0; i < ARRAY_SIZE(expected); i++) {
		modify(self, i + 1, VERBS_STATE_INIT, 10);
		FEED(.kind = RECORD_POSTED, .op = VERNIER_OP_SEND, .qp_number = i + 1,
		     .flags = expected[i] ? RECORD_SIGNALED : 0);
		if (expected[i] == VERNIER_EVENT_DELIVERED)
			FEED(.kind = RECORD_DELIVERED, .qp_number = i + 1);
		FEED(.kind = RECORD_FAILED, .qp_number = i + 1, .status = 12, .vendor_code = 0x81);
		EXPECT_EQ(VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_HAS_STATUS | expected[i],
			  LAST(events).flags);
		EXPECT_EQ(12, LAST(events).status);
		EXPECT_EQ(0x81, LAST(events).vendor_code);
	}
}

TEST_HARNESS_MAIN
