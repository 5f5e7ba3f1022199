// SPDX-License-Identifier: MIT
#include "ctl/text.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "core/text.h"

bool text_is_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* The columns of the character that starts @text, and its @length; -1 where it must be escaped. */
static int character_measure(const char *text, size_t *length)
{
	mbstate_t state = { 0 };
	wchar_t code;

	*length = 1;
	if (!(*text & 0x80))
		return *text >= ' ' && *text <= '~' ? 1 : -1;
	if (!text_is_unicode())
		return -1;
	*length = mbrtowc(&code, text, strnlen(text, MB_CUR_MAX), &state);
	if (*length > MB_CUR_MAX)
		return -1;
	/* These break the line, hide, or turn the direction of writing. */
	if (code == 0x61c || (code >= 0x200b && code <= 0x200f) ||
	    (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f))
		return -1;
	return wcwidth(code);
}

size_t text_write(FILE *stream, const char *text)
{
	size_t columns = 0;

	while (*text) {
		size_t length;
		int width = character_measure(text, &length);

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
	for (;;) {
		for (const char *end = text + text_clean_length(text); text < end; text++) {
			if (*text == '"' || *text == '\\')
				putc_unlocked('\\', stream);
			putc_unlocked(*text, stream);
		}
		if (!*text)
			break;
		fprintf(stream, "\\u%04x", *text & 0x80 ? 0xfffd : *text);
		text++;
	}
	putc_unlocked('"', stream);
}
