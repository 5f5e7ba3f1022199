// SPDX-License-Identifier: MIT
#include "core/vector.h"

#include <errno.h>
#include <string.h>

#include "core/util.h"

int vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = max_u64(max_u64(wanted, 4), *capacity * 2);
	void *items;

	if (wanted <= *capacity)
		return 0;
	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return 0;
}
