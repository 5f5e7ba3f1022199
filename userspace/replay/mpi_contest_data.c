// SPDX-License-Identifier: MIT
/* What goes into a collective, and what must come out. */
#include <string.h>

#include "core/map.h"
#include "replay/mpi_contest.h"

#define UNWRITTEN 0xa5

static size_t input_blocks(const struct contest *contest)
{
	bool spreads = contest->kind == CONTEST_SCATTER && contest->rank == contest->root;

	return spreads || contest->kind == CONTEST_ALLTOALL ? contest->size : 1;
}

static size_t output_blocks(const struct contest *contest)
{
	if (contest->kind == CONTEST_GATHER)
		return contest->rank == contest->root ? contest->size : 1;
	if (contest->kind == CONTEST_ALLGATHER || contest->kind == CONTEST_ALLTOALL)
		return contest->size;
	return 1;
}

/* Mix into @block the bytes that @rank has as its block @index. */
static void block_mix(const struct contest *contest, char *block, uint64_t rank, uint64_t index)
{
	uint64_t seed = map_mix(map_mix(1, rank), index), word = 0;

	for (int i = 0; i < contest->bytes; i++, word >>= 8) {
		if (i % sizeof(word) == 0)
			word = map_mix(map_mix(seed, i), 0);
		block[i] ^= (char)word;
	}
}

uint64_t contest_bytes(const struct contest *contest)
{
	return (input_blocks(contest) + output_blocks(contest) + 1) * contest->bytes;
}

int contest_open(struct contest *contest, struct team *team, enum contest_kind kind, int bytes,
		 int root)
{
	int status;

	*contest = (struct contest){
		.kind = kind, .rank = team->rank, .size = team->size, .root = root, .bytes = bytes
	};
	MPI_Type_contiguous(bytes, MPI_BYTE, &contest->block);
	MPI_Type_commit(&contest->block);
	status = team_agree(team, team_check_memory(team, contest_bytes(contest)));
	if (status)
		return status;
	contest->input = buffer_new(input_blocks(contest) * bytes);
	contest->output = buffer_new(output_blocks(contest) * bytes);
	contest->scratch = buffer_new(bytes);
	for (size_t i = 0; contest->input && i < input_blocks(contest); i++)
		block_mix(contest, contest_block(contest, contest->input, i), team->rank, i);
	return team_agree_memory(team, contest->input && contest->output && contest->scratch);
}

void contest_close(struct contest *contest)
{
	MPI_Type_free(&contest->block);
	free(contest->input);
	free(contest->output);
	free(contest->scratch);
}

static void block_expect(const struct contest *contest, char *block, size_t index)
{
	memset(block, 0, contest->bytes);
	switch (contest->kind) {
	case CONTEST_BROADCAST:
		block_mix(contest, block, contest->root, 0);
		break;
	case CONTEST_SCATTER:
		block_mix(contest, block, contest->root, contest->rank);
		break;
	case CONTEST_REDUCE:
	case CONTEST_ALLREDUCE:
		for (int rank = 0; rank < contest->size; rank++)
			block_mix(contest, block, rank, 0);
		break;
	default:
		block_mix(contest, block, index,
			  contest->kind == CONTEST_ALLTOALL ? contest->rank : 0);
	}
}

static bool output_is_right(const struct contest *contest)
{
	if ((contest->kind == CONTEST_GATHER || contest->kind == CONTEST_REDUCE) &&
	    contest->rank != contest->root)
		return true;
	for (size_t i = 0; i < output_blocks(contest); i++) {
		block_expect(contest, contest->scratch, i);
		if (memcmp(contest->scratch, contest_block(contest, contest->output, i),
			   contest->bytes) != 0)
			return false;
	}
	return true;
}

int contest_verify(struct contest *contest, struct team *team, contest_version *version,
		   const char *name)
{
	int status = 0;

	memset(contest->output, UNWRITTEN, output_blocks(contest) * contest->bytes);
	/* A broadcast has only the one buffer. */
	if (contest->kind == CONTEST_BROADCAST && contest->rank == contest->root)
		memcpy(contest->output, contest->input, contest->bytes);
	version(contest);
	if (!output_is_right(contest))
		status = error_set(&team->error, -EIO, "the %s %s gave rank %d the wrong data",
				   name, contest_names[contest->kind], team->rank);
	return team_agree(team, status);
}

void contest_work(void *entry, uint64_t iterations)
{
	const struct contest_entry *own = entry;

	while (iterations--)
		own->version(own->contest);
}
