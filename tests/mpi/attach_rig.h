/* SPDX-License-Identifier: MIT */
/* For MPI programs that run the daemon's readers on their own memory, with MPI as the judge. */
#ifndef TESTS_MPI_ATTACH_RIG_H
#define TESTS_MPI_ATTACH_RIG_H

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "daemon/attach_mpi_layout.h"

static struct {
	struct attach_code code;
	struct mpi_library library;
	struct mpi_layout layout;
	int memory;
	int rank;
	int size;
	int checks;
} rig;

#define expect(wanted, found) rig_expect(__LINE__, #found, (int64_t)(wanted), (int64_t)(found))
#define handle_of(object) ((uint64_t)(uintptr_t)(object))

static inline void rig_expect(int line, const char *what, int64_t wanted, int64_t found)
{
	rig.checks++;
	if (wanted == found)
		return;
	fprintf(stderr, "rank %d, line %d: %s is %lld, not %lld\n", rig.rank, line, what,
		(long long)found, (long long)wanted);
	exit(1);
}

/* Files are opened by name, since map_files is for root only. */
static inline void rig_read(void)
{
	Dl_info file;

	attach_code_free(&rig.code);
	expect(0, attach_code_read(&rig.code, open("/proc/self", O_PATH), NULL));
	vector_for_each(mapping, &rig.code.mappings)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		if (dladdr((void *)mapping->start, &file))
			mapping->fd = open(file.dli_fname, O_RDONLY);
	rig.memory = open("/proc/self/mem", O_RDONLY);
	expect(0, mpi_library_find(&rig.library, &rig.code, NULL));
	mpi_layout_calibrate(&rig.layout, &rig.library, rig.memory);
}

static inline void rig_start(void)
{
	rig_read();
	expect(0, rig.layout.world_size);
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rig.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &rig.size);
	rig_read();
	expect(rig.size, rig.layout.world_size);
	expect(rig.rank, rig.layout.world_rank);
}

static inline int rig_finish(void)
{
	if (!rig.rank)
		printf("%d checks\n", rig.checks);
	return MPI_Finalize();
}

#endif
