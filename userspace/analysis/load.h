/* SPDX-License-Identifier: MIT */
/* The jobs' traffic laid along the routes: what each channel carried, and for whom. */
#ifndef ANALYSIS_LOAD_H
#define ANALYSIS_LOAD_H

#include "analysis/demand.h"
#include "fabric/route.h"

/* Payload alone. Where a route is a set of paths, each link gets its share, to the nearest byte. */
struct load_row {
	uint32_t id; /* a channel, or a job of the demand */
	struct bucket amount;
	uint64_t pairs; /* of ports, counted for each job */
	bool unobserved; /* it carried more, which no source counted */

	/* Of a channel. */
	uint32_t job_count;
	uint32_t top_job;
	uint64_t top_job_bytes;

	/* Of a job. */
	port_id busiest; /* its channel with the most bytes, or FABRIC_NONE */
	uint64_t busiest_bytes;
};

struct load_request {
	const bool *through; /* by link: only what crosses one of these; NULL for all */
	bool host_links; /* list a direct shape's links to its hosts too */
};

/* Both lists have the most bytes first. */
struct load {
	VECTOR(struct load_row) channels;
	VECTOR(struct load_row) jobs;
	struct bucket total; /* each message once */
	struct bucket unrouted; /* on routes that are unknown or broken, and so on no link here */
	uint64_t unrouted_pairs;
	bool spread; /* some route is a set of paths */
};

/* With no tables, routes are taken to be the shortest paths. Returns 0 or -ENOMEM; free @load either way. */
int load_build(struct load *load, const struct demand *demand, struct load_request request);
void load_free(struct load *load);

/* Whether the links carried more, which no source counted. */
static inline bool load_is_unobserved(const struct load *load)
{
	vector_for_each(job, &load->jobs)
		if (job->unobserved)
			return true;
	return false;
}

#endif
