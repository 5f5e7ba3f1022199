// SPDX-License-Identifier: MIT
/* Each collective in two levels: within a node, and between one leader of each node. */
#include <limits.h>
#include <string.h>

#include "replay/mpi_contest.h"

static bool is_leader(const struct nodes *nodes)
{
	return nodes->leaders != MPI_COMM_NULL;
}

static void nodes_split(struct nodes *nodes, const struct team *team, int root)
{
	int key = team->rank == root ? -1 : team->rank, rank, leads;

	if (team->options->ranks_per_node)
		MPI_Comm_split(MPI_COMM_WORLD, team->rank / (int)team->options->ranks_per_node, key,
			       &nodes->local);
	else
		MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL,
				    &nodes->local);
	MPI_Comm_rank(nodes->local, &rank);
	MPI_Comm_size(nodes->local, &nodes->local_size);
	leads = !rank;
	MPI_Comm_split(MPI_COMM_WORLD, leads ? 0 : MPI_UNDEFINED, key, &nodes->leaders);
	MPI_Allreduce(&leads, &nodes->count, 1, MPI_INT, MPI_SUM, team->control);
}

static int nodes_allocate(struct contest *contest, struct team *team)
{
	bool folds = contest->kind == CONTEST_BROADCAST || contest->kind == CONTEST_REDUCE ||
		     contest->kind == CONTEST_ALLREDUCE;
	struct nodes *nodes = &contest->nodes;
	uint64_t blocks = folds ? 0 : contest->size;
	int status;

	if (contest->kind == CONTEST_ALLTOALL)
		blocks *= nodes->local_size;
	if (blocks > INT_MAX)
		return error_set(&team->error, -E2BIG, "a leader would have over 2^31 blocks");
	status = team_check_memory(team, contest_bytes(contest) + 2 * blocks * contest->bytes);
	if (status)
		return status;
	nodes->sizes =
		calloc(4 * (size_t)nodes->count + contest->size + nodes->local_size, sizeof(int));
	nodes->staging[0] = buffer_new(blocks * contest->bytes);
	nodes->staging[1] = buffer_new(blocks * contest->bytes);
	if (!nodes->sizes || !nodes->staging[0] || !nodes->staging[1])
		return error_no_memory(&team->error);
	nodes->starts = nodes->sizes + nodes->count;
	nodes->pair_counts = nodes->starts + nodes->count;
	nodes->pair_starts = nodes->pair_counts + nodes->count;
	nodes->ranks = nodes->pair_starts + nodes->count;
	return 0;
}

static void nodes_introduce(struct contest *contest)
{
	struct nodes *nodes = &contest->nodes;
	int *own = is_leader(nodes) ? nodes->ranks + contest->size : NULL, start = 0;

	MPI_Gather(&contest->rank, 1, MPI_INT, own, 1, MPI_INT, 0, nodes->local);
	if (!is_leader(nodes))
		return;
	MPI_Allgather(&nodes->local_size, 1, MPI_INT, nodes->sizes, 1, MPI_INT, nodes->leaders);
	for (int node = 0; node < nodes->count; start += nodes->sizes[node++]) {
		nodes->starts[node] = start;
		nodes->pair_counts[node] = nodes->sizes[node] * nodes->local_size;
		nodes->pair_starts[node] = start * nodes->local_size;
	}
	MPI_Allgatherv(own, nodes->local_size, MPI_INT, nodes->ranks, nodes->sizes, nodes->starts,
		       MPI_INT, nodes->leaders);
}

int nodes_open(struct contest *contest, struct team *team)
{
	int status;

	nodes_split(&contest->nodes, team, contest->root);
	status = team_agree(team, is_leader(&contest->nodes) ? nodes_allocate(contest, team) : 0);
	if (!status)
		nodes_introduce(contest);
	return status;
}

void nodes_close(struct nodes *nodes)
{
	if (is_leader(nodes))
		MPI_Comm_free(&nodes->leaders);
	MPI_Comm_free(&nodes->local);
	free(nodes->sizes);
	free(nodes->staging[0]);
	free(nodes->staging[1]);
}

static void block_copy(const struct contest *contest, char *to, size_t to_index, char *from,
		       size_t from_index)
{
	memcpy(contest_block(contest, to, to_index), contest_block(contest, from, from_index),
	       contest->bytes);
}

/* From the order of nodes to that of ranks. */
static void output_arrange(const struct contest *contest, char *blocks)
{
	for (int i = 0; i < contest->size; i++)
		block_copy(contest, contest->output, contest->nodes.ranks[i], blocks, i);
}

static void local_gather(const struct contest *contest, int blocks)
{
	MPI_Gather(contest->input, blocks, contest->block, contest->nodes.staging[0], blocks,
		   contest->block, 0, contest->nodes.local);
}

static void local_reduce(const struct contest *contest)
{
	MPI_Reduce(contest->input, contest->scratch, contest->bytes, MPI_BYTE, MPI_BXOR, 0,
		   contest->nodes.local);
}

static void leader_broadcast(const struct contest *contest)
{
	if (is_leader(&contest->nodes))
		MPI_Bcast(contest->output, contest->bytes, MPI_BYTE, 0, contest->nodes.leaders);
	MPI_Bcast(contest->output, contest->bytes, MPI_BYTE, 0, contest->nodes.local);
}

static void leader_gather(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;

	local_gather(contest, 1);
	if (is_leader(nodes))
		MPI_Gatherv(nodes->staging[0], nodes->local_size, contest->block, nodes->staging[1],
			    nodes->sizes, nodes->starts, contest->block, 0, nodes->leaders);
	if (contest->rank == contest->root)
		output_arrange(contest, nodes->staging[1]);
}

static void leader_scatter(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;

	for (int i = 0; contest->rank == contest->root && i < contest->size; i++)
		block_copy(contest, nodes->staging[1], i, contest->input, nodes->ranks[i]);
	if (is_leader(nodes))
		MPI_Scatterv(nodes->staging[1], nodes->sizes, nodes->starts, contest->block,
			     nodes->staging[0], nodes->local_size, contest->block, 0,
			     nodes->leaders);
	MPI_Scatter(nodes->staging[0], 1, contest->block, contest->output, 1, contest->block, 0,
		    nodes->local);
}

static void leader_reduce(const struct contest *contest)
{
	local_reduce(contest);
	if (is_leader(&contest->nodes))
		MPI_Reduce(contest->scratch, contest->output, contest->bytes, MPI_BYTE, MPI_BXOR, 0,
			   contest->nodes.leaders);
}

static void leader_allgather(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;

	local_gather(contest, 1);
	if (is_leader(nodes)) {
		MPI_Allgatherv(nodes->staging[0], nodes->local_size, contest->block,
			       nodes->staging[1], nodes->sizes, nodes->starts, contest->block,
			       nodes->leaders);
		output_arrange(contest, nodes->staging[1]);
	}
	MPI_Bcast(contest->output, contest->size, contest->block, 0, nodes->local);
}

static void leader_allreduce(const struct contest *contest)
{
	local_reduce(contest);
	if (is_leader(&contest->nodes))
		MPI_Allreduce(contest->scratch, contest->output, contest->bytes, MPI_BYTE, MPI_BXOR,
			      contest->nodes.leaders);
	MPI_Bcast(contest->output, contest->bytes, MPI_BYTE, 0, contest->nodes.local);
}

/* From each local source's blocks by rank, to each destination's blocks by local source. */
static void alltoall_pack(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;
	size_t next = 0;

	for (int i = 0; i < contest->size; i++)
		for (size_t source = 0; source < (size_t)nodes->local_size; source++)
			block_copy(contest, nodes->staging[1], next++, nodes->staging[0],
				   source * contest->size + nodes->ranks[i]);
}

/* From what each node packed, to each local destination's blocks by rank. */
static void alltoall_unpack(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;
	size_t next = 0;

	for (int node = 0; node < nodes->count; node++) {
		const int *sources = nodes->ranks + nodes->starts[node];

		for (size_t target = 0; target < (size_t)nodes->local_size; target++)
			for (int i = 0; i < nodes->sizes[node]; i++)
				block_copy(contest, nodes->staging[1],
					   target * contest->size + sources[i], nodes->staging[0],
					   next++);
	}
}

static void leader_alltoall(const struct contest *contest)
{
	const struct nodes *nodes = &contest->nodes;

	local_gather(contest, contest->size);
	if (is_leader(nodes)) {
		alltoall_pack(contest);
		MPI_Alltoallv(nodes->staging[1], nodes->pair_counts, nodes->pair_starts,
			      contest->block, nodes->staging[0], nodes->pair_counts,
			      nodes->pair_starts, contest->block, nodes->leaders);
		alltoall_unpack(contest);
	}
	MPI_Scatter(nodes->staging[1], contest->size, contest->block, contest->output,
		    contest->size, contest->block, 0, nodes->local);
}

contest_version *const leader_versions[CONTEST_COUNT] = {
	[CONTEST_BROADCAST] = leader_broadcast, [CONTEST_GATHER] = leader_gather,
	[CONTEST_SCATTER] = leader_scatter,	[CONTEST_REDUCE] = leader_reduce,
	[CONTEST_ALLGATHER] = leader_allgather, [CONTEST_ALLREDUCE] = leader_allreduce,
	[CONTEST_ALLTOALL] = leader_alltoall,
};
