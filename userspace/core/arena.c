// SPDX-License-Identifier: MIT
#include "core/arena.h"

#include <stdlib.h>
#include <string.h>

#include "core/util.h"

#define SMALLEST_BLOCK_BYTES 4096
#define LARGEST_BLOCK_BYTES (1 << 20)

struct arena_block {
	struct arena_block *next;
	size_t used;
	size_t size;
	uint64_t data[];
};

static struct arena_block *arena_grow(struct arena *arena, size_t wanted)
{
	size_t usual = min_u64(arena->allocated_bytes + SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
	size_t size = max_u64(wanted, usual);
	struct arena_block *block;

	if (arena->limit_bytes && arena->allocated_bytes + wanted > arena->limit_bytes)
		return NULL;
	block = calloc(1, sizeof(*block) + size);
	if (!block)
		return NULL;
	block->size = size;
	block->next = arena->blocks;
	arena->blocks = block;
	arena->allocated_bytes += size;
	return block;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
	struct arena_block *block = arena->blocks;
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > PTRDIFF_MAX / 2)
		goto fail;
	size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
	if (!block || block->size - block->used < size)
		block = arena_grow(arena, size);
	if (!block)
		goto fail;
	block->used += size;
	return (char *)block->data + block->used - size;
fail:
	arena->failed = true;
	return NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_array(arena, 1, size);

	if (copy && size)
		memcpy(copy, data, size);
	return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	arena->allocated_bytes = 0;
	arena->failed = false;
}
