/* SPDX-License-Identifier: MIT */
/* Inside a diagnosis: turning the parts that a search picked into suspects. */
#ifndef FABRIC_VERDICT_H
#define FABRIC_VERDICT_H

#include "fabric/diagnosis.h"
#include "fabric/evidence_query.h"
#include "fabric/latency.h"
#include "fabric/search.h"

enum measure { MEASURE_LOSS, MEASURE_OUTAGE, MEASURE_DELAY };

struct inquiry {
	const struct evidence *evidence;
	const struct fabric *fabric;
	const struct diagnosis_options *options;
	struct diagnosis *diagnosis;
	struct crossings crossings;
	struct latencies latencies;
	struct likelihood likelihood;
	struct search search;
	bool *explained; /* by observation: it crosses a suspect */
};

/* These return 0 or -ENOMEM, and add nothing where an earlier suspect covers the part. */
int verdict_of_pick(struct inquiry *inquiry, const struct pick *pick, enum measure measure);
int verdict_of_down_link(struct inquiry *inquiry, link_id link);
int verdict_of_late_host(struct inquiry *inquiry, port_id port, uint64_t late_ns);

static inline void suspect_free(struct suspect *suspect)
{
	vector_free(&suspect->links);
	vector_free(&suspect->alternatives);
	vector_free(&suspect->jobs);
}

#endif
