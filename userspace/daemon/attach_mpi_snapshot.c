// SPDX-License-Identifier: MIT
/* The MPI part of a job's snapshot. A failed allocation is noticed once, by the caller. */
#include <inttypes.h>
#include <stdio.h>

#include "core/builder.h"
#include "daemon/attach_mpi_job.h"

#define MAX_PROBLEMS 8

struct reference {
	uint64_t key;
	uint32_t number;
};

struct encoder {
	const struct monitor *monitor;
	const struct job_mpi *mpi;
	Vernier__Snapshot *snapshot;
	struct arena *arena;
	struct map peers; /* by rank */
	struct map worlds; /* communicators, by process and size */
};

/* Make room in a list of messages for @more, which list_add() then appends. */
#define list_extend(encoder, message, field, more)                                                \
	({                                                                                        \
		void *_longer = arena_array((encoder)->arena, (message)->n_##field + (more) + 1,  \
					    sizeof(void *));                                      \
		if (_longer && (message)->n_##field)                                              \
			memcpy(_longer, (message)->field, (message)->n_##field * sizeof(void *)); \
		if (_longer)                                                                      \
			(message)->field = _longer;                                               \
		_longer != NULL;                                                                  \
	})

/* The new message, or NULL. */
#define list_add(encoder, message, field, type)                                               \
	({                                                                                    \
		void *_added = builder_new((encoder)->arena, &vernier__##type##__descriptor); \
		if (_added)                                                                   \
			(message)->field[(message)->n_##field++] = _added;                    \
		_added;                                                                       \
	})

static struct reference *reference_get(struct encoder *encoder, struct map *map, uint64_t key)
{
	struct reference *reference = map_insert(map, &key, NULL);

	encoder->arena->failed |= !reference;
	return reference;
}

static uint32_t peer_encode(struct encoder *encoder, int32_t rank)
{
	struct reference *known = rank < 0 ? NULL : reference_get(encoder, &encoder->peers, rank);
	Vernier__Peer *peer;

	if (!known || known->number)
		return known ? known->number : 0;
	peer = list_add(encoder, encoder->snapshot, peers, peer);
	if (!peer)
		return 0;
	peer->other = rank == MPI_SERIES_OTHER;
	peer->rank_known = !peer->other;
	peer->rank = peer->other ? 0 : (uint32_t)rank;
	known->number = (uint32_t)encoder->snapshot->n_peers;
	return known->number;
}

static Vernier__RankRun **runs_encode(struct encoder *encoder, const struct rank_runs *runs,
				      size_t *count)
{
	Vernier__RankRun **list =
		builder_list(encoder->arena, &vernier__rank_run__descriptor, runs->count, count);

	for (size_t i = 0; i < *count; i++) {
		list[i]->first = (uint32_t)runs->items[i].first;
		list[i]->count = (uint32_t)runs->items[i].count;
		list[i]->stride = runs->items[i].stride;
	}
	return list;
}

static uint32_t communicator_encode(struct encoder *encoder, uint32_t process,
				    const struct rank_runs *members, const struct rank_runs *remote)
{
	Vernier__Snapshot *snapshot = encoder->snapshot;
	Vernier__Communicator *message =
		members->count ? list_add(encoder, snapshot, communicators, communicator) : NULL;

	if (!message)
		return 0;
	if (process)
		message->world = snapshot->processes[process - 1]->world;
	message->members = runs_encode(encoder, members, &message->n_members);
	if (remote)
		message->remote_members = runs_encode(encoder, remote, &message->n_remote_members);
	return (uint32_t)snapshot->n_communicators;
}

static uint32_t world_encode(struct encoder *encoder, const struct mpi_series_key *key)
{
	struct reference *known = reference_get(encoder, &encoder->worlds,
						(uint64_t)key->process << 32 | key->world_size);
	struct rank_runs members;

	if (!known || known->number)
		return known ? known->number : 0;
	members.count = 1;
	members.items[0] = (struct rank_run){ 0, (int32_t)key->world_size, 1 };
	known->number = communicator_encode(encoder, key->process, &members, NULL);
	if (known->number)
		encoder->snapshot->communicators[known->number - 1]->name = "MPI_COMM_WORLD";
	return known->number;
}

static void series_encode(struct encoder *encoder, const struct mpi_series *series)
{
	Vernier__Series *message = list_add(encoder, encoder->snapshot, series, series);

	if (!message)
		return;
	message->process = series->key.process;
	message->layer = VERNIER__LAYER__LAYER_MPI;
	message->op = series->key.op;
	message->direction = VERNIER__DIRECTION__DIRECTION_OUTBOUND;
	message->peer = peer_encode(encoder, series->key.peer);
	message->sizes = histogram_encode(&series->sizes, encoder->arena);
	if (message->op == VERNIER__OP__OP_COLLECTIVE)
		message->call = (char *)mpi_function(series->key.call)->series;
	if (series->key.world_size)
		message->communicator = world_encode(encoder, &series->key);
}

static void wait_encode(struct encoder *encoder, uint32_t process, const struct mpi_wait *wait,
			Vernier__CallInProgress *message)
{
	const struct mpi_function *function = mpi_function(wait->call);

	message->name = (char *)mpi_function_name(function);
	message->since_ns = monitor_utc(encoder->monitor, wait->since_ns);
	message->collective = function->call.flags & CALL_JOINT;
	message->any_source = wait->any_source;
	message->peer = peer_encode(encoder, wait->peer);
	message->communicator =
		communicator_encode(encoder, process, &wait->members, &wait->remote_members);
	if (wait->awaited_count)
		message->awaited =
			arena_array(encoder->arena, wait->awaited_count, sizeof(uint32_t));
	for (size_t i = 0; message->awaited && i < wait->awaited_count; i++)
		message->awaited[message->n_awaited++] = peer_encode(encoder, wait->awaited[i]);
}

static void rank_encode(struct encoder *encoder, const struct mpi_rank *rank)
{
	Vernier__Process *process = encoder->snapshot->processes[rank->process - 1];
	const struct mpi_report *report = rank->report;
	size_t count;
	Vernier__CallInProgress **calls = builder_list(encoder->arena,
						       &vernier__call_in_progress__descriptor,
						       report->waits.count, &count);

	process->finalized = rank->finalizing && !report->waits.count;
	if (report->progress_ns)
		process->progress_ns = monitor_utc(encoder->monitor, max_u64(report->progress_ns,
									     rank->last_call_ns));
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		wait_encode(encoder, rank->process, &report->waits.items[i], calls[i]);
	process->call = calls[0];
	process->other_calls = calls + 1;
	process->n_other_calls = count - 1;
}

static void timeline_add_layer(struct encoder *encoder)
{
	const struct job_mpi *mpi = encoder->mpi;
	Vernier__Snapshot *snapshot = encoder->snapshot;
	Vernier__Timeline *timeline =
		mpi->counts.folded ? timeline_encode(&mpi->messages, encoder->arena) : NULL;

	if (!timeline || !list_extend(encoder, snapshot, timelines, 1))
		return;
	timeline->layer = VERNIER__LAYER__LAYER_MPI;
	timeline->messages = timeline_values(&mpi->messages, encoder->arena, &timeline->n_messages);
	timeline->bytes = timeline_values(&mpi->bytes, encoder->arena, &timeline->n_bytes);
	snapshot->timelines[snapshot->n_timelines++] = timeline;
}

static void body_encode(struct encoder *encoder)
{
	const struct job_mpi *mpi = encoder->mpi;
	Vernier__Snapshot *snapshot = encoder->snapshot;
	size_t waits = 0;

	vector_for_each(rank, &mpi->ranks)
		waits += rank->report ? rank->report->waits.count : 0;
	if (!list_extend(encoder, snapshot, series, mpi->series.count) ||
	    !list_extend(encoder, snapshot, communicators, mpi->series.count + waits) ||
	    !list_extend(encoder, snapshot, peers,
			 mpi->series.count + waits * (WAIT_MAX_AWAITED + 1)))
		return;
	map_for_each(const struct mpi_series, series, &mpi->series)
		series_encode(encoder, series);
	vector_for_each(rank, &mpi->ranks)
		if (rank->process && rank->report)
			rank_encode(encoder, rank);
	timeline_add_layer(encoder);
}

static void blind_spot_add(struct encoder *encoder, Vernier__BlindSpotKind kind, const char *detail)
{
	Vernier__Header *header = encoder->snapshot->header;
	Vernier__BlindSpot *spot;

	for (size_t i = 0; i < header->n_blind_spots; i++)
		if (!strcmp(header->blind_spots[i]->detail, detail))
			return;
	spot = list_extend(encoder, header, blind_spots, 1) ?
		       list_add(encoder, header, blind_spots, blind_spot) :
		       NULL;
	if (!spot)
		return;
	spot->kind = kind;
	spot->layer = VERNIER__LAYER__LAYER_MPI;
	spot->detail = arena_string(encoder->arena, detail) ?: "";
}

static void unknowns_note(struct encoder *encoder, uint64_t count, const char *what)
{
	char detail[MPI_PROBLEM_SIZE];

	snprintf(detail, sizeof(detail), "%s: %" PRIu64, what, count);
	if (count)
		blind_spot_add(encoder, VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_LIMIT, detail);
}

static void header_encode(struct encoder *encoder)
{
	const struct job_mpi *mpi = encoder->mpi;
	Vernier__Header *header = encoder->snapshot->header;
	Vernier__SourceReport *source = mpi->probed && list_extend(encoder, header, sources, 1) ?
						list_add(encoder, header, sources, source_report) :
						NULL;

	if (source) {
		source->source = VERNIER__SOURCE__SOURCE_ATTACH;
		source->layer = VERNIER__LAYER__LAYER_MPI;
		source->folded = mpi->counts.folded;
		source->dropped = mpi->lost + mpi->counts.unknown_size +
				  mpi->counts.unknown_request + mpi->counts.untracked;
	}
	vector_for_each(rank, &mpi->ranks)
		if (rank->report && rank->report->problem[0] &&
		    header->n_blind_spots < MAX_PROBLEMS)
			blind_spot_add(encoder,
				       VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_UNRECOGNISED,
				       rank->report->problem);
	unknowns_note(encoder, mpi->counts.unknown_size, "calls left out, being of unknown size");
	unknowns_note(encoder, mpi->counts.unknown_request,
		      "starts left out, of requests made before the attach");
	unknowns_note(encoder, mpi->unknown_peers, "sends whose peer is unknown");
}

void job_mpi_encode(const struct monitor *monitor, const struct job *job,
		    Vernier__Snapshot *snapshot, bool header_only, struct arena *arena)
{
	struct encoder encoder = { .monitor = monitor,
				   .mpi = job->mpi,
				   .snapshot = snapshot,
				   .arena = arena,
				   .peers = MAP_OF(struct reference),
				   .worlds = MAP_OF(struct reference) };

	if (!job->mpi || arena->failed)
		return;
	header_encode(&encoder);
	if (!header_only)
		body_encode(&encoder);
	map_free(&encoder.peers);
	map_free(&encoder.worlds);
}
