/* SPDX-License-Identifier: MIT */
/* Which job a process belongs to. The cgroup wins over the environment, which a user can forge. */
#ifndef IDENTITY_IDENTITY_H
#define IDENTITY_IDENTITY_H

#include <stdbool.h>
#include <stdint.h>
#include <vernier/event.h>

#define IDENTITY_ID_SIZE 128
#define IDENTITY_PATH_SIZE 512
/* In an event whose source does not know the user. */
#define IDENTITY_UID_UNKNOWN UINT32_MAX

/* Names the job where no scheduler does. "vernierctl run" sets it. */
#define IDENTITY_JOB_VARIABLE "VERNIER_JOB"

/* What a job lasts as long as: a cgroup, or else the process at the root of its tree. */
struct job_anchor {
	char cgroup_directory[IDENTITY_PATH_SIZE]; /* absolute, with the root; or empty */
	uint64_t cgroup_id; /* of that directory, if it is in the unified hierarchy */
	uint32_t pid;
	uint64_t start_ns; /* CLOCK_BOOTTIME */
};

/* Strings are valid UTF-8, and empty where unknown. */
struct identity {
	const char *scheduler; /* static: slurm, pbs, lsf, flux, kubernetes or process */
	char job[IDENTITY_ID_SIZE];
	char alias[IDENTITY_ID_SIZE]; /* such as "4711_3" for an array task */
	char job_name[VERNIER_OWNER_NAME_SIZE]; /* of a tree: its root's program */
	uint32_t restart;
	struct job_anchor anchor;

	uint32_t pid; /* the thread group, also where the event named a thread */
	uint32_t uid; /* real; 0 where unknown, so that only root may look */
	uint64_t start_ns; /* CLOCK_BOOTTIME, rounded down to a clock tick */
	char name[VERNIER_OWNER_NAME_SIZE];
	char step[32];
	char world[IDENTITY_ID_SIZE]; /* the same on every host of one launch */
	bool rank_known;
	uint32_t rank;
	uint32_t world_size;
};

/*
 * Identify the owner of @event. Where the process is gone, or its pid is another's
 * by now, the event's cgroup id decides, and failing that it is a job of its own.
 * @root goes before /proc and /sys: "" but in tests. A process whose memory stays
 * locked costs half a second, once, and is identified without its environment.
 */
void identity_resolve(const char *root, const struct vernier_event *event,
		      struct identity *identity);

/* What identity_resolve() would say of the calling process. Starts no thread. */
void identity_of_self(struct identity *identity);

/* A cgroup lives until it is removed; a process, until it is a zombie. */
bool job_anchor_alive(const char *root, const struct job_anchor *anchor);

#endif
