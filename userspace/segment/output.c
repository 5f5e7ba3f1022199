// SPDX-License-Identifier: MIT
#include "segment/output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/dump_private.h"

int output_write(const char *directory, const Vernier__Snapshot *snapshot, struct error *error)
{
	struct spool_name name = spool_name_file(snapshot->header, DUMP_SUFFIX);
	struct dump_place place = { .directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
				    .name = name.text,
				    .path = directory,
				    .owner = DUMP_OWNER_CALLER };
	struct dump *dump;
	int status;

	if (place.directory < 0)
		return error_system(error, -errno, "%s: cannot open the output directory",
				    directory);
	dump = dump_new();
	status = dump ? dump_add(dump, snapshot, error) : error_no_memory(error);
	if (!status)
		status = dump_write_at(dump, &place, error);
	dump_free(dump);
	close(place.directory);
	return status;
}
