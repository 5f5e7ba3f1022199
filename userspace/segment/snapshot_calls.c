// SPDX-License-Identifier: MIT
/* The names of calls, and the calls that a segment's threads are in. */
#include <string.h>

#include "segment/progress.h"
#include "segment/reader.h"

#define MAX_CALL_NAMES (1U << 16)
#define MAX_NAME_BYTES 63
#define MAX_CALLS_IN_PROGRESS 1024

static struct call_name call_name_make(struct reader *reader, const char *function)
{
	const char *prefix_end = strchr(function, '_');
	struct call_name name = {
		reader_string(reader, function, MAX_NAME_BYTES),
		reader_string(reader, prefix_end ? prefix_end + 1 : function, MAX_NAME_BYTES),
	};

	/* Not by tolower(): the program's locale has no say in this. */
	for (char *letter = name.word; *letter; letter++)
		if (*letter >= 'A' && *letter <= 'Z')
			*letter += 'a' - 'A';
	return name;
}

static bool call_table_read(struct reader *reader, const struct entry *entry)
{
	const struct segment_calls *record = entry->record;
	const char *name = record->names, *end = name + entry_tail_bytes(entry, *record);

	if (!layer_valid(record->layer) || record->count > MAX_CALL_NAMES)
		return false;
	if (reader->calls[record->layer].count)
		return true;
	for (uint32_t i = 0; i < record->count; i++) {
		const char *nul = memchr(name, '\0', (size_t)(end - name));

		if (!nul)
			return false;
		reader_push(reader, &reader->calls[record->layer], call_name_make(reader, name));
		name = nul + 1;
	}
	return true;
}

void call_names_read(struct reader *reader)
{
	vector_for_each(entry, &reader->entries[SEGMENT_CALLS])
		reader->damaged |= !call_table_read(reader, entry);
}

const struct call_name *call_name_find(struct reader *reader, uint32_t call)
{
	uint32_t layer = call >> 16, index = call & 0xffff;

	if (layer_valid(layer) && index < reader->calls[layer].count)
		return &reader->calls[layer].items[index];
	reader->damaged |= call && !reader->live;
	return NULL;
}

/*
 * Returns the peer that @rank of @communicator is; or else SEGMENT_PEER_NONE, and notes in @call
 * what is waited for instead. A writer can be caught between two of its stores, so a rank
 * that is not in the communicator is no damage.
 */
static uint32_t awaited_peer(struct reader *reader, Vernier__CallInProgress *call, uint32_t rank,
			     uint32_t communicator)
{
	bool first_open_ended = !call->any_source && !call->collective;
	uint32_t row;

	if (!reader_row(reader, SEGMENT_COMMUNICATOR, communicator, &row))
		return SEGMENT_PEER_NONE;
	call->any_source |= rank == SEGMENT_PEER_ANY;
	if (!call->communicator ||
	    (first_open_ended && (rank == SEGMENT_PEER_ANY || rank == SEGMENT_PEER_NONE)))
		call->communicator = row;
	if (row)
		return communicator_peer(reader, row, rank);
	if (rank >= SEGMENT_MAX_RANKS && rank <= SEGMENT_PEER_RECORD)
		return SEGMENT_PEER_NONE;
	return peer_resolve(reader, &rank) ? rank : SEGMENT_PEER_NONE;
}

/* The posts that a wait is for, newest first. Returns their number. */
static size_t posts_select(const struct segment_thread *thread,
			   const struct segment_post *chosen[SEGMENT_POSTS])
{
	uint64_t array_bytes = (uint64_t)thread->call.request_count * thread->request_bytes;
	size_t kept = min_u64(thread->post_count, SEGMENT_POSTS), count = 0;

	for (uint32_t age = 1; age <= kept; age++) {
		const struct segment_post *post =
			&thread->posts[(thread->post_count - age) % SEGMENT_POSTS];
		bool wanted = post->request - thread->call.requests < array_bytes;

		for (size_t i = 0; wanted && i < count; i++)
			wanted = chosen[i]->request != post->request;
		if (wanted)
			chosen[count++] = post;
	}
	if (count)
		return count;
	for (; count < min_u64(kept, thread->call.request_count); count++)
		chosen[count] = &thread->posts[(thread->post_count - count - 1) % SEGMENT_POSTS];
	return count;
}

static int peer_order(const void *a, const void *b)
{
	return order_of(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void requests_build(struct reader *reader, const struct segment_thread *thread,
			   Vernier__CallInProgress *call)
{
	const struct segment_post *posts[SEGMENT_POSTS];
	size_t count = posts_select(thread, posts);
	uint32_t peers[SEGMENT_POSTS];

	for (size_t i = 0; i < count; i++) {
		peers[i] = awaited_peer(reader, call, posts[i]->rank, posts[i]->communicator);
		call->collective |= posts[i]->rank == SEGMENT_PEER_NONE && posts[i]->communicator;
	}
	reader_sort(peers, count, sizeof(*peers), peer_order);
	call->awaited = arena_array(reader->arena, count, sizeof(*call->awaited));
	for (size_t i = 0; call->awaited && i < count && peers[i] != SEGMENT_PEER_NONE; i++)
		if (!i || peers[i] != peers[i - 1])
			peer_use(reader, peers[i], &call->awaited[call->n_awaited++]);
}

static Vernier__CallInProgress *call_build(struct reader *reader,
					   const struct segment_thread *thread, uint64_t since_ns)
{
	const struct segment_call *record = &thread->call;
	const struct call_name *name = call_name_find(reader, record->id & SEGMENT_CALL_ID);
	Vernier__CallInProgress *call =
		name ? builder_new(reader->arena, &vernier__call_in_progress__descriptor) : NULL;

	if (!call)
		return NULL;
	call->name = name->function;
	call->since_ns = since_ns;
	if (record->id & SEGMENT_CALL_PEER)
		peer_use(reader, awaited_peer(reader, call, record->rank, record->communicator),
			 &call->peer);
	if (record->id & SEGMENT_CALL_COLLECTIVE) {
		reader_row(reader, SEGMENT_COMMUNICATOR, record->communicator, &call->communicator);
		call->collective = true;
	}
	if (record->id & SEGMENT_CALL_REQUESTS)
		requests_build(reader, thread, call);
	return call;
}

uint64_t thread_entered_ns(const struct reader *reader, const struct segment_thread *thread)
{
	uint64_t entered_ns = thread->utc_ns + (thread->entered_clock_ns - thread->clock_ns);

	if (!thread->call.id || !thread->entered_clock_ns || !thread->utc_ns)
		return 0;
	return min_u64(max_u64(entered_ns, reader->header.start_ns), reader->end_ns);
}

static void call_add(Vernier__Process *process, Vernier__CallInProgress *call)
{
	if (!process->call)
		process->call = call;
	else if (call)
		process->other_calls[process->n_other_calls++] = call;
}

void calls_build(struct reader *reader, Vernier__Process *process)
{
	size_t room = min_u64(reader->entries[SEGMENT_THREAD].count, MAX_CALLS_IN_PROGRESS);
	uint64_t progress_ns = 0, latest_ns = reader->header.start_ns;
	bool progress_known = true;

	process->other_calls = arena_array(reader->arena, room, sizeof(void *));
	if (!process->other_calls)
		return;
	vector_for_each(entry, &reader->entries[SEGMENT_THREAD]) {
		struct segment_thread thread = *(const struct segment_thread *)entry->record;
		uint32_t reference = (const char *)entry->record - (const char *)reader->copy->data;
		uint64_t since_ns = thread_entered_ns(reader, &thread);

		since_ns =
			since_ns ?:
				   segment_progress_since(reader->copy->progress, reference, &thread);
		since_ns = min_u64(since_ns, reader->end_ns);
		progress_known &= since_ns != 0;
		progress_ns = max_u64(progress_ns, since_ns);
		latest_ns = max_u64(latest_ns, max_u64(thread.utc_ns, since_ns));
		if (thread.call.id && process->n_other_calls < room)
			call_add(process, call_build(reader, &thread, since_ns));
	}
	process->progress_ns = progress_known ? progress_ns : 0;
	/* A killed process may be read long after its death. */
	if (process->progress_ns || (!reader->live && reader->header.state == SEGMENT_RUNNING))
		reader->last_active_ns = min_u64(latest_ns, reader->end_ns);
}
