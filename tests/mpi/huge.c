// SPDX-License-Identifier: MIT
/*
 * Messages whose sizes do not fit in 32 bits, from rank 0 to rank 1. Every block of their
 * datatype lies at one address, so they need little memory. MPI allows that only for sending,
 * but nothing reads what arrives.
 */
#include <sys/mman.h>

#include "ledger.h"

#define BLOCK_BYTES (1 << 16)
#define BLOCKS ((1 << 16) + 1)
#define TYPE_BYTES ((long long)BLOCKS * BLOCK_BYTES)

static char block[BLOCK_BYTES];

static void receive(MPI_Datatype type, long long bytes)
{
	MPI_Recv(block, 1, type, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	expect("recv", 0, bytes);
}

#if MPI_VERSION >= 4
static void pass_large_count(MPI_Datatype type)
{
	const MPI_Count count = (1LL << 31) + BLOCK_BYTES;
	void *zeroes;

	if (self) {
		receive(type, count);
		return;
	}
	/* Pages that are only read take no memory. */
	zeroes = mmap(NULL, count, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	require(zeroes != MAP_FAILED);
	madvise(zeroes, count, MADV_HUGEPAGE);
	MPI_Send_c(zeroes, count, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	expect("send", 1, count);
}
#endif

int main(void)
{
	MPI_Datatype type;

	ledger_start(MPI_THREAD_SINGLE);
	MPI_Type_create_hvector(BLOCKS, BLOCK_BYTES, 0, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	if (self) {
		receive(type, TYPE_BYTES);
	} else {
		MPI_Send(block, 1, type, 1, 0, MPI_COMM_WORLD);
		expect("send", 1, TYPE_BYTES);
	}
#if MPI_VERSION >= 4
	pass_large_count(type);
#endif
	/* Alone in its communicator, a root has nothing to move. */
	MPI_Bcast(block, 3, type, 0, MPI_COMM_SELF);
	expect_series("collective", "bcast", self, self ? "1" : "0", 3 * TYPE_BYTES);
	MPI_Type_free(&type);
	ledger_close();
	return MPI_Finalize();
}
