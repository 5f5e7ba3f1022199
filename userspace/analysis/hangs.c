// SPDX-License-Identifier: MIT
#include "analysis/hangs.h"

#include <errno.h>

#include "analysis/graph.h"
#include "analysis/hangs_private.h"

/* A launcher takes about this long to kill all its ranks. */
#define KILLING_NS (2 * NS_PER_SECOND)
#define USUAL_REFRESH_NS (60 * NS_PER_SECOND)

/* How late a world was seen. */
struct horizon {
	struct {
		uint32_t job;
		name_id world;
	} key;
	uint64_t seen_ns;
	bool running;
};

static struct horizon *horizon_of(struct map *horizons, const struct waits *waits,
				  const struct waiter *waiter)
{
	const struct party *party = &waits->catalog->parties.items[waiter->party];
	struct horizon wanted = { .key = { party->job, party->world } };

	return map_insert(horizons, &wanted.key, NULL);
}

/* The least threshold there is asks for every wait, also those of unknown age. */
static bool age_is_long(const struct inquiry *inquiry, uint64_t age_ns)
{
	return age_ns >= inquiry->hangs->stalled_ns || inquiry->hangs->stalled_ns == 1;
}

/* Its cause where a path of waits must end at @waiter; CAUSE_NONE if it moves, or waits itself. */
static enum hang_cause waiter_cause(const struct inquiry *inquiry, const struct waiter *waiter,
				    const struct horizon *horizon)
{
	uint64_t silent_ns = waiter->undated ? 0 : horizon->seen_ns - waiter->seen_ns;
	uint64_t stalled_ns = inquiry->hangs->stalled_ns;
	bool died = waiter->fate == FATE_KILLED || waiter->fate == FATE_ABORTED;

	if (waiter->finished)
		return CAUSE_FINISHED;
	if (died && (horizon->running || silent_ns > max_u64(stalled_ns, KILLING_NS) ||
		     (waiter->fate == FATE_ABORTED && !waiter->call_count)))
		return CAUSE_DEAD;
	if (waiter->paused || waiter->fate == FATE_UNKNOWN)
		return CAUSE_NOT_RECORDED;
	/* Its host has stopped reporting, so what it did last says nothing of now. */
	if (!died && silent_ns / 2 > max_u64(waiter->refresh_ns ?: USUAL_REFRESH_NS, stalled_ns))
		return CAUSE_NOT_RECORDED;
	if (!waiter->call_count &&
	    (!waiter_age_known(waiter) || age_is_long(inquiry, waiter_age(waiter))))
		return CAUSE_OUTSIDE;
	return CAUSE_NONE;
}

static int inquiry_add_edge(struct inquiry *inquiry, uint32_t from, uint32_t to)
{
	return vector_push(&inquiry->graph.edges, ((struct graph_edge){ { from, to } }));
}

static int inquiry_add_calls(struct inquiry *inquiry, const struct waiter *waiter)
{
	const struct waits *waits = inquiry->waits;
	bool leads_on = false;

	for (uint32_t i = 0; i < waiter->call_count; i++) {
		const struct wait_call *call = &waits->calls.items[waiter->first_call + i];

		for (uint32_t j = 0; j < call->peer_count; j++) {
			party_id peer = waits->peers.items[call->first_peer + j];

			leads_on |= !!peer;
			if (inquiry_add_edge(inquiry, waiter->party, peer))
				return -ENOMEM;
		}
		if (!call->meeting)
			continue;
		leads_on |= !!waits->meetings.items[call->meeting - 1].absent.count;
		if (inquiry_add_edge(inquiry, waiter->party,
				     inquiry->party_count + call->meeting - 1))
			return -ENOMEM;
	}
	inquiry->nodes[waiter->party].cause = leads_on ? CAUSE_NONE : CAUSE_IN_CALL;
	return 0;
}

static int inquiry_add_waiter(struct inquiry *inquiry, const struct waiter *waiter,
			      const struct horizon *horizon)
{
	struct node *node = &inquiry->nodes[waiter->party];

	node->cause = waiter_cause(inquiry, waiter, horizon);
	if (node->cause)
		return 0;
	node->waiting = age_is_long(inquiry, waiter_age(waiter));
	node->busy = !node->waiting;
	return node->waiting ? inquiry_add_calls(inquiry, waiter) : 0;
}

static int inquiry_add_waiters(struct inquiry *inquiry)
{
	const struct waits *waits = inquiry->waits;
	struct map horizons = MAP_OF(struct horizon);
	int status = 0;

	vector_for_each(waiter, &waits->waiters) {
		struct horizon *horizon = horizon_of(&horizons, waits, waiter);

		if (!horizon) {
			status = -ENOMEM;
			break;
		}
		horizon->seen_ns = max_u64(horizon->seen_ns, waiter->seen_ns);
		horizon->running |= waiter->fate == FATE_RUNNING;
	}
	for (party_id party = 0; !status && party < inquiry->party_count; party++) {
		const struct waiter *waiter = waits_find(waits, party);

		inquiry->nodes[party].cause = CAUSE_NOT_RECORDED;
		if (waiter)
			status = inquiry_add_waiter(inquiry, waiter,
						    horizon_of(&horizons, waits, waiter));
	}
	map_free(&horizons);
	return status;
}

/* One node for a collective keeps the edges as few as its members, and not their square. */
static int inquiry_add_meeting(struct inquiry *inquiry, const struct meeting *meeting, uint32_t id)
{
	if (!meeting->absent.count && !age_is_long(inquiry, meeting->least_age_ns)) {
		inquiry->nodes[id].busy = true;
		return 0;
	}
	vector_for_each(party, &meeting->absent)
		if (inquiry_add_edge(inquiry, id, *party))
			return -ENOMEM;
	return meeting->whole && meeting->absent.count ? 0 : inquiry_add_edge(inquiry, id, 0);
}

static int inquiry_build(struct inquiry *inquiry)
{
	const struct waits *waits = inquiry->waits;
	uint32_t count = inquiry->party_count + (uint32_t)waits->meetings.count;

	inquiry->nodes = calloc(count, sizeof(*inquiry->nodes));
	if (!inquiry->nodes || inquiry_add_waiters(inquiry))
		return -ENOMEM;
	for (uint32_t i = 0; i < waits->meetings.count; i++)
		if (inquiry_add_meeting(inquiry, &waits->meetings.items[i],
					inquiry->party_count + i))
			return -ENOMEM;
	return graph_index(&inquiry->graph, count);
}

static bool call_is_only(const struct waits *waits, const struct wait_call *call, const char *word,
			 const char *opposite)
{
	const char *name = catalog_text(waits->catalog, call->name);

	return strcasestr(name, word) && !strcasestr(name, opposite);
}

/* Whether @sender's peer is receiving from it, so that a large message may be on its way. */
static bool waiter_may_be_sending(const struct waits *waits, const struct waiter *sender)
{
	const struct wait_call *send = &waits->calls.items[sender->first_call], *receive;
	const struct waiter *receiver =
		send->peer_count ? waits_find(waits, waits->peers.items[send->first_peer]) : NULL;

	if (!receiver || !receiver->call_count || !call_is_only(waits, send, "send", "recv"))
		return false;
	receive = &waits->calls.items[receiver->first_call];
	return call_is_only(waits, receive, "recv", "send") &&
	       (receive->meeting || waits->peers.items[receive->first_peer] == sender->party);
}

/* Give a cause to the @count nodes just reached, which lead only to each other. */
static void inquiry_judge_knot(struct inquiry *inquiry, uint32_t count)
{
	const uint32_t *members = inquiry->graph.reached;
	uint64_t last_stopped_ns = 0, first_seen_ns = UINT64_MAX;
	enum hang_cause cause = CAUSE_DEADLOCK;
	uint32_t lowest = members[0];

	for (uint32_t i = 0; i < count; i++) {
		const struct waiter *waiter = waits_find(inquiry->waits, members[i]);

		if (!waiter)
			continue;
		last_stopped_ns = max_u64(last_stopped_ns, waiter->still_since_ns);
		first_seen_ns = min_u64(first_seen_ns, waiter->seen_ns);
		if (waiter->spare_thread || waiter_may_be_sending(inquiry->waits, waiter))
			cause = CAUSE_CYCLE;
		if (lowest >= inquiry->party_count ||
		    inquiry_party(inquiry, members[i])->number <
			    inquiry_party(inquiry, lowest)->number)
			lowest = members[i];
	}
	/* Hosts are written down at different times, and waits that took turns are no deadlock. */
	inquiry->nodes[lowest].busy = last_stopped_ns > first_seen_ns && !age_is_long(inquiry, 0);
	inquiry->nodes[lowest].begins_cycle = true;
	for (uint32_t i = 0; i < count; i++)
		inquiry->nodes[members[i]].cause = cause;
}

/*
 * Find the knots: cycles that no edge leaves. Searching backwards from each node in turn, a
 * later start can lead back to an earlier one but never the reverse. So, taken from the last
 * to the first, the starts that no search has come to are one from each knot.
 */
static int inquiry_find_knots(struct inquiry *inquiry)
{
	struct graph *graph = &inquiry->graph;
	VECTOR(uint32_t) starts = { 0 };
	int status = 0;

	for (uint32_t node = 0; node < graph->node_count; node++)
		if (inquiry->nodes[node].busy || inquiry->nodes[node].cause)
			graph_flood(graph, GRAPH_BACKWARD, node, MARK_SEARCHED);
	for (uint32_t node = 0; !status && node < graph->node_count; node++)
		if (graph_flood(graph, GRAPH_BACKWARD, node, MARK_SEARCHED))
			status = vector_push(&starts, node);
	while (!status && starts.count) {
		uint32_t start = starts.items[--starts.count];

		if (graph_flood(graph, GRAPH_BACKWARD, start, MARK_LEADS_TO_KNOT))
			inquiry_judge_knot(inquiry,
					   graph_flood(graph, GRAPH_FORWARD, start, MARK_IN_KNOT));
	}
	vector_free(&starts);
	return status;
}

static void inquiry_spread_hope(struct inquiry *inquiry)
{
	for (uint32_t id = 0; id < inquiry->graph.node_count; id++) {
		const struct waiter *waiter = waits_find(inquiry->waits, id);
		const struct node *node = &inquiry->nodes[id];

		if (node->busy)
			graph_flood(&inquiry->graph, GRAPH_BACKWARD, id, MARK_WAITS_FOR_BUSY);
		if (node->cause >= CAUSE_OUTSIDE || (node->waiting && waiter->spare_thread))
			graph_flood(&inquiry->graph, GRAPH_BACKWARD, id, MARK_MAY_GO_ON);
	}
}

static enum wait_verdict waiter_verdict(const struct inquiry *inquiry, const struct waiter *waiter)
{
	if (waiter->finished)
		return WAIT_TO_FINISH;
	if (waits_find(inquiry->waits, waiter->party) != waiter ||
	    !inquiry->nodes[waiter->party].waiting)
		return WAIT_SHORT;
	return inquiry->graph.marks[waiter->party] & MARK_WAITS_FOR_BUSY ? WAIT_FOR_BUSY :
									   WAIT_STUCK;
}

static enum progress waiter_progress(const struct inquiry *inquiry, const struct waiter *waiter,
				     enum wait_verdict verdict)
{
	if (verdict == WAIT_STUCK)
		return inquiry->graph.marks[waiter->party] & MARK_MAY_GO_ON ? PROGRESS_STALLED :
									      PROGRESS_HUNG;
	if (waiter->fate != FATE_RUNNING)
		return waiter->fate == FATE_UNKNOWN ? PROGRESS_UNKNOWN : PROGRESS_ENDED;
	if (!waiter_age_known(waiter) || waiter->paused)
		return PROGRESS_UNKNOWN;
	return inquiry->nodes[waiter->party].busy ? PROGRESS_MOVING : PROGRESS_QUIET;
}

static void inquiry_conclude(struct inquiry *inquiry)
{
	struct hangs *hangs = inquiry->hangs;

	vector_for_each(waiter, &inquiry->waits->waiters) {
		enum wait_verdict verdict = waiter_verdict(inquiry, waiter);

		hangs->verdicts[waiter - inquiry->waits->waiters.items] = verdict;
		hangs->progress =
			max_u64(hangs->progress, waiter_progress(inquiry, waiter, verdict));
		hangs->running |= waiter->fate == FATE_RUNNING;
		if (verdict != WAIT_STUCK)
			continue;
		hangs->stuck_count++;
		hangs->stuck_age_ns = max_u64(hangs->stuck_age_ns, waiter_age(waiter));
		graph_flood(&inquiry->graph, GRAPH_FORWARD, waiter->party, MARK_BLAMED);
	}
}

int hangs_diagnose(struct hangs *hangs, const struct waits *waits)
{
	const struct catalog *catalog = waits->catalog;
	struct inquiry inquiry = { .hangs = hangs,
				   .waits = waits,
				   .party_count = (uint32_t)catalog->parties.count };
	int status;

	*hangs = (struct hangs){
		.stalled_ns = catalog->selection.stalled_ns ?: HANGS_DEFAULT_STALLED_NS,
		.verdicts = calloc(waits->waiters.count + 1, sizeof(*hangs->verdicts)),
	};
	if (!hangs->verdicts || !waits->waiters.count)
		return hangs->verdicts ? 0 : -ENOMEM;
	status = inquiry_build(&inquiry) ?: inquiry_find_knots(&inquiry);
	if (!status) {
		inquiry_spread_hope(&inquiry);
		inquiry_conclude(&inquiry);
		status = inquiry_name_culprits(&inquiry);
	}
	graph_free(&inquiry.graph);
	free(inquiry.nodes);
	return status;
}

void hangs_free(struct hangs *hangs)
{
	vector_for_each(culprits, &hangs->culprits) {
		vector_free(&culprits->ranks);
		vector_free(&culprits->hosts);
		vector_free(&culprits->cycle);
	}
	vector_free(&hangs->culprits);
	free(hangs->verdicts);
	hangs->verdicts = NULL;
}
