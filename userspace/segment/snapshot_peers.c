// SPDX-License-Identifier: MIT
/* A segment's peers and communicators. */
#include <string.h>

#include "core/dump.h"
#include "segment/reader.h"

/* More would not fit one row of a dump. */
#define MAX_RUNS 800000

static size_t peer_world_length(const struct entry *entry)
{
	const struct segment_peer *peer = entry->record;

	return strnlen(peer->world, min_u64(entry->bytes - offsetof(struct segment_peer, world),
					    SEGMENT_ID_SIZE));
}

static bool peer_valid(const struct entry *entry)
{
	const struct segment_peer *peer = entry->record;

	return !peer_world_length(entry) || peer->rank < SEGMENT_MAX_RANKS;
}

static int peer_compare(const void *left, const void *right)
{
	const struct entry *first = *(struct entry *const *)left;
	const struct entry *second = *(struct entry *const *)right;
	const struct segment_peer *a = first->record, *b = second->record;
	size_t length = peer_world_length(first);
	int order = order_of(length, peer_world_length(second));

	order = order ?: memcmp(a->world, b->world, length);
	order = order ?: length ? order_of(a->rank, b->rank) : 0;
	order = order ?: memcmp(a->gid, b->gid, sizeof(a->gid));
	return order ?: order_of(a->lid, b->lid) ?: order_of(a->qp_number, b->qp_number);
}

void peers_merge(struct reader *reader)
{
	size_t count;

	reader->peers = reader_merge(reader, SEGMENT_PEER, peer_valid, peer_compare, &count);
}

bool peer_resolve(struct reader *reader, uint32_t *peer)
{
	uint32_t row;

	if (*peer == SEGMENT_PEER_ANY)
		*peer = SEGMENT_PEER_NONE;
	if (*peer < SEGMENT_MAX_RANKS || *peer == SEGMENT_PEER_NONE || *peer == SEGMENT_PEER_OTHER)
		return true;
	if (*peer <= SEGMENT_PEER_RECORD)
		return reader_damage(reader);
	if (!reader_row(reader, SEGMENT_PEER, *peer & ~SEGMENT_PEER_RECORD, &row))
		return false;
	*peer = SEGMENT_PEER_RECORD | row;
	return true;
}

void peer_use(struct reader *reader, uint32_t peer, uint32_t *field)
{
	if (peer != SEGMENT_PEER_NONE)
		reader_push(reader, &reader->peer_uses, ((struct peer_use){ peer, field }));
}

static void peer_build(struct reader *reader, uint32_t peer, Vernier__Peer *message)
{
	const struct segment_peer *record;
	const struct entry *entry;

	message->other = peer == SEGMENT_PEER_OTHER;
	message->rank_known = peer < SEGMENT_MAX_RANKS;
	message->rank = message->rank_known ? peer : 0;
	if (message->other || message->rank_known)
		return;
	entry = reader->peers[peer & ~SEGMENT_PEER_RECORD];
	record = entry->record;
	message->gid = builder_address(reader->arena, record->gid, sizeof(record->gid));
	message->lid = record->lid;
	message->qp_number = record->qp_number;
	message->world = reader_string(reader, record->world, peer_world_length(entry));
	message->rank_known = message->world[0] != '\0';
	message->rank = message->rank_known ? record->rank : 0;
}

static int use_compare(const void *a, const void *b)
{
	return order_of(((const struct peer_use *)a)->peer, ((const struct peer_use *)b)->peer);
}

void peers_build(struct reader *reader)
{
	struct peer_use *uses = reader->peer_uses.items;
	uint32_t count = 0;

	reader_sort(uses, reader->peer_uses.count, sizeof(*uses), use_compare);
	for (size_t i = 0; i < reader->peer_uses.count; i++) {
		count += !i || uses[i].peer != uses[i - 1].peer;
		*uses[i].field = count;
		uses[i].field = NULL;
	}
	if (!reader_list(reader, reader->snapshot, peers, peer, count))
		return;
	count = 0;
	for (size_t i = 0; i < reader->peer_uses.count; i++)
		if (!i || uses[i].peer != uses[i - 1].peer)
			peer_build(reader, uses[i].peer, reader->snapshot->peers[count++]);
}

static bool group_valid(const struct segment_run *runs, uint32_t count)
{
	uint64_t members = 0;

	for (const struct segment_run *run = runs; run < runs + count; run++) {
		int64_t last;

		members += run->count;
		if (!run->count || members > SEGMENT_MAX_RANKS)
			return false;
		last = run->first + (int64_t)run->stride * (run->count - 1);
		if (run->first != SEGMENT_PEER_NONE &&
		    (run->first >= SEGMENT_MAX_RANKS || last < 0 || last >= SEGMENT_MAX_RANKS))
			return false;
	}
	return true;
}

static bool communicator_valid(const struct entry *entry)
{
	const struct segment_communicator *record = entry->record;
	uint64_t runs = (uint64_t)record->run_count + record->remote_run_count;

	return runs <= MAX_RUNS &&
	       runs <= entry_tail_bytes(entry, *record) / sizeof(struct segment_run) &&
	       group_valid(record->runs, record->run_count) &&
	       group_valid(record->runs + record->run_count, record->remote_run_count);
}

static int communicator_compare(const void *left, const void *right)
{
	const struct segment_communicator *a = (*(struct entry *const *)left)->record;
	const struct segment_communicator *b = (*(struct entry *const *)right)->record;
	int order = strncmp(a->name, b->name, sizeof(a->name));

	order = order ?: order_of(a->run_count, b->run_count);
	order = order ?: order_of(a->remote_run_count, b->remote_run_count);
	return order ?:
		       memcmp(a->runs, b->runs,
			      (a->run_count + a->remote_run_count) * sizeof(struct segment_run));
}

static void group_build(const struct segment_run *runs, Vernier__RankRun **messages, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		messages[i]->count = runs[i].count;
		if (runs[i].first == SEGMENT_PEER_NONE) {
			messages[i]->world = STRANGERS;
			continue;
		}
		messages[i]->first = runs[i].first;
		messages[i]->stride = runs[i].stride;
	}
}

/* The group that messages go to. */
static Vernier__RankRun **addressed_group(const Vernier__Communicator *communicator, size_t *count)
{
	*count = communicator->n_remote_members ?: communicator->n_members;
	return communicator->n_remote_members ? communicator->remote_members :
						communicator->members;
}

static uint32_t *run_ends_build(struct reader *reader, const Vernier__Communicator *communicator)
{
	size_t count;
	Vernier__RankRun **runs = addressed_group(communicator, &count);
	uint32_t *ends = arena_array(&reader->scratch, count, sizeof(*ends));

	for (size_t i = 0; ends && i < count; i++)
		ends[i] = (i ? ends[i - 1] : 0) + runs[i]->count;
	return ends;
}

void communicators_build(struct reader *reader)
{
	size_t count;
	struct entry **rows = reader_merge(reader, SEGMENT_COMMUNICATOR, communicator_valid,
					   communicator_compare, &count);

	reader->run_ends = arena_array(&reader->scratch, count + 1, sizeof(void *));
	if (!reader->run_ends ||
	    !reader_list(reader, reader->snapshot, communicators, communicator, count))
		return;
	for (size_t row = 1; row <= count; row++) {
		const struct segment_communicator *record = rows[row]->record;
		Vernier__Communicator *message = reader->snapshot->communicators[row - 1];

		message->world = reader->snapshot->processes[0]->world;
		message->name = reader_field(reader, record->name);
		reader_list(reader, message, members, rank_run, record->run_count);
		reader_list(reader, message, remote_members, rank_run, record->remote_run_count);
		group_build(record->runs, message->members, message->n_members);
		group_build(record->runs + record->run_count, message->remote_members,
			    message->n_remote_members);
		reader->run_ends[row] = run_ends_build(reader, message);
	}
}

uint32_t communicator_peer(const struct reader *reader, uint32_t row, uint32_t rank)
{
	const uint32_t *ends = reader->run_ends[row];
	size_t count, low = 0;
	Vernier__RankRun **runs = addressed_group(reader->snapshot->communicators[row - 1], &count);

	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;

		if (ends[middle] <= rank)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count || runs[low]->world[0])
		return SEGMENT_PEER_NONE;
	return runs[low]->first + (uint32_t)runs[low]->stride * (rank - (low ? ends[low - 1] : 0));
}
