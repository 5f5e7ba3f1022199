// SPDX-License-Identifier: MIT
#include "ctl/client.h"
#include "ctl/command.h"

static int reload_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	int status = client_reload(arguments_socket(arguments), error);

	if (status)
		return status;
	print_line(printer, STYLE_PLAIN, "vernierd has reloaded its configuration.");
	print_field(printer, "reloaded", NULL, value_bool(true));
	return COMMAND_FINE;
}

const struct command command_reload = {
	.name = "reload",
	.summary = "make the daemon read its configuration again",
	.description = "A bad file is reported with its line, and the old configuration stays.\n"
		       "A new host, socket or spool needs a restart. Running jobs keep their\n"
		       "buckets and dimensions.\n",
	.example = "vernierctl reload",
	.options = { &option_socket, &option_json },
	.run = reload_run,
};
