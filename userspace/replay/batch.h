/* SPDX-License-Identifier: MIT */
/* One rank's calls for some rounds of a phase, laid out before the clock starts. */
#ifndef REPLAY_BATCH_H
#define REPLAY_BATCH_H

#include "replay/part.h"

/* The most that a rank has in flight at once. */
#define BURST_CALLS 1024
#define BURST_BYTES (UINT64_C(64) << 20)

struct action {
	uint64_t bytes;
	union {
		uint64_t offset; /* in the send buffer or the receive buffer */
		uint64_t number; /* of a collective: in its line */
	};
	uint32_t line;
	int peer;
	uint32_t slot; /* the method's */
	uint8_t transfer;
	uint8_t mode;
};

enum burst_kind { BURST_MESSAGES, BURST_ONE_SIDED, BURST_COLLECTIVE };

/* Actions that are started together, and are all over before the next burst. */
struct burst {
	uint64_t round;
	uint32_t stage;
	uint32_t first;
	uint32_t count;
	uint8_t kind;
	bool receives_in_turn; /* it has only receives, which were blocking ones */
};

/* Fill in the members before the blank line. */
struct batch {
	const struct part *part;
	uint32_t rank;
	uint64_t burst_bytes; /* 0 keeps each stage's messages in one burst */
	uint32_t phase;
	uint64_t rounds; /* of the phase */
	uint64_t first_round;
	uint64_t end_round;

	size_t first_line;
	size_t end_line;
	VECTOR(struct action) actions;
	VECTOR(struct burst) bursts;
	uint64_t send_bytes; /* the buffers that its messages and one-sided calls need */
	uint64_t receive_bytes;
	uint64_t window_bytes;
};

/* Lay out the chosen rounds, in place of what @batch held. Returns 0 or -ENOMEM. */
int batch_build(struct batch *batch);
void batch_free(struct batch *batch);

#endif
