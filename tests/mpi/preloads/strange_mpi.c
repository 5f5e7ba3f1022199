// SPDX-License-Identifier: MIT
/*
 * An MPI of no known ABI, whose handles are small integers of 64 bits. Each call returns a sum of
 * its arguments, so that the caller can tell whether they arrived. Any other call would be a guess.
 */
#include <stdlib.h>
#include <string.h>

#define CALL(name, ...)                                         \
	int name(__VA_ARGS__);                                  \
	int P##name(__VA_ARGS__) __attribute__((alias(#name))); \
	int name(__VA_ARGS__)

CALL(MPI_Init, long argc, long argv)
{
	return argc + argv;
}

CALL(MPI_Get_library_version, char *version, int *length)
{
	*length = stpcpy(version, "Strange MPI 1.0") - version;
	return 0;
}

CALL(MPI_Send, long buffer, long count, long type, long rank, long tag, long comm)
{
	return buffer + 2 * count + 3 * type + 4 * rank + 5 * tag + (comm >> 32);
}

CALL(MPI_Get_accumulate, long a, long b, long c, long d, long e, long f, long g, long h, long i,
     long j, long k, long l)
{
	return a + b + c + d + e + f + 2 * g + 3 * h + 4 * i + 5 * j + 6 * k + 7 * l;
}

CALL(MPI_Waitall, long count, long requests, long statuses)
{
	return count + 2 * requests + 3 * statuses;
}

CALL(MPI_Comm_rank, long comm, long rank)
{
	abort();
}

CALL(MPI_Type_size, long type, long size)
{
	abort();
}

CALL(MPI_Finalize, void)
{
	return 0;
}
