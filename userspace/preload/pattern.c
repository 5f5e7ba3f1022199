// SPDX-License-Identifier: MIT
/* Patterns by name. Each thread remembers those that it has met, and locks only for a new one. */
#include <stdlib.h>

#include "preload/lock.h"
#include "preload/process_private.h"
#include "preload/recorder_private.h"

/* Keyed by a hash of parent and name; where two hashes are equal, the later takes the next. */
struct pattern_entry {
	uint64_t key;
	struct pattern *pattern;
	struct phase *phase; /* in a thread's map alone */
};

struct name_entry {
	uint64_t key;
};

static struct {
	struct lock lock;
	struct map all;
	struct map names;
} patterns = {
	.lock = LOCK_INITIALIZER,
	.all = { .key_size = sizeof(uint64_t), .entry_size = sizeof(struct pattern_entry) },
	.names = { .key_size = sizeof(uint64_t), .entry_size = sizeof(struct name_entry) },
};

struct pattern_name {
	const struct pattern *parent;
	const char *text;
	size_t length;
};

void phases_init(struct recorder_state *state)
{
	state->phases = MAP_OF(struct pattern_entry);
}

/* The entry of @name or, with @key set to where it belongs, NULL. */
static struct pattern_entry *entry_find(const struct map *map, const struct pattern_name *name,
					uint64_t *key)
{
	struct pattern_entry *entry;

	*key = map_hash_bytes((uintptr_t)name->parent, name->text, name->length);
	for (; (entry = map_find(map, key)); ++*key)
		if (entry->pattern->parent == name->parent &&
		    entry->pattern->name_bytes == name->length &&
		    !memcmp(entry->pattern->name, name->text, name->length))
			break;
	return entry;
}

static void limit_passed(const char *detail)
{
	process_warn_once("%s; such patterns count for the one around them", detail);
	process_add_blind_spot(VERNIER__LAYER__LAYER_UNKNOWN,
			       VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_LIMIT, detail);
}

static bool buckets_same(const struct buckets *a, const struct buckets *b)
{
	return a->scale == b->scale && a->edge_count == b->edge_count &&
	       !memcmp(a->edges, b->edges, a->edge_count * sizeof(a->edges[0]));
}

static void pattern_configure(struct pattern *pattern)
{
	const struct config *config = process_config();
	const struct config_pattern *section = config_find_pattern(config, pattern->name);

	pattern->recorded = !section || section->record;
	pattern->timing = section ? section->timing : config->timing;
	pattern->dimensions = section ? section->dimensions : config->dimensions;
	pattern->sample_instances = section ? section->sample_instances : config->sample_instances;
	pattern->sample_steps = section ? section->sample_steps : config->sample_steps;
	pattern->size_buckets = &config->size_buckets;
	if (section && !buckets_same(&section->size_buckets, &config->size_buckets))
		pattern->size_buckets = &section->size_buckets;
}

static uint32_t pattern_record(const struct pattern *pattern)
{
	union {
		struct segment_pattern record;
		char room[sizeof(struct segment_pattern) + PATTERN_MAX_NAME_BYTES + 1];
	} draft = { .record.parent = pattern->parent ? pattern->parent->reference : 0 };

	if (pattern->size_buckets != &process_config()->size_buckets) {
		draft.record.size_buckets = process_add_buckets(pattern->size_buckets);
		if (!draft.record.size_buckets)
			return 0;
	}
	memcpy(draft.room + offsetof(struct segment_pattern, name), pattern->name,
	       pattern->name_bytes + 1);
	return process_add(SEGMENT_PATTERN, &draft, sizeof(draft.record) + pattern->name_bytes + 1);
}

static struct pattern *pattern_new(const struct pattern_name *name)
{
	struct pattern *pattern = calloc(1, sizeof(*pattern) + name->length + 1);

	if (!pattern)
		return NULL;
	pattern->parent = name->parent;
	pattern->name_bytes = name->length;
	memcpy(pattern->name, name->text, name->length);
	pattern_configure(pattern);
	if (!pattern->recorded)
		return pattern;
	pattern->reference = pattern_record(pattern);
	if (pattern->reference)
		return pattern;
	free(pattern);
	return NULL;
}

static bool name_admit(const struct pattern_name *name)
{
	uint64_t key = map_hash_bytes(0, name->text, name->length);

	return map_find(&patterns.names, &key) || (patterns.names.count < PATTERN_MAX_NAMES &&
						   map_insert(&patterns.names, &key, NULL));
}

static struct pattern *pattern_intern(const struct pattern_name *name)
{
	uint64_t key;
	struct pattern_entry *entry = entry_find(&patterns.all, name, &key);
	struct pattern *pattern;

	if (entry)
		return entry->pattern;
	if (!name_admit(name)) {
		limit_passed("the program has more than 4096 pattern names");
		return NULL;
	}
	pattern = pattern_new(name);
	entry = pattern ? map_insert(&patterns.all, &key, NULL) : NULL;
	if (!entry) {
		free(pattern);
		limit_passed("there is no room for another pattern");
		return NULL;
	}
	entry->pattern = pattern;
	return pattern;
}

static struct phase *phase_new(struct recorder_state *state, const struct pattern_name *name,
			       uint64_t key)
{
	struct pattern *pattern = pattern_intern(name);
	struct phase *phase = pattern ? calloc(1, sizeof(*phase)) : NULL;
	struct pattern_entry *entry = phase ? map_insert(&state->phases, &key, NULL) : NULL;

	if (!entry) {
		free(phase);
		return NULL;
	}
	entry->pattern = phase->pattern = pattern;
	entry->phase = phase;
	return phase;
}

struct phase *phase_find(struct recorder_state *state, const char *text, size_t length)
{
	struct pattern_name name = { state->recorder.pattern, text, length };
	const struct pattern_entry *entry;
	struct phase *phase;
	uint64_t key;

	if (length > PATTERN_MAX_NAME_BYTES || state->depth > PATTERN_MAX_DEPTH) {
		limit_passed(length > PATTERN_MAX_NAME_BYTES ?
				     "a pattern's name is longer than 255 bytes" :
				     "patterns nest more than 32 deep");
		return NULL;
	}
	entry = entry_find(&state->phases, &name, &key);
	if (likely(entry))
		return entry->phase;
	lock_take(&patterns.lock);
	phase = phase_new(state, &name, key);
	lock_release(&patterns.lock);
	return phase;
}
