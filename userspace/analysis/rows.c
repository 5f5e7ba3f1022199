// SPDX-License-Identifier: MIT
#include "analysis/rows.h"

#include <errno.h>

#include "analysis/order.h"
#include "analysis/party.h"

/* A tally in the making: of a party, or of all the parties on a host. */
struct group {
	uint64_t key;
	struct tally tally;
	struct bucket recorded; /* the receives that it recorded itself */
	bool has_stream;
};

struct ordering {
	const struct catalog *catalog;
	enum grouping grouping;
	Vernier__Layer layer;
};

Vernier__Coverage amount_coverage(struct bucket amount, unsigned int coverage)
{
	if (coverage == SOME_UNOBSERVED && !amount.count)
		return VERNIER__COVERAGE__COVERAGE_NONE;
	return coverage & (SOME_UNOBSERVED | SOME_PARTIAL) ? VERNIER__COVERAGE__COVERAGE_PART :
							     VERNIER__COVERAGE__COVERAGE_FULL;
}

static struct group *group_get(struct map *groups, const struct ordering *ordering, party_id party)
{
	const struct party *entry = &ordering->catalog->parties.items[party];
	name_id host = entry->host;
	uint64_t key = ordering->grouping == GROUP_BY_NODE && host ? (uint64_t)host << 32 : party;
	struct group *group;
	bool added;

	group = map_insert(groups, &key, &added);
	if (group && added)
		group->tally.key = party;
	if (group && layer_has_ranks(ordering->layer))
		group->has_stream |= entry->watched >> ordering->layer & 1;
	else if (group)
		group->has_stream |= entry->process || entry->kind == PARTY_JOB_ON_HOST;
	return group;
}

static int groups_add_flow(struct map *groups, const struct ordering *ordering,
			   const struct flow *flow)
{
	const struct party *destination = &ordering->catalog->parties.items[flow->key.destination];
	struct group *group;

	if (flow->sent.count || flow->coverage) {
		group = group_get(groups, ordering, flow->key.source);
		if (!group)
			return -ENOMEM;
		bucket_add(&group->tally.sent, flow->sent);
		group->tally.peer_count += (flow->sent.count || flow->coverage & SOME_UNOBSERVED) &&
					   destination->kind != PARTY_COLLECTIVE &&
					   !destination->vague;
	}
	if (destination->kind == PARTY_COLLECTIVE || destination->vague)
		return 0;
	group = group_get(groups, ordering, flow->key.destination);
	if (!group)
		return -ENOMEM;
	bucket_add(&group->tally.received, flow->sent);
	bucket_add(&group->recorded, flow->received);
	return 0;
}

/* A collective counts whole, so a share adds nothing but its peer. */
static int groups_add_share(struct map *groups, const struct ordering *ordering,
			    const struct layer_traffic *totals, const struct flow *share)
{
	const struct flow *flow = flows_find(&totals->flows, share->key);
	struct group *group;

	if (!share->sent.count || (flow && flow->sent.count) ||
	    ordering->catalog->parties.items[share->key.destination].vague)
		return 0;
	group = group_get(groups, ordering, share->key.source);
	if (!group)
		return -ENOMEM;
	group->tally.peer_count++;
	return 0;
}

/* A process that was recorded has a row, even if it was silent. */
static int groups_add_process(struct map *groups, const struct ordering *ordering,
			      const struct process *process)
{
	bool verbs = ordering->layer == VERNIER__LAYER__LAYER_VERBS;
	struct group *group;

	if (!process->selected ||
	    !(verbs ? process->coverage : process->watched >> ordering->layer & 1))
		return 0;
	group = group_get(groups, ordering,
			  catalog_counted_party(ordering->catalog, process->party));
	if (!group)
		return -ENOMEM;
	group->tally.coverage |= verbs ? process->coverage : 0;
	return 0;
}

static int groups_fill(struct map *groups, const struct ordering *ordering,
		       const struct layer_traffic *totals)
{
	vector_for_each(flow, &totals->flows.list)
		if (groups_add_flow(groups, ordering, flow))
			return -ENOMEM;
	vector_for_each(share, &totals->shares.list)
		if (groups_add_share(groups, ordering, totals, share))
			return -ENOMEM;
	vector_for_each(entry, &totals->spent.parties) {
		struct group *group = group_get(groups, ordering, entry->party);

		if (!group)
			return -ENOMEM;
		spent_add(&group->tally.spent, entry->spent);
	}
	if (!totals->present || (layer_has_ranks(ordering->layer) && !totals->observed))
		return 0;
	vector_for_each(process, &ordering->catalog->processes)
		if (groups_add_process(groups, ordering, process))
			return -ENOMEM;
	return 0;
}

static int rows_by_party(tally_rows *rows, const struct ordering *ordering,
			 const struct traffic *traffic, Vernier__Layer layer)
{
	const struct selection *selection = &ordering->catalog->selection;
	struct map groups = MAP_OF(struct group);
	int status = groups_fill(&groups, ordering, &traffic->layers[layer]);

	map_for_each(struct group, group, &groups) {
		const struct party *party = &ordering->catalog->parties.items[group->tally.key];
		struct tally tally = group->tally;

		if (ordering->grouping == GROUP_BY_RANK && selection->rank_known &&
		    (party->kind != PARTY_RANK || party->number != selection->rank))
			continue;
		tally.received = bucket_larger(tally.received, group->recorded);
		/* Of a party that no stream speaks for, only what reached the others is known. */
		if (!group->has_stream)
			tally.coverage = SOME_UNOBSERVED;
		status = status ?: vector_push(rows, tally);
	}
	map_free(&groups);
	return status;
}

static int tally_compare(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct catalog *catalog = ordering->catalog;
	const struct tally *a = left, *b = right;
	int order = amount_compare(a->sent, b->sent) ?: amount_compare(a->received, b->received);
	const struct port *ports = catalog->ports.items;

	if (order)
		return order;
	if (ordering->grouping == GROUP_BY_RANK)
		return party_compare(catalog, a->key, b->key);
	if (ordering->grouping == GROUP_BY_NODE)
		return names_compare(&catalog->names, catalog->parties.items[a->key].host,
				     catalog->parties.items[b->key].host) ?:
			       party_compare(catalog, a->key, b->key);
	order = names_compare(&catalog->names, ports[a->key].host, ports[b->key].host);
	order = order ?: names_compare(&catalog->names, ports[a->key].device, ports[b->key].device);
	return order ?: compare_u64(ports[a->key].number, ports[b->key].number);
}

int rows_by_group(tally_rows *rows, const struct traffic *traffic, Vernier__Layer layer,
		  enum grouping grouping)
{
	const struct layer_traffic *totals = &traffic->layers[layer];
	struct ordering ordering = { traffic->catalog, grouping, layer };
	int status = 0;

	if (grouping == GROUP_BY_PATTERN)
		return rows_by_pattern(rows, traffic, layer);
	if (grouping == GROUP_BY_RANK || grouping == GROUP_BY_NODE)
		status = rows_by_party(rows, &ordering, traffic, layer);
	else
		map_for_each(struct tally, tally, &totals->ports)
			status = status ?: vector_push(rows, *tally);
	vector_sort(rows, tally_compare, &ordering);
	return status;
}

size_t rows_count_folded(const struct traffic *traffic, Vernier__Layer layer)
{
	size_t count = 0;

	vector_for_each(party, &traffic->catalog->parties) {
		const struct process *process = &traffic->catalog->processes.items[party->process];

		count += party->folded && process->selected &&
			 (layer_has_ranks(layer) ? party->watched >> layer & 1 : process->coverage);
	}
	return count;
}

static int pair_compare(const void *left, const void *right, void *catalog)
{
	const struct flow *a = *(const struct flow *const *)left;
	const struct flow *b = *(const struct flow *const *)right;
	int order = amount_compare(a->sent, b->sent);

	if (!order && a->key.source != b->key.source)
		order = party_compare(catalog, a->key.source, b->key.source);
	return order ?: party_compare(catalog, a->key.destination, b->key.destination);
}

/* Sort the first @top of @rows into place, by sorting only those that could be among them. */
static void pairs_sort(pair_rows *rows, size_t top, struct catalog *catalog)
{
	pair_rows best = { rows->items, top && top < rows->count / 2 ? top : rows->count, 0 };

	vector_sort(&best, pair_compare, catalog);
	for (size_t i = best.count; i < rows->count; i++) {
		const struct flow *pair = rows->items[i];

		if (pair_compare(&pair, &rows->items[top - 1], catalog) >= 0)
			continue;
		rows->items[i] = rows->items[best.count];
		rows->items[best.count++] = pair;
		if (best.count == 2 * top) {
			vector_sort(&best, pair_compare, catalog);
			best.count = top;
		}
	}
	if (best.count < rows->count)
		vector_sort(&best, pair_compare, catalog);
}

int rows_by_pair(pair_rows *rows, struct traffic *traffic, Vernier__Layer layer, size_t top)
{
	const struct party *parties = traffic->catalog->parties.items;
	struct layer_traffic *totals = &traffic->layers[layer];

	vector_for_each(share, &totals->shares.list) {
		struct flow *flow =
			flows_get(&totals->flows, share->key.source, share->key.destination);

		if (!flow)
			return -ENOMEM;
		bucket_add(&flow->sent, share->sent);
	}
	flows_free(&totals->shares);
	vector_for_each(flow, &totals->flows.list) {
		if (parties[flow->key.source].kind == PARTY_COLLECTIVE ||
		    parties[flow->key.destination].kind == PARTY_COLLECTIVE ||
		    (!flow->sent.count && !(flow->coverage & SOME_UNOBSERVED)))
			continue;
		if (vector_push(rows, flow))
			return -ENOMEM;
	}
	pairs_sort(rows, top, traffic->catalog);
	return 0;
}
