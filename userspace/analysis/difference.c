// SPDX-License-Identifier: MIT
#include "analysis/difference.h"

#include <errno.h>
#include <math.h>

#include "analysis/distribution.h"
#include "analysis/party.h"
#include "analysis/rows.h"

struct rank_gap {
	uint64_t key;
	uint64_t messages;
};

struct comparing {
	struct difference *difference;
	struct distribution distributions[MEASURE_COUNT][2];
	struct map changes[CHANGE_COUNT];
	bool by_pair;
	bool failed;
};

static void change_add(struct comparing *comparing, enum change_kind kind, uint64_t key, int side,
		       struct bucket amount, struct bucket duration)
{
	struct change *change = map_insert(&comparing->changes[kind], &key, NULL);

	comparing->failed |= !change;
	if (!change)
		return;
	bucket_add(&change->amounts[side], amount);
	bucket_add(&change->durations[side], duration);
}

static void gather_ranks(struct comparing *comparing, struct summary *run, int side)
{
	struct difference *difference = comparing->difference;
	tally_rows rows = { 0 };

	comparing->failed |=
		!!rows_by_group(&rows, &run->traffic, difference->layer, GROUP_BY_RANK);
	vector_for_each(tally, &rows) {
		const struct party *party = &run->catalog.parties.items[tally->key];

		if (!party_has_job(party) || !party->process)
			continue;
		difference->ranks[side]++;
		if (!string_set_has(&run->quality.omitted_dimensions, "peer"))
			distribution_add(&comparing->distributions[MEASURE_PARTNERS][side],
					 tally->peer_count, 1);
	}
	difference->ranks[side] += !difference->ranks[side];
	vector_free(&rows);
}

static void gather_operations(struct comparing *comparing, struct summary *run, int side)
{
	const struct layer_traffic *layer = &run->traffic.layers[comparing->difference->layer];

	vector_for_each(operation, &layer->operations) {
		const char *call = catalog_text(&run->catalog, operation->key.call);
		const char *name = *call ? call : op_words[operation->key.op] ?: "any";

		distribution_add_histogram(&comparing->distributions[MEASURE_DURATIONS][side],
					   &operation->durations);
		/* Only one of the runs may have recorded receives. */
		if (operation->key.inbound)
			continue;
		distribution_add_histogram(&comparing->distributions[MEASURE_SIZES][side],
					   &operation->sizes);
		change_add(comparing, CHANGE_OPERATION,
			   names_add(&comparing->difference->names, name), side, operation->total,
			   operation->duration);
	}
	vector_for_each(operation, &layer->apart)
		if (!operation->key.inbound)
			distribution_add_histogram(&comparing->distributions[MEASURE_SIZES][side],
						   &operation->sizes);
}

static bool pattern_is_outermost(const struct patterns *patterns, name_id path)
{
	const struct pattern_node *node = patterns_node(patterns, path);
	const struct pattern_node *parent = node ? patterns_node(patterns, node->parent) : NULL;

	return !parent || !parent->selected;
}

static void gather_patterns(struct comparing *comparing, struct summary *run, int side)
{
	const struct patterns *patterns = &run->traffic.patterns;
	tally_rows rows = { 0 };

	comparing->failed |= !!rows_by_pattern(&rows, &run->traffic, comparing->difference->layer);
	vector_for_each(tally, &rows)
		if (tally->key)
			change_add(comparing, CHANGE_PATTERN,
				   names_add(&comparing->difference->names,
					     catalog_text(&run->catalog, (name_id)tally->key)),
				   side, tally->sent, tally->duration);
	vector_free(&rows);
	vector_for_each(profile, &patterns->profiles)
		if (run->catalog.selection.pattern &&
		    pattern_is_outermost(patterns, profile->key.path))
			distribution_add_histogram(
				&comparing->distributions[MEASURE_INSTANCES][side],
				&profile->histograms[METRIC_DURATION]);
}

static void gather_pairs(struct comparing *comparing, struct summary *run, int side)
{
	struct map gaps = MAP_OF(struct rank_gap);
	pair_rows rows = { 0 };

	comparing->failed |= !!rows_by_pair(&rows, &run->traffic, comparing->difference->layer, 1);
	vector_for_each(pair, &rows) {
		const struct party *from = &run->catalog.parties.items[(*pair)->key.source];
		const struct party *to = &run->catalog.parties.items[(*pair)->key.destination];
		uint64_t distance = (uint64_t)llabs((long long)from->number - to->number);
		struct rank_gap *gap;

		if (from->kind != PARTY_RANK || to->kind != PARTY_RANK || from->world != to->world)
			continue;
		gap = map_insert(&gaps, &distance, NULL);
		comparing->failed |= !gap;
		if (gap)
			gap->messages += (*pair)->sent.count;
		if (comparing->by_pair)
			change_add(comparing, CHANGE_PAIR,
				   (uint64_t)from->number << 32 | to->number, side, (*pair)->sent,
				   (struct bucket){ 0 });
	}
	map_for_each(const struct rank_gap, gap, &gaps)
		distribution_add(&comparing->distributions[MEASURE_RANK_DISTANCE][side],
				 (double)gap->key, (double)gap->messages);
	map_free(&gaps);
	vector_free(&rows);
}

/* A single figure is a distribution with one value. */
static void gather_totals(struct comparing *comparing, const struct summary *run, int side)
{
	const struct layer_traffic *layer = &run->traffic.layers[comparing->difference->layer];
	struct distribution(*all)[2] = comparing->distributions;
	double ranks = (double)comparing->difference->ranks[side];

	distribution_add(&all[MEASURE_VOLUME][side], (double)layer->total.sum / ranks, 1);
	distribution_add(&all[MEASURE_MESSAGES][side], (double)layer->total.count / ranks, 1);
	if (layer->spent.total.elapsed_ns)
		distribution_add(&all[MEASURE_CALL_TIME][side],
				 (double)layer->spent.total.communication_ns / ranks, 1);
	vector_for_each(job, &run->catalog.jobs.jobs)
		if (!run->catalog.selection.pattern && job->start_ns && job->end_ns > job->start_ns)
			distribution_add(&all[MEASURE_RUN_TIME][side],
					 (double)(job->end_ns - job->start_ns), 1);
}

static void measure_operations(struct comparing *comparing)
{
	struct measure measure = { .kind = MEASURE_OPERATIONS };
	double totals[2] = { 0 };

	map_for_each(const struct change, change, &comparing->changes[CHANGE_OPERATION])
		for (int side = 0; side < 2; side++) {
			totals[side] += (double)change->amounts[side].count;
			measure.means[side] += change->amounts[side].count > 0;
		}
	if (!(totals[0] > 0 && totals[1] > 0))
		return;
	map_for_each(const struct change, change, &comparing->changes[CHANGE_OPERATION])
		measure.distance += fabs((double)change->amounts[0].count / totals[0] -
					 (double)change->amounts[1].count / totals[1]) /
				    2;
	comparing->failed |= !!vector_push(&comparing->difference->measures, measure);
}

static void measure_distributions(struct comparing *comparing, enum measure_kind kind)
{
	struct distribution *both = comparing->distributions[kind];
	struct measure measure = { .kind = kind };

	comparing->failed |= both[0].failed || both[1].failed;
	if (!both[0].masses.count || !both[1].masses.count)
		return;
	for (int side = 0; side < 2; side++)
		measure.means[side] = both[side].sum / both[side].weight;
	measure.distance = distribution_distance(&both[0], &both[1]);
	comparing->failed |= !!vector_push(&comparing->difference->measures, measure);
}

static int measure_compare(const void *left, const void *right, void *context)
{
	const struct measure *a = left, *b = right;

	return (a->distance < b->distance) - (a->distance > b->distance) ?:
		       compare_u64(a->kind, b->kind);
}

static int change_compare(const void *left, const void *right, void *context)
{
	const struct change *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight) ?: compare_u64(a->key, b->key);
}

/* For each rank. A message weighs a byte, so that empty ones are not overlooked. */
static double change_weigh(const struct change *change, const uint64_t ranks[2],
			   enum difference_metric metric)
{
	const struct bucket *both = metric == DIFFERENCE_TIME ? change->durations : change->amounts;
	double before = (double)ranks[0], after = (double)ranks[1];

	if (metric == DIFFERENCE_TIME && (!both[0].count || !both[1].count))
		return 0;
	return fabs((double)both[0].sum / before - (double)both[1].sum / after) +
	       fabs((double)both[0].count / before - (double)both[1].count / after);
}

static void changes_finish(struct comparing *comparing, enum difference_metric metric)
{
	struct difference *difference = comparing->difference;

	for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++) {
		map_for_each(struct change, change, &comparing->changes[kind]) {
			change->weight = change_weigh(change, difference->ranks, metric);
			if (change->weight > 0)
				comparing->failed |=
					!!vector_push(&difference->changes[kind], *change);
		}
		vector_sort(&difference->changes[kind], change_compare, NULL);
		map_free(&comparing->changes[kind]);
	}
}

/* Ranks say more than queue pairs, and messages more than silence. */
static Vernier__Layer layer_choose(const struct summary runs[2])
{
	static const Vernier__Layer order[] = { VERNIER__LAYER__LAYER_MPI,
						VERNIER__LAYER__LAYER_SHMEM,
						VERNIER__LAYER__LAYER_VERBS };
	Vernier__Layer silent = VERNIER__LAYER__LAYER_UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const struct layer_traffic *a = &runs[0].traffic.layers[order[i]];
		const struct layer_traffic *b = &runs[1].traffic.layers[order[i]];

		if (!a->observed || !b->observed || !a->present || !b->present)
			continue;
		if (a->total.count || b->total.count)
			return order[i];
		silent = silent ?: order[i];
	}
	return silent;
}

static bool run_is_one_world(const struct summary *run)
{
	return run->catalog.jobs.jobs.count == 1 && !run->catalog.several_worlds;
}

int difference_build(struct difference *difference, struct summary runs[2],
		     enum difference_metric metric, struct error *error)
{
	struct comparing comparing = { .difference = difference };

	*difference = (struct difference){ .layer = layer_choose(runs) };
	if (!difference->layer)
		return error_set(error, -ENODATA, "no layer's messages were observed in both runs");
	for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++)
		comparing.changes[kind] = MAP_OF(struct change);
	for (int side = 0; side < 2; side++)
		gather_ranks(&comparing, &runs[side], side);
	comparing.by_pair = metric == DIFFERENCE_BYTES &&
			    difference->ranks[0] == difference->ranks[1] &&
			    run_is_one_world(&runs[0]) && run_is_one_world(&runs[1]);
	for (int side = 0; side < 2; side++) {
		gather_totals(&comparing, &runs[side], side);
		gather_operations(&comparing, &runs[side], side);
		gather_patterns(&comparing, &runs[side], side);
		gather_pairs(&comparing, &runs[side], side);
	}
	if (metric == DIFFERENCE_BYTES)
		measure_operations(&comparing);
	for (enum measure_kind kind = 0; kind < MEASURE_COUNT; kind++) {
		if ((kind >= MEASURE_RUN_TIME) == (metric == DIFFERENCE_TIME))
			measure_distributions(&comparing, kind);
		for (int side = 0; side < 2; side++)
			vector_free(&comparing.distributions[kind][side].masses);
	}
	vector_sort(&difference->measures, measure_compare, NULL);
	changes_finish(&comparing, metric);
	if (comparing.failed || difference->names.failed)
		return error_no_memory(error);
	if (!difference->measures.count)
		return error_set(
			error, -ENODATA,
			"the runs have no times to compare; record both with --level timing");
	return 0;
}

void difference_free(struct difference *difference)
{
	vector_free(&difference->measures);
	for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++)
		vector_free(&difference->changes[kind]);
	names_free(&difference->names);
}
