// SPDX-License-Identifier: MIT
/* The checks of what the tables do. */
#include <errno.h>
#include <stdio.h>

#include "fabric/check_private.h"
#include "fabric/spread.h"

/* How much busier than under an even split the busiest link may be. */
#define IMBALANCE_NOTE 1.5
#define IMBALANCE_WARNING 2.0
#define IMBALANCE_MAX_LINKS 8

#define ADVICE_SWEEP                                                                           \
	"Dump the fabric again, in case it changed meanwhile. If this stays, read the subnet " \
	"manager's log and make it sweep."

static const char *dead_end_routes(struct checking *checking, const struct dead_end *end)
{
	struct findings *findings = checking->findings;
	const struct fabric *fabric = checking->fabric;
	const struct fabric_node *target = fabric_owner(fabric, end->destination);
	uint32_t lid = fabric_port(fabric, end->destination)->lid + end->lid_offset;

	/* A source without GUIDs has no LIDs either, and those made up mean nothing to people. */
	return findings_text(findings, "%s to %s, such as %s to %s%s",
			     findings_count(findings, end->pairs, "pair"),
			     findings_count(findings, end->destinations, "destination"),
			     fabric_owner(fabric, end->source)->name, target->name,
			     target->guid_made_up ? "" : findings_text(findings, " (LID %u)", lid));
}

static void finding_take(struct finding *finding, const struct dead_end *end, const char *advice)
{
	finding->node = end->key.node;
	finding->pairs = finding->weight = end->pairs;
	finding->advice = advice;
}

static void report_black_hole(struct checking *checking, const struct dead_end *end)
{
	const struct fabric *fabric = checking->fabric;
	struct findings *findings = checking->findings;
	const char *name = fabric_node(fabric, end->key.node)->name, *what, *advice = ADVICE_SWEEP;
	const char *routes = dead_end_routes(checking, end);
	port_id channel = end->key.channel;
	bool cabled = channel != FABRIC_NONE && fabric_port(fabric, channel)->peer != FABRIC_NONE;

	if (fabric_node(fabric, end->key.node)->guid_made_up)
		advice = "Correct that switch's routes.";
	if (end->key.stop == STOP_NO_LID) {
		what = "has no LID";
		routes = findings_count(findings, end->pairs, "pair");
		advice = "The subnet manager has not set up its port: see ibstat there, and the "
			 "manager's log.";
	} else if (end->key.stop == STOP_NO_PATH) {
		what = "has no cables that lead to the rest";
		routes = findings_count(findings, end->pairs, "pair");
		advice = "Check the cables of that part of the fabric.";
	} else if (end->key.stop == STOP_NO_ENTRY) {
		what = "has no entry in its table";
	} else if (channel == FABRIC_NONE) {
		what = "forwards to a port that it does not have";
	} else if (!fabric_port(fabric, channel)->number) {
		what = "forwards to itself";
	} else if (end->key.stop == STOP_WRONG_NODE) {
		what = findings_text(findings, "forwards to the wrong adapter, %s on its port %s",
				     fabric_owner(fabric, fabric_port(fabric, channel)->peer)->name,
				     fabric_port_label(fabric, channel));
	} else {
		what = findings_text(findings, "forwards to its port %s, which has no link",
				     fabric_port_label(fabric, channel));
		advice = "Check the cable on that port, and why nothing has routed round it.";
	}
	finding_take(checking_add(checking, SEVERITY_ERROR, "%s %s: this breaks %s", name, what,
				  routes),
		     end, advice);
	if (cabled)
		findings_link(findings, channel, -1);
}

static void checking_note_unknown(struct checking *checking)
{
	if (checking->survey.pairs.unknown)
		checking->result->remark =
			findings_text(checking->findings, "%s could not be followed",
				      findings_count(checking->findings,
						     checking->survey.pairs.unknown, "route"));
}

int check_black_holes(struct checking *checking)
{
	checking_note_unknown(checking);
	map_for_each(struct dead_end, end, &checking->survey.dead_ends)
		if (route_stop_status(end->key.stop) == ROUTE_BLACK_HOLE)
			report_black_hole(checking, end);
	return 0;
}

static int report_forwarding_loop(struct checking *checking, const struct dead_end *end,
				  struct route *route)
{
	const struct fabric *fabric = checking->fabric;
	struct finding *finding;

	if (route_by_tables(&checking->survey.router,
			    fabric_node(fabric, end->key.node)->first_port, end->destination,
			    end->lid_offset, route))
		return -ENOMEM;
	finding = checking_add(checking, SEVERITY_ERROR,
			       "packets circle through %s: this breaks %s",
			       fabric_node(fabric, end->key.node)->name,
			       dead_end_routes(checking, end));
	finding_take(finding, end, ADVICE_SWEEP);
	finding->links_unnamed = true;
	vector_for_each(hop, &route->hops)
		findings_link(checking->findings, hop->channel, -1);
	return 0;
}

int check_forwarding_loops(struct checking *checking)
{
	struct route route = { 0 };
	int status = 0;

	checking_note_unknown(checking);
	map_for_each(struct dead_end, end, &checking->survey.dead_ends)
		if (!status && end->key.stop == STOP_LOOP)
			status = report_forwarding_loop(checking, end, &route);
	route_free(&route);
	return status;
}

static void report_credit_loop(struct checking *checking, const struct credit_cycle *cycle)
{
	bool one_lane = true;
	struct finding *finding;

	for (uint32_t i = 1; i < cycle->length; i++)
		one_lane &= cycle->members[i].lane == cycle->members[0].lane;
	finding = checking_add(checking, SEVERITY_ERROR,
			       "%s wait for each other's buffers %s, and can deadlock under load",
			       findings_count(checking->findings, cycle->length, "link"),
			       one_lane ? findings_text(checking->findings, "on virtual lane %u",
							cycle->members[0].lane) :
					  "across virtual lanes");
	finding->links_unnamed = true;
	finding->advice =
		"Route with an engine that avoids credit loops: updn, ftree, nue or "
		"torus-2QoS. One that gives up falls back to minhop; the subnet manager's "
		"log says which was used.";
	if (!checking->fabric->service_levels)
		finding->advice = findings_text(
			checking->findings,
			"If the routing engine spreads pairs over lanes (lash, dfsssp, nue, "
			"torus-2QoS), give its service levels with --routes and check again. %s",
			finding->advice);
	for (uint32_t i = 0; i < cycle->length; i++)
		findings_link(checking->findings, cycle->members[i].channel,
			      cycle->members[i].lane);
}

int check_credit_loops(struct checking *checking)
{
	struct dependencies *graph = &checking->survey.dependencies;

	if (dependencies_find_cycles(graph))
		return -ENOMEM;
	checking->result->remark =
		checking->fabric->service_levels ?
			findings_text(checking->findings, "on %s",
				      findings_count(checking->findings,
						     __builtin_popcount(graph->lanes_used),
						     "virtual lane")) :
			"with every pair on service level 0";
	checking_note_unknown(checking);
	vector_for_each(cycle, &graph->cycles)
		report_credit_loop(checking, cycle);
	return 0;
}

static void report_incomplete_table(struct checking *checking, const struct dead_end *end)
{
	const struct fabric_node *node = fabric_node(checking->fabric, end->key.node);
	const struct forwarding_table *table = &node->table;
	struct findings *findings = checking->findings;
	const char *what = "was not given";

	if (end->key.stop == STOP_TABLE_CUT && table->known_to < table->known_from)
		what = findings_text(findings, "is empty at %s", table->origin ?: "its end");
	else if (end->key.stop == STOP_TABLE_CUT)
		what = findings_text(findings, "covers only LIDs %u to %u (%s)",
				     (unsigned int)max_u64(table->known_from, 1), table->known_to,
				     table->origin ?: "cut short");
	finding_take(checking_add(checking, SEVERITY_WARNING,
				  "the table of %s %s: nothing is known of %s", node->name, what,
				  dead_end_routes(checking, end)),
		     end,
		     node->guid_made_up ?
			     "Add this switch's routes to --routes." :
			     findings_text(findings, "Dump this switch again with \"ibroute %u\".",
					   fabric_port(checking->fabric, node->first_port)->lid));
}

int check_incomplete_tables(struct checking *checking)
{
	map_for_each(struct dead_end, end, &checking->survey.dead_ends)
		if (route_stop_status(end->key.stop) == ROUTE_UNKNOWN)
			report_incomplete_table(checking, end);
	return 0;
}

/* A table cannot split a destination, so the link is excused one of its own. */
static bool channel_is_overloaded(const struct survey *survey, port_id channel, double even)
{
	double pairs = (double)survey->pairs_by_channel[channel];

	return pairs > 0 && pairs >= IMBALANCE_NOTE * even &&
	       pairs - pairs / survey->destinations_by_channel[channel] >= even;
}

static void report_imbalance(struct checking *checking, uint32_t subnet, const double *even_loads)
{
	const struct survey *survey = &checking->survey;
	const struct fabric *fabric = checking->fabric;
	uint64_t most = 0, overloaded = 0, listed = 0;
	struct finding *finding;
	double even = 0;

	for (port_id port = 0; port < fabric->ports.count; port++)
		if (even_loads[port] > even && fabric_port(fabric, port)->subnet == subnet)
			even = even_loads[port];
	for (port_id port = 0; even > 0 && port < fabric->ports.count; port++) {
		if (fabric_port(fabric, port)->subnet == subnet &&
		    channel_is_overloaded(survey, port, even)) {
			most = max_u64(most, survey->pairs_by_channel[port]);
			overloaded++;
		}
	}
	if (!overloaded)
		return;
	finding = checking_add(
		checking,
		(double)most >= IMBALANCE_WARNING * even ? SEVERITY_WARNING : SEVERITY_NOTE,
		"the tables put %s on the busiest link, %.1f times the most that an even split "
		"over shortest paths would; %s overloaded in one direction",
		findings_count(checking->findings, most, "pair"), (double)most / even,
		findings_text(checking->findings, "%s %s",
			      findings_count(checking->findings, overloaded, "link"),
			      overloaded == 1 ? "is" : "are"));
	finding->pairs = finding->weight = most;
	finding->links_unnamed = true;
	finding->advice =
		"All-to-all traffic is slowed by about that much. Make the subnet manager "
		"route afresh, or try another routing engine.";
	for (port_id port = 0; port < fabric->ports.count && listed < IMBALANCE_MAX_LINKS; port++) {
		if (survey->pairs_by_channel[port] == most &&
		    fabric_port(fabric, port)->subnet == subnet) {
			findings_link(checking->findings, port, -1);
			listed++;
		}
	}
}

int check_imbalance(struct checking *checking)
{
	double *even_loads = spread_all_to_all(&checking->survey.tree, SPREAD_BY_HOP);

	if (!even_loads)
		return -ENOMEM;
	checking_note_unknown(checking);
	for (uint32_t subnet = 0; subnet < checking->fabric->subnets.count; subnet++)
		report_imbalance(checking, subnet, even_loads);
	free(even_loads);
	return 0;
}
