// SPDX-License-Identifier: MIT
#include "fabric/compare.h"

#include <errno.h>

#include "fabric/counter_tally.h"

static const char *const kinds[] = { "lost-switch",  "broken-routes",	"lost-link",
				     "lost-adapter", "error-counters",	"slowed-link",
				     "moved-link",   "changed-lid",	"rerouted",
				     "new-switch",   "new-adapter",	"new-link",
				     "faster-link",  "repaired-routes", NULL };

struct comparing {
	const struct fabric *before;
	const struct fabric *after;
	struct findings *changes;
	bool *told; /* by link of "after": a change names it already */
};

port_id fabric_match_port(const struct fabric *from, port_id port, const struct fabric *to)
{
	node_id node = fabric_node_by_guid(to, fabric_owner(from, port)->guid);
	uint32_t number = fabric_port(from, port)->number;

	if (node == FABRIC_NONE)
		return FABRIC_NONE;
	if (fabric_port_name(from, port) && fabric_node(to, node)->port_names)
		return fabric_port_by_name(to, node, fabric_port_name(from, port));
	if (number > fabric_node(to, node)->port_count)
		return FABRIC_NONE;
	return fabric_node(to, node)->first_port + number;
}

static bool owner_is_in(const struct fabric *from, port_id port, const struct fabric *to)
{
	return fabric_node_by_guid(to, fabric_owner(from, port)->guid) != FABRIC_NONE;
}

/* A node that only @fabric has, with its links. */
static void report_node(struct comparing *comparing, const struct fabric *fabric, node_id id)
{
	static const char *const words[2][2] = { { "new-adapter", "new-switch" },
						 { "lost-adapter", "lost-switch" } };
	const struct fabric_node *node = fabric_node(fabric, id);
	bool lost = fabric == comparing->before, is_switch = node->kind == NODE_SWITCH;
	struct findings *changes = comparing->changes;
	const char *place = "";
	struct finding *change;
	uint32_t links = 0;

	for (port_id port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (fabric_port(fabric, port)->peer != FABRIC_NONE && !links++)
			place = findings_port(changes, fabric, fabric_port(fabric, port)->peer);
	place = links == 1 ?
			findings_text(changes, "%s %s", lost ? "from" : "on", place) :
			findings_text(changes, "with %s", findings_count(changes, links, "link"));
	change = findings_add(changes, fabric, words[lost][is_switch],
			      !lost	? SEVERITY_NOTE :
			      is_switch ? SEVERITY_ERROR :
					  SEVERITY_WARNING,
			      "%s is %s, %s", node->name, lost ? "gone" : "new", place);
	change->node = id;
	change->weight = links;
	if (lost)
		change->advice =
			is_switch ?
				"Check its power, and its links to the rest." :
				"Unless the host is off or its switch is gone, check its cable.";
	for (port_id port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (fabric_port(fabric, port)->peer != FABRIC_NONE)
			findings_link(changes, port, -1);
}

static void compare_nodes(struct comparing *comparing, const struct fabric *from,
			  const struct fabric *to)
{
	for (node_id node = 0; node < from->nodes.count; node++)
		if (fabric_node_by_guid(to, fabric_node(from, node)->guid) == FABRIC_NONE)
			report_node(comparing, from, node);
}

static void compare_rates(struct comparing *comparing, const struct fabric_link *was,
			  const struct fabric_link *is)
{
	struct findings *changes = comparing->changes;
	bool rated = was->bits_per_second && is->bits_per_second;
	uint64_t old = rated ? was->bits_per_second : was->width;
	uint64_t new = rated ? is->bits_per_second : is->width;
	struct finding *change;

	if (!old || !new || old == new)
		return;
	change = findings_add(changes, comparing->after, new < old ? "slowed-link" : "faster-link",
			      new < old ? SEVERITY_WARNING : SEVERITY_NOTE, "%s went from %s to %s",
			      findings_cable(changes, comparing->after, is->ends[0]),
			      findings_rate(changes, was), findings_rate(changes, is));
	change->weight = 100 * old / new;
	change->advice = new < old ? "Reseat the cable and reset the port; replace the cable if it "
				     "stays slow." :
				     NULL;
	findings_link(changes, is->ends[0], -1);
}

/* Whether the cable of @end, a port of "before", now leads elsewhere. */
static bool compare_move(struct comparing *comparing, const struct fabric_link *was, port_id end)
{
	const struct fabric *before = comparing->before, *after = comparing->after;
	port_id port = fabric_match_port(before, end, after);
	struct findings *changes = comparing->changes;
	const struct fabric_port *now;
	struct finding *change;

	if (port == FABRIC_NONE)
		return false;
	now = fabric_port(after, port);
	if (now->peer == FABRIC_NONE || comparing->told[now->link])
		return false;
	comparing->told[now->link] = true;
	change = findings_add(changes, after, "moved-link", SEVERITY_WARNING,
			      "%s moved from %s to %s", findings_port(changes, after, port),
			      findings_port(changes, before, fabric_port(before, end)->peer),
			      findings_port(changes, after, now->peer));
	change->advice = "If nobody meant that, put the cable back.";
	findings_link(changes, port, -1);
	compare_rates(comparing, was, &after->links.items[now->link]);
	return true;
}

static void compare_link(struct comparing *comparing, const struct fabric_link *was)
{
	const struct fabric *before = comparing->before, *after = comparing->after;
	port_id near = fabric_match_port(before, was->ends[0], after);
	port_id far = fabric_match_port(before, was->ends[1], after);
	bool trunk = fabric_owner(before, was->ends[1])->kind == NODE_SWITCH;
	struct finding *change;

	if (near != FABRIC_NONE && far != FABRIC_NONE && fabric_port(after, near)->peer == far) {
		comparing->told[fabric_port(after, near)->link] = true;
		compare_rates(comparing, was, &after->links.items[fabric_port(after, near)->link]);
		return;
	}
	/* It is a host that moves, and not the switch's port that it left. */
	if (!owner_is_in(before, was->ends[1], after) ||
	    ((!trunk || owner_is_in(before, was->ends[0], after)) &&
	     compare_move(comparing, was, was->ends[1])) ||
	    !owner_is_in(before, was->ends[0], after) ||
	    (trunk && compare_move(comparing, was, was->ends[0])))
		return;
	change = findings_add(comparing->changes, before, "lost-link", SEVERITY_WARNING,
			      "%s is gone",
			      findings_cable(comparing->changes, before, was->ends[0]));
	change->weight = trunk;
	change->advice = "Reseat or replace the cable.";
	findings_link(comparing->changes, was->ends[0], -1);
}

static void compare_new_links(struct comparing *comparing)
{
	const struct fabric *before = comparing->before, *after = comparing->after;

	vector_for_each(link, &after->links) {
		if (comparing->told[link - after->links.items] ||
		    !owner_is_in(after, link->ends[0], before) ||
		    !owner_is_in(after, link->ends[1], before))
			continue;
		findings_add(comparing->changes, after, "new-link", SEVERITY_NOTE, "%s is new",
			     findings_cable(comparing->changes, after, link->ends[0]));
		findings_link(comparing->changes, link->ends[0], -1);
	}
}

static void compare_lids(struct comparing *comparing, port_id old_port, port_id port)
{
	uint32_t old = fabric_port(comparing->before, old_port)->lid;
	uint32_t new = fabric_port(comparing->after, port)->lid;
	struct finding *change;

	/* Where GUIDs are made up, so are LIDs. */
	if (!old || !new || old == new || fabric_owner(comparing->after, port)->guid_made_up)
		return;
	change = findings_add(comparing->changes, comparing->after, "changed-lid", SEVERITY_WARNING,
			      "%s went from LID %u to %u",
			      findings_port(comparing->changes, comparing->after, port), old, new);
	change->node = fabric_port(comparing->after, port)->node;
	change->advice = "Connections made before that have broken. See whether the subnet manager "
			 "changed, or lost its guid2lid file.";
}

/* A counter that fell was reset, and has counted all that it holds since. */
static void compare_counters(struct comparing *comparing, port_id old_port, port_id port)
{
	const struct port_counters *old = &comparing->before->counters[old_port];
	const struct fabric *after = comparing->after;
	struct port_counters rise = after->counters[port];
	struct findings *changes = comparing->changes;
	struct counter_tally tally;
	struct finding *change;

	rise.known &= old->known;
	for (size_t i = 0; i < PORT_COUNTERS; i++)
		if (rise.values[i] >= old->values[i])
			rise.values[i] -= old->values[i];
	tally = counters_tally(changes, &rise);
	if (!*tally.text)
		return;
	change = findings_add(
		changes, after, "error-counters", tally.physical ? SEVERITY_WARNING : SEVERITY_NOTE,
		"%s, from %s, counted %s meanwhile", findings_port(changes, after, port),
		findings_port(changes, after, fabric_port(after, port)->peer), tally.text);
	change->node = fabric_port(after, port)->node;
	change->weight = tally.physical ?: tally.other;
	change->advice = tally.physical ? "Reseat or replace the cable." : NULL;
	findings_link(changes, port, -1);
}

int fabric_compare(const struct fabric *before, const struct fabric *after,
		   struct comparison *comparison)
{
	struct comparing comparing = { before, after, &comparison->changes,
				       calloc(after->links.count + 1, sizeof(bool)) };

	*comparison = (struct comparison){
		.routes_compared = before->routing == ROUTING_TABLES &&
				   after->routing == ROUTING_TABLES,
		.counters_compared = before->counters && after->counters,
	};
	if (!comparing.told)
		return -ENOMEM;
	compare_nodes(&comparing, before, after);
	compare_nodes(&comparing, after, before);
	vector_for_each(link, &before->links)
		compare_link(&comparing, link);
	compare_new_links(&comparing);
	free(comparing.told);
	for (port_id port = 0; port < after->ports.count; port++) {
		port_id old_port = fabric_match_port(after, port, before);

		if (old_port == FABRIC_NONE)
			continue;
		compare_lids(&comparing, old_port, port);
		if (before->counters && after->counters &&
		    fabric_port(after, port)->peer != FABRIC_NONE)
			compare_counters(&comparing, old_port, port);
	}
	if (comparison->routes_compared && fabric_compare_routes(before, after, comparison))
		return -ENOMEM;
	return findings_finish(&comparison->changes, kinds);
}

void comparison_free(struct comparison *comparison)
{
	findings_free(&comparison->changes);
}
