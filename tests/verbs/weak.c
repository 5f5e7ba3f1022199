// SPDX-License-Identifier: MIT
/* A library that tests for others by weak symbols, and prints those that it finds. */
#include <stdio.h>

#define NAMES(X) X(MPI_Init) X(shmem_init) X(shmalloc) X(ibv_open_device) X(mlx5dv_init_obj)
#define DECLARE(name) void name(void) __attribute__((weak));
#define REPORT(name) \
	if (name)    \
		printf(#name " ");

NAMES(DECLARE)

void weak_report(void);

void weak_report(void)
{
	NAMES(REPORT)
}
