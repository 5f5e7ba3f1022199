/* SPDX-License-Identifier: MIT */
/* The widths and speeds of links. */
#ifndef FABRIC_RATE_H
#define FABRIC_RATE_H

#include <stddef.h>
#include <stdint.h>

/* As in struct fabric_link. All zero is unknown. */
struct link_rate {
	uint8_t width;
	const char *speed;
	uint64_t bits_per_second;
};

/*
 * An InfiniBand link of @width lanes. The @length bytes of @speed are its name ("QDR"),
 * or a lane's signalling rate as OpenSM writes it ("10"). Either may be unknown.
 */
struct link_rate link_rate_make(uint64_t width, const char *speed, size_t length);

/* Read "4xQDR" or "4x QDR" at @at. What is not one is unknown. */
struct link_rate link_rate_scan(const char *at);

#endif
