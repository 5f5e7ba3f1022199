// SPDX-License-Identifier: MIT
#include "analysis/waits.h"

#include <errno.h>

#include "analysis/ranges.h"
#include "analysis/resolve.h"

/* A few bytes can name a million members, so only so many are looked at, and more for each rank. */
#define MEMBERS_BASE (2 * (uint64_t)RANKS_MAX)
#define MEMBERS_PER_WAITER 32

struct meeting_position {
	struct {
		uint32_t job;
		name_id call;
		uint64_t members;
	} key;
	uint32_t position; /* from 1 */
};

static uint32_t meeting_get(struct waits *waits, communicator_id id, name_id call)
{
	const struct communicator *communicator =
		communicators_get(&waits->catalog->communicators, id);
	struct meeting meeting = { .communicator = id, .call = call, .least_age_ns = UINT64_MAX };
	/* Members may name a communicator differently. Each side of an inter has its own senders. */
	struct meeting_position *entry,
		wanted = { .key = { communicator->job, call,
				    call ? communicator->members_hash : id } };

	if (!waits->meeting_positions.key_size)
		waits->meeting_positions = MAP_OF(struct meeting_position);
	entry = map_insert(&waits->meeting_positions, &wanted.key, NULL);
	if (entry && !entry->position && !vector_push(&waits->meetings, meeting))
		entry->position = (uint32_t)waits->meetings.count;
	return entry ? entry->position : 0;
}

/* Stands in where a call names no communicator. */
static communicator_id whole_world(struct catalog *catalog, const struct stream *stream,
				   uint32_t process)
{
	Vernier__Communicator message = VERNIER__COMMUNICATOR__INIT;
	Vernier__RankRun run = VERNIER__RANK_RUN__INIT, *runs = &run;

	run.count = stream->snapshot->processes[process - 1]->world_size;
	run.stride = 1;
	message.members = &runs;
	message.n_members = 1;
	if (!run.count)
		return 0;
	return communicators_add(&catalog->communicators, &catalog->names, stream->job,
				 stream_world(catalog, stream, process), &message);
}

static int waits_add_peer(struct waits *waits, const struct stream *stream, uint32_t process,
			  uint32_t reference)
{
	const Vernier__Peer *peer = stream_peer(stream, reference);

	return vector_push(&waits->peers,
			   peer && peer->rank_known ?
				   resolve_peer(waits->catalog, stream, process, reference) :
				   0);
}

/* Members may wait for one non-blocking collective by different calls. */
static name_id meeting_name(struct catalog *catalog, const Vernier__CallInProgress *message,
			    name_id name)
{
	if (!message->collective)
		return 0;
	return strcasestr(message->name, "wait") ? names_add(&catalog->names, "wait") : name;
}

static int waits_add_call(struct waits *waits, const struct stream *stream, uint32_t process,
			  const Vernier__CallInProgress *message)
{
	struct catalog *catalog = waits->catalog;
	bool to_members = message->collective || message->any_source;
	struct wait_call call = {
		.waiter = (uint32_t)waits->waiters.count,
		.name = names_add(&catalog->names, *message->name ? message->name : "unknown"),
		.communicator =
			catalog_communicator(catalog, stream, process, message->communicator),
		.first_peer = (uint32_t)waits->peers.count,
	};
	communicator_id members = call.communicator;

	if (to_members && !members)
		members = whole_world(catalog, stream, process);
	if (to_members && members) {
		call.meeting =
			meeting_get(waits, members, meeting_name(catalog, message, call.name));
		if (!call.meeting)
			return -ENOMEM;
	}
	/* A collective's peer is its root, which is a member like any other. */
	if (message->peer && !message->collective &&
	    waits_add_peer(waits, stream, process, message->peer))
		return -ENOMEM;
	for (size_t i = 0; i < message->n_awaited; i++)
		if (waits_add_peer(waits, stream, process, message->awaited[i]))
			return -ENOMEM;
	if (!call.meeting && (to_members || waits->peers.count == call.first_peer) &&
	    vector_push(&waits->peers, 0))
		return -ENOMEM;
	call.peer_count = (uint32_t)waits->peers.count - call.first_peer;
	return vector_push(&waits->calls, call);
}

/* "attach" sees no exit: a daemon's stream has only whether the process is still there. */
static enum fate waiter_fate(const struct stream *stream, const struct process *process,
			     const Vernier__Process *message)
{
	if (stream->library)
		return process->fate;
	if (message->end_ns || stream->header->state == VERNIER__STREAM_STATE__STREAM_STATE_ENDED)
		return message->call && !message->finalized ? FATE_KILLED : FATE_EXITED;
	return stream->header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING ? FATE_RUNNING :
										      FATE_UNKNOWN;
}

uint64_t process_still_since(const struct stream *stream, const Vernier__Process *message)
{
	const Vernier__Gap *death =
		header_gap(stream->header, VERNIER__GAP_CAUSE__GAP_CAUSE_PROCESS_KILLED);
	uint64_t since_ns = message->progress_ns;
	size_t dated = 0, calls = 0;

	for (size_t i = 0; i <= message->n_other_calls; i++) {
		const Vernier__CallInProgress *call = process_call(message, i);

		calls += !!call;
		dated += call && call->since_ns;
		since_ns = max_u64(since_ns, call ? call->since_ns : 0);
	}
	/* The last sign of life will do, unless the time of death is unknown. */
	if (death && stream->library)
		return death->end_ns ? max_u64(since_ns, death->start_ns) : 0;
	/* One thread's call says nothing of the others. */
	return message->progress_ns || dated == max_u64(calls, message->threads) ? since_ns : 0;
}

static int waits_add_process(struct waits *waits, const struct stream *stream, uint32_t reference)
{
	const Vernier__Process *message = stream->snapshot->processes[reference - 1];
	const Vernier__Gap *pause =
		header_gap(stream->header, VERNIER__GAP_CAUSE__GAP_CAUSE_PAUSED);
	const Vernier__Gap *death =
		header_gap(stream->header, VERNIER__GAP_CAUSE__GAP_CAUSE_PROCESS_KILLED);
	process_id id = stream->processes[reference];
	const struct process *process = &waits->catalog->processes.items[id];
	struct waiter waiter = {
		.party = process->party,
		.process = id,
		.fate = waiter_fate(stream, process, message),
		.paused = pause && (!pause->end_ns || pause->end_ns >= stream->header->end_ns),
		.seen_ns = message->end_ns ?: stream->header->end_ns,
		.still_since_ns = process_still_since(stream, message),
		.refresh_ns = stream->header->checkpoint_interval_ns,
		.first_call = (uint32_t)waits->calls.count,
	};
	bool gone;

	waiter.undated = death && !death->end_ns;
	if (waiter.undated)
		waiter.seen_ns = death->start_ns;
	waiter.finished = message->finalized || waiter.fate == FATE_EXITED;
	/* A rank that has given up waits for nobody. */
	gone = waiter.fate == FATE_EXITED ||
	       (waiter.fate == FATE_ABORTED && process_is_aborting(message));
	for (size_t i = 0; i <= message->n_other_calls && !gone; i++) {
		const Vernier__CallInProgress *call = process_call(message, i);

		if (!call)
			continue;
		if (waits_add_call(waits, stream, reference, call))
			return -ENOMEM;
		waiter.call_count++;
		waiter.finished |= !!strcasestr(call->name, "finalize");
	}
	waiter.spare_thread = message->threads > waiter.call_count;
	return vector_push(&waits->waiters, waiter);
}

int waits_add(struct waits *waits, const struct stream *stream)
{
	struct catalog *catalog = waits->catalog;
	unsigned int layers = header_layers(stream->header) & ~(1U << VERNIER__LAYER__LAYER_VERBS);

	for (uint32_t i = 1; i <= stream->snapshot->n_processes; i++) {
		const Vernier__Process *message = stream->snapshot->processes[i - 1];
		bool known = message->call || message->progress_ns || message->finalized;

		if (!message->rank_known ||
		    !catalog->processes.items[stream->processes[i]].in_scope ||
		    !(stream->library ? layers : known))
			continue;
		catalog_note_watched(catalog, stream->processes[i], layers);
		if (waits_add_process(waits, stream, i))
			return -ENOMEM;
	}
	return 0;
}

static bool meeting_has(const struct waits *waits, const struct meeting *meeting, party_id party)
{
	const struct waiter *waiter = waits_find(waits, party);

	for (uint32_t i = 0; meeting->call && waiter && i < waiter->call_count; i++)
		if (waits->calls.items[waiter->first_call + i].meeting ==
		    meeting - waits->meetings.items + 1)
			return true;
	return false;
}

static int meeting_call_roll(struct meeting *meeting, struct waits *waits, uint64_t *budget)
{
	struct catalog *catalog = waits->catalog;
	const struct communicator *communicator =
		communicators_get(&catalog->communicators, meeting->communicator);
	size_t first = !meeting->call && communicator->run_count > communicator->local_run_count ?
			       communicator->local_run_count :
			       0;

	meeting->whole = communicator->run_count;
	for (size_t i = first; i < communicator->run_count; i++) {
		const struct member_run *run = &communicator->runs[i];
		int64_t rank = run->first;
		uint32_t left = run->count;

		for (; left && *budget && rank >= 0 && rank < RANKS_MAX; left--, --*budget) {
			party_id party = resolve_rank(catalog, communicator->job, run->world,
						      (uint32_t)rank);
			const struct waiter *waiter = waits_find(waits, party);

			if (meeting_has(waits, meeting, party))
				meeting->least_age_ns =
					min_u64(meeting->least_age_ns, waiter_age(waiter));
			else if (vector_push(&meeting->absent, party))
				return -ENOMEM;
			rank += run->stride;
		}
		meeting->whole &= !left;
	}
	return 0;
}

static bool waiter_is_later(const struct waiter *a, const struct waiter *b)
{
	if ((a->fate == FATE_RUNNING) != (b->fate == FATE_RUNNING))
		return a->fate == FATE_RUNNING;
	return a->seen_ns > b->seen_ns;
}

int waits_finish(struct waits *waits)
{
	uint64_t budget = MEMBERS_BASE + MEMBERS_PER_WAITER * (uint64_t)waits->waiters.count;

	waits->by_party = calloc(waits->catalog->parties.count, sizeof(*waits->by_party));
	if (!waits->by_party)
		return -ENOMEM;
	waits->party_count = waits->catalog->parties.count;
	vector_for_each(waiter, &waits->waiters) {
		const struct waiter *known = waits_find(waits, waiter->party);

		if (!known || waiter_is_later(waiter, known))
			waits->by_party[waiter->party] =
				(uint32_t)(waiter - waits->waiters.items) + 1;
	}
	vector_for_each(meeting, &waits->meetings)
		if (meeting_call_roll(meeting, waits, &budget))
			return -ENOMEM;
	return waits->catalog->failed ? -ENOMEM : 0;
}

void waits_free(struct waits *waits)
{
	vector_for_each(meeting, &waits->meetings)
		vector_free(&meeting->absent);
	vector_free(&waits->meetings);
	vector_free(&waits->waiters);
	vector_free(&waits->calls);
	vector_free(&waits->peers);
	map_free(&waits->meeting_positions);
	free(waits->by_party);
	waits->by_party = NULL;
}
