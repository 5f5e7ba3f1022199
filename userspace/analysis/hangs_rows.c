// SPDX-License-Identifier: MIT
/* A diagnosis in few rows: culprits by cause, and waiting ranks by call. */
#include <errno.h>

#include "analysis/hangs_private.h"
#include "analysis/order.h"
#include "analysis/party.h"

static int world_compare(const struct catalog *catalog, party_id left, party_id right)
{
	const struct party *a = &catalog->parties.items[left], *b = &catalog->parties.items[right];

	return compare_u64(a->job, b->job) ?: names_compare(&catalog->names, a->world, b->world);
}

static int culprit_compare_kinds(const struct inquiry *inquiry, party_id a, party_id b)
{
	return compare_u64(inquiry->nodes[a].cause, inquiry->nodes[b].cause) ?:
		       world_compare(inquiry->waits->catalog, a, b);
}

static int culprit_compare(const void *left, const void *right, void *inquiry)
{
	party_id a = *(const party_id *)left, b = *(const party_id *)right;

	return culprit_compare_kinds(inquiry, a, b) ?:
						      compare_u64(inquiry_party(inquiry, a)->number,
								  inquiry_party(inquiry, b)->number);
}

/* Any source includes the receiver, which makes a poor example of a cycle. */
static uint32_t knot_step(const struct graph *graph, uint32_t node, uint32_t previous, bool meeting)
{
	uint32_t count;
	const uint32_t *next = graph_neighbours(graph, GRAPH_FORWARD, node, &count);

	return next[meeting && next[0] == previous && count > 1];
}

/* No edge leaves a knot, so a walk from @start comes round. Keep the part that repeats. */
static int culprits_trace_cycle(struct culprits *culprits, struct inquiry *inquiry, uint32_t start)
{
	struct graph *graph = &inquiry->graph;
	uint32_t node = start, length = 0, first = 0;

	for (; !(graph->marks[node] & MARK_WALKED); length++) {
		graph->marks[node] |= MARK_WALKED;
		graph->reached[length] = node;
		node = knot_step(graph, node, graph->reached[length - !!length],
				 node >= inquiry->party_count);
	}
	while (first < length && graph->reached[first] != node)
		first++;
	for (uint32_t i = first; i < length; i++)
		if (graph->reached[i] < inquiry->party_count &&
		    vector_push(&culprits->cycle,
				inquiry_party(inquiry, graph->reached[i])->number))
			return -ENOMEM;
	return 0;
}

static int culprits_add(struct culprits *culprits, struct inquiry *inquiry, party_id id)
{
	const struct waiter *waiter = waits_find(inquiry->waits, id);
	const struct party *party = inquiry_party(inquiry, id);

	if (waiter && culprits->cause != CAUSE_DEAD && culprits->cause != CAUSE_NOT_RECORDED)
		culprits->age_ns = max_u64(culprits->age_ns, waiter_age(waiter));
	if (inquiry->nodes[id].begins_cycle && !culprits->cycle_count++ &&
	    culprits_trace_cycle(culprits, inquiry, id))
		return -ENOMEM;
	if (party->host &&
	    vector_push(&culprits->hosts, catalog_text(inquiry->waits->catalog, party->host)))
		return -ENOMEM;
	return ranges_add(&culprits->ranks, party->number, party->number);
}

static int host_compare(const void *left, const void *right, void *unused)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return a == b ? 0 : strverscmp(a, b);
}

static void culprits_settle_hosts(struct culprits *culprits)
{
	size_t kept = 0;

	vector_sort(&culprits->hosts, host_compare, NULL);
	vector_for_each(host, &culprits->hosts)
		if (!kept || culprits->hosts.items[kept - 1] != *host)
			culprits->hosts.items[kept++] = *host;
	culprits->hosts.count = kept;
}

int inquiry_name_culprits(struct inquiry *inquiry)
{
	typeof(inquiry->hangs->culprits) *list = &inquiry->hangs->culprits;
	VECTOR(party_id) blamed = { 0 };
	int status = 0;

	for (party_id id = 1; !status && id < inquiry->party_count; id++)
		if (inquiry->graph.marks[id] & MARK_BLAMED && inquiry->nodes[id].cause)
			status = vector_push(&blamed, id);
	vector_sort(&blamed, culprit_compare, inquiry);
	for (size_t i = 0; !status && i < blamed.count; i++) {
		party_id id = blamed.items[i];
		struct culprits next = { .cause = inquiry->nodes[id].cause,
					 .job = inquiry_party(inquiry, id)->job,
					 .world = inquiry_party(inquiry, id)->world };

		if (!i || culprit_compare_kinds(inquiry, blamed.items[i - 1], id))
			status = vector_push(list, next);
		status = status ?: culprits_add(&list->items[list->count - 1], inquiry, id);
	}
	vector_for_each(culprits, list)
		culprits_settle_hosts(culprits);
	vector_free(&blamed);
	return status;
}

typedef VECTOR(const struct wait_call *) call_list;

struct call_grouping {
	const struct waits *waits;
	const struct hangs *hangs;
	bool exact; /* by whom they wait for, too */
};

static party_id call_party(const struct waits *waits, const struct wait_call *call)
{
	return waits->waiters.items[call->waiter].party;
}

static int call_compare_targets(const struct waits *waits, const struct wait_call *a,
				const struct wait_call *b)
{
	int order = compare_u64(a->meeting, b->meeting) ?:
							  compare_u64(a->peer_count, b->peer_count);

	for (uint32_t i = 0; !order && i < a->peer_count; i++)
		order = compare_u64(waits->peers.items[a->first_peer + i],
				    waits->peers.items[b->first_peer + i]);
	return order;
}

static int call_compare_kinds(const struct call_grouping *grouping, const struct wait_call *a,
			      const struct wait_call *b)
{
	const struct waits *waits = grouping->waits;
	const uint8_t *verdicts = grouping->hangs->verdicts;
	int order = compare_u64(verdicts[a->waiter], verdicts[b->waiter]);

	order = order ?: world_compare(waits->catalog, call_party(waits, a), call_party(waits, b));
	order = order ?: names_compare(&waits->catalog->names, a->name, b->name);
	return order || !grouping->exact ? order : call_compare_targets(waits, a, b);
}

static int call_compare(const void *left, const void *right, void *grouping)
{
	return call_compare_kinds(grouping, *(const struct wait_call *const *)left,
				  *(const struct wait_call *const *)right);
}

static int row_await(struct wait_row *row, const struct catalog *catalog, party_id id)
{
	const struct party *party = &catalog->parties.items[id];

	row->awaits_unknown |= !id;
	if (id && party->world != row->world)
		row->awaited_world = party->world;
	return id ? ranges_add(&row->awaited, party->number, party->number) : 0;
}

/* @previous is the row's call before this one, or NULL. Those of one meeting are neighbours. */
static int row_add_call(struct wait_row *row, const struct waits *waits,
			const struct wait_call *call, const struct wait_call *previous)
{
	const struct waiter *waiter = &waits->waiters.items[call->waiter];
	uint32_t rank = waits->catalog->parties.items[waiter->party].number;
	const struct meeting *meeting;

	row->communicator = row->communicator == call->communicator ? call->communicator : 0;
	row->age_known |= waiter_age_known(waiter);
	row->age_ns = max_u64(row->age_ns, waiter_age(waiter));
	for (uint32_t i = 0; i < call->peer_count; i++)
		if (row_await(row, waits->catalog, waits->peers.items[call->first_peer + i]))
			return -ENOMEM;
	if (call->meeting && (!previous || previous->meeting != call->meeting)) {
		meeting = &waits->meetings.items[call->meeting - 1];
		row->any_source |= !meeting->call;
		row->awaits_unknown |= !meeting->whole;
		for (size_t i = 0; meeting->call && i < meeting->absent.count; i++)
			if (row_await(row, waits->catalog, meeting->absent.items[i]))
				return -ENOMEM;
	}
	return ranges_add(&row->ranks, rank, rank);
}

static int row_compare(const void *left, const void *right, void *context)
{
	const struct wait_row *a = left, *b = right;
	const struct catalog *catalog = context;
	int order = compare_u64(a->verdict, b->verdict) ?: compare_u64(a->job, b->job);

	order = order ?: names_compare(&catalog->names, a->world, b->world);
	order = order ?: compare_u64(a->ranks.items[0].first, b->ranks.items[0].first);
	return order ?: names_compare(&catalog->names, a->call, b->call);
}

static int rows_fill(wait_rows *rows, const struct call_grouping *grouping, const call_list *calls)
{
	const struct waits *waits = grouping->waits;

	for (size_t i = 0; i < calls->count; i++) {
		const struct wait_call *call = calls->items[i];
		const struct party *party = &waits->catalog->parties.items[call_party(waits, call)];
		bool first = !i || call_compare_kinds(grouping, calls->items[i - 1], call);
		struct wait_row row = { .verdict = grouping->hangs->verdicts[call->waiter],
					.job = party->job,
					.world = party->world,
					.call = call->name,
					.communicator = call->communicator };

		if ((first && vector_push(rows, row)) ||
		    row_add_call(&rows->items[rows->count - 1], waits, call,
				 first ? NULL : calls->items[i - 1]))
			return -ENOMEM;
	}
	vector_for_each(row, rows) {
		ranges_settle(&row->ranks);
		ranges_settle(&row->awaited);
	}
	vector_sort(rows, row_compare, waits->catalog);
	return 0;
}

int wait_rows_build(wait_rows *rows, const struct waits *waits, const struct hangs *hangs,
		    size_t top)
{
	struct call_grouping grouping = { waits, hangs, true };
	call_list calls = { 0 };
	size_t kinds = 0;
	int status;

	if (vector_reserve(&calls, waits->calls.count))
		return -ENOMEM;
	vector_for_each(call, &waits->calls) {
		const struct waiter *waiter = &waits->waiters.items[call->waiter];

		if (waits_find(waits, waiter->party) == waiter &&
		    waits->catalog->processes.items[waiter->process].selected)
			calls.items[calls.count++] = call;
	}
	vector_sort(&calls, call_compare, &grouping);
	for (size_t i = 0; i < calls.count; i++)
		kinds += !i || call_compare_kinds(&grouping, calls.items[i - 1], calls.items[i]);
	grouping.exact = !top || kinds <= top;
	status = rows_fill(rows, &grouping, &calls);
	vector_free(&calls);
	return status;
}

void wait_rows_free(wait_rows *rows)
{
	vector_for_each(row, rows) {
		vector_free(&row->ranks);
		vector_free(&row->awaited);
	}
	vector_free(rows);
}
