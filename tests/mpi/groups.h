/* SPDX-License-Identifier: MIT */
/* Communicators whose members are known without asking MPI. */
#ifndef MPI_GROUPS_H
#define MPI_GROUPS_H

#include "ledger.h"

struct group {
	MPI_Comm comm;
	bool inter;
	int rank; /* the caller's */
	int local_size;
	int size; /* of the group that ranks in calls refer to: the remote one, if there is one */
	int world[RANKS]; /* the world ranks of that group */
	char members[4 * RANKS];
};

/* @local and @remote are world ranks, one digit each. An intra-communicator has no @remote. */
static inline struct group group_describe(MPI_Comm comm, const char *local, const char *remote)
{
	struct group group = { .comm = comm, .inter = *remote, .local_size = strlen(local) };
	char *end = group.members;

	group.rank = strchr(local, '0' + self) - local;
	for (const char *digit = group.inter ? remote : local; *digit; digit++)
		group.world[group.size++] = *digit - '0';
	for (int i = 0; local[i]; i++)
		end += sprintf(end, "%s%c", i ? "," : "", local[i]);
	for (int i = 0; remote[i]; i++)
		end += sprintf(end, "%c%c", i ? ',' : '|', remote[i]);
	return group;
}

/* Split the world into two parts, such as "310" and "2". Returns the caller's. */
static inline struct group group_split(const char *one, const char *other)
{
	const char *own = strchr(one, '0' + self) ? one : other;
	struct group group = group_describe(MPI_COMM_NULL, own, "");

	MPI_Comm_split(MPI_COMM_WORLD, own == one, group.rank, &group.comm);
	return group;
}

/* The inter-communicator between two such parts. */
static inline struct group group_bridge(const char *one, const char *other)
{
	bool in_one = strchr(one, '0' + self);
	struct group part = group_split(one, other);
	struct group bridge =
		group_describe(MPI_COMM_NULL, in_one ? one : other, in_one ? other : one);

	MPI_Intercomm_create(part.comm, 0, MPI_COMM_WORLD, bridge.world[0], 9999, &bridge.comm);
	MPI_Comm_free(&part.comm);
	return bridge;
}

#endif
