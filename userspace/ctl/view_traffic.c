// SPDX-License-Identifier: MIT
/* Traffic with each message once: totals, and tables by pair, rank, node, port and pattern. */
#include <string.h>

#include "ctl/view.h"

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

void view_totals(struct printer *printer, const struct summary *summary)
{
	const struct traffic *traffic = &summary->traffic;
	const char *sources[SOURCE_COUNT];
	size_t source_count = 0;

	for (size_t i = 1; i < SOURCE_COUNT; i++)
		if (summary->quality.sources[i].present)
			sources[source_count++] = source_words[i];
	print_field(printer, "seen_by", "Seen by", value_list(sources, source_count));
	layer_print_totals(printer, traffic, traffic_main_layer(traffic));
	print_list(printer, "layers", NULL);
	for (size_t layer = 0; layer < LAYER_COUNT; layer++) {
		if (!traffic->layers[layer].present && layer != traffic_main_layer(traffic))
			continue;
		print_object(printer, "", NULL);
		layer_print_totals(printer, traffic, layer);
		layer_describe(printer, traffic, layer);
		print_end(printer);
	}
	print_end(printer);
}

static struct value value_party(const struct catalog *catalog, party_id id,
				char text[PARTY_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[id];

	if (party->kind == PARTY_UNKNOWN)
		return value_null("unknown");
	if (party->kind == PARTY_RANK)
		return value_number(party->number);
	return value_text(party_format(catalog, id, text));
}

static struct value value_party_job(const struct catalog *catalog, const struct party *party)
{
	return value_text(party_has_job(party) ? catalog_job_id(catalog, party->job) : NULL);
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
	struct value values[] = {
		value_text(layer_word(layer)),
		value_party_job(catalog, own),
		value_name(catalog, own->world),
		value_party(catalog, pair->key.source, names[0]),
		value_party(catalog, pair->key.destination, names[1]),
		value_party_label(catalog, pair->key.source, own, labels[0]),
		value_party_label(catalog, pair->key.destination, own, labels[1]),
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

/* A row of tallies is its layer, at most this many values for its subject, and its amounts. */
#define SUBJECT_MAX_COLUMNS 6

/* The columns that name a tally's subject, and how to fill them. */
struct subject {
	struct column columns[SUBJECT_MAX_COLUMNS];
	void (*describe)(const struct catalog *catalog, const struct tally *tally,
			 struct value *values, char text[PARTY_TEXT_SIZE]);
};

static void rank_describe(const struct catalog *catalog, const struct tally *tally,
			  struct value *values, char text[PARTY_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[tally->key];
	uint32_t pid = catalog->processes.items[party->process].pid;

	values[0] = value_party_job(catalog, party);
	values[1] = value_name(catalog, party->world);
	values[2] = value_party(catalog, (party_id)tally->key, text);
	values[3] = value_name(catalog, party->host);
	values[4] = value_if(pid, value_number(pid));
	values[5] = value_count(tally->peer_count);
}

static void node_describe(const struct catalog *catalog, const struct tally *tally,
			  struct value *values, char text[PARTY_TEXT_SIZE])
{
	const struct party *party = &catalog->parties.items[tally->key];

	if (party->host || party->kind == PARTY_RANK)
		values[0] = party->host ? value_name(catalog, party->host) : value_null("unknown");
	else
		values[0] = value_party(catalog, (party_id)tally->key, text);
}

static void port_describe(const struct catalog *catalog, const struct tally *tally,
			  struct value *values, char text[PARTY_TEXT_SIZE])
{
	const struct port *port = &catalog->ports.items[tally->key];

	values[0] = value_name(catalog, port->host);
	values[1] = value_name(catalog, port->device);
	values[2] = value_if(port->number, value_number(port->number));
}

static void pattern_describe(const struct catalog *catalog, const struct tally *tally,
			     struct value *values, char text[PARTY_TEXT_SIZE])
{
	values[0] = tally->key ? value_name(catalog, (name_id)tally->key) : value_null("(none)");
}

static const struct subject subjects[] = {
	[GROUP_BY_RANK] = { { { "job", "JOB", 0 },
			      { "world", "WORLD", 0 },
			      { "rank", "RANK", 0 },
			      { "host", "HOST", COLUMN_OPTIONAL },
			      { "pid", "PID", COLUMN_RIGHT | COLUMN_OPTIONAL },
			      { "peers", "PEERS", COLUMN_RIGHT } },
			    rank_describe },
	[GROUP_BY_NODE] = { { { "node", "NODE", 0 } }, node_describe },
	[GROUP_BY_PORT] = { { { "host", "HOST", 0 },
			      { "device", "DEVICE", 0 },
			      { "port", "PORT", COLUMN_RIGHT } },
			    port_describe },
	[GROUP_BY_PATTERN] = { { { "pattern", "PATTERN", 0 } }, pattern_describe },
};

static const struct column amount_columns[] = {
	{ "messages", "SENT", COLUMN_RIGHT },
	{ "bytes", "BYTES", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ NULL, "SHARE", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "received_messages", "RECEIVED", COLUMN_RIGHT },
	{ "received_bytes", "BYTES", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "coverage", NULL, 0 },
	{ NULL, "NOTE", COLUMN_OPTIONAL },
};

static void tally_print_row(struct printer *printer, const struct summary *summary, size_t layer,
			    const struct subject *subject, const struct tally *tally)
{
	Vernier__Coverage sent = amount_coverage(tally->sent, tally->coverage);
	Vernier__Coverage received = amount_coverage(tally->received, tally->coverage);
	struct value values[1 + SUBJECT_MAX_COLUMNS + ARRAY_SIZE(amount_columns)] = { 0 };
	struct value amounts[ARRAY_SIZE(amount_columns)] = {
		value_observed(sent, value_count(tally->sent.count)),
		value_if(sent, value_bytes(tally->sent.sum)),
		value_if(sent, value_share(VALUE_SHARE, tally->sent.sum,
					   summary->traffic.layers[layer].total.sum)),
		value_observed(received, value_count(tally->received.count)),
		value_if(received, value_bytes(tally->received.sum)),
		value_coverage(sent ?: received),
		value_if_partial(sent ?: received),
	};
	char text[PARTY_TEXT_SIZE];

	values[0] = value_text(layer_word(layer));
	subject->describe(&summary->catalog, tally, &values[1], text);
	memcpy(&values[1 + SUBJECT_MAX_COLUMNS], amounts, sizeof(amounts));
	print_row(printer, values);
}

int view_tallies(struct printer *printer, const struct summary *summary, enum grouping grouping)
{
	struct column columns[1 + SUBJECT_MAX_COLUMNS + ARRAY_SIZE(amount_columns)] = {
		{ "layer", "LAYER", 0 }
	};
	int status = 0;

	memcpy(&columns[1], subjects[grouping].columns, sizeof(subjects[grouping].columns));
	memcpy(&columns[1 + SUBJECT_MAX_COLUMNS], amount_columns, sizeof(amount_columns));
	if (grouping == GROUP_BY_RANK && summary->catalog.jobs.jobs.count == 1)
		columns[1].title = NULL;
	if (grouping == GROUP_BY_RANK && !summary->catalog.several_worlds)
		columns[2].title = NULL;
	print_table(printer, &(struct table){ .key = "rows",
					      .title = "",
					      TABLE_COLUMNS(columns),
					      .empty = NO_MESSAGES });
	for (Vernier__Layer layer = 0; !status && layer < LAYER_COUNT; layer++) {
		tally_rows rows = { 0 };

		status = rows_by_group(&rows, &summary->traffic, layer, grouping);
		print_table_section(printer);
		vector_for_each(tally, &rows)
			if (!print_row_skipped(printer))
				tally_print_row(printer, summary, layer, &subjects[grouping],
						tally);
		vector_free(&rows);
	}
	print_table_end(printer);
	return status;
}
