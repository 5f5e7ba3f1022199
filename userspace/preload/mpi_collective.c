// SPDX-License-Identifier: MIT
/* Collectives: what this rank contributes and, in the irregular forms, what each peer gets. */
#include "preload/mpi_datatype.h"
#include "preload/mpi_pending.h"

enum root_role { ROOT_NONE, ROOT_SENDS, ROOT_RECEIVES };

/* Whom the blocks are for. */
enum audience { FOR_ROOT, FOR_PEERS, FOR_MEMBERS, FOR_NEIGHBOURS };

/* The indices of two arguments; 0 where there are none. */
struct block_arguments {
	uint8_t count;
	uint8_t datatype;
	bool counts; /* it is an array */
	bool datatypes;
};

struct shape {
	struct block_arguments blocks;
	struct block_arguments in_place; /* in their stead, if the first argument says so */
	enum root_role root; /* which comes just before the communicator */
	enum audience audience;
	bool personal; /* each gets a block of its own, and all count; else the one counts once */
	bool shares;
};

#define ONE(count, datatype)                  \
	{                                     \
		count, datatype, false, false \
	}
#define COUNTS(count, datatype)              \
	{                                    \
		count, datatype, true, false \
	}
#define BOTH(count, datatype)               \
	{                                   \
		count, datatype, true, true \
	}
#define NONE ONE(0, 0)

/* clang-format off */
static const struct shape shapes[] = {
	/*                          blocks        in place      root           audience        personal, shares */
	[SHAPE_BARRIER]        = { NONE,         NONE,         ROOT_NONE,     FOR_PEERS,      false, false },
	[SHAPE_BCAST]          = { ONE(1, 2),    NONE,         ROOT_SENDS,    FOR_PEERS,      false, false },
	[SHAPE_GATHER]         = { ONE(1, 2),    ONE(4, 5),    ROOT_RECEIVES, FOR_ROOT,       false, false },
	[SHAPE_GATHERV]        = { ONE(1, 2),    COUNTS(4, 6), ROOT_RECEIVES, FOR_ROOT,       false, true },
	[SHAPE_SCATTER]        = { ONE(1, 2),    NONE,         ROOT_SENDS,    FOR_PEERS,      true,  false },
	[SHAPE_SCATTERV]       = { COUNTS(1, 3), NONE,         ROOT_SENDS,    FOR_PEERS,      true,  true },
	[SHAPE_ALLGATHER]      = { ONE(1, 2),    ONE(4, 5),    ROOT_NONE,     FOR_PEERS,      false, false },
	[SHAPE_ALLGATHERV]     = { ONE(1, 2),    COUNTS(4, 6), ROOT_NONE,     FOR_PEERS,      false, true },
	[SHAPE_ALLTOALL]       = { ONE(1, 2),    ONE(4, 5),    ROOT_NONE,     FOR_PEERS,      true,  false },
	[SHAPE_ALLTOALLV]      = { COUNTS(1, 3), COUNTS(5, 7), ROOT_NONE,     FOR_PEERS,      true,  true },
	[SHAPE_ALLTOALLW]      = { BOTH(1, 3),   BOTH(5, 7),   ROOT_NONE,     FOR_PEERS,      true,  true },
	[SHAPE_REDUCE]         = { ONE(2, 3),    NONE,         ROOT_RECEIVES, FOR_ROOT,       false, false },
	[SHAPE_ALLREDUCE]      = { ONE(2, 3),    NONE,         ROOT_NONE,     FOR_PEERS,      false, false },
	[SHAPE_REDUCE_SCATTER] = { COUNTS(2, 3), NONE,         ROOT_NONE,     FOR_MEMBERS,    true,  false },
	[SHAPE_REDUCE_BLOCKS]  = { ONE(2, 3),    NONE,         ROOT_NONE,     FOR_MEMBERS,    true,  false },
	[SHAPE_NEAR_GATHER]    = { ONE(1, 2),    NONE,         ROOT_NONE,     FOR_NEIGHBOURS, false, true },
	[SHAPE_NEAR_ALLTOALL]  = { ONE(1, 2),    NONE,         ROOT_NONE,     FOR_NEIGHBOURS, true,  true },
	[SHAPE_NEAR_ALLTOALLV] = { COUNTS(1, 3), NONE,         ROOT_NONE,     FOR_NEIGHBOURS, true,  true },
	[SHAPE_NEAR_ALLTOALLW] = { BOTH(1, 3),   NONE,         ROOT_NONE,     FOR_NEIGHBOURS, true,  true },
};
/* clang-format on */

struct collective {
	struct mpi_call *call;
	const struct shape *shape;
	const struct mpi_group *group;
	struct block_arguments blocks;
	int root;
	uint32_t audience_count;
};

static uint32_t comm_index(const struct mpi_call *call)
{
	if (call->flags & CALL_PERSISTENT)
		return call->arity - 3;
	return call->arity - (call->flags & CALL_IMMEDIATE ? 2 : 1);
}

/* On an inter-communicator the root says MPI_ROOT, and the rest of its group MPI_PROC_NULL. */
static bool collective_contributes(const struct collective *collective)
{
	const struct mpi_group *group = collective->group;

	if (collective->shape->root == ROOT_SENDS)
		return collective->root ==
		       (group->inter ? mpi_library.abi->root : (int)group->rank);
	return collective->shape->blocks.count && collective->root >= 0;
}

static uint32_t collective_root_peer(const struct collective *collective)
{
	if (collective->shape->root == ROOT_NONE)
		return SEGMENT_PEER_NONE;
	if (collective->root == mpi_library.abi->root)
		return collective->group->own_peer;
	return mpi_group_peer(collective->group, collective->root);
}

static uint32_t audience_count(const struct collective *collective)
{
	switch (collective->shape->audience) {
	case FOR_ROOT:
		return 1;
	case FOR_PEERS:
		return collective->group->peer_count;
	case FOR_MEMBERS:
		return collective->group->size;
	default:
		return collective->group->neighbour_count;
	}
}

/* Negative for a neighbour that is not there. */
static int audience_rank(const struct collective *collective, uint32_t index)
{
	if (collective->shape->audience == FOR_NEIGHBOURS)
		return mpi_group_neighbours(collective->group)[index];
	return collective->shape->audience == FOR_ROOT ? collective->root : (int)index;
}

/* Where all get the same block, an array of counts is the receiver's, and holds this rank's. */
static int64_t block_count(const struct collective *collective, uint32_t index)
{
	const struct mpi_call *call = collective->call;
	mpi_word counts = call->words[collective->blocks.count];

	if (!collective->blocks.counts)
		return call_count(call, collective->blocks.count);
	if (!collective->shape->personal)
		index = collective->group->rank;
	return call->flags & CALL_LARGE ? ((const int64_t *)counts)[index] :
					  ((const int *)counts)[index];
}

static mpi_handle block_datatype(const struct collective *collective, uint32_t index)
{
	mpi_word word = collective->call->words[collective->blocks.datatype];

	return collective->blocks.datatypes ? abi_handle_at(mpi_library.abi, word, index) :
					      abi_handle(mpi_library.abi, word);
}

static uint64_t block_bytes(const struct collective *collective, uint32_t index)
{
	if (audience_rank(collective, index) < 0)
		return 0;
	return mpi_datatype_bytes(block_datatype(collective, index),
				  block_count(collective, index));
}

/* The layout is that of the first block that holds anything. */
static void collective_size(const struct collective *collective, struct message *message)
{
	const struct shape *shape = collective->shape;
	bool regular = !collective->blocks.counts && shape->audience != FOR_NEIGHBOURS;
	uint32_t count = collective->audience_count, index = 0;

	while (!regular && index < count && !block_bytes(collective, index))
		index++;
	if (index == count)
		return;
	mpi_message_size(collective->call, message, block_datatype(collective, index),
			 block_count(collective, index));
	if (shape->personal && regular)
		message->bytes *= count;
	else if (shape->personal)
		while (++index < count)
			message->bytes += block_bytes(collective, index);
}

/* Record each share, or keep it in @operation if that is persistent. */
static void collective_share(const struct collective *collective, struct mpi_operation *operation)
{
	struct mpi_call *call = collective->call;

	for (uint32_t i = 0; i < collective->audience_count; i++) {
		struct mpi_share share = { .bytes = block_bytes(collective, i) };

		if (!share.bytes)
			continue;
		share.peer = mpi_group_peer(collective->group, audience_rank(collective, i));
		if (!(call->flags & CALL_PERSISTENT))
			mpi_share_record(call->recorder, &operation->outbound, share);
		else if (vector_push(&operation->shares, share))
			mpi_limit_passed("there is no memory for a persistent collective's peers");
	}
}

static void collective_record(struct mpi_call *call, const struct mpi_group *group)
{
	const struct shape *shape = &shapes[call_detail(call)];
	struct collective collective = { call, shape, group, shape->blocks, 0, 0 };
	bool persistent = call->flags & CALL_PERSISTENT;
	struct mpi_operation operation;

	if (shape->root != ROOT_NONE)
		collective.root = call_int(call, comm_index(call) - 1);
	if (shape->in_place.count && call->words[0] == mpi_library.abi->in_place)
		collective.blocks = shape->in_place;
	if (collective_contributes(&collective))
		collective.audience_count = audience_count(&collective);
	mpi_operation_init(&operation, (struct mpi_awaited){ SEGMENT_PEER_NONE, group->reference });
	operation.outbound =
		call_message(call, VERNIER__OP__OP_COLLECTIVE, collective_root_peer(&collective));
	operation.outbound.key.communicator = group->reference;
	operation.outbound.key.call = call->id;
	collective_size(&collective, &operation.outbound);
	if (shape->shares && persistent)
		collective_share(&collective, &operation);
	mpi_operation_record(call, &operation);
	if (shape->shares && !persistent)
		collective_share(&collective, &operation);
}

int mpi_collective(struct mpi_call *call)
{
	const struct mpi_group *group = mpi_group_find(call_handle(call, comm_index(call)), false);
	int result = call->flags & (CALL_IMMEDIATE | CALL_PERSISTENT) ?
			     mpi_forward_timed(call) :
			     mpi_forward_blocking(call, mpi_awaits_members(call, group));

	if (!result && group)
		collective_record(call, group);
	else if (!result)
		process_drop(1);
	return result;
}

int mpi_await_members(struct mpi_call *call)
{
	const struct mpi_group *group =
		mpi_group_find(call_handle(call, call_detail(call)), call->flags & CALL_WINDOW);

	return mpi_forward_blocking(call, mpi_awaits_members(call, group));
}
