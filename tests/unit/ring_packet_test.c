// SPDX-License-Identifier: MIT
/* How the module turns soft-RoCE's packets into the messages that go into its rings. */
#include <kselftest_harness.h>

#include "core/util.h"
#include "kmod/packet.h"
#include "unit/support/random.h"

#define MTU 256
#define REQUESTS 40

/* From the opcode table of the InfiniBand specification, and not from the code under test. */
static const struct family {
	enum vernier_op op;
	uint8_t first, middle, last, only;
	uint8_t first_header, last_header; /* bytes after the base header; "only" has both */
} families[] = {
	{ VERNIER_OP_SEND, 0x00, 0x01, 0x02, 0x04, 0, 0 },
	{ VERNIER_OP_SEND, 0x00, 0x01, 0x03, 0x05, 0, 4 },
	{ VERNIER_OP_SEND, 0x00, 0x01, 0x16, 0x17, 0, 4 },
	{ VERNIER_OP_WRITE, 0x06, 0x07, 0x08, 0x0a, 16, 0 },
	{ VERNIER_OP_WRITE, 0x06, 0x07, 0x09, 0x0b, 16, 4 },
	{ VERNIER_OP_READ, 0, 0, 0, 0x0c, 16, 0 },
	{ VERNIER_OP_ATOMIC, 0, 0, 0, 0x13, 28, 0 },
	{ VERNIER_OP_ATOMIC, 0, 0, 0, 0x14, 28, 0 },
};

struct request {
	const struct family *family;
	uint32_t bytes;
	uint32_t psn; /* not wrapped */
	uint32_t packets;
};

struct wire {
	struct packet_stream stream;
	struct vernier_message seen[REQUESTS + 1];
	size_t count;
};

static void word_put(uint8_t *bytes, uint32_t word)
{
	for (int i = 0; i < 4; i++)
		bytes[i] = word >> (24 - 8 * i);
}

static enum packet_kind wire_send(struct wire *wire, uint8_t opcode, uint32_t psn, uint32_t header,
				  uint32_t payload, uint32_t stated_bytes)
{
	uint32_t pad = -payload & 3, length = 12 + header + payload + pad + 4;
	uint8_t *packet = calloc(1, length);
	enum packet_kind kind;

	packet[0] = opcode;
	packet[1] = 0x80 | pad << 4;
	word_put(packet + 4, 0xff000042);
	word_put(packet + 8, 0x80000000 | (psn & PSN_MASK));
	if (header >= 16)
		word_put(packet + 24, stated_bytes);
	kind = packet_stream_add(&wire->stream, packet, length, &wire->seen[wire->count]);
	wire->count += kind == PACKET_REQUEST && wire->count < REQUESTS;
	free(packet);
	return kind;
}

/* Send the packet of @request that has @psn. Returns the next one's. */
static uint32_t request_send(struct wire *wire, const struct request *request, uint32_t psn)
{
	const struct family *family = request->family;
	uint32_t left = request->bytes - (psn - request->psn) * MTU;
	bool first = psn == request->psn, last = left <= MTU;
	uint8_t edge = first ? family->first : family->last;

	if (family->op == VERNIER_OP_READ || family->op == VERNIER_OP_ATOMIC) {
		wire_send(wire, family->only, psn, family->first_header, 0, left);
		return request->psn + request->packets;
	}
	if (first == last)
		edge = first ? family->only : family->middle;
	wire_send(wire, edge, psn, first * family->first_header + last * family->last_header,
		  last ? left : MTU, left);
	return psn + 1;
}

/* Returns the number after the last request's. */
static uint32_t requests_make(struct request *requests, uint32_t psn, uint64_t *seed)
{
	for (struct request *request = requests; request < requests + REQUESTS; request++) {
		request->family = &families[random_below(seed, ARRAY_SIZE(families))];
		request->bytes = random_below(seed, 5) * MTU + random_below(seed, 4);
		if (request->family->op == VERNIER_OP_ATOMIC)
			request->bytes = 8;
		request->packets = request->bytes ? (request->bytes + MTU - 1) / MTU : 1;
		request->psn = psn;
		psn += request->packets;
	}
	return psn;
}

TEST(each_request_counts_once_however_the_sender_goes_back)
{
	for (uint64_t trial = 0; trial < 500; trial++) {
		uint64_t seed = trial;
		uint32_t start = PSN_MASK - random_below(&seed, 150), psn = start;
		struct wire wire = { .stream.mtu_bytes = MTU };
		struct request requests[REQUESTS];
		uint32_t end = requests_make(requests, start, &seed);

		packet_stream_start(&wire.stream, start);
		while (psn < end) {
			const struct request *request = requests;

			while (psn >= request->psn + request->packets)
				request++;
			psn = request_send(&wire, request, psn);
			ASSERT_EQ(PACKET_RESPONSE,
				  wire_send(&wire, 0x11, random_next(&seed), 4, 0, 0));
			if (!random_below(&seed, 8))
				psn -= 1 + random_below(&seed, min_u64(psn - start, 8));
		}
		ASSERT_EQ(REQUESTS, wire.count);
		ASSERT_EQ(0, wire.seen[REQUESTS].op);
		for (size_t i = 0; i < REQUESTS; i++) {
			ASSERT_EQ(requests[i].family->op, wire.seen[i].op);
			ASSERT_EQ(requests[i].bytes, wire.seen[i].bytes);
		}
	}
}

TEST(the_longest_read_and_its_retry_count_once)
{
	struct wire wire = { .stream.mtu_bytes = MTU };

	EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x0c, 0, 16, 0, 1U << 31));
	EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x04, 1 << 23, 0, 1, 0));
	EXPECT_EQ(PACKET_OTHER, wire_send(&wire, 0x0c, 0, 16, 0, 1U << 31));
	EXPECT_EQ(1U << 31, wire.seen[0].bytes);
}

TEST(a_send_that_began_before_the_watch_is_left_out)
{
	struct wire wire = { 0 };

	packet_stream_start(&wire.stream, 10);
	EXPECT_EQ(PACKET_OTHER, wire_send(&wire, 0x01, 12, 0, MTU, 0));
	EXPECT_EQ(PACKET_OTHER, wire_send(&wire, 0x02, 13, 0, 5, 0));
	EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x04, 14, 0, 7, 0));
	EXPECT_EQ(7, wire.seen[0].bytes);
}

TEST(a_stream_whose_start_was_missed_begins_at_its_first_request)
{
	for (uint32_t psn = 0xfffff; psn <= PSN_MASK; psn += 0x100000) {
		struct wire wire = { 0 };

		EXPECT_EQ(PACKET_RESPONSE, wire_send(&wire, 0x11, psn + 9, 4, 0, 0));
		EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x04, psn, 0, 1, 0));
		EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x04, psn + 1, 0, 1, 0));
		EXPECT_EQ(PACKET_OTHER, wire_send(&wire, 0x04, psn, 0, 1, 0));
	}
}

TEST(a_datagram_names_its_peer)
{
	struct wire wire = { 0 };

	EXPECT_EQ(PACKET_REQUEST, wire_send(&wire, 0x65, 0, 8 + 4, 33, 0));
	EXPECT_EQ(33, wire.seen[0].bytes);
	EXPECT_EQ(VERNIER_MESSAGE_PEER, wire.seen[0].flags);
	EXPECT_EQ(0x42, wire.seen[0].peer_qp_number);
}

TEST(a_retry_shows_whether_anything_was_acknowledged)
{
	struct wire wire = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t psn = 0; psn < 3; psn++)
			wire_send(&wire, 0x04, psn, 0, 1, 0);
		EXPECT_EQ(pass, wire.stream.retried);
	}
	EXPECT_TRUE(wire.stream.retried_from_first);
	wire_send(&wire, 0x04, 1, 0, 1, 0);
	EXPECT_FALSE(wire.stream.retried_from_first);
}

TEST(a_short_packet_is_not_read_past_its_end)
{
	struct packet_stream stream = { .mtu_bytes = MTU };
	struct vernier_message message;

	for (int opcode = 0; opcode < 256; opcode++) {
		for (uint32_t length = 1; length < 48; length++) {
			uint8_t *packet = calloc(1, length);
			enum packet_kind kind;

			packet[0] = opcode;
			packet_stream_start(&stream, 0);
			kind = packet_stream_add(&stream, packet, length, &message);
			EXPECT_TRUE(length >= 16 || kind != PACKET_REQUEST);
			free(packet);
		}
	}
}

TEST_HARNESS_MAIN
