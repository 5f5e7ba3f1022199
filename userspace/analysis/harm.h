/* SPDX-License-Identifier: MIT */
/* What taking parts down would do to the jobs of a dump. */
#ifndef ANALYSIS_HARM_H
#define ANALYSIS_HARM_H

#include "analysis/demand.h"
#include "fabric/impact.h"

struct job_harm {
	uint32_t job; /* of the demand */
	enum effect worst; /* of its pairs, and of the traffic that could not be placed */
	uint64_t pairs[EFFECTS];
	uint64_t bytes[EFFECTS];
	bool unobserved; /* there were more bytes, which no source counted */
};

typedef VECTOR(struct job_harm) harm_list;

/* Add each selected job to the empty @harms, worst first, after impact_assess(). Returns 0 or -ENOMEM. */
int harms_assess(harm_list *harms, struct impact *impact, const struct demand *demand);

#endif
