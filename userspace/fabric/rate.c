// SPDX-License-Identifier: MIT
#include "fabric/rate.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "core/util.h"
#include "fabric/scan.h"

#define MAX_WIDTH 12

static const struct {
	const char *name;
	const char *signalling; /* in Gb/s */
	uint64_t lane_bits_per_second; /* less the line code */
} speeds[] = {
	{ "SDR", "2.5", 2000000000 },	{ "DDR", "5", 4000000000 },
	{ "QDR", "10", 8000000000 },	{ "FDR10", "FDR10", 10000000000 },
	{ "FDR", "14", 13636363636 },	{ "EDR", "25", 25000000000 },
	{ "HDR", "50", 50000000000 },	{ "NDR", "100", 100000000000 },
	{ "XDR", "200", 200000000000 },
};

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && !strncasecmp(text, word, length);
}

struct link_rate link_rate_make(uint64_t width, const char *speed, size_t length)
{
	struct link_rate rate = { .width = width <= MAX_WIDTH ? width : 0 };

	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++) {
		if (is_word(speed, length, speeds[i].name) ||
		    is_word(speed, length, speeds[i].signalling)) {
			rate.speed = speeds[i].name;
			rate.bits_per_second = rate.width * speeds[i].lane_bits_per_second;
		}
	}
	return rate;
}

struct link_rate link_rate_scan(const char *at)
{
	uint32_t width;

	if (!scan_decimal(&at, &width) || !scan_words(&at, "x "))
		return (struct link_rate){ 0 };
	return link_rate_make(width, at, strcspn(at, " \t"));
}
