/* SPDX-License-Identifier: MIT */
/* A copy of one thread's stack, and its frames by the unwind tables of the process's files. */
#ifndef DAEMON_ATTACH_MPI_STACK_H
#define DAEMON_ATTACH_MPI_STACK_H

#include "daemon/attach_code.h"
#include "daemon/attach_mpi_x86.h"

/* What a sample of the kernel's can hold. */
#define STACK_COPY_BYTES (60 << 10)
#define STACK_MAX_FRAMES 128

struct stack_frame {
	uint64_t instruction; /* the next to run in it */
	uint64_t registers[X86_REGISTERS];
	unsigned int known; /* 1 << each of those */
};

struct stack {
	struct stack_frame frames[STACK_MAX_FRAMES]; /* the innermost first */
	size_t frame_count;
	size_t size;
	char bytes[STACK_COPY_BYTES]; /* from the first frame's stack pointer up */
};

struct unwind_file;

/* The unwind tables read so far. All but @code zero is empty. */
struct unwinder {
	const struct attach_code *code;
	VECTOR(struct unwind_file) files;
};

/*
 * Add the callers of the first frame. Returns true if that reached the thread's first
 * function or the end of the copy, and false at code whose frame cannot be told.
 */
bool stack_unwind(struct stack *stack, struct unwinder *unwinder);

void unwinder_free(struct unwinder *unwinder);

/* Read from the copy. */
bool stack_read(const struct stack *stack, uint64_t address, void *to, size_t size);

#endif
