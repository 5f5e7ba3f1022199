/* SPDX-License-Identifier: MIT */
/* The code that a process has mapped at one moment. Reading it can wait on the process. */
#ifndef DAEMON_ATTACH_CODE_H
#define DAEMON_ATTACH_CODE_H

#include <stdbool.h>
#include <sys/types.h>

#include "core/error.h"
#include "core/vector.h"

struct code_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	bool probeable; /* of a file, private and not writable */
	bool vdso;
	char name[64]; /* the file's, without its directory */

	/* Set by attach_code_open(). */
	int fd;
	dev_t device;
	ino_t inode;
};

struct attach_code {
	int process_fd; /* /proc/PID: the caller's */
	VECTOR(struct code_mapping) mappings;
};

/* Free @code afterwards, whatever this returns. A kernel thread or a zombie has no mappings. */
int attach_code_read(struct attach_code *code, int process_fd, struct error *error);
void attach_code_free(struct attach_code *code);

/* The executable mapping that holds @address, or NULL. */
struct code_mapping *attach_code_find(const struct attach_code *code, uint64_t address);

/* Whether queues of the provider at @address may be driven without a verbs call. */
bool attach_code_may_bypass(const struct attach_code *code, uint64_t address);

/* Whether libvernier is loaded, and not disabled. */
bool attach_code_counts_itself(const struct attach_code *code);

/* Open the very file that is mapped, also if it was deleted or lies in a container. */
int attach_code_open(const struct attach_code *code, struct code_mapping *mapping,
		     struct error *error);

/* Read from @memory, a process's "mem" file. Returns 0, or else -EFAULT with @to all zero. */
int attach_memory_read(int memory, void *to, size_t size, uint64_t address);

#endif
