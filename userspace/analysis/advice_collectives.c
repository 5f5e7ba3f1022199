// SPDX-License-Identifier: MIT
/* Collectives that were built by hand: where to look for them, and what the library's would save. */
#include <errno.h>

#include "analysis/advice_private.h"

/* What OpenCoarrays sends for "sync images". */
#define NOTICE_BYTES 4

/* @rounds one after another, in each of which a rank sends @bytes. */
static double rounds_ns(const struct advice_machine *machine, double rounds, double bytes)
{
	return rounds * (machine_latency_ns(machine) + machine_busy_ns(machine, 1, bytes));
}

/* The best of the usual algorithms for short and for long messages. */
static double library_ns(const struct advice_machine *machine, const struct hand_reading *reading,
			 uint32_t ranks)
{
	double rounds = doubling_rounds(ranks), others = ranks - 1, bytes = reading->bytes;
	double direct =
		machine_latency_ns(machine) + machine_busy_ns(machine, others, others * bytes);
	double halving = rounds_ns(machine, 2 * rounds, bytes * others / ranks / rounds);

	switch (reading->collective) {
	case HAND_BROADCAST:
	case HAND_REDUCE:
	case HAND_ALLREDUCE:
		return fmin(direct, fmin(rounds_ns(machine, rounds, bytes), halving));
	case HAND_ALLTOALL:
		return fmin(direct, rounds_ns(machine, rounds, bytes * ranks / 2));
	default:
		return fmin(direct, rounds_ns(machine, rounds, bytes * others / rounds));
	}
}

static double hand_ns(const struct advice_machine *machine, const struct hand_shape *shape)
{
	return shape->rounds * machine_latency_ns(machine) +
	       fmax(machine_busy_ns(machine, shape->busiest_messages, shape->busiest_bytes),
		    shape->rounds * machine_busy_ns(machine, 1, shape->least_bytes));
}

/* Small atomics or sends beside puts or gets say that those are done. */
static bool scope_is_signals(const struct advice_survey *survey, const struct advice_scope *scope)
{
	struct scope_key puts = scope->key, gets = scope->key;
	bool atomic = scope->key.op == VERNIER__OP__OP_ATOMIC;

	if (!atomic && scope->key.op != VERNIER__OP__OP_SEND)
		return false;
	vector_for_each(cell, &scope->cells)
		if (cell_size(cell) > (atomic ? SIGNAL_BYTES : NOTICE_BYTES))
			return false;
	puts.op = VERNIER__OP__OP_WRITE;
	gets.op = VERNIER__OP__OP_READ;
	return survey_find_scope(survey, puts) || survey_find_scope(survey, gets);
}

static bool scope_disturbs(const struct advice_survey *survey, const struct advice_scope *scope,
			   const struct advice_scope *other)
{
	return other && other != scope && !scope_is_signals(survey, other);
}

/* Whether a replay of the pattern of @scope, or without one of its world, sends nothing else. */
static bool scope_is_alone(const struct advice_survey *survey, const struct advice_scope *scope)
{
	struct scope_key key = scope->key;

	if (!key.pattern) {
		vector_for_each(other, &survey->scopes)
			if (other->key.world == key.world && scope_disturbs(survey, scope, other))
				return false;
		return true;
	}
	for (key.op = 0; key.op <= VERNIER__OP__OP_ATOMIC; key.op++)
		if (scope_disturbs(survey, scope, survey_find_scope(survey, key)))
			return false;
	return !scope->has_children;
}

static int shape_report(struct advice_survey *survey, const struct advice_scope *scope,
			const struct hand_shape *shape)
{
	const struct advice_machine *machine = &survey->advice->machine;
	struct advice_finding finding = { .kind = ADVICE_COLLECTIVE,
					  .gain_ns = INFINITY,
					  .shape = *shape };

	/* A run time announces its end to every rank, once and in a few bytes. */
	if (!scope->key.pattern && shape->readings->repeats == 1 &&
	    shape->bytes <= NOTICE_BYTES * shape->messages)
		return 0;
	for (uint32_t i = 0; i < shape->reading_count; i++) {
		struct hand_reading *reading = &finding.shape.readings[i];
		double library =
			(double)reading->repeats * library_ns(machine, reading, shape->ranks);

		reading->gain_ns = fmax(hand_ns(machine, shape) - library, 0);
		finding.gain_ns = fmin(finding.gain_ns, reading->gain_ns);
	}
	return advice_add(survey, scope->key, finding);
}

static int search_report(const struct hand_search *search)
{
	int status = 0;

	for (size_t i = 0; !status && i < search->shape_count; i++)
		status = shape_report(search->survey, search->scope, &search->shapes[i]);
	return status;
}

/* Look in all of @cells: without the signals beside their data, and then with them. */
static int search_whole(struct hand_search *search, const advice_cells *cells, uint64_t instances)
{
	bool has_signals = false;
	int status = 0;

	vector_for_each(cell, cells)
		has_signals |= cell->shared && cell->amount.sum && cell_size(cell) <= SIGNAL_BYTES;
	search->cells = cells;
	search->instances = instances;
	search->shape_count = 0;
	search->size_class = CLASS_PAYLOAD;
	if (has_signals)
		status = hand_search_run(search);
	search->size_class = CLASS_ALL;
	return status || search->shape_count ? status : hand_search_run(search);
}

static void shape_repeat(struct hand_shape *shape, uint64_t times)
{
	shape->messages *= (double)times;
	shape->bytes *= (double)times;
	shape->rounds *= (double)times;
	shape->busiest_messages *= (double)times;
	shape->busiest_bytes *= (double)times;
	for (uint32_t i = 0; i < shape->reading_count; i++)
		shape->readings[i].repeats *= times;
}

/* Where the root changes, the totals are those of no tree, but each sampled instance is one. */
static int search_moving_root(struct hand_search *search)
{
	const struct advice_scope *scope = search->scope;
	struct hand_shape first = { 0 };
	bool moves = false;

	for (size_t i = 0; !scope->sample_cut && i < SCOPE_INSTANCES && scope->sample[i].count;
	     i++) {
		const struct hand_shape *shape = search->shapes;

		if (search_whole(search, &scope->sample[i], 1))
			return -ENOMEM;
		if (!i && search->shape_count)
			first = *shape;
		if (search->shape_count != 1 || shape->form != first.form ||
		    shape->ranks != first.ranks ||
		    shape->readings->collective != first.readings->collective) {
			moves = false;
			break;
		}
		moves |= shape->root != first.root;
	}
	first.root = ROOT_VARIES;
	first.by_order = true;
	shape_repeat(&first, scope->instances);
	search->shapes[0] = first;
	search->shape_count = moves;
	return 0;
}

/* Among other traffic, a collective's messages stand out by their size. */
static int search_classes(struct hand_search *search)
{
	uint64_t classes = 0;
	int status = 0;

	vector_for_each(cell, search->cells)
		if (cell->amount.sum && cell_is_remote(cell))
			classes |= UINT64_C(1) << cell_class(cell);
	if (!(classes & (classes - 1)))
		return 0;
	for (; !status && classes; classes &= classes - 1) {
		search->size_class = __builtin_ctzll(classes);
		status = hand_search_run(search) ?: search_report(search);
	}
	return status;
}

int advise_collectives(struct advice_survey *survey, struct advice_scope *scope)
{
	struct hand_search search = { .survey = survey, .scope = scope };
	int status;

	if (scope->lacks_peers || scope_world(survey, scope)->lacks_ranks) {
		advice_note(survey, scope->lacks_peers ? NOTE_NO_PEERS : NOTE_MISSING_RANKS);
		return 0;
	}
	if (scope_is_signals(survey, scope))
		return 0;
	status = search_moving_root(&search);
	if (!status && !search.shape_count)
		status = search_whole(&search, &scope->cells, scope->instances);
	if (status)
		return status;
	scope->collective = search.shape_count;
	if (search.shape_count == 1)
		search.shapes->alone = search.shapes->ranks == scope_world(survey, scope)->size &&
				       scope_is_alone(survey, scope);
	return scope->collective ? search_report(&search) : search_classes(&search);
}
