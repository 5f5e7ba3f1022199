// SPDX-License-Identifier: MIT
#include "analysis/flows.h"

#include <errno.h>

/*
 * Sent messages that no receive has been matched with, of one job on one host. Not of
 * one process, since a recorder at its memory bound stops telling processes apart.
 */
struct credit {
	struct bucket to_anyone; /* it sent them to a vague party */
	struct bucket to_here; /* others sent them to it */
};

struct flow_position {
	struct flow_key key;
	size_t position; /* from 1 */
};

struct flow *flows_get(struct flows *flows, party_id source, party_id destination)
{
	struct flow flow = { .key = { source, destination } };
	struct flow_position *entry;

	if (!flows->positions.key_size)
		flows->positions = MAP_OF(struct flow_position);
	entry = map_insert(&flows->positions, &flow.key, NULL);
	if (entry && !entry->position && !vector_push(&flows->list, flow))
		entry->position = flows->list.count;
	return entry && entry->position ? &flows->list.items[entry->position - 1] : NULL;
}

const struct flow *flows_find(const struct flows *flows, struct flow_key key)
{
	const struct flow_position *entry = map_find(&flows->positions, &key);

	return entry && entry->position ? &flows->list.items[entry->position - 1] : NULL;
}

void flows_free(struct flows *flows)
{
	vector_free(&flows->list);
	map_free(&flows->positions);
}

/* What @bucket holds beyond @other. */
static struct bucket bucket_excess(struct bucket bucket, struct bucket other)
{
	if (bucket.count <= other.count)
		return (struct bucket){ 0 };
	return (struct bucket){ bucket.count - other.count,
				bucket.sum - min_u64(bucket.sum, other.sum) };
}

/* Take @wanted out of @credit, and return what that did not cover. */
static struct bucket credit_spend(struct bucket *credit, struct bucket wanted)
{
	struct bucket rest = bucket_excess(wanted, *credit);

	*credit = bucket_excess(*credit, wanted);
	return rest;
}

static struct credit *credit_of(struct credit *credits, const struct catalog *catalog,
				party_id party)
{
	return &credits[catalog->parties.items[party].home ?: party];
}

static int flows_settle_by_credit(struct flows *flows, const struct catalog *catalog)
{
	struct credit *credits = calloc(catalog->parties.count, sizeof(*credits));
	const struct party *parties = catalog->parties.items;
	struct bucket to_anyone = { 0 };

	if (!credits)
		return -ENOMEM;
	vector_for_each(flow, &flows->list) {
		if (parties[flow->key.destination].vague)
			bucket_add(&credit_of(credits, catalog, flow->key.source)->to_anyone,
				   flow->sent);
		else
			bucket_add(&credit_of(credits, catalog, flow->key.destination)->to_here,
				   bucket_excess(flow->sent, flow->received));
	}
	/* Receives that name their sender can have been counted by that sender alone. */
	vector_for_each(flow, &flows->list) {
		struct credit *credit = credit_of(credits, catalog, flow->key.source);
		struct bucket unmatched = bucket_excess(flow->received, flow->sent);

		if (!parties[flow->key.source].vague)
			bucket_add(&flow->sent, credit_spend(&credit->to_anyone, unmatched));
	}
	for (size_t i = 0; i < catalog->parties.count; i++)
		bucket_add(&to_anyone, credits[i].to_anyone);
	vector_for_each(flow, &flows->list) {
		struct credit *credit = credit_of(credits, catalog, flow->key.destination);

		if (parties[flow->key.source].vague)
			flow->sent = credit_spend(&to_anyone,
						  credit_spend(&credit->to_here, flow->received));
	}
	free(credits);
	return 0;
}

int flows_settle(struct flows *flows, const struct catalog *catalog, Vernier__Layer layer)
{
	if (!layer_has_ranks(layer))
		return flows->list.count ? flows_settle_by_credit(flows, catalog) : 0;
	vector_for_each(flow, &flows->list) {
		const struct party *source = &catalog->parties.items[flow->key.source];

		if (catalog->selection.op == VERNIER__OP__OP_RECV ||
		    (!source->vague && !(source->watched & 1U << layer)))
			flow->sent = bucket_larger(flow->sent, flow->received);
	}
	return 0;
}
