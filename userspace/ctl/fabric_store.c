// SPDX-License-Identifier: MIT
/* "fabric snapshot" and "fabric export": a fabric as Vernier stores it, and as other tools read it. */
#include <errno.h>
#include <unistd.h>

#include "ctl/command.h"
#include "ctl/fabric_options.h"
#include "fabric/snapshot.h"
#include "fabric/write.h"

static const struct command_option option_directory = {
	"output", 'o', "DIR", "add the snapshot to DIR; - is standard output"
};
static const struct command_option option_time = { "time", 0, "TIME",
						   "when the files were dumped (now)" };
static const struct command_option option_format = { "format", 0, "FORMAT",
						     "ibnetdiscover (the default) or lfts" };

static int snapshot_store(const struct fabric *fabric, const char *directory,
			  struct printer *printer, struct error *error)
{
	char path[PATH_MAX];
	int status;

	if (!strcmp(directory, "-"))
		return snapshot_write(fabric, STDOUT_FILENO, "standard output", error);
	status = snapshot_save(fabric, directory, path, error);
	if (status)
		return status;
	print_field(printer, "path", "Snapshot", value_text(path));
	print_field(printer, "time", "Taken", value_time(fabric->time_ns));
	return 0;
}

static int fabric_snapshot_run(const struct arguments *arguments, struct printer *printer,
			       struct error *error)
{
	const char *directory = arguments_value(arguments, &option_directory);
	const char *time = arguments_value(arguments, &option_time);
	uint64_t time_ns = clock_ns(CLOCK_REALTIME);
	struct fabric fabric;
	int status;

	if (!directory)
		return error_set(error, -EINVAL,
				 "missing -o DIR; see \"vernierctl fabric snapshot --help\"");
	if (!strcmp(directory, "-") && isatty(STDOUT_FILENO))
		return error_set(error, -EINVAL,
				 "a snapshot is not text; redirect standard output");
	if (time && parse_time("--time", time, time_ns, &time_ns, error))
		return -EINVAL;
	status = fabric_options_load_or_live(arguments, &fabric, error);
	if (time || !fabric.time_ns)
		fabric.time_ns = time_ns;
	status = status ?: snapshot_store(&fabric, directory, printer, error);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_snapshot = {
	.name = "fabric snapshot",
	.summary = "store a fabric with its tables and counters",
	.description = "Where no fabric is named, this takes --live. Each run adds a file to DIR;\n"
		       "--snapshot DIR --at TIME then gives the fabric as it was at that time.\n",
	.example = "vernierctl fabric snapshot -o /var/lib/vernier/fabric\n"
		   "vernierctl fabric snapshot --topology /var/log --routes /var/log -o before",
	.options = { FABRIC_OPTIONS, &option_directory, &option_time, &option_json },
	.run = fabric_snapshot_run,
};

static int fabric_export_run(const struct arguments *arguments, struct printer *printer,
			     struct error *error)
{
	static const char *const formats[] = { "ibnetdiscover", "lfts" };
	int format = parse_choice("--format",
				  arguments_value(arguments, &option_format) ?: *formats, formats,
				  ARRAY_SIZE(formats), error);
	struct fabric fabric;
	int status;

	if (format < 0)
		return format;
	status = fabric_options_load(arguments, &fabric, error);
	if (!status)
		status = format ? fabric_write_tables(&fabric, printer->stream, error) :
				  fabric_write_topology(&fabric, printer->stream, error);
	fabric_free(&fabric);
	return status;
}

const struct command command_fabric_export = {
	.name = "fabric export",
	.summary = "print a fabric for ibsim, or its tables for OpenSM",
	.description = "ibsim reads the format ibnetdiscover, and \"opensm -R file\" reads lfts.\n",
	.example = "vernierctl fabric export --shape fattree:8 >fattree.net\n"
		   "vernierctl fabric export --snapshot before --format lfts >before.lfts",
	.options = { FABRIC_OPTIONS, &option_format },
	.run = fabric_export_run,
};
