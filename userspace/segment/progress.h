/* SPDX-License-Identifier: MIT */
/*
 * Since when each thread of a live segment has stood still. The "counts" level reads no clock
 * in most calls, so only a reader that looks again and again can tell. Times are UTC.
 */
#ifndef SEGMENT_PROGRESS_H
#define SEGMENT_PROGRESS_H

#include "core/vector.h"
#include "segment/snapshot.h"

struct thread_progress {
	uint32_t reference;
	uint64_t fingerprint; /* of all that a call or a message changes */
	uint64_t since_ns; /* the first look that saw it */
};

/* All zero has seen nothing. */
struct segment_progress {
	VECTOR(struct thread_progress) threads; /* by ascending reference */
};

/* Look at every thread in @copy. Returns 0 or -ENOMEM. */
int segment_progress_read(struct segment_progress *progress, const struct segment_copy *copy);

/* Look again at the threads that are known, with one short read from @fd for each. */
void segment_progress_poll(struct segment_progress *progress, int fd, uint64_t now_ns);

/* Since when the thread at @reference has been as in @thread; 0 where that is not known. */
uint64_t segment_progress_since(const struct segment_progress *progress, uint32_t reference,
				const struct segment_thread *thread);

void segment_progress_free(struct segment_progress *progress);

#endif
