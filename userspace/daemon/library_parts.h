/* SPDX-License-Identifier: MIT */
/*
 * What the files of the source "library" share. A segment passes through three threads:
 *
 *   the scout     library_scout.c    finds the file, at once, since processes can be short-lived
 *                 library_owner.c    asks the kernel whose it is
 *                 library_notes.c    keeps the answer for a later daemon
 *   the loop      library.c          begins its job
 *   the gatherer  library_gather.c   reads it when that is due, and removes it at the end
 *                 library_stream.c   makes a reading the stream of that job
 *                 library_bundles.c  stores the streams of a job in few files
 *
 * Times are CLOCK_MONOTONIC, unless they are named UTC.
 */
#ifndef DAEMON_LIBRARY_PARTS_H
#define DAEMON_LIBRARY_PARTS_H

#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#include "daemon/library.h"
#include "identity/identity.h"
#include "segment/progress.h"

#define LIBRARY_TICK_NS (500 * NS_PER_MS)

/* Segments past these bounds wait in their directory, and lose only their live view. */
#define LIBRARY_MAX_SEGMENTS 8192
#define LIBRARY_MAX_USER_SEGMENTS 2048

struct file_key {
	uint64_t device;
	uint64_t inode;
};

/* Whose a segment is. Holds no pointer that outlasts the daemon: identity.scheduler is NULL. */
struct owner {
	struct identity identity;
	char scheduler[16];
	bool verified; /* by the kernel; otherwise only the uid is */
};

struct library_user {
	uint32_t uid;
	size_t segments; /* under the lock */

	/* The gatherer's. */
	uint64_t stream_bytes;
	uint64_t paid_until_ns; /* its share of a CPU is used up to this time */
	uint64_t pass; /* and this much was spent in that pass */
	uint64_t pass_ns;
};

enum segment_task { TASK_NONE, TASK_LOOK, TASK_READ };

struct segment {
	/* Set by the scout. */
	struct file_key key;
	int fd;
	char *path;
	struct owner owner; /* the loop completes the job's names, under the lock */
	const char *live_scheduler; /* static, where the process was alive: it begins a job */
	struct library_user *user;

	/* Under the lock. */
	bool admitted;
	bool wanted; /* by the filters */
	enum segment_task asked;
	bool busy;

	/* The gatherer's. It changes "stream" under the lock of the streams. */
	struct dump *stream; /* the last sound reading, or NULL */
	uint64_t stream_bytes;
	uint64_t stream_messages;
	bool stream_marked; /* as damaged */
	bool damage_counted;
	struct segment_progress progress;
	uint32_t used_bytes; /* at the last look */
	bool growing;
	uint64_t look_due_ns; /* 0 until the first is over */
	uint64_t ended_ns; /* the stream is final */
	bool undelivered; /* somebody else waits for the file */
	bool in_writer;
	struct bundle *bundle;
};

typedef VECTOR(struct segment *) segment_list;

struct library_settings {
	char host[128];
	char cluster[256];
	uint64_t checkpoint_interval_ns;
	uint64_t keep_ns;
	uint64_t max_segment_bytes;
};

struct library {
	char directory[PATH_MAX];
	char boot_id[40];
	struct writer *writer;
	int wake_fd;
	int watch_lock_fd;
	int notes_fd;
	int scout_fd; /* an eventfd */
	struct scout *scout;
	pthread_t scout_thread;
	pthread_t gatherer_thread;
	bool abandoned; /* a thread hangs, so nothing may be freed */

	/* Never held during a system call that can block, or for work that grows with a segment. */
	pthread_mutex_t lock;
	pthread_cond_t work;
	pthread_cond_t done;
	bool stopping;
	bool work_waits;
	struct library_settings settings;
	struct map segments; /* struct segment_entry */
	struct map users; /* struct user_entry */
	segment_list arrivals; /* for the loop */
	segment_list admissions; /* for the gatherer */
	bool crowded; /* a segment was left waiting */

	pthread_mutex_t streams_lock;
	segment_list gathered; /* only the gatherer changes it */

	/* The gatherer's. */
	struct library_settings gatherer_settings;
	VECTOR(struct bundle *) bundles;
	uint64_t stream_bytes;

	/* For the status. */
	_Atomic uint64_t finished_count;
	_Atomic uint64_t damaged_count;
	_Atomic uint64_t unverified_count;
	_Atomic uint64_t refused_count;
	_Atomic uint64_t waiting_count;
};

struct segment_entry {
	struct file_key key;
	struct segment *segment;
};

struct user_entry {
	uint64_t key;
	struct library_user *user;
};

static inline struct file_key file_key_of(const struct stat *file)
{
	return (struct file_key){ file->st_dev, file->st_ino };
}

/* library.c */

/* 0, -EEXIST if the file is held already, or -ENOSPC if it must wait for its turn. */
int library_check_room(struct library *library, const struct stat *file);

/* A segment that owns @fd, and counts against the bounds; or NULL. */
struct segment *segment_new(struct library *library, int fd, const struct stat *file,
			    const char *path);

/* Hand a segment whose owner is set on to the loop, or else free it. */
void segment_announce(struct library *library, struct segment *segment);
void segment_free(struct library *library, struct segment *segment);

/* library_directory.c */
int directory_claim(struct library *library, struct error *error);

/* Unlink @path, if it still is the file of @key. */
void directory_remove(const char *path, struct file_key key);

/* library_scout.c */
int scout_open(struct library *library, struct error *error);
void *scout_run(void *context); /* the library */
void scout_close(struct library *library);

/* library_owner.c */

/* Each sets the owner from the kernel, if it can. Files that somebody maps are found soonest. */
void owner_find_by_mapping(struct segment *segment);
void owners_find_by_lock(const segment_list *segments);

/* Name a job for a segment whose writer is unknown, which cannot be taken for any other job. */
void owner_assume(struct segment *segment);

/* The job of @owner, pointing into it. @alias is room for its list of aliases. */
Vernier__Job owner_job(struct owner *owner, char **alias);

/* library_notes.c: what a daemon leaves beside the segments, for itself and its successor. */
struct note {
	uint64_t format;
	struct file_key key;
	uint64_t gathered_utc_ns; /* 0 until its last stream is in the spool */
	struct owner owner;
	char path[PATH_MAX];
};

void note_write(const struct library *library, const struct segment *segment, bool gathered);
bool note_read(const struct library *library, const struct stat *file, const char *path,
	       struct note *note);
void note_remove(const struct library *library, struct file_key key);

/* Remove the gathered segments that have waited for @keep_ns, and notes whose file has gone. */
void notes_sweep(struct library *library, uint64_t keep_ns);

/* library_gather.c */
void *gatherer_run(void *context); /* the library */

/* Remove the file, or leave it for whoever waits for its dump, and free the segment. */
void gatherer_retire(struct library *library, struct segment *segment);

/* library_stream.c */

/* Read the segment. Sets ended_ns if its writer has gone. */
void stream_update(struct library *library, struct segment *segment);

/* Say in a running stream that the daemon stops here. */
void stream_interrupt(struct library *library, struct segment *segment);
void stream_drop(struct library *library, struct segment *segment);

/* library_bundles.c */
bool bundle_join(struct library *library, struct segment *segment);
void bundle_leave(struct segment *segment);

/* Write the checkpoints and the final streams that are due, and retire what is stored. */
void bundles_tick(struct library *library, uint64_t now_ns);

/* Hand every stream to the writer, as final. */
void bundles_flush(struct library *library);
void bundles_free(struct library *library);

#endif
