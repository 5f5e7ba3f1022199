// SPDX-License-Identifier: MIT
#include "fabric/search.h"

#include <errno.h>
#include <math.h>

/* Priors, as -log of the odds. One fabric in twenty has a bad link, and a small one fewer. */
#define FABRIC_COST 3.0
#define LEAST_LINK_COST 9.0
#define FAVOUR 5.0

static const double extra_costs[] = {
	[CANDIDATE_CHANNEL] = 2,
	[CANDIDATE_SWITCH] = 3,
	[CANDIDATE_FABRIC] = 3,
};

/* A rival that scores this much less has a chance of under 1 in 400. */
#define RIVAL_MARGIN 6.0
#define MAX_SWEEPS 4
#define MAX_LINKS_FOR_SWITCH 4

struct known_fit {
	uint64_t key; /* the culprit's signature */
	struct fit fit;
};

static int search_offer(struct search *search, enum candidate_kind kind, uint32_t id,
			struct culprit culprit, bool favoured)
{
	struct candidate candidate = { .kind = kind, .id = id, .culprit = culprit };

	if (culprit.elements[1] == FABRIC_NONE &&
	    !search->likelihood->crossings->element_uses[culprit.elements[0]].count)
		return 0;
	candidate.cost = search->link_cost + extra_costs[kind] - (favoured ? FAVOUR : 0);
	return vector_push(&search->candidates, candidate);
}

static struct culprit culprit_of(uint32_t element)
{
	return (struct culprit){ { element, FABRIC_NONE } };
}

static int search_offer_link(struct search *search, link_id link, bool favoured)
{
	const struct crossings *crossings = search->likelihood->crossings;
	struct culprit both = culprit_of_link(crossings->evidence->fabric, link);
	uint64_t out = crossings->signatures[both.elements[0]];
	uint64_t in = crossings->signatures[both.elements[1]];
	int status = search_offer(search, CANDIDATE_LINK, link, both, favoured);

	/* Nothing tells one direction from the whole. */
	if (out == in || !out || !in)
		return status;
	for (int side = 0; !status && side < 2; side++)
		status = search_offer(search, CANDIDATE_CHANNEL, link,
				      culprit_of(both.elements[side]), favoured);
	return status;
}

int search_init(struct search *search, struct likelihood *likelihood, const bool *favoured_links,
		const bool *favoured_nodes)
{
	const struct crossings *crossings = likelihood->crossings;
	const struct fabric *fabric = crossings->evidence->fabric;
	size_t observed = 1;
	int status = 0;

	*search = (struct search){ .likelihood = likelihood };
	search->excesses = calloc(crossings->whole + 1, sizeof(*search->excesses));
	if (!search->excesses)
		return -ENOMEM;
	for (link_id link = 0; link < fabric->links.count; link++)
		observed += crossings_observe(crossings, link);
	search->link_cost = fmax(LEAST_LINK_COST, FABRIC_COST + log((double)observed));
	for (link_id link = 0; !status && link < fabric->links.count; link++)
		if (crossings_observe(crossings, link))
			status = search_offer_link(search, link, favoured_links[link]);
	for (node_id node = 0; !status && node < fabric->nodes.count; node++)
		if (fabric_node(fabric, node)->kind == NODE_SWITCH)
			status = search_offer(search, CANDIDATE_SWITCH, node,
					      culprit_of(fabric_node(fabric, node)->first_port),
					      favoured_nodes && favoured_nodes[node]);
	return status ?:
			search_offer(search, CANDIDATE_FABRIC, 0, culprit_of(crossings->whole),
				     false);
}

static void search_forget(struct search *search)
{
	vector_for_each(pick, &search->picks)
		vector_free(&pick->rivals);
	search->picks.count = 0;
}

void search_free(struct search *search)
{
	search_forget(search);
	vector_free(&search->picks);
	vector_free(&search->candidates);
	free(search->excesses);
}

static bool candidate_same(const struct candidate *a, const struct candidate *b)
{
	return a->culprit.elements[0] == b->culprit.elements[0] &&
	       a->culprit.elements[1] == b->culprit.elements[1];
}

static int compare_promises(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->promise != b->promise)
		return a->promise < b->promise ? 1 : -1;
	return memcmp(&a->culprit, &b->culprit, sizeof(a->culprit));
}

/* Move the candidates that promise more than @floor to the front, best first, and count them. */
static size_t search_screen(struct search *search, double floor, bool use_ceilings)
{
	struct candidate *candidates = search->candidates.items;
	size_t count = 0;

	for (uint32_t element = 0; element <= search->likelihood->crossings->whole; element++)
		search->excesses[element] = likelihood_excess(search->likelihood, element);
	for (size_t i = 0; i < search->candidates.count; i++) {
		struct candidate candidate = candidates[i];
		const uint32_t *elements = candidate.culprit.elements;
		struct excess excess = search->excesses[elements[0]];

		if (elements[1] != FABRIC_NONE)
			excess = excess_sum(excess, search->excesses[elements[1]]);
		candidate.promise =
			likelihood_promise(search->likelihood, candidate.culprit, excess) -
			candidate.cost;
		if (use_ceilings)
			candidate.promise = fmin(candidate.promise, candidate.ceiling);
		if (candidate.promise <= floor)
			continue;
		candidates[i] = candidates[count];
		candidates[count++] = candidate;
	}
	if (count)
		qsort(candidates, count, sizeof(*candidates), compare_promises);
	return count;
}

/* Under adaptive routing, dozens of links carry the same shares of the same paths. */
static void search_fit(struct search *search, struct candidate *candidate, struct map *known_fits)
{
	const uint64_t *signatures = search->likelihood->crossings->signatures;
	const uint32_t *elements = candidate->culprit.elements;
	uint64_t key = signatures[elements[0]] +
		       (elements[1] == FABRIC_NONE ? 0 : signatures[elements[1]]) +
		       (candidate->kind == CANDIDATE_FABRIC);
	bool added;
	struct known_fit *known = map_insert(known_fits, &key, &added);

	candidate->fit = known && !added ?
				 known->fit :
				 likelihood_fit(search->likelihood, candidate->culprit, false);
	candidate->ceiling = candidate_score(candidate);
	if (known)
		known->fit = candidate->fit;
}

static void search_apply(struct search *search, const struct candidate *candidate, int sign)
{
	likelihood_apply(search->likelihood, candidate->culprit, candidate->fit.rate, sign);
}

static bool search_has_picked(const struct search *search, const struct candidate *candidate)
{
	vector_for_each(pick, &search->picks)
		if (candidate_same(&pick->best, candidate))
			return true;
	return false;
}

/* Returns 1 if it picked another part, 0 or -ENOMEM. A part gains less as others are picked. */
static int search_add(struct search *search, enum candidate_kind last_kind)
{
	struct map known_fits = MAP_OF(struct known_fit);
	size_t count = search_screen(search, 0, true);
	struct pick pick = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct candidate *candidate = &search->candidates.items[i];

		if (candidate->promise <= candidate_score(&pick.best))
			break;
		if (candidate->kind > last_kind || search_has_picked(search, candidate))
			continue;
		search_fit(search, candidate, &known_fits);
		if (candidate_score(candidate) > candidate_score(&pick.best))
			pick.best = *candidate;
	}
	map_free(&known_fits);
	if (candidate_score(&pick.best) <= 0)
		return 0;
	pick.best.fit.rate = likelihood_fit(search->likelihood, pick.best.culprit, true).rate;
	search_apply(search, &pick.best, 1);
	return vector_push(&search->picks, pick) ?: 1;
}

/* Choose @pick again, given the others. It is left applied only if it still scores above 0. */
static int search_contest(struct search *search, struct pick *pick)
{
	struct map known_fits = MAP_OF(struct known_fit);
	struct candidate best = pick->best;
	size_t count;
	int status;

	search_apply(search, &best, -1);
	search_fit(search, &best, &known_fits);
	count = search_screen(search, fmax(candidate_score(&best), 0) - RIVAL_MARGIN, false);
	pick->rivals.count = 0;
	status = vector_push(&pick->rivals, best);
	for (size_t i = 0; !status && i < count; i++) {
		struct candidate *candidate = &search->candidates.items[i];

		if (candidate->promise <= candidate_score(&best) - RIVAL_MARGIN)
			break;
		/* The whole fabric is slow to fit, and had its turn when this part was added. */
		if (candidate->kind == CANDIDATE_FABRIC || search_has_picked(search, candidate))
			continue;
		search_fit(search, candidate, &known_fits);
		if (candidate_score(candidate) > candidate_score(&best) + 1e-6)
			best = *candidate;
		if (candidate_score(candidate) > candidate_score(&best) - RIVAL_MARGIN)
			status = vector_push(&pick->rivals, *candidate);
	}
	map_free(&known_fits);
	pick->best = best;
	if (candidate_score(&best) > 0) {
		pick->best.fit.rate = likelihood_fit(search->likelihood, best.culprit, true).rate;
		search_apply(search, &pick->best, 1);
	}
	return status;
}

static void search_raise_ceilings(struct search *search)
{
	vector_for_each(candidate, &search->candidates)
		candidate->ceiling = INFINITY;
}

/* The picks from @first on were each fitted without the later: start them all from @rate. */
static void search_refit(struct search *search, size_t first, double rate)
{
	for (int round = 0; round < 3; round++) {
		for (size_t i = first; i < search->picks.count; i++) {
			struct candidate *best = &search->picks.items[i].best;

			search_apply(search, best, -1);
			best->fit.rate =
				round ? likelihood_fit(search->likelihood, best->culprit, false)
						.rate :
					rate;
			search_apply(search, best, 1);
		}
	}
}

/*
 * A switch explains more than any one of its links, so it is picked first even where two of
 * those are the better answer. Returns 1 if links have replaced pick @index, 0 or -ENOMEM.
 */
static int search_split(struct search *search, size_t index)
{
	struct candidate whole = search->picks.items[index].best;
	size_t before = search->picks.count;
	double total = search_total(search);
	int status = 1;

	search_apply(search, &whole, -1);
	search_raise_ceilings(search);
	while (status == 1 && search->picks.count < before + MAX_LINKS_FOR_SWITCH)
		status = search_add(search, CANDIDATE_CHANNEL);
	if (status < 0)
		return status;
	search_refit(search, before, whole.fit.rate);
	if (search_total(search) + whole.cost > total) {
		vector_free(&search->picks.items[index].rivals);
		vector_remove(&search->picks, index);
		return 1;
	}
	while (search->picks.count > before)
		search_apply(search, &search->picks.items[--search->picks.count].best, -1);
	search_apply(search, &whole, 1);
	return 0;
}

/* Returns 1 if the set of parts changed, 0 or -ENOMEM. */
static int search_sweep(struct search *search, bool last)
{
	size_t before = search->picks.count;
	int status = 1;
	bool changed;

	search_raise_ceilings(search);
	while (status == 1 && search->picks.count < SEARCH_MAX_PICKS)
		status = search_add(search, CANDIDATE_FABRIC);
	/* Rates that were fitted before the later parts were known take a second sweep. */
	changed = search->picks.count > before && search->picks.count > 1;
	for (size_t i = search->picks.count; status >= 0 && i--;) {
		struct pick *pick = &search->picks.items[i];
		struct candidate previous = pick->best;

		status = search_contest(search, pick);
		changed |= !candidate_same(&previous, &pick->best);
		if (candidate_score(&pick->best) <= 0) {
			vector_free(&pick->rivals);
			vector_remove(&search->picks, i);
			changed = true;
		} else if (!status && !last && pick->best.kind == CANDIDATE_SWITCH) {
			/* The links get their rivals in the next sweep. */
			status = search_split(search, i);
			changed |= status == 1;
		}
	}
	return status < 0 ? status : changed;
}

double search_total(const struct search *search)
{
	double total = likelihood_total(search->likelihood);

	vector_for_each(pick, &search->picks)
		total -= pick->best.cost;
	return total;
}

int search_run(struct search *search)
{
	int status = 1;

	search_forget(search);
	for (int sweep = 0; status == 1 && sweep < MAX_SWEEPS; sweep++)
		status = search_sweep(search, sweep + 1 == MAX_SWEEPS);
	return status < 0 ? status : 0;
}
