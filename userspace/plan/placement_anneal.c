// SPDX-License-Identifier: MIT
/* Simulated annealing, after Kirkpatrick, Gelatt and Vecchi, on the estimate of bytes × hops. */
#include <math.h>

#include "plan/placement_private.h"

#define STAGES 32
#define COOLING 0.1 /* from the first stage to the last but one; the last only descends */
#define CHANCES (1U << 30)

static double typical_bytes(const struct placer *placer)
{
	double bytes = 0, count = 0;

	for (uint32_t rank = 0; rank < placer->graph->rank_count; rank++) {
		vector_for_each(edge, placer_strong_edges(placer, rank))
			bytes += edge->bytes;
		count += placer->strong[rank];
	}
	return bytes / fmax(count, 1);
}

static bool change_is_taken(struct placer *placer, double change, double temperature)
{
	if (change <= 0)
		return true;
	return change < 16 * temperature &&
	       placer_random(placer, CHANCES) < CHANCES * exp(-change / temperature);
}

void placer_anneal(struct placer *placer, double heat, uint64_t work)
{
	double start = heat * typical_bytes(placer);

	for (int stage = 0; stage <= STAGES; stage++) {
		double temperature = stage < STAGES ? start * pow(COOLING, (double)stage / STAGES) :
						      0;
		uint64_t end = placer->work + work / STAGES;
		struct move move;

		while (placer->work <= end)
			if (placer_draw(placer, &move) &&
			    change_is_taken(placer, placer_change(placer, move), temperature))
				placer_apply(placer, move);
	}
}
