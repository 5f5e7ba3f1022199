/* SPDX-License-Identifier: MIT */
/* The binary interfaces of Open MPI and of MPICH and its derivatives, in place of their mpi.h. */
#ifndef PRELOAD_MPI_ABI_H
#define PRELOAD_MPI_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * An argument of any MPI function. None is a float or a struct, and 64-bit Linux gives each a
 * whole register or stack slot, so words pass a call on unchanged whatever the ABI.
 */
typedef uintptr_t mpi_word;
_Static_assert(sizeof(mpi_word) == sizeof(int64_t), "an MPI_Count must fit a word");

/* A pointer, or an int with its sign extended. */
typedef intptr_t mpi_handle;

#define ABI_NO_HANDLE 1 /* neither an aligned pointer nor a valid int handle */
#define ABI_MAX_NAME_BYTES 128

/* Combiners are in this order in both, after a first value that differs. */
enum abi_combiner {
	ABI_NAMED,
	ABI_DUP,
	ABI_CONTIGUOUS,
	ABI_VECTOR,
	ABI_HVECTOR = 5,
	ABI_INDEXED,
	ABI_HINDEXED = 8,
	ABI_INDEXED_BLOCK,
	ABI_STRUCT = 11,
	ABI_SUBARRAY,
	ABI_DARRAY,
	ABI_F90_REAL,
	ABI_F90_COMPLEX,
	ABI_F90_INTEGER,
	ABI_RESIZED,
	ABI_HINDEXED_BLOCK,
};

union mpi_status {
	struct openmpi_status {
		int source;
		int tag;
		int error;
		int cancelled;
		uint64_t bytes;
	} openmpi;
	struct mpich_status {
		uint32_t bytes_low;
		uint32_t bytes_high_and_cancelled;
		int source;
		int tag;
		int error;
	} mpich;
};

/* A predefined handle is the address of a symbol, or a number. */
struct abi_constant {
	const char *symbol;
	mpi_handle value;
};

struct mpi_abi {
	bool mpich;
	const char *mark; /* a symbol that the ABI's mpi.h refers to, and no other has */
	uint32_t handle_bytes;
	uint32_t status_bytes;
	int any_source;
	int proc_null;
	int root;
	mpi_word in_place;
	mpi_word status_ignore; /* and MPI_STATUSES_IGNORE */
	int cartesian;
	int graph;
	int distributed_graph;
	int first_combiner;
	int order_c;
	int in_status; /* error classes */
	int still_pending;
	int unsupported;
	struct abi_constant comm_world;
	struct abi_constant comm_null;
	struct abi_constant window_null;
	struct abi_constant datatype_null;
	struct abi_constant request_null;
};

static const struct mpi_abi abi_openmpi = {
	.mark = "ompi_mpi_comm_world",
	.handle_bytes = sizeof(void *),
	.status_bytes = sizeof(struct openmpi_status),
	.any_source = -1,
	.proc_null = -2,
	.root = -4,
	.in_place = 1,
	.status_ignore = 0,
	.cartesian = 1,
	.graph = 2,
	.distributed_graph = 3,
	.first_combiner = 0,
	.order_c = 0,
	.in_status = 18,
	.still_pending = 19,
	.unsupported = 52,
	.comm_world.symbol = "ompi_mpi_comm_world",
	.comm_null.symbol = "ompi_mpi_comm_null",
	.window_null.symbol = "ompi_mpi_win_null",
	.datatype_null.symbol = "ompi_mpi_datatype_null",
	.request_null.symbol = "ompi_request_null",
};

static const struct mpi_abi abi_mpich = {
	.mpich = true,
	.mark = "MPIR_Dup_fn",
	.handle_bytes = sizeof(int),
	.status_bytes = sizeof(struct mpich_status),
	.any_source = -2,
	.proc_null = -1,
	.root = -3,
	.in_place = (mpi_word)-1,
	.status_ignore = 1,
	.cartesian = 2,
	.graph = 1,
	.distributed_graph = 3,
	.first_combiner = 1,
	.order_c = 56,
	.in_status = 17,
	.still_pending = 18,
	.unsupported = 44,
	.comm_world.value = 0x44000000,
	.comm_null.value = 0x04000000,
	.window_null.value = 0x20000000,
	.datatype_null.value = 0x0c000000,
	.request_null.value = 0x2c000000,
};

/* Open MPI gives this one request to every send that is over at once. */
#define ABI_OPENMPI_FINISHED_REQUEST "ompi_request_empty"

/* MPICH does the same with predefined requests. Those, and the null one, lack the top bit. */
static inline bool abi_mpich_request_is_own(mpi_handle request)
{
	return request < 0;
}

/* Whether @handle can name an object of the kind that @null is the null handle of. */
static inline bool abi_handle_is_plausible(const struct mpi_abi *abi, mpi_handle handle,
					   mpi_handle null)
{
	/* MPICH's top two bits say where an object is kept, if anywhere, and the next four its kind. */
	if (abi->mpich)
		return handle & 0xc0000000 && (handle & 0x3c000000) == null;
	return handle && handle != null;
}

static inline mpi_handle abi_handle(const struct mpi_abi *abi, mpi_word word)
{
	return abi->mpich ? (int)word : (mpi_handle)word;
}

static inline mpi_handle abi_handle_at(const struct mpi_abi *abi, mpi_word array, size_t index)
{
	return abi->mpich ? ((const int *)array)[index] : ((const mpi_handle *)array)[index];
}

/* What a status says of a receive. */
struct mpi_outcome {
	int source;
	int error; /* set only by calls that complete several requests, and fail */
	bool cancelled;
	uint64_t bytes;
};

static inline struct mpi_outcome abi_outcome(const struct mpi_abi *abi, mpi_word status)
{
	const struct openmpi_status *openmpi = (const void *)status;
	const struct mpich_status *mpich = (const void *)status;

	if (!abi->mpich)
		return (struct mpi_outcome){ openmpi->source, openmpi->error, openmpi->cancelled,
					     openmpi->bytes };
	return (struct mpi_outcome){ mpich->source, mpich->error,
				     mpich->bytes_high_and_cancelled & 1,
				     (uint64_t)(mpich->bytes_high_and_cancelled >> 1) << 32 |
					     mpich->bytes_low };
}

#endif
