/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns the packets that one queue pair sends into its requests, each counted
 * once. The headers are those of the InfiniBand Architecture Specification,
 * volume 1, chapter 9. This file also builds in user space, for the tests.
 */
#ifndef VERNIER_PACKET_H
#define VERNIER_PACKET_H

#include <vernier/event.h>

#define PACKET_BASE_HEADER_BYTES 12
#define PACKET_RDMA_HEADER_BYTES 16
#define PACKET_DATAGRAM_HEADER_BYTES 8
#define PACKET_CHECKSUM_BYTES 4
#define PACKET_TRANSPORT_UD 3

#define PSN_MASK 0xffffffU
/* A retry goes back by the send window, or by the 2^23 packets of the longest read. */
#define PSN_RETRY_REACH (3U << 22)

enum packet_kind {
	PACKET_REQUEST, /* a new packet that stands for a whole request */
	PACKET_RESPONSE, /* an acknowledgement or read response: the peer has been heard */
	PACKET_OTHER, /* a retry, or the rest of a request */
};

struct packet_stream {
	__u32 mtu_bytes;
	__u32 first_psn;
	__u32 next_psn; /* the first that was never sent */
	__u32 last_psn; /* of the latest packet, new or not */
	__u32 send_bytes; /* so far, of a send in several packets */
	bool started; /* the numbers above are known */
	bool in_send;
	bool retried;
	bool retried_from_first; /* the latest retry shows that nothing was acknowledged */
};

#define PACKET_STARTS (1 << 0)
#define PACKET_ENDS (1 << 1)
#define PACKET_WHOLE (PACKET_STARTS | PACKET_ENDS)
#define PACKET_WORD (1 << 2) /* immediate data or a key to invalidate precedes the payload */
#define PACKET_ANSWERS (1 << 3)

/* By the low five bits of the opcode. Later packets of a write, and flushes, need no row. */
static const struct packet_opcode {
	__u8 op;
	__u8 flags;
} packet_opcodes[32] = {
	[0x00] = { VERNIER_OP_SEND, PACKET_STARTS },
	[0x01] = { VERNIER_OP_SEND, 0 },
	[0x02] = { VERNIER_OP_SEND, PACKET_ENDS },
	[0x03] = { VERNIER_OP_SEND, PACKET_ENDS | PACKET_WORD },
	[0x04] = { VERNIER_OP_SEND, PACKET_WHOLE },
	[0x05] = { VERNIER_OP_SEND, PACKET_WHOLE | PACKET_WORD },
	[0x06] = { VERNIER_OP_WRITE, PACKET_STARTS },
	[0x0a] = { VERNIER_OP_WRITE, PACKET_WHOLE },
	[0x0b] = { VERNIER_OP_WRITE, PACKET_WHOLE },
	[0x0c] = { VERNIER_OP_READ, PACKET_WHOLE },
	[0x0d ... 0x12] = { 0, PACKET_ANSWERS },
	[0x13 ... 0x14] = { VERNIER_OP_ATOMIC, PACKET_WHOLE },
	[0x16] = { VERNIER_OP_SEND, PACKET_ENDS | PACKET_WORD },
	[0x17] = { VERNIER_OP_SEND, PACKET_WHOLE | PACKET_WORD },
	[0x1d] = { VERNIER_OP_WRITE, PACKET_WHOLE },
};

static inline __u32 packet_word(const __u8 *bytes)
{
	return (__u32)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/* The next new packet has @psn. The MTU is kept. */
static inline void packet_stream_start(struct packet_stream *stream, __u32 psn)
{
	*stream = (struct packet_stream){
		.mtu_bytes = stream->mtu_bytes,
		.first_psn = psn & PSN_MASK,
		.next_psn = psn & PSN_MASK,
		.started = true,
	};
}

/* Whether the packet with @psn is new. If so it takes up @span numbers. */
static inline bool packet_stream_advance(struct packet_stream *stream, __u32 psn, __u32 span)
{
	__u32 behind;
	bool rewound;

	/* The move to RTS was missed, or the driver would not say where it stood. */
	if (!stream->started)
		packet_stream_start(stream, psn);
	behind = (stream->next_psn - psn) & PSN_MASK;
	rewound = ((stream->last_psn - psn) & PSN_MASK) < PSN_RETRY_REACH;
	stream->last_psn = psn;
	if (!behind || behind > PSN_RETRY_REACH) {
		stream->next_psn = (psn + span) & PSN_MASK;
		return true;
	}
	if (rewound) {
		stream->retried = true;
		stream->retried_from_first = psn == stream->first_psn;
	}
	return false;
}

/* A send states no length, so it counts at its last packet, if its first was seen. */
static inline bool packet_stream_send(struct packet_stream *stream, __u8 flags, __u32 *bytes)
{
	bool whole = stream->in_send || flags & PACKET_STARTS;

	if (!(flags & PACKET_STARTS))
		*bytes += stream->send_bytes;
	stream->send_bytes = *bytes;
	stream->in_send = whole && !(flags & PACKET_ENDS);
	return whole && flags & PACKET_ENDS;
}

/* What is not payload in a send's packet, or must be there in any other. */
static inline __u32 packet_overhead(const __u8 *packet, struct packet_opcode opcode)
{
	__u32 bytes = PACKET_BASE_HEADER_BYTES + (packet[1] >> 4 & 3) + PACKET_CHECKSUM_BYTES;

	if (packet[0] >> 5 == PACKET_TRANSPORT_UD)
		bytes += PACKET_DATAGRAM_HEADER_BYTES;
	if (opcode.op == VERNIER_OP_WRITE || opcode.op == VERNIER_OP_READ)
		bytes += PACKET_RDMA_HEADER_BYTES;
	return opcode.flags & PACKET_WORD ? bytes + 4 : bytes;
}

/*
 * Take in @packet, from its base header to its checksum. For PACKET_REQUEST, sets
 * op and bytes in @message, and for a datagram its flags and peer_qp_number.
 * Requests must come one at a time; responses leave @stream alone.
 */
static inline enum packet_kind packet_stream_add(struct packet_stream *stream, const __u8 *packet,
						 __u32 length, struct vernier_message *message)
{
	struct packet_opcode opcode;
	__u32 overhead, bytes, span = 1;

	if (length < PACKET_BASE_HEADER_BYTES)
		return PACKET_OTHER;
	opcode = packet_opcodes[packet[0] & 0x1f];
	if (opcode.flags & PACKET_ANSWERS)
		return PACKET_RESPONSE;
	overhead = packet_overhead(packet, opcode);
	if (length < overhead)
		return PACKET_OTHER;

	if (opcode.op == VERNIER_OP_WRITE || opcode.op == VERNIER_OP_READ)
		bytes = packet_word(packet + PACKET_BASE_HEADER_BYTES + 12);
	else
		bytes = opcode.op == VERNIER_OP_ATOMIC ? 8 : length - overhead;
	/* A read takes a number for each response, and its retry may begin at any of them. */
	if (opcode.op == VERNIER_OP_READ && bytes && stream->mtu_bytes)
		span = (bytes - 1) / stream->mtu_bytes + 1;

	if (!packet_stream_advance(stream, packet_word(packet + 8) & PSN_MASK, span) || !opcode.op)
		return PACKET_OTHER;
	if (opcode.op == VERNIER_OP_SEND && !packet_stream_send(stream, opcode.flags, &bytes))
		return PACKET_OTHER;

	message->op = opcode.op;
	message->bytes = bytes;
	if (packet[0] >> 5 == PACKET_TRANSPORT_UD) {
		message->flags = VERNIER_MESSAGE_PEER;
		message->peer_qp_number = packet_word(packet + 4) & PSN_MASK;
	}
	return PACKET_REQUEST;
}

#endif
