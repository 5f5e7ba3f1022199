// SPDX-License-Identifier: MIT
#include "segment/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/dump_private.h"

static struct spool_name output_name(const Vernier__Snapshot *snapshot)
{
	struct spool_name name = spool_name_escape(snapshot->header->host);
	size_t length = strlen(name.text);

	length += sprintf(name.text + length, ".%u.",
			  snapshot->n_processes ? snapshot->processes[0]->pid : 0);
	for (size_t i = 0; i < DUMP_STREAM_ID_SIZE; i++)
		length += sprintf(name.text + length, "%02x", snapshot->header->stream_id.data[i]);
	snprintf(name.text + length, sizeof(name.text) - length, DUMP_SUFFIX);
	return name;
}

bool output_has(const char *directory, const Vernier__Snapshot *snapshot)
{
	char path[PATH_MAX];

	attribute_path(path, "%s/%s", directory, output_name(snapshot).text);
	return !faccessat(AT_FDCWD, path, F_OK, AT_EACCESS);
}

int output_write(const char *directory, const Vernier__Snapshot *snapshot, struct error *error)
{
	struct spool_name name = output_name(snapshot);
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
