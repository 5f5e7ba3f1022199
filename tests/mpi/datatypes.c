// SPDX-License-Identifier: MIT
/* A message's size is its payload: not its extent, and not that of an earlier type's handle. */
#include "ledger.h"

static long double outbox[1024], inbox[1024];

static void exchange(int count, MPI_Datatype type, long long bytes)
{
	MPI_Sendrecv(outbox, count, type, next, 0, inbox, count + 1, type, previous, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	expect("send", next, bytes);
	expect("recv", previous, bytes);
}

static void exchange_new(int count, MPI_Datatype type, long long bytes)
{
	MPI_Type_commit(&type);
	exchange(count, type, bytes);
	exchange(1, type, bytes / count);
	MPI_Type_free(&type);
}

static void send_predefined(void)
{
	const struct {
		MPI_Datatype type;
		size_t bytes;
	} types[] = {
		{ MPI_BYTE, 1 },
		{ MPI_CHAR, 1 },
		{ MPI_PACKED, 1 },
		{ MPI_C_BOOL, sizeof(bool) },
		{ MPI_SHORT, sizeof(short) },
		{ MPI_WCHAR, sizeof(wchar_t) },
		{ MPI_UNSIGNED, sizeof(unsigned int) },
		{ MPI_LONG, sizeof(long) },
		{ MPI_UINT64_T, 8 },
		{ MPI_AINT, sizeof(MPI_Aint) },
		{ MPI_FLOAT, sizeof(float) },
		{ MPI_DOUBLE, sizeof(double) },
		{ MPI_LONG_DOUBLE, sizeof(long double) },
		{ MPI_C_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double) },
		{ MPI_DOUBLE_PRECISION, 8 },
		/* These have padding, and in MPICH handles of another kind. */
		{ MPI_2INT, 2 * sizeof(int) },
		{ MPI_SHORT_INT, sizeof(short) + sizeof(int) },
		{ MPI_FLOAT_INT, sizeof(float) + sizeof(int) },
		{ MPI_DOUBLE_INT, sizeof(double) + sizeof(int) },
		{ MPI_LONG_DOUBLE_INT, sizeof(long double) + sizeof(int) },
	};

	scene("predefined");
	for (int i = 0; i < LENGTH(types); i++)
		exchange(i + 1, types[i].type, (i + 1LL) * types[i].bytes);
}

static void send_derived(void)
{
	MPI_Datatype type;

	scene("vector");
	MPI_Type_vector(5, 3, 7, MPI_DOUBLE, &type);
	exchange_new(2, type, 2 * 5 * 3 * 8);
	scene("indexed");
	MPI_Type_indexed(3, (int[]){ 1, 0, 4 }, (int[]){ 9, 5, 0 }, MPI_INT, &type);
	exchange_new(3, type, 3 * 5 * 4);
	scene("struct");
	MPI_Type_create_struct(2, (int[]){ 3, 2 }, (MPI_Aint[]){ 0, 16 },
			       (MPI_Datatype[]){ MPI_CHAR, MPI_DOUBLE }, &type);
	exchange_new(7, type, 7 * (3 + 2 * 8));
	scene("subarray");
	MPI_Type_create_subarray(2, (int[]){ 10, 12 }, (int[]){ 3, 5 }, (int[]){ 1, 2 },
				 MPI_ORDER_C, MPI_FLOAT, &type);
	exchange_new(1, type, 3 * 5 * 4);
	scene("resized");
	MPI_Type_create_resized(MPI_INT, 0, 100, &type);
	exchange_new(11, type, 11 * 4);
	scene("dup");
	MPI_Type_dup(MPI_SHORT, &type);
	exchange_new(13, type, 13 * 2);
	scene("empty");
	MPI_Type_contiguous(0, MPI_INT, &type);
	exchange_new(5, type, 0);
}

static void send_with_reused_handles(void)
{
	MPI_Datatype types[100];

	scene("reused");
	for (int length = 1; length <= 20; length++) {
		MPI_Type_contiguous(length, MPI_CHAR, &types[0]);
		exchange_new(2, types[0], 2 * length);
	}
	scene("many");
	for (int i = 0; i < LENGTH(types); i++) {
		MPI_Type_contiguous(i + 1, MPI_CHAR, &types[i]);
		MPI_Type_commit(&types[i]);
		exchange(1, types[i], i + 1);
	}
	for (int i = 0; i < LENGTH(types); i++)
		exchange_new(1, types[i], i + 1);
}

/* A request outlives the handle of its type. The message fills only part of the receiver's. */
static void send_with_freed_types(void)
{
	MPI_Datatype sent, received, later;
	MPI_Request requests[2];

	scene("freed");
	MPI_Type_vector(3, 1, 2, MPI_INT, &sent);
	MPI_Type_vector(10, 1, 3, MPI_INT, &received);
	MPI_Type_commit(&sent);
	MPI_Type_commit(&received);
	MPI_Send_init(outbox, 1, sent, next, 1, MPI_COMM_WORLD, &requests[0]);
	MPI_Irecv(inbox, 1, received, previous, 1, MPI_COMM_WORLD, &requests[1]);
	MPI_Type_free(&sent);
	MPI_Type_free(&received);
	MPI_Type_contiguous(99, MPI_INT, &later);
	MPI_Start(&requests[0]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[0]);
	expect("send", next, 12);
	expect("recv", previous, 12);
	exchange_new(1, later, 99 * 4);
}

static void play(void)
{
	send_predefined();
	send_derived();
	send_with_reused_handles();
	send_with_freed_types();
}

int main(void)
{
	return ledger_play(play);
}
