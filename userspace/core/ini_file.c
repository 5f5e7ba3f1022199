// SPDX-License-Identifier: MIT
#include "core/ini_file.h"

#include <errno.h>
#include <ini.h>
#include <string.h>

#include "core/lines.h"
#include "core/text.h"

#define MAX_NAME_BYTES 48

struct ini_file {
	struct lines lines;
	const struct ini_file_ops *ops;
	void *context;
	char name[MAX_NAME_BYTES + 1]; /* the section or key that inih found */
};

static char *blanks_trim(char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	return text + strspn(text, " ");
}

/* A comment begins the line or follows a blank, a quote or a section, outside quotes. */
static void comment_cut(char *line)
{
	char quote = '\0', previous = ' ';
	bool closed = false;

	for (char *at = line; *at; previous = *at++) {
		if (!quote && strchr("#;", *at) && (previous == ' ' || closed)) {
			*at = '\0';
			return;
		}
		closed = *at == quote || (*at == ']' && *line == '[');
		if (*at == quote)
			quote = '\0';
		else if (!quote && strchr("\"'", *at) && strchr(" =:,", previous))
			quote = *at;
	}
}

static int name_keep(void *context, const char *section, const char *key, const char *value)
{
	struct ini_file *ini = context;

	snprintf(ini->name, sizeof(ini->name), "%s", *section ? section : key);
	return 1;
}

/*
 * inih's line buffer is fixed when it is built, mostly at 200 bytes, and it splits longer
 * lines without a word. So it is given a line's head alone: all up to the value.
 */
static bool head_parse(struct ini_file *ini, const char *line, size_t length, const char *tail)
{
	char head[MAX_NAME_BYTES + 16];
	size_t used = 0;

	/* Blanks that align a column are no part of a name. */
	for (size_t i = 0; i < length; i++) {
		if (used > MAX_NAME_BYTES)
			return false;
		if (line[i] != ' ' || line[i + 1] != ' ')
			head[used++] = line[i];
	}
	snprintf(head + used, sizeof(head) - used, "%s", tail);
	ini->name[0] = '\0';
	return !ini_parse_string(head, name_keep, ini) && ini->name[0];
}

/* The bracket that closes the one at @line, or NULL. An argument may hold pairs, and quotes. */
static char *bracket_find(char *line)
{
	unsigned int depth = 0;

	for (char *at = line; *at; at++) {
		if (strchr("\"'", *at) && at[-1] == ' ' && strchr(at + 1, *at))
			at = strchr(at + 1, *at);
		else if (*at == '[')
			depth++;
		else if (*at == ']' && !--depth)
			return at;
	}
	return NULL;
}

static int section_parse(struct ini_file *ini, char *line, struct error *error)
{
	char *close = bracket_find(line), *end = line + 1 + strspn(line + 1, " ");

	end += strcspn(end, " ]");
	/* inih tells of a section only along with a key, so it gets an empty one. */
	if (!close || close[1] || (*end == ']' && end != close) ||
	    !head_parse(ini, line, end - line, "]\n="))
		return error_set(
			error, -EINVAL,
			"\"%.64s\" is not a section; write \"[name]\" on a line of its own", line);
	*close = '\0';
	return ini->ops->section(ini->context, blanks_trim(ini->name), blanks_trim(end),
				 ini->lines.number, error);
}

static int key_parse(struct ini_file *ini, char *line, struct error *error)
{
	size_t length = strcspn(line, "=:");

	if (!line[length] || !head_parse(ini, line, length + 1, ""))
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not a setting; write \"key = value\" on one line, "
				 "or put \"#\" before a comment",
				 line);
	return ini->ops->key(ini->context, ini->name, blanks_trim(line + length + 1),
			     ini->lines.number, error);
}

static int line_parse(struct ini_file *ini, struct error *error)
{
	char *line = ini->lines.text;
	size_t clean;

	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	line = blanks_trim(line);
	comment_cut(line);
	line = blanks_trim(line);
	clean = text_clean_length(line);
	if (line[clean])
		return error_set(error, -EINVAL,
				 "byte 0x%02x in column %zu is not printable UTF-8; "
				 "remove it, or save the file as UTF-8",
				 (unsigned char)line[clean],
				 (size_t)(line - ini->lines.text) + clean + 1);
	if (!*line)
		return 0;
	return *line == '[' ? section_parse(ini, line, error) : key_parse(ini, line, error);
}

int ini_file_read(FILE *file, const char *name, const struct ini_file_ops *ops, void *context,
		  struct error *error)
{
	struct ini_file ini = { .lines = { .file = file, .name = name },
				.ops = ops,
				.context = context };
	int status = 0;

	while (!status && (status = lines_next(&ini.lines, error)) > 0)
		status = lines_blame(&ini.lines, line_parse(&ini, error), error);
	lines_close(&ini.lines);
	return status;
}
