// SPDX-License-Identifier: MIT
/* Any bytes are refused as a segment, or give a snapshot that a dump takes and gives back. */
#include "segment/progress.h"
#include "unit/support/segment_sample.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Of the very size, so that reading past the end is caught. */
	void *aligned = memcpy(malloc(size ?: 1), data, size);
	struct segment_copy copy = sample_copy(aligned, size, size % 2);
	struct segment_progress progress = { 0 };
	struct arena arena = { 0 };
	const char *output = segment_output(&copy);

	if (output && output + strlen(output) >= (char *)aligned + size)
		abort();
	if (copy.writer_alive && !segment_progress_read(&progress, &copy))
		copy.progress = &progress;
	sample_read(&copy, &arena);
	segment_progress_free(&progress);
	arena_free(&arena);
	free(aligned);
	return 0;
}
