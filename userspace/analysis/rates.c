// SPDX-License-Identifier: MIT
#include "analysis/rates.h"

#include <errno.h>

#include "analysis/party.h"

struct pair_total {
	uint64_t key;
	struct bucket amount;
};

/* Parties are numbered anew in each reading, so a pair goes by what its ends are called. */
static uint64_t pair_hash(const struct catalog *catalog, const struct flow *pair)
{
	const party_id ends[] = { pair->key.source, pair->key.destination };
	char text[PARTY_TEXT_SIZE];
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const char *world = catalog_text(catalog, catalog->parties.items[ends[i]].world);
		const char *name = party_format(catalog, ends[i], text);

		hash = map_hash_bytes(map_hash_bytes(hash, world, strlen(world)), name,
				      strlen(name));
	}
	return hash;
}

static struct rate rate_between(struct bucket before, struct bucket after, uint64_t elapsed_ns)
{
	double seconds = (double)elapsed_ns / NS_PER_SECOND;

	if (!elapsed_ns || after.count < before.count || after.sum < before.sum)
		return (struct rate){ 0 };
	return (struct rate){ true,
			      { (uint64_t)((double)(after.count - before.count) / seconds + 0.5),
				(uint64_t)((double)(after.sum - before.sum) / seconds + 0.5) } };
}

static int pair_rate_compare(const void *left, const void *right, void *catalog)
{
	const struct pair_rate *a = left, *b = right;

	return amount_compare(a->rate.amount, b->rate.amount)				?:
		       amount_compare(a->pair->sent, b->pair->sent)			?:
		       party_compare(catalog, a->pair->key.source, b->pair->key.source) ?:
		       party_compare(catalog, a->pair->key.destination, b->pair->key.destination);
}

int rates_update(struct rates *rates, struct summary *summary, uint64_t time_ns)
{
	const Vernier__Layer layer = traffic_main_layer(&summary->traffic);
	const struct layer_traffic *traffic = &summary->traffic.layers[layer];
	const uint64_t elapsed_ns =
		rates->layer == layer && traffic->observed ? time_ns - rates->time_ns : 0;
	struct map totals = MAP_OF(struct pair_total);
	pair_rows rows = { 0 };
	int status = rows_by_pair(&rows, &summary->traffic, layer, 1);

	rates->rate = rate_between(rates->total, traffic->total, elapsed_ns);
	rates->pairs.count = 0;
	vector_for_each(pair, &rows) {
		const uint64_t key = pair_hash(&summary->catalog, *pair);
		const struct pair_total *before = elapsed_ns ? map_find(&rates->pair_totals, &key) :
							       NULL;
		struct pair_total *total = map_insert(&totals, &key, NULL);
		struct pair_rate row = { *pair, { 0 } };

		if ((*pair)->sent.count)
			row.rate = rate_between(before ? before->amount : (struct bucket){ 0 },
						(*pair)->sent, elapsed_ns);
		if (!total || vector_push(&rates->pairs, row))
			status = -ENOMEM;
		else
			total->amount = (*pair)->sent;
	}
	vector_sort(&rates->pairs, pair_rate_compare, &summary->catalog);
	vector_free(&rows);
	map_free(&rates->pair_totals);
	rates->pair_totals = totals;
	rates->total = traffic->total;
	rates->layer = traffic->observed ? layer : VERNIER__LAYER__LAYER_UNKNOWN;
	rates->time_ns = time_ns;
	return status;
}

void rates_free(struct rates *rates)
{
	map_free(&rates->pair_totals);
	vector_free(&rates->pairs);
}
