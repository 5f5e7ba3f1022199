// SPDX-License-Identifier: MIT
#include "ctl/top.h"

#include <errno.h>
#include <unistd.h>

#include "core/text.h"
#include "ctl/command.h"
#include "ctl/reading.h"

#define DEFAULT_INTERVAL_NS (2 * NS_PER_SECOND)
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (3600 * NS_PER_SECOND)

static const struct command_option option_interval = { "interval", 0, "DURATION",
						       "between two readings (2s)" };
static const struct command_option option_count = { "count", 'n', "N",
						    "print that many readings, and exit" };

static int interval_parse(const char *text, uint64_t *interval_ns, struct error *error)
{
	if (text && text_parse_duration(text, interval_ns, error))
		return error_prefix(error, -EINVAL, "--interval");
	if (*interval_ns < MIN_INTERVAL_NS || *interval_ns > MAX_INTERVAL_NS)
		return error_set(error, -EINVAL, "--interval: choose from 100ms to 1h");
	return 0;
}

/* Each reading is a whole of its own, so it takes a printer of its own. */
static int top_print(const struct top *top, const struct printer *model, bool first,
		     struct error *error)
{
	struct printer printer = *model;
	int status = 0;

	printer.needs_space = !first && !printer.json;
	if (!top->arguments->operand_count || top->jobs.count != 1)
		top_print_jobs(&printer, top);
	else if (top_print_job(&printer, top->jobs.items[0]))
		status = error_no_memory(error);
	return printer_finish(&printer, error) ?: status;
}

static int top_run(const struct arguments *arguments, struct printer *printer, struct error *error)
{
	const char *count_text = arguments_value(arguments, &option_count);
	struct top top = { .arguments = arguments, .interval_ns = DEFAULT_INTERVAL_NS };
	bool interactive = !count_text && !printer->json && isatty(STDIN_FILENO) &&
			   isatty(STDOUT_FILENO);
	int status = interval_parse(arguments_value(arguments, &option_interval), &top.interval_ns,
				    error);
	uint64_t count = 1;

	if (!status && count_text)
		status = parse_number("--count", count_text, 1, UINT32_MAX, &count, error);
	status = status ?: top_read(&top, error);
	if (!status && interactive)
		status = top_screen_run(&top, arguments->operand_count, error);
	for (uint64_t i = 0; !status && !interactive && i < count; i++) {
		nanosleep(&(struct timespec){ (time_t)(top.interval_ns / NS_PER_SECOND),
					      (long)(top.interval_ns % NS_PER_SECOND) },
			  NULL);
		status = top_read(&top, error) ?: top_print(&top, printer, !i, error);
	}
	top_free(&top);
	return status;
}

const struct command command_top = {
	.name = "top",
	.operands = "[JOB]",
	.max_operands = 1,
	.summary = "watch this node's jobs, their rates, peers and faults",
	.description =
		"Enter opens the chosen job, Esc goes back and q quits. In a pipe or with\n"
		"--json it prints one reading, or --count of them. JOB may name a step: 4711.0.\n",
	.example = "vernierctl top\nvernierctl top 4711 --interval 5s --count 3 --json",
	.options = { &option_interval, &option_count, &option_user, &option_socket, &option_top,
		     &option_json },
	.run = top_run,
};
