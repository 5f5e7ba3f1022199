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

/* How many hosts a job has, and whether one has a port that is cut off. */
struct job_hosts {
	uint32_t count;
	bool cut_off;
};

static int port_compare(const void *left, const void *right)
{
	return compare_u64(*(const port_id *)left, *(const port_id *)right);
}

static void hosts_survey(struct job_hosts *jobs, const struct impact *impact,
			 const struct demand *demand)
{
	const struct catalog *catalog = &demand->summary.catalog;

	vector_for_each(party, &catalog->parties) {
		const port_id *ports;

		if (party->kind != PARTY_JOB_ON_HOST || !party->host)
			continue;
		jobs[party->job].count++;
		if (!impact->cut_off.count)
			continue;
		for (size_t i = locate_host(&demand->locator, catalog_text(catalog, party->host),
					    &ports);
		     i--;)
			if (bsearch(&ports[i], impact->cut_off.items, impact->cut_off.count,
				    sizeof(*ports), port_compare))
				jobs[party->job].cut_off = true;
	}
}

/*
 * Traffic with no known pair, such as a collective's, may go between any two of the job's hosts.
 * So may that of a job of which nothing was seen.
 */
static enum effect unplaced_effect(const struct demand_job *job, struct job_hosts hosts,
				   bool has_flows)
{
	bool unseen = hosts.count > 1 && !has_flows && !job->local.count;

	if (!job->unplaced.count && !job->unplaced_queue_pairs && !unseen)
		return EFFECT_NONE;
	return hosts.cut_off && hosts.count > 1 ? EFFECT_CUT_OFF : EFFECT_UNKNOWN;
}

static int harm_add_flow(struct job_harm *harm, struct impact *impact,
			 const struct demand_flow *flow)
{
	int effect = impact_of_pair(impact, flow->source, flow->destination);

	if (effect < 0)
		return effect;
	harm->pairs[effect]++;
	harm->bytes[effect] += flow->amount.sum;
	harm->unobserved |= flow->unobserved;
	harm->worst = min_u64(harm->worst, effect);
	return 0;
}

int harms_assess(harm_list *harms, struct impact *impact, const struct demand *demand)
{
	struct job_hosts *hosts = calloc(demand->jobs.count + 1, sizeof(*hosts));
	const struct demand_flow *flows = demand->flows.items;
	size_t next = 0;
	int status = 0;

	if (!hosts)
		return -ENOMEM;
	hosts_survey(hosts, impact, demand);
	for (uint32_t id = 0; !status && id < demand->jobs.count; id++) {
		const struct demand_job *job = &demand->jobs.items[id];
		bool has_flows = next < demand->flows.count && flows[next].job == id;
		struct job_harm harm = { .job = id,
					 .worst = unplaced_effect(job, hosts[id], has_flows) };

		while (!status && next < demand->flows.count && flows[next].job == id)
			status = harm_add_flow(&harm, impact, &flows[next++]);
		if (!status && job->layer)
			status = vector_push(harms, harm);
	}
	free(hosts);
	vector_sort(harms, harm_compare, NULL);
	return status;
}
