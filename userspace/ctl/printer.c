// SPDX-License-Identifier: MIT
#include "ctl/printer.h"

#include <errno.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <string.h>

#include "ctl/printer_private.h"
#include "ctl/text.h"

#define LABEL_COLUMNS 13

static const char *const style_codes[] = {
	[STYLE_BOLD] = "1",	[STYLE_DIM] = "2",    [STYLE_GOOD] = "32",
	[STYLE_WARNING] = "33", [STYLE_BAD] = "1;31", [STYLE_CHART] = "36",
};

static bool printer_in_list(const struct printer *printer)
{
	return printer->lists >> printer->depth & 1;
}

/* Write what goes before a JSON value. Returns false where the value is not wanted. */
static bool member_begin(struct printer *printer, const char *key)
{
	if (!printer->json || !key || printer->hidden_depth || printer->csv_keys)
		return false;
	if (!printer->started)
		fputc('{', printer->stream);
	if (printer->needs_comma)
		fputs(printer->depth ? ", " : ",\n ", printer->stream);
	printer->started = printer->needs_comma = true;
	if (!printer_in_list(printer)) {
		text_write_json(printer->stream, key);
		fputs(": ", printer->stream);
	}
	return true;
}

void print_span(struct printer *printer, enum style style, const char *text)
{
	bool styled = printer->colour && style != STYLE_PLAIN && *text;

	if (printer->json || printer->html)
		return;
	if (printer->needs_space)
		fputc('\n', printer->stream);
	printer->needs_space = false;
	printer->started = true;
	if (styled)
		fprintf(printer->stream, "\033[%sm", style_codes[style]);
	text_write(printer->stream, text);
	if (styled)
		fputs("\033[0m", printer->stream);
}

void print_newline(struct printer *printer)
{
	if (!printer->json && !printer->html)
		fputc('\n', printer->stream);
}

void print_space(struct printer *printer)
{
	printer->needs_space = printer->started;
}

/* Break @text at spaces. The cursor is at column @indent, where later lines start too. */
static void print_wrapped(struct printer *printer, enum style style, size_t indent,
			  const char *text)
{
	size_t room = printer->width > indent + 20 ? printer->width - indent : SIZE_MAX;
	char *copy = strdup(text), *line = copy;

	printer->out_of_memory |= !copy;
	while (line) {
		char *end = NULL;

		if (strnlen(line, room) == room && line[room])
			end = memrchr(line, ' ', room + 1) ?: strchr(line + room, ' ');
		if (end)
			*end++ = '\0';
		print_span(printer, style, line);
		fprintf(printer->stream, "\n%*s", end ? (int)indent : 0, "");
		line = end;
	}
	free(copy);
}

void print_line(struct printer *printer, enum style style, const char *format, ...)
{
	size_t indent;
	va_list list;
	char *line;
	int length;

	if (printer->json)
		return;
	va_start(list, format);
	length = vasprintf(&line, format, list);
	va_end(list);
	if (length < 0) {
		printer->out_of_memory = true;
		return;
	}
	indent = strspn(line, " ");
	if (printer->html) {
		html_write_line(printer, style, line);
	} else {
		print_span(printer, STYLE_PLAIN, "");
		fprintf(printer->stream, "%*s", (int)indent, "");
		print_wrapped(printer, style, indent, line + indent);
	}
	free(line);
}

void print_field(struct printer *printer, const char *key, const char *label, struct value value)
{
	size_t used, indent;

	if (member_begin(printer, key))
		value_write_json(value, printer->stream);
	if (printer->html && label)
		html_write_field(printer, label, value);
	if (printer->json || printer->html || !label)
		return;
	print_span(printer, STYLE_BOLD, label);
	used = text_write(NULL, label);
	indent = max_u64(used + 1, LABEL_COLUMNS);
	fprintf(printer->stream, "%*s", (int)(indent - used), "");
	print_wrapped(printer, value.style, indent, value_string(value));
}

static void print_group(struct printer *printer, const char *key, const char *title, bool list)
{
	if (title && *title) {
		print_space(printer);
		print_line(printer, STYLE_BOLD, "%s", title);
	}
	if (!member_begin(printer, key)) {
		printer->hidden_depth++;
		return;
	}
	fputc(list ? '[' : '{', printer->stream);
	printer->needs_comma = false;
	printer->depth++;
	printer->lists |= (uint64_t)list << printer->depth;
}

void print_object(struct printer *printer, const char *key, const char *title)
{
	print_group(printer, key, title, false);
}

void print_list(struct printer *printer, const char *key, const char *title)
{
	print_group(printer, key, title, true);
}

void print_end(struct printer *printer)
{
	if (printer->hidden_depth) {
		printer->hidden_depth--;
		return;
	}
	fputc(printer_in_list(printer) ? ']' : '}', printer->stream);
	printer->lists &= ~(UINT64_C(1) << printer->depth);
	printer->depth--;
	printer->needs_comma = true;
}

void print_members(struct printer *printer, struct json_object *object)
{
	const int flags = JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	struct json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		const char *text = json_object_to_json_string_ext(member.val, flags);

		printer->out_of_memory |= !text;
		if (text && member_begin(printer, member.key))
			fputs(text, printer->stream);
	}
}

int printer_finish(struct printer *printer, struct error *error)
{
	vector_free(&printer->cells);
	arena_free(&printer->arena);
	if (printer->json && printer->started)
		fputs("}\n", printer->stream);
	errno = EIO;
	if (fflush(printer->stream) || ferror(printer->stream))
		return error_system(error, -errno, "cannot write the result");
	return printer->out_of_memory ? error_no_memory(error) : 0;
}
