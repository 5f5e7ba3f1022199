// SPDX-License-Identifier: MIT
/* Each collective from sends and receives, as programs commonly write it. */
#include <string.h>

#include "replay/mpi_contest.h"

static void block_send(const struct contest *contest, const void *block, int peer)
{
	MPI_Send(block, contest->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void block_receive(const struct contest *contest, void *block, int peer)
{
	MPI_Recv(block, contest->bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void block_exchange(const struct contest *contest, const void *out, int to, void *in,
			   int from)
{
	MPI_Sendrecv(out, contest->bytes, MPI_BYTE, to, 0, in, contest->bytes, MPI_BYTE, from, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void scratch_fold(const struct contest *contest)
{
	MPI_Reduce_local(contest->scratch, contest->output, contest->bytes, MPI_BYTE, MPI_BXOR);
}

static int rank_at(const struct contest *contest, int distance)
{
	return (contest->rank + distance + contest->size) % contest->size;
}

static int distance_from_root(const struct contest *contest)
{
	return rank_at(contest, -contest->root);
}

static void binomial_broadcast(const struct contest *contest)
{
	int place = distance_from_root(contest), bit = 1;

	while (bit < contest->size && !(place & bit))
		bit *= 2;
	if (place)
		block_receive(contest, contest->output, rank_at(contest, -bit));
	while (bit /= 2)
		if (place + bit < contest->size)
			block_send(contest, contest->output, rank_at(contest, bit));
}

static void linear_gather(const struct contest *contest)
{
	if (contest->rank != contest->root) {
		block_send(contest, contest->input, contest->root);
		return;
	}
	memcpy(contest_block(contest, contest->output, contest->rank), contest->input,
	       contest->bytes);
	for (int rank = 0; rank < contest->size; rank++)
		if (rank != contest->root)
			block_receive(contest, contest_block(contest, contest->output, rank), rank);
}

static void linear_scatter(const struct contest *contest)
{
	if (contest->rank != contest->root) {
		block_receive(contest, contest->output, contest->root);
		return;
	}
	memcpy(contest->output, contest_block(contest, contest->input, contest->rank),
	       contest->bytes);
	for (int rank = 0; rank < contest->size; rank++)
		if (rank != contest->root)
			block_send(contest, contest_block(contest, contest->input, rank), rank);
}

static void binomial_reduce(const struct contest *contest)
{
	int place = distance_from_root(contest), bit;

	memcpy(contest->output, contest->input, contest->bytes);
	for (bit = 1; bit < contest->size && !(place & bit); bit *= 2) {
		if (place + bit >= contest->size)
			continue;
		block_receive(contest, contest->scratch, rank_at(contest, bit));
		scratch_fold(contest);
	}
	if (place)
		block_send(contest, contest->output, rank_at(contest, -bit));
}

static void ring_allgather(const struct contest *contest)
{
	memcpy(contest_block(contest, contest->output, contest->rank), contest->input,
	       contest->bytes);
	for (int step = 0; step < contest->size - 1; step++)
		block_exchange(contest,
			       contest_block(contest, contest->output, rank_at(contest, -step)),
			       rank_at(contest, 1),
			       contest_block(contest, contest->output, rank_at(contest, -step - 1)),
			       rank_at(contest, -1));
}

/* Ranks past the greatest power of two leave their share with one below it. */
static void doubling_allreduce(const struct contest *contest)
{
	int core = 1 << (31 - __builtin_clz(contest->size)), rank = contest->rank;
	bool has_guest = rank + core < contest->size;

	if (rank >= core) {
		block_exchange(contest, contest->input, rank - core, contest->output, rank - core);
		return;
	}
	memcpy(contest->output, contest->input, contest->bytes);
	if (has_guest) {
		block_receive(contest, contest->scratch, rank + core);
		scratch_fold(contest);
	}
	for (int bit = 1; bit < core; bit *= 2) {
		block_exchange(contest, contest->output, rank ^ bit, contest->scratch, rank ^ bit);
		scratch_fold(contest);
	}
	if (has_guest)
		block_send(contest, contest->output, rank + core);
}

static void pairwise_alltoall(const struct contest *contest)
{
	memcpy(contest_block(contest, contest->output, contest->rank),
	       contest_block(contest, contest->input, contest->rank), contest->bytes);
	for (int step = 1; step < contest->size; step++) {
		int to = rank_at(contest, step), from = rank_at(contest, -step);

		block_exchange(contest, contest_block(contest, contest->input, to), to,
			       contest_block(contest, contest->output, from), from);
	}
}

const struct textbook_version textbook_versions[CONTEST_COUNT] = {
	[CONTEST_BROADCAST] = { "binomial tree", binomial_broadcast },
	[CONTEST_GATHER] = { "linear", linear_gather },
	[CONTEST_SCATTER] = { "linear", linear_scatter },
	[CONTEST_REDUCE] = { "binomial tree", binomial_reduce },
	[CONTEST_ALLGATHER] = { "ring", ring_allgather },
	[CONTEST_ALLREDUCE] = { "recursive doubling", doubling_allreduce },
	[CONTEST_ALLTOALL] = { "pairwise exchange", pairwise_alltoall },
};
