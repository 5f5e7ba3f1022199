// SPDX-License-Identifier: MIT
#include "ctl/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/util.h"
#include "ctl/text.h"

#define BAR_COLUMNS 24

static void count_format(uint64_t count, char *buffer)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*buffer++ = ',';
		*buffer++ = digits[i];
	}
	*buffer = '\0';
}

/* Three or four digits and a unit. A whole number of units has no decimals, so "4 KiB" is exact. */
static void scaled_format(uint64_t number, uint64_t step, const char *const *units, char *buffer)
{
	uint64_t unit = 1;
	double scaled;
	int decimals;

	for (; units[1] && number / unit >= step; units++)
		unit *= step;
	scaled = (double)number / (double)unit;
	decimals = number % unit ? 1 + (scaled < 9.995) : 0;
	snprintf(buffer, VALUE_TEXT_SIZE, "%.*f %s", decimals, scaled, *units);
}

static void duration_format(uint64_t ns, char *buffer)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };
	uint64_t seconds = ns / NS_PER_SECOND;

	if (seconds < 120)
		scaled_format(ns, 1000, units, buffer);
	else if (seconds < 3600)
		sprintf(buffer, "%" PRIu64 "m %02" PRIu64 "s", seconds / 60, seconds % 60);
	else if (seconds < 86400)
		sprintf(buffer, "%" PRIu64 "h %02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
	else
		sprintf(buffer, "%" PRIu64 "d %02" PRIu64 "h", seconds / 86400,
			seconds / 3600 % 24);
}

static void share_format(double share, char *buffer)
{
	if (share > 0 && share < 0.0005)
		snprintf(buffer, VALUE_TEXT_SIZE, "<0.1%%");
	else
		snprintf(buffer, VALUE_TEXT_SIZE, "%.1f%%", share * 100);
}

/* Anything above nothing leaves a mark. */
static void bar_format(double share, char *buffer)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	long length = share > 0 ? lround(fmin(share, 1) * BAR_COLUMNS * 8) ?: 1 : 0;
	bool unicode = text_is_unicode();

	for (; length >= 8; length -= 8)
		buffer = stpcpy(buffer, unicode ? "█" : "#");
	if (length)
		stpcpy(buffer, unicode ? eighths[length] : length < 4 ? "." : "#");
}

static void list_format(const char *const *items, uint64_t count, char *buffer)
{
	const size_t room = VALUE_TEXT_SIZE - sizeof(", and 18446744073709551615 more");
	size_t length = 0;

	for (uint64_t i = 0; i < count; i++) {
		if (length + strlen(", ") + strlen(items[i]) > room) {
			sprintf(buffer + length, "%s%" PRIu64 " more", i ? ", and " : "",
				count - i);
			return;
		}
		length += (size_t)sprintf(buffer + length, "%s%s", i ? ", " : "", items[i]);
	}
}

const char *value_format(struct value value, char buffer[VALUE_TEXT_SIZE])
{
	static const char *const byte_units[] = { "B",	 "KiB", "MiB", "GiB",
						  "TiB", "PiB", "EiB", NULL };
	time_t seconds = (time_t)(value.number / NS_PER_SECOND);
	struct tm fields;

	buffer[0] = '\0';
	switch (value.type) {
	case VALUE_NULL:
	case VALUE_TEXT:
		return value.text ?: "-";
	case VALUE_BOOL:
		return value.number ? "yes" : "no";
	case VALUE_NUMBER:
		sprintf(buffer, "%" PRIu64, value.number);
		break;
	case VALUE_COUNT:
		count_format(value.number, buffer);
		break;
	case VALUE_BYTES:
		scaled_format(value.number, 1024, byte_units, buffer);
		break;
	case VALUE_DURATION:
		duration_format(value.number, buffer);
		break;
	case VALUE_TIME:
		strftime(buffer, VALUE_TEXT_SIZE, "%F %T", localtime_r(&seconds, &fields));
		break;
	case VALUE_SHARE:
		share_format(value.share, buffer);
		break;
	case VALUE_BAR:
		bar_format(value.share, buffer);
		break;
	case VALUE_REAL:
		snprintf(buffer, VALUE_TEXT_SIZE, "%.*f", value.share < 100 ? 2 : 0, value.share);
		break;
	case VALUE_LIST:
		list_format(value.list, value.number, buffer);
		return value.number ? buffer : "-";
	}
	return buffer;
}

static void time_write_json(uint64_t time_ns, FILE *stream)
{
	time_t seconds = (time_t)(time_ns / NS_PER_SECOND);
	struct tm fields;
	char text[32];

	strftime(text, sizeof(text), "\"%FT%TZ\"", gmtime_r(&seconds, &fields));
	fputs(text, stream);
}

void value_write_json(struct value value, FILE *stream)
{
	switch (value.type) {
	case VALUE_NULL:
		fputs("null", stream);
		break;
	case VALUE_TEXT:
		text_write_json(stream, value.text);
		break;
	case VALUE_BOOL:
		fputs(value.number ? "true" : "false", stream);
		break;
	case VALUE_NUMBER:
	case VALUE_COUNT:
	case VALUE_BYTES:
	case VALUE_DURATION:
		fprintf(stream, "%" PRIu64, value.number);
		break;
	case VALUE_TIME:
		time_write_json(value.number, stream);
		break;
	case VALUE_SHARE:
	case VALUE_BAR:
		fprintf(stream, "%.6g", value.share);
		break;
	case VALUE_REAL:
		fprintf(stream, "%.9g", value.share);
		break;
	case VALUE_LIST:
		fputc('[', stream);
		for (uint64_t i = 0; i < value.number; i++) {
			fputs(i ? ", " : "", stream);
			text_write_json(stream, value.list[i]);
		}
		fputc(']', stream);
		break;
	}
}
