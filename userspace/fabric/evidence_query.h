/* SPDX-License-Identifier: MIT */
/* What evidence says of a link apart from its paths, and of the jobs on a path. */
#ifndef FABRIC_EVIDENCE_QUERY_H
#define FABRIC_EVIDENCE_QUERY_H

#include "fabric/diagnosis.h"

/* The errors of the physical link that either end has counted. */
uint64_t link_errors(const struct evidence *evidence, link_id link);
bool link_went_down(const struct evidence *evidence, link_id link);
bool link_is_congested(const struct evidence *evidence, link_id link);

/* The end of @link that is not a switch's, or FABRIC_NONE. */
port_id link_host_port(const struct fabric *fabric, link_id link);

/* Add the jobs of @observation that @jobs lacks, keeping them sorted. Returns 0 or -ENOMEM. */
int job_ids_add(job_ids *jobs, const struct evidence *evidence,
		const struct observation *observation);

#endif
