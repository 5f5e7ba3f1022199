// SPDX-License-Identifier: MIT
#include "core/wire.h"

#include <protobuf-c/protobuf-c.h>

#define MAX_FIELD_NUMBER ((1 << 29) - 1)

static bool wire_skip(struct wire *wire, uint64_t size)
{
	if (size > wire->size)
		return false;
	wire->data += size;
	wire->size -= size;
	return true;
}

static bool wire_take_varint(struct wire *wire, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < wire->size && i < WIRE_MAX_VARINT_BYTES; i++) {
		*value |= (uint64_t)(wire->data[i] & 0x7f) << 7 * i;
		if (!(wire->data[i] & 0x80))
			return wire_skip(wire, i + 1);
	}
	return false;
}

bool wire_take_delimited(struct wire *wire, struct wire *content)
{
	uint64_t size;

	if (!wire_take_varint(wire, &size))
		return false;
	*content = (struct wire){ wire->data, size };
	return wire_skip(wire, size);
}

bool wire_take_field(struct wire *wire, struct wire_field *field)
{
	uint64_t tag, value;

	if (!wire_take_varint(wire, &tag) || !(tag >> 3) || tag >> 3 > MAX_FIELD_NUMBER)
		return false;
	*field = (struct wire_field){ .number = tag >> 3 };
	switch (tag & 7) {
	case PROTOBUF_C_WIRE_TYPE_VARINT:
		return wire_take_varint(wire, &value);
	case PROTOBUF_C_WIRE_TYPE_64BIT:
		return wire_skip(wire, sizeof(uint64_t));
	case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
		return wire_take_delimited(wire, &field->content);
	case PROTOBUF_C_WIRE_TYPE_32BIT:
		return wire_skip(wire, sizeof(uint32_t));
	default:
		return false;
	}
}

size_t wire_put_varint(uint8_t *to, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		to[size++] = value | 0x80;
	to[size++] = value;
	return size;
}
