// SPDX-License-Identifier: MIT
/* The source "processes": the daemon's side of bpf/processes.bpf.c. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/bpf_support.h"
#include "processes.skel.h"

static const struct {
	const char *program;
	const char *tracepoint;
	const char *sees;
} hooks[] = {
	{ "process_exit", "sched_process_exit", "the end of a watched process" },
	{ "process_exec", "sched_process_exec", "a watched process running a new program" },
	{ "cgroup_remove", "cgroup_rmdir", "the removal of a job's cgroup" },
};

struct process_source {
	struct source source;
	struct processes_bpf *skeleton;
	struct bpf_link *links[ARRAY_SIZE(hooks)];
	struct error reasons[ARRAY_SIZE(hooks)]; /* why there is no link */
	struct bpf_ring ring;
	uint64_t *pid_bits;
	size_t pid_words;
	uint64_t refused_cgroups; /* their removal goes unseen */
};

static struct process_source *process_source_of(struct source *source)
{
	return container_of(source, struct process_source, source);
}

static struct bpf_program *hook_program(const struct process_source *self, size_t hook)
{
	return bpf_object__find_program_by_name(self->skeleton->obj, hooks[hook].program);
}

static void processes_close(struct source *source)
{
	struct process_source *self = process_source_of(source);

	for (size_t hook = 0; hook < ARRAY_SIZE(hooks); hook++)
		bpf_link__destroy(self->links[hook]);
	if (self->pid_bits)
		munmap(self->pid_bits, self->pid_words * sizeof(uint64_t));
	bpf_ring_close(&self->ring);
	processes_bpf__destroy(self->skeleton);
	if (source->fd >= 0)
		close(source->fd);
	free(self);
}

static int pid_bits_map(struct process_source *self, struct error *error)
{
	const struct bpf_map *map = self->skeleton->maps.watched_pids;
	void *bits;

	self->pid_words = bpf_map__max_entries(map);
	bits = mmap(NULL, self->pid_words * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_map__fd(map), 0);
	if (bits == MAP_FAILED)
		return error_system(error, -errno, "cannot map the list of watched processes");
	self->pid_bits = bits;
	return 0;
}

/* Fails only if none attaches. */
static int hooks_attach(struct process_source *self, struct error *error)
{
	bool any = false;
	int status = 0;

	for (size_t hook = 0; hook < ARRAY_SIZE(hooks); hook++) {
		bpf_capture_log();
		self->links[hook] = bpf_program__attach(hook_program(self, hook));
		if (self->links[hook])
			any = true;
		else
			status =
				bpf_failure(&self->reasons[hook], -errno, "attach to a tracepoint");
	}
	return any ? 0 : error_set(error, status, "%s", self->reasons[0].text);
}

static int processes_start(struct process_source *self, struct error *error)
{
	int status;

	self->source.fd = epoll_create1(EPOLL_CLOEXEC);
	if (self->source.fd < 0)
		return error_system(error, -errno, "cannot wait for process events");
	bpf_capture_log();
	self->skeleton = processes_bpf__open_and_load();
	if (!self->skeleton)
		return bpf_failure(error, -errno, "load the process probes");
	status = bpf_ring_open(&self->ring, self->skeleton->maps.events, self->source.fd, error);
	if (!status)
		status = pid_bits_map(self, error);
	return status ?: hooks_attach(self, error);
}

static int processes_open(const struct config *config, const struct sink *sink,
			  struct source **source, struct error *error)
{
	struct process_source *self = calloc(1, sizeof(*self));
	int status;

	if (!self)
		return error_no_memory(error);
	self->source = (struct source){ .ops = &source_processes_ops, .sink = *sink };
	status = processes_start(self, error);
	if (status)
		processes_close(&self->source);
	else
		*source = &self->source;
	bpf_release_memory();
	return status;
}

static void processes_drain(struct source *source)
{
	struct process_source *self = process_source_of(source);

	bpf_wakeups_clear(source->fd);
	bpf_ring_drain_events(&self->ring, &source->sink);
}

static uint64_t missed_probes(const struct process_source *self)
{
	uint64_t missed = 0;

	for (size_t hook = 0; hook < ARRAY_SIZE(hooks); hook++)
		missed += bpf_program_misses(hook_program(self, hook));
	return missed;
}

static void processes_count(struct source *source, struct source_counts *counts)
{
	struct process_source *self = process_source_of(source);
	uint64_t unseen = missed_probes(self) + self->refused_cgroups;

	*counts = (struct source_counts){ .events_made = unseen, .events_dropped = unseen };
	bpf_counters_add(self->skeleton->maps.ring_counters, counts);
}

static void processes_describe(struct source *source, struct json_object *status)
{
	struct process_source *self = process_source_of(source);
	struct source_counts ring = { 0 };

	for (size_t hook = 0; hook < ARRAY_SIZE(hooks); hook++)
		bpf_describe_hook(status, hooks[hook].tracepoint,
				  self->links[hook] ? "active" : "missing", hooks[hook].sees,
				  self->links[hook] ? NULL : self->reasons[hook].text);
	bpf_counters_add(self->skeleton->maps.ring_counters, &ring);
	bpf_describe_drops(status, "event_ring_full", ring.events_dropped);
	bpf_describe_drops(status, "missed_probes", missed_probes(self));
	bpf_describe_drops(status, "table_full", self->refused_cgroups);
}

/* Atomically, since the probe clears the bit of a process that ends. */
static void processes_watch_pid(struct source *source, uint32_t pid, bool watch)
{
	struct process_source *self = process_source_of(source);
	uint64_t bit = UINT64_C(1) << pid % 64;

	if (pid / 64 >= self->pid_words)
		return;
	if (watch)
		__atomic_fetch_or(&self->pid_bits[pid / 64], bit, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&self->pid_bits[pid / 64], ~bit, __ATOMIC_SEQ_CST);
}

static void processes_watch_cgroup(struct source *source, uint64_t cgroup_id, bool watch)
{
	struct process_source *self = process_source_of(source);
	const struct bpf_map *map = self->skeleton->maps.watched_cgroups;
	uint8_t unused = 0;

	if (!watch)
		bpf_map__delete_elem(map, &cgroup_id, sizeof(cgroup_id), 0);
	else if (bpf_map__update_elem(map, &cgroup_id, sizeof(cgroup_id), &unused, sizeof(unused),
				      BPF_ANY))
		self->refused_cgroups++;
}

const struct source_ops source_processes_ops = {
	.name = "processes",
	.open = processes_open,
	.close = processes_close,
	.drain_events = processes_drain,
	.count = processes_count,
	.describe = processes_describe,
	.watch_pid = processes_watch_pid,
	.watch_cgroup = processes_watch_cgroup,
};
