/* SPDX-License-Identifier: MIT */
/* What /proc says of a process. */
#ifndef IDENTITY_IDENTITY_TASK_H
#define IDENTITY_IDENTITY_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TASK_LINEAGE_MAX 64

struct task {
	uint32_t pid; /* thread group */
	uint32_t parent;
	uint32_t uid; /* real */
	uint64_t start_ns; /* CLOCK_BOOTTIME, in whole clock ticks */
	uint64_t stack_address; /* fork keeps it and exec does not; 0 where it is hidden */
	bool forked; /* and has run no new program since */
	bool ended; /* a zombie with no thread left */
	bool leads_terminal; /* leads a session that has one */
	char name[16]; /* any bytes */
};

/* A process, then its parent and so on, as far as they can be read. */
struct task_lineage {
	struct task tasks[TASK_LINEAGE_MAX];
	size_t count;
};

/* Strings back to back, each with its NUL. All zero is empty. */
struct task_strings {
	char *text;
	size_t length;
};

/* Read the process that @id, a process or one of its threads, belongs to. */
bool task_read(const char *root, uint32_t id, struct task *task);

/* The same for a process only, and cheaper: the uid is left 0. */
bool task_read_state(const char *root, uint32_t pid, struct task *task);

void task_read_lineage(const char *root, const struct task *task, struct task_lineage *lineage);

/* Round a start time down as /proc does. */
uint64_t task_round_start(uint64_t start_ns);

/*
 * Read "environ" or "cmdline". These lie in the process's memory, which a hung
 * file system can keep locked: the result is empty if it does not come in time.
 */
struct task_strings task_read_strings(const char *root, const struct task *task, const char *file);

/* The same with no thread and no time limit, for a process that asks about its own kin. */
struct task_strings task_load_strings(const char *root, const struct task *task, const char *file);

typedef struct task_strings task_strings_reader(const char *root, const struct task *task,
						const char *file);

void task_strings_free(struct task_strings *strings);

/* The string after @previous: the first for NULL, and NULL after the last. */
const char *task_strings_next(const struct task_strings *strings, const char *previous);

/* The value of the variable @name, or NULL where it is unset or empty. */
const char *task_variable(const struct task_strings *environment, const char *name);

/* Whether the variable is a number, which then goes to @value. */
bool task_variable_number(const struct task_strings *environment, const char *name,
			  uint32_t *value);

#endif
