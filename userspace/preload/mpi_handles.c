// SPDX-License-Identifier: MIT
#include "preload/mpi_handles.h"

#include <stdlib.h>

#include "core/util.h"

void *handles_insert(struct handles *handles, mpi_handle handle, size_t bytes)
{
	struct handle_entry **chain = &handles->chains[handle_slot(handle, HANDLES_BITS)];
	struct handle_entry *added = NULL;

	for (;;) {
		struct handle_entry *first = __atomic_load_n(chain, __ATOMIC_ACQUIRE);
		struct handle_entry *found = handles_find(handles, handle);

		if (found) {
			free(added);
			return found;
		}
		added = added ?: calloc(1, bytes);
		if (!added)
			return NULL;
		*added = (struct handle_entry){ handle, first };
		if (__atomic_compare_exchange_n(chain, &first, added, false, __ATOMIC_RELEASE,
						__ATOMIC_RELAXED))
			return added;
	}
}

void handles_visit(struct handles *handles, void (*visit)(void *entry))
{
	for (size_t i = 0; i < ARRAY_SIZE(handles->chains); i++) {
		struct handle_entry *entry = __atomic_load_n(&handles->chains[i], __ATOMIC_ACQUIRE);

		for (; entry; entry = entry->next)
			visit(entry);
	}
}
