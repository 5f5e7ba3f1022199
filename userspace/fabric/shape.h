/* SPDX-License-Identifier: MIT */
/*
 * Fabrics made from a few numbers, with forwarding tables. Switch i is node i. Host i is
 * called "hostI", is endpoint i, and has LID i + 1; the switches' LIDs follow the hosts'.
 */
#ifndef FABRIC_SHAPE_H
#define FABRIC_SHAPE_H

#include "fabric/fabric.h"

#define SHAPE_MAX_NUMBERS 16

struct shape {
	const struct shape_family *family;
	uint32_t numbers[SHAPE_MAX_NUMBERS]; /* of a mesh, torus, ring or hypercube: its sides */
	uint32_t count;
	bool wraps; /* a torus or a ring */
};

/* Read "torus:4x4x4" and the like. */
int shape_parse(const char *text, struct shape *shape, struct error *error);

/* Fill in the empty @fabric from such a @text. */
int shape_build(const char *text, struct fabric *fabric, struct error *error);

#endif
