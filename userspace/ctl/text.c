// SPDX-License-Identifier: MIT
#include "ctl/text.h"

#include <langinfo.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#define REPLACEMENT_CHARACTER 0xfffd

bool text_is_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/*
 * The length of the character at @text, or 0 where it is not UTF-8. mbrtowc()
 * will not do: dumps and JSON are UTF-8 whatever the locale is.
 */
static size_t character_read(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = (unsigned char)*text;
	size_t length = 0;

	while (length < 8 && lead & (0x80 >> length))
		length++;
	*code = lead & (0x7f >> length);
	if (!length)
		return 1;
	if (length == 1 || length > 4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* Its columns, or -1 where it must be escaped. */
static int character_width(uint32_t code)
{
	if (code < 0xa0)
		return code >= ' ' && code <= '~' ? 1 : -1;
	/* These break the line, hide, or turn the direction of writing. */
	if (code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f))
		return -1;
	return text_is_unicode() ? wcwidth((wchar_t)code) : -1;
}

size_t text_write(FILE *stream, const char *text)
{
	size_t columns = 0;

	while (*text) {
		uint32_t code;
		size_t length = character_read(text, &code);
		int width = length ? character_width(code) : -1;

		if (stream && width < 0)
			fprintf(stream, "\\x%02x", (unsigned char)*text);
		else if (stream)
			fwrite_unlocked(text, 1, length, stream);
		columns += width < 0 ? strlen("\\xNN") : (size_t)width;
		text += width < 0 ? 1 : length;
	}
	return columns;
}

void text_write_json(FILE *stream, const char *text)
{
	putc_unlocked('"', stream);
	while (*text) {
		uint32_t code;
		size_t length = character_read(text, &code);

		if (!length)
			code = REPLACEMENT_CHARACTER;
		if (code == '"' || code == '\\')
			fprintf(stream, "\\%c", (int)code);
		else if (code >= ' ' && code <= '~')
			putc_unlocked((int)code, stream);
		else if (code <= 0xffff)
			fprintf(stream, "\\u%04x", code);
		else
			fprintf(stream, "\\u%04x\\u%04x", 0xd800 + ((code - 0x10000) >> 10),
				0xdc00 + (code & 0x3ff));
		text += length ?: 1;
	}
	putc_unlocked('"', stream);
}
