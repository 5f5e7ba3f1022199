// SPDX-License-Identifier: MIT
#include "selftests/support/bpf_rig.h"

#include <inttypes.h>
#include <kselftest.h>
#include <poll.h>

#include "daemon/adapters.h"

#define LISTING_TIMEOUT_MS 30000

static void header_print_once(void)
{
	if (!ksft_test_num())
		ksft_print_header();
}

void rig_check(bool passed, const char *name)
{
	header_print_once();
	ksft_test_result(passed, "%s\n", name);
}

void rig_check_equal(uint64_t expected, uint64_t actual, const char *name)
{
	rig_check(expected == actual, name);
	if (expected != actual)
		ksft_print_msg("expected %" PRIu64 ", got %" PRIu64 "\n", expected, actual);
}

void rig_check_text(const char *expected, const char *actual, const char *name)
{
	rig_check(!strcmp(expected, actual), name);
	if (strcmp(expected, actual) != 0)
		ksft_print_msg("expected \"%s\", got \"%s\"\n", expected, actual);
}

void rig_skip(const char *name, const char *reason)
{
	header_print_once();
	ksft_test_result_pass("%s # SKIP %s\n", name, reason);
}

void rig_abort(const char *what)
{
	ksft_exit_fail_msg("failed: %s (%s)\n", what, strerror(errno));
}

void rig_finish(void)
{
	ksft_set_plan(ksft_test_num());
	ksft_exit(!ksft_get_fail_cnt());
}

void rig_run(const char *command)
{
	rig_require(!system(command), command);
}

static void event_keep(void *context, const struct vernier_event *event)
{
	struct rig *rig = context;

	rig_require(!vector_push(&rig->events, *event), "keep an event");
}

static void messages_keep(void *context, const struct vernier_message *messages, size_t count)
{
	struct rig *rig = context;

	for (size_t index = 0; index < count; index++)
		rig_require(!vector_push(&rig->messages, messages[index]), "keep a message");
}

void rig_open(struct rig *rig, const struct source_ops *ops, const char *configuration)
{
	const struct sink sink = { event_keep, messages_keep, rig };
	FILE *file = fmemopen((char *)configuration, strlen(configuration), "r");
	struct error error = { "" };

	*rig = (struct rig){ 0 };
	rig_require(file && !config_read_file(&rig->config, file, "test", &error), error.text);
	fclose(file);
	rig_require(!ops->open(&rig->config, &sink, &rig->source, &error), error.text);
}

void rig_close(struct rig *rig)
{
	rig->source->ops->close(rig->source);
	config_free(&rig->config);
	vector_free(&rig->events);
	vector_free(&rig->messages);
}

void rig_drain(struct rig *rig)
{
	const struct source_ops *ops = rig->source->ops;

	if (ops->mark)
		ops->mark(rig->source);
	ops->drain_events(rig->source);
	if (ops->drain_messages)
		ops->drain_messages(rig->source);
}

static bool readable(int fd, int timeout_ms)
{
	struct pollfd interest = { .fd = fd, .events = POLLIN };

	return poll(&interest, 1, timeout_ms) > 0;
}

bool rig_woken(const struct rig *rig, int timeout_ms)
{
	return readable(rig->source->fd, timeout_ms);
}

void rig_list(struct rig *rig, bool adopt)
{
	struct adapter_sample *sample;
	struct adapters *adapters;
	struct error error;

	rig_require(!adapters_open(&rig->config, "", &adapters, &error), error.text);
	adapters_request(adapters, SAMPLE_QUEUE_PAIRS);
	while (!(sample = adapters_take(adapters)))
		rig_require(readable(adapters_fd(adapters), LISTING_TIMEOUT_MS),
			    "list queue pairs");
	rig_drain(rig);
	if (adopt)
		rig->source->ops->adopt(rig->source, sample->queue_pairs.items,
					sample->queue_pairs.count);
	adapter_sample_free(sample);
	adapters_close(adapters);
}

const struct vernier_event *rig_event(const struct rig *rig, enum vernier_event_type type,
				      const char *device, uint32_t qp_number)
{
	for (size_t index = rig->events.count; index--;) {
		const struct vernier_event *event = &rig->events.items[index];

		if (event->type == type && (!device || !strcmp(event->device, device)) &&
		    (!qp_number || event->qp_number == qp_number))
			return event;
	}
	return NULL;
}

const char *rig_totals(const struct rig *rig, uint64_t qp_id)
{
	static const char *const names[] = { "", "send", "write", "read", "atomic", "recv" };
	static char text[512];
	int length = 0;

	for (int op = VERNIER_OP_SEND; op < VERNIER_OP_LIMIT; op++) {
		uint64_t count = 0, bytes = 0;

		for (size_t index = 0; index < rig->messages.count; index++) {
			const struct vernier_message *message = &rig->messages.items[index];

			if (message->qp_id == qp_id && message->op == op) {
				count++;
				bytes += message->bytes;
			}
		}
		if (count)
			length += sprintf(text + length, " %s:%" PRIu64 ":%" PRIu64, names[op],
					  count, bytes);
	}
	return length ? text + 1 : "";
}

bool rig_balanced(const struct rig *rig)
{
	struct source_counts counts;

	rig->source->ops->count(rig->source, &counts);
	return counts.messages_made == rig->messages.count + counts.messages_dropped &&
	       counts.events_made == rig->events.count + counts.events_dropped;
}

static struct json_object *status_get(const struct rig *rig)
{
	struct json_object *status = json_object_new_object();

	rig->source->ops->describe(rig->source, status);
	return status;
}

uint64_t rig_figure(const struct rig *rig, const char *pointer)
{
	struct json_object *status = status_get(rig), *member = NULL;
	uint64_t figure;

	rig_require(!json_pointer_get(status, pointer, &member), pointer);
	figure = json_object_get_uint64(member);
	json_object_put(status);
	return figure;
}

static bool member_is(struct json_object *object, const char *key, const char *text)
{
	return !strcmp(json_object_get_string(json_object_object_get(object, key)), text);
}

bool rig_hook_is(const struct rig *rig, const char *name, const char *state)
{
	struct json_object *status = status_get(rig);
	struct json_object *hooks = json_object_object_get(status, "hooks");
	bool matches = false;

	for (size_t index = json_object_array_length(hooks); index--;) {
		struct json_object *hook = json_object_array_get_idx(hooks, index);

		if (member_is(hook, "name", name))
			matches = member_is(hook, "state", state);
	}
	json_object_put(status);
	return matches;
}
