// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/client.h"
#include "ctl/command.h"

static int stop_run(const struct arguments *arguments, struct printer *printer, struct error *error)
{
	const char *socket_path = arguments_socket(arguments);
	int status = client_stop(socket_path, error);

	if (status == -ECONNREFUSED)
		print_line(printer, STYLE_PLAIN, "vernierd is not running on %s.", socket_path);
	else if (!status)
		print_line(printer, STYLE_PLAIN, "vernierd has stopped.");
	else
		return status;
	print_field(printer, "stopped", NULL, value_bool(!status));
	return COMMAND_FINE;
}

const struct command command_stop = {
	.name = "stop",
	.summary = "stop the daemon",
	.description = "Waits until the daemon has written the dumps of running jobs and exited.\n"
		       "It is no error if none runs. The module stays loaded.\n",
	.example = "vernierctl stop",
	.options = { &option_socket, &option_json },
	.run = stop_run,
};
