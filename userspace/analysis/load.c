// SPDX-License-Identifier: MIT
#include "analysis/load.h"

#include <errno.h>

/* A long double holds any 64-bit count exactly, so only shares are ever rounded. */
struct portion {
	long double messages;
	long double bytes;
	uint64_t pairs;
	bool unobserved;
};

struct loading {
	struct load *load;
	struct load_request request;
	struct router router;
	struct route route;
	struct load_row *rows; /* by channel */
	struct portion *portions; /* by channel, of the job in hand */
	VECTOR(port_id) touched; /* the channels that have one */
};

static uint64_t rounded(long double value)
{
	return value < (long double)UINT64_MAX ? (uint64_t)(value + 0.5L) : UINT64_MAX;
}

static void portion_add(struct portion *portion, const struct demand_flow *flow, double share)
{
	portion->messages += (long double)flow->amount.count * share;
	portion->bytes += (long double)flow->amount.sum * share;
	portion->pairs++;
	portion->unobserved |= flow->unobserved;
}

static struct bucket portion_amount(const struct portion *portion)
{
	return (struct bucket){ rounded(portion->messages), rounded(portion->bytes) };
}

static bool channel_is_listed(const struct loading *loading, port_id channel)
{
	const struct fabric *fabric = loading->router.fabric;
	link_id link = fabric_port(fabric, channel)->link;

	return (!loading->request.through || loading->request.through[link]) &&
	       (loading->request.host_links || !fabric->links.items[link].internal);
}

/*
 * How much of the route crosses a wanted link. Each path crosses a switch's links twice, in and
 * out, so the busiest distance from the source counts, and not the sum.
 */
static double route_wanted_share(const struct loading *loading)
{
	const struct fabric *fabric = loading->router.fabric;
	double most = 0, sum = 0, all = 0;

	if (!loading->request.through)
		return 1;
	vector_for_each(hop, &loading->route.hops) {
		/* The shares at one distance add up to 1. */
		if (all > 1 - 1e-9)
			sum = all = 0;
		all += hop->share;
		if (loading->request.through[fabric_port(fabric, hop->channel)->link])
			sum += hop->share;
		most = sum > most ? sum : most;
	}
	return most > 1 - 1e-9 ? 1 : most;
}

static int loading_add_flow(struct loading *loading, const struct demand_flow *flow,
			    struct portion *job)
{
	struct router *router = &loading->router;
	struct route *route = &loading->route;
	double share;

	if (router->fabric->routing == ROUTING_TABLES ?
		    route_by_tables(router, flow->source, flow->destination, 0, route) :
		    route_shortest(router, flow->source, flow->destination, route))
		return -ENOMEM;
	if (route->status != ROUTE_ARRIVES) {
		bucket_add(&loading->load->unrouted, flow->amount);
		loading->load->unrouted_pairs++;
		return 0;
	}
	share = route_wanted_share(loading);
	if (share > 0)
		portion_add(job, flow, share);
	loading->load->spread |= route->spread;
	vector_for_each(hop, &route->hops) {
		struct portion *portion = &loading->portions[hop->channel];

		if (!channel_is_listed(loading, hop->channel))
			continue;
		if (!portion->pairs && vector_push(&loading->touched, hop->channel))
			return -ENOMEM;
		portion_add(portion, flow, hop->share);
	}
	return 0;
}

static int loading_end_job(struct loading *loading, uint32_t id, const struct portion *whole)
{
	struct load_row job = { .id = id,
				.amount = portion_amount(whole),
				.pairs = whole->pairs,
				.unobserved = whole->unobserved,
				.busiest = FABRIC_NONE };

	vector_for_each(channel, &loading->touched) {
		struct portion *portion = &loading->portions[*channel];
		struct bucket amount = portion_amount(portion);
		struct load_row *row = &loading->rows[*channel];

		row->id = *channel;
		bucket_add(&row->amount, amount);
		row->pairs += portion->pairs;
		row->unobserved |= portion->unobserved;
		if (!row->job_count++ || amount.sum > row->top_job_bytes) {
			row->top_job = id;
			row->top_job_bytes = amount.sum;
		}
		if (amount.sum > job.busiest_bytes) {
			job.busiest = *channel;
			job.busiest_bytes = amount.sum;
		}
		*portion = (struct portion){ 0 };
	}
	loading->touched.count = 0;
	bucket_add(&loading->load->total, job.amount);
	return job.pairs ? vector_push(&loading->load->jobs, job) : 0;
}

static int row_compare(const void *left, const void *right, void *unused)
{
	const struct load_row *a = left, *b = right;
	int order = amount_compare(a->amount, b->amount) ?: compare_u64(b->pairs, a->pairs);

	return order ?: compare_u64(a->id, b->id);
}

static int loading_run(struct loading *loading, const struct demand *demand)
{
	const struct demand_flow *flows = demand->flows.items;
	struct load *load = loading->load;
	struct portion job = { 0 };

	for (size_t i = 0; i < demand->flows.count; i++) {
		if (loading_add_flow(loading, &flows[i], &job))
			return -ENOMEM;
		if (i + 1 < demand->flows.count && flows[i + 1].job == flows[i].job)
			continue;
		if (loading_end_job(loading, flows[i].job, &job))
			return -ENOMEM;
		job = (struct portion){ 0 };
	}
	for (port_id port = 0; port < loading->router.fabric->ports.count; port++)
		if (loading->rows[port].pairs && vector_push(&load->channels, loading->rows[port]))
			return -ENOMEM;
	vector_sort(&load->channels, row_compare, NULL);
	vector_sort(&load->jobs, row_compare, NULL);
	return 0;
}

int load_build(struct load *load, const struct demand *demand, struct load_request request)
{
	const struct fabric *fabric = demand->locator.fabric;
	struct loading loading = {
		.load = load,
		.request = request,
		.rows = calloc(fabric->ports.count + 1, sizeof(*loading.rows)),
		.portions = calloc(fabric->ports.count + 1, sizeof(*loading.portions)),
	};
	int status = -ENOMEM;

	*load = (struct load){ 0 };
	if (loading.rows && loading.portions && !router_init(&loading.router, fabric))
		status = loading_run(&loading, demand);
	router_free(&loading.router);
	route_free(&loading.route);
	vector_free(&loading.touched);
	free(loading.rows);
	free(loading.portions);
	return status;
}

void load_free(struct load *load)
{
	vector_free(&load->channels);
	vector_free(&load->jobs);
}
