/* SPDX-License-Identifier: MIT */
/* The parts of "vernierctl report". The printer writes HTML. Those with a status give 0 or -ENOMEM. */
#ifndef CTL_REPORT_H
#define CTL_REPORT_H

#include "analysis/load.h"
#include "analysis/rows.h"
#include "ctl/html.h"
#include "fabric/diagnosis.h"

#define SHADE_COUNT 7

/* The job on its fabric. */
struct report_fabric {
	struct fabric fabric;
	struct demand demand;
	struct load load;
	struct evidence evidence;
	struct diagnosis diagnosis;
};

struct report {
	struct summary summary;
	Vernier__Layer layer; /* the one that the charts show */
	tally_rows ranks; /* the recorded ones, in their order */
	pair_rows pairs;
	const struct report_fabric *fabric; /* or NULL */
};

/* report_findings.c: what matters, in a few sentences. */
int report_findings(struct printer *printer, const struct report *report);

/* report_pairs.c */
int report_heat_maps(struct printer *printer, const struct report *report);

/* report_charts.c */
void report_timeline(struct printer *printer, const struct report *report);
void report_imbalance(struct printer *printer, const struct report *report);

/* Shades are evenly spaced in the logarithm, from @least to @most bytes. */
struct shades {
	uint64_t least;
	uint64_t most;
};

unsigned int shades_find(struct shades shades, uint64_t bytes);
void shades_draw_legend(struct printer *printer, struct shades shades);

/* report_fabric.c: a picture, with load and suspects. */
int report_fabric_draw(struct printer *printer, const struct report_fabric *job);

#define count_text(count) value_string(value_count(count))
#define bytes_text(bytes) value_string(value_bytes(bytes))

#endif
