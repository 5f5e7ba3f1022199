// SPDX-License-Identifier: MIT
#include "analysis/import.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "ctl/command.h"
#include "ctl/reading.h"

static const struct command_option option_job = {
	"job", 0, "JOB", "the job's id (the file's name, less its ending)"
};
static const struct command_option option_hosts = {
	"hosts", 0, "HOSTLIST", "the hosts that the ranks fill in order, such as node[01-16]"
};

static int refuse_overwriting(const struct lines *lines, const char *output, struct error *error)
{
	struct stat matrix, target;

	if (fstat(fileno(lines->file), &matrix) || !S_ISREG(matrix.st_mode) ||
	    stat(output, &target) || matrix.st_dev != target.st_dev ||
	    matrix.st_ino != target.st_ino)
		return 0;
	return error_set(error, -EINVAL, "-o %s is the matrix itself; name another file", output);
}

static int import_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	const char *path = arguments->operands[0],
		   *output = arguments_value(arguments, &option_output);
	const char *name = strcmp(path, "-") ? basename(path) : "import", *dot = strrchr(name, '.');
	char stem[NAME_MAX + 1];
	struct import_options options = { arguments_value(arguments, &option_job) ?: stem,
					  arguments_value(arguments, &option_hosts) };
	struct lines lines;
	struct dump *dump;
	int status;

	if (!output)
		return error_set(error, -EINVAL,
				 "missing -o FILE; see \"vernierctl import --help\"");
	snprintf(stem, sizeof(stem), "%.*s", dot && dot > name ? (int)(dot - name) : NAME_MAX,
		 name);
	dump = dump_new();
	if (!dump)
		return error_no_memory(error);
	status = lines_open(&lines, path, error) ?: refuse_overwriting(&lines, output, error);
	status = status ?: import_matrix(dump, &lines, &options, error);
	status = status ?: reading_save(dump, output, error);
	lines_close(&lines);
	dump_free(dump);
	return status;
}

const struct command command_import = {
	.name = "import",
	.operands = "CSV",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "make a dump from a traffic matrix",
	.description =
		"The columns are src, dst, messages and bytes. The ends are ranks, or else hosts or\n"
		"port GUIDs. Ranks get their hosts from --hosts, or the columns src_host and dst_host.\n",
	.example = "vernierctl import matrix.csv -o matrix.vernier\n"
		   "vernierctl import ranks.csv --hosts 'node[01-16]' --job 4711 -o 4711.vernier",
	.options = { &option_output, &option_job, &option_hosts },
	.run = import_run,
};
