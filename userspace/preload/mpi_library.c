// SPDX-License-Identifier: MIT
#include "preload/mpi_library.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/lookup.h"
#include "preload/process.h"

/* Every MPI has this name. Serial stubs lack it, and tools have no reason to define it. */
#define IDENTITY "PMPI_Comm_rank"

struct mpi_library mpi_library;

const char *const mpi_profiling_names[MPI_CALL_COUNT] = {
#define PROFILING_NAME(name, ...) "P" #name,
	MPI_TABLE(PROFILING_NAME, PROFILING_NAME)
};

/* A failure is not the program's, so it leaves nothing for dlerror(). */
static void *symbol_find(void *handle, const char *name)
{
	void *address = lookup_symbol(handle, name);

	if (!address)
		dlerror();
	return address;
}

void *mpi_library_symbol(void *home, const char *name)
{
	return symbol_find(RTLD_NEXT, name) ?: home ? symbol_find(home, name) : lookup_next(name);
}

void *mpi_home_symbol(void *home, const char *name)
{
	return home ? symbol_find(home, name) : mpi_library_symbol(NULL, name);
}

/* The executable may hold a copy of the variable, which is then the one that MPI uses. */
static mpi_handle constant_find(void *home, struct abi_constant constant)
{
	if (!constant.symbol)
		return constant.value;
	return (mpi_handle)(symbol_find(RTLD_DEFAULT, constant.symbol) ?:
				    mpi_library_symbol(home, constant.symbol));
}

static bool library_defines(const Dl_info *library, void *home, const char *name)
{
	void *address = mpi_library_symbol(home, name);
	Dl_info info;

	return address && dladdr(address, &info) && info.dli_fbase == library->dli_fbase;
}

/* Both families can also be built for the ABI of MPI 5.0, which is neither's own. */
static bool library_has_standard_abi(const Dl_info *library, void *home)
{
	int (*get_version)(int *major, int *minor) =
		mpi_library_symbol(home, "PMPI_Abi_get_version");
	int major = -1, minor = -1;

	if (get_version)
		get_version(&major, &minor);
	return major > 0 || strstr(library->dli_fname, "libmpi_abi");
}

static bool queries_find(void *home)
{
	bool complete = true;

#define FIND_OPTIONAL(name) mpi_library.name = mpi_library_symbol(home, "PMPI_" #name);
#define FIND_NEEDED(name) FIND_OPTIONAL(name) complete = complete && mpi_library.name;
	MPI_QUERIES(FIND_NEEDED, FIND_OPTIONAL)
	return complete;
}

static const struct mpi_abi *abi_recognise(const Dl_info *library, void *home)
{
	static const struct mpi_abi *const known[] = { &abi_openmpi, &abi_mpich };

	if (library_has_standard_abi(library, home))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (library_defines(library, home, known[i]->mark))
			return queries_find(home) ? known[i] : NULL;
	return NULL;
}

static void constants_find(const struct mpi_abi *abi, void *home)
{
	mpi_library.comm_world = constant_find(home, abi->comm_world);
	mpi_library.comm_null = constant_find(home, abi->comm_null);
	mpi_library.window_null = constant_find(home, abi->window_null);
	mpi_library.datatype_null = constant_find(home, abi->datatype_null);
	mpi_library.request_null = constant_find(home, abi->request_null);
	if (!abi->mpich)
		mpi_library.request_finished = constant_find(
			home, (struct abi_constant){ .symbol = ABI_OPENMPI_FINISHED_REQUEST });
}

static void library_fill(const void *identity, void *home)
{
	Dl_info library = { .dli_fname = "" };
	const struct mpi_abi *abi;

	/* The reference keeps what is found here valid. */
	if (dladdr(identity, &library))
		home = home ?: dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	for (int profiling = 0; profiling < 2; profiling++)
		for (int index = 0; index < MPI_CALL_COUNT; index++)
			mpi_library.next[profiling][index] =
				mpi_library_symbol(home, mpi_name(index, profiling));
	abi = abi_recognise(&library, home);
	if (abi)
		constants_find(abi, home);
	mpi_library.path = library.dli_fname;
	mpi_library.abi = abi;
}

/* No lock, since a constructor may call while it holds the linker's: threads that race agree. */
const void *mpi_library_bind(void *home)
{
	static const void *chosen;
	static bool filled;
	const void *identity = mpi_home_symbol(home, IDENTITY), *before = NULL;

	if (!identity)
		return NULL;
	if (!__atomic_compare_exchange_n(&chosen, &before, identity, false, __ATOMIC_RELAXED,
					 __ATOMIC_RELAXED) &&
	    before != identity)
		return NULL;
	if (!__atomic_load_n(&filled, __ATOMIC_ACQUIRE)) {
		library_fill(identity, home);
		if (!__atomic_exchange_n(&filled, true, __ATOMIC_RELEASE))
			mpi_retract_absent(true);
	}
	return identity;
}
