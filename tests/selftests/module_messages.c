// SPDX-License-Identifier: MIT
/* The module's counts of messages, against what this program posts. */
#include <kselftest_harness.h>
#include <sys/epoll.h>

#include "selftests/support/module_link.h"
#include "selftests/support/module_watch.h"
#include "unit/support/random.h"

/* Datagrams can do the first two, and an unreliable connection the first four. */
static const struct request_kind {
	enum ibv_wr_opcode opcode;
	enum vernier_op op;
	bool received;
} kinds[] = {
	{ IBV_WR_SEND, VERNIER_OP_SEND, true },
	{ IBV_WR_SEND_WITH_IMM, VERNIER_OP_SEND, true },
	{ IBV_WR_RDMA_WRITE, VERNIER_OP_WRITE, false },
	{ IBV_WR_RDMA_WRITE_WITH_IMM, VERNIER_OP_WRITE, true },
	{ IBV_WR_RDMA_READ, VERNIER_OP_READ, false },
	{ IBV_WR_ATOMIC_CMP_AND_SWP, VERNIER_OP_ATOMIC, false },
	{ IBV_WR_ATOMIC_FETCH_AND_ADD, VERNIER_OP_ATOMIC, false },
};

#define DATAGRAM_KINDS 2
#define UNRELIABLE_KINDS 4

/* The harness defines a fixture's functions without declaring them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

FIXTURE(traffic)
{
	struct watch watch;
	struct link link;
	uint64_t seed;
	uint64_t messages[VERNIER_OP_LIMIT];
	uint64_t bytes[VERNIER_OP_LIMIT];
};

FIXTURE_SETUP(traffic)
{
	watch_init(&self->watch);
	self->seed = 1;
}

FIXTURE_TEARDOWN(traffic)
{
	link_close(&self->link);
	watch_stop(&self->watch);
}

static void traffic_start(FIXTURE_DATA(traffic) * self, enum ibv_qp_type type, uint32_t psn)
{
	watch_start(&self->watch);
	link_open(&self->link, type);
	link_connect(&self->link, psn, true);
}

static void traffic_reconnect(FIXTURE_DATA(traffic) * self, uint32_t psn)
{
	link_end_move(&self->link.near, IBV_QPS_RESET);
	link_end_move(&self->link.far, IBV_QPS_RESET);
	link_connect(&self->link, psn, true);
}

static void traffic_post(FIXTURE_DATA(traffic) * self, const struct request_kind *kind,
			 uint32_t bytes, bool signalled)
{
	link_post(&self->link, kind->opcode, bytes, signalled);
	self->messages[kind->op]++;
	self->bytes[kind->op] += bytes;
	self->messages[VERNIER_OP_RECV] += kind->received;
	self->bytes[VERNIER_OP_RECV] += kind->received ? bytes : 0;
}

/* Batches of the first @kind_count kinds, with sizes around the edges of packets. */
static void traffic_mix(FIXTURE_DATA(traffic) * self, int batches, size_t kind_count,
			uint32_t most_bytes)
{
	static const uint32_t sizes[] = { 0, 1, 3, 1023, 1024, 1025, 2048, 5001, 9216 };

	for (int i = 1; i <= batches * LINK_DEPTH; i++) {
		const struct request_kind *kind = &kinds[random_below(&self->seed, kind_count)];
		uint32_t bytes = sizes[random_below(&self->seed, ARRAY_SIZE(sizes))];
		bool last = i % LINK_DEPTH == 0;

		/* rdma_rxe warns if it must answer a read again after an empty read or write. */
		if (!bytes && kind->op != VERNIER_OP_SEND)
			bytes = 1;
		traffic_post(self, kind,
			     kind->op == VERNIER_OP_ATOMIC ? 8 : min_u64(bytes, most_bytes), last);
		if (last)
			link_require(link_wait(&self->link) == IBV_WC_SUCCESS, "a completion");
	}
}

static void traffic_write(FIXTURE_DATA(traffic) * self, int count)
{
	for (int i = 1; i <= count; i++) {
		traffic_post(self, &kinds[2], 16, true);
		if (i % LINK_DEPTH == 0 || i == count)
			link_require(link_wait(&self->link) == IBV_WC_SUCCESS, "a completion");
	}
}

static void expect_exact(struct __test_metadata *_metadata, FIXTURE_DATA(traffic) * self)
{
	struct source_counts counts;

	watch_drain(&self->watch);
	for (int op = 1; op < VERNIER_OP_LIMIT; op++) {
		EXPECT_EQ(self->messages[op], self->watch.messages[op]);
		EXPECT_EQ(self->bytes[op], self->watch.bytes[op]);
	}
	source_module_ops.count(self->watch.source, &counts);
	EXPECT_EQ(self->watch.delivered, counts.messages_made);
	EXPECT_EQ(self->watch.events.count, counts.events_made);
	EXPECT_EQ(0U, counts.messages_dropped + counts.events_dropped + self->watch.strays);
}

TEST_F_TIMEOUT(traffic, reliable_across_wrap_and_reset, 60)
{
	traffic_start(self, IBV_QPT_RC, 0xffffff - 100);
	traffic_mix(self, 20, ARRAY_SIZE(kinds), UINT32_MAX);
	/* Numbers that were used before the reset, and must not be taken for retries. */
	traffic_reconnect(self, 0);
	traffic_mix(self, 10, ARRAY_SIZE(kinds), UINT32_MAX);
	expect_exact(_metadata, self);
}

/* Not for running under loss: rdma_rxe can then retry these for ever. */
TEST_F(traffic, empty_requests)
{
	traffic_start(self, IBV_QPT_RC, 0);
	traffic_mix(self, 6, ARRAY_SIZE(kinds), 0);
	expect_exact(_metadata, self);
}

TEST_F(traffic, unreliable)
{
	traffic_start(self, IBV_QPT_UC, 7);
	traffic_mix(self, 4, UNRELIABLE_KINDS, UINT32_MAX);
	expect_exact(_metadata, self);
}

TEST_F(traffic, datagrams_name_their_peer)
{
	const struct vernier_message *sent = &self->watch.latest[VERNIER_OP_SEND];
	const struct vernier_message *received = &self->watch.latest[VERNIER_OP_RECV];

	traffic_start(self, IBV_QPT_UD, 7);
	traffic_mix(self, 4, DATAGRAM_KINDS, LINK_MTU_BYTES);
	expect_exact(_metadata, self);
	EXPECT_EQ(VERNIER_MESSAGE_PEER, sent->flags);
	EXPECT_EQ(self->link.far.qp->qp_num, sent->peer_qp_number);
	EXPECT_EQ(0, memcmp(self->link.far.gid.raw, sent->peer_gid, VERNIER_GID_SIZE));
	EXPECT_EQ(VERNIER_MESSAGE_PEER, received->flags);
	EXPECT_EQ(self->link.near.qp->qp_num, received->peer_qp_number);
}

TEST_F(traffic, older_queue_pairs_count_from_adoption)
{
	struct link *link = &self->link;

	link_open(link, IBV_QPT_RC);
	link_connect(link, 0x900000, true);
	link_post(link, IBV_WR_SEND, 3000, true);
	ASSERT_EQ(IBV_WC_SUCCESS, link_wait(link));

	watch_start(&self->watch);
	watch_adopt(&self->watch, ibv_get_device_index(link->near.context->device),
		    link->near.qp->qp_num);
	watch_adopt(&self->watch, ibv_get_device_index(link->far.context->device),
		    link->far.qp->qp_num);
	traffic_mix(self, 4, ARRAY_SIZE(kinds), UINT32_MAX);
	expect_exact(_metadata, self);
}

TEST_F(traffic, a_tiny_ring_drops_and_counts)
{
	struct source_counts counts;

	self->watch.config.ring_size_bytes = 4096;
	traffic_start(self, IBV_QPT_RC, 0);
	for (int round = 0; round < 2; round++) {
		traffic_write(self, 250);
		watch_drain(&self->watch);
	}
	source_module_ops.count(self->watch.source, &counts);
	EXPECT_EQ(500U, counts.messages_made);
	EXPECT_EQ(500U, self->watch.delivered + counts.messages_dropped);
	EXPECT_GE(self->watch.delivered, 2 * 64U);
	EXPECT_GT(counts.messages_dropped, 0U);
	EXPECT_EQ(0U, counts.events_dropped);
}

TEST_F(traffic, messages_wake_in_batches_and_events_at_once)
{
	struct epoll_event event = { .events = EPOLLIN };
	int poller = epoll_create1(0);

	/* epoll looks at a file again only after a wake-up, so it shows that there was one. */
	self->watch.config.ring_size_bytes = 4096;
	traffic_start(self, IBV_QPT_RC, 0);
	watch_drain(&self->watch);
	ASSERT_EQ(0, epoll_ctl(poller, EPOLL_CTL_ADD, self->watch.source->fd, &event));

	for (int round = 0; round < 2; round++) {
		traffic_write(self, 15);
		EXPECT_EQ(0, epoll_wait(poller, &event, 1, 0));
		traffic_write(self, 16 * (int)sysconf(_SC_NPROCESSORS_ONLN));
		EXPECT_EQ(1, epoll_wait(poller, &event, 1, 0));
		watch_drain(&self->watch);
		EXPECT_EQ(0, epoll_wait(poller, &event, 1, 0));
	}
	link_end_move(&self->link.far, IBV_QPS_ERR);
	EXPECT_EQ(1, epoll_wait(poller, &event, 1, 0));
}

TEST_F(traffic, sessions_have_their_own_devices_and_switches)
{
	struct watch far, blind;

	watch_init(&far);
	watch_init(&blind);
	ASSERT_EQ(0, vector_push(&far.config.devices, "rxe[01]"));
	ASSERT_EQ(0, vector_push(&far.config.exclude_devices, "*0"));
	blind.config.soft_roce = false;
	blind.config.kernel_users = true;
	watch_start(&far);
	watch_start(&blind);
	traffic_start(self, IBV_QPT_RC, 0);
	traffic_mix(self, 2, ARRAY_SIZE(kinds), UINT32_MAX);

	EXPECT_EQ(0U, watch_count(&far, VERNIER_EVENT_QP_NEW, "rxe0"));
	EXPECT_EQ(self->messages[VERNIER_OP_RECV], far.delivered);
	EXPECT_EQ(1U, watch_count(&blind, VERNIER_EVENT_QP_NEW, "rxe0"));
	EXPECT_FALSE(watch_latest(&blind, VERNIER_EVENT_QP_CHANGE, "rxe0").flags &
		     VERNIER_EVENT_COUNTING);
	EXPECT_EQ(0U, blind.delivered);

	watch_stop(&far);
	watch_stop(&blind);
	traffic_mix(self, 2, ARRAY_SIZE(kinds), UINT32_MAX);
	expect_exact(_metadata, self);
}

TEST_HARNESS_MAIN
