// SPDX-License-Identifier: MIT
#include "core/checksum.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

#define REVERSED_POLYNOMIAL 0xedb88320
#define SLICES 8

/* [n][byte]: what @byte leaves when n zeros follow it, so that eight are taken in one step. */
static uint32_t remainders[SLICES][256];

static uint32_t remainder_step(uint32_t value, uint8_t byte)
{
	return value >> 8 ^ remainders[0][(value ^ byte) & 0xff];
}

static void remainders_fill(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t value = byte;

		for (int bit = 0; bit < 8; bit++)
			value = value >> 1 ^ (value & 1 ? REVERSED_POLYNOMIAL : 0);
		remainders[0][byte] = value;
	}
	for (size_t slice = 1; slice < SLICES; slice++)
		for (size_t byte = 0; byte < 256; byte++)
			remainders[slice][byte] = remainder_step(remainders[slice - 1][byte], 0);
}

static uint32_t remainder_step_word(uint32_t value, const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	word = le64toh(word) ^ value;
	value = 0;
#pragma GCC unroll 8
	for (size_t i = 0; i < SLICES; i++)
		value ^= remainders[SLICES - 1 - i][word >> 8 * i & 0xff];
	return value;
}

uint32_t checksum_crc32(const void *data, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *bytes = data;
	uint32_t value = UINT32_MAX;

	pthread_once(&once, remainders_fill);
	for (; size >= SLICES; size -= SLICES, bytes += SLICES)
		value = remainder_step_word(value, bytes);
	while (size--)
		value = remainder_step(value, *bytes++);
	return ~value;
}
