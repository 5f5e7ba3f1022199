/* SPDX-License-Identifier: MIT */
/* The members of communicators and windows, as ranks of MPI_COMM_WORLD. */
#ifndef PRELOAD_MPI_GROUP_H
#define PRELOAD_MPI_GROUP_H

#include "core/vector.h"
#include "preload/mpi_abi.h"
#include "segment/format.h"

/* The ranks from "rank" up to the next run's are the peers first, first + stride, ... */
struct mpi_run {
	uint32_t rank;
	uint32_t first; /* SEGMENT_PEER_OTHER outside the world, with stride 0 */
	int32_t stride;
};

/* Constant, and lasts as long as the process: a request may outlive its communicator. */
struct mpi_group {
	uint32_t reference; /* of its record; 0 where the segment is full */
	uint32_t rank; /* of this process */
	uint32_t own_peer;
	uint32_t size;
	uint32_t peer_count; /* the size of the remote group, if there is one */
	uint32_t inter;
	uint32_t neighbour_count;
	uint32_t run_count;
	struct mpi_run runs[]; /* of the peers; then the ranks of the outgoing neighbours */
};

/*
 * The group of a communicator or of a @window. NULL for a null handle, and past the bound on
 * memory. Asks MPI and allocates the first time, and after that takes no lock.
 */
const struct mpi_group *mpi_group_find(mpi_handle handle, bool window);

/* For when MPI may have freed everything, and will use the handles again. */
void mpi_groups_forget(void);

/* The peer that @rank stands for; SEGMENT_PEER_NONE for MPI_PROC_NULL and any other non-rank. */
uint32_t mpi_group_peer(const struct mpi_group *group, int rank);

/* In the order of a neighbourhood collective's blocks. Some may be MPI_PROC_NULL. */
static inline const int *mpi_group_neighbours(const struct mpi_group *group)
{
	return (const int *)&group->runs[group->run_count];
}

typedef VECTOR(struct segment_run) mpi_members;

/* Append the world ranks of the MPI_Group @group, which has @size. Returns whether it could. */
bool mpi_members_append(mpi_members *members, mpi_handle group, int size);

#endif
