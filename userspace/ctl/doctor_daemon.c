// SPDX-License-Identifier: MIT
/* Checks of the daemon: its configuration, what it reports of itself, and its spool. */
#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ctl/doctor.h"

#define SPOOL_LOW_BYTES (UINT64_C(64) << 20)
#define SPOOL_LOW_FILES 100

#define MEND_SPOOL "make it writable for the daemon's user, or set \"spool\" in [daemon]"
#define MEND_SPACE "move old dumps away, or set \"spool\" in [daemon] to a larger file system"

void check_configuration(struct doctor *doctor)
{
	if (doctor->config_error.text[0])
		doctor_problem(doctor, 0, "correct it, and try \"vernierd --check-config\"",
			       "%s; the other checks assume the defaults",
			       doctor->config_error.text);
	else if (doctor->config_path || !access(CONFIG_DEFAULT_PATH, F_OK))
		doctor_ok(doctor, "%s is valid", doctor->config_path ?: CONFIG_DEFAULT_PATH);
	else
		doctor_ok(doctor, "there is no " CONFIG_DEFAULT_PATH "; the defaults apply");
}

void check_daemon(struct doctor *doctor)
{
	const char *version = status_text(doctor->status, "version");

	if (doctor->status_code == -ECONNREFUSED)
		doctor_problem(doctor, 0, "run \"vernierctl start\"",
			       "vernierd is not running on %s, so nothing is recorded",
			       doctor->socket_path);
	else if (doctor->status_code)
		doctor_problem(doctor, 0, "see the daemon's log, and restart it", "%s",
			       doctor->status_error.text);
	else if (strcmp(version, VERNIER_VERSION) != 0)
		doctor_note(doctor, "restart the daemon after an upgrade",
			    "vernierd is version %s, and vernierctl " VERNIER_VERSION, version);
	else
		doctor_ok(doctor, "vernierd is running, pid %s",
			  status_text(doctor->status, "pid"));
}

void check_sources(struct doctor *doctor)
{
	struct json_object *source;

	for (size_t i = 0; (source = status_item(doctor->status, "sources", i)); i++)
		if (!strcmp(status_text(source, "state"), "unavailable"))
			doctor_problem(doctor, 0,
				       "remove the cause and run \"vernierctl reload\", "
				       "or turn it off in [sources]",
				       "the daemon cannot use \"%s\": %s",
				       status_text(source, "name"), status_text(source, "reason"));
}

static void check_hooks_of(struct doctor *doctor, struct json_object *source)
{
	const char *name = status_text(source, "name");
	struct json_object *hook;
	size_t active = 0, missing = 0;

	for (size_t i = 0; (hook = status_item(source, "hooks", i)); i++) {
		active += !strcmp(status_text(hook, "state"), "active");
		if (strcmp(status_text(hook, "state"), "missing") != 0)
			continue;
		missing++;
		doctor_problem(doctor, 0,
			       "load the driver that has the function, or use a kernel that does; "
			       "the other hooks still work",
			       "\"%s\" lacks the hook %s (%s), and so does not see: %s", name,
			       status_text(hook, "name"), status_text(hook, "reason"),
			       status_text(hook, "sees"));
	}
	if (active && !missing)
		doctor_ok(doctor, "\"%s\" has every hook that it wants (%zu)", name, active);
}

void check_hooks(struct doctor *doctor)
{
	struct json_object *source;

	if (!doctor->status)
		doctor_unknown(doctor, "which hooks this kernel has shows once the daemon runs");
	for (size_t i = 0; (source = status_item(doctor->status, "sources", i)); i++)
		check_hooks_of(doctor, source);
}

void check_drops(struct doctor *doctor)
{
	size_t before = doctor->findings.count;
	struct json_object *source;
	char causes[256];

	for (size_t i = 0; (source = status_item(doctor->status, "sources", i)); i++) {
		if (!status_number(source, "messages.dropped") &&
		    !status_number(source, "events.dropped"))
			continue;
		status_drop_causes(source, causes, sizeof(causes));
		doctor_problem(
			doctor, 0,
			"if rings were full, raise \"ring_size\" in [sources] or give the daemon more CPU",
			"\"%s\" dropped %s of %s messages and %s of %s events%s%s",
			status_text(source, "name"),
			value_string(status_value(source, "messages.dropped", VALUE_COUNT)),
			value_string(status_value(source, "messages.made", VALUE_COUNT)),
			value_string(status_value(source, "events.dropped", VALUE_COUNT)),
			value_string(status_value(source, "events.made", VALUE_COUNT)),
			*causes ? ": " : "", causes);
	}
	if (doctor->status && doctor->findings.count == before)
		doctor_ok(doctor, "no source has dropped anything");
}

static void check_spool_writes(struct doctor *doctor, const char *spool)
{
	const char *failure = status_text(doctor->status, "spool.error");
	struct value failed = status_value(doctor->status, "spool.failed_writes", VALUE_COUNT);

	if (*failure)
		doctor_problem(doctor, 0, "free some space, or " MEND_SPOOL,
			       "the daemon cannot write to %s (dumps waiting: %s): %s", spool,
			       status_text(doctor->status, "spool.pending"), failure);
	else if (failed.number)
		doctor_note(doctor, NULL, "%s works again; writes that failed: %s", spool,
			    value_string(failed));
}

/* The caller's rights say something only where they are the daemon's, or are going to be. */
static bool spool_access_matters(const struct doctor *doctor)
{
	return !doctor->status || !geteuid();
}

static void check_spool_room(struct doctor *doctor, const char *spool, const struct statvfs *disk)
{
	uint64_t free_bytes = (uint64_t)disk->f_bavail * disk->f_frsize;

	/* A file system that sets no limit reports a size of zero. */
	if (disk->f_blocks &&
	    (free_bytes < SPOOL_LOW_BYTES || disk->f_bavail < disk->f_blocks / 100))
		doctor_problem(
			doctor, 0, MEND_SPACE, "%s is nearly full: %s free of %s", spool,
			value_string(value_bytes(free_bytes)),
			value_string(value_bytes((uint64_t)disk->f_blocks * disk->f_frsize)));
	else if (disk->f_files && disk->f_favail < SPOOL_LOW_FILES)
		doctor_problem(doctor, 0, MEND_SPACE, "%s is nearly full: room for %s more files",
			       spool, value_string(value_count(disk->f_favail)));
	else
		doctor_ok(doctor, "%s has %s free", spool,
			  disk->f_blocks ? value_string(value_bytes(free_bytes)) :
					   "unlimited space");
}

void check_spool(struct doctor *doctor)
{
	const char *spool = doctor->status ? status_text(doctor->status, "spool.path") :
					     doctor->config.spool;
	char copy[PATH_MAX], *nearest = copy;
	struct statvfs disk;
	struct stat file;

	check_spool_writes(doctor, spool);
	/* The daemon makes what is missing, so the nearest directory that exists decides. */
	snprintf(copy, sizeof(copy), "%s", spool);
	while (strlen(nearest) > 1 && access(nearest, F_OK) &&
	       (errno == ENOENT || errno == ENOTDIR))
		nearest = dirname(nearest);
	if (stat(nearest, &file) || statvfs(nearest, &disk))
		doctor_unknown(doctor, "cannot look at %s: %s", nearest, strerror(errno));
	else if (!S_ISDIR(file.st_mode))
		doctor_problem(doctor, 0, "move it away, or set \"spool\" in [daemon]",
			       "%s is not a directory", nearest);
	else if (spool_access_matters(doctor) && access(nearest, W_OK | X_OK))
		doctor_problem(doctor, 0, MEND_SPOOL, "uid %u cannot write to %s: %s", geteuid(),
			       nearest, strerror(errno));
	else
		check_spool_room(doctor, spool, &disk);
}
