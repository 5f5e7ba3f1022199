/* SPDX-License-Identifier: MIT */
/* All-to-all traffic, split evenly over shortest paths: what the cables allow, whatever the tables. */
#ifndef FABRIC_SPREAD_H
#define FABRIC_SPREAD_H

#include "fabric/tree.h"

enum spread {
	SPREAD_BY_HOP, /* each switch splits evenly over its links that lead nearer */
	SPREAD_BY_PATH, /* each of a pair's paths gets the same */
};

/*
 * By channel, how many pairs' worth it carries from one switch to another, for the caller to
 * free. Pairs with no path are left out. NULL when out of memory.
 */
double *spread_all_to_all(const struct route_tree *tree, enum spread spread);

#endif
