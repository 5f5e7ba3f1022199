// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/command.h"
#include "ctl/reading.h"

static int merge_run(const struct arguments *arguments, struct printer *printer,
		     struct error *error)
{
	const char *path = arguments_value(arguments, &option_output);
	struct dump *dump;
	int status;

	if (!path)
		return error_set(error, -EINVAL,
				 "missing -o FILE; see \"vernierctl merge --help\"");
	status = reading_load_operands(arguments, &dump, error) ?: reading_save(dump, path, error);
	dump_free(dump);
	return status;
}

const struct command command_merge = {
	.name = "merge",
	.operands = "DUMP...",
	.min_operands = 1,
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "merge dumps into one file",
	.description = "A DUMP is a file, a directory of them, or - for standard input. Of each\n"
		       "recording the newest snapshot is kept, so nothing counts twice.\n",
	.example = "vernierctl merge /var/spool/vernier/4711 -o 4711.vernier",
	.options = { &option_output, &option_salvage },
	.run = merge_run,
};
