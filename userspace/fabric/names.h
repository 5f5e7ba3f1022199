/* SPDX-License-Identifier: MIT */
/* What nodes are called, and which host an adapter is in. */
#ifndef FABRIC_NAMES_H
#define FABRIC_NAMES_H

#include "fabric/fabric.h"

/*
 * The adapters of @host, by device, and their number in @count. Letter case is
 * ignored, and so is a domain, unless it tells two of the fabric's hosts apart.
 */
const node_id *fabric_host_adapters(const struct fabric *fabric, const char *host, size_t *count);

size_t fabric_host_count(const struct fabric *fabric);

/* Whether an adapter of that description is a switch's aggregation node. */
bool names_is_aggregator(const char *description);

/* Call node @id @name, as a node name map does; names_settle() must follow. Returns 0 or -ENOMEM. */
int names_give(struct fabric *fabric, node_id id, const char *name);

/* Name the nodes that have no name, make names unique, and index the hosts. The same. */
int names_settle(struct fabric *fabric);

#endif
