/* SPDX-License-Identifier: MIT */
/* One reading of a live InfiniBand subnet. What does not answer is a warning, and stays unknown. */
#ifndef DISCOVER_SWEEP_H
#define DISCOVER_SWEEP_H

#include <infiniband/ibnetdisc.h>

#include "fabric/fabric.h"

struct sweep {
	struct fabric *fabric;
	ibnd_fabric_t *found;
	struct ibmad_port *port;
	struct error *error;
};

/* Fill in the empty fabric from what libibnetdisc found. */
int sweep_topology(struct sweep *sweep);

/* Each asks one switch. */
int sweep_unicast(struct sweep *sweep, ibnd_node_t *found, node_id node);
int sweep_multicast(struct sweep *sweep, ibnd_node_t *found, node_id node);
int sweep_counters(struct sweep *sweep, ibnd_node_t *found, node_id node);

#endif
