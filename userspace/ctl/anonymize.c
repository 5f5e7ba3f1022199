// SPDX-License-Identifier: MIT
#include "analysis/anonymize.h"

#include <errno.h>

#include "analysis/salvage.h"
#include "ctl/command.h"
#include "ctl/reading.h"

static int anonymize_run(const struct arguments *arguments, struct printer *printer,
			 struct error *error)
{
	const char *path = arguments_value(arguments, &option_output);
	struct dump *dump = NULL, *anonymous;
	int status;

	if (!path)
		return error_set(error, -EINVAL,
				 "missing -o FILE; see \"vernierctl anonymize --help\"");
	anonymous = dump_new();
	if (!anonymous)
		return error_no_memory(error);
	status = reading_keep_operands(arguments, path, error);
	status = status ?: reading_load_operands(arguments, &dump, error);
	status = status ?: salvage_mark(dump, error);
	status = status ?: anonymize_dump(anonymous, dump, error);
	status = status ?: reading_save(anonymous, path, error);
	dump_free(anonymous);
	dump_free(dump);
	return status;
}

const struct command command_anonymize = {
	.name = "anonymize",
	.operands = "DUMP...",
	.min_operands = 1,
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "make a dump that names no site, user or program",
	.description = "It keeps the traffic, and which ranks share a node. Names and addresses\n"
		       "are numbered anew, times are moved, and all else is left out.\n",
	.example = "vernierctl anonymize 4711.vernier -o shareable.vernier",
	.options = { &option_output, &option_salvage },
	.run = anonymize_run,
};
