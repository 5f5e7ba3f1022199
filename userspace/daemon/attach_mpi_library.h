/* SPDX-License-Identifier: MIT */
/* The MPI library that a process has mapped: its family, its functions and its variables. */
#ifndef DAEMON_ATTACH_MPI_LIBRARY_H
#define DAEMON_ATTACH_MPI_LIBRARY_H

#include "daemon/attach_code.h"
#include "daemon/attach_elf.h"
#include "daemon/attach_mpi_calls.h"

enum mpi_landmark {
	LANDMARK_MPICH,
	/* The rest are Open MPI's. */
	LANDMARK_WORLD,
	LANDMARK_SELF,
	LANDMARK_CHAR,
	LANDMARK_INT,
	LANDMARK_DOUBLE,
	LANDMARK_FINALIZE, /* where MPI_Finalize jumps to, leaving no frame of its own */
	LANDMARK_COUNT
};

struct mpi_library {
	enum mpi_family family;
	struct code_mapping
		code; /* its fd is open as long as the struct attach_code it came from */
	uint64_t bias; /* from the file's addresses to the process's */
	uint64_t data_address;
	uint64_t data_bytes;
	struct elf_export functions[MPI_CALL_LIMIT]; /* by call; an offset of 0 if it lacks one */
	struct elf_export landmarks[LANDMARK_COUNT];
};

/* Whether @code has a file that is named like an MPI library. */
bool mpi_library_suspected(const struct attach_code *code);

/* Returns -ENOENT if there is none, and -EPROTO for one of an unknown family. */
int mpi_library_find(struct mpi_library *library, const struct attach_code *code,
		     struct error *error);

/* The address of a variable, which the program may have its own copy of; 0 while not linked. */
uint64_t mpi_library_variable(const struct mpi_library *library, int memory,
			      enum mpi_landmark landmark);

/* Whether the process still has it where it was found. */
bool mpi_library_is_mapped(const struct mpi_library *library, const struct attach_code *code);

#endif
