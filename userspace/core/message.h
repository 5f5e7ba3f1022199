/* SPDX-License-Identifier: MIT */
/* Decoding protobuf messages that nobody vouches for. */
#ifndef CORE_MESSAGE_H
#define CORE_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "core/arena.h"
#include "core/error.h"
#include "core/wire.h"

/* Decoding may allocate this much, plus so many bytes for each encoded one, up to a limit. */
#define MESSAGE_BASE_BYTES (64 << 10)
#define MESSAGE_MAX_GROWTH 64
#define MESSAGE_MAX_BYTES (UINT64_C(4) << 30)

/*
 * Decode @wire, with its strings repaired, into @arena; or where that is NULL, onto
 * the heap, for message_free(). Returns NULL with -EBADMSG or -ENOMEM in @status.
 */
void *message_decode(const ProtobufCMessageDescriptor *descriptor, struct wire wire,
		     struct arena *arena, int *status, struct error *error);
void message_free(void *message);

#endif
