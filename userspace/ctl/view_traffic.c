// SPDX-License-Identifier: MIT
/* Traffic with each message once: totals, and the table of pairs. */
#include <string.h>

#include "ctl/view.h"

#define COLLECTIVES_NAMED 3

static void layer_print_totals(struct printer *printer, const struct traffic *traffic, size_t layer)
{
	const struct layer_traffic *totals = &traffic->layers[layer];

	print_field(printer, "layer", NULL, value_text(layer_word(layer)));
	print_field(printer, "messages", NULL,
		    value_if(totals->observed, value_count(totals->total.count)));
	print_field(printer, "bytes", NULL,
		    value_if(totals->observed, value_bytes(totals->total.sum)));
}

static void layer_describe(struct printer *printer, const struct traffic *traffic, size_t layer)
{
	const struct layer_traffic *totals = &traffic->layers[layer];
	char text[VALUE_TEXT_SIZE];

	if (totals->observed)
		snprintf(text, sizeof(text), "%s: %.32s message%s, %.32s", layer_word(layer),
			 value_string(value_count(totals->total.count)),
			 plural(totals->total.count), value_string(value_bytes(totals->total.sum)));
	else
		snprintf(text, sizeof(text), "%s: " NOT_OBSERVED, layer_word(layer));
	print_field(printer, NULL, "Traffic",
		    value_styled(totals->observed ? STYLE_PLAIN : STYLE_WARNING, value_text(text)));
}

/* The kind of collective with the most calls that comes after @previous, or NULL. */
static const struct operation *collective_next(const struct operations *operations,
					       const struct operation *previous)
{
	const struct operation *best = NULL;

	vector_for_each(operation, operations) {
		uint64_t calls = operation->total.count;

		if (previous && (calls > previous->total.count ||
				 (calls == previous->total.count && operation <= previous)))
			continue;
		if (operation->key.call && (!best || calls > best->total.count))
			best = operation;
	}
	return best;
}

/* For text: the part of a layer's traffic that pairs may not show. */
static void layer_describe_collectives(struct printer *printer, const struct traffic *traffic,
				       size_t layer)
{
	const struct operations *operations = &traffic->layers[layer].operations;
	const struct operation *kind = collective_next(operations, NULL);
	char text[VALUE_TEXT_SIZE], *next = text;
	struct bucket total = { 0 };

	if (!kind)
		return;
	vector_for_each(collective, &traffic->layers[layer].collectives)
		bucket_add(&total, collective->total);
	next += sprintf(next, "%.32s of those, %.32s:", value_string(value_count(total.count)),
			value_string(value_bytes(total.sum)));
	for (int i = 0; kind && i < COLLECTIVES_NAMED;
	     i++, kind = collective_next(operations, kind))
		next += sprintf(next, "%s %.64s %.32s", i ? "," : "",
				catalog_text(traffic->catalog, kind->key.call),
				value_string(value_count(kind->total.count)));
	stpcpy(next, kind ? ", ..." : "");
	print_field(printer, NULL, "Collectives", value_text(text));
}

static const char *party_spent_format(const struct catalog *catalog,
				      const struct party_spent *entry, char text[VALUE_TEXT_SIZE])
{
	char name[PARTY_TEXT_SIZE];

	snprintf(text, VALUE_TEXT_SIZE, "%.32s on %s%.159s",
		 value_string(value_spent(entry->spent)),
		 catalog->parties.items[entry->party].kind == PARTY_RANK ? "rank " : "",
		 party_format(catalog, entry->party, name));
	return text;
}

static void layer_print_spent(struct printer *printer, const struct traffic *traffic, size_t layer)
{
	const struct layer_spent *spent = &traffic->layers[layer].spent;
	char text[VALUE_TEXT_SIZE], least[VALUE_TEXT_SIZE], most[VALUE_TEXT_SIZE];
	const char *share = value_string(value_spent(spent->total));
	bool known = spent->total.elapsed_ns;
	int length;

	print_field(printer, "communication_ns", NULL,
		    value_if(known, value_duration(spent->total.communication_ns)));
	print_field(printer, "communication_share", NULL, value_spent(spent->total));
	print_field(printer, "communication_estimated", NULL,
		    value_if(known, value_bool(spent->estimated)));
	if (!known)
		return;
	length = sprintf(text, "%s%.32s of the time",
			 spent->estimated && *share != '<' ? "about " : "", share);
	if (spent->least.party != spent->most.party)
		sprintf(text + length, ", from %.200s to %.200s",
			party_spent_format(traffic->catalog, &spent->least, least),
			party_spent_format(traffic->catalog, &spent->most, most));
	print_field(printer, NULL, layer == VERNIER__LAYER__LAYER_MPI ? "In MPI" : "In SHMEM",
		    value_text(text));
}

void view_totals(struct printer *printer, const struct summary *summary)
{
	const struct traffic *traffic = &summary->traffic;
	const char *sources[SOURCE_COUNT];
	size_t source_count = 0;

	for (size_t i = 1; i < SOURCE_COUNT; i++)
		if (summary->quality.sources[i].present)
			sources[source_count++] = source_words[i];
	view_rank_count(printer, summary);
	print_field(printer, "seen_by", "Seen by", value_list(sources, source_count));
	layer_print_totals(printer, traffic, traffic_main_layer(traffic));
	print_list(printer, "layers", NULL);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		if (!traffic->layers[layer].present && layer != traffic_main_layer(traffic))
			continue;
		print_object(printer, "", NULL);
		layer_print_totals(printer, traffic, layer);
		layer_describe(printer, traffic, layer);
		layer_describe_collectives(printer, traffic, layer);
		layer_print_spent(printer, traffic, layer);
		print_end(printer);
	}
	print_end(printer);
}

struct value value_party(const struct catalog *catalog, party_id id, char text[PARTY_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[id];

	if (party->kind == PARTY_UNKNOWN)
		return value_null("unknown");
	if (party->kind == PARTY_RANK)
		return value_number(party->number);
	return value_text(party_format(catalog, id, text));
}

/* For text: " (node1)" after a rank, and its job and world where they are not @beside's. */
static struct value value_party_label(const struct catalog *catalog, party_id id,
				      const struct party *beside, char text[VALUE_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[id];
	char name[PARTY_TEXT_SIZE];
	char *next = text + sprintf(text, "%.159s", party_format(catalog, id, name));

	if (party->kind == PARTY_RANK && party->host)
		next += sprintf(next, " (%.64s)", catalog_text(catalog, party->host));
	if (party_has_job(party) && party->job != beside->job)
		next += sprintf(next, " of job %.128s", catalog_job_id(catalog, party->job));
	if (party->world && party->world != beside->world && catalog->several_worlds)
		sprintf(next, " in %.128s", catalog_text(catalog, party->world));
	return value_text(text);
}

static void pair_print_row(struct printer *printer, const struct summary *summary, size_t layer,
			   const struct flow *pair)
{
	const struct catalog *catalog = &summary->catalog;
	const struct party *source = &catalog->parties.items[pair->key.source];
	const struct party *destination = &catalog->parties.items[pair->key.destination];
	const struct party *own = party_has_job(source) ? source : destination;
	Vernier__Coverage coverage = amount_coverage(pair->sent, pair->coverage);
	char names[2][PARTY_TEXT_SIZE], labels[2][VALUE_TEXT_SIZE];
	bool text = !printer->json;
	struct value values[] = {
		value_text(layer_word(layer)),
		value_party_job(catalog, own),
		value_name(catalog, own->world),
		value_party(catalog, pair->key.source, names[0]),
		value_party(catalog, pair->key.destination, names[1]),
		text ? value_party_label(catalog, pair->key.source, own, labels[0]) :
		       value_null(NULL),
		text ? value_party_label(catalog, pair->key.destination, own, labels[1]) :
		       value_null(NULL),
		value_observed(coverage, value_count(pair->sent.count)),
		value_if(coverage, value_bytes(pair->sent.sum)),
		value_if(pair->sent.count, value_bytes(pair->sent.sum / (pair->sent.count ?: 1))),
		value_if(coverage, value_share(VALUE_SHARE, pair->sent.sum,
					       summary->traffic.layers[layer].total.sum)),
		value_name(catalog, source->host),
		value_name(catalog, destination->host),
		value_party_job(catalog, destination),
		value_name(catalog, destination->world),
		value_coverage(coverage),
		value_if_partial(coverage),
	};

	print_row(printer, values);
}

static void pairs_print(struct printer *printer, const struct summary *summary, const char *key,
			const char *title, const pair_rows *rows)
{
	const struct column columns[] = {
		{ "layer", "LAYER", 0 },
		{ "job", summary->catalog.jobs.jobs.count > 1 ? "JOB" : NULL, 0 },
		{ "world", summary->catalog.several_worlds ? "WORLD" : NULL, 0 },
		{ "src", NULL, 0 },
		{ "dst", NULL, 0 },
		{ NULL, "FROM", 0 },
		{ NULL, "TO", 0 },
		{ "messages", "MESSAGES", COLUMN_RIGHT },
		{ "bytes", "BYTES", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ NULL, "MEAN", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ NULL, "SHARE", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "src_host", NULL, 0 },
		{ "dst_host", NULL, 0 },
		{ "dst_job", NULL, 0 },
		{ "dst_world", NULL, 0 },
		{ "coverage", NULL, 0 },
		{ NULL, "NOTE", COLUMN_OPTIONAL },
	};

	print_table(printer, &(struct table){ .key = key,
					      .title = title,
					      TABLE_COLUMNS(columns),
					      .empty = *title ? NULL : NO_MESSAGES });
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		print_table_section(printer);
		vector_for_each(pair, &rows[layer])
			if (!print_row_skipped(printer))
				pair_print_row(printer, summary, layer, *pair);
	}
	print_table_end(printer);
}

int view_pairs(struct printer *printer, struct summary *summary, const char *key, const char *title,
	       bool with_matrix)
{
	pair_rows rows[LAYER_COUNT] = { 0 };
	int status = 0;

	for (Vernier__Layer layer = 0; !status && layer < LAYER_COUNT; layer++) {
		status = rows_by_pair(&rows[layer], &summary->traffic, layer, printer->top);
		if (!status && with_matrix && !printer->json)
			status = view_matrix(printer, &summary->catalog, &rows[layer], layer);
	}
	if (!status)
		pairs_print(printer, summary, key, title, rows);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++)
		vector_free(&rows[layer]);
	return status;
}
