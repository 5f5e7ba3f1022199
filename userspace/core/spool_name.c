// SPDX-License-Identifier: MIT
#include "core/spool_name.h"

#include <stdio.h>
#include <string.h>

#include "core/checksum.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:"
#define STREAM_DIGITS ((size_t)2 * DUMP_STREAM_ID_SIZE)
/* Leaves room in a file name for the stream and the suffixes. */
#define MAX_ESCAPED_BYTES 128

struct spool_name spool_name_escape(const char *text)
{
	struct spool_name name = { "%" };
	const char *at = text;
	size_t length = 0;

	for (; *at && length < MAX_ESCAPED_BYTES; at++) {
		/* A leading dot would hide the name, or make it "..". */
		bool plain = strchr(PLAIN, *at) && (at > text || *at != '.');

		length += sprintf(name.text + length, plain ? "%c" : "%%%02X", (unsigned char)*at);
	}
	if (*at)
		sprintf(name.text + length, "~%08x", checksum_crc32(text, strlen(text)));
	return name;
}

struct spool_name spool_name_file(const Vernier__Header *header, const char *suffix)
{
	struct spool_name name = spool_name_escape(header->host);
	size_t length = strlen(name.text);

	name.text[length++] = '.';
	for (size_t i = 0; i < DUMP_STREAM_ID_SIZE; i++)
		length += sprintf(name.text + length, "%02x", header->stream_id.data[i]);
	snprintf(name.text + length, sizeof(name.text) - length, "%s", suffix);
	return name;
}

const char *spool_name_suffix(const char *name, const char *host)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		size_t length = dot - name;

		if (strspn(dot + 1, "0123456789abcdef") != STREAM_DIGITS ||
		    dot[1 + STREAM_DIGITS] != '.')
			continue;
		if (!host || (strlen(host) == length && !strncmp(name, host, length)))
			return dot + 1 + STREAM_DIGITS;
	}
	return NULL;
}
