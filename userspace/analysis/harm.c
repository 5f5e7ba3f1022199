// SPDX-License-Identifier: MIT
#include "analysis/harm.h"

#include <errno.h>

static int harm_compare(const void *left, const void *right, void *unused)
{
	const struct job_harm *a = left, *b = right;
	int order = compare_u64(a->worst, b->worst) ?:
			    compare_u64(b->bytes[b->worst], a->bytes[a->worst]);

	order = order ?: compare_u64(b->pairs[b->worst], a->pairs[a->worst]);
	return order ?: compare_u64(a->job, b->job);
}

int harms_assess(harm_list *harms, struct impact *impact, const struct demand *demand)
{
	size_t next = 0;

	for (uint32_t id = 0; id < demand->jobs.count; id++) {
		const struct demand_job *job = &demand->jobs.items[id];
		bool partial = job->unplaced.count || job->unplaced_queue_pairs;
		struct job_harm harm = { .job = id,
					 .worst = partial ? EFFECT_UNKNOWN : EFFECT_NONE };

		for (; next < demand->flows.count && demand->flows.items[next].job == id; next++) {
			const struct demand_flow *flow = &demand->flows.items[next];
			int effect = impact_of_pair(impact, flow->source, flow->destination);

			if (effect < 0)
				return effect;
			harm.pairs[effect]++;
			harm.bytes[effect] += flow->amount.sum;
			harm.unobserved |= flow->unobserved;
			harm.worst = min_u64(harm.worst, effect);
		}
		if (job->layer && vector_push(harms, harm))
			return -ENOMEM;
	}
	vector_sort(harms, harm_compare, NULL);
	return 0;
}
