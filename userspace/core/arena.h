/* SPDX-License-Identifier: MIT */
/* Memory that is freed all at once: the tree of a snapshot. All zero is empty. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

struct arena {
	struct arena_block *blocks;
	size_t allocated_bytes;
	size_t limit_bytes; /* allocations fail past this; 0 for no limit */
	bool failed; /* an allocation has failed, so a builder can check once, at its end */
};

/* Zeroed room for @count items, aligned for any field of a protobuf-c message, or NULL. */
void *arena_array(struct arena *arena, size_t count, size_t item_size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_string(struct arena *arena, const char *text);

/* Free everything. The arena keeps its limit and can be used again. */
void arena_free(struct arena *arena);

#endif
