// SPDX-License-Identifier: MIT
/* The source "bpf": the daemon's side of bpf/verbs.bpf.c. */
#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "core/map.h"
#include "daemon/source_bpf_hooks.h"

#define MODULE_CHECK_INTERVAL_NS (500 * NS_PER_MS)
#define CALL_LIMIT_NS (120 * NS_PER_SECOND)
#define TABLE_BATCH 256

struct verbs_source {
	struct source source;
	const struct config *config;
	struct verbs_hooks *hooks;
	struct verbs_bpf *shared;
	struct bpf_ring events;
	struct bpf_ring messages;
	bool events_held_up; /* a QP_NEW may be waiting, and so must its messages */
	uint64_t module_check_due_ns;
	uint64_t call_sweep_due_ns;
	uint64_t calls_swept;
	uint64_t events_repeated; /* by adopt() */
	uint64_t events_withheld; /* of devices that are not wanted */
};

static struct verbs_source *verbs_source_of(struct source *source)
{
	return container_of(source, struct verbs_source, source);
}

/* Tell the probes whether @device is wanted, and return that. */
static bool device_judge(struct verbs_source *self, const char *device)
{
	bool wanted = config_wants_device(self->config, device);
	uint32_t verdict = wanted ? DEVICE_WANTED : DEVICE_IGNORED;
	char key[VERNIER_DEVICE_NAME_SIZE] = "";

	memcpy(key, device, strnlen(device, sizeof(key) - 1));
	bpf_map__update_elem(self->shared->maps.devices, key, sizeof(key), &verdict,
			     sizeof(verdict), BPF_ANY);
	return wanted;
}

static void devices_judge(struct verbs_source *self)
{
	DIR *folder = opendir("/sys/class/infiniband");
	const struct dirent *entry;

	self->shared->bss->settings.all_devices = !self->config->devices.count &&
						  !self->config->exclude_devices.count;
	if (!folder)
		return;
	while ((entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			device_judge(self, entry->d_name);
	closedir(folder);
}

static void verbs_close(struct source *source)
{
	struct verbs_source *self = verbs_source_of(source);

	bpf_ring_close(&self->events);
	bpf_ring_close(&self->messages);
	verbs_hooks_close(self->hooks);
	if (source->fd >= 0)
		close(source->fd);
	free(self);
}

static int verbs_start(struct verbs_source *self, struct error *error)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);
	int status;

	self->source.fd = fd;
	if (fd < 0)
		return error_system(error, -errno, "cannot wait for verbs events");
	status = verbs_hooks_open(self->config, &self->hooks, error);
	if (status)
		return status;
	self->shared = verbs_hooks_maps(self->hooks);
	devices_judge(self);
	status = bpf_ring_open(&self->events, self->shared->maps.events, fd, error);
	status = status ?: bpf_ring_open(&self->messages, self->shared->maps.messages, fd, error);
	return status ?: verbs_hooks_update(self->hooks, error);
}

static int verbs_open(const struct config *config, const struct sink *sink, struct source **source,
		      struct error *error)
{
	struct verbs_source *self = calloc(1, sizeof(*self));
	int status;

	if (!self)
		return error_no_memory(error);
	self->source = (struct source){ .ops = &source_bpf_ops, .sink = *sink };
	self->config = config;
	status = verbs_start(self, error);
	if (status)
		verbs_close(&self->source);
	else
		*source = &self->source;
	return status;
}

static void verbs_mark(struct source *source)
{
	struct verbs_source *self = verbs_source_of(source);

	bpf_wakeups_clear(source->fd);
	bpf_ring_mark(&self->messages);
}

static void event_deliver(void *context, const struct vernier_event *event)
{
	struct verbs_source *self = context;

	if (event->type == VERNIER_EVENT_DEVICE_ADD) {
		self->module_check_due_ns = 0;
		if (!device_judge(self, event->device)) {
			self->events_withheld++;
			return;
		}
	}
	self->source.sink.event(self->source.sink.context, event);
}

/* Count and forget the calls whose return was missed, so that they cannot fill the map. */
static void calls_sweep(struct verbs_source *self, uint64_t now_ns)
{
	const struct bpf_map *calls = self->shared->maps.calls;
	int fd = bpf_map__fd(calls);
	uint64_t key, next;
	int status = bpf_map_get_next_key(fd, NULL, &next);

	for (uint32_t left = bpf_map__max_entries(calls); left && !status; left--) {
		struct call call;

		key = next;
		status = bpf_map_get_next_key(fd, &key, &next);
		if (!bpf_map_lookup_elem(fd, &key, &call) &&
		    call.begun_ns + CALL_LIMIT_NS < now_ns && !bpf_map_delete_elem(fd, &key))
			self->calls_swept++;
	}
}

static void verbs_drain_events(struct source *source)
{
	struct verbs_source *self = verbs_source_of(source);
	const struct sink sink = { .event = event_deliver, .context = self };
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	self->events_held_up = !bpf_ring_drain_events(&self->events, &sink);
	if (now_ns >= self->module_check_due_ns) {
		self->module_check_due_ns = now_ns + MODULE_CHECK_INTERVAL_NS;
		/* describe() shows a hook that fails. */
		verbs_hooks_update(self->hooks, NULL);
	}
	if (now_ns >= self->call_sweep_due_ns) {
		self->call_sweep_due_ns = now_ns + CALL_LIMIT_NS;
		calls_sweep(self, now_ns);
	}
}

static void verbs_drain_messages(struct source *source)
{
	struct verbs_source *self = verbs_source_of(source);

	if (!self->events_held_up)
		bpf_ring_drain(&self->messages, &source->sink);
}

struct listed_qp {
	struct {
		char device[VERNIER_DEVICE_NAME_SIZE];
		uint64_t qp_number;
	} key;
};

static struct listed_qp listed_qp_of(const struct vernier_event *event)
{
	struct listed_qp listed = { .key.qp_number = event->qp_number };

	memcpy(listed.key.device, event->device, strnlen(event->device, sizeof(event->device)));
	return listed;
}

static void event_repeat(struct verbs_source *self, const struct vernier_event *event)
{
	self->events_repeated++;
	self->source.sink.event(self->source.sink.context, event);
}

/* Say again all that the probes have said of a queue pair, in case some of it was dropped. */
static void tracked_repeat(struct verbs_source *self, const struct tracked_qp *tracked)
{
	struct vernier_event event = tracked->event;
	bool seen_closing = tracked->closing && !(event.flags & VERNIER_EVENT_EXISTING);

	/* If this is the first that the daemon hears of it, its messages so far went nowhere. */
	event.flags |= VERNIER_EVENT_EXISTING;
	event.time_ns = clock_ns(CLOCK_MONOTONIC);
	event_repeat(self, &event);
	if (seen_closing) {
		event.type = VERNIER_EVENT_QP_CHANGE;
		event_repeat(self, &event);
	}
	if (tracked->failed) {
		tracked_describe_error(tracked, &event);
		event_repeat(self, &event);
	}
}

struct table_batch {
	struct tracked_key keys[TABLE_BATCH];
	struct tracked_qp values[TABLE_BATCH];
};

/* In batches, since a walk by key starts over whenever its key is deleted. */
static void table_repeat(struct verbs_source *self, const struct map *listed,
			 struct table_batch *batch)
{
	int fd = bpf_map__fd(self->shared->maps.queue_pairs);
	uint32_t position, *from = NULL;
	int status;

	do {
		uint32_t count = TABLE_BATCH;

		status = bpf_map_lookup_batch(fd, from, &position, batch->keys, batch->values,
					      &count, NULL);
		if (status && status != -ENOENT)
			return;
		for (uint32_t index = 0; index < count; index++) {
			const struct tracked_qp *tracked = &batch->values[index];
			struct listed_qp name = listed_qp_of(&tracked->event);

			if (tracked->event.qp_id && map_find(listed, &name.key))
				tracked_repeat(self, tracked);
		}
		from = &position;
	} while (!status);
}

/*
 * The probe on ib_query_qp() took up each of @listings while netlink was listing it.
 * One that is not in the table has gone since, or is taken up by the next listing.
 */
static void verbs_adopt(struct source *source, const struct qp_listing *listings, size_t count)
{
	struct table_batch *batch = malloc(sizeof(*batch));
	struct map listed = MAP_OF(struct listed_qp);

	for (size_t index = 0; index < count; index++) {
		struct listed_qp name = listed_qp_of(&listings[index].event);
		bool added;

		if (!map_insert(&listed, &name.key, &added))
			break;
	}
	/* What waits in the ring is older, and says more. */
	verbs_drain_events(source);
	if (batch && listed.count)
		table_repeat(verbs_source_of(source), &listed, batch);
	map_free(&listed);
	free(batch);
}

static void verbs_count(struct source *source, struct source_counts *counts)
{
	struct verbs_source *self = verbs_source_of(source);

	verbs_hooks_count_misses(self->hooks, counts);
	bpf_counters_add(self->shared->maps.ring_counters, counts);
	counts->events_made += self->calls_swept + self->events_repeated - self->events_withheld;
	counts->events_dropped += self->calls_swept;
}

static uint64_t difference_or_zero(uint64_t total, uint64_t part)
{
	return total - min_u64(total, part);
}

static void verbs_describe(struct source *source, struct json_object *status)
{
	struct verbs_source *self = verbs_source_of(source);
	struct source_counts rings = { 0 }, skipped;
	struct verbs_losses losses;

	bpf_counters_add(self->shared->maps.ring_counters, &rings);
	losses = self->shared->bss->losses;
	verbs_hooks_count_misses(self->hooks, &skipped);

	verbs_hooks_describe(self->hooks, status);
	bpf_describe_drops(status, "message_ring_full",
			   difference_or_zero(rings.messages_dropped, losses.missed_messages));
	bpf_describe_drops(status, "event_ring_full",
			   difference_or_zero(rings.events_dropped,
					      losses.table_full + losses.missed_returns));
	bpf_describe_drops(status, "missed_probes",
			   losses.missed_messages + losses.missed_returns + self->calls_swept +
				   skipped.messages_dropped + skipped.events_dropped);
	bpf_describe_drops(status, "table_full", losses.table_full);
	json_object_object_add(status, "recovered_messages",
			       json_object_new_uint64(losses.recovered_messages));
}

const struct source_ops source_bpf_ops = {
	.name = "bpf",
	.open = verbs_open,
	.close = verbs_close,
	.mark = verbs_mark,
	.drain_events = verbs_drain_events,
	.drain_messages = verbs_drain_messages,
	.adopt = verbs_adopt,
	.count = verbs_count,
	.describe = verbs_describe,
};
