// SPDX-License-Identifier: MIT
/*
 * Which process writes a segment. It is one that runs as the file's owner, and that the kernel
 * shows to map the file or to have locked it.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/attribute.h"
#include "daemon/library_parts.h"
#include "identity/identity_task.h"

#define LOCKS_LIMIT_BYTES (16 << 20)
#define UNVERIFIED "unverified"

/* Whether @pid is alive and the user's; @task and @identity then describe it. */
static bool process_identify(uint64_t pid, uint32_t uid, struct task *task,
			     struct identity *identity)
{
	struct vernier_event event = { .uid = uid };

	if (!pid || pid > INT32_MAX || !task_read("", (uint32_t)pid, task) || task->uid != uid)
		return false;
	event.pid = task->pid;
	event.process_start_ns = task->start_ns;
	identity_resolve("", &event, identity);
	return identity->uid == uid;
}

static void owner_set(struct segment *segment, const struct identity *identity)
{
	segment->live_scheduler = identity->scheduler;
	segment->owner.identity = *identity;
	segment->owner.identity.scheduler = NULL;
	segment->owner.verified = true;
	snprintf(segment->owner.scheduler, sizeof(segment->owner.scheduler), "%s",
		 identity->scheduler);
}

/* A line is "RANGE PERMISSIONS OFFSET DEVICE INODE PATH". An overlay shows another device. */
static bool line_maps(char *line, const struct segment *segment)
{
	const char *fields[5];
	uint64_t inode;

	if (!strstr(line, strrchr(segment->path, '/')))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ") ?: "";
	return !strcmp(fields[1], "rw-s") && attribute_number(fields[4], UINT64_MAX, &inode) &&
	       inode == segment->key.inode;
}

static bool task_maps(const struct task *task, const struct segment *segment)
{
	struct task_strings maps = task_read_strings("", task, "maps");
	bool found = false;

	for (char *rest = maps.text; rest && !found;)
		found = line_maps(strsep(&rest, "\n"), segment);
	task_strings_free(&maps);
	return found;
}

void owner_find_by_mapping(struct segment *segment)
{
	/* The name begins with a pid, which says no more than where to look first. */
	uint64_t pid = strtoull(strrchr(segment->path, '/') + 1, NULL, 10);
	struct identity identity;
	struct task task;

	/* In this order: a process that still has its mappings had its environment, too. */
	if (process_identify(pid, segment->user->uid, &task, &identity) &&
	    task_maps(&task, segment))
		owner_set(segment, &identity);
}

struct held_lock {
	uint64_t inode;
	uint64_t device;
	uint64_t pid;
};

typedef VECTOR(struct held_lock) held_locks;

/* A line is "1: FLOCK  ADVISORY  WRITE PID MAJOR:MINOR:INODE 0 EOF". Waiters have a "->". */
static bool lock_parse(char *line, struct held_lock *lock)
{
	char *fields[6], *rest = NULL, *place;
	unsigned long major, minor;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		fields[i] = strtok_r(i ? NULL : line, " ", &rest);
		if (!fields[i])
			return false;
	}
	major = strtoul(fields[5], &place, 16);
	minor = *place ? strtoul(place + 1, &place, 16) : 0;
	lock->device = makedev(major, minor);
	return !strcmp(fields[1], "FLOCK") && !strcmp(fields[3], "WRITE") && *place &&
	       attribute_number(fields[4], INT32_MAX, &lock->pid) &&
	       attribute_number(place + 1, UINT64_MAX, &lock->inode);
}

static void locks_read(held_locks *locks)
{
	size_t length;
	char *text = attribute_load("/proc/locks", LOCKS_LIMIT_BYTES, &length);
	struct held_lock lock;

	for (char *rest = text; rest;)
		if (lock_parse(strsep(&rest, "\n"), &lock) && vector_push(locks, lock))
			break;
	free(text);
}

static void owner_find_among(struct segment *segment, const held_locks *locks)
{
	struct identity identity;
	struct task task;

	vector_for_each(lock, locks)
		if (lock->inode == segment->key.inode && lock->device == segment->key.device) {
			if (process_identify(lock->pid, segment->user->uid, &task, &identity) &&
			    segment_writer_alive(segment->fd))
				owner_set(segment, &identity);
			return;
		}
}

/*
 * This also finds a process in a pid namespace, by the host's pid. It comes second because the
 * kernel holds up all locking on the node while it lists the locks.
 */
void owners_find_by_lock(const segment_list *segments)
{
	held_locks locks = { 0 };
	bool listed = false;

	vector_for_each(entry, segments) {
		struct segment *segment = *entry;

		if (segment->owner.verified || !segment_writer_alive(segment->fd))
			continue;
		if (!listed)
			locks_read(&locks);
		listed = true;
		owner_find_among(segment, &locks);
	}
	vector_free(&locks);
}

#define CLAIM_COPY(to, from) attribute_copy(to, sizeof(to), from, sizeof(from))

void owner_assume(struct segment *segment)
{
	struct identity *identity = &segment->owner.identity;
	struct segment_launch claim = { 0 };
	char job[IDENTITY_ID_SIZE - 16];

	if (pread(segment->fd, &claim, sizeof(claim), offsetof(struct segment_header, launch)) < 0)
		claim = (struct segment_launch){ 0 };
	CLAIM_COPY(job, claim.job);
	/* No scheduler's id and no other user's begins like this. */
	snprintf(identity->job, sizeof(identity->job), "u%" PRIu32 "-%s", identity->uid, job);
	CLAIM_COPY(identity->job_name, claim.job_name);
	strcpy(segment->owner.scheduler, UNVERIFIED);
}

Vernier__Job owner_job(struct owner *owner, char **alias)
{
	Vernier__Job job = VERNIER__JOB__INIT;

	*alias = owner->identity.alias;
	job.id = owner->identity.job;
	job.scheduler = owner->scheduler;
	job.uid = owner->identity.uid;
	job.restart = owner->identity.restart;
	job.name = owner->identity.job_name;
	job.aliases = alias;
	job.n_aliases = **alias != '\0';
	return job;
}
