// SPDX-License-Identifier: MIT
/* Why a daemon gives less evidence than it should, so that none passes for one with no bad news. */
#include "analysis/watch.h"

#define LAPSING_NS (10 * NS_PER_SECOND)

/* Boyer and Moore's vote. Where no key has a majority, it gives one of them. */
uint64_t watch_common_key(const struct watch *watch)
{
	uint64_t key = 0, lead = 0;

	vector_for_each(node, &watch->nodes) {
		if (!node->report || !node->report->probe_key)
			continue;
		key = lead ? key : node->report->probe_key;
		lead = key == node->report->probe_key ? lead + 1 : lead - 1;
	}
	return key;
}

static int probes_gap(const struct watch_node *node, uint64_t common_key, struct error *reason)
{
	const Vernier__Evidence *report = node->report;

	if (report->probe_key != common_key)
		return error_set(reason, 1, "its probe key is not the others'");
	for (size_t i = 0; i < report->n_ports; i++) {
		const Vernier__EvidencePort *port = report->ports[i];

		if (port->active && node->ports[i] != FABRIC_NONE && !port->n_lanes)
			return error_set(reason, 1, "%s/%u cannot probe%s%s", port->device,
					 port->number, report->probe_problem[0] ? ": " : "",
					 report->probe_problem);
	}
	if (node->unsent_ns && node->asked_ns < node->unsent_ns + WATCH_WINDOW_NS)
		return error_set(reason, 1, "its adapter would not send some probes");
	if (report->instance && node->asked_ns < node->steady_from_ns + WATCH_LAPSE_GAP_NS &&
	    node->steady_from_ns > node->lapsing_from_ns + LAPSING_NS)
		return error_set(reason, 1, "it keeps leaving probes unanswered");
	return 0;
}

static int node_gap(const struct watch_node *node, uint64_t common_key, struct error *reason)
{
	if (node->problem || !node->report)
		return error_set(reason, 1, "%s",
				 node->problem ? node->problem->text : "no answer yet");
	if (node->known_ports < node->most_known_ports)
		return error_set(reason, 1, "a port that it had has gone");
	if (!node->known_ports)
		return error_set(reason, 1, "%s",
				 node->report->n_ports ? "the fabric has none of its ports" :
							 "it has no RDMA port");
	if (node->asked_ns > node->jobs_read_ns + WATCH_WINDOW_NS)
		return error_set(reason, 1, "it has not read its jobs for over %d s",
				 (int)(WATCH_WINDOW_NS / NS_PER_SECOND));
	return node->report->probe_key ? probes_gap(node, common_key, reason) : 0;
}

enum watch_trouble watch_trouble(const struct watch_node *node, uint64_t common_key,
				 struct error *reason)
{
	if (node_gap(node, common_key, reason))
		return TROUBLE_GAP;
	for (size_t i = 0; i < node->report->n_ports; i++)
		if (node->report->ports[i]->active && node->ports[i] == FABRIC_NONE) {
			error_set(reason, 0, "it has an active port that the fabric lacks");
			return TROUBLE_NOTE;
		}
	return TROUBLE_NONE;
}
