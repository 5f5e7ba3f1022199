// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/config.h"
#include "ctl/client.h"
#include "ctl/command.h"
#include "ctl/host.h"
#include "ctl/status.h"
#include "ctl/subprocess.h"
#include "segment/switch.h"

#define UNIT "vernierd.service"

struct launch {
	char config_path[PATH_MAX]; /* absolute; empty for the default, which need not exist */
	bool by_systemd;
	struct config config;
	struct json_object *status; /* of the daemon, once it runs */
};

static const char *config_name(const char *path)
{
	return *path ? path : CONFIG_DEFAULT_PATH;
}

static bool same_config(const char *first, const char *second)
{
	struct stat a, b;

	first = config_name(first);
	second = config_name(second);
	return !strcmp(first, second) || (!stat(first, &a) && !stat(second, &b) &&
					  a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

/* Links are kept, so that a reload follows one that has been pointed elsewhere. */
static int make_absolute(const char *path, char absolute[PATH_MAX], struct error *error)
{
	char directory[PATH_MAX] = "";

	if (!*path)
		return error_set(error, -EINVAL, "--config names no file");
	if (*path != '/' && !getcwd(directory, sizeof(directory)))
		return error_system(error, -errno, "cannot find the current directory");
	if (snprintf(absolute, PATH_MAX, "%s%s%s", directory, *directory ? "/" : "", path) >=
	    PATH_MAX)
		return error_system(error, -ENAMETOOLONG, "--config");
	return 0;
}

/* Whether systemd runs and has the unit; if so, the file that the unit's command names. */
static bool unit_find(char config_path[PATH_MAX])
{
	static const char *const show[] = { "systemctl", "show", "--property=LoadState,ExecStart",
					    UNIT, NULL };
	char properties[2 * PATH_MAX], *option;

	if (!host_has("/run/systemd/system") ||
	    subprocess_read(show, properties, sizeof(properties), NULL))
		return false;
	/* A masked unit counts: systemd then refuses, which is what the administrator wanted. */
	if (!strstr(properties, "LoadState=loaded") && !strstr(properties, "LoadState=masked"))
		return false;
	option = strstr(properties, " --config");
	option = option ? option + strlen(" --config") : "";
	option += strspn(option, " =");
	snprintf(config_path, PATH_MAX, "%.*s", (int)strcspn(option, " \n"), option);
	return true;
}

static int launch_plan(struct launch *launch, const char *option, struct error *error)
{
	int status = option ? make_absolute(option, launch->config_path, error) : 0;
	char unit_config[PATH_MAX];

	if (status)
		return status;
	launch->by_systemd = unit_find(unit_config);
	if (launch->by_systemd && !option) {
		memcpy(launch->config_path, unit_config, sizeof(unit_config));
	} else if (launch->by_systemd && !same_config(launch->config_path, unit_config)) {
		command_message(UNIT " reads %s, not %s; going on without systemd",
				config_name(unit_config), option);
		launch->by_systemd = false;
	}
	return config_read(&launch->config, *launch->config_path ? launch->config_path : NULL,
			   error);
}

/* A build tree's module matches its programs, so it comes before an installed one. */
static int module_insert(struct error *error)
{
	struct host_text built = host_built_module();

	if (geteuid())
		return error_set(error, -EPERM, "only root can");
	if (!built.text[0])
		return subprocess_run((const char *[]){ "modprobe", "vernier", NULL }, -1, error);
	/* insmod loads no dependency. If this fails, so will that, and say why. */
	subprocess_run((const char *[]){ "modprobe", "ib_core", NULL }, -1, NULL);
	return subprocess_run((const char *[]){ "insmod", built.text, NULL }, -1, error);
}

static int module_load(const struct config *config, struct error *error)
{
	char marker[PATH_MAX];
	int status;

	if (config->module == CONFIG_OFF || host_has(HOST_MODULE_LOADED) || switch_is_off(marker))
		return 0;
	status = module_insert(error);
	if (!status || host_has(HOST_MODULE_LOADED))
		return 0;
	if (config->module == CONFIG_ON)
		return error_prefix(error, status,
				    "\"module = on\", but the module cannot be loaded "
				    "(see \"vernierctl doctor\")");
	command_message("going on without the module, which cannot be loaded "
			"(see \"vernierctl doctor\"): %s",
			error->text);
	return 0;
}

static int daemon_run(const struct launch *launch, struct error *error)
{
	struct host_text program;
	int status;

	if (launch->by_systemd) {
		status = subprocess_run((const char *[]){ "systemctl", "start", UNIT, NULL }, -1,
					error);
		return status ? error_prefix(error, status, "systemd did not start " UNIT) : 0;
	}
	program = host_beside_program("vernierd");
	if (!program.text[0])
		program = host_beside_program("../sbin/vernierd");
	return subprocess_run((const char *[]){ program.text[0] ? program.text : "vernierd",
						"--daemonize",
						*launch->config_path ? "--config" : NULL,
						launch->config_path, NULL },
			      -1, error);
}

/* Returns 1 if it started the daemon, and 0 if one was running. */
static int launch_ensure(struct launch *launch, struct error *error)
{
	int status = client_status(launch->config.socket, &launch->status, error);

	if (status != -ECONNREFUSED)
		return status;
	status = module_load(&launch->config, error);
	if (status)
		return status;
	status = daemon_run(launch, error);
	/* Another "start" may have been quicker. */
	if (status)
		return client_status(launch->config.socket, &launch->status, NULL) ? status : 0;
	status = client_status(launch->config.socket, &launch->status, error);
	if (status == -ECONNREFUSED)
		return error_set(error, status,
				 "vernierd started, but nothing listens on %s; see its log",
				 launch->config.socket);
	return status ?: 1;
}

static void launch_print(const struct launch *launch, bool started, struct printer *printer)
{
	struct value pid = status_value(launch->status, "pid", VALUE_NUMBER);
	struct json_object *source;

	print_line(printer, STYLE_PLAIN, "vernierd %s, pid %s.",
		   !started	      ? "is already running" :
		   launch->by_systemd ? "started by systemd" :
					"started",
		   value_string(pid));
	if (status_number(launch->status, "disabled"))
		print_line(printer, STYLE_WARNING,
			   "It watches nothing until \"vernierctl enable\".");
	print_field(printer, "started", NULL, value_bool(started));
	print_field(printer, "pid", NULL, pid);
	print_field(printer, "socket", NULL, value_text(launch->config.socket));
	for (size_t i = 0; (source = status_item(launch->status, "sources", i)); i++)
		if (!strcmp(status_text(source, "state"), "unavailable"))
			print_line(printer, STYLE_WARNING, "The source \"%s\" is unavailable: %s",
				   status_text(source, "name"), status_text(source, "reason"));
	if (strcmp(launch->config.socket, client_socket_path(NULL)) != 0)
		print_line(printer, STYLE_PLAIN, "Other commands find it with VERNIER_SOCKET=%s",
			   launch->config.socket);
}

static int start_run(const struct arguments *arguments, struct printer *printer,
		     struct error *error)
{
	const char *option = arguments_value(arguments, &option_config), *in_use;
	struct launch launch = { 0 };
	int status = launch_plan(&launch, option, error);

	if (status)
		return status;
	status = launch_ensure(&launch, error);
	in_use = status_text(launch.status, "config");
	if (!status && option && !same_config(launch.config_path, in_use))
		status = error_set(
			error, -EADDRINUSE,
			"vernierd is already running on %s with %s, not %s; stop it first",
			launch.config.socket, *in_use ? in_use : "the defaults", option);
	if (status >= 0)
		launch_print(&launch, status, printer);
	json_object_put(launch.status);
	config_free(&launch.config);
	return status < 0 ? status : COMMAND_FINE;
}

const struct command command_start = {
	.name = "start",
	.summary = "load the module and start the daemon",
	.description =
		"Checks the configuration, loads the module if that wants it, and returns once\n"
		"the daemon is watching. Uses systemd where " UNIT " is installed and\n"
		"reads the same file. It is no error if the daemon already runs.\n",
	.example = "vernierctl start --config /etc/vernier/vernier.conf",
	.options = { &option_config, &option_json },
	.run = start_run,
};
