// SPDX-License-Identifier: MIT
#include "core/message.h"

#include <errno.h>
#include <stdlib.h>

#include "core/text.h"

struct budget {
	struct arena *arena;
	uint64_t left_bytes;
	bool spent;
	bool no_memory;
};

/* Freeing earns nothing back, so the budget bounds the decoder's time as well. */
static void *budget_allocate(void *context, size_t size)
{
	struct budget *budget = context;
	void *memory;

	if (size > budget->left_bytes) {
		budget->spent = true;
		return NULL;
	}
	budget->left_bytes -= size;
	memory = budget->arena ? arena_array(budget->arena, 1, size) : malloc(size);
	budget->no_memory |= !memory;
	return memory;
}

static void budget_free(void *context, void *memory)
{
	const struct budget *budget = context;

	if (!budget->arena)
		free(memory);
}

/* No message of vernier.proto contains itself, so this goes only a few levels deep. */
static void message_repair(ProtobufCMessage *message)
{
	const ProtobufCMessageDescriptor *descriptor = message->descriptor;

	for (unsigned int i = 0; i < descriptor->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
		void **items = (void **)((char *)message + field->offset);
		size_t count = 1;

		if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE)
			continue;
		if (field->label == PROTOBUF_C_LABEL_REPEATED) {
			count = *(size_t *)((char *)message + field->quantifier_offset);
			items = *items;
		}
		for (size_t j = 0; j < count && items[j]; j++) {
			if (field->type == PROTOBUF_C_TYPE_STRING)
				text_repair(items[j]);
			else
				message_repair(items[j]);
		}
	}
}

void *message_decode(const ProtobufCMessageDescriptor *descriptor, struct wire wire,
		     struct arena *arena, int *status, struct error *error)
{
	uint64_t limit = min_u64(MESSAGE_BASE_BYTES + (uint64_t)MESSAGE_MAX_GROWTH * wire.size,
				 MESSAGE_MAX_BYTES);
	struct budget budget = { .arena = arena, .left_bytes = limit };
	ProtobufCAllocator allocator = { budget_allocate, budget_free, &budget };
	ProtobufCMessage *message =
		protobuf_c_message_unpack(descriptor, &allocator, wire.size, wire.data);

	*status = 0;
	if (message)
		message_repair(message);
	else if (budget.no_memory)
		*status = error_no_memory(error);
	else if (budget.spent)
		*status = error_set(error, -EBADMSG,
				    "a %s of %zu bytes decodes to more than its limit of %llu",
				    descriptor->short_name, wire.size, (unsigned long long)limit);
	else
		*status = error_set(error, -EBADMSG, "a %s is malformed", descriptor->short_name);
	return message;
}

void message_free(void *message)
{
	if (message)
		protobuf_c_message_free_unpacked(message, NULL);
}
