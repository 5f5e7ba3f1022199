// SPDX-License-Identifier: MIT
/*
 * The thread that reads segments. Twice a second it looks at each: has the writer gone, has a
 * thread moved? It reads a whole segment only while that grows, for a request or a checkpoint,
 * and at the end. Users take turns, and each gets a bounded share of a CPU.
 */
#include <unistd.h>

#include "daemon/library_parts.h"

#define TURN_NS (50 * NS_PER_MS)
/* A user gets a tenth of a CPU, after a burst of two seconds. */
#define SHARE_DIVISOR 10
#define BURST_NS (2 * NS_PER_SECOND)
#define LAST_READING_NS (10 * NS_PER_SECOND)

void gatherer_retire(struct library *library, struct segment *segment)
{
	pthread_mutex_lock(&library->streams_lock);
	for (size_t i = library->gathered.count; i-- > 0;)
		if (library->gathered.items[i] == segment) {
			vector_remove(&library->gathered, i);
			break;
		}
	pthread_mutex_unlock(&library->streams_lock);
	if (segment->undelivered) {
		note_write(library, segment, true);
	} else {
		directory_remove(segment->path, segment->key);
		note_remove(library, segment->key);
	}
	if (segment->stream) {
		library->finished_count++;
		library->unverified_count += !segment->owner.verified;
	}
	stream_drop(library, segment);
	bundle_leave(segment);
	segment_free(library, segment);
}

/* Returns whether it is time to read it all. */
static bool segment_look(struct segment *segment)
{
	bool was_growing = segment->growing;
	uint32_t used_bytes = 0;

	if (!segment_writer_alive(segment->fd))
		return true;
	if (!segment->wanted)
		return false;
	if (pread(segment->fd, &used_bytes, sizeof(used_bytes),
		  offsetof(struct segment_header, used_bytes)) < 0)
		return false;
	/* A new thread takes a new area, and only then puts its record there: so once more. */
	segment->growing = used_bytes != segment->used_bytes;
	segment->used_bytes = used_bytes;
	segment_progress_poll(&segment->progress, segment->fd, clock_ns(CLOCK_REALTIME));
	return segment->growing || was_growing || !segment->stream;
}

/* What is to be done for @segment now. Sets @postponed if that must wait for the next pass. */
static enum segment_task task_take(struct library *library, struct segment *segment, uint64_t pass,
				   bool *postponed)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct library_user *user = segment->user;
	enum segment_task task;

	if (user->pass != pass)
		user->pass_ns = 0;
	user->pass = pass;
	pthread_mutex_lock(&library->lock);
	task = segment->asked ?: now_ns >= segment->look_due_ns ? TASK_LOOK : TASK_NONE;
	if (segment->ended_ns) {
		task = segment->asked = TASK_NONE;
	} else if (library->stopping || user->paid_until_ns > now_ns + BURST_NS * SHARE_DIVISOR) {
		task = TASK_NONE;
	} else if (task && user->pass_ns >= TURN_NS) {
		*postponed = true;
		task = TASK_NONE;
	} else if (task) {
		segment->asked = TASK_NONE;
		segment->busy = true;
	}
	pthread_mutex_unlock(&library->lock);
	return task;
}

static void task_run(struct library *library, struct segment *segment, enum segment_task task)
{
	uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), cost_ns, now_ns;
	struct library_user *user = segment->user;

	if (segment_look(segment) || task == TASK_READ)
		stream_update(library, segment);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
	now_ns = clock_ns(CLOCK_MONOTONIC);
	user->pass_ns += cost_ns;
	user->paid_until_ns = max_u64(user->paid_until_ns, now_ns) + cost_ns * SHARE_DIVISOR;
	/* All on the same ticks, so that the thread wakes seldom. */
	segment->look_due_ns = (now_ns / LIBRARY_TICK_NS + 1) * LIBRARY_TICK_NS;
	pthread_mutex_lock(&library->lock);
	segment->busy = false;
	pthread_mutex_unlock(&library->lock);
}

/* Returns whether work is left. */
static bool gatherer_pass(struct library *library, uint64_t pass)
{
	bool postponed = false;

	vector_for_each(segment, &library->gathered) {
		enum segment_task task = task_take(library, *segment, pass, &postponed);

		if (task)
			task_run(library, *segment, task);
	}
	pthread_mutex_lock(&library->lock);
	pthread_cond_broadcast(&library->done);
	pthread_mutex_unlock(&library->lock);
	return postponed;
}

/* Without memory a segment stays in its directory, for a later scan. */
static void admissions_take(struct library *library, segment_list *admissions)
{
	vector_for_each(segment, admissions) {
		bool taken = bundle_join(library, *segment);

		pthread_mutex_lock(&library->streams_lock);
		taken = taken && !vector_push(&library->gathered, *segment);
		pthread_mutex_unlock(&library->streams_lock);
		if (taken)
			continue;
		bundle_leave(*segment);
		segment_free(library, *segment);
	}
	vector_free(admissions);
}

/* Returns false when the daemon stops. With no segment it sleeps until there is one. */
static bool gatherer_wait(struct library *library, uint64_t until_ns)
{
	const struct timespec until = { (time_t)(until_ns / NS_PER_SECOND),
					(long)(until_ns % NS_PER_SECOND) };
	segment_list admissions;
	int status = 0;
	bool stopping;

	pthread_mutex_lock(&library->lock);
	while (!status && !library->work_waits && !library->stopping)
		status = library->gathered.count ?
				 pthread_cond_clockwait(&library->work, &library->lock,
							CLOCK_MONOTONIC, &until) :
				 pthread_cond_wait(&library->work, &library->lock);
	library->work_waits = false;
	library->gatherer_settings = library->settings;
	admissions = library->admissions;
	library->admissions = (segment_list){ 0 };
	stopping = library->stopping;
	pthread_mutex_unlock(&library->lock);
	admissions_take(library, &admissions);
	return !stopping;
}

/* What there is no time to read stays in its segment, for the next daemon. */
static void gatherer_finish(struct library *library)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + LAST_READING_NS;

	vector_for_each(entry, &library->gathered) {
		struct segment *segment = *entry;
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (!segment->ended_ns && now_ns < deadline_ns)
			stream_update(library, segment);
		if (!segment->ended_ns)
			stream_interrupt(library, segment);
	}
	bundles_flush(library);
}

void *gatherer_run(void *context)
{
	struct library *library = context;
	uint64_t tick_ns = 0, pass = 0;
	bool postponed = false;

	while (gatherer_wait(library, postponed ? 0 : tick_ns)) {
		uint64_t now_ns;

		postponed = gatherer_pass(library, ++pass);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		if (now_ns < tick_ns)
			continue;
		tick_ns = (now_ns / LIBRARY_TICK_NS + 1) * LIBRARY_TICK_NS;
		bundles_tick(library, now_ns);
	}
	gatherer_finish(library);
	return NULL;
}
