// SPDX-License-Identifier: MIT
/* One-sided calls, and what synchronises them. */
#include "preload/mpi_datatype.h"
#include "preload/mpi_pending.h"

/* The indices of arguments. A count of 0 stands for one element. */
struct access_arguments {
	Vernier__Op op;
	uint8_t local_count; /* the result's where there is one, as MPI_NO_OP has no origin */
	uint8_t local_datatype;
	uint8_t rank;
	uint8_t target_count; /* its datatype follows */
};

static const struct access_arguments accesses[] = {
	[ACCESS_PUT] = { VERNIER__OP__OP_WRITE, 1, 2, 3, 5 },
	[ACCESS_GET] = { VERNIER__OP__OP_READ, 1, 2, 3, 5 },
	[ACCESS_ACCUMULATE] = { VERNIER__OP__OP_ATOMIC, 1, 2, 3, 5 },
	[ACCESS_GET_ACCUMULATE] = { VERNIER__OP__OP_ATOMIC, 4, 5, 6, 8 },
	[ACCESS_FETCH] = { VERNIER__OP__OP_ATOMIC, 0, 2, 3, 0 },
	[ACCESS_SWAP] = { VERNIER__OP__OP_ATOMIC, 0, 3, 4, 0 },
};

/* Data goes from one buffer into another that may be larger. The layout is the gapped side's. */
static void access_size(const struct mpi_call *call, const struct access_arguments *access,
			struct message *message)
{
	int64_t count = access->local_count ? call_count(call, access->local_count) : 1;
	struct message target = { 0 };

	mpi_message_size(call, message, call_handle(call, access->local_datatype), count);
	if (!access->target_count)
		return;
	mpi_message_size(call, &target, call_handle(call, access->target_count + 1),
			 call_count(call, access->target_count));
	message->bytes = min_u64(message->bytes, target.bytes);
	if (!message->block_bytes) {
		message->block_bytes = target.block_bytes;
		message->stride_bytes = target.stride_bytes;
	}
}

int mpi_access(struct mpi_call *call)
{
	const struct access_arguments *access = &accesses[call_detail(call)];
	uint32_t window = call->arity - (call->flags & CALL_IMMEDIATE ? 2 : 1);
	int result = mpi_forward_timed(call), rank = call_int(call, access->rank);
	const struct mpi_group *group;
	struct mpi_operation operation;

	if (result)
		return result;
	group = mpi_group_find(call_handle(call, window), true);
	mpi_operation_init(&operation, mpi_awaited_rank(group, rank));
	if (!group) {
		process_drop(1);
	} else if (rank != mpi_library.abi->proc_null) {
		operation.outbound = call_message(call, access->op, mpi_group_peer(group, rank));
		access_size(call, access, &operation.outbound);
	}
	return mpi_operation_record(call, &operation);
}

int mpi_await(struct mpi_call *call)
{
	return mpi_forward_blocking(call, 0);
}

int mpi_await_target(struct mpi_call *call)
{
	const struct mpi_group *group = mpi_group_find(call_handle(call, call->arity - 1), true);
	struct mpi_awaited awaited = mpi_awaited_rank(group, call_int(call, call_detail(call)));

	return mpi_forward_blocking(call, mpi_awaits_peer(call, awaited));
}
