// SPDX-License-Identifier: MIT
/* Gathering each rank's point-to-point and one-sided messages, by world, pattern and operation. */
#include <errno.h>

#include "analysis/advice_private.h"

/* Two numbers as one key, and a third. */
struct pair_entry {
	uint64_t key;
	uint32_t value;
};

struct scope_position {
	struct scope_key key;
	size_t position; /* from 1 */
};

static uint64_t pair_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

uint32_t survey_find_world(const struct advice_survey *survey, uint32_t job, name_id name)
{
	uint64_t key = pair_key(job, name);
	const struct pair_entry *entry = map_find(&survey->world_positions, &key);

	return entry ? entry->value : UINT32_MAX;
}

name_id survey_host(const struct advice_survey *survey, uint32_t world, uint32_t rank)
{
	uint64_t key = pair_key(world, rank);
	const struct pair_entry *entry = map_find(&survey->hosts, &key);

	return entry ? entry->value : 0;
}

struct advice_scope *survey_find_scope(const struct advice_survey *survey, struct scope_key key)
{
	const struct scope_position *entry = map_find(&survey->scope_positions, &key);

	return entry ? &survey->scopes.items[entry->position - 1] : NULL;
}

static struct advice_scope *scope_get(struct advice_survey *survey, struct scope_key key)
{
	struct scope_position *entry = map_insert(&survey->scope_positions, &key, NULL);

	if (entry && !entry->position &&
	    !vector_push(&survey->scopes, (struct advice_scope){ .key = key }))
		entry->position = survey->scopes.count;
	return entry && entry->position ? &survey->scopes.items[entry->position - 1] : NULL;
}

static bool process_has_rank(const struct process *process)
{
	return process->selected && process->rank_known && process->rank < RANKS_MAX;
}

static int survey_add_process(struct advice_survey *survey, const struct process *process)
{
	struct advice_world fresh = { .job = process->job, .name = process->world }, *world;
	uint64_t key = pair_key(process->job, process->world);
	bool added;
	struct pair_entry *entry = map_insert(&survey->world_positions, &key, &added);

	if (!entry || (added && vector_push(&survey->worlds, fresh)))
		return -ENOMEM;
	if (added)
		entry->value = (uint32_t)survey->worlds.count - 1;
	world = &survey->worlds.items[entry->value];
	world->size =
		(uint32_t)max_u64(world->size, max_u64(process->world_size, process->rank + 1));
	key = pair_key(entry->value, process->rank);
	entry = map_insert(&survey->hosts, &key, &added);
	if (!entry)
		return -ENOMEM;
	entry->value = process->host;
	return added ? vector_push(&world->ranks, process->rank) : 0;
}

static int rank_compare(const void *left, const void *right, void *unused)
{
	return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

static int survey_add_worlds(struct advice_survey *survey)
{
	const struct summary *summary = &survey->advice->summary;

	vector_for_each(process, &summary->catalog.processes)
		if (process_has_rank(process) && survey_add_process(survey, process))
			return -ENOMEM;
	vector_for_each(world, &survey->worlds)
		vector_sort(&world->ranks, rank_compare, NULL);
	vector_for_each(roll, &summary->worlds) {
		uint32_t world = survey_find_world(survey, roll->job, roll->name);

		if (world != UINT32_MAX)
			survey->worlds.items[world].lacks_ranks = roll->rolls[ROLL_MISSING].count;
	}
	return 0;
}

/* What the series of one stream have in common. */
struct visit {
	struct advice_survey *survey;
	const struct catalog *catalog;
	const struct stream *stream;
	const struct stream_pattern *patterns; /* by reference */
	struct buckets buckets;
	bool buckets_known;
};

static const struct process *visit_process(const struct visit *visit, uint32_t reference)
{
	return &visit->catalog->processes.items[visit->stream->processes[reference]];
}

static uint32_t bucket_top(const struct visit *visit, const Vernier__Series *series, size_t index)
{
	const struct stream_pattern *pattern = &visit->patterns[series->pattern];
	const struct buckets *buckets = visit->buckets_known ? &visit->buckets : NULL;
	uint32_t bucket = series->sizes->buckets[index];

	if (pattern->has_own_buckets)
		buckets = pattern->scale ? scales_get(&visit->catalog->scales, pattern->scale) :
					   NULL;
	if (!buckets || bucket >= buckets_count(buckets))
		return UINT32_MAX;
	return (uint32_t)min_u64(buckets_upper_edge(buckets, bucket), UINT32_MAX);
}

static int scope_add_series(struct advice_scope *scope, const struct visit *visit,
			    const Vernier__Series *series)
{
	const struct process *process = visit_process(visit, series->process);
	struct advice_cell cell = { .rank = process->rank,
				    .peer = stream_peer_rank(visit->catalog, visit->stream,
							     series->process, series->peer) };

	scope->lacks_peers |= cell.peer == PEER_UNKNOWN;
	cell.local = process->host &&
		     process->host == survey_host(visit->survey, scope->key.world, cell.peer);
	for (size_t i = 0; i < series->sizes->n_buckets; i++) {
		cell.amount = (struct bucket){ series->sizes->counts[i], series->sizes->sums[i] };
		cell.top_bytes = bucket_top(visit, series, i);
		if (cell.amount.count && vector_push(&scope->cells, cell))
			return -ENOMEM;
	}
	return 0;
}

static bool series_is_transfer(const Vernier__Series *series)
{
	return layer_has_ranks(series->layer) && series->sizes &&
	       (unsigned int)series->op <= VERNIER__OP__OP_ATOMIC && !series->per_peer &&
	       series->direction != VERNIER__DIRECTION__DIRECTION_INBOUND &&
	       (series->op || !(*series->call || series->communicator));
}

static int visit_series(struct visit *visit, const Vernier__Series *series)
{
	const struct process *process = visit_process(visit, series->process);
	const struct stream_pattern *pattern = &visit->patterns[series->pattern];
	const Vernier__Header *header = visit->stream->header;
	struct scope_key key = { 0, series->layer, pattern->path, series->op };
	struct advice_world *world;
	struct advice_scope *scope;

	if (!series_is_transfer(series) || !pattern->selected || !process->selected ||
	    !selection_has_layer(&visit->catalog->selection, series->layer))
		return 0;
	if (!process_has_rank(process)) {
		advice_note(visit->survey, NOTE_NO_RANKS);
		return 0;
	}
	key.world = survey_find_world(visit->survey, process->job, process->world);
	world = &visit->survey->worlds.items[key.world];
	if (header->start_ns && header->end_ns > header->start_ns)
		world->elapsed_ns = max_u64(world->elapsed_ns, header->end_ns - header->start_ns);
	scope = scope_get(visit->survey, key);
	return scope ? scope_add_series(scope, visit, series) : -ENOMEM;
}

/* A pattern in one stream. */
struct pattern_facts {
	uint64_t silent_instances; /* in which the rank made no call */
	bool has_children; /* whose calls are in its sample, but not in its series */
};

static int visit_profile(struct visit *visit, const Vernier__PatternProfile *profile,
			 const struct pattern_facts *facts)
{
	const struct process *process = visit_process(visit, profile->process);
	struct scope_key key = { survey_find_world(visit->survey, process->job, process->world),
				 profile->layer, visit->patterns[profile->pattern].path, 0 };

	if (!key.pattern || !process_has_rank(process))
		return 0;
	for (key.op = 0; key.op <= VERNIER__OP__OP_ATOMIC; key.op++) {
		struct advice_scope *scope = survey_find_scope(visit->survey, key);

		if (!scope)
			continue;
		scope->instances =
			max_u64(scope->instances, profile->instances + facts->silent_instances);
		scope->has_children |= facts->has_children;
		if (facts->has_children)
			scope->sample_cut = true;
		else if (scope_add_sample(visit->survey, scope, visit->stream, profile))
			return -ENOMEM;
	}
	return 0;
}

static int visit_profiles(struct visit *visit)
{
	const Vernier__Snapshot *snapshot = visit->stream->snapshot;
	Vernier__PatternProfile *const *profiles = snapshot->pattern_profiles;
	struct pattern_facts *facts =
		arena_array(visit->stream->arena, snapshot->n_patterns + 1, sizeof(*facts));
	int status = 0;

	if (!facts)
		return -ENOMEM;
	for (size_t i = 0; i < snapshot->n_patterns; i++)
		facts[snapshot->patterns[i]->parent].has_children = true;
	for (size_t i = 0; i < snapshot->n_pattern_profiles; i++)
		if (!profiles[i]->layer)
			facts[profiles[i]->pattern].silent_instances = profiles[i]->instances;
	for (size_t i = 0; !status && i < snapshot->n_pattern_profiles; i++)
		status = visit_profile(visit, profiles[i], &facts[profiles[i]->pattern]);
	return status;
}

static int survey_add_stream(void *context, const struct stream *stream)
{
	struct advice_survey *survey = context;
	struct visit visit = { .survey = survey,
			       .catalog = &survey->advice->summary.catalog,
			       .stream = stream };
	int status = 0;

	if (!stream->selected)
		return 0;
	visit.patterns = patterns_add(&survey->patterns, stream);
	if (!visit.patterns)
		return -ENOMEM;
	visit.buckets_known = !buckets_decode(&visit.buckets, stream->header->size_buckets);
	for (size_t i = 0; !status && i < stream->snapshot->n_series; i++)
		status = visit_series(&visit, stream->snapshot->series[i]);
	return status ?: visit_profiles(&visit);
}

static int cell_compare(const void *left, const void *right, void *unused)
{
	const struct advice_cell *a = left, *b = right;

	return compare_u64(pair_key(a->rank, a->peer), pair_key(b->rank, b->peer));
}

size_t cells_pair(const advice_cells *cells, size_t first, struct bucket *amount)
{
	size_t end = first;

	*amount = (struct bucket){ 0 };
	for (; end < cells->count && !cell_compare(&cells->items[first], &cells->items[end], NULL);
	     end++)
		bucket_add(amount, cells->items[end].amount);
	return end;
}

static void cells_settle(advice_cells *cells)
{
	vector_sort(cells, cell_compare, NULL);
	for (size_t first = 0, end; first < cells->count; first = end) {
		struct bucket amount;
		uint64_t classes = 0;

		end = cells_pair(cells, first, &amount);
		for (size_t i = first; i < end; i++)
			if (cells->items[i].amount.sum)
				classes |= UINT64_C(1) << cell_class(&cells->items[i]);
		for (size_t i = first; i < end; i++)
			cells->items[i].shared = classes & (classes - 1);
	}
}

static int scope_compare(const void *left, const void *right, void *names)
{
	const struct scope_key *a = left, *b = right;
	int order = compare_u64(pair_key(a->world, a->layer), pair_key(b->world, b->layer));

	order = order ?: names_compare(names, a->pattern, b->pattern);
	return order ?: compare_u64(a->op, b->op);
}

static void survey_finish(struct advice_survey *survey)
{
	vector_sort(&survey->scopes, scope_compare, &survey->advice->summary.catalog.names);
	vector_for_each(scope, &survey->scopes) {
		struct scope_position *entry = map_find(&survey->scope_positions, &scope->key);

		entry->position = (size_t)(scope - survey->scopes.items) + 1;
		cells_settle(&scope->cells);
		for (size_t i = 0; i < SCOPE_INSTANCES; i++)
			cells_settle(&scope->sample[i]);
	}
}

int advice_survey_build(struct advice_survey *survey, struct advice *advice, struct error *error)
{
	struct catalog *catalog = &advice->summary.catalog;
	int status;

	*survey = (struct advice_survey){ .advice = advice,
					  .world_positions = MAP_OF(struct pair_entry),
					  .scope_positions = MAP_OF(struct scope_position),
					  .hosts = MAP_OF(struct pair_entry),
					  .patterns.catalog = catalog,
					  .numbers = calloc(RANKS_MAX, sizeof(*survey->numbers)) };
	if (!survey->numbers || survey_add_worlds(survey))
		return error_no_memory(error);
	status = catalog_walk(catalog, survey_add_stream, survey, error);
	if (!status)
		survey_finish(survey);
	return status;
}

void advice_survey_free(struct advice_survey *survey)
{
	vector_for_each(scope, &survey->scopes) {
		vector_free(&scope->cells);
		for (size_t i = 0; i < SCOPE_INSTANCES; i++)
			vector_free(&scope->sample[i]);
	}
	vector_for_each(world, &survey->worlds)
		vector_free(&world->ranks);
	vector_free(&survey->scopes);
	vector_free(&survey->worlds);
	map_free(&survey->world_positions);
	map_free(&survey->scope_positions);
	map_free(&survey->hosts);
	patterns_free(&survey->patterns);
	free(survey->numbers);
}
