// SPDX-License-Identifier: MIT
#include "daemon/attach_round.h"

#include <attach.skel.h>
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

/* By edge: a ring is readable with one message in it, and an ended process for ever. */
int attach_wakeup_add(struct attach *attach, int fd, uint32_t serial)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET, .data.u32 = serial };

	return epoll_ctl(attach->source.fd, EPOLL_CTL_ADD, fd, &interest) ? -errno : 0;
}

static int serial_compare(const void *key, const void *item)
{
	uint32_t serial = *(const uint32_t *)key;
	const struct process *process = *(struct process *const *)item;

	return (serial > process->serial) - (serial < process->serial);
}

static struct process *process_by_serial(const struct attach *attach, uint32_t serial)
{
	struct process **found = attach->processes.count ? bsearch(&serial, attach->processes.items,
								   attach->processes.count,
								   sizeof(void *), serial_compare) :
							   NULL;

	return found ? *found : NULL;
}

static enum worker_state findings_collect(struct process *process)
{
	attach_findings findings;
	enum worker_state state = attach_worker_collect(process->worker, &findings);

	for (size_t i = 0; !process->stopped && i < findings.count; i++)
		attach_traffic_finding(&process->traffic, &findings.items[i]);
	vector_free(&findings);
	return state;
}

static void notice_handle(struct process *process, const struct attach_notice *notice)
{
	if (attach_traffic_notice(&process->traffic, notice) &&
	    attach_worker_inspect(process->worker, notice)) {
		struct attach_finding failure = { .kind = FINDING_UNPROBED, .notice = *notice };

		attach_traffic_finding(&process->traffic, &failure);
	}
}

/* The worker names the owner before it places an MPI probe. */
static void mpi_begin(struct attach *attach, struct process *process)
{
	if (process->mpi != MPI_UNSEEN || process->stopped)
		return;
	findings_collect(process);
	job_mpi_begin(attach->monitor, process->serial, &process->traffic.owner);
	process->mpi = MPI_IN_JOB;
}

static void mpi_losses_collect(struct attach *attach, const struct process *process)
{
	uint64_t lost = 0;

	if (process->mpi != MPI_IN_JOB)
		return;
	mpi_object_losses(&attach->object.mpi, process->serial, &lost);
	job_mpi_losses(attach->monitor, process->serial, lost);
}

static void mpi_collect(struct attach *attach, struct process *process)
{
	struct mpi_report *report = process->stopped ? NULL : attach_worker_report(process->worker);

	if (report) {
		mpi_begin(attach, process);
		job_mpi_report(attach->monitor, process->serial, report);
	}
	mpi_losses_collect(attach, process);
}

static void mpi_end(struct attach *attach, struct process *process)
{
	if (process->mpi == MPI_IN_JOB)
		job_mpi_end(attach->monitor, process->serial, process->exited);
	process->mpi = MPI_ENDED;
}

_Static_assert(offsetof(struct mpi_record, serial) == offsetof(struct attach_record, serial) &&
		       sizeof(struct mpi_record) < sizeof(struct attach_record),
	       "records are told apart by size, and all have the serial in one place");

static int record_handle(void *context, void *data, size_t size)
{
	struct attach *attach = context;
	const struct attach_record *record = data;
	struct process *process = process_by_serial(attach, record->serial);

	if (size == sizeof(struct mpi_record)) {
		if (process)
			mpi_begin(attach, process);
		job_mpi_record(attach->monitor, data, &attach->mpi_counts);
	} else if (!process || !process->worker || (process->exited && process->stopped)) {
		attach->output.dropped_untracked += attach_record_messages(record);
	} else {
		/* The worker may have listed it since this round began. */
		if (!attach_traffic_knows(&process->traffic, record))
			findings_collect(process);
		if (size == sizeof(struct attach_notice))
			notice_handle(process, data);
		else
			attach_traffic_record(&process->traffic, record);
	}
	return --attach->ring_budget ? 0 : -EAGAIN;
}

/* A ring's worth of records covers all that was in it, however fast more come. */
static void ring_drain(struct attach *attach)
{
	attach->ring_budget = bpf_map__max_entries(attach->object.skeleton->maps.records) /
			      sizeof(struct mpi_record);
	ring_buffer__consume(attach->ring);
}

void attach_process_stop(struct attach *attach, struct process *process)
{
	if (process->stopped)
		return;
	process->stopped = true;
	attach_object_admit(&attach->object, process->pid, 0);
	mpi_losses_collect(attach, process);
	mpi_object_dismiss(&attach->object.mpi, process->serial);
	attach_worker_stop(process->worker);
}

/* Call after a drain that began when @process had its present state. */
static void process_settle(struct attach *attach, struct process *process)
{
	if (process->stopped)
		mpi_end(attach, process);
	if (!process->worker || (!process->exited && process->state != WORKER_ENDED))
		return;
	attach_process_stop(attach, process);
	mpi_end(attach, process);
	attach_traffic_close(&process->traffic, process->exited);
	if (process->state == WORKER_ENDED) {
		process->status = attach_worker_finish(process->worker, &process->error);
		process->worker = NULL;
	}
}

void attach_process_free(struct process *process)
{
	close(process->pid_fd);
	free(process);
}

void attach_processes_sweep(struct attach *attach, uint64_t now_ns)
{
	size_t kept = 0;

	vector_for_each(item, &attach->processes) {
		struct process *process = *item;

		if (process->worker ||
		    (process->request && now_ns < process->deadline_ns + REQUEST_TIMEOUT_NS))
			attach->processes.items[kept++] = process;
		else
			attach_process_free(process);
	}
	attach->processes.count = kept;
}

static void exits_note(struct attach *attach)
{
	struct epoll_event ready[64];
	int count = epoll_wait(attach->source.fd, ready, ARRAY_SIZE(ready), 0);

	for (int i = 0; i < count; i++) {
		struct process *process = process_by_serial(attach, ready[i].data.u32);

		if (process)
			process->exited = true;
	}
}

static void upkeep_run(struct attach *attach)
{
	struct source_counts counts = { 0 };

	attach_object_add_devices(&attach->object, attach->config, &attach->output.devices);
	bpf_counters_add(attach->object.skeleton->maps.ring_counters, &counts);
	vector_for_each(process, &attach->processes)
		if (counts.events_dropped > attach->notices_lost && !(*process)->stopped)
			attach_worker_relist((*process)->worker);
	attach->notices_lost = counts.events_dropped;
}

void attach_round_run(struct attach *attach)
{
	uint64_t now_ns;

	if (!attach->ring)
		return;
	exits_note(attach);
	vector_for_each(process, &attach->processes) {
		if (!(*process)->worker)
			continue;
		(*process)->state = findings_collect(*process);
		mpi_collect(attach, *process);
	}
	ring_drain(attach);
	vector_for_each(process, &attach->processes)
		process_settle(attach, *process);
	attach_output_flush(&attach->output);

	now_ns = clock_ns(CLOCK_MONOTONIC);
	attach_processes_sweep(attach, now_ns);
	if (attach->processes.count && now_ns >= attach->next_upkeep_ns) {
		attach->next_upkeep_ns = now_ns + NS_PER_SECOND;
		upkeep_run(attach);
	}
}

void attach_ring_close(struct attach *attach)
{
	ring_buffer__free(attach->ring);
	attach->ring = NULL;
	attach_object_unload(&attach->object);
}

int attach_ring_open(struct attach *attach, struct error *error)
{
	int status = attach_object_load(&attach->object, attach->config->ring_size_bytes, error);
	int fd;

	if (status)
		return status;
	fd = bpf_map__fd(attach->object.skeleton->maps.records);
	attach->ring = ring_buffer__new(fd, record_handle, attach, NULL);
	status = attach->ring ? attach_wakeup_add(attach, fd, 0) : -errno;
	if (!status)
		return 0;
	attach_ring_close(attach);
	return bpf_failure(error, status, "map the uprobes' ring");
}
