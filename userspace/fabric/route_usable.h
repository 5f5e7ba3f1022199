/* SPDX-License-Identifier: MIT */
/* A route for planning, which must have one wherever cables lead. */
#ifndef FABRIC_ROUTE_USABLE_H
#define FABRIC_ROUTE_USABLE_H

#include <errno.h>

#include "fabric/route.h"

/*
 * The fabric's own route if it arrives. Else the shortest paths, which stand for tables that are
 * missing or that the subnet manager would repair; that sets *@guessed.
 * Returns 0, -ENOMEM or -EHOSTUNREACH.
 */
static inline int route_usable(struct router *router, port_id source, port_id destination,
			       struct route *route, bool *guessed)
{
	if (route_trace(router, source, destination, route))
		return -ENOMEM;
	if (route->status == ROUTE_ARRIVES)
		return 0;
	*guessed = true;
	if (route_shortest(router, source, destination, route))
		return -ENOMEM;
	return route->status == ROUTE_ARRIVES ? 0 : -EHOSTUNREACH;
}

#endif
