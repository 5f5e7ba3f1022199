// SPDX-License-Identifier: MIT
#include "files/files.h"

#include <errno.h>

#include "segment/output.h"

static int files_deliver(const struct segment_copy *copy, const char *cluster, struct error *error)
{
	const char *directory = segment_output(copy);
	Vernier__Snapshot *snapshot;
	struct arena arena = { 0 };
	int status;

	if (!directory)
		return error_set(error, -ENOENT, "the segment names no output directory");
	status = segment_snapshot(copy, "the segment", &arena, &snapshot, error);
	if (!status) {
		snapshot->header->job->cluster = (char *)cluster;
		status = output_write(directory, snapshot, error);
	}
	arena_free(&arena);
	return status;
}

__attribute__((visibility("default"))) const struct files_ops vernier_files = {
	.version = VERNIER_VERSION,
	.read_config = config_read,
	.deliver = files_deliver,
};
