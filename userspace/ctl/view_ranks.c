// SPDX-License-Identifier: MIT
/* Sets of ranks: worlds, communicators, and the collectives on those. */
#include <string.h>

#include "ctl/view.h"

/* Text cuts a longer list of ranks short, unless --top 0 asks for all. */
#define LIST_COLUMNS 36

static const char *list_abridge(struct printer *printer, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	const char *cut, *tail;
	char *brief;

	printer->out_of_memory |= !text;
	if (length <= LIST_COLUMNS)
		return text ?: "";
	cut = memrchr(text, ',', LIST_COLUMNS * 2 / 3);
	tail = strrchr(text, ',');
	brief = arena_array(&printer->arena, length + sizeof(",..."), 1);
	if (!cut || cut == tail || !brief)
		return text;
	sprintf(brief, "%.*s,...%s", (int)(cut - text), text, tail);
	return brief;
}

static struct value value_rank_list(struct printer *printer, const char *text)
{
	return value_text(text && (printer->json || !printer->top) ? text :
								     list_abridge(printer, text));
}

const char *ranks_abridged(struct printer *printer, const rank_ranges *ranks)
{
	return list_abridge(printer, ranges_format(ranks, &printer->arena));
}

struct value value_ranks(struct printer *printer, const rank_ranges *ranks)
{
	return value_rank_list(printer, ranges_format(ranks, &printer->arena));
}

struct value value_members(struct printer *printer, const struct catalog *catalog,
			   communicator_id id)
{
	const struct communicator *communicator = communicators_get(&catalog->communicators, id);

	return value_rank_list(printer, communicator_format_members(communicator, &printer->arena));
}

struct value value_communicator(struct printer *printer, const struct catalog *catalog,
				communicator_id id, char text[VALUE_TEXT_SIZE])
{
	name_id name = communicators_get(&catalog->communicators, id)->name;

	if (!id || printer->json)
		return value_null(NULL);
	snprintf(text, VALUE_TEXT_SIZE, "%.64s%s[%.400s]", catalog_text(catalog, name),
		 name ? " " : "", value_string(value_members(printer, catalog, id)));
	return value_text(text);
}

static void world_print_row(struct printer *printer, const struct catalog *catalog,
			    const struct world *world)
{
	struct value values[] = {
		WORLD_VALUES(catalog, world->job, world->name),
		value_if(world->size, value_count(world->size)),
		value_count(ranges_count(&world->rolls[ROLL_RECORDED])),
		value_ranks(printer, &world->rolls[ROLL_MISSING]),
		value_ranks(printer, &world->rolls[ROLL_KILLED]),
		value_ranks(printer, &world->rolls[ROLL_ABORTED]),
		value_ranks(printer, &world->rolls[ROLL_PAUSED]),
	};

	print_row(printer, values);
}

void view_worlds(struct printer *printer, const struct summary *summary)
{
	const struct column columns[] = {
		WORLD_COLUMNS(&summary->catalog),	  { "size", "RANKS", COLUMN_RIGHT },
		{ "recorded", "RECORDED", COLUMN_RIGHT }, { "missing", "MISSING", COLUMN_OPTIONAL },
		{ "killed", "KILLED", COLUMN_OPTIONAL },  { "aborted", "ABORTED", COLUMN_OPTIONAL },
		{ "paused", "PAUSED", COLUMN_OPTIONAL },
	};

	print_table(printer,
		    &(struct table){ .key = "worlds",
				     .title = summary->worlds.count > 1 ? "Launches" : NULL,
				     TABLE_COLUMNS(columns) });
	vector_for_each(world, &summary->worlds)
		if (!print_row_skipped(printer))
			world_print_row(printer, &summary->catalog, world);
	print_table_end(printer);
}

void view_rank_count(struct printer *printer, const struct summary *summary)
{
	uint64_t recorded = 0, missing = 0;
	char text[VALUE_TEXT_SIZE], *next = text;

	if (!summary->worlds.count)
		return;
	vector_for_each(world, &summary->worlds) {
		recorded += ranges_count(&world->rolls[ROLL_RECORDED]);
		missing += ranges_count(&world->rolls[ROLL_MISSING]);
	}
	next += sprintf(next, "%.32s", value_string(value_count(recorded)));
	if (missing)
		next += sprintf(next, " of %.32s", value_string(value_count(recorded + missing)));
	if (summary->worlds.count > 1)
		sprintf(next, ", in %.32s launches",
			value_string(value_count(summary->worlds.count)));
	print_field(printer, NULL, "Ranks",
		    value_styled(missing ? STYLE_WARNING : STYLE_PLAIN, value_text(text)));
}

static void collective_print_row(struct printer *printer, const struct catalog *catalog,
				 size_t layer, const struct operation *collective)
{
	communicator_id id = collective->key.communicator;
	const struct communicator *communicator = communicators_get(&catalog->communicators, id);
	char label[VALUE_TEXT_SIZE], root[PARTY_TEXT_SIZE];
	struct value values[] = {
		value_text(layer_word(layer)),
		value_text(id ? catalog_job_id(catalog, communicator->job) : NULL),
		value_name(catalog, communicator->world),
		value_name(catalog, collective->key.call),
		COMMUNICATOR_VALUES(printer, catalog, id, label),
		value_if(id, value_count(communicator->size)),
		value_if(collective->key.root, value_party(catalog, collective->key.root, root)),
		value_count(collective->total.count),
		value_bytes(collective->total.sum),
		value_mean(VALUE_BYTES, collective->total),
		value_mean(VALUE_DURATION, collective->duration),
	};

	print_row(printer, values);
}

void view_collectives(struct printer *printer, const struct summary *summary, const char *key,
		      const char *title)
{
	const struct column columns[] = {
		{ "layer", "LAYER", 0 },
		WORLD_COLUMNS(&summary->catalog),
		{ "call", "CALL", 0 },
		COMMUNICATOR_COLUMNS,
		{ "size", NULL, 0 },
		{ "root", "ROOT", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "messages", "CALLS", COLUMN_RIGHT },
		{ "bytes", "BYTES", COLUMN_RIGHT },
		{ NULL, "MEAN", COLUMN_RIGHT },
		{ "mean_duration_ns", "MEAN TIME", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};

	print_table(printer,
		    &(struct table){ .key = key,
				     .title = title,
				     TABLE_COLUMNS(columns),
				     .empty = *title ? NULL : "No collectives were observed." });
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		print_table_section(printer);
		vector_for_each(collective, &summary->traffic.layers[layer].collectives)
			if (!print_row_skipped(printer))
				collective_print_row(printer, &summary->catalog, layer, collective);
	}
	print_table_end(printer);
}
