/* SPDX-License-Identifier: MIT */
/*
 * What many daemons have lately reported: whom each should probe, and the evidence of it all.
 * It does no I/O. Times are the caller's, from one monotonic clock.
 */
#ifndef ANALYSIS_WATCH_H
#define ANALYSIS_WATCH_H

#include "analysis/locate.h"
#include "core/evidence.pb-c.h"
#include "core/probe_limits.h"
#include "core/wire.h"
#include "fabric/evidence.h"
#include "fabric/route.h"

#define WATCH_ROUND_NS NS_PER_SECOND
#define WATCH_WINDOW_NS EVIDENCE_WINDOW_NS
#define WATCH_SAMPLES 32
#define WATCH_MAX_PEERS 64
/* Lapses that are closer leave no sample between them, and are one run. */
#define WATCH_LAPSE_GAP_NS (2 * WATCH_ROUND_NS)

/* How far two totals rose between two reports. */
struct watch_sample {
	uint64_t amount; /* lost probes, nanoseconds, or congestion */
	uint32_t count; /* probes, messages, or errors */
	uint32_t from_ms; /* since the watch began */
	uint32_t to_ms;
	bool vouched; /* the target's daemon is known to have been answering */
};

struct watch_history {
	uint64_t count;
	uint64_t amount;
	uint64_t answer; /* the last that had it */
	uint64_t taken; /* samples in all */
	struct watch_sample samples[WATCH_SAMPLES];
};

struct watch_node {
	char *name; /* its host, as it was asked for */
	struct error *problem; /* why its last request failed; NULL unless it did */
	uint64_t answers;

	Vernier__Evidence *report; /* its latest, or NULL; the arrays below go with its lists */
	port_id *ports; /* FABRIC_NONE where the fabric has no such port */
	struct watch_history **port_histories;
	struct watch_history **probed_histories;
	struct watch_history **job_histories; /* NULL but for latencies */
	struct arena arena;

	struct map histories;
	uint64_t asked_ns; /* for that report */
	/* Probes to it that were lost after this were not its daemon's doing. */
	uint64_t steady_from_ns;
	uint64_t lapsing_from_ns; /* when its latest run of lapses began */
	uint64_t unsent_ns; /* when it last told of probes that it could not send */
	uint64_t jobs_read_ns; /* when it last told of a new reading of its jobs */
	size_t known_ports; /* of its report, those that the fabric has */
	size_t most_known_ports;
};

struct watch {
	const struct fabric *fabric;
	uint64_t began_ns;
	VECTOR(struct watch_node) nodes;
	struct map by_instance;
	struct locator locator;
	struct router router;
	struct route route;
	struct map distances;
};

struct watch_totals {
	uint64_t probed_paths;
	uint64_t traced_paths; /* of those, both ways */
	uint64_t job_paths;
	uint64_t omitted_job_paths; /* past a daemon's bound, or to a peer that the fabric lacks */
};

/* These return 0 or -ENOMEM. Free @watch even after a failure. */
int watch_init(struct watch *watch, const struct fabric *fabric, uint64_t now_ns);
void watch_free(struct watch *watch);
int watch_add_node(struct watch *watch, const char *name);

/* An encoded Evidence. One that is malformed, or another node's, counts as a failed request. */
int watch_take_answer(struct watch *watch, size_t index, struct wire answer, uint64_t asked_ns,
		      uint64_t heard_ns);
int watch_take_failure(struct watch *watch, size_t index, const char *reason);

/* The node whose probes have @instance, or NULL. */
struct watch_node *watch_find_instance(const struct watch *watch, uint64_t instance);

static inline uint32_t watch_ms(const struct watch *watch, uint64_t time_ns)
{
	return (uint32_t)((time_ns - watch->began_ns) / NS_PER_MS);
}

/*
 * watch_plan.c: whom a node should probe, about @wanted for each port, in @arena. Each
 * pair probes both ways, so that the far end traces the way back.
 */
int watch_plan(struct watch *watch, size_t index, unsigned int wanted, struct arena *arena,
	       struct wire *encoded);

/* watch_trouble.c: the probes' key that most daemons have, or 0. */
uint64_t watch_common_key(const struct watch *watch);

enum watch_trouble {
	TROUBLE_NONE,
	TROUBLE_NOTE, /* it may be as intended */
	TROUBLE_GAP, /* evidence that it should give is missing */
};

/* What keeps @node from giving evidence, and unless nothing does, a sentence in @reason. */
enum watch_trouble watch_trouble(const struct watch_node *node, uint64_t common_key,
				 struct error *reason);

/* watch_evidence.c: add the last WATCH_WINDOW_NS to @evidence. */
int watch_evidence(struct watch *watch, uint64_t now_ns, struct evidence *evidence,
		   struct watch_totals *totals);

#endif
