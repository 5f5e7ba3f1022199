/* SPDX-License-Identifier: MIT */
/*
 * Building protobuf messages in an arena. After a failure the tree may hold
 * NULLs: check the arena's "failed" before using it.
 */
#ifndef CORE_BUILDER_H
#define CORE_BUILDER_H

#include <protobuf-c/protobuf-c.h>

#include "core/arena.h"

/* A message of type @descriptor with its defaults, or NULL. */
void *builder_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* An array of pointers to @count such messages. Sets @length to @count, or to 0 on failure. */
void *builder_list(struct arena *arena, const ProtobufCMessageDescriptor *descriptor, size_t count,
		   size_t *length);

/* A copy of an address, or nothing where it is all zero, which means unknown. */
ProtobufCBinaryData builder_address(struct arena *arena, const uint8_t *bytes, size_t size);

#endif
