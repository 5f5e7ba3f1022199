// SPDX-License-Identifier: MIT
/*
 * scenes old: start_pes(), one put, and no call to end with.
 * scenes hybrid: one put and one MPI message.
 * scenes hang: PE 0 waits for a value that never comes, and the others in a barrier.
 * scenes loop ROUNDS: each PE puts 8 bytes to itself.
 */
#include <mpi.h>
#include <shmem.h>
#include <stdlib.h>
#include <string.h>

static long cell;

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long rounds = argc > 2 ? atol(argv[2]) : 0;
	char out[100] = "", in[100];
	int me, next;

	if (!strcmp(scene, "old")) {
		start_pes(0);
		shmem_long_p(&cell, 1, 0);
		return 0;
	}
	shmem_init();
	me = shmem_my_pe();
	next = (me + 1) % shmem_n_pes();
	for (long round = 0; round < rounds; round++)
		shmem_putmem(&cell, out, sizeof(cell), me);
	if (!strcmp(scene, "hybrid")) {
		shmem_long_p(&cell, 1, next);
		MPI_Sendrecv(out, 100, MPI_BYTE, next, 0, in, 100, MPI_BYTE, MPI_ANY_SOURCE, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	if (!strcmp(scene, "hang") && !me)
		shmem_long_wait_until(&cell, SHMEM_CMP_EQ, 1);
	if (!strcmp(scene, "hang"))
		shmem_barrier_all();
	shmem_finalize();
	return 0;
}
