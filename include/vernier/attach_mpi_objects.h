/* SPDX-License-Identifier: (GPL-2.0 OR MIT) */
/*
 * Reading an MPI library's datatypes and communicators, the same way from a probe and from the
 * daemon. The includer defines memory_read() as for attach_read.h. Whatever does not pass a
 * check is unknown: the offsets come from calibration, and the memory is the process's.
 */
#ifndef VERNIER_ATTACH_MPI_OBJECTS_H
#define VERNIER_ATTACH_MPI_OBJECTS_H

#include <vernier/attach_mpi.h>

#define MPI_INLINE static inline __attribute__((always_inline, unused))
#define value_read(memory, to, address) memory_read(memory, &(to), sizeof(to), address)

/* The heads of ompi_group_t and ompi_proc_t. */
struct open_mpi_group {
	__u64 object[2];
	__s32 size;
	__s32 rank;
	__u64 fortran_index;
	__u64 processes;
	__u64 flags;
};

struct open_mpi_process {
	__u64 list_item[5];
	__u32 job;
	__u32 rank;
};

#define OPEN_MPI_GROUP_DENSE 4

/* MPIDI_rank_map_t of the ch4 device. Each mode up to the last two has an odd twin. */
struct mpich_map {
	__u32 mode;
	__u32 world; /* 0 is the process's own */
	__s32 size;
	__s32 offset;
	__s32 stride;
	__s32 block;
	__u64 table_owner;
	__u64 table;
};

enum mpich_map_mode {
	MPICH_MAP_DIRECT = 0,
	MPICH_MAP_OFFSET = 2,
	MPICH_MAP_STRIDE = 4,
	MPICH_MAP_BLOCKS = 6,
	MPICH_MAP_TABLE = 8,
};

/* The top two bits of a handle. */
enum mpich_storage { MPICH_BUILTIN = 1, MPICH_DIRECT, MPICH_INDIRECT };

/* Ranks in a table or, without one, in blocks of neighbours that begin a stride apart. */
struct mpi_group {
	__u64 table;
	__s32 size;
	__s32 offset;
	__s32 stride;
	__u32 block;
};

struct mpi_communicator {
	struct mpi_group local;
	struct mpi_group peers; /* the same, unless it is an inter-communicator */
	__s32 rank;
	bool inter;
};

MPI_INLINE bool mpi_is_mpich(const struct mpi_layout *layout)
{
	return layout->family == FAMILY_MPICH;
}

/* An argument as a handle. Only the low half of its register holds one of MPICH's. */
MPI_INLINE __u64 mpi_handle(const struct mpi_layout *layout, __u64 argument)
{
	return mpi_is_mpich(layout) ? (__u32)argument : argument;
}

/* Element @index of an array of 64-bit or of 32-bit values. */
MPI_INLINE bool mpi_element_read(int memory, __u64 array, __u64 index, bool wide, __u64 *value)
{
	__u32 narrow;

	if (wide)
		return !value_read(memory, *value, array + index * sizeof(*value));
	if (value_read(memory, narrow, array + index * sizeof(narrow)))
		return false;
	*value = narrow;
	return true;
}

/* The address of an object, or 0. Each begins with its own handle. */
MPI_INLINE __u64 mpich_object(int memory, const struct mpi_pool *pool, __u32 handle)
{
	__u64 block = pool->direct, index = handle & 0x3ffffff, table;
	__u32 found;

	if (handle >> 30 == MPICH_INDIRECT) {
		if (value_read(memory, table, pool->blocks) ||
		    !mpi_element_read(memory, table, index >> 12, true, &block))
			return 0;
		index &= 0xfff;
	}
	block += index * pool->object_bytes;
	return !value_read(memory, found, block) && found == handle ? block : 0;
}

/* The payload of one element, or a negative number. */
MPI_INLINE __s64 mpi_type_size(int memory, const struct mpi_layout *layout, __u64 argument)
{
	__u64 type = mpi_handle(layout, argument);
	__s64 size;

	if (mpi_is_mpich(layout) && type >> 30 == MPICH_BUILTIN)
		return (__s64)(type >> 8 & 0xff);
	if (mpi_is_mpich(layout))
		type = mpich_object(memory, &layout->types, type);
	if (!type || !layout->type_size_offset ||
	    value_read(memory, size, type + layout->type_size_offset))
		return -1;
	return size;
}

/* A process that nothing was sent to yet has no object: its name stands in for the pointer. */
MPI_INLINE __s32 open_mpi_world_rank(int memory, const struct mpi_layout *layout, __u64 pointer)
{
	__u32 tagged_job = (layout->job & 0xffff0000) | (layout->job << 1 & 0xffff) | 1;
	struct open_mpi_process process;

	if (pointer & 1)
		return (__u32)pointer == tagged_job ? (__s32)(pointer >> 32) : MPI_PEER_UNKNOWN;
	if (value_read(memory, process, pointer) || process.job != layout->job)
		return MPI_PEER_UNKNOWN;
	return (__s32)process.rank;
}

/* The world rank of a member. One of another launch is unknown. */
MPI_INLINE __s32 mpi_group_member(int memory, const struct mpi_layout *layout,
				  const struct mpi_group *group, __u32 rank)
{
	__s32 member = MPI_PEER_UNKNOWN;
	__u64 entry;

	if (rank >= (__u32)group->size)
		return MPI_PEER_UNKNOWN;
	if (group->block)
		member = (__s32)(group->offset + rank / group->block * group->stride +
				 rank % group->block);
	else if (mpi_element_read(memory, group->table, rank, !mpi_is_mpich(layout), &entry))
		member = mpi_is_mpich(layout) ? (__s32)entry :
						open_mpi_world_rank(memory, layout, entry);
	return (__u32)member < (__u32)layout->world_size ? member : MPI_PEER_UNKNOWN;
}

/* Returns the process's rank in it. */
MPI_INLINE __s32 open_mpi_group_read(int memory, __u64 address, struct mpi_group *group)
{
	struct open_mpi_group head;

	value_read(memory, head, address);
	*group = (struct mpi_group){ .size = head.size };
	if (head.flags & OPEN_MPI_GROUP_DENSE)
		group->table = head.processes;
	return head.rank;
}

MPI_INLINE void open_mpi_communicator_read(int memory, const struct mpi_layout *layout,
					   __u64 handle, struct mpi_communicator *communicator)
{
	__u64 groups[2];

	value_read(memory, groups, handle + layout->groups_offset);
	communicator->rank = open_mpi_group_read(memory, groups[0], &communicator->local);
	communicator->peers = communicator->local;
	if (groups[1] != groups[0])
		open_mpi_group_read(memory, groups[1], &communicator->peers);
}

MPI_INLINE void mpich_group_read(int memory, __u64 address, struct mpi_group *group)
{
	struct mpich_map map;
	__u32 mode;

	value_read(memory, map, address);
	mode = map.mode & ~1U;
	*group = (struct mpi_group){ .size = map.size };
	if (map.world || mode > MPICH_MAP_TABLE)
		return;
	if (mode == MPICH_MAP_TABLE) {
		group->table = map.table;
		return;
	}
	group->offset = mode >= MPICH_MAP_OFFSET ? map.offset : 0;
	group->stride = mode >= MPICH_MAP_STRIDE ? map.stride : 1;
	group->block = mode >= MPICH_MAP_BLOCKS ? map.block : 1;
}

MPI_INLINE void mpich_communicator_read(int memory, const struct mpi_layout *layout, __u32 handle,
					struct mpi_communicator *communicator)
{
	__u64 object = mpich_object(memory, &layout->communicators, handle);
	__u64 maps = object + layout->groups_offset;

	value_read(memory, communicator->rank, object + layout->rank_offset);
	mpich_group_read(memory, maps, &communicator->peers);
	communicator->local = communicator->peers;
	/* The second map is set only where the process is not in the first. */
	if (mpi_group_member(memory, layout, &communicator->peers, communicator->rank) !=
	    layout->world_rank)
		mpich_group_read(memory, maps + sizeof(struct mpich_map), &communicator->local);
}

/* Succeeds only if, as read, it has the process itself where its own rank says. */
MPI_INLINE bool mpi_communicator_read(int memory, const struct mpi_layout *layout, __u64 argument,
				      struct mpi_communicator *communicator)
{
	__u64 handle = mpi_handle(layout, argument);
	bool world = handle == layout->world;

	if (!layout->world_size)
		return false;
	if (world || handle == layout->self) {
		communicator->local = (struct mpi_group){ .size = world ? layout->world_size : 1,
							  .offset = world ? 0 : layout->world_rank,
							  .stride = 1,
							  .block = 1 };
		communicator->peers = communicator->local;
		communicator->rank = world ? layout->world_rank : 0;
		communicator->inter = false;
		return true;
	}
	if (!layout->groups_offset)
		return false;
	if (mpi_is_mpich(layout))
		mpich_communicator_read(memory, layout, handle, communicator);
	else
		open_mpi_communicator_read(memory, layout, handle, communicator);
	communicator->inter = mpi_group_member(memory, layout, &communicator->peers,
					       communicator->rank) != layout->world_rank;
	return (__u32)communicator->local.size <= MPI_RANK_LIMIT &&
	       (__u32)communicator->peers.size <= MPI_RANK_LIMIT &&
	       mpi_group_member(memory, layout, &communicator->local, communicator->rank) ==
		       layout->world_rank;
}

/* What a rank argument means. @communicator is NULL where @argument could not be read. */
MPI_INLINE __s32 mpi_peer(int memory, const struct mpi_layout *layout, __u64 argument,
			  const struct mpi_communicator *communicator, __s32 rank)
{
	if (rank == (mpi_is_mpich(layout) ? -1 : -2))
		return MPI_PEER_NOBODY;
	if (rank == (mpi_is_mpich(layout) ? -2 : -1))
		return MPI_PEER_ANY;
	if (communicator)
		return mpi_group_member(memory, layout, &communicator->peers, rank);
	if (mpi_handle(layout, argument) == layout->world && (__u32)rank < MPI_RANK_LIMIT)
		return rank;
	return MPI_PEER_UNKNOWN;
}

#endif
