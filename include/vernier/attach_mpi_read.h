/* SPDX-License-Identifier: (GPL-2.0 OR MIT) */
/*
 * Turning the arguments of a send or a collective into a record. The includer defines
 * memory_read(), and loop_run(count, step, context), which calls step(index, context)
 * until that returns 1.
 */
#ifndef VERNIER_ATTACH_MPI_READ_H
#define VERNIER_ATTACH_MPI_READ_H

#include <vernier/attach_mpi_objects.h>

/* No message is this large, and the sum of MPI_RANK_LIMIT of them does not overflow. */
#define MPI_BYTES_LIMIT (1ULL << 43)

struct mpi_reading {
	int memory;
	struct mpi_layout layout;
	struct mpi_call call;
	struct mpi_entry entry;

	struct mpi_record record;
	struct mpi_communicator communicator;
	struct mpi_buffer buffer; /* the one that is sent */
	__u32 first; /* the first entry of its arrays that counts */
};

MPI_INLINE __u64 mpi_argument(const struct mpi_reading *reading, __u32 number)
{
	return reading->entry.arguments[number % MPI_ARGUMENT_LIMIT];
}

MPI_INLINE void mpi_record_scale(struct mpi_record *record, __u64 factor)
{
	if (factor && record->bytes > MPI_BYTES_LIMIT * MPI_RANK_LIMIT / factor)
		record->kind = MPI_RECORD_UNKNOWN_SIZE;
	record->bytes *= factor;
}

/* The bytes of entry @index of the buffer, or a negative number. */
MPI_INLINE __s64 mpi_buffer_bytes(const struct mpi_reading *reading, __u32 index)
{
	const struct mpi_buffer *buffer = &reading->buffer;
	__u64 count = mpi_argument(reading, buffer->counts ?: buffer->count);
	__u64 type = mpi_argument(reading, buffer->types ?: buffer->type);
	bool large = reading->call.flags & CALL_LARGE;
	__s64 size;

	if (buffer->counts && !mpi_element_read(reading->memory, count, index, large, &count))
		return -1;
	count = large ? count : (__u64)(__s32)count;
	/* The datatype of nothing may be the null one. */
	if (!count)
		return 0;
	if (buffer->types &&
	    !mpi_element_read(reading->memory, type, index, !mpi_is_mpich(&reading->layout), &type))
		return -1;
	size = mpi_type_size(reading->memory, &reading->layout, type);
	if (size < 0 || count > MPI_BYTES_LIMIT || (__u64)size > MPI_BYTES_LIMIT / count)
		return -1;
	return (__s64)(count * size);
}

static long mpi_buffer_add(__u32 index, struct mpi_reading **context)
{
	struct mpi_reading *reading = *context;
	__s64 bytes = mpi_buffer_bytes(reading, reading->first + index);

	if (bytes < 0) {
		reading->record.kind = MPI_RECORD_UNKNOWN_SIZE;
		return 1;
	}
	reading->record.bytes += bytes;
	return 0;
}

/* Set the record's root. Returns whether this rank has anything to give. */
MPI_INLINE bool mpi_root_read(struct mpi_reading *reading, bool known)
{
	const struct mpi_layout *layout = &reading->layout;
	__s32 root = (__s32)mpi_argument(reading, reading->call.root);
	bool from_root = reading->call.flags & CALL_FROM_ROOT;

	/* MPI_ROOT and MPI_PROC_NULL: the root's side of an inter-communicator. */
	if (root < 0) {
		bool is_root = root == (mpi_is_mpich(layout) ? -3 : -4);

		if (is_root && layout->world_size)
			reading->record.peer = layout->world_rank;
		return is_root && from_root;
	}
	reading->record.peer = mpi_peer(reading->memory, layout,
					mpi_argument(reading, reading->call.communicator),
					known ? &reading->communicator : NULL, root);
	if (from_root && !known)
		reading->record.kind = MPI_RECORD_UNKNOWN_SIZE;
	return !from_root || (!reading->communicator.inter && root == reading->communicator.rank);
}

/* Choose the buffer. Returns how many of its entries are sent, or 0 if that is unknown. */
MPI_INLINE __u32 mpi_buffer_choose(struct mpi_reading *reading, bool known)
{
	const struct mpi_call *call = &reading->call;
	__u64 in_place = mpi_is_mpich(&reading->layout) ? ~0ULL : 1;

	reading->buffer = mpi_argument(reading, call->send_address) == in_place ? call->receive :
										  call->send;
	reading->first = 0;
	if (call->spread == SPREAD_ONCE && !reading->buffer.counts)
		return 1;
	if (!known || call->spread == SPREAD_NEIGHBOURS)
		return 0;
	if (call->spread == SPREAD_ONCE) {
		reading->first = reading->communicator.rank;
		return 1;
	}
	return call->spread == SPREAD_PEERS ? reading->communicator.peers.size :
					      reading->communicator.local.size;
}

/* Fill the record from the first four members of @reading. */
MPI_INLINE void mpi_message_read(struct mpi_reading *reading)
{
	const struct mpi_layout *layout = &reading->layout;
	const struct mpi_call *call = &reading->call;
	struct mpi_record *record = &reading->record;
	__u64 handle = mpi_argument(reading, call->communicator);
	bool known = mpi_communicator_read(reading->memory, layout, handle, &reading->communicator);
	struct mpi_reading *context = reading;
	__u32 entries;

	record->kind = MPI_RECORD_MESSAGE;
	record->on_world = mpi_handle(layout, handle) == layout->world;
	record->peer = MPI_PEER_NOBODY;
	record->bytes = 0;
	if (call->action == ACTION_SEND) {
		record->peer = mpi_peer(reading->memory, layout, handle,
					known ? &reading->communicator : NULL,
					(__s32)mpi_argument(reading, call->destination));
		if (record->peer == MPI_PEER_NOBODY) {
			record->kind = MPI_RECORD_NONE;
			return;
		}
	} else if (call->root && !mpi_root_read(reading, known)) {
		return;
	}
	entries = mpi_buffer_choose(reading, known);
	if (!entries)
		record->kind = MPI_RECORD_UNKNOWN_SIZE;
	loop_run(reading->buffer.counts ? entries : 1, mpi_buffer_add, &context);
	if (!reading->buffer.counts)
		mpi_record_scale(record, entries);
	if (call->partitions)
		mpi_record_scale(record, (__u32)mpi_argument(reading, call->partitions));
}

#endif
