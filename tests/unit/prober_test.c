// SPDX-License-Identifier: MIT
/* Two probers, over a wire and a clock that the test controls. */
#include <kselftest_harness.h>

#include "daemon/prober.h"
#include "unit/support/random.h"

#define TICK_NS (100 * UINT64_C(1000))
#define WIRE_NS (10 * TICK_NS)

struct datagram {
	uint8_t bytes[PROBE_PACKET_SIZE];
	int to;
	size_t lane;
	uint64_t arrives_ns;
};

struct end {
	struct probe_transport transport;
	struct probe_lane lanes[2];
	struct prober prober;
	uint64_t due_ns;
	uint64_t busy_ns; /* how long a datagram waits for it */
	bool stopped;
	bool refuses;
	uint64_t sent;
};

static const struct secret key = { "0123456789abcdef" };
static struct end ends[2];
static VECTOR(struct datagram) wire;
static struct datagram last_sent;
static uint64_t now_ns, seed, loss_in_100[2], dropped;

static uint64_t mock_now(struct probe_transport *transport)
{
	return now_ns;
}

static bool mock_resolve(struct probe_transport *transport, size_t lane,
			 const struct probe_address *to)
{
	return !container_of(transport, struct end, transport)->refuses;
}

static bool mock_send(struct probe_transport *transport, size_t lane,
		      const struct probe_address *to, const uint8_t packet[PROBE_PACKET_SIZE])
{
	last_sent = (struct datagram){ .to = to->gid[0],
				       .lane = to->qp_number - 17,
				       .arrives_ns = now_ns + WIRE_NS };
	memcpy(last_sent.bytes, packet, PROBE_PACKET_SIZE);
	container_of(transport, struct end, transport)->sent++;
	if (random_below(&seed, 100) >= loss_in_100[lane])
		return !vector_push(&wire, last_sent);
	dropped++;
	return true;
}

static void begin(unsigned int rate, unsigned int far_rate, const struct secret *far_key)
{
	now_ns = 1000 * NS_PER_SECOND;
	for (int i = 0; i < 2; i++) {
		ends[i] = (struct end){ .transport = { ends[i].lanes, 2, mock_now, mock_resolve,
						       mock_send } };
		for (uint32_t lane = 0; lane < 2; lane++)
			ends[i].lanes[lane].address =
				(struct probe_address){ { i }, 0, 17 + lane, 100 + i };
		prober_init(&ends[i].prober, &ends[i].transport, i ? far_key : &key,
			    i ? far_rate : rate);
	}
	for (uint32_t lane = 0; lane < 2; lane++)
		prober_lease(&ends[0].prober,
			     &(struct probe_path){ .lane = lane,
						   .target = ends[1].lanes[lane].address });
}

static void run(uint64_t ms)
{
	for (uint64_t end_ns = now_ns + ms * NS_PER_MS; now_ns < end_ns; now_ns += TICK_NS) {
		for (size_t i = wire.count; i-- > 0;) {
			struct datagram datagram = wire.items[i];
			struct end *end = &ends[datagram.to];

			if (now_ns < datagram.arrives_ns + end->busy_ns)
				continue;
			vector_remove(&wire, i);
			if (!end->stopped)
				prober_receive(&end->prober, datagram.lane, datagram.bytes,
					       PROBE_PACKET_SIZE, datagram.arrives_ns);
		}
		for (struct end *end = ends; end < ends + 2; end++)
			if (!end->stopped && now_ns >= end->due_ns)
				end->due_ns = prober_step(&end->prober);
	}
}

static const struct probe_path *path(size_t lane)
{
	return &ends[0].prober.paths.items[lane];
}

/* The signature is that of "openssl dgst -sha256 -hmac 0123456789abcdef" over the first 64 bytes. */
TEST(the_packet_is_as_later_releases_must_read_it)
{
	const struct probe probe = { true, { { 0xfe, [15] = 1 }, 2, 3, 4 }, 5, 6, 7 };
	uint8_t packet[PROBE_PACKET_SIZE];
	char text[2 * PROBE_PACKET_SIZE + 1];
	struct probe read;

	ASSERT_TRUE(probe_seal(&probe, &key, packet));
	for (size_t i = 0; i < sizeof(packet); i++)
		sprintf(text + 2 * i, "%02x", packet[i]);
	EXPECT_STREQ("56524e3100000001fe000000000000000000000000000001"
		     "0000000200000003000000000000000400000000000000050000000000000006"
		     "0000000000000007"
		     "051aa6aa7f5de3a93299a5504ff7be644e02139c1567ec543f7cc975e166410c",
		     text);
	ASSERT_TRUE(probe_unseal(&read, &key, packet, sizeof(packet)));
	EXPECT_EQ(0, memcmp(&probe.sender, &read.sender, sizeof(read.sender)));
	EXPECT_TRUE(read.reply && read.receiver_instance == 5 && read.sequence == 6 &&
		    read.held_ns == 7);
	EXPECT_FALSE(probe_unseal(&read, &key, packet, sizeof(packet) - 1));
	for (size_t bit = 0; bit < 8 * sizeof(packet); bit++) {
		packet[bit / 8] ^= 1 << bit % 8;
		EXPECT_FALSE(probe_unseal(&read, &key, packet, sizeof(packet)));
		packet[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(the_rate_is_shared_among_paths_and_ends_with_the_lease)
{
	begin(100, 100, &key);
	run(10000);
	EXPECT_EQ(1005, ends[0].sent);
	EXPECT_EQ(503, path(0)->sent);
	EXPECT_EQ(502, path(1)->sent);
	EXPECT_EQ(0, ends[0].prober.counts.lost + ends[0].prober.counts.lapses);
	run(25000);
	EXPECT_EQ(3005, ends[0].sent);
	EXPECT_EQ(0, ends[0].prober.paths.count);
}

TEST(every_dropped_packet_is_one_loss_on_its_own_lane)
{
	begin(1000, 1000, &key);
	loss_in_100[1] = 10;
	run(3000);
	loss_in_100[1] = 0;
	run(600);
	EXPECT_LT(200, dropped);
	EXPECT_EQ(dropped, path(1)->lost);
	EXPECT_EQ(0, path(0)->lost);
}

TEST(a_slow_host_is_not_a_slow_link)
{
	begin(100, 100, &key);
	ends[0].busy_ns = 30 * NS_PER_MS;
	ends[1].busy_ns = 80 * NS_PER_MS;
	run(2000);
	EXPECT_EQ(PROBE_SAMPLES, probe_path_latency(path(0)).timed);
	EXPECT_EQ(2 * WIRE_NS, probe_path_latency(path(0)).median_ns);
	EXPECT_EQ(80 * NS_PER_MS, probe_path_latency(path(0)).reply_ns);
}

TEST(a_new_delay_moves_the_least_time_with_the_median)
{
	struct probe_path timed = { 0 };

	for (; timed.samples < 150; timed.samples++) {
		struct probe_latency latency = probe_path_latency(&timed);

		EXPECT_EQ(latency.median_ns, latency.fastest_ns);
		timed.network_ns[timed.samples % PROBE_SAMPLES] = timed.samples < 60 ? 1000 : 9000;
	}
}

TEST(chance_seldom_raises_a_median_past_its_margin)
{
	unsigned int raised = 0, past = 0;

	for (int round = 0; round < 10000; round++) {
		struct probe_path timed = { .samples = 9 + round % 60 };
		struct probe_latency latency;

		for (size_t i = 0; i < PROBE_SAMPLES; i++)
			timed.network_ns[i] = random_below(&seed, 2000);
		latency = probe_path_latency(&timed);
		raised += latency.median_ns > 1000;
		past += latency.median_ns - latency.margin_ns > 1000;
	}
	EXPECT_LT(4500, raised);
	EXPECT_GT(100, past);
}

TEST(a_prober_that_was_stopped_counts_no_loss_and_sends_no_burst)
{
	uint64_t sent;

	begin(100, 100, &key);
	ends[1].busy_ns = 50 * NS_PER_MS;
	run(1000);
	ends[0].stopped = true;
	run(2000);
	ends[0].stopped = false;
	sent = ends[0].sent;
	run(1000);
	EXPECT_EQ(105, ends[0].sent - sent);
	EXPECT_EQ(0, ends[0].prober.counts.lost);
	EXPECT_EQ(1, ends[0].prober.counts.lapses);
}

TEST(a_responder_owns_up_to_what_it_left_unanswered)
{
	begin(1000, 10, &key);
	run(5000);
	EXPECT_GE(6 * 10 * PROBE_REPLY_FACTOR, ends[1].sent);
	EXPECT_LE(5 * 10 * PROBE_REPLY_FACTOR, ends[1].sent);
	EXPECT_LE(ends[0].prober.counts.lost, ends[1].prober.counts.lapses);
}

TEST(another_key_gets_no_answer)
{
	begin(100, 100, &(struct secret){ "0123456789abcdeF" });
	run(1000);
	EXPECT_EQ(0, ends[1].sent);
	EXPECT_EQ(ends[0].sent, ends[1].prober.counts.rejected);
}

TEST(a_repeated_reply_counts_once_and_an_earlier_daemons_probe_not_at_all)
{
	uint64_t answers;

	begin(1, 1, &key);
	run(100);
	EXPECT_EQ(0, last_sent.to);
	vector_push(&wire, last_sent);
	run(100);
	EXPECT_EQ(1, ends[0].prober.counts.sent);
	answers = ends[1].sent;
	ends[1].lanes[0].address.instance = ends[1].lanes[1].address.instance = 200;
	run(3000);
	EXPECT_EQ(answers, ends[1].sent);
}

static void probe_arrives(uint64_t sequence)
{
	const struct probe probe = { false, ends[0].lanes[0].address, 101, sequence };
	uint8_t packet[PROBE_PACKET_SIZE];

	now_ns += NS_PER_MS;
	probe_seal(&probe, &key, packet);
	prober_receive(&ends[1].prober, 0, packet, sizeof(packet), now_ns);
}

TEST(a_repeated_probe_is_not_answered_and_is_no_lapse_but_a_late_one_is_answered)
{
	static const uint64_t sequences[] = { 0, 2, 1, 1024, 1026, 1025, 3, 5000, 4098, 3977 };

	begin(1000, 1000, &key);
	for (size_t i = 0; i < ARRAY_SIZE(sequences); i++) {
		probe_arrives(sequences[i]);
		for (size_t old = 0; old <= i; old++)
			probe_arrives(sequences[old]);
		EXPECT_EQ(i + 1, ends[1].sent);
	}
	EXPECT_EQ(55, ends[1].prober.counts.repeated);
	EXPECT_EQ(0, ends[1].prober.counts.lapses);
}

TEST(what_the_device_refuses_is_not_lost)
{
	begin(100, 100, &key);
	ends[0].refuses = true;
	run(1000);
	EXPECT_EQ(0, ends[0].prober.counts.sent);
	EXPECT_EQ(105, ends[0].prober.counts.unsent);
}

TEST(a_target_that_restarts_begins_a_new_count_and_paths_are_bounded)
{
	struct probe_path wanted;

	begin(100, 100, &key);
	run(1000);
	wanted = *path(0);
	ASSERT_TRUE(prober_lease(&ends[0].prober, &wanted));
	EXPECT_EQ(wanted.sent, path(0)->sent);
	wanted.target.instance++;
	ASSERT_TRUE(prober_lease(&ends[0].prober, &wanted));
	EXPECT_TRUE(!path(0)->sent && path(0)->epoch != wanted.epoch);
	for (wanted.target.lid = 1; prober_lease(&ends[0].prober, &wanted);)
		wanted.target.lid++;
	EXPECT_EQ(PROBE_MAX_PATHS, ends[0].prober.paths.count);
}

TEST_HARNESS_MAIN
