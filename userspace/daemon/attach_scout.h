/* SPDX-License-Identifier: MIT */
/*
 * A process that has not opened a device shows no functions yet, and could post
 * before the daemon has reacted to its doing so. So a child of the daemon, the scout,
 * loads the node's own libibverbs and opens the wanted devices, making nothing on
 * them. Its functions are probed in advance. No library of a user's is ever run.
 */
#ifndef DAEMON_ATTACH_SCOUT_H
#define DAEMON_ATTACH_SCOUT_H

#include "daemon/attach_probes.h"

/* Add to @probes the node's libibverbs, and post_send and poll_cq of its providers. */
int attach_scout(struct attach_probes *probes, struct error *error);

#endif
