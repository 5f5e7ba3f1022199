// SPDX-License-Identifier: MIT
#include "sim/schedule.h"

const char *const sim_collective_names[SIM_COLLECTIVES] = { "broadcast", "gather",    "scatter",
							    "reduce",	 "allgather", "allreduce",
							    "alltoall" };

struct move {
	uint32_t to;
	uint32_t blocks; /* 0 where nothing is sent */
	bool combined;
};

struct sim_phase {
	uint32_t (*rounds)(uint32_t ranks);
	struct move (*move)(uint32_t ranks, uint32_t rank, uint32_t round);
	bool whole; /* a message is one block, however many ranks it is for or from */
	bool combines;
};

#define NO_MOVE ((struct move){ 0 })

static uint32_t rounds_linear(uint32_t ranks)
{
	return ranks - 1;
}

static uint32_t rounds_logarithmic(uint32_t ranks)
{
	return 32 - __builtin_clz(ranks - 1);
}

static uint32_t rounds_doubling(uint32_t ranks)
{
	return 31 - __builtin_clz(ranks) + 2;
}

static struct move binomial_out(uint32_t ranks, uint32_t rank, uint32_t round)
{
	uint32_t span = 1U << (rounds_logarithmic(ranks) - 1 - round);

	if (rank % (2 * span) || rank + span >= ranks)
		return NO_MOVE;
	return (struct move){ rank + span, min_u64(span, ranks - rank - span), false };
}

static struct move binomial_in(uint32_t ranks, uint32_t rank, uint32_t round)
{
	uint32_t span = 1U << round;

	if (rank % (2 * span) != span)
		return NO_MOVE;
	return (struct move){ rank - span, min_u64(span, ranks - rank), false };
}

static struct move linear_out(uint32_t ranks, uint32_t rank, uint32_t round)
{
	return (struct move){ round + 1, !rank, false };
}

static struct move linear_in(uint32_t ranks, uint32_t rank, uint32_t round)
{
	return (struct move){ 0, rank == round + 1, false };
}

static struct move ring_next(uint32_t ranks, uint32_t rank, uint32_t round)
{
	return (struct move){ (rank + 1) % ranks, 1, false };
}

static struct move pairwise(uint32_t ranks, uint32_t rank, uint32_t round)
{
	return (struct move){ (rank + round + 1) % ranks, 1, false };
}

static struct move bruck_allgather(uint32_t ranks, uint32_t rank, uint32_t round)
{
	uint32_t span = 1U << round;

	return (struct move){ (rank + ranks - span) % ranks, min_u64(span, ranks - span), false };
}

/* A block moves in the rounds of the bits of its distance. */
static struct move bruck_alltoall(uint32_t ranks, uint32_t rank, uint32_t round)
{
	uint32_t span = 1U << round, rest = ranks % (2 * span);

	return (struct move){ (rank + span) % ranks,
			      ranks / (2 * span) * span + (rest > span ? rest - span : 0), false };
}

/* The ranks past a power of two hand their data in first, and get the result last. */
static struct move doubling(uint32_t ranks, uint32_t rank, uint32_t round)
{
	uint32_t steps = rounds_doubling(ranks) - 2, core = 1U << steps;

	if (!round)
		return (struct move){ rank - core, rank >= core, true };
	if (round > steps)
		return (struct move){ rank + core, rank + core < ranks, false };
	return (struct move){ rank ^ 1U << (round - 1), rank < core, true };
}

static const struct sim_phase tree_broadcast = { rounds_logarithmic, binomial_out, true, false };
static const struct sim_phase tree_scatter = { rounds_logarithmic, binomial_out, false, false };
static const struct sim_phase tree_reduce = { rounds_logarithmic, binomial_in, true, true };
static const struct sim_phase tree_gather = { rounds_logarithmic, binomial_in, false, false };
static const struct sim_phase direct_scatter = { rounds_linear, linear_out, false, false };
static const struct sim_phase direct_gather = { rounds_linear, linear_in, false, false };
static const struct sim_phase ring_allgather = { rounds_linear, ring_next, false, false };
static const struct sim_phase ring_reduce = { rounds_linear, ring_next, false, true };
static const struct sim_phase shifts = { rounds_linear, pairwise, false, false };
static const struct sim_phase bruck_gather = { rounds_logarithmic, bruck_allgather, false, false };
static const struct sim_phase bruck_index = { rounds_logarithmic, bruck_alltoall, false, false };
static const struct sim_phase exchanges = { rounds_doubling, doubling, false, false };

const struct sim_algorithm sim_algorithms[] = {
	{ SIM_BROADCAST, false, "binomial tree", { &tree_broadcast } },
	{ SIM_BROADCAST, true, "scatter and ring", { &tree_scatter, &ring_allgather } },
	{ SIM_GATHER, false, "direct", { &direct_gather } },
	{ SIM_GATHER, false, "binomial tree", { &tree_gather } },
	{ SIM_SCATTER, false, "direct", { &direct_scatter } },
	{ SIM_SCATTER, false, "binomial tree", { &tree_scatter } },
	{ SIM_REDUCE, false, "binomial tree", { &tree_reduce } },
	{ SIM_REDUCE, true, "ring and gather", { &ring_reduce, &tree_gather } },
	{ SIM_ALLGATHER, false, "ring", { &ring_allgather } },
	{ SIM_ALLGATHER, false, "Bruck", { &bruck_gather } },
	{ SIM_ALLREDUCE, true, "ring", { &ring_reduce, &ring_allgather } },
	{ SIM_ALLREDUCE, false, "recursive doubling", { &exchanges } },
	{ SIM_ALLTOALL, false, "pairwise", { &shifts } },
	{ SIM_ALLTOALL, false, "Bruck", { &bruck_index } },
	{ 0 },
};

uint32_t sim_algorithm_rounds(const struct sim_algorithm *algorithm, uint32_t ranks)
{
	const struct sim_phase *second = algorithm->phases[1];

	return algorithm->phases[0]->rounds(ranks) + (second ? second->rounds(ranks) : 0);
}

bool sim_algorithm_send(const struct sim_algorithm *algorithm, uint32_t ranks, uint64_t bytes,
			uint32_t rank, uint32_t round, struct sim_message *message)
{
	uint32_t first = algorithm->phases[0]->rounds(ranks);
	const struct sim_phase *phase = algorithm->phases[round >= first];
	struct move move = phase->move(ranks, rank, round >= first ? round - first : round);
	uint64_t block = algorithm->splits ? (bytes + ranks - 1) / ranks : bytes;

	*message = (struct sim_message){ .source = rank,
					 .destination = move.to,
					 .bytes = phase->whole ? block : block * move.blocks,
					 .combined = move.combined || phase->combines,
					 .tag = round };
	return move.blocks;
}
