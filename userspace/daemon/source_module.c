// SPDX-License-Identifier: MIT
/* vernier.ko as a source of events. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "daemon/log.h"
#include "daemon/source.h"
#include "daemon/source_module_session.h"

/* 2 MiB. Connecting a queue pair takes four events, and the reader is woken for the first. */
#define EVENT_CAPACITY 8192
/* Each makes an event, so the ring is drained after every batch. */
#define ADOPT_BATCH 256

struct module_source {
	struct source source;
	struct module_session session;
	struct vernier_counts counts; /* the last that could be read */
	bool complained;
};

static struct module_source *module_of(struct source *source)
{
	return container_of(source, struct module_source, source);
}

static void module_close(struct source *source)
{
	module_session_close(&module_of(source)->session);
	free(module_of(source));
}

static int module_open(const struct config *config, const struct sink *sink, struct source **source,
		       struct error *error)
{
	struct module_source *module = calloc(1, sizeof(*module));
	int status;

	if (!module)
		return error_no_memory(error);
	status = module_session_open(&module->session, error);
	if (!status)
		status = module_session_start(&module->session, config, EVENT_CAPACITY, error);
	if (status) {
		module_close(&module->source);
		return status;
	}
	module->source = (struct source){
		.ops = &source_module_ops,
		.sink = *sink,
		.fd = module->session.fd,
	};
	*source = &module->source;
	return 0;
}

/* Once for each run of failures, since a round comes every second. */
static void module_note_status(struct module_source *module, const char *action, int status)
{
	if (status && !module->complained)
		log_warning("vernier.ko: cannot %s: %s", action, strerror(-status));
	module->complained = status != 0;
}

static void module_mark(struct source *source)
{
	vector_for_each(ring, &module_of(source)->session.messages)
		ring->mark = vernier_ring_mark(&ring->reader);
}

static void events_deliver(void *context, const void *records, size_t count)
{
	const struct vernier_event *events = records;
	const struct sink *sink = context;

	for (size_t i = 0; i < count; i++)
		sink->event(sink->context, &events[i]);
}

static void messages_deliver(void *context, const void *records, size_t count)
{
	const struct sink *sink = context;

	sink->messages(sink->context, records, count);
}

static void module_drain_events(struct source *source)
{
	struct vernier_ring_end *ring = &module_of(source)->session.events;

	vernier_ring_drain(ring, vernier_ring_mark(ring), events_deliver, &source->sink);
}

static void module_drain_messages(struct source *source)
{
	vector_for_each(ring, &module_of(source)->session.messages)
		vernier_ring_drain(&ring->reader, ring->mark, messages_deliver, &source->sink);
}

static int batch_adopt(struct module_session *session, const struct qp_listing *listings,
		       size_t count)
{
	struct nl_msg *request =
		module_request_new(session, VERNIER_COMMAND_ADOPT,
				   count * nla_total_size(sizeof(struct vernier_qp_name)));

	for (size_t i = 0; request && i < count; i++) {
		struct vernier_qp_name name = {
			.device_index = listings[i].device_index,
			.qp_number = listings[i].event.qp_number,
		};

		if (nla_put(request, VERNIER_ATTR_QP, sizeof(name), &name)) {
			nlmsg_free(request);
			return -EMSGSIZE;
		}
	}
	return module_request_send(session, request, NULL, NULL);
}

static void module_adopt(struct source *source, const struct qp_listing *listings, size_t count)
{
	struct module_source *module = module_of(source);

	for (size_t done = 0; done < count; done += ADOPT_BATCH) {
		module_drain_events(source);
		module_note_status(module, "adopt older queue pairs",
				   batch_adopt(&module->session, listings + done,
					       min_u64(count - done, ADOPT_BATCH)));
	}
	module_drain_events(source);
}

static uint64_t tally_dropped(const struct vernier_tally *tally)
{
	return tally->ring_full + tally->probe_missed + tally->no_memory;
}

static const struct vernier_counts *module_read_counts(struct module_source *module)
{
	module_note_status(module, "read its counts",
			   module_session_count(&module->session, &module->counts));
	return &module->counts;
}

static void module_count(struct source *source, struct source_counts *counts)
{
	const struct vernier_counts *read = module_read_counts(module_of(source));

	*counts = (struct source_counts){
		.messages_made = read->messages.made,
		.messages_dropped = tally_dropped(&read->messages),
		.events_made = read->events.made,
		.events_dropped = tally_dropped(&read->events),
	};
}

static void text_add(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

static void hook_add_reason(struct json_object *hook, struct nlattr *reason, struct nlattr *code)
{
	char text[256];

	if (code)
		snprintf(text, sizeof(text), "%s (%s)", nla_get_string(reason),
			 strerror((int)nla_get_u32(code)));
	text_add(hook, "reason", code ? text : nla_get_string(reason));
}

static int hook_describe(struct json_object *hooks, struct nlattr *nest)
{
	static const char *const states[] = {
		[VERNIER_HOOK_ACTIVE] = "active",
		[VERNIER_HOOK_OFF] = "off",
		[VERNIER_HOOK_MISSING] = "missing",
	};
	struct nlattr *fields[VERNIER_HOOK_ATTR_LIMIT];
	struct json_object *hook;
	uint32_t state;

	if (nla_parse_nested(fields, VERNIER_HOOK_ATTR_LIMIT - 1, nest, NULL) ||
	    !fields[VERNIER_HOOK_ATTR_NAME] || !fields[VERNIER_HOOK_ATTR_SEES] ||
	    !fields[VERNIER_HOOK_ATTR_STATE])
		return -EPROTO;
	hook = json_object_new_object();
	if (!hook || json_object_array_add(hooks, hook)) {
		json_object_put(hook);
		return -ENOMEM;
	}
	state = nla_get_u32(fields[VERNIER_HOOK_ATTR_STATE]);
	text_add(hook, "name", nla_get_string(fields[VERNIER_HOOK_ATTR_NAME]));
	text_add(hook, "state", states[state < ARRAY_SIZE(states) ? state : VERNIER_HOOK_MISSING]);
	text_add(hook, "sees", nla_get_string(fields[VERNIER_HOOK_ATTR_SEES]));
	if (fields[VERNIER_HOOK_ATTR_REASON])
		hook_add_reason(hook, fields[VERNIER_HOOK_ATTR_REASON],
				fields[VERNIER_HOOK_ATTR_ERROR]);
	return 0;
}

static int hooks_read(void *hooks, struct nlattr *attributes, int length)
{
	struct nlattr *attribute;
	int left, status = 0;

	nla_for_each_attr(attribute, attributes, length, left)
		if (!status && nla_type(attribute) == VERNIER_ATTR_HOOK)
			status = hook_describe(hooks, attribute);
	return status;
}

static void causes_describe(struct json_object *causes, const struct vernier_counts *counts)
{
	const struct {
		const char *name;
		uint64_t count;
	} rows[] = {
		{ "message_ring_full", counts->messages.ring_full },
		{ "message_probe_missed", counts->messages.probe_missed },
		{ "event_ring_full", counts->events.ring_full },
		{ "event_probe_missed", counts->events.probe_missed },
		{ "event_no_memory", counts->events.no_memory },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		json_object_object_add(causes, rows[i].name, json_object_new_uint64(rows[i].count));
}

static void module_describe(struct source *source, struct json_object *status)
{
	struct module_source *module = module_of(source);
	struct module_session *session = &module->session;
	struct json_object *hooks = json_object_new_array();
	struct json_object *causes = json_object_new_object();

	if (hooks) {
		struct nl_msg *request = module_request_new(session, VERNIER_COMMAND_GET_HOOKS, 0);

		module_note_status(module, "list its hooks",
				   module_request_send(session, request, hooks_read, hooks));
		json_object_object_add(status, "hooks", hooks);
	}
	if (causes) {
		causes_describe(causes, module_read_counts(module));
		json_object_object_add(status, "dropped_by_cause", causes);
	}
}

const struct source_ops source_module_ops = {
	.name = "module",
	.open = module_open,
	.close = module_close,
	.mark = module_mark,
	.drain_events = module_drain_events,
	.drain_messages = module_drain_messages,
	.adopt = module_adopt,
	.count = module_count,
	.describe = module_describe,
};
