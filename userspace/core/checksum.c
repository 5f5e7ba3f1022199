// SPDX-License-Identifier: MIT
#include "core/checksum.h"

#include <pthread.h>

#define REVERSED_POLYNOMIAL 0xedb88320

static uint32_t remainders[256];

static void remainders_fill(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t value = byte;

		for (int bit = 0; bit < 8; bit++)
			value = value >> 1 ^ (value & 1 ? REVERSED_POLYNOMIAL : 0);
		remainders[byte] = value;
	}
}

uint32_t checksum_crc32(const void *data, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *bytes = data;
	uint32_t value = UINT32_MAX;

	pthread_once(&once, remainders_fill);
	for (size_t i = 0; i < size; i++)
		value = value >> 8 ^ remainders[(value ^ bytes[i]) & 0xff];
	return ~value;
}
