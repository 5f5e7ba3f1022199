// SPDX-License-Identifier: MIT
#include "ctl/command.h"

#include <stdarg.h>
#include <string.h>

#include "ctl/text.h"

#define OPTION_MIN_WIDTH 16

void command_message(const char *format, ...)
{
	char line[1024];
	va_list list;

	va_start(list, format);
	vsnprintf(line, sizeof(line), format, list);
	va_end(list);
	fflush(stdout);
	fputs("vernierctl: ", stderr);
	text_write(stderr, line);
	fputc('\n', stderr);
}

static int options_width(const struct command *command)
{
	size_t width = OPTION_MIN_WIDTH;

	for (size_t i = 0; i < OPTIONS_MAX && command->options[i]; i++)
		width = max_u64(width, strlen("-- ") + strlen(command->options[i]->name) +
					       strlen(command->options[i]->value ?: ""));
	return (int)width;
}

static void option_describe(const struct command_option *option, int width, FILE *stream)
{
	char letter[] = { '-', option->letter, ',', '\0' };
	char spelling[64];

	snprintf(spelling, sizeof(spelling), "--%s %s", option->name, option->value ?: "");
	fprintf(stream, "  %-3s %-*s %s\n", option->letter ? letter : "", width, spelling,
		option->help);
}

void command_help(const struct command *command, FILE *stream)
{
	fprintf(stream, "Usage: vernierctl %s [OPTION]...%s%s\n", command->name,
		command->operands ? " " : "", command->operands ?: "");
	fprintf(stream, "       %s\n\n", command->summary);
	if (command->description)
		fprintf(stream, "%s\n", command->description);
	fputs("Options:\n", stream);
	for (size_t i = 0; i < OPTIONS_MAX && command->options[i]; i++)
		option_describe(command->options[i], options_width(command), stream);
	option_describe(&option_help, options_width(command), stream);
	fputs("\nExample:\n", stream);
	for (const char *line = command->example; *line;) {
		size_t length = strcspn(line, "\n");

		fprintf(stream, "  %.*s\n", (int)length, line);
		line += length + (line[length] == '\n');
	}
}
