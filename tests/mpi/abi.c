// SPDX-License-Identifier: MIT
/* Compares libvernier's description of an MPI with that one's mpi.h. Prints what differs. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#include "preload/mpi_abi.h"
#include "preload/mpi_table.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
static const struct mpi_abi *const abi = &abi_openmpi, *const other = &abi_mpich;
#else
static const struct mpi_abi *const abi = &abi_mpich, *const other = &abi_openmpi;
#endif

/* A wrong number of arguments does not compile. A function that this MPI lacks passes. */
#pragma GCC diagnostic ignored "-Wimplicit-function-declaration"
#pragma GCC diagnostic ignored "-Wnonnull"
#define ZERO(index) 0
#define CHECK_ARITY(name, arity, ...) \
	_Static_assert(sizeof(name(MPI_LIST_##arity(ZERO, ))) == sizeof(int), #name);

static void arities_check(void)
{
	MPI_TABLE(CHECK_ARITY, CHECK_ARITY)
}

static int differences;

static void compare(const char *what, intptr_t described, intptr_t real)
{
	if (described == real)
		return;
	printf("%s is %jd, not %jd\n", what, (intmax_t)real, (intmax_t)described);
	differences++;
}

#define SAME(described, real) compare(#real, (intptr_t)(described), (intptr_t)(real))
#define COMBINER(name) SAME(abi->first_combiner + ABI_##name, MPI_COMBINER_##name)

static mpi_handle constant(struct abi_constant described)
{
	return described.symbol ? (mpi_handle)dlsym(RTLD_DEFAULT, described.symbol) :
				  described.value;
}

static void constants_check(void)
{
	SAME(true, dlsym(RTLD_DEFAULT, abi->mark) != NULL);
	SAME(false, dlsym(RTLD_DEFAULT, other->mark) != NULL);
	SAME(abi->handle_bytes, sizeof(MPI_Comm));
	SAME(abi->handle_bytes, sizeof(MPI_Datatype));
	SAME(abi->handle_bytes, sizeof(MPI_Request));
	SAME(abi->handle_bytes, sizeof(MPI_Message));
	SAME(abi->handle_bytes, sizeof(MPI_Group));
	SAME(abi->handle_bytes, sizeof(MPI_Win));
	SAME(sizeof(int64_t), sizeof(MPI_Count));
	SAME(sizeof(int64_t), sizeof(MPI_Aint));
	SAME(abi->any_source, MPI_ANY_SOURCE);
	SAME(abi->proc_null, MPI_PROC_NULL);
	SAME(abi->root, MPI_ROOT);
	SAME(abi->in_place, MPI_IN_PLACE);
	SAME(abi->status_ignore, MPI_STATUS_IGNORE);
	SAME(abi->status_ignore, MPI_STATUSES_IGNORE);
	SAME(abi->cartesian, MPI_CART);
	SAME(abi->graph, MPI_GRAPH);
	SAME(abi->distributed_graph, MPI_DIST_GRAPH);
	SAME(abi->order_c, MPI_ORDER_C);
	SAME(abi->in_status, MPI_ERR_IN_STATUS);
	SAME(abi->still_pending, MPI_ERR_PENDING);
	SAME(abi->unsupported, MPI_ERR_UNSUPPORTED_OPERATION);
	SAME(constant(abi->comm_world), MPI_COMM_WORLD);
	SAME(constant(abi->comm_null), MPI_COMM_NULL);
	SAME(constant(abi->window_null), MPI_WIN_NULL);
	SAME(constant(abi->datatype_null), MPI_DATATYPE_NULL);
	SAME(constant(abi->request_null), MPI_REQUEST_NULL);
	SAME(true, MPI_MAX_OBJECT_NAME <= ABI_MAX_NAME_BYTES);
}

static void combiners_check(void)
{
	COMBINER(NAMED);
	COMBINER(DUP);
	COMBINER(CONTIGUOUS);
	COMBINER(VECTOR);
	COMBINER(HVECTOR);
	COMBINER(INDEXED);
	COMBINER(HINDEXED);
	COMBINER(INDEXED_BLOCK);
	COMBINER(HINDEXED_BLOCK);
	COMBINER(STRUCT);
	COMBINER(SUBARRAY);
	COMBINER(DARRAY);
	COMBINER(F90_REAL);
	COMBINER(F90_COMPLEX);
	COMBINER(F90_INTEGER);
	COMBINER(RESIZED);
}

static void status_check(void)
{
	MPI_Status status = { .MPI_SOURCE = 7, .MPI_TAG = 8, .MPI_ERROR = 9 };
	MPI_Count bytes = ((MPI_Count)5 << 32) + 0x80000003;

	SAME(abi->status_bytes, sizeof(status));
	MPI_Status_set_elements_x(&status, MPI_BYTE, bytes);
	for (int cancelled = 0; cancelled < 2; cancelled++) {
		struct mpi_outcome outcome;

		MPI_Status_set_cancelled(&status, cancelled);
		outcome = abi_outcome(abi, (mpi_word)&status);
		SAME(outcome.source, status.MPI_SOURCE);
		SAME(outcome.error, status.MPI_ERROR);
		SAME(outcome.cancelled, cancelled);
		SAME(outcome.bytes, bytes);
	}
}

static bool request_is_own(MPI_Request request)
{
	if (abi->mpich)
		return abi_mpich_request_is_own((mpi_handle)request);
	return (mpi_handle)request != (mpi_handle)dlsym(RTLD_DEFAULT, ABI_OPENMPI_FINISHED_REQUEST);
}

/* Requests that share a handle must be known for that. */
static void requests_check(void)
{
	MPI_Request requests[4];

	for (int i = 0; i < 2; i++) {
		MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
		SAME(true, request_is_own(requests[i]));
	}
	for (int i = 2; i < 4; i++)
		MPI_Isend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
	SAME(false, requests[2] == requests[3] && request_is_own(requests[2]));
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

int main(void)
{
	MPI_Init(NULL, NULL);
	arities_check();
	constants_check();
	combiners_check();
	status_check();
	requests_check();
	MPI_Finalize();
	printf("%d differences\n", differences);
	return differences != 0;
}
