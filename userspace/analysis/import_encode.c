// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/import_private.h"
#include "core/builder.h"

static const struct buckets default_buckets;

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return map_hash_bytes(hash, text, strlen(text));
}

static uint64_t import_hash_hosts(const struct import *import, uint64_t hash)
{
	vector_for_each(host, &import->hosts)
		hash = hash_text(hash, names_text(&import->names, *host));
	return hash;
}

/* From the contents, so that importing one matrix twice counts nothing twice. */
static ProtobufCBinaryData import_stream_id(const struct import *import, const char *job,
					    struct arena *arena)
{
	uint64_t words[DUMP_STREAM_ID_SIZE / sizeof(uint64_t)];

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		words[i] = import_hash_hosts(import, hash_text(i + 1, job));
		vector_for_each(row, &import->rows)
			words[i] = map_hash_bytes(words[i], row, sizeof(*row));
	}
	return builder_address(arena, (const uint8_t *)words, sizeof(words));
}

static void header_encode(Vernier__Header *header, const struct import *import, const char *job,
			  struct arena *arena)
{
	header->stream_id = import_stream_id(import, job, arena);
	header->sequence = 1;
	header->state = VERNIER__STREAM_STATE__STREAM_STATE_ENDED;
	header->recorder = "vernierctl " VERNIER_VERSION;
	header->job = builder_new(arena, &vernier__job__descriptor);
	header->sources =
		builder_list(arena, &vernier__source_report__descriptor, 1, &header->n_sources);
	header->labels = builder_list(arena, &vernier__label__descriptor, 1, &header->n_labels);
	if (arena->failed)
		return;
	header->job->id = arena_string(arena, job);
	header->job->scheduler = "import";
	header->job->uid = getuid();
	header->sources[0]->source = VERNIER__SOURCE__SOURCE_IMPORT;
	header->sources[0]->layer = VERNIER__LAYER__LAYER_MPI;
	vector_for_each(row, &import->rows)
		header->sources[0]->folded += row->amount.count;
	header->labels[0]->key = "sizes";
	header->labels[0]->value = "the mean of each row";
}

/* Rank n is process and peer n + 1. Matrices with other hosts are other worlds of their job. */
static void ranks_encode(Vernier__Snapshot *snapshot, const struct import *import,
			 struct arena *arena)
{
	size_t count = import->hosts.count;
	char text[32], *world;

	snprintf(text, sizeof(text), "%016" PRIx64, import_hash_hosts(import, 0));
	world = arena_string(arena, text);
	snapshot->processes =
		builder_list(arena, &vernier__process__descriptor, count, &snapshot->n_processes);
	snapshot->peers =
		builder_list(arena, &vernier__peer__descriptor, count, &snapshot->n_peers);
	for (uint32_t rank = 0; !arena->failed && rank < count; rank++) {
		Vernier__Process *process = snapshot->processes[rank];

		process->rank_known = snapshot->peers[rank]->rank_known = true;
		process->rank = snapshot->peers[rank]->rank = rank;
		process->world = world;
		process->world_size = (uint32_t)count;
		process->host = (char *)names_text(&import->names, import->hosts.items[rank]);
	}
}

/* Whole sizes that differ by a byte at most, so that each bucket's sum is within its edges. */
static bool sizes_add(struct histogram *sizes, struct bucket amount)
{
	uint64_t size = amount.sum / amount.count, larger = amount.sum % amount.count;

	return histogram_add(sizes, buckets_find(&default_buckets, size), amount.count - larger,
			     (amount.count - larger) * size) &&
	       (!larger || histogram_add(sizes, buckets_find(&default_buckets, size + 1), larger,
					 larger * (size + 1)));
}

static void series_encode(Vernier__Snapshot *snapshot, const struct import *import,
			  struct arena *arena)
{
	const struct import_row *rows = import->rows.items;
	struct histogram sizes = { 0 };
	size_t count = import->rows.count;

	snapshot->series =
		builder_list(arena, &vernier__series__descriptor, count, &snapshot->n_series);
	snapshot->n_series = 0;
	for (size_t i = 0; !arena->failed && i < count; i++) {
		Vernier__Series *series = snapshot->series[snapshot->n_series];

		arena->failed |= !sizes_add(&sizes, rows[i].amount);
		if (i + 1 < count && !memcmp(rows[i].ends, rows[i + 1].ends, sizeof(rows[i].ends)))
			continue;
		series->process = rows[i].ends[0] + 1;
		series->peer = rows[i].ends[1] + 1;
		series->layer = VERNIER__LAYER__LAYER_MPI;
		series->op = VERNIER__OP__OP_SEND;
		series->direction = VERNIER__DIRECTION__DIRECTION_OUTBOUND;
		series->sizes = histogram_encode(&sizes, arena);
		histogram_free(&sizes);
		snapshot->n_series++;
	}
	histogram_free(&sizes);
}

int import_encode(const struct import *import, const char *job, struct dump *dump,
		  struct error *error)
{
	Vernier__Snapshot snapshot = VERNIER__SNAPSHOT__INIT;
	Vernier__Header header = VERNIER__HEADER__INIT;
	struct arena arena = { 0 };
	int status;

	snapshot.header = &header;
	header_encode(&header, import, job, &arena);
	ranks_encode(&snapshot, import, &arena);
	series_encode(&snapshot, import, &arena);
	status = arena.failed ? error_no_memory(error) : dump_add(dump, &snapshot, error);
	arena_free(&arena);
	return status;
}
