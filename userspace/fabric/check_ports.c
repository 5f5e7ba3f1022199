// SPDX-License-Identifier: MIT
/* The checks of each port's LID and counters. */
#include "fabric/check_private.h"
#include "fabric/counter_tally.h"

/* The port that has first claim to one of @port's LIDs, and that LID; else FABRIC_NONE. */
static port_id lid_rival(const struct fabric *fabric, port_id port, uint32_t *lid)
{
	const struct fabric_port *claimant = fabric_port(fabric, port);

	for (*lid = claimant->lid; *lid < claimant->lid + (1U << claimant->lmc); ++*lid) {
		port_id owner = fabric_port_by_lid(fabric, fabric_port(fabric, port)->subnet, *lid);

		if (owner != port && owner != FABRIC_NONE)
			return owner;
	}
	return FABRIC_NONE;
}

int check_duplicate_lids(struct checking *checking)
{
	const struct fabric *fabric = checking->fabric;
	bool any = false;

	for (port_id port = 0; port < fabric->ports.count; port++) {
		struct finding *finding;
		port_id ports[2];
		uint32_t lid;

		if (!fabric_port(fabric, port)->lid)
			continue;
		any = true;
		ports[0] = lid_rival(fabric, port, &lid);
		ports[1] = port;
		if (ports[0] == FABRIC_NONE)
			continue;
		finding = checking_add(checking, SEVERITY_ERROR, "%s and %s both have LID %u",
				       findings_port(checking->findings, fabric, ports[0]),
				       findings_port(checking->findings, fabric, port), lid);
		finding->node = fabric_port(fabric, port)->node;
		finding->advice = "Look for a second master subnet manager (sminfo), then make the "
				  "right one assign LIDs afresh (opensm --reassign_lids).";
		for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
			if (fabric_port(fabric, ports[i])->peer != FABRIC_NONE)
				findings_link(checking->findings, ports[i], -1);
	}
	return any ? 0 : checking_skip(checking, "no port has a LID");
}

static void report_counters(struct checking *checking, port_id port)
{
	const struct fabric *fabric = checking->fabric;
	const struct port_counters *counters = &fabric->counters[port];
	struct counter_tally tally = counters_tally(checking->findings, counters);
	struct finding *finding;

	if (!*tally.text)
		return;
	finding = checking_add(checking, tally.physical ? SEVERITY_WARNING : SEVERITY_NOTE,
			       "%s, from %s, has counted %s since its counters were reset",
			       findings_port(checking->findings, fabric, port),
			       findings_port(checking->findings, fabric,
					     fabric_port(fabric, port)->peer),
			       tally.text);
	finding->node = fabric_port(fabric, port)->node;
	finding->weight = tally.physical ?: tally.other;
	finding->advice = tally.physical ? "See whether they still rise, with two snapshots and "
					   "\"vernierctl fabric diff\". If so, reseat or replace "
					   "the cable." :
					   NULL;
	findings_link(checking->findings, port, -1);
}

int check_error_counters(struct checking *checking)
{
	const struct fabric *fabric = checking->fabric;
	uint64_t unread = 0;

	if (!fabric->counters)
		return checking_skip(checking, "no port counters; --live reads them");
	for (port_id port = 0; port < fabric->ports.count; port++) {
		if (fabric_port(fabric, port)->peer == FABRIC_NONE)
			continue;
		unread += !fabric->counters[port].known;
		report_counters(checking, port);
	}
	if (unread)
		checking->result->remark =
			findings_text(checking->findings, "%s not read",
				      findings_count(checking->findings, unread, "port"));
	return 0;
}
