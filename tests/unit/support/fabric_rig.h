/* SPDX-License-Identifier: MIT */
/* Small fabrics for tests. Each function aborts on a mistake in the test. */
#ifndef TESTS_FABRIC_RIG_H
#define TESTS_FABRIC_RIG_H

#include "fabric/fabric.h"

void rig_shape(struct fabric *fabric, const char *shape);

/*
 * "h0:1-a:1 a:2-b:2/4xDDR b:1-h1:1": cables, of 4xQDR unless they say. Names that begin with
 * "h" are hosts. Every port gets a LID; there are no tables until rig_route() is called.
 */
void rig_cables(struct fabric *fabric, const char *cables);

/* Have switch @at send what is for @host out of port @number. */
void rig_route(struct fabric *fabric, const char *at, const char *host, uint8_t number);

node_id rig_node(const struct fabric *fabric, const char *text);
/* Of "a:2", or the endpoint of "h0". */
port_id rig_port(const struct fabric *fabric, const char *text);
link_id rig_link(const struct fabric *fabric, const char *part);

#endif
