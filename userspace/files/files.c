// SPDX-License-Identifier: MIT
#include "files/files.h"

#include <errno.h>
#include <limits.h>

#include "core/attribute.h"
#include "core/spool_name.h"

static int snapshot_write(const Vernier__Snapshot *snapshot, const char *directory,
			  struct error *error)
{
	struct dump *dump = dump_new();
	char path[PATH_MAX];
	int status;

	if (!dump)
		return error_no_memory(error);
	attribute_path(path, "%s/%s", directory,
		       spool_name_file(snapshot->header, DUMP_SUFFIX).text);
	status = dump_add(dump, snapshot, error);
	if (!status && !path[0])
		status = error_system(error, -ENAMETOOLONG, "%.200s...", directory);
	if (!status)
		status = dump_write(dump, path, error);
	dump_free(dump);
	return status;
}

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
		status = snapshot_write(snapshot, directory, error);
	}
	arena_free(&arena);
	return status;
}

__attribute__((visibility("default"))) const struct files_ops vernier_files = {
	.version = VERNIER_VERSION,
	.read_config = config_read,
	.deliver = files_deliver,
};
