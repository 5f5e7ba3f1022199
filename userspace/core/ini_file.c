// SPDX-License-Identifier: MIT
#include "core/ini_file.h"

#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define MAX_NAME_BYTES 48

struct ini_file {
	FILE *file;
	const struct ini_file_ops *ops;
	void *context;
	unsigned int line_number;
	char name[MAX_NAME_BYTES + 1]; /* the section or key that inih found */
	char line[INI_FILE_MAX_LINE_BYTES + 1];
};

static bool is_utf16_mark(const char *bytes)
{
	return !memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2);
}

/* Returns 1 for a line, 0 at the end, or a negative errno. Lines end in LF, CRLF or CR. */
static int line_read(struct ini_file *ini, struct error *error)
{
	size_t length = 0;
	int byte;

	ini->line_number++;
	while ((byte = getc(ini->file)) != EOF && byte != '\n' && byte != '\r') {
		if (length == INI_FILE_MAX_LINE_BYTES)
			return error_set(error, -EINVAL,
					 "the line is longer than 64 KiB; shorten it");
		ini->line[length++] = byte == '\t' ? ' ' : byte;
		/* No-break spaces come with text that was copied from a web page. */
		if (length >= 2 && !memcmp(ini->line + length - 2, NO_BREAK_SPACE, 2))
			ini->line[--length - 1] = ' ';
		if (!byte)
			return error_set(error, -EINVAL,
					 "found a NUL byte, as in UTF-16 or a binary file; "
					 "save the file as UTF-8 text");
		if (length == 2 && ini->line_number == 1 && is_utf16_mark(ini->line))
			return error_set(error, -EINVAL,
					 "the text is UTF-16 or UTF-32; save the file as UTF-8");
	}
	if (byte == '\r' && (byte = getc(ini->file)) != '\n')
		ungetc(byte, ini->file);
	ini->line[length] = '\0';
	if (ferror(ini->file))
		return error_system(error, -errno, "cannot read");
	return length || byte != EOF;
}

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
				 ini->line_number, error);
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
			     ini->line_number, error);
}

static int line_parse(struct ini_file *ini, struct error *error)
{
	char *line = ini->line;
	size_t clean;

	/* On any line, since files get joined. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	line = blanks_trim(line);
	comment_cut(line);
	line = blanks_trim(line);
	clean = text_clean_length(line);
	if (line[clean])
		return error_set(error, -EINVAL,
				 "byte 0x%02x in column %zu is not printable UTF-8; "
				 "remove it, or save the file as UTF-8",
				 (unsigned char)line[clean],
				 (size_t)(line - ini->line) + clean + 1);
	if (!*line)
		return 0;
	return *line == '[' ? section_parse(ini, line, error) : key_parse(ini, line, error);
}

int ini_file_read(FILE *file, const char *name, const struct ini_file_ops *ops, void *context,
		  struct error *error)
{
	struct ini_file *ini = calloc(1, sizeof(*ini));
	int status;

	if (!ini)
		return error_no_memory(error);
	ini->file = file;
	ini->ops = ops;
	ini->context = context;
	while ((status = line_read(ini, error)) > 0) {
		status = line_parse(ini, error);
		if (status)
			break;
	}
	if (status)
		error_prefix(error, status, "%s:%u", name, ini->line_number);
	/* Quoting the start of a long value may have cut a character in two. */
	if (status && error)
		text_repair(error->text);
	free(ini);
	return status;
}
