// SPDX-License-Identifier: MIT
#include <err.h>
#include <string.h>

#include "selftests/support/module_watch.h"

static void watch_on_event(void *context, const struct vernier_event *event)
{
	struct watch *watch = context;

	if (vector_push(&watch->events, *event))
		err(2, "keeping an event");
}

static bool watch_knows(struct watch *watch, uint64_t qp_id)
{
	vector_for_each(event, &watch->events)
		if (event->qp_id == qp_id && event->type == VERNIER_EVENT_QP_NEW)
			return event->flags & VERNIER_EVENT_COUNTING;
	return false;
}

static void watch_on_messages(void *context, const struct vernier_message *messages, size_t count)
{
	struct watch *watch = context;

	for (const struct vernier_message *message = messages; count--; message++) {
		if (!message->op || message->op >= VERNIER_OP_LIMIT)
			errx(2, "a message has the operation %u", message->op);
		watch->delivered++;
		watch->strays += !watch_knows(watch, message->qp_id);
		watch->messages[message->op]++;
		watch->bytes[message->op] += message->bytes;
		watch->latest[message->op] = *message;
	}
}

void watch_init(struct watch *watch)
{
	*watch = (struct watch){ .config = { .soft_roce = true, .ring_size_bytes = 1 << 20 } };
}

void watch_start(struct watch *watch)
{
	struct sink sink = { watch_on_event, watch_on_messages, watch };
	struct error error;

	if (source_module_ops.open(&watch->config, &sink, &watch->source, &error))
		errx(2, "%s", error.text);
}

void watch_stop(struct watch *watch)
{
	source_module_ops.close(watch->source);
	vector_free(&watch->events);
	vector_free(&watch->config.devices);
	vector_free(&watch->config.exclude_devices);
}

void watch_drain(struct watch *watch)
{
	source_module_ops.mark(watch->source);
	source_module_ops.drain_events(watch->source);
	source_module_ops.drain_messages(watch->source);
}

void watch_adopt(struct watch *watch, uint32_t device_index, uint32_t qp_number)
{
	struct qp_listing listing = { .device_index = device_index, .event.qp_number = qp_number };

	source_module_ops.adopt(watch->source, &listing, 1);
}

static size_t watch_search(struct watch *watch, enum vernier_event_type type, const char *device,
			   struct vernier_event *latest)
{
	size_t count = 0;

	watch_drain(watch);
	vector_for_each(event, &watch->events) {
		if (event->type == type && !strcmp(event->device, device)) {
			*latest = *event;
			count++;
		}
	}
	return count;
}

size_t watch_count(struct watch *watch, enum vernier_event_type type, const char *device)
{
	struct vernier_event latest;

	return watch_search(watch, type, device, &latest);
}

struct vernier_event watch_latest(struct watch *watch, enum vernier_event_type type,
				  const char *device)
{
	struct vernier_event latest = { 0 };

	watch_search(watch, type, device, &latest);
	return latest;
}
