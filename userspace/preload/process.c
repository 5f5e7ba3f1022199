// SPDX-License-Identifier: MIT
/* The life of the watched process's segment: its start, forks, and the exit. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "preload/area.h"
#include "preload/launch.h"
#include "preload/lock.h"
#include "preload/lookup.h"
#include "preload/process_private.h"
#include "preload/recorder_private.h"
#include "preload/signals.h"
#include "segment/place.h"
#include "segment/switch.h"

enum state { STATE_UNSTARTED, STATE_RECORDING, STATE_OFF };

struct segment_header *process_segment;

static struct {
	struct lock lock;
	enum state state;
	pid_t pid;
	bool watched;
	bool kept;
	struct config config;
} process = { .lock = LOCK_INITIALIZER };

static enum state process_state(void)
{
	return __atomic_load_n(&process.state, __ATOMIC_ACQUIRE);
}

bool process_recording(void)
{
	return process_state() == STATE_RECORDING;
}

/* Asked once, so that a process is recorded either throughout or not at all. */
static bool node_disabled(void)
{
	static int answer;
	int known = __atomic_load_n(&answer, __ATOMIC_RELAXED);
	char marker[PATH_MAX];

	if (!known) {
		known = switch_is_off(marker) ? 1 : -1;
		__atomic_store_n(&answer, known, __ATOMIC_RELAXED);
	}
	return known > 0;
}

bool process_disabled(void)
{
	const char *value = getenv("VERNIER_DISABLE");

	return (value && *value && strcmp(value, "0") != 0) || lookup_is_second_copy() ||
	       node_disabled();
}

const struct config *process_config(void)
{
	return &process.config;
}

void process_keep(void)
{
	__atomic_store_n(&process.kept, true, __ATOMIC_RELAXED);
}

/* One write(), so that the lines of many ranks do not mix, and stdio is left to the program. */
void process_warn(const char *format, ...)
{
	char line[1024] = "vernier: ";
	size_t length = strlen(line);
	int saved_errno = errno;
	struct signals_held held;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line + length, sizeof(line) - length - 1, format, arguments);
	va_end(arguments);
	length = strlen(line);
	line[length++] = '\n';
	signals_hold(&held);
	while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
		continue;
	signals_release(&held);
	errno = saved_errno;
}

static void process_forked(void)
{
	process.state = STATE_OFF;
	recorder_forget();
}

/* Early in a boot there is no entropy, and waiting for it would hold up the job. */
static void header_draw_random(struct segment_header *header)
{
	uint64_t words[2] = { map_mix(header->start_ns, header->launch.pid),
			      map_mix(clock_monotonic_ns(), (uintptr_t)header) };

	if (getrandom(header->random, sizeof(header->random), GRND_NONBLOCK) < 0)
		memcpy(header->random, words, sizeof(words));
}

static void header_fill(struct segment_header *header, const struct config *config)
{
	header->magic = SEGMENT_MAGIC;
	header->major = SEGMENT_MAJOR;
	header->minor = SEGMENT_MINOR;
	header->state = SEGMENT_RUNNING;
	header->start_ns = clock_ns(CLOCK_REALTIME);
	header->flags = launch_describe(&header->launch) ? SEGMENT_RANK_KNOWN : 0;
	header->timing = config->timing;
	header->dimensions = config->dimensions;
	header->size_buckets = config->size_buckets;
	header->time_buckets = config->time_buckets;
	header_draw_random(header);
}

/* Too large for the stack of whichever thread comes first. */
struct beginning {
	struct config config;
	struct segment_header header;
	struct error error;
};

static enum state process_begin(struct beginning *beginning)
{
	if (pthread_atfork(NULL, NULL, process_forked))
		return STATE_OFF;
	process.config = beginning->config;
	process.pid = getpid();
	header_fill(&beginning->header, &process.config);
	process_segment = area_create_segment(&beginning->header, process.config.max_segment_bytes,
					      &process.watched, &beginning->error);
	if (!area_segment_path()[0])
		process_warn("%s; %s", beginning->error.text,
			     process_segment ? "the counts will be lost if this process is killed" :
					       "this process is not recorded");
	if (!process_segment)
		return STATE_OFF;
	clock_calibrate();
	return STATE_RECORDING;
}

static void process_try_start(void)
{
	struct beginning *beginning = process_disabled() ? NULL : calloc(1, sizeof(*beginning));
	bool first;

	/* Not under the lock: this takes the dynamic linker's, under which constructors call us. */
	if (beginning)
		launch_read_config(&beginning->config);
	lock_take(&process.lock);
	first = process.state == STATE_UNSTARTED;
	if (first)
		__atomic_store_n(&process.state, beginning ? process_begin(beginning) : STATE_OFF,
				 __ATOMIC_RELEASE);
	lock_release(&process.lock);
	free(beginning);
	if (first && process_recording())
		process_describe(process.watched);
}

bool process_start(void)
{
	if (process_state() == STATE_UNSTARTED) {
		int saved_errno = errno;

		process_try_start();
		errno = saved_errno;
	}
	return process_recording();
}

static bool daemon_still_watches(void)
{
	char *directory = process.watched ? strdup(area_segment_path()) : NULL;
	bool watched;

	if (!directory)
		return false;
	*strrchr(directory, '/') = '\0';
	watched = segment_directory_watched(directory);
	free(directory);
	return watched;
}

/* Returns whether the segment is of no more use to anyone. */
static bool process_deliver(void)
{
	bool watched = daemon_still_watches(), delivered;
	struct segment_copy copy;

	if (area_copy_segment(&copy)) {
		process_warn(
			"no memory to write the dump; run \"vernierctl collect\" on this host");
		return false;
	}
	delivered = launch_deliver(&copy);
	if (delivered)
		__atomic_store_n(&process_segment->state, SEGMENT_DELIVERED, __ATOMIC_RELEASE);
	else if (process.watched && !watched && !segment_output(&copy))
		process_warn(
			"vernierd has gone; the counts wait in %s for it, or for \"vernierctl collect\"",
			area_segment_path());
	free(copy.data);
	return delivered && !watched;
}

/* Returns whether the segment is worth a dump. */
static bool process_close(void)
{
	bool kept = __atomic_load_n(&process.kept, __ATOMIC_RELAXED);

	process_segment->end_ns = clock_ns(CLOCK_REALTIME);
	__atomic_store_n(&process_segment->state, SEGMENT_EXITED, __ATOMIC_RELEASE);
	if (!kept)
		unlink(area_segment_path());
	return kept;
}

static void process_end(int status, void *unused)
{
	if (process.pid == getpid() && process_close() && process_deliver())
		unlink(area_segment_path());
}

static bool process_awaits_finalize(void)
{
	uint32_t flags = __atomic_load_n(&process_segment->flags, __ATOMIC_ACQUIRE);

	return flags & SEGMENT_INITIALIZED && !(flags & SEGMENT_FINALIZED);
}

/*
 * Other threads may run on, so this takes none of the library's locks. In a signal handler it
 * allocates nothing either. A preloaded library is the first to be destructed, and another's
 * destructor may yet send and finalize: a function that is registered now runs after them all.
 */
__attribute__((destructor(101))) static void process_exit(void)
{
	if (!process_recording() || process.pid != getpid())
		return;
	if (signals_in_handler()) {
		if (process_close() && !process.watched && area_segment_path()[0])
			process_warn("exit() came from a signal handler; the counts stay on this "
				     "host for \"vernierctl collect\"");
	} else if (!process_awaits_finalize() || on_exit(process_end, NULL)) {
		process_end(0, NULL);
	}
}
