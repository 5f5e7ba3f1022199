// SPDX-License-Identifier: MIT
#include "ctl/command.h"

#include <stdarg.h>
#include <string.h>

#include "ctl/text.h"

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

static void option_describe(const struct command_option *option, FILE *stream)
{
	char letter[] = { '-', option->letter, ',', '\0' };
	char spelling[64];

	snprintf(spelling, sizeof(spelling), "--%s %s", option->name, option->value ?: "");
	fprintf(stream, "  %-3s %-16s %s\n", option->letter ? letter : "", spelling, option->help);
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
		option_describe(command->options[i], stream);
	option_describe(&option_help, stream);
	fputs("\nExample:\n", stream);
	for (const char *line = command->example; *line;) {
		size_t length = strcspn(line, "\n");

		fprintf(stream, "  %.*s\n", (int)length, line);
		line += length + (line[length] == '\n');
	}
}
