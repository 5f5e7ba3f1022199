// SPDX-License-Identifier: MIT
#include "analysis/anonymize.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>

#include "analysis/anonymize_rules.h"
#include "analysis/header.h"
#include "analysis/jobs.h"
#include "analysis/names.h"
#include "analysis/order.h"
#include "analysis/salvage.h"

/* January 2004. Every width of a timeline's windows divides it, so they stay aligned. */
#define ORIGIN_NS (NS_PER_SECOND << 30)
#define LAST_UNICAST_LID 0xbfff
#define MAX_LMC 7
#define GID_BYTES 16

struct alias_key {
	uint64_t series; /* a name_id */
	uint64_t value[2];
};

struct alias {
	struct alias_key key;
	uint64_t number;
	char *text; /* of a name */
};

struct field_rule {
	struct {
		const ProtobufCFieldDescriptor *descriptor;
	} key;
	const struct anonymize_rule *rule;
	name_id series;
};

struct turn {
	size_t stream;
	uint64_t order;
};

struct anonymizer {
	struct names names;
	struct map aliases;
	struct map counts; /* of aliases too: the last number of each series */
	struct map rules;
	struct arena texts;
	struct arena *arena; /* of the snapshot in hand */
	uint64_t start_ns;
	uint64_t widest_ns;
	bool failed;
};

/* NULL when out of memory. A new one has no number yet. */
static struct alias *alias_get(struct anonymizer *anonymizer, struct map *map, struct alias_key key)
{
	struct alias *alias = map_insert(map, &key, NULL);

	anonymizer->failed |= !alias;
	return alias;
}

static uint64_t series_next(struct anonymizer *anonymizer, name_id series)
{
	struct alias *count =
		alias_get(anonymizer, &anonymizer->counts, (struct alias_key){ series, { 0 } });

	return count ? ++count->number : 0;
}

static uint64_t number_of(struct anonymizer *anonymizer, name_id series, uint64_t low,
			  uint64_t high)
{
	struct alias *alias;

	if (!low && !high)
		return 0;
	alias = alias_get(anonymizer, &anonymizer->aliases,
			  (struct alias_key){ series, { low, high } });
	if (alias && !alias->number)
		alias->number = series_next(anonymizer, series);
	return alias ? alias->number : 0;
}

static char *name_of(struct anonymizer *anonymizer, const struct field_rule *field, char *text)
{
	const struct alias_key key = { field->series, { names_add(&anonymizer->names, text) } };
	struct alias *alias = *text ? alias_get(anonymizer, &anonymizer->aliases, key) : NULL;
	char name[64];

	if (alias && !alias->text) {
		if (!anonymize_text_is_public(field->rule, text)) {
			snprintf(name, sizeof(name), "%s%llu", field->rule->series,
				 (unsigned long long)series_next(anonymizer, field->series));
			text = name;
		}
		alias->text = arena_string(&anonymizer->texts, text);
	}
	return alias && alias->text ? alias->text : "";
}

/* Into fd00::/8, which is for private use. */
static void gid_replace(struct anonymizer *anonymizer, name_id series, ProtobufCBinaryData *gid)
{
	uint64_t halves[2] = { 0 }, number;

	if (gid->len == GID_BYTES)
		memcpy(halves, gid->data, GID_BYTES);
	number = number_of(anonymizer, series, halves[0], halves[1]);
	gid->data = arena_array(anonymizer->arena, GID_BYTES, 1);
	gid->len = gid->data && gid->len == GID_BYTES ? GID_BYTES : 0;
	for (size_t i = gid->len; number && i > 1; number >>= 8) {
		gid->data[0] = 0xfd;
		gid->data[--i] = (uint8_t)number;
	}
}

static uint64_t number_treat(struct anonymizer *anonymizer, const struct field_rule *field,
			     uint64_t value)
{
	switch (field->rule->treatment) {
	case TREAT_TIME:
		if (!value)
			return 0;
		return value + ORIGIN_NS > anonymizer->start_ns ?
			       value + ORIGIN_NS - anonymizer->start_ns :
			       1;
	case TREAT_LID:
		return value > LAST_UNICAST_LID ? 0 :
						  number_of(anonymizer, field->series, value, 0);
	default:
		return number_of(anonymizer, field->series, value, 0);
	}
}

static size_t field_size(const ProtobufCFieldDescriptor *field)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_BYTES:
		return sizeof(ProtobufCBinaryData);
	case PROTOBUF_C_TYPE_STRING:
	case PROTOBUF_C_TYPE_MESSAGE:
		return sizeof(void *);
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
	case PROTOBUF_C_TYPE_SFIXED64:
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_FIXED64:
	case PROTOBUF_C_TYPE_DOUBLE:
		return sizeof(uint64_t);
	default:
		return sizeof(uint32_t);
	}
}

static void message_treat(struct anonymizer *anonymizer, ProtobufCMessage *message);

static void item_treat(struct anonymizer *anonymizer, const struct field_rule *field, void *item)
{
	ProtobufCType type = field->key.descriptor->type;

	if (type == PROTOBUF_C_TYPE_MESSAGE)
		message_treat(anonymizer, *(ProtobufCMessage **)item);
	else if (type == PROTOBUF_C_TYPE_STRING)
		*(char **)item = name_of(anonymizer, field, *(char **)item);
	else if (type == PROTOBUF_C_TYPE_BYTES)
		gid_replace(anonymizer, field->series, item);
	else if (field_size(field->key.descriptor) == sizeof(uint64_t))
		*(uint64_t *)item = number_treat(anonymizer, field, *(uint64_t *)item);
	else
		*(uint32_t *)item = (uint32_t)number_treat(anonymizer, field, *(uint32_t *)item);
}

static struct field_rule field_rule_get(struct anonymizer *anonymizer,
					const ProtobufCMessageDescriptor *message,
					const ProtobufCFieldDescriptor *field)
{
	bool added;
	struct field_rule *entry = map_insert(&anonymizer->rules, &field, &added);

	anonymizer->failed |= !entry;
	if (entry && added) {
		entry->rule = anonymize_rule_find(message, field->name);
		if (entry->rule && entry->rule->series)
			entry->series = names_add(&anonymizer->names, entry->rule->series);
	}
	return entry ? *entry : (struct field_rule){ .key = { field } };
}

/* No message of vernier.proto contains itself, so this goes only a few levels deep. */
static void message_treat(struct anonymizer *anonymizer, ProtobufCMessage *message)
{
	if (!message)
		return;
	message->n_unknown_fields = 0;
	for (unsigned int i = 0; i < message->descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
		const struct field_rule rule =
			field_rule_get(anonymizer, message->descriptor, field);
		bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
		size_t one = 1, size = field_size(field);
		size_t *count = repeated ? (size_t *)((char *)message + field->quantifier_offset) :
					   &one;
		char *items = (char *)message + field->offset;

		if (!rule.rule && repeated)
			*count = 0;
		else if (!rule.rule && field->type == PROTOBUF_C_TYPE_STRING)
			*(char **)items = "";
		else if (!rule.rule)
			memset(items, 0, size);
		else if (rule.rule->treatment != TREAT_KEEP ||
			 field->type == PROTOBUF_C_TYPE_MESSAGE)
			for (size_t j = 0; j < *count; j++)
				item_treat(anonymizer, &rule,
					   (repeated ? *(char **)items : items) + j * size);
	}
}

static int stream_add(struct anonymizer *anonymizer, Vernier__Snapshot *snapshot,
		      struct dump *anonymous, struct error *error)
{
	Vernier__Header *header = snapshot->header;
	bool library = header_is_library(header), mark = salvage_is_mark(header);
	uint8_t id[DUMP_STREAM_ID_SIZE];

	if (getrandom(id, sizeof(id), 0) != sizeof(id))
		return error_system(error, -errno, "cannot make a random id");
	message_treat(anonymizer, &snapshot->base);
	header->stream_id = (ProtobufCBinaryData){ sizeof(id), id };
	header->sequence = 1;
	header->anonymized = true;
	/* Readers go by these two. */
	header->recorder = library ? "libvernier" : "vernier";
	if (mark) {
		header->labels[0]->base.n_unknown_fields = 0;
		header->labels[0]->value = "";
		header->n_labels = 1;
	}
	if (anonymizer->failed || anonymizer->names.failed || anonymizer->texts.failed ||
	    anonymizer->arena->failed)
		return error_no_memory(error);
	return dump_add(anonymous, snapshot, error);
}

static void survey_timeline(struct anonymizer *anonymizer, const Vernier__Timeline *timeline)
{
	if (timeline && timeline->width_ns && ORIGIN_NS % timeline->width_ns == 0)
		anonymizer->widest_ns = max_u64(anonymizer->widest_ns, timeline->width_ns);
}

/* All the LIDs of one port become one, as its LMC is dropped. */
static void survey_port(struct anonymizer *anonymizer, const Vernier__Port *port)
{
	name_id series = names_add(&anonymizer->names, "lid");
	uint32_t count =
		port->lid && port->lid <= LAST_UNICAST_LID ? 1U << min_u64(port->lmc, MAX_LMC) : 0;
	uint64_t number = count ? number_of(anonymizer, series, port->lid, 0) : 0;

	for (uint32_t i = 1; i < count; i++) {
		struct alias *alias = alias_get(anonymizer, &anonymizer->aliases,
						(struct alias_key){ series, { port->lid + i } });

		if (alias && !alias->number)
			alias->number = number;
	}
}

/* Returns its lowest rank. */
static uint32_t survey_stream(struct anonymizer *anonymizer, const Vernier__Snapshot *snapshot)
{
	uint32_t lowest = UINT32_MAX;

	if (snapshot->header->start_ns)
		anonymizer->start_ns = min_u64(anonymizer->start_ns, snapshot->header->start_ns);
	for (size_t i = 0; i < snapshot->n_timelines; i++)
		survey_timeline(anonymizer, snapshot->timelines[i]);
	for (size_t i = 0; i < snapshot->n_counters; i++)
		survey_timeline(anonymizer, snapshot->counters[i]->timeline);
	for (size_t i = 0; i < snapshot->n_ports; i++)
		survey_port(anonymizer, snapshot->ports[i]);
	for (size_t i = 0; i < snapshot->n_processes; i++)
		if (snapshot->processes[i]->rank_known)
			lowest = (uint32_t)min_u64(lowest, snapshot->processes[i]->rank);
	return lowest;
}

static int turn_compare(const void *a, const void *b)
{
	return compare_u64(((const struct turn *)a)->order, ((const struct turn *)b)->order);
}

/* Streams take their turns by job and rank, so that host1 is where rank 0 ran. */
static int survey_dump(struct anonymizer *anonymizer, const struct dump *dump, struct turn *turns,
		       struct error *error)
{
	struct job_list jobs = { 0 };
	int status = job_list_build(&jobs, dump) ? error_no_memory(error) : 0;

	for (size_t i = 0; !status && i < dump_stream_count(dump); i++) {
		Vernier__Snapshot *snapshot;

		status = dump_decode(dump, i, anonymizer->arena, &snapshot, error);
		if (!status)
			turns[i] = (struct turn){ i, (uint64_t)jobs.job_of_stream[i] << 32 |
							     survey_stream(anonymizer, snapshot) };
		arena_free(anonymizer->arena);
	}
	job_list_free(&jobs);
	qsort(turns, dump_stream_count(dump), sizeof(*turns), turn_compare);
	if (anonymizer->start_ns == UINT64_MAX)
		anonymizer->start_ns = 0;
	anonymizer->start_ns -= anonymizer->start_ns % anonymizer->widest_ns;
	return status;
}

int anonymize_dump(struct dump *anonymous, const struct dump *dump, struct error *error)
{
	struct turn *turns = calloc(dump_stream_count(dump) + 1, sizeof(*turns));
	struct arena arena = { 0 };
	struct anonymizer anonymizer = { .aliases = MAP_OF(struct alias),
					 .counts = MAP_OF(struct alias),
					 .rules = MAP_OF(struct field_rule),
					 .arena = &arena,
					 .start_ns = UINT64_MAX,
					 .widest_ns = NS_PER_SECOND };
	int status;

	if (!turns)
		return error_no_memory(error);
	status = survey_dump(&anonymizer, dump, turns, error);
	for (size_t i = 0; !status && i < dump_stream_count(dump); i++) {
		Vernier__Snapshot *snapshot;

		status = dump_decode(dump, turns[i].stream, &arena, &snapshot, error);
		status = status ?: stream_add(&anonymizer, snapshot, anonymous, error);
		arena_free(&arena);
	}
	free(turns);
	names_free(&anonymizer.names);
	map_free(&anonymizer.aliases);
	map_free(&anonymizer.counts);
	map_free(&anonymizer.rules);
	arena_free(&anonymizer.texts);
	return status;
}
