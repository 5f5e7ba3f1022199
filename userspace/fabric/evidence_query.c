// SPDX-License-Identifier: MIT
#include "fabric/evidence_query.h"

#include <errno.h>
#include <math.h>

/* A port is congested that counts this many times the others' mean, and more than a stray few. */
#define CONGESTED 8
#define LEAST_CONGESTION 100

uint64_t link_errors(const struct evidence *evidence, link_id link)
{
	static const enum port_counter physical[] = { COUNTER_SYMBOL_ERRORS,
						      COUNTER_LINK_RECOVERIES,
						      COUNTER_RECEIVE_ERRORS,
						      COUNTER_INTEGRITY_ERRORS };
	const struct fabric *fabric = evidence->fabric;
	uint64_t errors = 0;

	for (int side = 0; side < 2; side++) {
		port_id port = fabric->links.items[link].ends[side];

		errors += evidence->ports[port].errors;
		for (size_t i = 0; fabric->counters && i < ARRAY_SIZE(physical); i++)
			errors += fabric->counters[port].values[physical[i]];
	}
	return errors;
}

bool link_went_down(const struct evidence *evidence, link_id link)
{
	const port_id *ends = evidence->fabric->links.items[link].ends;

	return evidence->ports[ends[0]].down || evidence->ports[ends[1]].down;
}

port_id link_host_port(const struct fabric *fabric, link_id link)
{
	port_id port = fabric->links.items[link].ends[1];

	return fabric_owner(fabric, port)->kind == NODE_SWITCH ? FABRIC_NONE : port;
}

static double port_congestion(const struct evidence *evidence, port_id port)
{
	const struct port_counters *counters = evidence->fabric->counters;

	return (double)evidence->ports[port].congestion +
	       (counters ? (double)counters[port].values[COUNTER_TRANSMIT_WAIT] : 0);
}

/* Every busy port waits at times, so it takes one that stands out. */
bool link_is_congested(const struct evidence *evidence, link_id link)
{
	const struct fabric *fabric = evidence->fabric;
	double own = 0, others = 0, count = 0;

	for (port_id port = 0; port < fabric->ports.count; port++) {
		double congestion = port_congestion(evidence, port);

		if (fabric_port(fabric, port)->link == link) {
			own = fmax(own, congestion);
		} else if (congestion > 0) {
			others += congestion;
			count++;
		}
	}
	return own >= LEAST_CONGESTION && own > CONGESTED * others / fmax(count, 1);
}

int job_ids_add(job_ids *jobs, const struct evidence *evidence,
		const struct observation *observation)
{
	for (uint32_t i = 0; i < observation->jobs.count; i++) {
		const char *id = evidence->jobs.items[observation->jobs.first + i];
		size_t low = 0, high = jobs->count;

		while (low < high) {
			size_t middle = (low + high) / 2;

			if (strverscmp(jobs->items[middle], id) < 0)
				low = middle + 1;
			else
				high = middle;
		}
		if (low < jobs->count && !strcmp(jobs->items[low], id))
			continue;
		if (vector_reserve(jobs, jobs->count + 1))
			return -ENOMEM;
		memmove(jobs->items + low + 1, jobs->items + low,
			(jobs->count++ - low) * sizeof(id));
		jobs->items[low] = id;
	}
	return 0;
}
