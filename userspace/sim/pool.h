/* SPDX-License-Identifier: MIT */
/* Records that come and go, named by their position. Each has a member "next". All zero is empty. */
#ifndef SIM_POOL_H
#define SIM_POOL_H

#include <stdint.h>

#include "core/vector.h"

#define SIM_NONE UINT32_MAX

#define POOL(type)                                                         \
	struct {                                                           \
		typeof(type) *items;                                       \
		size_t count;                                              \
		size_t capacity;                                           \
		uint32_t spare; /* the first free position from 1, or 0 */ \
	}

/* Store @value, which may move the others. Returns its position, or SIM_NONE when out of memory. */
#define pool_add(pool, value)                                                       \
	({                                                                          \
		uint32_t _id = (pool)->spare - 1;                                   \
		if (_id != SIM_NONE) {                                              \
			(pool)->spare = (pool)->items[_id].next;                    \
			(pool)->items[_id] = (value);                               \
		} else if ((pool)->count < SIM_NONE && !vector_push(pool, value)) { \
			_id = (pool)->count - 1;                                    \
		}                                                                   \
		_id;                                                                \
	})

#define pool_remove(pool, id) ((pool)->items[id].next = (pool)->spare, (pool)->spare = (id) + 1)

#endif
