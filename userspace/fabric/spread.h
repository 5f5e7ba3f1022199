/* SPDX-License-Identifier: MIT */
/* All-to-all traffic, split evenly over shortest paths: what the cables allow, whatever the tables. */
#ifndef FABRIC_SPREAD_H
#define FABRIC_SPREAD_H

#include "fabric/tree.h"

/*
 * By channel, how many pairs' worth it carries from one switch to another, for the caller to
 * free. Pairs with no path are left out. NULL when out of memory.
 */
double *spread_all_to_all(const struct route_tree *tree);

#endif
