/* SPDX-License-Identifier: MIT */
/*
 * The hosts' message layer, after BlueGene/L's. A message goes by one of three protocols:
 *
 *   short       in one packet, on the deterministic route
 *   eager       in several, on that route; like a short one, the receiver then copies it
 *   rendezvous  after a request and its answer, on any route, and with no copy
 *
 * A rank's processor is busy for each message that it starts or takes in, requests and answers
 * too. Receives are taken to be posted in time.
 */
#ifndef SIM_MESSAGES_H
#define SIM_MESSAGES_H

#include "sim/sim.h"

enum sim_protocol { SIM_SHORT, SIM_EAGER, SIM_RENDEZVOUS, SIM_PROTOCOLS };

extern const char *const sim_protocol_names[SIM_PROTOCOLS];

struct sim_message {
	uint32_t source; /* ranks */
	uint32_t destination;
	uint64_t bytes;
	bool combined; /* the receiver reduces it into its own data */
	uint64_t tag;
	uint64_t started; /* set by sim_messages_send() */
};

struct sim_messages_setup {
	const uint32_t *hosts; /* by rank; NULL where rank i is host i */
	uint32_t rank_count;
	/* Each host's adapter does the work: no asking first, no copy, and it combines as data comes. */
	bool offloaded;
	void *context;
	void (*left)(void *context, const struct sim_message *message); /* may be NULL */
	void (*received)(void *context, const struct sim_message *message);
};

struct sim_envelope {
	uint32_t next;
	uint32_t stage;
	struct sim_message message;
};

/* It must not move. Run it with sim_run() on "sim". */
struct sim_messages {
	struct sim *sim;
	struct sim_network *network;
	struct sim_messages_setup setup;
	uint64_t *free_at; /* by processor */
	POOL(struct sim_envelope) envelopes;
};

/* Free @messages even after a failure. */
int sim_messages_init(struct sim_messages *messages, struct sim_network *network,
		      const struct sim_messages_setup *setup, struct error *error);
void sim_messages_free(struct sim_messages *messages);

enum sim_protocol sim_protocol_of(const struct sim_model *model, uint64_t bytes);

/* Whether hosts have the routes that a message of @bytes needs. Returns as sim_address(). */
int sim_messages_reach(struct sim_network *network, uint32_t source, uint32_t destination,
		       uint64_t bytes);

/* Without those routes, the run fails with -EHOSTUNREACH. */
void sim_messages_send(struct sim_messages *messages, struct sim_message message);

#endif
