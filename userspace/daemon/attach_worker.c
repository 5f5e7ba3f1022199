// SPDX-License-Identifier: MIT
#include "daemon/attach_worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/attach_scout.h"
#include "daemon/log.h"
#include "core/thread.h"

#define MAX_WAITING_NOTICES 16384
#define LOOK_INTERVAL_NS NS_PER_SECOND

struct attach_worker {
	pthread_t thread;
	struct attach_object *object;
	int wake_fd;

	/* The thread's own. */
	struct attach_probes probes;
	int process_fd;
	bool has_library; /* the process was seen with a libibverbs mapped */
	bool may_use_mpi;
	struct mpi_watch *mpi;
	uint64_t next_look_ns;
	bool warned;
	int status;
	struct error error;

	pthread_mutex_t lock; /* of the rest */
	pthread_cond_t changed;
	enum worker_state state;
	bool stopping;
	bool relisting;
	attach_notices notices;
	attach_findings findings;
	struct mpi_report *report;
};

static int finding_add(struct attach_worker *worker, enum finding_kind kind,
		       const struct attach_notice *notice, uint64_t since_ns)
{
	struct attach_finding finding = { kind, since_ns, *notice };
	int status;

	pthread_mutex_lock(&worker->lock);
	status = vector_push(&worker->findings, finding);
	pthread_mutex_unlock(&worker->lock);
	return status ? error_no_memory(&worker->error) : 0;
}

/* Goes on after a failure, and returns the last. */
static int notices_inspect(struct attach_worker *worker, const struct attach_code *code,
			   const attach_notices *notices)
{
	int failure = 0;

	for (size_t i = 0; i < notices->count; i++) {
		const struct attach_notice *notice = &notices->items[i];
		uint64_t since_ns;
		int status = attach_probes_add_provider(&worker->probes, code, &notice->functions,
							&since_ns, &worker->error);
		enum finding_kind kind = status ? FINDING_UNPROBED : FINDING_PROBED;

		if (attach_code_may_bypass(code, notice->functions.post_send))
			since_ns = UINT64_MAX;
		failure = finding_add(worker, kind, notice, since_ns) ?: status ?: failure;
	}
	return failure;
}

static int notices_probe(struct attach_worker *worker, const attach_notices *notices)
{
	struct attach_code code;
	int status = attach_code_read(&code, worker->process_fd, &worker->error);

	/* What a process that has ended did last is as well or as badly seen as it was. */
	if (!status && code.mappings.count)
		status = notices_inspect(worker, &code, notices);
	attach_code_free(&code);
	return status;
}

/* The daemon learns of each queue pair before a probe can report a message of it. */
static int queue_pairs_probe(struct attach_worker *worker, size_t *count)
{
	struct attach_notice owner = { .record.kind = RECORD_CONTEXT };
	attach_notices notices = { 0 };
	int status = attach_object_list(worker->object, worker->probes.pid, worker->process_fd,
					&owner.owner, &notices, &worker->error);

	if (!status)
		status = finding_add(worker, FINDING_LISTED, &owner, 0);
	for (size_t i = 0; !status && i < notices.count; i++)
		status = finding_add(worker, FINDING_LISTED, &notices.items[i], 0);
	if (!status && notices.count)
		status = notices_probe(worker, &notices);
	*count = notices.count;
	vector_free(&notices);
	return status;
}

/* Python packages bring copies named like libibverbs-1a2b3c4d.so.1. */
static bool is_library(const char *name)
{
	size_t length = strlen("libibverbs");

	return !strncmp(name, "libibverbs", length) && (name[length] == '.' || name[length] == '-');
}

/* Free @code afterwards, whatever this returns. */
static int code_read(struct attach_worker *worker, struct attach_code *code)
{
	int status = attach_code_read(code, worker->process_fd, &worker->error);

	if (status)
		return status;
	if (!code->mappings.count)
		return error_set(&worker->error, -ESRCH,
				 "it is a kernel thread, or its main thread has ended");
	if (attach_code_counts_itself(code))
		return error_set(&worker->error, -EEXIST,
				 "it has libvernier loaded, which counts its calls already");
	worker->may_use_mpi = mpi_library_suspected(code);
	return 0;
}

static int mpi_look(struct attach_worker *worker)
{
	struct attach_code code;
	int status = code_read(worker, &code);
	struct mpi_report *report = status ? NULL : mpi_watch_look(worker->mpi, &code);

	attach_code_free(&code);
	worker->next_look_ns = clock_ns(CLOCK_MONOTONIC) + LOOK_INTERVAL_NS;
	if (!report)
		return status;
	pthread_mutex_lock(&worker->lock);
	mpi_report_free(worker->report);
	worker->report = report;
	pthread_mutex_unlock(&worker->lock);
	return 0;
}

static int libraries_probe(struct attach_worker *worker)
{
	struct attach_code code;
	int status = code_read(worker, &code);

	vector_for_each(mapping, &code.mappings) {
		if (status || !is_library(mapping->name))
			continue;
		worker->has_library = true;
		status = attach_probes_add_library(&worker->probes, &code, mapping, &worker->error);
	}
	attach_code_free(&code);
	return status;
}

/*
 * From Linux 6.11 a return probe on x86-64 makes a system call of its own, for which
 * a seccomp filter may kill the process. 6.12.14 and 6.13.3 exempt that call.
 * No process is safe there: any of its threads may install a filter at any time.
 */
static bool kernel_filters_return_probes(void)
{
	struct utsname kernel;
	unsigned long minor, patch;
	char *rest;

	if (uname(&kernel) || strcmp(kernel.machine, "x86_64") != 0 ||
	    strncmp(kernel.release, "6.", 2) != 0)
		return false;
	minor = strtoul(kernel.release + 2, &rest, 10);
	patch = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
	return minor == 11 || (minor == 12 && patch < 14) || (minor == 13 && patch < 3);
}

/* Libraries come before the listing, so that a new queue pair is seen by one or the other. */
static int process_probe(struct attach_worker *worker)
{
	size_t count;
	int status;

	if (kernel_filters_return_probes())
		return error_set(&worker->error, -EOPNOTSUPP,
				 "on this kernel a seccomp filter could kill it when a probe "
				 "fires; use Linux 6.12.14, 6.13.3 or later");
	status = libraries_probe(worker) ?: queue_pairs_probe(worker, &count);
	if (status || count)
		return status;

	/* With a library of its own the process is followed all the same, only later. */
	status = attach_scout(&worker->probes, &worker->error);
	if (status && !worker->has_library && !worker->may_use_mpi)
		return error_prefix(&worker->error, status,
				    "it has loaded neither libibverbs nor an MPI");
	return libraries_probe(worker) ?: queue_pairs_probe(worker, &count);
}

static int process_follow(struct attach_worker *worker, const attach_notices *notices, bool relist)
{
	size_t count = worker->probes.placed.count;
	int status = worker->has_library ? 0 : libraries_probe(worker);

	/* A library that was not the node's has gone unprobed until now. */
	if (!status && (relist || worker->probes.placed.count > count))
		status = queue_pairs_probe(worker, &count);
	return (notices->count ? notices_probe(worker, notices) : 0) ?: status;
}

static void state_set(struct attach_worker *worker, enum worker_state state)
{
	pthread_mutex_lock(&worker->lock);
	worker->state = state;
	pthread_mutex_unlock(&worker->lock);
	eventfd_write(worker->wake_fd, 1);
}

/* Returns false when it is time to stop. */
static bool work_wait(struct attach_worker *worker, attach_notices *notices, bool *relist)
{
	struct timespec next_look = { (time_t)(worker->next_look_ns / NS_PER_SECOND),
				      (long)(worker->next_look_ns % NS_PER_SECOND) };
	bool stopping;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping && !worker->relisting && !worker->notices.count)
		if (pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC,
					   &next_look))
			break;
	stopping = worker->stopping;
	*relist = worker->relisting;
	*notices = worker->notices;
	worker->relisting = false;
	worker->notices = (attach_notices){ 0 };
	pthread_mutex_unlock(&worker->lock);
	return !stopping;
}

static void process_watch(struct attach_worker *worker)
{
	attach_notices notices;
	bool relist;

	state_set(worker, WORKER_WATCHING);
	while (work_wait(worker, &notices, &relist)) {
		bool had_library = worker->has_library;
		int status = process_follow(worker, &notices, relist);

		if (status != -EEXIST && clock_ns(CLOCK_MONOTONIC) >= worker->next_look_ns)
			status = mpi_look(worker) ?: status;
		if (status == -EEXIST) {
			log_warning("attach: letting go of process %u: %s", worker->probes.pid,
				    worker->error.text);
			break;
		}
		if (status && status != -ESRCH && !worker->warned) {
			log_warning("attach: not all of process %u is seen: %s", worker->probes.pid,
				    worker->error.text);
			worker->warned = true;
		}
		if (notices.count || relist || worker->has_library != had_library)
			eventfd_write(worker->wake_fd, 1);
		vector_free(&notices);
	}
	vector_free(&notices);
}

static void *worker_run(void *argument)
{
	struct attach_worker *worker = argument;

	worker->mpi = mpi_watch_new(&worker->object->mpi, &worker->probes, worker->process_fd);
	worker->status = worker->mpi ? process_probe(worker) ?: mpi_look(worker) :
				       error_no_memory(&worker->error);
	if (!worker->status)
		process_watch(worker);
	mpi_watch_free(worker->mpi);
	attach_probes_remove(&worker->probes);
	state_set(worker, WORKER_ENDED);
	return NULL;
}

int attach_worker_start(struct attach_object *object, uint32_t pid, int pid_fd, uint32_t serial,
			int wake_fd, struct attach_worker **started, struct error *error)
{
	struct attach_worker *worker = malloc(sizeof(*worker));
	char path[32];
	int status;

	if (!worker)
		return error_no_memory(error);
	snprintf(path, sizeof(path), "/proc/%u", pid);
	*worker = (struct attach_worker){
		.object = object,
		.wake_fd = wake_fd,
		.probes = { .object = object, .pid = pid, .pid_fd = pid_fd, .serial = serial },
		.process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	status = worker->process_fd < 0 ? -errno :
					  thread_start(&worker->thread, worker_run, worker);
	if (!status) {
		*started = worker;
		return 0;
	}
	if (worker->process_fd >= 0)
		close(worker->process_fd);
	free(worker);
	return error_system(error, status, "cannot begin to read %s", path);
}

int attach_worker_inspect(struct attach_worker *worker, const struct attach_notice *notice)
{
	int status = -ENOBUFS;

	pthread_mutex_lock(&worker->lock);
	if (worker->notices.count < MAX_WAITING_NOTICES)
		status = vector_push(&worker->notices, *notice);
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	return status;
}

static void flag_raise(struct attach_worker *worker, bool *flag)
{
	pthread_mutex_lock(&worker->lock);
	*flag = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
}

void attach_worker_relist(struct attach_worker *worker)
{
	flag_raise(worker, &worker->relisting);
}

void attach_worker_stop(struct attach_worker *worker)
{
	flag_raise(worker, &worker->stopping);
}

enum worker_state attach_worker_collect(struct attach_worker *worker, attach_findings *findings)
{
	enum worker_state state;

	pthread_mutex_lock(&worker->lock);
	*findings = worker->findings;
	worker->findings = (attach_findings){ 0 };
	state = worker->state;
	pthread_mutex_unlock(&worker->lock);
	return state;
}

struct mpi_report *attach_worker_report(struct attach_worker *worker)
{
	struct mpi_report *report;

	pthread_mutex_lock(&worker->lock);
	report = worker->report;
	worker->report = NULL;
	pthread_mutex_unlock(&worker->lock);
	return report;
}

int attach_worker_finish(struct attach_worker *worker, struct error *error)
{
	int status;

	pthread_join(worker->thread, NULL);
	status = worker->status;
	if (status)
		error_set(error, status, "%s", worker->error.text);
	close(worker->process_fd);
	vector_free(&worker->notices);
	vector_free(&worker->findings);
	mpi_report_free(worker->report);
	free(worker);
	return status;
}
