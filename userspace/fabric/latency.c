// SPDX-License-Identifier: MIT
#include "fabric/latency.h"

#include <errno.h>
#include <math.h>

/* In multiples of the usual. */
#define SLOW_FROM 1.6
#define SLOW_FULLY 2.4
#define LATE_REPLY 4

#define MIN_PEERS 3

struct sample {
	uint64_t value_ns;
	uint32_t group;
	uint32_t observation;
};

static const struct observation *observation_at(const struct latencies *latencies, uint32_t index)
{
	return &latencies->crossings->evidence->observations.items[index];
}

static uint64_t network_ns(const struct observation *observation)
{
	return observation->latency_ns - min_u64(observation->reply_ns, observation->latency_ns);
}

static int compare_samples(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->value_ns > b->value_ns) - (a->value_ns < b->value_ns);
}

/* The usual is the lower quartile: in a small fabric, one part can slow half of the paths. */
static void latencies_compare(struct latencies *latencies, struct sample *samples, size_t count)
{
	size_t replies = 0;

	qsort(samples, count, sizeof(*samples), compare_samples);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && samples[end].group == samples[first].group)
			end++;
		for (size_t i = first; i < end && end - first >= MIN_PEERS; i++)
			latencies->usual_ns[samples[i].observation] =
				samples[first + (end - first) / 4].value_ns;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t reply_ns = observation_at(latencies, samples[i].observation)->reply_ns;

		if (reply_ns)
			samples[replies++] = (struct sample){ .value_ns = reply_ns };
	}
	qsort(samples, replies, sizeof(*samples), compare_samples);
	if (replies >= MIN_PEERS)
		latencies->usual_reply_ns = samples[replies / 4].value_ns;
}

int latencies_build(struct latencies *latencies, const struct crossings *crossings)
{
	size_t total = crossings->evidence->observations.count, count = 0;
	struct sample *samples = calloc(total + 1, sizeof(*samples));

	*latencies = (struct latencies){ .crossings = crossings,
					 .usual_ns = calloc(total + 1, sizeof(uint64_t)) };
	if (!samples || !latencies->usual_ns) {
		free(samples);
		return -ENOMEM;
	}
	for (uint32_t i = 0; i < total; i++) {
		const struct observation *observation = observation_at(latencies, i);
		/* A user's figures must not set what is usual for the probes. */
		uint32_t group = (uint32_t)(observation->witness == WITNESS_USER) << 24 |
				 (uint32_t)observation->size_class << 16 |
				 crossings->trips[i].length;

		if (crossings->trips[i].length && observation->timed >= LATENCY_MIN_TIMED &&
		    network_ns(observation))
			samples[count++] = (struct sample){ network_ns(observation), group, i };
	}
	latencies_compare(latencies, samples, count);
	free(samples);
	return 0;
}

void latencies_free(struct latencies *latencies)
{
	free(latencies->usual_ns);
}

double latency_slowness(const struct latencies *latencies, uint32_t observation)
{
	double ratio;

	if (!latencies->usual_ns[observation])
		return 0;
	ratio = ((double)network_ns(observation_at(latencies, observation)) -
		 (double)observation_at(latencies, observation)->margin_ns) /
		(double)latencies->usual_ns[observation];
	return fmin(1, fmax(0, (ratio - SLOW_FROM) / (SLOW_FULLY - SLOW_FROM)));
}

uint64_t latency_excess_ns(const struct latencies *latencies, uint32_t observation)
{
	uint64_t taken_ns = network_ns(observation_at(latencies, observation));

	return taken_ns - min_u64(taken_ns, latencies->usual_ns[observation]);
}

bool latency_is_queueing(const struct latencies *latencies, uint32_t observation)
{
	uint64_t fastest_ns = observation_at(latencies, observation)->fastest_ns;

	return fastest_ns && fastest_ns <= latencies->usual_ns[observation];
}

uint64_t latency_late_reply_ns(const struct latencies *latencies, uint32_t observation)
{
	uint64_t reply_ns = observation_at(latencies, observation)->reply_ns;
	uint64_t usual_ns = latencies->usual_reply_ns;

	/* It must also matter beside the time that the network takes. */
	if (!usual_ns || !latencies->usual_ns[observation] || reply_ns / LATE_REPLY < usual_ns ||
	    reply_ns - usual_ns < latencies->usual_ns[observation])
		return 0;
	return reply_ns - usual_ns;
}
