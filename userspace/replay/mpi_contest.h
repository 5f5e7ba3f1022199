/* SPDX-License-Identifier: MIT */
/*
 * One collective over MPI_COMM_WORLD, in three versions that take the same input and must give
 * the same output. Reductions are an exclusive or, which is exact in any order.
 */
#ifndef REPLAY_MPI_CONTEST_H
#define REPLAY_MPI_CONTEST_H

#include "replay/mpi_team.h"

/* The root leads its node, and is the first of the leaders. */
struct nodes {
	MPI_Comm local;
	MPI_Comm leaders; /* MPI_COMM_NULL on all others */
	int local_size;
	int count;
	/* The rest is the leaders'. */
	int *sizes; /* by node */
	int *starts; /* by node: the ranks on those before it */
	int *ranks; /* of the world, node by node */
	int *pair_counts; /* by node: the blocks that an all-to-all exchanges with it */
	int *pair_starts;
	char *staging[2];
};

struct contest {
	enum contest_kind kind;
	int rank;
	int size;
	int root;
	int bytes;
	MPI_Datatype block;
	char *input; /* one block, or one for each rank */
	char *output;
	char *scratch; /* one block */
	struct nodes nodes;
};

typedef void contest_version(const struct contest *contest);

extern contest_version *const library_versions[CONTEST_COUNT];
extern contest_version *const leader_versions[CONTEST_COUNT];

struct textbook_version {
	const char *algorithm;
	contest_version *run;
};

extern const struct textbook_version textbook_versions[CONTEST_COUNT];

static inline char *contest_block(const struct contest *contest, char *blocks, size_t index)
{
	return blocks + index * contest->bytes;
}

/* All but the nodes. Collective; close @contest even after a failure. */
int contest_open(struct contest *contest, struct team *team, enum contest_kind kind, int bytes,
		 int root);
void contest_close(struct contest *contest);

/* How much contest_open() takes on this rank. */
uint64_t contest_bytes(const struct contest *contest);

/* Run @version once, and fail unless every rank got the right data. Collective. */
int contest_verify(struct contest *contest, struct team *team, contest_version *version,
		   const char *name);

/* For team_time(). */
struct contest_entry {
	const struct contest *contest;
	contest_version *version;
};

void contest_work(void *entry, uint64_t iterations);

/* Both collective. Close even after a failure. */
int nodes_open(struct contest *contest, struct team *team);
void nodes_close(struct nodes *nodes);

#endif
