/* SPDX-License-Identifier: MIT */
/* Each way to run a collective fills in an estimate that starts as all zero. */
#ifndef SIM_COLLECTIVE_PRIVATE_H
#define SIM_COLLECTIVE_PRIVATE_H

#include "sim/collective.h"

struct sim_job {
	struct sim_network *network;
	struct sim_collective collective; /* with its ranks settled */
	const uint32_t *hosts; /* by rank, ascending */
};

int sim_collective_by_sends(const struct sim_job *job, bool offloaded, struct sim_estimate *best,
			    struct error *error);
int sim_collective_by_switches(const struct sim_job *job, struct sim_estimate *estimate,
			       struct error *error);

/* Turn the @status of sim_run() into the outcome and the report, or else return it. */
int sim_estimate_settle(struct sim_estimate *estimate, const struct sim *sim, int status,
			struct error *error);

#endif
