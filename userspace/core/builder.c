// SPDX-License-Identifier: MIT
#include "core/builder.h"

void *builder_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = arena_array(arena, 1, descriptor->sizeof_message);

	if (message)
		protobuf_c_message_init(descriptor, message);
	return message;
}

void *builder_list(struct arena *arena, const ProtobufCMessageDescriptor *descriptor, size_t count,
		   size_t *length)
{
	void **list = arena_array(arena, count, sizeof(void *));

	*length = 0;
	for (size_t i = 0; list && i < count; i++) {
		list[i] = builder_new(arena, descriptor);
		if (!list[i])
			return NULL;
	}
	*length = list ? count : 0;
	return list;
}

ProtobufCBinaryData builder_address(struct arena *arena, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i])
			return (ProtobufCBinaryData){ size, arena_copy(arena, bytes, size) };
	return (ProtobufCBinaryData){ 0 };
}
