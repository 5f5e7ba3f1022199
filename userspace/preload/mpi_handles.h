/* SPDX-License-Identifier: MIT */
/*
 * What is known about MPI's objects, by handle. Any thread reads without a lock, which struct map
 * does not allow: entries never move or go, and are used again when their handle is.
 */
#ifndef PRELOAD_MPI_HANDLES_H
#define PRELOAD_MPI_HANDLES_H

#include "preload/mpi_abi.h"

#define HANDLES_BITS 10

/* The first member of a larger struct. */
struct handle_entry {
	mpi_handle handle;
	struct handle_entry *next;
};

struct handles {
	struct handle_entry *chains[1 << HANDLES_BITS];
};

/* Fibonacci hashing, which spreads evenly spaced values evenly. */
static inline uint32_t handle_slot(uint32_t value, int bits)
{
	return value * 0x9e3779b1U >> (32 - bits);
}

static inline void *handles_find(struct handles *handles, mpi_handle handle)
{
	struct handle_entry *entry = __atomic_load_n(
		&handles->chains[handle_slot(handle, HANDLES_BITS)], __ATOMIC_ACQUIRE);

	while (entry && entry->handle != handle)
		entry = entry->next;
	return entry;
}

/* The entry of @handle, added as @bytes of zeroes if need be. NULL when out of memory. */
void *handles_insert(struct handles *handles, mpi_handle handle, size_t bytes);

void handles_visit(struct handles *handles, void (*visit)(void *entry));

#endif
