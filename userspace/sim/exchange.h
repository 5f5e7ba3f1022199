/* SPDX-License-Identifier: MIT */
/*
 * A matrix's messages sent through the message layer as fast as it takes them: each host keeps
 * a window of them under way, in a random order, and computes nothing in between.
 */
#ifndef SIM_EXCHANGE_H
#define SIM_EXCHANGE_H

#include "sim/delays.h"
#include "sim/matrix.h"
#include "sim/messages.h"

/* Free its report. */
struct sim_exchange {
	double share; /* of the matrix's flits that were meant to be sent; 1 for all */
	bool shortened; /* messages were cut, since too few would have been left whole */
	uint64_t messages[SIM_PROTOCOLS]; /* that were received */
	uint64_t bytes;
	uint64_t cycles; /* until the last was */
	uint64_t unroutable_messages; /* of the whole matrix */
	uint64_t unroutable_bytes;
	struct sim_latency latency; /* from the send until the receiver has it */
	struct sim_report report;
};

/* Past about @max_flits, a sample is sent. A deadlock is a result and no failure. */
int sim_exchange_run(struct sim_exchange *exchange, struct sim_network *network,
		     const struct sim_matrix *matrix, uint64_t max_flits, uint64_t seed,
		     struct error *error);

#endif
