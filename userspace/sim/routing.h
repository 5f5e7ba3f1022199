/* SPDX-License-Identifier: MIT */
/*
 * Where a packet may go next. A rule gives one route for each pair, and the class of lane for
 * each hop of it. The deterministic routers share out all lanes among the classes. The adaptive
 * ones keep one lane a class as Duato's escape, and use the others on any shortest path.
 */
#ifndef SIM_ROUTING_H
#define SIM_ROUTING_H

#include "sim/network.h"

#define SIM_MAX_CHOICES (FABRIC_MAX_PORTS + 1)

/* What a switch reads in a packet's head. */
struct sim_header {
	uint32_t destination; /* a host */
	uint32_t target; /* its switch */
	uint32_t spare_hops; /* until it must keep to the rule's route, which ends any wandering */
	uint16_t lid;
	uint16_t flits;
	uint8_t level;
};

struct sim_hop {
	uint32_t channel; /* SIM_NONE where there is no way on */
	uint32_t class;
};

struct sim_rule {
	const char *name;
	/* Set the network's "class_count". Returns 0 or -ENOMEM. */
	int (*init)(struct sim_network *network);
	/* Called before packets go to switch @target; may be NULL. Returns 0 or -ENOMEM. */
	int (*prepare)(struct sim_network *network, uint32_t target);
	/* From switch @at, which is not the target and was entered by channel @in. */
	struct sim_hop (*next)(const struct sim_network *network, const struct sim_header *header,
			       uint32_t at, uint32_t in);
};

extern const struct sim_rule sim_rule_tables;
extern const struct sim_rule sim_rule_dimension;
extern const struct sim_rule sim_rule_updown;

enum sim_preference { SIM_STRAIGHT, SIM_NEARER, SIM_BY_RULE };

struct sim_choice {
	uint32_t channel;
	uint16_t lanes; /* any of these that is free */
	uint16_t room; /* and has this many credits */
	enum sim_preference preference; /* the lowest wins */
};

/* For sim_network_init() and sim_network_free(). */
int sim_routing_init(struct sim_network *network, struct error *error);
void sim_routing_free(struct sim_network *network);

/*
 * Fill in @header, but for its flits, for a packet from terminal @source to host @destination.
 * Returns 0, -EHOSTUNREACH where the rule's route does not arrive, or -ENOMEM.
 */
int sim_address(struct sim_network *network, uint32_t source, uint32_t destination,
		struct sim_header *header);

/* Fill in @choices for a packet in @lane of channel @in, and return how many there are. */
uint32_t sim_choices(const struct sim_network *network, const struct sim_header *header,
		     uint32_t in, uint32_t lane, struct sim_choice *choices);

/* The same for leaving the network. */
uint32_t sim_exit_choices(const struct sim_network *network, uint32_t terminal,
			  struct sim_choice *choices);

/* Read the coordinates, if the fabric is a mesh, torus, ring or hypercube. Returns 0 or -ENOMEM. */
int sim_grid_init(struct sim_network *network);
void sim_updown_free(struct sim_network *network);

#endif
