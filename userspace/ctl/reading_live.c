// SPDX-License-Identifier: MIT
#include "ctl/reading_live.h"

#include <errno.h>
#include <sys/stat.h>

#include "analysis/names.h"
#include "ctl/command.h"
#include "segment/place.h"
#include "segment/progress.h"

/* Looks begin this far apart, and then space out: a segment can be large. */
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_SECOND

struct watched_segment {
	struct {
		uint64_t device;
		uint64_t inode;
	} key;
	struct segment_progress progress;
};

struct watch {
	const struct spool_query *query;
	uint64_t patience_ns;
	struct error *error;
	struct map segments;
	struct names live_jobs;
	uint64_t first_look_ns; /* when that had ended; 0 during it */
	bool some_moved; /* since then */
	struct dump *dump; /* NULL until the last look */

	/* Of the latest look, and of the processes that have not moved since the first. */
	bool some_in_call;
	uint64_t wanting_ns; /* the most that one lacks of the patience */
};

static void watch_note(struct watch *watch, const Vernier__Snapshot *snapshot)
{
	const Vernier__Process *process = snapshot->processes[0];
	uint64_t age_ns = snapshot->header->end_ns - process->progress_ns;
	bool moved = watch->first_look_ns && process->progress_ns > watch->first_look_ns;

	watch->some_moved |= moved;
	if (moved || !process->progress_ns)
		return;
	watch->some_in_call |= !!process->call;
	if (age_ns < watch->patience_ns)
		watch->wanting_ns = max_u64(watch->wanting_ns, watch->patience_ns - age_ns);
}

static int watch_take(struct watch *watch, Vernier__Snapshot *snapshot)
{
	Vernier__Header *header = snapshot->header;

	if (!spool_query_matches(watch->query, header))
		return 0;
	if (header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING) {
		names_add(&watch->live_jobs, header->job->id);
		watch_note(watch, snapshot);
	} else if (!watch->dump || !names_find(&watch->live_jobs, header->job->id)) {
		return 0;
	}
	return watch->dump ? dump_add(watch->dump, snapshot, watch->error) : 0;
}

static int watch_read(struct watch *watch, struct segment_progress *progress, int fd,
		      const char *path)
{
	struct segment_copy copy = { 0 };
	Vernier__Snapshot *snapshot = NULL;
	struct arena arena = { 0 };
	int status = segment_copy_read(&copy, fd, path, watch->error);

	copy.found_late = true;
	if (!status && copy.writer_alive) {
		copy.progress = progress;
		if (segment_progress_read(progress, &copy))
			status = error_no_memory(watch->error);
	}
	status = status ?: segment_snapshot(&copy, path, &arena, &snapshot, watch->error);
	status = status ?: watch_take(watch, snapshot);
	arena_free(&arena);
	segment_copy_free(&copy);
	if (!status || status == -ENOMEM)
		return status;
	/* One bad segment must not hide the other ranks. */
	if (watch->dump)
		command_message("warning: %s", watch->error->text);
	return 0;
}

static int watch_visit(void *context, int fd, const char *path)
{
	struct watch *watch = context;
	struct watched_segment *segment;
	struct stat file;

	if (fstat(fd, &file))
		return 0;
	segment = map_insert(&watch->segments, (uint64_t[]){ file.st_dev, file.st_ino }, NULL);
	return segment ? watch_read(watch, &segment->progress, fd, path) :
			 error_no_memory(watch->error);
}

static int watch_look(struct watch *watch)
{
	int status;

	watch->some_in_call = false;
	watch->wanting_ns = 0;
	status = segment_for_each(watch_visit, watch, watch->error);
	watch->first_look_ns = watch->first_look_ns ?: clock_ns(CLOCK_REALTIME);
	return status ?: watch->live_jobs.failed ? error_no_memory(watch->error) : 0;
}

static void pause_for(uint64_t ns)
{
	struct timespec length = { (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };

	nanosleep(&length, NULL);
}

/* The second look tells who moves. More are needed only while a rank might be stalled. */
static int watch_wait(struct watch *watch)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + watch->patience_ns + LONGEST_PAUSE_NS;
	uint64_t pause_ns = FIRST_PAUSE_NS;
	bool told = false;
	int status;

	do {
		if (pause_ns == LONGEST_PAUSE_NS && !told) {
			command_message("some ranks stand still; watching them for %s more",
					value_string(value_duration(watch->wanting_ns)));
			told = true;
		}
		pause_for(pause_ns);
		status = watch_look(watch);
		pause_ns = min_u64(min_u64(2 * pause_ns, LONGEST_PAUSE_NS), watch->wanting_ns);
	} while (!status && (watch->some_in_call || !watch->some_moved) && watch->wanting_ns &&
		 clock_ns(CLOCK_MONOTONIC) < deadline_ns);
	return status;
}

int reading_live(const struct spool_query *query, uint64_t patience_ns, struct dump *dump,
		 struct error *error)
{
	struct watch watch = { .query = query,
			       .patience_ns = patience_ns,
			       .error = error,
			       .segments = MAP_OF(struct watched_segment) };
	int status = watch_look(&watch);
	bool found = watch.live_jobs.texts.count;

	if (!status && found && patience_ns)
		status = watch_wait(&watch);
	watch.dump = dump;
	if (!status && found)
		status = watch_look(&watch);
	map_for_each(struct watched_segment, segment, &watch.segments)
		segment_progress_free(&segment->progress);
	map_free(&watch.segments);
	names_free(&watch.live_jobs);
	return status;
}
