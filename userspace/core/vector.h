/* SPDX-License-Identifier: MIT */
/* A growing array of any type. All zero is empty. Growing moves the items. */
#ifndef CORE_VECTOR_H
#define CORE_VECTOR_H

#include <stddef.h>
#include <stdlib.h>

#define VECTOR(type)                 \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

/* @items_address points at a vector's "items". Returns 0 or -ENOMEM. */
int vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

/* Make room for @wanted items in all. Returns 0 or -ENOMEM. */
#define vector_reserve(vector, wanted) \
	vector_grow(&(vector)->items, &(vector)->capacity, wanted, sizeof(typeof(*(vector)->items)))

/* Append a copy of @value. Returns 0 or -ENOMEM. */
#define vector_push(vector, value)                                         \
	({                                                                 \
		int _status = vector_reserve(vector, (vector)->count + 1); \
		if (!_status) {                                            \
			(vector)->items[(vector)->count] = (value);        \
			(vector)->count++;                                 \
		}                                                          \
		_status;                                                   \
	})

/* Remove item @index by moving the last one into its place. */
#define vector_remove(vector, index) ((vector)->items[index] = (vector)->items[--(vector)->count])

/* @item is declared here, as a pointer to each item in turn. */
#define vector_for_each(item, vector)                          \
	for (typeof(*(vector)->items) *item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_free(vector)                               \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

#endif
