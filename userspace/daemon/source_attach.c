// SPDX-License-Identifier: MIT
/* The source behind "vernierctl attach": what the daemon asks of it. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/attach_round.h"

/* After the types of its variables. */
#include <attach.skel.h>

static struct attach *attach_of(struct source *source)
{
	return container_of(source, struct attach, source);
}

static struct process *process_by_pid(struct attach *attach, uint32_t pid)
{
	vector_for_each(process, &attach->processes)
		if ((*process)->pid == pid && (!(*process)->exited || (*process)->request))
			return *process;
	return NULL;
}

static void attach_drain(struct source *source)
{
	attach_round_run(attach_of(source));
}

static int process_open(uint32_t pid, struct error *error)
{
	int fd;

	if (pid == (uint32_t)getpid())
		return error_set(error, -EINVAL, "that is vernierd itself");
	if (!pid || pid > INT32_MAX)
		return error_set(error, -ESRCH, "there is no such process");
	fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd >= 0)
		return fd;
	if (errno == ESRCH)
		return error_set(error, -ESRCH, "there is no such process");
	if (errno == EINVAL || errno == ENOENT)
		return error_set(error, -EINVAL, "that is a thread; give the pid of its process");
	return error_system(error, -errno, "cannot open it");
}

static int process_start(struct attach *attach, struct process *process, struct error *error)
{
	int status = attach->ring ? 0 : attach_ring_open(attach, error);

	if (status)
		return status;
	attach_object_add_devices(&attach->object, attach->config, &attach->output.devices);
	attach_traffic_init(&process->traffic, &attach->output);
	status = attach_wakeup_add(attach, process->pid_fd, process->serial) ?:
			 attach_object_admit(&attach->object, process->pid, process->serial);
	status = status ?: mpi_object_admit(&attach->object.mpi, process->serial);
	if (status)
		error_system(error, status, "cannot watch it");
	else
		status = attach_worker_start(&attach->object, process->pid, process->pid_fd,
					     process->serial, attach->wake_fd, &process->worker,
					     error);
	if (status) {
		attach_object_admit(&attach->object, process->pid, 0);
		mpi_object_dismiss(&attach->object.mpi, process->serial);
	}
	return status;
}

static int request_begin(struct process *process, enum request request)
{
	process->request = request;
	process->deadline_ns = clock_ns(CLOCK_MONOTONIC) + REQUEST_TIMEOUT_NS;
	return -EINPROGRESS;
}

static int process_add(struct attach *attach, uint32_t pid, struct error *error)
{
	struct process *process;
	int pid_fd, status;

	if (attach->processes.count >= ATTACH_MAX_PROCESSES)
		return error_set(error, -E2BIG, "%d processes are attached; detach one first",
				 ATTACH_MAX_PROCESSES);
	if (vector_reserve(&attach->processes, attach->processes.count + 1))
		return error_no_memory(error);
	pid_fd = process_open(pid, error);
	if (pid_fd < 0)
		return pid_fd;
	process = malloc(sizeof(*process));
	if (!process) {
		close(pid_fd);
		return error_no_memory(error);
	}
	*process =
		(struct process){ .pid = pid, .serial = ++attach->last_serial, .pid_fd = pid_fd };
	status = process_start(attach, process, error);
	if (status) {
		attach_process_free(process);
		return status;
	}
	attach->processes.items[attach->processes.count++] = process;
	return request_begin(process, REQUEST_ATTACH);
}

static int attach_answer(struct attach *attach, struct process *process, struct error *error)
{
	if (process->exited)
		return error_set(error, -ESRCH, "it has ended");
	if (!process->worker)
		return error_set(error, process->status, "%s", process->error.text);
	if (process->state == WORKER_WATCHING)
		return 0;
	if (clock_ns(CLOCK_MONOTONIC) < process->deadline_ns)
		return -EINPROGRESS;
	attach_process_stop(attach, process);
	return error_set(error, -ETIMEDOUT, "its memory or its files did not answer in %d s",
			 REQUEST_TIMEOUT_S);
}

static int attach_attach(struct source *source, uint32_t pid, struct error *error)
{
	struct attach *attach = attach_of(source);
	struct process *process = process_by_pid(attach, pid);
	int status;

	if (!process) {
		status = process_add(attach, pid, error);
	} else if (process->request == REQUEST_ATTACH) {
		status = attach_answer(attach, process, error);
		if (status != -EINPROGRESS)
			process->request = REQUEST_NONE;
		attach_processes_sweep(attach, clock_ns(CLOCK_MONOTONIC));
	} else if (process->stopped) {
		status = error_set(error, -EBUSY, "its last probes are being removed; try again");
	} else {
		status = error_set(error, -EALREADY, "it is attached already");
	}
	if (!status || status == -EINPROGRESS)
		return status;
	return error_prefix(error, status, "cannot attach to process %u", pid);
}

static int attach_detach(struct source *source, uint32_t pid, struct error *error)
{
	struct attach *attach = attach_of(source);
	struct process *process = process_by_pid(attach, pid);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool removed;

	if (!process)
		return error_set(error, -ESRCH, "process %u is not attached", pid);
	if (process->request == REQUEST_ATTACH)
		return error_set(error, -EBUSY, "process %u is being attached; try again", pid);
	if (process->request == REQUEST_NONE) {
		attach_process_stop(attach, process);
		return request_begin(process, REQUEST_DETACH);
	}
	removed = !process->worker;
	if (!removed && now_ns < process->deadline_ns)
		return -EINPROGRESS;
	process->request = REQUEST_NONE;
	attach_processes_sweep(attach, now_ns);
	return removed ? 0 :
			 error_set(error, -ETIMEDOUT,
				   "process %u is no longer counted, but after %d s its probes are "
				   "still being removed",
				   pid, REQUEST_TIMEOUT_S);
}

static void attach_count(struct source *source, struct source_counts *counts)
{
	const struct attach *attach = attach_of(source);
	const struct attach_output *output = &attach->output;

	*counts = (struct source_counts){
		.messages_made = output->messages_made,
		.messages_dropped = output->dropped_unread + output->dropped_untracked,
		.events_made = output->events_made,
		.events_dropped = output->events_dropped,
	};
	if (attach->ring)
		bpf_counters_add(attach->object.skeleton->maps.ring_counters, counts);
}

/* Apart from the source's other counts, which jobs are charged with as losses of verbs messages. */
static void mpi_describe(const struct attach *attach, struct json_object *status)
{
	const struct mpi_counts *counts = &attach->mpi_counts;
	struct source_counts probes = { 0 };
	uint64_t unreadable = mpi_object_count(&attach->object.mpi, &probes);
	struct json_object *mpi = json_object_new_object();
	const struct {
		const char *key;
		uint64_t count;
	} totals[] = {
		{ "made", probes.messages_made },
		{ "folded", counts->folded },
		{ "filtered", counts->filtered },
		{ "dropped", probes.messages_dropped + counts->unknown_size +
				     counts->unknown_request + counts->untracked },
	};

	for (size_t i = 0; mpi && i < ARRAY_SIZE(totals); i++)
		json_object_object_add(mpi, totals[i].key, json_object_new_uint64(totals[i].count));
	json_object_object_add(status, "mpi_calls", mpi);
	bpf_describe_drops(status, "mpi_ring_full", probes.messages_dropped - unreadable);
	bpf_describe_drops(status, "mpi_unreadable", unreadable);
	bpf_describe_drops(status, "mpi_unknown_size", counts->unknown_size);
	bpf_describe_drops(status, "mpi_unknown_request", counts->unknown_request);
	bpf_describe_drops(status, "mpi_untracked", counts->untracked);
}

static void attach_describe(struct source *source, struct json_object *status)
{
	const struct attach *attach = attach_of(source);
	struct source_counts probes = { 0 };
	uint64_t unreadable = 0;
	int count = 0;

	vector_for_each(process, &attach->processes)
		count += !(*process)->stopped;
	if (attach->ring) {
		unreadable = attach->object.skeleton->bss->messages_unreadable;
		bpf_counters_add(attach->object.skeleton->maps.ring_counters, &probes);
	}
	json_object_object_add(status, "processes", json_object_new_int(count));
	bpf_describe_hook(status, "uprobes", count ? "active" : "off",
			  "verbs and MPI calls of attached processes, on any adapter",
			  count ? NULL : "no process is attached; use \"vernierctl attach PID\"");
	bpf_describe_drops(status, "ring_full", probes.messages_dropped - unreadable);
	bpf_describe_drops(status, "unreadable", unreadable);
	bpf_describe_drops(status, "completion_not_read", attach->output.dropped_unread);
	bpf_describe_drops(status, "untracked", attach->output.dropped_untracked);
	mpi_describe(attach, status);
}

static void sink_ignore_event(void *context, const struct vernier_event *event)
{
}

static void sink_ignore_messages(void *context, const struct vernier_message *messages,
				 size_t count)
{
}

static void attach_free(struct attach *attach)
{
	attach_ring_close(attach);
	vector_free(&attach->processes);
	vector_free(&attach->output.devices);
	if (attach->wake_fd >= 0)
		close(attach->wake_fd);
	if (attach->source.fd >= 0)
		close(attach->source.fd);
	free(attach);
}

static void attach_close(struct source *source)
{
	struct attach *attach = attach_of(source);
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + REQUEST_TIMEOUT_NS;
	struct pollfd news = { .fd = source->fd, .events = POLLIN };

	attach->output.sink = (struct sink){ sink_ignore_event, sink_ignore_messages, NULL };
	vector_for_each(process, &attach->processes) {
		attach_process_stop(attach, *process);
		(*process)->request = REQUEST_NONE;
	}
	for (attach_drain(source); attach->processes.count; attach_drain(source)) {
		/* A worker that is stuck keeps what it uses. Its probes go when the daemon exits. */
		if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return;
		poll(&news, 1, 100);
	}
	attach_free(attach);
}

static int attach_open(const struct config *config, const struct sink *sink, struct source **source,
		       struct error *error)
{
	struct attach *attach;
	int status = attach_object_check(error);

	if (status)
		return status;
	attach = calloc(1, sizeof(*attach));
	if (!attach)
		return error_no_memory(error);
	attach->source = (struct source){ &source_attach_ops, *sink, epoll_create1(EPOLL_CLOEXEC) };
	attach->config = config;
	attach->output.sink = *sink;
	attach->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (attach->source.fd < 0 || attach->wake_fd < 0 ||
	    attach_wakeup_add(attach, attach->wake_fd, 0)) {
		status = error_system(error, -errno, "cannot wait for uprobes");
		attach_free(attach);
		return status;
	}
	mpi_probes_sweep();
	*source = &attach->source;
	return 0;
}

static void attach_join(struct source *source, struct monitor *monitor)
{
	attach_of(source)->monitor = monitor;
}

const struct source_ops source_attach_ops = {
	.name = "attach",
	.open = attach_open,
	.join = attach_join,
	.close = attach_close,
	.drain_messages = attach_drain,
	.count = attach_count,
	.describe = attach_describe,
	.attach = attach_attach,
	.detach = attach_detach,
};
