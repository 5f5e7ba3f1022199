/* SPDX-License-Identifier: MIT */
/*
 * Which observations cross which parts of a fabric, there and back.
 *
 * A round trip has four legs: the cable of each end, and the way between the end switches in
 * each direction. Observations share legs, so a million sets of paths take little room.
 *
 * An element is a channel, by its port; a switch, by its port 0; or the whole fabric.
 */
#ifndef FABRIC_CROSSINGS_H
#define FABRIC_CROSSINGS_H

#include "fabric/evidence.h"

#define TRIP_LEGS 4

struct leg_member {
	uint32_t id; /* an element in a leg's list, a leg in an element's */
	float share; /* of the packets; the whole fabric is crossed once for each cable */
};

struct leg {
	struct span members;
	uint16_t length; /* in cables */
	bool inexact; /* a set of paths */
	bool broken; /* the tables lead nowhere */
	bool measured; /* by some observation that is more than a use */
};

struct trip {
	uint32_t legs[TRIP_LEGS]; /* leg 0 is empty */
	uint16_t length; /* there and back; 0 where the observation has no route or needs none */
	bool inexact;
	bool broken;
};

/* What can be bad: one element, or the two channels of a cable. */
struct culprit {
	uint32_t elements[2]; /* the second may be FABRIC_NONE */
};

/* How one observation meets a culprit. */
struct crossing {
	uint32_t observation;
	float sure; /* times that every packet crosses it */
	float mean; /* further times, on average over a set of paths */
	float miss; /* the share of that set that avoids it */
};

struct crossings {
	const struct evidence *evidence;
	uint32_t whole; /* the element that is the whole fabric, and the last */
	struct trip *trips; /* by observation */
	VECTOR(struct leg) legs;
	VECTOR(struct leg_member) members;
	struct span *element_uses; /* in "uses" */
	struct leg_member *uses;
	uint64_t
		*signatures; /* by element: equal for those with the same shares of the same legs */
	bool *measured; /* by element */
	struct span *leg_users; /* in "users" */
	uint32_t *users; /* observations */

	struct crossing *found; /* by crossings_find() */
	size_t found_count;
	uint32_t *positions;
	struct arena arena;
};

/* Returns 0 or -ENOMEM; free @crossings either way. */
int crossings_build(struct crossings *crossings, const struct evidence *evidence);
void crossings_free(struct crossings *crossings);

/* Fill "found" with the observations that cross @culprit, each once. */
void crossings_find(struct crossings *crossings, struct culprit culprit);

#define crossings_for_each(crossing, crossings)                    \
	for (const struct crossing *crossing = (crossings)->found; \
	     (crossing) < (crossings)->found + (crossings)->found_count; (crossing)++)

static inline struct culprit culprit_of_link(const struct fabric *fabric, link_id link)
{
	const port_id *ends = fabric->links.items[link].ends;

	return (struct culprit){ { ends[0], ends[1] } };
}

static inline bool crossings_observe(const struct crossings *crossings, link_id link)
{
	const port_id *ends = crossings->evidence->fabric->links.items[link].ends;

	return crossings->measured[ends[0]] || crossings->measured[ends[1]];
}

#endif
