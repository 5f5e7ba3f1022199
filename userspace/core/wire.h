/* SPDX-License-Identifier: MIT */
/* The little of protobuf's encoding that it takes to cut a message without decoding it. */
#ifndef CORE_WIRE_H
#define CORE_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIRE_MAX_VARINT_BYTES 10

struct wire {
	const uint8_t *data;
	size_t size;
};

struct wire_field {
	uint64_t number;
	struct wire content; /* of a length-delimited field; otherwise its data is NULL */
};

/* Each takes one item off the front of @wire, or returns false if no whole one is there. */
bool wire_take_delimited(struct wire *wire, struct wire *content);
bool wire_take_field(struct wire *wire, struct wire_field *field);

/* Returns the bytes written. */
size_t wire_put_varint(uint8_t *to, uint64_t value);

#endif
