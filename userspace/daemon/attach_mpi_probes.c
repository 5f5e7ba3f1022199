// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/attribute.h"

#define TRACEFS "/sys/kernel/tracing"
#define DEFINITIONS TRACEFS "/uprobe_events"
#define GROUP_PREFIX "vernier_"
#define MAX_DEFINITIONS_BYTES (64 << 20)
#define BUSY_TRIES 50
#define BUSY_PAUSE_US 20000

/* Truncating this file would remove everybody's probes. */
static int definitions_open(void)
{
	return open(DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static int event_undefine(const char *name)
{
	int fd = definitions_open();
	int status = fd < 0 || dprintf(fd, "-:%s\n", name) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return status;
}

static int event_define(struct mpi_event *event, const struct mpi_library *library, bool on_return,
			struct error *error)
{
	static unsigned int last_number;
	const struct mpi_function *function;
	char name[sizeof(event->name)];
	int fd = definitions_open(), status = 0;

	if (fd < 0)
		return error_system(error, -errno, "cannot open " DEFINITIONS "; mount tracefs");
	snprintf(name, sizeof(name), GROUP_PREFIX "%d/mpi_%u", getpid(),
		 __atomic_add_fetch(&last_number, 1, __ATOMIC_RELAXED));
	for (size_t call = 0; !status && (function = mpi_function(call)); call++) {
		uint64_t offset = library->functions[call].offset;

		if (!offset || (on_return && !(function->call.flags & CALL_PERSISTENT)))
			continue;
		if (dprintf(fd, "%c:%s /proc/self/fd/%d:%#" PRIx64 "\n", on_return ? 'r' : 'p',
			    name, library->code.fd, offset) < 0)
			status = error_system(error, -errno, "cannot probe %s in %s",
					      mpi_function_name(function), library->code.name);
		else
			memcpy(event->name, name, sizeof(name));
	}
	close(fd);
	return status;
}

static int event_link(struct mpi_event *event, const struct attach_probes *target, int program_fd,
		      struct error *error)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_TRACEPOINT };
	char text[32];
	uint64_t id;

	if (!event->name[0])
		return 0;
	if (attribute_read(text, sizeof(text), TRACEFS "/events/%s/id", event->name) ||
	    !attribute_number(text, UINT32_MAX, &id))
		return error_set(error, -EIO, "cannot read " TRACEFS "/events/%s/id", event->name);
	attributes.config = id;
	event->link = attach_probes_link(target, &attributes, program_fd, target->serial);
	event->linked = event->link >= 0;
	return event->linked ? 0 : error_system(error, event->link, "cannot probe its MPI calls");
}

/* The returns first, so that every request whose making is seen is learnt. */
int mpi_probes_place(struct mpi_probes *probes, const struct mpi_object *object,
		     const struct attach_probes *target, const struct mpi_library *library,
		     struct error *error)
{
	struct mpi_entries entries = { .pid = target->pid,
				       .code_start = library->code.start,
				       .code_bytes = library->code.end - library->code.start };
	int status;

	for (size_t call = 0; call < MPI_CALL_LIMIT; call++)
		if (library->functions[call].offset)
			entries.offsets[call] =
				library->functions[call].offset - library->code.offset;
	status = mpi_object_set_entries(object, target->serial, &entries);
	if (status)
		return error_system(error, status, "cannot note its MPI functions");
	return event_define(&probes->on_return, library, true, error)			?:
		       event_define(&probes->on_entry, library, false, error)		?:
		       event_link(&probes->on_return, target, object->on_return, error) ?:
		       event_link(&probes->on_entry, target, object->on_entry, error);
}

static void event_remove(struct mpi_event *event)
{
	if (event->linked)
		close(event->link);
	/* A child that the daemon has just forked holds the link for a moment. */
	for (int tries = BUSY_TRIES;
	     event->name[0] && tries && event_undefine(event->name) == -EBUSY; tries--)
		usleep(BUSY_PAUSE_US);
	*event = (struct mpi_event){ 0 };
}

void mpi_probes_remove(struct mpi_probes *probes)
{
	event_remove(&probes->on_entry);
	event_remove(&probes->on_return);
}

/* Each line is "p:GROUP/EVENT PATH:OFFSET", and those of one event follow each other. */
void mpi_probes_sweep(void)
{
	size_t length;
	char *text = attribute_load(DEFINITIONS, MAX_DEFINITIONS_BYTES, &length), *rest = text;
	const char *previous = "";

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *name = line + strcspn(line, ":"), *end;
		long pid;

		if (strncmp(name, ":" GROUP_PREFIX, strlen(":" GROUP_PREFIX)) != 0)
			continue;
		name[strcspn(name, " ")] = '\0';
		pid = strtol(++name + strlen(GROUP_PREFIX), &end, 10);
		if (*end == '/' && pid > 0 && pid <= INT32_MAX && strcmp(name, previous) != 0 &&
		    kill((pid_t)pid, 0) && errno == ESRCH)
			event_undefine(name);
		previous = name;
	}
	free(text);
}
