// SPDX-License-Identifier: MIT
#include "daemon/jobs.h"

#include <stdio.h>
#include <unistd.h>

#include "core/text.h"
#include "daemon/fold.h"
#include "daemon/log.h"
#include "daemon/ports.h"
#include "daemon/writer.h"

#define TICK_JITTER_NS (100 * NS_PER_MS)
#define LAST_SAMPLE_WAIT_NS (5 * NS_PER_SECOND)
/* Where BPF reports exits, polling only makes up for lost events. */
#define BACKUP_POLL_SECONDS 10

static const char kernel_scheduler[] = "kernel";

/* A process whose job is known, so that /proc is read once and not for each queue pair. */
struct known_process {
	uint64_t key; /* its pid */
	struct job *job;
	uint32_t reference;
	uint64_t event_start_ns;
	uint64_t cgroup_id;
};

void jobs_init(struct monitor *monitor)
{
	monitor->processes = MAP_OF(struct known_process);
}

static void job_watch(struct monitor *monitor, const struct job *job, bool watch)
{
	feeds_watch_pid(monitor, job->anchor.pid, watch);
	feeds_watch_cgroup(monitor, job->anchor.cgroup_id, watch);
}

static struct job *jobs_get(struct monitor *monitor, const struct identity *identity,
			    uint64_t time_ns)
{
	struct job *job;

	vector_for_each(known, &monitor->jobs)
		if (job_is(*known, identity))
			return *known;
	job = job_new(monitor, identity, time_ns);
	if (job && vector_push(&monitor->jobs, job)) {
		job_free(job);
		return NULL;
	}
	if (job) {
		job_watch(monitor, job, true);
		monitor->poll_due = true;
	}
	return job;
}

struct job *jobs_begin(struct monitor *monitor, const struct identity *identity)
{
	struct job *job = jobs_get(monitor, identity, monitor->now_ns);

	if (job)
		job_learn_names(job, identity);
	return job;
}

static void kernel_identity(struct identity *identity, const char *name)
{
	*identity = (struct identity){ .scheduler = kernel_scheduler };
	snprintf(identity->name, sizeof(identity->name), "%s", name[0] ? name : "built-in");
	text_repair(identity->name);
	snprintf(identity->job, sizeof(identity->job), "kernel:%s", identity->name);
	memcpy(identity->job_name, identity->name, sizeof(identity->job_name));
}

struct job *jobs_for_kernel(struct monitor *monitor, const char *name, uint64_t time_ns)
{
	struct identity identity;

	kernel_identity(&identity, name);
	return jobs_get(monitor, &identity, time_ns);
}

/* An event that lacks a start time or a cgroup contradicts nothing. */
static bool known_process_fits(struct known_process *known, const struct vernier_event *event)
{
	if (!known->event_start_ns)
		known->event_start_ns = event->process_start_ns;
	if (!known->cgroup_id)
		known->cgroup_id = event->cgroup_id;
	return (!event->process_start_ns || event->process_start_ns == known->event_start_ns) &&
	       (!event->cgroup_id || event->cgroup_id == known->cgroup_id);
}

static void jobs_remember(struct monitor *monitor, const struct vernier_event *event,
			  struct job *job, uint32_t reference)
{
	const struct known_process process = { event->pid, job, reference, event->process_start_ns,
					       event->cgroup_id };
	struct known_process *known = map_insert(&monitor->processes, &process.key, NULL);

	if (known)
		*known = process;
	feeds_watch_pid(monitor, event->pid, true);
	/* It may have ended before the watch began. */
	monitor->poll_due = true;
}

static bool monitor_started_after(const struct monitor *monitor, uint64_t boot_ns)
{
	return boot_ns && boot_ns < monitor->started_boot_ns;
}

/* The daemon's own probes are no job's traffic: their queue pairs are tracked, and never written. */
static struct job *jobs_for_probes(struct monitor *monitor, uint64_t time_ns, uint32_t *process)
{
	struct job *job = jobs_for_kernel(monitor, "vernierd", time_ns);

	if (job) {
		job->wanted = false;
		job->of_probes = true;
	}
	*process = 0;
	return job;
}

struct job *jobs_assign(struct monitor *monitor, const struct vernier_event *event,
			uint32_t *process)
{
	bool kernel = event->flags & VERNIER_EVENT_KERNEL;
	uint64_t pid = event->pid;
	struct known_process *known = kernel ? NULL : map_find(&monitor->processes, &pid);
	struct identity identity;
	struct job *job;

	if (known && known_process_fits(known, event)) {
		*process = known->reference;
		return known->job;
	}
	if (kernel)
		kernel_identity(&identity, event->owner_name);
	else
		identity_resolve(monitor->root, event, &identity);
	if (monitor->config->probes && !kernel && identity.pid == (uint32_t)getpid())
		return jobs_for_probes(monitor, event->time_ns, process);
	job = jobs_get(monitor, &identity, event->time_ns);
	if (!job)
		return NULL;
	*process = job_process(monitor, job, &identity);
	if (monitor_started_after(monitor, identity.start_ns) ||
	    monitor_started_after(monitor, identity.anchor.start_ns))
		job_note_late_start(monitor, job);
	if (!kernel && *process)
		jobs_remember(monitor, event, job, *process);
	return job;
}

bool jobs_owner_gone(const struct queue_pair *queue_pair)
{
	const struct job *job = queue_pair->job;

	return job->anchor_gone ||
	       (queue_pair->process && job->processes.items[queue_pair->process - 1].end_ns);
}

/* Returns the next one, for a walk. */
static struct known_process *jobs_forget_process(struct monitor *monitor,
						 struct known_process *known)
{
	if (known->key != known->job->anchor.pid)
		feeds_watch_pid(monitor, (uint32_t)known->key, false);
	return map_remove_next(&monitor->processes, known);
}

void jobs_take_event(struct monitor *monitor, const struct vernier_event *event)
{
	uint64_t pid = event->pid;
	struct known_process *known = map_find(&monitor->processes, &pid);

	/* /proc has the last word, so a pid that was reused meanwhile does no harm. */
	monitor->poll_due = true;
	if (!known || event->type == VERNIER_EVENT_CGROUP_REMOVE ||
	    !known_process_fits(known, event))
		return;
	if (event->type == VERNIER_EVENT_PROCESS_EXIT)
		known->job->processes.items[known->reference - 1].end_ns =
			monitor_utc(monitor, event->time_ns);
	else
		jobs_forget_process(monitor, known);
}

void jobs_watch(struct monitor *monitor)
{
	vector_for_each(job, &monitor->jobs)
		job_watch(monitor, *job, true);
	map_for_each(const struct known_process, known, &monitor->processes)
		feeds_watch_pid(monitor, (uint32_t)known->key, true);
	monitor->poll_due = true;
}

void jobs_add_gap(struct monitor *monitor, Vernier__GapCause cause, uint64_t start_ns)
{
	vector_for_each(job, &monitor->jobs)
		job_add_gap(*job, cause, monitor_utc(monitor, start_ns),
			    monitor_utc(monitor, monitor->now_ns));
}

void jobs_end_round(struct monitor *monitor)
{
	vector_for_each(job, &monitor->jobs)
		job_end_round(monitor, *job);
}

static bool known_process_ended(struct monitor *monitor, const struct known_process *known)
{
	struct job_process *process = &known->job->processes.items[known->reference - 1];
	const struct job_anchor anchor = { .pid = process->pid,
					   .start_ns = process->boot_start_ns };

	if (!process->end_ns && !job_anchor_alive(monitor->root, &anchor))
		process->end_ns = monitor_utc(monitor, monitor->now_ns);
	return process->end_ns;
}

/* Forget the processes of @job, or for NULL those that have ended. */
static void jobs_forget_processes(struct monitor *monitor, const struct job *job)
{
	struct known_process *known = map_next(&monitor->processes, NULL);

	while (known) {
		if (job ? known->job == job : known_process_ended(monitor, known))
			known = jobs_forget_process(monitor, known);
		else
			known = map_next(&monitor->processes, known);
	}
}

static void jobs_poll(struct monitor *monitor)
{
	monitor->poll_due = false;
	jobs_forget_processes(monitor, NULL);
	vector_for_each(job, &monitor->jobs)
		if ((*job)->scheduler != kernel_scheduler)
			(*job)->anchor_gone = !job_anchor_alive(monitor->root, &(*job)->anchor);
}

static bool job_awaits_port(const struct job *job)
{
	vector_for_each(fault, &job->faults)
		if (fault->kind == VERNIER__FAULT_KIND__FAULT_KIND_PORT_DOWN && !fault->cleared_ns)
			return true;
	return false;
}

static bool job_is_over(const struct monitor *monitor, const struct job *job)
{
	if (job->live_queue_pairs)
		return false;
	if (job->scheduler != kernel_scheduler)
		return job->anchor_gone;
	return monitor->now_ns >= job->idle_since_ns + monitor->config->checkpoint_interval_ns &&
	       !job_awaits_port(job);
}

static void job_write(struct monitor *monitor, struct job *job, Vernier__StreamState state)
{
	struct error error;
	struct dump *dump;

	if (!job->wanted || job_is_bare(job))
		return;
	dump = dump_new();
	if (dump ? job_snapshot(monitor, job, state, 0, dump, &error) : error_no_memory(&error)) {
		writer_note_loss(monitor->writer, job->id, &error);
		dump_free(dump);
		return;
	}
	writer_submit(monitor->writer, dump);
}

/* At the last tick that keeps within the interval, give or take a tick's jitter. */
static bool job_needs_checkpoint(const struct monitor *monitor, const struct job *job)
{
	return !job->checkpointed_ns ||
	       monitor->now_ns + NS_PER_SECOND - TICK_JITTER_NS >=
		       job->checkpointed_ns + monitor->config->checkpoint_interval_ns;
}

void jobs_tick(struct monitor *monitor)
{
	if (monitor->poll_due || !monitor->feeds[FEED_PROCESSES].source ||
	    monitor->now_ns / NS_PER_SECOND % BACKUP_POLL_SECONDS == 0)
		jobs_poll(monitor);
	vector_for_each(entry, &monitor->jobs) {
		struct job *job = *entry;

		if (!job->ended_ns && job_is_over(monitor, job)) {
			job->ended_ns = monitor->now_ns;
			monitor->wanted_parts |= SAMPLE_PORTS;
		}
		if (job->ended_ns || job_is_bare(job) || !job_needs_checkpoint(monitor, job))
			continue;
		job->checkpointed_ns = monitor->now_ns;
		job_write(monitor, job, VERNIER__STREAM_STATE__STREAM_STATE_RUNNING);
	}
	jobs_finish(monitor);
}

void jobs_finish(struct monitor *monitor)
{
	for (size_t i = monitor->jobs.count; i-- > 0;) {
		struct job *job = monitor->jobs.items[i];

		if (!job->ended_ns ||
		    (!job_is_bare(job) && monitor->ports_sampled_ns < job->ended_ns &&
		     monitor->now_ns < job->ended_ns + LAST_SAMPLE_WAIT_NS))
			continue;
		job_write(monitor, job, VERNIER__STREAM_STATE__STREAM_STATE_ENDED);
		jobs_forget_processes(monitor, job);
		job_watch(monitor, job, false);
		vector_remove(&monitor->jobs, i);
		job_free(job);
	}
}

void jobs_close(struct monitor *monitor)
{
	jobs_poll(monitor);
	vector_for_each(entry, &monitor->jobs) {
		struct job *job = *entry;
		bool ended = job->scheduler == kernel_scheduler ? !job->live_queue_pairs :
								  job_is_over(monitor, job);

		if (!ended)
			job_add_gap(job, VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_STOPPED,
				    monitor_utc(monitor, monitor->now_ns), 0);
		job_write(monitor, job,
			  ended ? VERNIER__STREAM_STATE__STREAM_STATE_ENDED :
				  VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED);
		vector_for_each(queue_pair, &job->queue_pairs)
			fold_settle(monitor, *queue_pair);
		job_free(job);
	}
	vector_free(&monitor->jobs);
	map_free(&monitor->processes);
}
