// SPDX-License-Identifier: MIT
/* A segment's patterns, their profiles and their ordered samples. */
#include <string.h>

#include "segment/reader.h"

#define MAX_DEPTH 64
#define MAX_NAME_BYTES 255
/* Each such pattern repeats up to 2 KiB of edges. */
#define MAX_PATTERNS_WITH_EDGES 8192
/* Steps and instances of one profile: more would not fit one row of a dump. */
#define MAX_SAMPLE_ITEMS 100000

struct pattern {
	struct entry *entry;
	const struct entry *parent;
	uint32_t depth;
	const char *name;
};

struct pattern_table {
	VECTOR(struct pattern) records;
	VECTOR(struct pattern) rows;
};

/* From 1; or 0 where an ancestor is missing, or they form a loop. */
static uint32_t pattern_depth(struct reader *reader, const struct entry *entry)
{
	for (uint32_t depth = 1; depth <= MAX_DEPTH; depth++) {
		const struct segment_pattern *record = entry->record;

		if (!record->parent)
			return depth;
		entry = reader_find(reader, SEGMENT_PATTERN, record->parent);
		if (!entry)
			return 0;
	}
	return reader_damage(reader);
}

static void pattern_collect(struct reader *reader, struct pattern_table *table, struct entry *entry)
{
	const struct segment_pattern *record = entry->record;
	struct pattern pattern = { .entry = entry, .depth = pattern_depth(reader, entry) };

	if (!pattern.depth)
		return;
	if (record->parent)
		pattern.parent = reader_find(reader, SEGMENT_PATTERN, record->parent);
	pattern.name = reader_string(reader, record->name,
				     min_u64(entry_tail_bytes(entry, *record), MAX_NAME_BYTES));
	reader_push(reader, &table->records, pattern);
}

static uint32_t parent_row(const struct pattern *pattern)
{
	return pattern->parent ? pattern->parent->row : 0;
}

static int depth_compare(const void *a, const void *b)
{
	return order_of(((const struct pattern *)a)->depth, ((const struct pattern *)b)->depth);
}

static int sibling_compare(const void *left, const void *right)
{
	const struct pattern *a = left, *b = right;

	return order_of(parent_row(a), parent_row(b)) ?: strcmp(a->name, b->name);
}

/* One depth at a time, so that the parents are merged before their children are compared. */
static void patterns_merge(struct reader *reader, struct pattern_table *table)
{
	struct pattern *records = table->records.items;
	size_t count = table->records.count;

	reader_sort(records, count, sizeof(*records), depth_compare);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && records[end].depth == records[first].depth)
			end++;
		reader_sort(records + first, end - first, sizeof(*records), sibling_compare);
		for (size_t i = first; i < end; i++) {
			if (i == first || sibling_compare(&records[i - 1], &records[i]))
				reader_push(reader, &table->rows, records[i]);
			records[i].entry->row = (uint32_t)table->rows.count;
		}
	}
}

/* NULL for the header's. Where its own are lost, its cells may land in the wrong buckets. */
static struct buckets *pattern_buckets_read(struct reader *reader, const struct pattern *pattern,
					    size_t *with_edges)
{
	const struct segment_pattern *record = pattern->entry->record;
	const struct entry *entry =
		record->size_buckets ? reader_find(reader, SEGMENT_TEXT, record->size_buckets) :
				       NULL;
	const struct segment_text *text = entry ? entry->record : NULL;
	struct buckets buckets;

	if (!text)
		return NULL;
	if (text->kind != SEGMENT_TEXT_BUCKETS ||
	    !reader_buckets(&buckets, text->text, entry_tail_bytes(entry, *text)) ||
	    (buckets.edge_count && ++*with_edges > MAX_PATTERNS_WITH_EDGES)) {
		reader_damage(reader);
		return NULL;
	}
	return arena_copy(&reader->scratch, &buckets,
			  offsetof(struct buckets, edges) + buckets.edge_count * sizeof(uint64_t));
}

void patterns_build(struct reader *reader)
{
	Vernier__Snapshot *snapshot = reader->snapshot;
	struct pattern_table table = { 0 };
	size_t with_edges = 0;

	vector_for_each(entry, &reader->entries[SEGMENT_PATTERN])
		pattern_collect(reader, &table, entry);
	patterns_merge(reader, &table);
	reader->pattern_buckets =
		arena_array(&reader->scratch, table.rows.count + 1, sizeof(void *));
	if (reader->pattern_buckets &&
	    reader_list(reader, snapshot, patterns, pattern, table.rows.count))
		vector_for_each(pattern, &table.rows) {
			size_t index = (size_t)(pattern - table.rows.items);

			snapshot->patterns[index]->name = (char *)pattern->name;
			snapshot->patterns[index]->parent = parent_row(pattern);
			reader->pattern_buckets[index + 1] =
				pattern_buckets_read(reader, pattern, &with_edges);
		}
	vector_free(&table.records);
	vector_free(&table.rows);
}

const struct buckets *pattern_size_buckets(const struct reader *reader, uint32_t row)
{
	return reader->pattern_buckets[row] ?: &reader->header.size_buckets;
}

/* The place of a profile record in a table of every pattern and layer; 0 if it has none. */
static size_t profile_slot(struct reader *reader, const struct segment_profile *record)
{
	uint32_t pattern;

	if (!record->pattern || record->layer >= SEGMENT_LAYERS)
		return reader_damage(reader);
	if (!reader_row(reader, SEGMENT_PATTERN, record->pattern, &pattern))
		return 0;
	return (size_t)pattern * SEGMENT_LAYERS + record->layer;
}

/* Turn the slots that are in use into rows. Returns how many there are. */
static uint32_t slots_number(const struct reader *reader, uint32_t *slots)
{
	uint32_t count = 0;

	for (size_t pattern = 1; pattern <= reader->snapshot->n_patterns; pattern++) {
		uint32_t *layers = &slots[pattern * SEGMENT_LAYERS], before = count;

		for (size_t layer = 0; layer < SEGMENT_LAYERS; layer++)
			layers[layer] = layers[layer] ? ++count : 0;
		/* Only a profile can say which buckets the pattern's series have. */
		if (count == before && reader->pattern_buckets[pattern])
			layers[0] = ++count;
	}
	return count;
}

static void profiles_merge(struct reader *reader)
{
	Vernier__Snapshot *snapshot = reader->snapshot;
	size_t slot_count = (snapshot->n_patterns + 1) * SEGMENT_LAYERS;
	uint32_t *slots = arena_array(&reader->scratch, slot_count, sizeof(*slots));

	if (!slots)
		return;
	vector_for_each(entry, &reader->entries[SEGMENT_PROFILE]) {
		entry->row = (uint32_t)profile_slot(reader, entry->record);
		slots[entry->row] = entry->row != 0;
	}
	reader_list(reader, snapshot, pattern_profiles, pattern_profile,
		    slots_number(reader, slots));
	vector_for_each(entry, &reader->entries[SEGMENT_PROFILE])
		entry->row = snapshot->pattern_profiles ? slots[entry->row] : 0;
	for (size_t slot = 0; snapshot->pattern_profiles && slot < slot_count; slot++) {
		const struct buckets *buckets = reader->pattern_buckets[slot / SEGMENT_LAYERS];
		Vernier__PatternProfile *profile;

		if (!slots[slot])
			continue;
		profile = snapshot->pattern_profiles[slots[slot] - 1];
		profile->process = reader->process;
		profile->pattern = (uint32_t)(slot / SEGMENT_LAYERS);
		profile->layer = slot % SEGMENT_LAYERS;
		profile->size_buckets = buckets ? buckets_encode(buckets, reader->arena) : NULL;
	}
}

/* Lists are counted in a first pass, and filled in a second. */
struct sample_tally {
	uint32_t instances;
	uint32_t items;
};

struct instance {
	Vernier__Instance *message;
	uint32_t profile;
	uint32_t steps;
};

static void instances_count(struct reader *reader, struct instance *instances,
			    struct sample_tally *tallies)
{
	uint32_t count = 0, profile;

	vector_for_each(entry, &reader->entries[SEGMENT_INSTANCE]) {
		const struct segment_instance *record = entry->record;
		Vernier__Instance *message;

		reader->damaged |= !record->profile;
		reader_row(reader, SEGMENT_PROFILE, record->profile, &profile);
		if (!profile || tallies[profile].items >= MAX_SAMPLE_ITEMS)
			continue;
		message = builder_new(reader->arena, &vernier__instance__descriptor);
		if (!message)
			return;
		message->duration_ns = record->duration_ns;
		message->truncated = record->truncated != 0;
		tallies[profile].instances++;
		tallies[profile].items++;
		entry->row = ++count;
		instances[count] = (struct instance){ message, profile, 0 };
	}
}

static void steps_count(struct reader *reader, struct instance *instances,
			struct sample_tally *tallies)
{
	vector_for_each(entry, &reader->entries[SEGMENT_STEP]) {
		const struct segment_step *record = entry->record;
		struct instance *instance;
		uint32_t row;

		reader->damaged |= !record->instance;
		reader_row(reader, SEGMENT_INSTANCE, record->instance, &row);
		if (!row)
			continue;
		instance = &instances[row];
		if (tallies[instance->profile].items >= MAX_SAMPLE_ITEMS ||
		    (record->op >= SEGMENT_OPS && !reader_damage(reader))) {
			instance->message->truncated = true;
			continue;
		}
		tallies[instance->profile].items++;
		instance->steps++;
		entry->row = row;
	}
}

static void step_add(struct reader *reader, const struct segment_step *record,
		     Vernier__Instance *instance)
{
	const struct call_name *name = call_name_find(reader, record->call & SEGMENT_CALL_ID);
	Vernier__Step *step = builder_new(reader->arena, &vernier__step__descriptor);
	uint32_t peer = record->peer;

	if (!step || !instance->steps)
		return;
	step->op = record->op;
	if (name)
		step->call = name->word;
	if (peer_resolve(reader, &peer))
		peer_use(reader, peer, &step->peer);
	reader_row(reader, SEGMENT_COMMUNICATOR, record->communicator, &step->communicator);
	step->bytes = record->bytes;
	step->offset_ns = record->offset_ns;
	step->duration_ns = record->duration_ns;
	instance->steps[instance->n_steps++] = step;
}

static void samples_build(struct reader *reader)
{
	Vernier__Snapshot *snapshot = reader->snapshot;
	struct sample_tally *tallies =
		arena_array(&reader->scratch, snapshot->n_pattern_profiles + 1, sizeof(*tallies));
	struct instance *instances = arena_array(
		&reader->scratch, reader->entries[SEGMENT_INSTANCE].count + 2, sizeof(*instances));

	if (!tallies || !instances)
		return;
	instances_count(reader, instances, tallies);
	steps_count(reader, instances, tallies);
	for (size_t i = 0; i < snapshot->n_pattern_profiles; i++)
		snapshot->pattern_profiles[i]->sample =
			arena_array(reader->arena, tallies[i + 1].instances, sizeof(void *));
	for (const struct instance *instance = instances + 1; instance->message; instance++) {
		Vernier__PatternProfile *profile =
			snapshot->pattern_profiles[instance->profile - 1];

		instance->message->steps =
			arena_array(reader->arena, instance->steps, sizeof(void *));
		if (profile->sample)
			profile->sample[profile->n_sample++] = instance->message;
	}
	vector_for_each(entry, &reader->entries[SEGMENT_STEP])
		if (entry->row)
			step_add(reader, entry->record, instances[entry->row].message);
}

void profiles_build(struct reader *reader)
{
	profiles_merge(reader);
	samples_build(reader);
}
