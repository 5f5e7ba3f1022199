// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/attribute.h"
#include "daemon/attach_mpi_threads.h"

/* A call younger than this is not worth an interrupt. */
#define MIN_AGE_NS (500 * NS_PER_MS)
/* A sample may fall in code that has no unwind table, or the thread may not get to run. */
#define SAMPLES_PER_LOOK 6
#define MAX_FAILED_LOOKS 3
/* After that many, a thread is disturbed less often. */
#define RETRY_NS (10 * NS_PER_SECOND)
#define LOOK_BUDGET_NS (5 * NS_PER_SECOND)

/* A thread that was seen outside every call cannot enter one without a probe's seeing it. */
struct watched_thread {
	uint32_t tid;
	uint64_t entered_ns; /* of its last call, as of the last look */
	bool outside;
	unsigned int failed_looks;
	uint64_t looked_ns;
	struct mpi_wait *wait; /* or NULL */
};

struct mpi_watch {
	const struct mpi_object *object;
	const struct attach_probes *target;
	int process_fd;

	bool has_library; /* whether or not it could be probed */
	bool probed;
	uint64_t placing_ns; /* an older entry was into a library that has gone since */
	uint64_t since_ns;
	uint64_t progress_ns;
	struct error failure;
	struct mpi_library library;
	struct mpi_layout layout;
	struct mpi_probes probes;
	VECTOR(struct watched_thread) threads;
};

/* What lasts for one look. */
struct look {
	struct mpi_watch *watch;
	int memory;
	uint64_t start_ns;
	struct unwinder unwinder;
	struct stack *stack;
};

struct mpi_watch *mpi_watch_new(const struct mpi_object *object, const struct attach_probes *target,
				int process_fd)
{
	struct mpi_watch *watch = calloc(1, sizeof(*watch));

	if (watch) {
		watch->object = object;
		watch->target = target;
		watch->process_fd = process_fd;
	}
	return watch;
}

static void threads_forget(struct mpi_watch *watch)
{
	vector_for_each(thread, &watch->threads)
		free(thread->wait);
	vector_free(&watch->threads);
}

static void probes_drop(struct mpi_watch *watch)
{
	mpi_probes_remove(&watch->probes);
	mpi_object_forget(watch->object, watch->target->serial);
	threads_forget(watch);
	watch->probed = false;
}

void mpi_watch_free(struct mpi_watch *watch)
{
	if (watch)
		probes_drop(watch);
	free(watch);
}

void mpi_report_free(struct mpi_report *report)
{
	if (report)
		vector_free(&report->waits);
	free(report);
}

static int layout_update(struct mpi_watch *watch, int memory)
{
	int status;

	mpi_layout_calibrate(&watch->layout, &watch->library, memory);
	watch->layout.serial = watch->target->serial;
	status = mpi_object_set_layout(watch->object, &watch->layout);
	return status ? error_system(&watch->failure, status, "cannot note its MPI's layout") : 0;
}

static int probes_place(struct mpi_watch *watch, int memory)
{
	if (!watch->object->skeleton)
		return error_set(&watch->failure, -EOPNOTSUPP, "%s", watch->object->failure.text);
	watch->placing_ns = clock_ns(CLOCK_MONOTONIC);
	return layout_update(watch, memory) ?:
		       mpi_probes_place(&watch->probes, watch->object, watch->target,
					&watch->library, &watch->failure);
}

/* A failure is final, but for a file that went away meanwhile. */
static void library_probe(struct mpi_watch *watch, const struct attach_code *code, int memory)
{
	struct error error;
	int status = mpi_library_find(&watch->library, code, &error);

	if (status == -ENOENT)
		return;
	watch->has_library = true;
	if (status) {
		watch->failure = error;
	} else if (probes_place(watch, memory)) {
		probes_drop(watch);
	} else {
		watch->probed = true;
		watch->since_ns = watch->progress_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

/* An exec, or a library that was unloaded, leaves the probes with the wrong addresses. */
static void library_follow(struct mpi_watch *watch, const struct attach_code *code, int memory)
{
	if (watch->probed && !mpi_library_is_mapped(&watch->library, code))
		probes_drop(watch);
	if (watch->probed && !(watch->layout.type_size_offset && watch->layout.groups_offset))
		layout_update(watch, memory);
	else if (!watch->probed && !watch->failure.text[0])
		library_probe(watch, code, memory);
}

/* Its peers are read once, unless they are those of requests, which complete one by one. */
static void wait_update(struct watched_thread *watched, const struct mpi_scene *scene,
			const struct mpi_wait *found, size_t frame)
{
	struct mpi_wait *wait = watched->wait;
	bool same = wait && wait->call == found->call &&
		    wait->stack_pointer == found->stack_pointer;

	if (!wait)
		wait = watched->wait = calloc(1, sizeof(*wait));
	if (!wait)
		return;
	if (!same) {
		wait->tid = watched->tid;
		wait->call = found->call;
		wait->stack_pointer = found->stack_pointer;
		wait->since_ns = found->since_ns;
	}
	if (!same || !wait->members.count || mpi_function(wait->call)->call.requests)
		mpi_wait_describe(wait, scene, frame);
}

/* Returns whether the sample told where the thread is. */
static bool thread_sample(struct look *look, struct watched_thread *watched,
			  struct mpi_thread *thread)
{
	struct mpi_watch *watch = look->watch;
	struct mpi_scene scene = { &watch->library, &watch->layout, look->memory, look->stack,
				   NULL };
	struct mpi_wait found;
	size_t frame;
	bool whole;

	if (!mpi_thread_sample(watch->object, look->memory, thread, look->stack))
		return false;
	if (watched->entered_ns)
		scene.entry = &thread->entry;
	whole = stack_unwind(look->stack, &look->unwinder);
	if (!mpi_wait_find(&found, &scene, &frame)) {
		watched->outside = whole;
		return whole;
	}
	found.since_ns = watched->entered_ns ?: watch->since_ns;
	wait_update(watched, &scene, &found, frame);
	return true;
}

static uint64_t thread_entered_ns(const struct mpi_watch *watch, const struct mpi_thread *thread)
{
	const struct mpi_entry *entry = &thread->entry;

	if (entry->serial != watch->target->serial || entry->time_ns < watch->placing_ns)
		return 0;
	return entry->time_ns;
}

static void thread_examine(struct look *look, struct watched_thread *watched,
			   struct mpi_thread *thread)
{
	struct mpi_watch *watch = look->watch;
	uint64_t entered_ns = thread_entered_ns(watch, thread);
	bool told = false;

	watch->progress_ns = max_u64(watch->progress_ns, entered_ns);
	if (entered_ns != watched->entered_ns) {
		free(watched->wait);
		*watched = (struct watched_thread){ .tid = thread->tid, .entered_ns = entered_ns };
	}
	if (watched->outside || (entered_ns && look->start_ns < entered_ns + MIN_AGE_NS) ||
	    (watched->failed_looks >= MAX_FAILED_LOOKS &&
	     look->start_ns < watched->looked_ns + RETRY_NS) ||
	    clock_ns(CLOCK_MONOTONIC) > look->start_ns + LOOK_BUDGET_NS)
		return;
	for (int tries = SAMPLES_PER_LOOK;
	     tries && !told && thread_entered_ns(watch, thread) == entered_ns; tries--)
		told = thread_sample(look, watched, thread);
	watched->looked_ns = look->start_ns;
	watched->failed_looks = told ? 0 : watched->failed_looks + 1;
	if (watched->outside || watched->failed_looks >= MAX_FAILED_LOOKS) {
		free(watched->wait);
		watched->wait = NULL;
	}
}

/* Take what is known of @tid out of the watch. */
static struct watched_thread thread_take(struct mpi_watch *watch, uint32_t tid)
{
	for (size_t i = 0; i < watch->threads.count; i++) {
		struct watched_thread watched = watch->threads.items[i];

		if (watched.tid == tid) {
			vector_remove(&watch->threads, i);
			return watched;
		}
	}
	return (struct watched_thread){ .tid = tid };
}

static int threads_examine(struct look *look)
{
	struct mpi_watch *watch = look->watch;
	typeof(watch->threads) examined = { 0 };
	mpi_threads threads = { 0 };
	int status = mpi_threads_list(watch->object, watch->target->pid, &threads) ?:
			     vector_reserve(&examined, threads.count);

	for (size_t i = 0; !status && i < threads.count; i++) {
		examined.items[examined.count] = thread_take(watch, threads.items[i].tid);
		thread_examine(look, &examined.items[examined.count++], &threads.items[i]);
	}
	threads_forget(watch);
	watch->threads = examined;
	vector_free(&threads);
	return status;
}

static int threads_look(struct mpi_watch *watch, const struct attach_code *code, int memory)
{
	struct look look = { watch,
			     memory,
			     clock_ns(CLOCK_MONOTONIC),
			     { .code = code },
			     malloc(sizeof(*look.stack)) };
	struct code_mapping *file = attach_code_find(code, watch->library.code.start);
	int status = look.stack ? attach_code_open(code, file, NULL) : -ENOMEM;

	watch->library.code.fd = file->fd;
	if (!status)
		status = threads_examine(&look);
	unwinder_free(&look.unwinder);
	free(look.stack);
	return status;
}

static int wait_compare(const void *left, const void *right)
{
	const struct mpi_wait *a = left, *b = right;

	if (a->since_ns != b->since_ns)
		return a->since_ns < b->since_ns ? -1 : 1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

static struct mpi_report *report_make(const struct mpi_watch *watch, int look_status)
{
	struct mpi_report *report = calloc(1, sizeof(*report));

	if (!report)
		return NULL;
	report->since_ns = watch->since_ns;
	report->progress_ns = watch->probed && !look_status ? watch->progress_ns : 0;
	report->world_rank = watch->layout.world_rank;
	report->world_size = watch->layout.world_size;
	vector_for_each(thread, &watch->threads) {
		if (thread->wait && report->waits.count < MPI_MAX_WAITS)
			vector_push(&report->waits, *thread->wait);
		if (thread->failed_looks >= MAX_FAILED_LOOKS)
			look_status = -ENOEXEC;
	}
	if (report->waits.count)
		qsort(report->waits.items, report->waits.count, sizeof(struct mpi_wait),
		      wait_compare);
	if (watch->failure.text[0])
		attribute_copy(report->problem, sizeof(report->problem), watch->failure.text,
			       strlen(watch->failure.text));
	else if (look_status)
		snprintf(report->problem, sizeof(report->problem),
			 "the stack of a thread cannot be read, so it may be in any call");
	return report;
}

struct mpi_report *mpi_watch_look(struct mpi_watch *watch, const struct attach_code *code)
{
	int memory, status = 0;

	if (!watch->has_library && !mpi_library_suspected(code))
		return NULL;
	memory = openat(watch->process_fd, "mem", O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return NULL;
	library_follow(watch, code, memory);
	if (watch->probed)
		status = threads_look(watch, code, memory);
	close(memory);
	return watch->has_library ? report_make(watch, status) : NULL;
}
