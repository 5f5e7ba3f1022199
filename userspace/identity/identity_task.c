// SPDX-License-Identifier: MIT
#include "identity/identity_task.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/attribute.h"
#include "core/thread.h"

#define PF_FORKNOEXEC 0x40
/* Linux allows arguments and environment 6 MiB together. */
#define STRINGS_LIMIT_BYTES (6 << 20)
#define READ_TIMEOUT_NS (500 * NS_PER_MS)
#define READERS_MAX 32
#define READERS_MAX_PER_USER 2

/* As numbered in proc(5). */
enum stat_field {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_SESSION = 6,
	STAT_TERMINAL = 7,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START = 22,
	STAT_STACK = 28,
};

/* One read of a process's memory, on a thread that is left behind if it hangs. */
struct reader {
	enum { READER_FREE, READER_BUSY, READER_DONE, READER_ABANDONED } state;
	uint32_t pid;
	uint32_t uid;
	char path[PATH_MAX];
	struct task_strings result;
};

static struct reader readers[READERS_MAX];
static pthread_mutex_t readers_lock = PTHREAD_MUTEX_INITIALIZER;

static uint64_t tick_ns(void)
{
	return NS_PER_SECOND / sysconf(_SC_CLK_TCK);
}

uint64_t task_round_start(uint64_t start_ns)
{
	return start_ns - start_ns % tick_ns();
}

bool task_read_state(const char *root, uint32_t pid, struct task *task)
{
	uint64_t fields[STAT_STACK + 1];
	char text[1024], *name, *name_end, *cursor;

	if (attribute_read(text, sizeof(text), "%s/proc/%u/stat", root, pid))
		return false;
	/* The name may hold brackets, spaces and newlines of its own. */
	name = strchr(text, '(');
	name_end = strrchr(text, ')');
	if (!name || !name_end || name_end < name || strlen(name_end) < 4)
		return false;
	cursor = name_end + 3;
	for (int field = STAT_STATE + 1; field <= STAT_STACK; field++) {
		if (*cursor != ' ')
			return false;
		fields[field] = strtoull(cursor, &cursor, 10);
	}

	*task = (struct task){
		.pid = pid,
		.parent = fields[STAT_PARENT],
		.start_ns = fields[STAT_START] * tick_ns(),
		.stack_address = fields[STAT_STACK],
		.forked = fields[STAT_FLAGS] & PF_FORKNOEXEC,
		.ended = strchr("ZX", name_end[2]) && fields[STAT_THREADS] <= 1,
		.leads_terminal = fields[STAT_SESSION] == pid && fields[STAT_TERMINAL],
	};
	memcpy(task->name, name + 1, min_u64(name_end - name - 1, sizeof(task->name) - 1));
	return true;
}

static bool status_number(const char *status, const char *label, uint32_t *value)
{
	const char *line = strstr(status, label);

	if (line)
		*value = strtoul(line + strlen(label), NULL, 10);
	return line;
}

bool task_read(const char *root, uint32_t id, struct task *task)
{
	char status[512];
	uint32_t pid, uid;

	/* Here the kernel escapes a newline in the name, so no line can be forged. */
	if (attribute_read(status, sizeof(status), "%s/proc/%u/status", root, id) ||
	    !status_number(status, "\nTgid:", &pid) || !status_number(status, "\nUid:", &uid) ||
	    !task_read_state(root, pid, task))
		return false;
	task->uid = uid;
	return true;
}

void task_read_lineage(const char *root, const struct task *task, struct task_lineage *lineage)
{
	lineage->tasks[0] = *task;
	for (lineage->count = 1; lineage->count < TASK_LINEAGE_MAX; lineage->count++) {
		struct task *parent = &lineage->tasks[lineage->count], *child = parent - 1;

		/* A parent younger than its child has only inherited the pid. */
		if (!child->parent || !task_read(root, child->parent, parent) ||
		    parent->start_ns > child->start_ns)
			return;
	}
}

static void *reader_run(void *context)
{
	struct task_strings result = { 0 };
	struct reader *reader = context;

	result.text = attribute_load(reader->path, STRINGS_LIMIT_BYTES, &result.length);
	pthread_mutex_lock(&readers_lock);
	if (reader->state == READER_ABANDONED) {
		task_strings_free(&result);
		reader->state = READER_FREE;
	} else {
		reader->result = result;
		reader->state = READER_DONE;
	}
	pthread_mutex_unlock(&readers_lock);
	return NULL;
}

/* One user's hung processes may cost two timeouts, and leave the others their readers. */
static struct reader *reader_claim(const struct task *task)
{
	struct reader *claimed = NULL;
	unsigned int hung = 0;

	pthread_mutex_lock(&readers_lock);
	for (struct reader *reader = readers; reader < readers + READERS_MAX; reader++) {
		if (reader->state == READER_FREE && !claimed)
			claimed = reader;
		if (reader->state == READER_ABANDONED && reader->uid == task->uid)
			hung += reader->pid == task->pid ? READERS_MAX_PER_USER : 1;
	}
	if (hung >= READERS_MAX_PER_USER)
		claimed = NULL;
	if (claimed) {
		claimed->state = READER_BUSY;
		claimed->pid = task->pid;
		claimed->uid = task->uid;
	}
	pthread_mutex_unlock(&readers_lock);
	return claimed;
}

struct task_strings task_read_strings(const char *root, const struct task *task, const char *file)
{
	struct reader *reader = reader_claim(task);
	struct task_strings result = { 0 };
	pthread_t thread;
	bool started;

	if (!reader)
		return result;
	attribute_path(reader->path, "%s/proc/%u/%s", root, task->pid, file);
	started = !thread_start(&thread, reader_run, reader);
	if (started)
		thread_finish(thread, READ_TIMEOUT_NS);

	pthread_mutex_lock(&readers_lock);
	if (reader->state == READER_DONE)
		result = reader->result;
	reader->result = (struct task_strings){ 0 };
	reader->state = started && reader->state == READER_BUSY ? READER_ABANDONED : READER_FREE;
	pthread_mutex_unlock(&readers_lock);
	return result;
}

struct task_strings task_load_strings(const char *root, const struct task *task, const char *file)
{
	struct task_strings result = { 0 };
	char path[PATH_MAX];

	attribute_path(path, "%s/proc/%u/%s", root, task->pid, file);
	result.text = attribute_load(path, STRINGS_LIMIT_BYTES, &result.length);
	return result;
}

void task_strings_free(struct task_strings *strings)
{
	free(strings->text);
	*strings = (struct task_strings){ 0 };
}

const char *task_strings_next(const struct task_strings *strings, const char *previous)
{
	size_t offset = previous ? previous - strings->text + strlen(previous) + 1 : 0;

	return offset < strings->length ? strings->text + offset : NULL;
}

const char *task_variable(const struct task_strings *environment, const char *name)
{
	size_t length = strlen(name);
	const char *entry = NULL;

	while ((entry = task_strings_next(environment, entry)))
		if (!strncmp(entry, name, length) && entry[length] == '=')
			return entry[length + 1] ? entry + length + 1 : NULL;
	return NULL;
}

bool task_variable_number(const struct task_strings *environment, const char *name, uint32_t *value)
{
	uint64_t number;

	if (!attribute_number(task_variable(environment, name), INT32_MAX, &number))
		return false;
	*value = number;
	return true;
}
