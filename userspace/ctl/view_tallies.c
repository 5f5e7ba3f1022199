// SPDX-License-Identifier: MIT
/* What each rank, node, port and pattern sent and received. */
#include <string.h>

#include "ctl/view.h"

/* A row of tallies is its layer, at most this many values for its subject, and its amounts. */
#define SUBJECT_MAX_COLUMNS 7
#define RANK_PEERS_COLUMN 5

/* The columns that name a tally's subject, and how to fill them. */
struct subject {
	struct column columns[SUBJECT_MAX_COLUMNS];
	void (*describe)(const struct traffic *traffic, const struct tally *tally,
			 struct value *values, char text[VALUE_TEXT_SIZE]);
};

static void rank_describe(const struct traffic *traffic, const struct tally *tally,
			  struct value *values, char text[VALUE_TEXT_SIZE])
{
	const struct catalog *catalog = traffic->catalog;
	const struct party *party = &catalog->parties.items[tally->key];
	uint32_t pid = catalog->processes.items[party->process].pid;

	values[0] = value_party_job(catalog, party);
	values[1] = value_name(catalog, party->world);
	values[2] = value_party(catalog, (party_id)tally->key, text);
	values[3] = value_name(catalog, party->host);
	values[4] = value_if(pid, value_number(pid));
	values[RANK_PEERS_COLUMN] = value_count(tally->peer_count);
}

static void node_describe(const struct traffic *traffic, const struct tally *tally,
			  struct value *values, char text[VALUE_TEXT_SIZE])
{
	const struct catalog *catalog = traffic->catalog;
	const struct party *party = &catalog->parties.items[tally->key];

	if (party->host || party->kind == PARTY_RANK)
		values[0] = party->host ? value_name(catalog, party->host) : value_null("unknown");
	else
		values[0] = value_party(catalog, (party_id)tally->key, text);
}

static void port_describe(const struct traffic *traffic, const struct tally *tally,
			  struct value *values, char text[VALUE_TEXT_SIZE])
{
	const struct catalog *catalog = traffic->catalog;
	const struct port *port = &catalog->ports.items[tally->key];

	values[0] = value_name(catalog, port->host);
	values[1] = value_name(catalog, port->device);
	values[2] = value_if(port->number, value_number(port->number));
}

static void pattern_describe(const struct traffic *traffic, const struct tally *tally,
			     struct value *values, char text[VALUE_TEXT_SIZE])
{
	const struct pattern_node *node = patterns_node(&traffic->patterns, tally->key);
	const struct catalog *catalog = traffic->catalog;

	snprintf(text, VALUE_TEXT_SIZE, "%*s%s", (int)min_u64(2 * (uint64_t)tally->depth, 64), "",
		 catalog_text(catalog, node && tally->depth ? node->name : (name_id)tally->key));
	values[0] = value_name(catalog, (name_id)tally->key);
	values[1] = tally->key ? value_text(text) : value_null("(none)");
	values[2] = value_name(catalog, node ? node->parent : 0);
	values[3] = value_if(tally->instances, value_count(tally->instances));
	values[4] = value_mean(VALUE_DURATION, tally->duration);
	values[5] = value_count(tally->nested.count);
	values[6] = value_bytes(tally->nested.sum);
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
	[GROUP_BY_PATTERN] = { { { "pattern", NULL, 0 },
				 { NULL, "PATTERN", 0 },
				 { "parent", NULL, 0 },
				 { "instances", "INSTANCES", COLUMN_RIGHT | COLUMN_OPTIONAL },
				 { "mean_duration_ns", "EACH", COLUMN_RIGHT | COLUMN_OPTIONAL },
				 { "nested_messages", NULL, 0 },
				 { "nested_bytes", NULL, 0 } },
			       pattern_describe },
};

static const struct column amount_columns[] = {
	{ "messages", "SENT", COLUMN_RIGHT },
	{ "bytes", "BYTES", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ NULL, "SHARE", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "received_messages", "RECEIVED", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "received_bytes", "BYTES", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "coverage", NULL, 0 },
	{ NULL, "NOTE", COLUMN_OPTIONAL },
	/* Of ranks and nodes alone. */
	{ "communication_ns", "IN CALLS", COLUMN_RIGHT | COLUMN_OPTIONAL },
	{ "communication_share", "OF TIME", COLUMN_RIGHT | COLUMN_OPTIONAL },
};

#define SPENT_COLUMNS 2
#define TALLY_COLUMNS (1 + SUBJECT_MAX_COLUMNS + ARRAY_SIZE(amount_columns))

static bool summary_omits_peers(const struct summary *summary)
{
	return string_set_has(&summary->quality.omitted_dimensions, "peer");
}

/*
 * A rank's receives are known from its senders, if all are here and name it. A port or a
 * pattern must have recorded them.
 */
static Vernier__Coverage tally_received_coverage(const struct summary *summary, size_t layer,
						 enum grouping grouping, const struct tally *tally)
{
	if (summary->traffic.layers[layer].lacks_receives && !tally->received.count &&
	    (grouping > GROUP_BY_NODE || summary_omits_peers(summary) ||
	     worlds_lack_ranks(&summary->worlds)))
		return VERNIER__COVERAGE__COVERAGE_NONE;
	return amount_coverage(tally->received, tally->coverage);
}

static void tally_print_row(struct printer *printer, const struct summary *summary, size_t layer,
			    enum grouping grouping, const struct tally *tally)
{
	const struct traffic *traffic = &summary->traffic;
	Vernier__Coverage sent = amount_coverage(tally->sent, tally->coverage);
	Vernier__Coverage received = tally_received_coverage(summary, layer, grouping, tally);
	struct value values[TALLY_COLUMNS] = { 0 };
	struct value amounts[ARRAY_SIZE(amount_columns)] = {
		value_observed(sent, value_count(tally->sent.count)),
		value_if(sent, value_bytes(tally->sent.sum)),
		value_if(sent, value_share(VALUE_SHARE, tally->sent.sum,
					   traffic->layers[layer].total.sum)),
		value_observed(received, value_count(tally->received.count)),
		value_if(received, value_bytes(tally->received.sum)),
		value_coverage(sent ?: received),
		value_if_partial(sent ?: received),
		value_if(tally->spent.elapsed_ns, value_duration(tally->spent.communication_ns)),
		value_spent(tally->spent),
	};
	char text[VALUE_TEXT_SIZE];

	values[0] = value_text(layer_word(layer));
	subjects[grouping].describe(traffic, tally, &values[1], text);
	if (grouping == GROUP_BY_RANK &&
	    (summary_omits_peers(summary) || (!sent && !tally->peer_count)))
		values[1 + RANK_PEERS_COLUMN] = value_null(NULL);
	memcpy(&values[1 + SUBJECT_MAX_COLUMNS], amounts, sizeof(amounts));
	print_row(printer, values);
}

int view_tallies(struct printer *printer, const struct summary *summary, enum grouping grouping,
		 const char *key, const char *title)
{
	struct column columns[TALLY_COLUMNS] = { { "layer", "LAYER", 0 } };
	int status = 0;

	memcpy(&columns[1], subjects[grouping].columns, sizeof(subjects[grouping].columns));
	memcpy(&columns[1 + SUBJECT_MAX_COLUMNS], amount_columns, sizeof(amount_columns));
	if (grouping == GROUP_BY_RANK && summary->catalog.jobs.jobs.count == 1)
		columns[1].title = NULL;
	if (grouping == GROUP_BY_RANK && !summary->catalog.several_worlds)
		columns[2].title = NULL;
	print_table(printer,
		    &(struct table){ .key = key,
				     .title = title,
				     .columns = columns,
				     .column_count = TALLY_COLUMNS -
						     (grouping > GROUP_BY_NODE ? SPENT_COLUMNS : 0),
				     .empty = *title ? NULL : NO_MESSAGES });
	for (Vernier__Layer layer = 0; !status && layer < LAYER_COUNT; layer++) {
		tally_rows rows = { 0 };

		status = rows_by_group(&rows, &summary->traffic, layer, grouping);
		print_table_section(printer);
		vector_for_each(tally, &rows)
			if (!print_row_skipped(printer))
				tally_print_row(printer, summary, layer, grouping, tally);
		vector_free(&rows);
	}
	print_table_end(printer);
	return status;
}
