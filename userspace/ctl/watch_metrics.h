/* SPDX-License-Identifier: MIT */
/* The verdicts of "diagnose --watch" as metrics, so that an alert can name the cable. */
#ifndef CTL_WATCH_METRICS_H
#define CTL_WATCH_METRICS_H

#include "fabric/diagnosis.h"

struct watch_census {
	size_t daemons;
	size_t answering;
	size_t troubled; /* whose evidence is missing, or some of it */
};

/* Replace @path, in the text format. */
int watch_metrics_write(const char *path, const struct fabric *fabric,
			const struct diagnosis *diagnosis, struct watch_census census,
			struct error *error);

#endif
