// SPDX-License-Identifier: MIT
#include "core/lines.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define ESCAPE '\033'
#define BUFFER_BYTES ((size_t)2 * LINES_MAX_BYTES)

int lines_open(struct lines *lines, const char *path, struct error *error)
{
	if (!strcmp(path, "-")) {
		*lines = (struct lines){ .file = stdin, .name = "standard input" };
		return 0;
	}
	*lines = (struct lines){ .file = fopen(path, "re"), .name = path, .owns_file = true };
	return lines->file ? 0 : error_system(error, -errno, "%s: cannot open", path);
}

void lines_close(struct lines *lines)
{
	if (lines->owns_file && lines->file)
		fclose(lines->file);
	free(lines->buffer);
	*lines = (struct lines){ 0 };
}

int lines_blame(const struct lines *lines, int status, struct error *error)
{
	if (!status || !error)
		return status;
	error_prefix(error, status, "%s:%u", lines->name, lines->number);
	text_repair(error->text);
	return status;
}

int lines_error(const struct lines *lines, struct error *error, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	if (error)
		vsnprintf(error->text, sizeof(error->text), format, list);
	va_end(list);
	return lines_blame(lines, -EINVAL, error);
}

/* Turn each CRLF and CR of @block into LF, and return its new size. */
static size_t ends_unify(struct lines *lines, char *block, size_t size)
{
	size_t kept = 0;

	if (!lines->after_return && !memchr(block, '\r', size))
		return size;
	for (size_t i = 0; i < size; i++) {
		char byte = block[i];

		if (byte != '\n' || !lines->after_return)
			block[kept++] = byte == '\r' ? '\n' : byte;
		lines->after_return = byte == '\r';
	}
	return kept;
}

/* Returns 1 if more was read, or 0 at the end. */
static int buffer_fill(struct lines *lines, struct error *error)
{
	size_t left = lines->end - lines->start, size;

	memmove(lines->buffer, lines->buffer + lines->start, left);
	size = fread(lines->buffer + left, 1, BUFFER_BYTES - left, lines->file);
	if (ferror(lines->file))
		return lines_blame(lines, error_system(error, -errno, "cannot read"), error);
	lines->has_nul |= memchr(lines->buffer + left, '\0', size) != NULL;
	lines->has_dressing |= memchr(lines->buffer + left, ESCAPE, size) ||
			       memchr(lines->buffer + left, *NO_BREAK_SPACE, size);
	lines->start = 0;
	lines->end = left + ends_unify(lines, lines->buffer + left, size);
	return size > 0;
}

/* The length of the code for a colour at @text, or of the erasing that grep adds to one. */
static size_t colour_length(const char *text)
{
	size_t length;

	if (text[0] != ESCAPE || text[1] != '[')
		return 0;
	length = 2 + strspn(text + 2, "0123456789;");
	return text[length] == 'm' || text[length] == 'K' ? length + 1 : 0;
}

/* Text picks these up on its way through a terminal, a web page or a mail. */
static void line_undress(struct lines *lines)
{
	const char *from = lines->text;
	char *to = lines->text;

	while (*from) {
		if (colour_length(from)) {
			from += colour_length(from);
		} else if (!strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
			from += strlen(NO_BREAK_SPACE);
			*to++ = ' ';
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
	lines->length = to - lines->text;
}

static int encoding_check(struct lines *lines, struct error *error)
{
	const size_t mark_bytes = strlen(BYTE_ORDER_MARK);

	if (lines->number == 1 &&
	    (!strncmp(lines->text, "\xff\xfe", 2) || !strncmp(lines->text, "\xfe\xff", 2)))
		return lines_error(lines, error,
				   "the text is UTF-16 or UTF-32; save the file as UTF-8");
	if (lines->has_nul && strlen(lines->text) < lines->length)
		return lines_error(lines, error,
				   "found a NUL byte, as in UTF-16 or a binary file; "
				   "save the file as UTF-8 text");
	if (lines->length > LINES_MAX_BYTES)
		return lines_error(lines, error, "the line is longer than 64 KiB; shorten it");
	/* On any line, since files get joined. */
	if (*lines->text == *BYTE_ORDER_MARK &&
	    !strncmp(lines->text, BYTE_ORDER_MARK, mark_bytes)) {
		lines->text += mark_bytes;
		lines->length -= mark_bytes;
	}
	if (lines->has_dressing)
		line_undress(lines);
	return 0;
}

int lines_next(struct lines *lines, struct error *error)
{
	int more = 1;
	char *end;

	if (lines->again) {
		lines->again = false;
		return 1;
	}
	lines->buffer = lines->buffer ?: calloc(1, BUFFER_BYTES + 1);
	if (!lines->buffer)
		return error_no_memory(error);
	lines->number++;
	while (!(end = memchr(lines->buffer + lines->start, '\n', lines->end - lines->start)) &&
	       lines->end - lines->start <= LINES_MAX_BYTES && more > 0)
		more = buffer_fill(lines, error);
	if (more < 0)
		return more;
	if (lines->start == lines->end) {
		lines->number -= lines->number > 1;
		return 0;
	}
	lines->unended = !end;
	lines->text = lines->buffer + lines->start;
	lines->length = end ? (size_t)(end - lines->text) : lines->end - lines->start;
	lines->text[lines->length] = '\0';
	lines->start += lines->length + !lines->unended;
	return encoding_check(lines, error) ?: 1;
}
