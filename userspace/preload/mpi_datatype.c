// SPDX-License-Identifier: MIT
#include "preload/mpi_datatype.h"

#define load(member) __atomic_load_n(&(member), __ATOMIC_RELAXED)
#define store(member, value) __atomic_store_n(&(member), value, __ATOMIC_RELAXED)

struct handles mpi_datatypes;

/* After a program's own error handler MPICH 5 returns success, to the program and to a query. */
static uint64_t datatype_measure(mpi_handle handle)
{
	struct mpi_datatype *datatype;
	int64_t bytes = 0;

	if (!abi_handle_is_plausible(mpi_library.abi, handle, mpi_library.datatype_null) ||
	    mpi_library.Type_size_x(handle, &bytes) || bytes <= 0)
		return 0;
	datatype = handles_insert(&mpi_datatypes, handle, sizeof(*datatype));
	if (datatype) {
		store(datatype->predefined, mpi_layout_is_basic(handle));
		__atomic_store_n(&datatype->bytes, bytes, __ATOMIC_RELEASE);
	}
	return bytes;
}

uint64_t mpi_datatype_bytes(mpi_handle handle, int64_t count)
{
	if (count <= 0)
		return 0;
	return count * (mpi_datatype_known_bytes(handle) ?: datatype_measure(handle));
}

bool mpi_datatype_is_predefined(mpi_handle handle)
{
	const struct mpi_datatype *datatype = handles_find(&mpi_datatypes, handle);

	return datatype && load(datatype->predefined);
}

static void datatype_decode(struct mpi_datatype *datatype)
{
	struct mpi_layout layouts[2];

	mpi_layout_decode(datatype->entry.handle, layouts);
	for (int i = 0; i < 2; i++) {
		store(datatype->layouts[i].block_bytes, layouts[i].block_bytes);
		store(datatype->layouts[i].stride_bytes, layouts[i].stride_bytes);
	}
	__atomic_store_n(&datatype->laid_out, true, __ATOMIC_RELEASE);
}

void mpi_datatype_lay_out(mpi_handle handle, int64_t count, struct message *message)
{
	struct mpi_datatype *datatype =
		mpi_datatype_bytes(handle, count) ? handles_find(&mpi_datatypes, handle) : NULL;

	if (!datatype || load(datatype->predefined))
		return;
	if (!__atomic_load_n(&datatype->laid_out, __ATOMIC_ACQUIRE))
		datatype_decode(datatype);
	message->block_bytes = load(datatype->layouts[count > 1].block_bytes);
	message->stride_bytes = load(datatype->layouts[count > 1].stride_bytes);
}

static void datatype_forget(void *entry)
{
	struct mpi_datatype *datatype = entry;

	if (!datatype)
		return;
	store(datatype->bytes, 0);
	store(datatype->laid_out, false);
}

void mpi_datatypes_forget(void)
{
	handles_visit(&mpi_datatypes, datatype_forget);
}

/* Before the call, since another thread may get the handle as soon as it is free. */
int mpi_datatype_free(struct mpi_call *call)
{
	datatype_forget(handles_find(&mpi_datatypes, call_handle_behind(call, 0)));
	return mpi_forward(call);
}
