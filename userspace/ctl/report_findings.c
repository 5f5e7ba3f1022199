// SPDX-License-Identifier: MIT
/* The report's first lines: trouble, then what the traffic was like. Each says only what was seen. */
#include <errno.h>

#include "analysis/distribution.h"
#include "ctl/fabric_options.h"
#include "ctl/report.h"
#include "ctl/view.h"

/* A rank that sends this many times the mean is worth a sentence. */
#define NOTABLE_IMBALANCE 1.25
#define NOTABLE_SPREAD 0.1 /* of the time, between ranks */
#define share_text(part, whole) value_string(value_share(VALUE_SHARE, part, whole))

static const char *rank_text(const struct catalog *catalog, uint64_t id, char text[VALUE_TEXT_SIZE])
{
	char name[PARTY_TEXT_SIZE];

	snprintf(text, VALUE_TEXT_SIZE, "%s%s",
		 catalog->parties.items[id].kind == PARTY_RANK ? "rank " : "",
		 party_format(catalog, (party_id)id, name));
	return text;
}

static void find_faults(struct printer *printer, const struct summary *summary)
{
	const struct fault *first = summary->faults.list.items;
	size_t count = summary->faults.list.count;

	if (count)
		html(printer, "<li class=\"bad\">%s connection%s or port%s failed, %sat %s. %s\n",
		     count_text(count), plural(count), plural(count), count > 1 ? "the first " : "",
		     value_string(value_time(first->time_ns)), fault_hint(first));
	if (summary->hangs.progress == PROGRESS_HUNG)
		html(printer, "<li class=\"bad\">The job hung: %s of its ranks waited in vain.\n",
		     count_text(summary->hangs.stuck_count));
}

static void find_suspects(struct printer *printer, const struct report_fabric *job)
{
	const struct suspect *first = job ? job->diagnosis.suspects.items : NULL;
	size_t count = job ? job->diagnosis.active_count : 0;

	if (!count)
		return;
	html(printer, "<li class=\"bad\">The fabric has %s suspect%s", count_text(count),
	     plural(count));
	if (first->node != FABRIC_NONE || first->links.count)
		html(printer, "%s %s%s%s", count > 1 ? ", above all" : ":",
		     first->node != FABRIC_NONE ? "" : "the cable ",
		     first->node != FABRIC_NONE ? fabric_node(&job->fabric, first->node)->name :
						  link_string(&job->fabric, first->links.items[0]),
		     first->node == FABRIC_NONE && first->links.count > 1 ?
			     ", or another that carries the same paths" :
			     "");
	html(printer, ".\n");
}

/* Verbs carry the messages of MPI and SHMEM, but neither of those carries the other's. */
static void find_other_layer(struct printer *printer, const struct report *report)
{
	for (Vernier__Layer layer = 0; layer < LAYER_COUNT; layer++) {
		const struct bucket total = report->summary.traffic.layers[layer].total;

		if (layer != report->layer && layer_has_ranks(layer) && total.count)
			html(printer,
			     "<li>The %s layer has another %s message%s, %s in all; --layer %s charts those.\n",
			     layer_word(layer), count_text(total.count), plural(total.count),
			     bytes_text(total.sum), layer_word(layer));
	}
}

static void find_totals(struct printer *printer, const struct report *report)
{
	const struct layer_traffic *layer = &report->summary.traffic.layers[report->layer];
	const struct catalog *catalog = &report->summary.catalog;
	const struct layer_spent *spent = &layer->spent;
	size_t count =
		report->ranks.count + rows_count_folded(&report->summary.traffic, report->layer);
	bool ranked = report->ranks.count &&
		      catalog->parties.items[report->ranks.items[0].key].kind == PARTY_RANK;
	char least[VALUE_TEXT_SIZE], most[VALUE_TEXT_SIZE];

	if (count)
		html(printer, "<li>%s %s", count_text(count),
		     ranked ? (count == 1 ? "rank" : "ranks") :
			      (count == 1 ? "process" : "processes"));
	else
		html(printer, "<li>An unknown number of processes");
	html(printer, " sent %s message%s, %s in all, at the %s layer.\n",
	     count_text(layer->total.count), plural(layer->total.count),
	     bytes_text(layer->total.sum), layer_word(report->layer));
	find_other_layer(printer, report);
	if (!spent->total.elapsed_ns)
		return;
	html(printer, "<li>Communicating and waiting took %s%s of the time",
	     spent->estimated ? "about " : "", value_string(value_spent(spent->total)));
	if (value_spent(spent->most.spent).share - value_spent(spent->least.spent).share >=
	    NOTABLE_SPREAD)
		html(printer,
		     ", from %s on %s to %s on %s. The one that waits least tends to set the pace",
		     value_string(value_spent(spent->least.spent)),
		     rank_text(catalog, spent->least.party, least),
		     value_string(value_spent(spent->most.spent)),
		     rank_text(catalog, spent->most.party, most));
	html(printer, ".\n");
}

static int find_sizes(struct printer *printer, const struct layer_traffic *layer)
{
	struct distribution messages = { 0 }, bytes = { 0 };
	int status;

	vector_for_each(operation, &layer->by_pattern)
		if (!operation->key.inbound)
			distribution_add_histogram(&messages, &operation->sizes);
	vector_for_each(mass, &messages.masses)
		distribution_add(&bytes, mass->value, mass->value * mass->weight);
	status = messages.failed || bytes.failed ? -ENOMEM : 0;
	if (!status && bytes.masses.count)
		html(printer,
		     "<li>The median message has about %s. Half of the bytes travel in "
		     "messages of about %s or more.\n",
		     bytes_text((uint64_t)distribution_median(&messages)),
		     bytes_text((uint64_t)distribution_median(&bytes)));
	vector_free(&messages.masses);
	vector_free(&bytes.masses);
	return status;
}

static void find_partners(struct printer *printer, const struct report *report)
{
	const struct flows *flows = &report->summary.traffic.layers[report->layer].flows;
	uint64_t least = UINT64_MAX, most = 0;

	vector_for_each(rank, &report->ranks) {
		const struct flow *own = flows_find(
			flows, (struct flow_key){ (party_id)rank->key, (party_id)rank->key });
		const bool to_itself = own && (own->sent.count || own->coverage & SOME_UNOBSERVED);
		const uint64_t others = rank->peer_count - min_u64(rank->peer_count, to_itself);

		least = min_u64(least, others);
		most = max_u64(most, others);
	}
	if (most && report->pairs.count &&
	    !string_set_has(&report->summary.quality.omitted_dimensions, "peer"))
		html(printer, "<li>Each sends to %s%s%s other%s.\n",
		     least < most ? count_text(least) : "", least < most ? " to " : "",
		     count_text(most), plural(most));
}

static void find_crossings(struct printer *printer, const struct report *report)
{
	const struct party *parties = report->summary.catalog.parties.items;
	const uint64_t total = report->summary.traffic.layers[report->layer].total.sum;
	uint64_t placed = 0, between = 0;

	vector_for_each(pair, &report->pairs) {
		name_id from = parties[(*pair)->key.source].host,
			to = parties[(*pair)->key.destination].host;

		placed += from && to ? (*pair)->sent.sum : 0;
		between += from && to && from != to ? (*pair)->sent.sum : 0;
	}
	if (!placed)
		return;
	html(printer, "<li>");
	if (placed < total)
		html(printer, "The nodes at both ends are known for %s of the %s. ",
		     bytes_text(placed), bytes_text(total));
	if (between)
		html(printer, "%s of %s bytes cross from one node to another.\n",
		     share_text(between, placed), placed < total ? "those" : "the");
	else
		html(printer, "None of %s bytes leaves its node.\n",
		     placed < total ? "those" : "the");
}

static void find_imbalance(struct printer *printer, const struct report *report)
{
	const struct tally *busiest = report->ranks.items;
	char name[VALUE_TEXT_SIZE];
	double total = 0, ratio;

	vector_for_each(rank, &report->ranks) {
		total += (double)rank->sent.sum;
		busiest = rank->sent.sum > busiest->sent.sum ? rank : busiest;
	}
	if (report->ranks.count < 2 || !busiest->sent.sum)
		return;
	ratio = (double)busiest->sent.sum * (double)report->ranks.count / total;
	if (ratio >= NOTABLE_IMBALANCE)
		html(printer,
		     "<li class=\"warning\">The traffic is uneven: %s sends %f times the mean.\n",
		     rank_text(&report->summary.catalog, busiest->key, name), ratio);
	else
		html(printer,
		     "<li>The traffic is even: none sends more than %f%% above the mean.\n",
		     100 * (ratio - 1));
}

static void find_pattern(struct printer *printer, const struct report *report)
{
	const struct layer_traffic *layer = &report->summary.traffic.layers[report->layer];
	const struct tally *heaviest = NULL;

	map_for_each(const struct tally, tally, &layer->patterns)
		if (tally->key && tally->sent.sum > (heaviest ? heaviest->sent.sum : 0))
			heaviest = tally;
	if (heaviest)
		html(printer, "<li>The heaviest pattern is <b>%s</b>, with %s of the bytes.\n",
		     catalog_text(&report->summary.catalog, (name_id)heaviest->key),
		     share_text(heaviest->sent.sum, layer->total.sum));
}

int report_findings(struct printer *printer, const struct report *report)
{
	const struct layer_traffic *layer = &report->summary.traffic.layers[report->layer];
	int status = 0;

	html(printer, "<ul>\n");
	find_faults(printer, &report->summary);
	find_suspects(printer, report->fabric);
	if (layer->observed) {
		find_totals(printer, report);
		status = find_sizes(printer, layer);
		find_partners(printer, report);
		find_crossings(printer, report);
		find_imbalance(printer, report);
		find_pattern(printer, report);
	} else {
		html(printer, "<li class=\"warning\">The job's messages were " NOT_OBSERVED ".\n");
	}
	html(printer, "</ul>\n");
	return status;
}
