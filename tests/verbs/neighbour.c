// SPDX-License-Identifier: MIT
/* Another tool in the same process: an allocator that starts with dlsym(), and an MPI profiler. */
#include <dlfcn.h>
#include <stdlib.h>

int MPI_Send(void);
void *neighbour_lookup(void *handle, const char *name);

/* It has nothing to give while it looks, so an allocation inside dlsym() would never end. */
void *malloc(size_t size)
{
	static void *(*next)(size_t);

	if (!next)
		next = dlsym(RTLD_NEXT, "malloc");
	return next(size);
}

int MPI_Send(void)
{
	return 0;
}

void *neighbour_lookup(void *handle, const char *name)
{
	void *volatile address = dlsym(handle, name);

	return address;
}
