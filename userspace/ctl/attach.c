// SPDX-License-Identifier: MIT
/* "attach" and its opposite. */
#include <limits.h>

#include "ctl/client.h"
#include "ctl/command.h"

static int attachment_change(const struct arguments *arguments, bool attach,
			     struct printer *printer, struct error *error)
{
	const char *socket_path = arguments_socket(arguments);
	uint64_t pid;
	int status = parse_number("PID", arguments->operands[0], 1, INT_MAX, &pid, error);

	if (!status)
		status =
			(attach ? client_attach : client_detach)(socket_path, (uint32_t)pid, error);
	if (status)
		return status;
	print_line(printer, STYLE_PLAIN, "%s process %u.", attach ? "Attached to" : "Detached from",
		   (unsigned int)pid);
	print_field(printer, "pid", NULL, value_number(pid));
	print_field(printer, "attached", NULL, value_bool(attach));
	return COMMAND_FINE;
}

static int attach_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	return attachment_change(arguments, true, printer, error);
}

static int detach_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	return attachment_change(arguments, false, printer, error);
}

const struct command command_attach = {
	.name = "attach",
	.operands = "PID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "count the messages of a running process",
	.description = "Puts uprobes on the process's verbs and MPI calls, until \"detach\" or\n"
		       "its end. Each probed call is slower meanwhile. Attach to every rank of\n"
		       "a job that hangs, and \"job show\" says which call each is in.\n"
		       "PID is as the daemon sees it. A process that has libvernier loaded is\n"
		       "refused. The daemon logs every request.\n",
	.example = "vernierctl attach 31337",
	.options = { &option_socket, &option_json },
	.run = attach_run,
};

const struct command command_detach = {
	.name = "detach",
	.operands = "PID",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "take the probes off a process",
	.description = "What was counted stays in the job's dump.\n",
	.example = "vernierctl detach 31337",
	.options = { &option_socket, &option_json },
	.run = detach_run,
};
