// SPDX-License-Identifier: MIT
/* What the MPI probes read of datatypes, communicators and calls. For one rank, or five. */
#include <stdarg.h>

#include "mpi/attach_rig.h"
#include "unit/support/random.h"

#define loop_run(count, step, context) \
	for (uint32_t index = 0; index < (count) && !step(index, context); index++)
#include <vernier/attach_mpi_read.h>

/* More than MPICH keeps in its static arrays. */
#define MANY 24
#define RANKS 5

static void type_check(MPI_Datatype type)
{
	MPI_Count size;

	MPI_Type_size_x(type, &size);
	expect(size, mpi_type_size(rig.memory, &rig.layout, handle_of(type)));
}

static void types_check(void)
{
	const MPI_Datatype predefined[] = { MPI_BYTE,	    MPI_SHORT,	       MPI_LONG_DOUBLE,
					    MPI_DOUBLE_INT, MPI_SHORT_INT,     MPI_2INT,
					    MPI_INTEGER,    MPI_DOUBLE_COMPLEX };
	MPI_Datatype type;

	for (int i = 0; i < MANY; i++) {
		type_check(predefined[i % ARRAY_SIZE(predefined)]);
		MPI_Type_vector(i, 3, 7, predefined[i % ARRAY_SIZE(predefined)], &type);
		type_check(type);
	}
	MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &type);
	type_check(type);
	expect(-1, mpi_type_size(rig.memory, &rig.layout, 0));
}

static void communicator_check(MPI_Comm handle)
{
	struct mpi_communicator read = { 0 };
	MPI_Group world, peers;
	int inter, size, rank;

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Comm_test_inter(handle, &inter);
	(inter ? MPI_Comm_remote_group : MPI_Comm_group)(handle, &peers);
	MPI_Group_size(peers, &size);
	MPI_Comm_rank(handle, &rank);
	expect(true, mpi_communicator_read(rig.memory, &rig.layout, handle_of(handle), &read));
	expect(inter, read.inter);
	expect(rank, read.rank);
	expect(size, read.peers.size);
	for (int member = 0; member < size; member++) {
		MPI_Group_translate_ranks(peers, 1, &member, world, &rank);
		expect(rank, mpi_group_member(rig.memory, &rig.layout, &read.peers, member));
	}
	expect(MPI_PEER_UNKNOWN, mpi_group_member(rig.memory, &rig.layout, &read.peers, size));
}

static MPI_Comm split_check(MPI_Comm parent, int colour, int key)
{
	MPI_Comm part;

	MPI_Comm_split(parent, colour, key, &part);
	communicator_check(part);
	return part;
}

static void communicators_check(void)
{
	uint64_t seed = 0x9e3779b97f4a7c15 * (rig.rank + 1);
	struct mpi_communicator read;
	MPI_Comm part;

	communicator_check(MPI_COMM_WORLD);
	communicator_check(MPI_COMM_SELF);
	split_check(MPI_COMM_WORLD, 0, 0);
	split_check(MPI_COMM_WORLD, 0, -rig.rank);
	split_check(MPI_COMM_WORLD, rig.rank < 2, 0);
	split_check(MPI_COMM_WORLD, rig.rank % 2, 0);
	split_check(MPI_COMM_WORLD, rig.rank == 2, 0);
	for (int i = 0; i < MANY; i++) {
		part = split_check(MPI_COMM_WORLD, random_next(&seed) % 4 == 0,
				   (int)(random_next(&seed) % 3));
		part = split_check(part, 0, (int)(random_next(&seed) % 2));
		if (i % 2)
			MPI_Comm_free(&part);
	}
	expect(false,
	       mpi_communicator_read(rig.memory, &rig.layout, handle_of(MPI_COMM_NULL), &read));
	expect(false, mpi_communicator_read(rig.memory, &rig.layout, handle_of(&seed), &read));
}

/* Each argument arrives in 64 bits, of which an int fills only half, as in a probe. */
static struct mpi_record call_read(const char *name, ...)
{
	struct mpi_reading reading = { .memory = rig.memory, .layout = rig.layout };
	const struct mpi_function *function = mpi_function(0);
	va_list arguments;

	for (size_t call = 1; strcmp(mpi_function_name(function), name) != 0; call++)
		function = mpi_function(call);
	reading.call = function->call;
	va_start(arguments, name);
	for (int number = 1; number <= reading.call.argument_count; number++)
		reading.entry.arguments[number] = va_arg(arguments, uint64_t);
	va_end(arguments);
	mpi_message_read(&reading);
	return reading.record;
}

/* The call is not made, but must suit its prototype. Negative bytes are unknown ones. */
#define call_check(wanted_bytes, wanted_peer, function, ...)                            \
	do {                                                                            \
		struct mpi_record record = call_read(#function, __VA_ARGS__);           \
		(void)sizeof(function(__VA_ARGS__));                                    \
		expect(wanted_bytes,                                                    \
		       record.kind == MPI_RECORD_MESSAGE ? (int64_t)record.bytes : -1); \
		expect(wanted_peer, record.peer);                                       \
	} while (0)

#define NOBODY MPI_PEER_NOBODY

static char data[1];
static const int counts[RANKS] = { 1, 2, 0, 4, 5 }, places[RANKS];

/* Rank 1 of @c is rank 3 of the world. */
static void sends_check(MPI_Comm c)
{
	MPI_Request request;

	call_check(24, 3, MPI_Send, data, 3, MPI_DOUBLE, 1, 9, c);
	call_check(0, 3, MPI_Ssend, data, 0, MPI_DATATYPE_NULL, 1, 9, c);
	call_check(INT64_C(8) << 30, 3, MPI_Ibsend, data, 1 << 30, MPI_DOUBLE, 1, 9, c, &request);
	call_check(12, 3, MPI_Rsend_init, data, 3, MPI_INT, 1, 9, c, &request);
	call_check(12, 3, MPI_Sendrecv, data, 3, MPI_INT, 1, 9, data, 7, MPI_BYTE, 2, 9, c, NULL);
	call_check(12, 3, MPI_Sendrecv_replace, data, 3, MPI_INT, 1, 9, 2, 9, c, NULL);
	call_check(12, MPI_PEER_UNKNOWN, MPI_Send, data, 3, MPI_INT, RANKS, 9, c);
	call_check(-1, 3, MPI_Send, data, -3, MPI_INT, 1, 9, c);
	expect(MPI_RECORD_NONE, call_read("MPI_Send", data, 3, MPI_INT, MPI_PROC_NULL, 9, c).kind);
#if MPI_VERSION >= 4
	call_check(INT64_C(4) << 33, 3, MPI_Send_c, data, INT64_C(1) << 33, MPI_INT, 1, 9, c);
	call_check(48, 3, MPI_Psend_init, data, 4, INT64_C(3), MPI_INT, 1, 9, c, MPI_INFO_NULL,
		   &request);
	call_check(4 * 15, NOBODY, MPI_Reduce_scatter_c, data, data,
		   ((MPI_Count[]){ 1, 2, 3, 4, 5 }), MPI_INT, MPI_SUM, c);
#endif
}

static void rooted_check(MPI_Comm c)
{
	bool root = rig.rank == 3;

	call_check(root * 12, 3, MPI_Bcast, data, 3, MPI_INT, 1, c);
	call_check(12, 3, MPI_Reduce, MPI_IN_PLACE, data, 3, MPI_INT, MPI_SUM, 1, c);
	call_check(12, 3, MPI_Gather, data, 3, MPI_INT, data, 7, MPI_BYTE, 1, c);
	call_check(7, 3, MPI_Gather, MPI_IN_PLACE, 3, MPI_DATATYPE_NULL, data, 7, MPI_BYTE, 1, c);
	call_check(12, 3, MPI_Gatherv, data, 3, MPI_INT, data, NULL, NULL, MPI_BYTE, 1, c);
	call_check(root * 60, 3, MPI_Scatter, data, 3, MPI_INT, data, 7, MPI_BYTE, 1, c);
	call_check(root * 48, 3, MPI_Scatterv, data, root ? counts : NULL, places, MPI_INT, data, 7,
		   MPI_BYTE, 1, c);
}

static void collectives_check(MPI_Comm c)
{
	const MPI_Datatype types[RANKS] = { MPI_INT, MPI_BYTE, MPI_DATATYPE_NULL, MPI_DOUBLE,
					    MPI_SHORT };

	call_check(0, NOBODY, MPI_Barrier, c);
	call_check(12, NOBODY, MPI_Allreduce, data, data, 3, MPI_INT, MPI_SUM, c);
	call_check(12, NOBODY, MPI_Scan, data, data, 3, MPI_INT, MPI_SUM, c);
	call_check(12, NOBODY, MPI_Exscan, data, data, 3, MPI_INT, MPI_SUM, c);
	call_check(48, NOBODY, MPI_Reduce_scatter, data, data, counts, MPI_INT, MPI_SUM, c);
	call_check(60, NOBODY, MPI_Reduce_scatter_block, data, data, 3, MPI_INT, MPI_SUM, c);
	call_check(12, NOBODY, MPI_Allgather, data, 3, MPI_INT, data, 7, MPI_BYTE, c);
	call_check(8 * counts[RANKS - 1 - rig.rank], NOBODY, MPI_Allgatherv, MPI_IN_PLACE, 3,
		   MPI_DATATYPE_NULL, data, counts, places, MPI_DOUBLE, c);
	call_check(60, NOBODY, MPI_Alltoall, data, 3, MPI_INT, data, 7, MPI_BYTE, c);
	call_check(35, NOBODY, MPI_Alltoall, MPI_IN_PLACE, 3, MPI_INT, data, 7, MPI_BYTE, c);
	call_check(48, NOBODY, MPI_Alltoallv, data, counts, places, MPI_INT, data, places, places,
		   MPI_BYTE, c);
	call_check(12, NOBODY, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_INT, data, counts,
		   places, MPI_BYTE, c);
	call_check(48, NOBODY, MPI_Alltoallw, data, counts, places, types, data, places, places,
		   types, c);
	call_check(-1, NOBODY, MPI_Alltoallv, data, NULL, places, MPI_INT, data, places, places,
		   MPI_BYTE, c);
	call_check(12, NOBODY, MPI_Neighbor_allgather, data, 3, MPI_INT, data, 7, MPI_BYTE, c);
	call_check(-1, NOBODY, MPI_Neighbor_alltoall, data, 3, MPI_INT, data, 7, MPI_BYTE, c);
}

/* Between the even ranks and the odd ones. */
static void inter_check(void)
{
	int odd = rig.rank % 2;
	MPI_Comm c;

	MPI_Intercomm_create(split_check(MPI_COMM_WORLD, odd, 0), 0, MPI_COMM_WORLD, !odd, 0, &c);
	communicator_check(c);
	call_check(4, odd ? 2 : 3, MPI_Send, data, 1, MPI_INT, 1, 9, c);
	call_check(odd ? 12 : 8, rig.rank, MPI_Scatter, data, 1, MPI_INT, data, 1, MPI_INT,
		   MPI_ROOT, c);
	call_check(0, NOBODY, MPI_Bcast, data, 1, MPI_INT, MPI_PROC_NULL, c);
	call_check(0, odd ? 2 : 3, MPI_Bcast, data, 1, MPI_INT, 1, c);
	call_check(0, rig.rank, MPI_Reduce, data, data, 1, MPI_INT, MPI_SUM, MPI_ROOT, c);
}

/* As in a build whose objects cannot be made out. */
static void uncalibrated_check(MPI_Comm c)
{
	MPI_Datatype type;

	MPI_Type_contiguous(2, MPI_INT, &type);
	rig.layout.groups_offset = 0;
	call_check(8, MPI_PEER_UNKNOWN, MPI_Send, data, 1, type, 1, 9, c);
	call_check(-1, MPI_PEER_UNKNOWN, MPI_Bcast, data, 1, type, 1, c);
	rig.layout.type_size_offset = rig.layout.world_size = 0;
	call_check(-1, 1, MPI_Send, data, 1, type, 1, 9, MPI_COMM_WORLD);
}

int main(void)
{
	rig_start();
	types_check();
	communicators_check();
	if (rig.size == RANKS) {
		MPI_Comm reversed = split_check(MPI_COMM_WORLD, 0, -rig.rank);

		sends_check(reversed);
		rooted_check(reversed);
		collectives_check(reversed);
		inter_check();
		uncalibrated_check(reversed);
	}
	return rig_finish();
}
