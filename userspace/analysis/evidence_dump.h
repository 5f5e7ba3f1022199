/* SPDX-License-Identifier: MIT */
/*
 * What dumps tell of paths: queue pairs that failed or lasted, latencies where requests were
 * timed, ports that went down, counters, and which job uses which path.
 */
#ifndef ANALYSIS_EVIDENCE_DUMP_H
#define ANALYSIS_EVIDENCE_DUMP_H

#include "analysis/catalog.h"
#include "fabric/evidence.h"

/* What could not be placed in the fabric. */
struct strangers {
	uint64_t faults;
	const char *host; /* one that the fabric lacks, or NULL; it lasts as long as the evidence */
	bool job; /* one was asked for, and nothing of it was selected */
};

int evidence_add_dump(struct evidence *evidence, const struct dump *dump,
		      const struct selection *selection, struct strangers *strangers,
		      struct error *error);

#endif
