// SPDX-License-Identifier: MIT
#include "segment/progress.h"

#include <errno.h>
#include <unistd.h>

#include "core/map.h"
#include "segment/walk.h"

#define MAX_THREADS 1024
#define WATCHED_BYTES offsetof(struct segment_thread, communication_ns)

static uint64_t thread_fingerprint(const struct segment_thread *thread)
{
	uint64_t hash = map_mix(thread->call.id, (uint64_t)thread->post_count << 32);

	hash = map_mix(map_mix(hash, (uint32_t)thread->countdown), thread->timed);
	for (size_t layer = 0; layer < SEGMENT_LAYERS; layer++)
		hash = map_mix(hash, thread->sent[layer].count);
	return hash;
}

static int thread_compare(const void *reference, const void *item)
{
	uint32_t wanted = *(const uint32_t *)reference;
	const struct thread_progress *thread = item;

	return (wanted > thread->reference) - (wanted < thread->reference);
}

uint64_t segment_progress_since(const struct segment_progress *progress, uint32_t reference,
				const struct segment_thread *thread)
{
	const struct thread_progress *seen;

	if (!progress || !progress->threads.count)
		return 0;
	seen = bsearch(&reference, progress->threads.items, progress->threads.count, sizeof(*seen),
		       thread_compare);
	return seen && seen->fingerprint == thread_fingerprint(thread) ? seen->since_ns : 0;
}

int segment_progress_read(struct segment_progress *progress, const struct segment_copy *copy)
{
	struct segment_walk walk = segment_walk_begin(copy->data, copy->bytes);
	struct segment_progress next = { 0 };

	while (next.threads.count < MAX_THREADS && segment_walk_next(&walk)) {
		struct thread_progress thread = { .reference = walk.reference };

		if (walk.type != SEGMENT_THREAD)
			continue;
		thread.fingerprint = thread_fingerprint(walk.record);
		thread.since_ns = segment_progress_since(progress, walk.reference, walk.record) ?:
					  copy->read_ns;
		if (vector_push(&next.threads, thread)) {
			segment_progress_free(&next);
			return -ENOMEM;
		}
	}
	segment_progress_free(progress);
	*progress = next;
	return 0;
}

void segment_progress_poll(struct segment_progress *progress, int fd, uint64_t now_ns)
{
	vector_for_each(seen, &progress->threads) {
		struct segment_thread thread;
		uint64_t fingerprint;

		if (pread(fd, &thread, WATCHED_BYTES, seen->reference) != (ssize_t)WATCHED_BYTES)
			continue;
		fingerprint = thread_fingerprint(&thread);
		if (fingerprint != seen->fingerprint)
			*seen = (struct thread_progress){ seen->reference, fingerprint, now_ns };
	}
}

void segment_progress_free(struct segment_progress *progress)
{
	vector_free(&progress->threads);
}
