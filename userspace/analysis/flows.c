// SPDX-License-Identifier: MIT
#include "analysis/flows.h"

#include <errno.h>

#define CHAIN_MAX_LENGTH 32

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

/* From 1, or 0. */
static size_t flows_position(const struct flows *flows, struct flow_key key)
{
	const struct flow_position *entry;

	if (key.source >= flows->chains.count)
		return 0;
	for (uint32_t at = flows->chains.items[key.source].first; at;
	     at = flows->list.items[at - 1].next)
		if (flows->list.items[at - 1].key.destination == key.destination)
			return at;
	if (flows->chains.items[key.source].length < CHAIN_MAX_LENGTH)
		return 0;
	entry = map_find(&flows->positions, &key);
	return entry ? entry->position : 0;
}

static struct flow *flows_append(struct flows *flows, struct flow flow)
{
	struct flow_position *entry;
	struct flow_chain *chain;

	while (flows->chains.count <= flow.key.source)
		if (vector_push(&flows->chains, (struct flow_chain){ 0 }))
			return NULL;
	if (flows->list.count == UINT32_MAX || vector_reserve(&flows->list, flows->list.count + 1))
		return NULL;
	chain = &flows->chains.items[flow.key.source];
	if (chain->length < CHAIN_MAX_LENGTH) {
		flow.next = chain->first;
		*chain = (struct flow_chain){ (uint32_t)flows->list.count + 1, chain->length + 1 };
	} else {
		if (!flows->positions.key_size)
			flows->positions = MAP_OF(struct flow_position);
		entry = map_insert(&flows->positions, &flow.key, NULL);
		if (!entry)
			return NULL;
		entry->position = flows->list.count + 1;
	}
	flows->list.items[flows->list.count] = flow;
	return &flows->list.items[flows->list.count++];
}

struct flow *flows_get(struct flows *flows, party_id source, party_id destination)
{
	struct flow flow = { .key = { source, destination } };
	size_t position = flows_position(flows, flow.key);

	return position ? &flows->list.items[position - 1] : flows_append(flows, flow);
}

const struct flow *flows_find(const struct flows *flows, struct flow_key key)
{
	size_t position = flows_position(flows, key);

	return position ? &flows->list.items[position - 1] : NULL;
}

void flows_free(struct flows *flows)
{
	vector_free(&flows->list);
	vector_free(&flows->chains);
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
