// SPDX-License-Identifier: MIT
/* The table of segments, and what the daemon's other threads ask of it. */
#include <errno.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/thread.h"
#include "daemon/jobs.h"
#include "daemon/library_parts.h"
#include "daemon/log.h"

#define REFRESH_WAIT_SECONDS 2
#define STOP_WAIT_SECONDS 15

/* Each segment is a descriptor, and half of them are left to the rest of the daemon. */
static size_t segments_bound(void)
{
	struct rlimit files;

	return getrlimit(RLIMIT_NOFILE, &files) ? LIBRARY_MAX_SEGMENTS :
						  min_u64(LIBRARY_MAX_SEGMENTS, files.rlim_cur / 2);
}

int library_check_room(struct library *library, const struct stat *file)
{
	size_t bound = segments_bound();
	struct file_key key = file_key_of(file);
	const struct user_entry *entry;
	uint64_t uid = file->st_uid;
	int status = 0;

	pthread_mutex_lock(&library->lock);
	entry = map_find(&library->users, &uid);
	if (map_find(&library->segments, &key))
		status = -EEXIST;
	else if (library->segments.count >= bound ||
		 (entry && entry->user->segments >= min_u64(LIBRARY_MAX_USER_SEGMENTS, bound / 2)))
		status = -ENOSPC;
	library->crowded |= status == -ENOSPC;
	pthread_mutex_unlock(&library->lock);
	return status;
}

/* With the lock. A user stays known, so that what it has spent is not forgotten. */
static struct library_user *user_get(struct library *library, uint64_t uid)
{
	struct user_entry *entry = map_insert(&library->users, &uid, NULL);

	if (!entry || entry->user)
		return entry ? entry->user : NULL;
	entry->user = calloc(1, sizeof(*entry->user));
	if (!entry->user) {
		map_remove(&library->users, entry);
		return NULL;
	}
	entry->user->uid = (uint32_t)uid;
	return entry->user;
}

struct segment *segment_new(struct library *library, int fd, const struct stat *file,
			    const char *path)
{
	struct segment *segment = calloc(1, sizeof(*segment));
	struct segment_entry *entry = NULL;

	if (!segment)
		return NULL;
	segment->key = file_key_of(file);
	segment->fd = fd;
	segment->path = strdup(path);
	segment->owner.identity.uid = file->st_uid;
	pthread_mutex_lock(&library->lock);
	segment->user = user_get(library, file->st_uid);
	if (segment->path && segment->user)
		entry = map_insert(&library->segments, &segment->key, NULL);
	if (entry) {
		entry->segment = segment;
		segment->user->segments++;
	}
	pthread_mutex_unlock(&library->lock);
	if (entry)
		return segment;
	free(segment->path);
	free(segment);
	return NULL;
}

void segment_free(struct library *library, struct segment *segment)
{
	bool crowded;

	pthread_mutex_lock(&library->lock);
	map_remove(&library->segments, map_find(&library->segments, &segment->key));
	segment->user->segments--;
	crowded = library->crowded;
	library->crowded = false;
	pthread_cond_broadcast(&library->done);
	pthread_mutex_unlock(&library->lock);
	if (crowded)
		eventfd_write(library->scout_fd, 1);
	close(segment->fd);
	dump_free(segment->stream);
	segment_progress_free(&segment->progress);
	free(segment->path);
	free(segment);
}

void segment_announce(struct library *library, struct segment *segment)
{
	int status;

	pthread_mutex_lock(&library->lock);
	status = vector_push(&library->arrivals, segment);
	pthread_mutex_unlock(&library->lock);
	if (status)
		segment_free(library, segment);
	else
		eventfd_write(library->wake_fd, 1);
}

static void settings_take(struct library_settings *settings, const struct config *config)
{
	snprintf(settings->host, sizeof(settings->host), "%s", config->host);
	snprintf(settings->cluster, sizeof(settings->cluster), "%s", config->cluster);
	settings->checkpoint_interval_ns = config->checkpoint_interval_ns;
	settings->keep_ns = config->keep_segments_ns;
	settings->max_segment_bytes = config->max_segment_bytes;
}

static void segment_admit(struct segment *segment, struct monitor *monitor)
{
	struct identity *identity = &segment->owner.identity;
	struct identity living = *identity;
	const struct job *job = NULL;

	living.scheduler = segment->live_scheduler;
	if (living.scheduler)
		job = jobs_begin(monitor, &living);
	/* Not every process knows all the names of its job. */
	if (job) {
		identity->restart = job->restart;
		memcpy(identity->alias, job->alias, sizeof(identity->alias));
		memcpy(identity->job_name, job->name, sizeof(identity->job_name));
	}
	segment->wanted = job ? job->wanted :
				config_wants_job(monitor->config, identity->job, identity->uid);
	segment->admitted = true;
	segment->asked = TASK_READ;
}

void library_admit(struct library *library, struct monitor *monitor)
{
	segment_list *admissions = &library->admissions;

	pthread_mutex_lock(&library->lock);
	settings_take(&library->settings, monitor->config);
	if (library->arrivals.count &&
	    !vector_reserve(admissions, admissions->count + library->arrivals.count)) {
		vector_for_each(segment, &library->arrivals) {
			segment_admit(*segment, monitor);
			admissions->items[admissions->count++] = *segment;
		}
		library->arrivals.count = 0;
		library->work_waits = true;
		pthread_cond_signal(&library->work);
	}
	pthread_mutex_unlock(&library->lock);
}

/* With the lock. */
static bool segment_matches(struct segment *segment, const struct spool_query *query)
{
	Vernier__Header header = VERNIER__HEADER__INIT;
	Vernier__Job job;
	char *alias;

	if (!segment->admitted || !segment->wanted)
		return false;
	job = owner_job(&segment->owner, &alias);
	header.job = &job;
	header.state = VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
	return spool_query_matches(query, &header);
}

static bool refresh_pending(const struct library *library, const struct spool_query *query)
{
	map_for_each(const struct segment_entry, entry, &library->segments)
		if ((entry->segment->asked || entry->segment->busy) &&
		    segment_matches(entry->segment, query))
			return true;
	return false;
}

void library_refresh(struct library *library, const struct spool_query *query, unsigned int flags)
{
	/* A list of jobs needs only to know which processes have ended. */
	enum segment_task task = flags & DUMP_HEADERS_ONLY ? TASK_LOOK : TASK_READ;
	struct timespec deadline;
	int status = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += REFRESH_WAIT_SECONDS;
	pthread_mutex_lock(&library->lock);
	map_for_each(const struct segment_entry, entry, &library->segments) {
		if (entry->segment->asked >= task || !segment_matches(entry->segment, query))
			continue;
		entry->segment->asked = task;
		library->work_waits = true;
	}
	if (library->work_waits)
		pthread_cond_signal(&library->work);
	while (!status && !library->stopping && refresh_pending(library, query))
		status = pthread_cond_clockwait(&library->done, &library->lock, CLOCK_MONOTONIC,
						&deadline);
	pthread_mutex_unlock(&library->lock);
}

static int stream_read(const struct dump *stream, unsigned int flags, struct dump *dump,
		       struct error *error)
{
	Vernier__Snapshot header_alone = VERNIER__SNAPSHOT__INIT;

	if (!(flags & DUMP_HEADERS_ONLY))
		return dump_merge(dump, stream, error);
	header_alone.header = (Vernier__Header *)dump_header(stream, 0);
	return dump_add(dump, &header_alone, error);
}

int library_read(struct library *library, const struct spool_query *query, unsigned int flags,
		 struct dump *dump, struct error *error)
{
	int status = 0;

	pthread_mutex_lock(&library->streams_lock);
	vector_for_each(segment, &library->gathered) {
		const struct dump *stream = (*segment)->stream;

		if (!status && stream && spool_query_matches(query, dump_header(stream, 0)))
			status = stream_read(stream, flags, dump, error);
	}
	pthread_mutex_unlock(&library->streams_lock);
	return status;
}

static void count_describe(struct json_object *counts, const char *name, uint64_t count)
{
	json_object_object_add(counts, name, json_object_new_uint64(count));
}

void library_describe(struct library *library, struct json_object *status)
{
	struct json_object *counts = json_object_new_object();

	json_object_object_add(status, "directory", json_object_new_string(library->directory));
	if (!counts)
		return;
	pthread_mutex_lock(&library->lock);
	count_describe(counts, "watched", library->segments.count);
	pthread_mutex_unlock(&library->lock);
	count_describe(counts, "waiting", library->waiting_count);
	count_describe(counts, "gathered", library->finished_count);
	count_describe(counts, "unverified", library->unverified_count);
	count_describe(counts, "damaged", library->damaged_count);
	count_describe(counts, "refused", library->refused_count);
	json_object_object_add(status, "segments", counts);
}

static void threads_ask_to_stop(struct library *library)
{
	pthread_mutex_lock(&library->lock);
	library->stopping = true;
	pthread_cond_signal(&library->work);
	pthread_cond_broadcast(&library->done);
	pthread_mutex_unlock(&library->lock);
	eventfd_write(library->scout_fd, 1);
}

static int threads_start(struct library *library, struct error *error)
{
	int status = thread_start(&library->gatherer_thread, gatherer_run, library);

	if (!status) {
		status = thread_start(&library->scout_thread, scout_run, library);
		if (status) {
			threads_ask_to_stop(library);
			pthread_join(library->gatherer_thread, NULL);
		}
	}
	return status ? error_system(error, status, "cannot start a thread") : 0;
}

int library_open(const struct monitor *monitor, int wake_fd, struct library **opened,
		 struct error *error)
{
	struct library *library = malloc(sizeof(*library));
	int status;

	if (!library)
		return error_no_memory(error);
	*library = (struct library){
		.writer = monitor->writer,
		.wake_fd = wake_fd,
		.watch_lock_fd = -1,
		.notes_fd = -1,
		.scout_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.done = PTHREAD_COND_INITIALIZER,
		.streams_lock = PTHREAD_MUTEX_INITIALIZER,
		.segments = MAP_OF(struct segment_entry),
		.users = MAP_OF(struct user_entry),
	};
	status = library->scout_fd < 0 ? error_system(error, -errno, "cannot make a descriptor") :
					 0;
	memcpy(library->boot_id, monitor->boot_id, sizeof(library->boot_id));
	settings_take(&library->settings, monitor->config);
	status = status ?: directory_claim(library, error);
	status = status ?: scout_open(library, error);
	status = status ?: threads_start(library, error);
	if (status)
		library_close(library);
	else
		*opened = library;
	return status;
}

void library_stop(struct library *library)
{
	struct timespec deadline;

	/* From here on, new processes do not count on this daemon. */
	close(library->watch_lock_fd);
	library->watch_lock_fd = -1;
	threads_ask_to_stop(library);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += STOP_WAIT_SECONDS;
	library->abandoned = pthread_timedjoin_np(library->gatherer_thread, NULL, &deadline) ||
			     pthread_timedjoin_np(library->scout_thread, NULL, &deadline);
	if (!library->abandoned)
		return;
	log_error("reading the segments hangs; they stay for the next daemon");
	pthread_mutex_lock(&library->streams_lock);
	library->writer = NULL;
	pthread_mutex_unlock(&library->streams_lock);
}

static void descriptor_close(int fd)
{
	if (fd >= 0)
		close(fd);
}

void library_settle(struct library *library, bool stored)
{
	if (library->abandoned)
		return;
	for (size_t i = library->gathered.count; stored && i-- > 0;) {
		struct segment *segment = library->gathered.items[i];

		if (segment->ended_ns && (segment->in_writer || !segment->stream))
			gatherer_retire(library, segment);
	}
	/* The next daemon may start as soon as the socket has gone. */
	descriptor_close(library->notes_fd);
	library->notes_fd = -1;
}

void library_close(struct library *library)
{
	if (library->abandoned)
		return;
	while (library->segments.count)
		segment_free(library,
			     ((struct segment_entry *)map_next(&library->segments, NULL))->segment);
	map_for_each(const struct user_entry, entry, &library->users)
		free(entry->user);
	map_free(&library->users);
	bundles_free(library);
	scout_close(library);
	vector_free(&library->arrivals);
	vector_free(&library->admissions);
	vector_free(&library->gathered);
	descriptor_close(library->watch_lock_fd);
	descriptor_close(library->notes_fd);
	descriptor_close(library->scout_fd);
	free(library);
}
