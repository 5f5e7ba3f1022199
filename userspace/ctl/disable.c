// SPDX-License-Identifier: MIT
/* "disable" and "enable". The marker comes first, so they work whatever state the daemon is in. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/client.h"
#include "ctl/command.h"
#include "segment/switch.h"

/* Every user's processes must be able to look. */
static int marker_make(char *path)
{
	char *slash = strrchr(path, '/');
	mode_t mask = umask(022);
	int fd;

	if (slash) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
	umask(mask);
	return fd < 0 ? -errno : close(fd);
}

static int markers_set(char path[PATH_MAX], struct error *error)
{
	int status = 0;

	for (size_t i = 0; switch_marker(i, path); i++) {
		int failure = marker_make(path);

		if (!failure && status)
			command_message("warning: %s; this lasts only until the next boot",
					error->text);
		if (!failure)
			return 0;
		status = status ?: error_system(error, failure, "%s: cannot create", path);
	}
	return status;
}

static int markers_clear(char path[PATH_MAX], struct error *error)
{
	for (size_t i = 0; switch_marker(i, path); i++)
		if (!access(path, F_OK) && unlink(path))
			return error_system(error, -errno, "%s: cannot remove", path);
	if (switch_is_off(path))
		return error_set(error, -EPERM,
				 "%s still disables this node; unset VERNIER_SEGMENTS", path);
	return 0;
}

static int switch_run(const struct arguments *arguments, bool disable, struct printer *printer,
		      struct error *error)
{
	char path[PATH_MAX];
	int status = disable ? markers_set(path, error) : markers_clear(path, error);

	if (status)
		return status;
	status = client_follow_switch(arguments_socket(arguments), error);
	if (status && status != -ECONNREFUSED)
		return error_prefix(error, status,
				    "new processes are %s, but the daemon has not followed%s",
				    disable ? "inert" : "recorded",
				    disable ? " (killing it detaches its probes)" : "");
	print_field(printer, "disabled", NULL, value_bool(disable));
	print_field(printer, "marker", NULL, value_if(disable, value_text(path)));
	print_field(printer, "daemon_running", NULL, value_bool(!status));
	print_line(printer, STYLE_PLAIN,
		   "Vernier is %s on this node: new processes are %s, and %s.",
		   disable ? "disabled" : "enabled", disable ? "left alone" : "recorded",
		   status  ? "no daemon answers; one at another socket follows in a second" :
		   disable ? "every probe is detached" :
			     "the daemon watches again");
	return COMMAND_FINE;
}

static int disable_run(const struct arguments *arguments, struct printer *printer,
		       struct error *error)
{
	return switch_run(arguments, true, printer, error);
}

static int enable_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	return switch_run(arguments, false, printer, error);
}

const struct command command_disable = {
	.name = "disable",
	.summary = "detach every probe, and make the library inert in new processes",
	.description =
		"Running jobs go on, and those that have the library keep counting. It holds\n"
		"across restarts and reboots, until \"vernierctl enable\".\n",
	.example = "vernierctl disable",
	.options = { &option_socket, &option_json },
	.run = disable_run,
};

const struct command command_enable = {
	.name = "enable",
	.summary = "undo \"disable\"",
	.description = "Processes that were attached are not attached again.\n",
	.example = "vernierctl enable",
	.options = { &option_socket, &option_json },
	.run = enable_run,
};
