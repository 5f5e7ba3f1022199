/* SPDX-License-Identifier: MIT */
/* Writing metrics for Prometheus, as text or as protobuf. A family with no sample is left out. */
#ifndef CORE_METRICS_H
#define CORE_METRICS_H

#include <stdio.h>

#include "core/histogram.h"
#include "core/prometheus.pb-c.h"
#include "core/vector.h"

#define METRICS_TEXT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define METRICS_PROTOBUF_TYPE \
	"application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"

enum metric_type { METRIC_COUNTER = 0, METRIC_GAUGE = 1, METRIC_HISTOGRAM = 4 };

/* Names and values in turn. A value may hold anything, and is left out where it is empty. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_LABELS ((const char *const[]){ NULL })

/* Set the first two members, and leave the rest zero. */
struct metrics {
	FILE *stream;
	bool protobuf;

	const char *name;
	const char *help;
	enum metric_type type;
	bool announced;
	VECTOR(Exposed__Metric *) samples; /* of the family, as protobuf */
	struct arena arena;
	bool failed;
};

struct metric_histogram {
	struct bucket total;
	/* Where these do not add up to the total, only its count and sum are given. */
	const struct histogram *histogram;
	const struct buckets *buckets;
	bool nanoseconds; /* to be given as seconds; else bytes */
};

/* End the last family, and begin this one. Its texts are borrowed. */
void metrics_family(struct metrics *metrics, enum metric_type type, const char *name,
		    const char *help);
void metrics_sample(struct metrics *metrics, const char *const *labels, double value);
void metrics_histogram(struct metrics *metrics, const char *const *labels,
		       const struct metric_histogram *source);

/* A family of one sample with no labels. */
void metrics_single(struct metrics *metrics, enum metric_type type, const char *name,
		    const char *help, double value);

/* End the last family. Returns 0 or -ENOMEM; errors of the stream are the caller's to ask for. */
int metrics_finish(struct metrics *metrics);

#endif
