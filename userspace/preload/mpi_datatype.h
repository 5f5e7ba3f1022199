/* SPDX-License-Identifier: MIT */
/* The sizes and layouts of datatypes. Ask only about one that MPI has accepted in a call. */
#ifndef PRELOAD_MPI_DATATYPE_H
#define PRELOAD_MPI_DATATYPE_H

#include "preload/mpi_call.h"
#include "preload/mpi_handles.h"

/* Pieces of "block_bytes" that begin "stride_bytes" apart: means, where they are irregular. */
struct mpi_layout {
	uint64_t block_bytes; /* both 0 where there are no gaps, or they are not known */
	uint64_t stride_bytes;
};

/* Threads that fill one in at the same time write the same values. */
struct mpi_datatype {
	struct handle_entry entry;
	uint64_t bytes; /* 0 until it is known, and once it is freed */
	bool predefined;
	bool laid_out;
	struct mpi_layout layouts[2]; /* of one element, and of several */
};

extern struct handles mpi_datatypes HIDDEN;

/* The size of one element if it is known, and otherwise 0. Calls nothing. */
static inline uint64_t mpi_datatype_known_bytes(mpi_handle handle)
{
	const struct mpi_datatype *datatype = handles_find(&mpi_datatypes, handle);

	return datatype ? __atomic_load_n(&datatype->bytes, __ATOMIC_RELAXED) : 0;
}

/* The payload of @count elements. With none, @handle is not looked at. */
uint64_t mpi_datatype_bytes(mpi_handle handle, int64_t count);

/* Whether @handle is known to be one that cannot be freed. */
bool mpi_datatype_is_predefined(mpi_handle handle);

/* Set the block and the stride of @message, where @count elements have gaps. */
void mpi_datatype_lay_out(mpi_handle handle, int64_t count, struct message *message);

/* Set the bytes of @message, and its layout if a pattern may want that. */
static inline void mpi_message_size(const struct mpi_call *call, struct message *message,
				    mpi_handle datatype, int64_t count)
{
	const struct mpi_datatype *known = handles_find(&mpi_datatypes, datatype);
	uint64_t bytes = known ? __atomic_load_n(&known->bytes, __ATOMIC_ACQUIRE) : 0;

	if (likely(bytes && count > 0 && __atomic_load_n(&known->predefined, __ATOMIC_RELAXED))) {
		message->bytes = count * bytes;
		return;
	}
	message->bytes = mpi_datatype_bytes(datatype, count);
	if (call->recorder->pattern || call->flags & CALL_PERSISTENT)
		mpi_datatype_lay_out(datatype, count, message);
}

void mpi_datatypes_forget(void);

/* Take a derived datatype apart, for the layouts of one element and of several. Slow. */
void mpi_layout_decode(mpi_handle datatype, struct mpi_layout layouts[2]);

/* Whether it is a predefined one. */
bool mpi_layout_is_basic(mpi_handle datatype);

#endif
