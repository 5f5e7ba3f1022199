// SPDX-License-Identifier: MIT
#include "ctl/status.h"

#include <string.h>

#include "ctl/client.h"
#include "ctl/command.h"

struct json_object *status_member(struct json_object *object, const char *path)
{
	char keys[128], *rest = keys;

	snprintf(keys, sizeof(keys), "%s", path);
	while (object && rest)
		object = json_object_object_get(object, strsep(&rest, "."));
	return object;
}

const char *status_text(struct json_object *object, const char *path)
{
	return json_object_get_string(status_member(object, path)) ?: "";
}

uint64_t status_number(struct json_object *object, const char *path)
{
	return json_object_get_uint64(status_member(object, path));
}

struct value status_value(struct json_object *object, const char *path, enum value_type type)
{
	return value_if(json_object_is_type(status_member(object, path), json_type_int),
			value_of(type, status_number(object, path)));
}

struct json_object *status_item(struct json_object *object, const char *path, size_t index)
{
	struct json_object *list = status_member(object, path);

	return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index) :
							    NULL;
}

void status_drop_causes(struct json_object *source, char *text, size_t size)
{
	struct json_object *causes = status_member(source, "dropped_by_cause");

	text[0] = '\0';
	if (!json_object_is_type(causes, json_type_object))
		return;
	json_object_object_foreach(causes, cause, member) {
		uint64_t count = json_object_get_uint64(member);
		size_t used = strlen(text);

		if (count)
			snprintf(text + used, size - used, "%s%s %s", used ? ", " : "",
				 value_string(value_count(count)), cause);
	}
}

static struct value drop_value(struct json_object *source, const char *path)
{
	return value_styled(status_number(source, path) ? STYLE_BAD : STYLE_PLAIN,
			    status_value(source, path, VALUE_COUNT));
}

static void print_service(struct printer *printer, struct json_object *status)
{
	static const char *const counts[] = { "paths", "sent", "lost", "answered", "rejected" };
	struct json_object *probes = status_member(status, "probes");
	char text[VALUE_TEXT_SIZE];
	size_t used = 0;

	if (status_number(status, "disabled"))
		print_field(printer, NULL, "Disabled",
			    value_styled(STYLE_BAD, value_text("until \"vernierctl enable\"")));
	snprintf(text, sizeof(text), "served on %s port %s", status_text(status, "metrics.address"),
		 status_text(status, "metrics.port"));
	if (status_member(status, "metrics.address"))
		print_field(printer, NULL, "Metrics", value_text(text));
	if (!status_member(status, "http.address"))
		return;
	snprintf(text, sizeof(text), "served on %s port %s", status_text(status, "http.address"),
		 status_text(status, "http.port"));
	print_field(printer, NULL, "Evidence", value_text(text));
	snprintf(text, sizeof(text), "%s", status_text(probes, "state"));
	for (size_t i = 0; status_number(probes, "lanes") && i < ARRAY_SIZE(counts); i++)
		used += (size_t)snprintf(text + used, sizeof(text) - used, "%s%s %s", i ? ", " : "",
					 value_string(status_value(probes, counts[i], VALUE_COUNT)),
					 counts[i]);
	print_field(printer, NULL, "Probes", value_text(text));
	if (*status_text(probes, "reason"))
		print_line(printer, STYLE_WARNING, "Not every port can probe: %s.",
			   status_text(probes, "reason"));
}

static void print_daemon(struct printer *printer, struct json_object *status)
{
	struct value unobserved = status_value(status, "unobserved_queue_pairs", VALUE_COUNT);
	const char *config = status_text(status, "config");

	print_line(printer, STYLE_BOLD, "vernierd %s on %s, pid %s, up %s",
		   status_text(status, "version"), status_text(status, "host"),
		   status_text(status, "pid"),
		   value_string(status_value(status, "uptime_ns", VALUE_DURATION)));
	print_field(printer, NULL, "Config", value_text(*config ? config : "the defaults"));
	print_field(printer, NULL, "Jobs", status_value(status, "jobs", VALUE_COUNT));
	print_field(printer, NULL, "Queue pairs", status_value(status, "queue_pairs", VALUE_COUNT));
	print_field(printer, NULL, "Spool", value_text(status_text(status, "spool.path")));
	print_service(printer, status);
	if (*status_text(status, "spool.error") || status_number(status, "spool.failed_writes"))
		print_line(printer, STYLE_BAD,
			   "Spool trouble: failed writes %s, dumps waiting %s. %s",
			   value_string(status_value(status, "spool.failed_writes", VALUE_COUNT)),
			   value_string(status_value(status, "spool.pending", VALUE_COUNT)),
			   status_text(status, "spool.error"));
	if (unobserved.number)
		print_line(printer, STYLE_WARNING,
			   "Messages are not observed on %s of the queue pairs; "
			   "\"vernierctl doctor\" says why.",
			   value_string(unobserved));
}

/* Empty for a source that has no segments. */
static void segments_describe(struct json_object *source, char *text, size_t size)
{
	static const char *const counts[] = { "watched",    "gathered", "waiting",
					      "unverified", "damaged",	"refused" };
	struct json_object *segments = status_member(source, "segments");

	snprintf(text, size, "%s", segments ? "segments:" : "");
	for (size_t i = 0; segments && i < ARRAY_SIZE(counts); i++) {
		size_t used = strlen(text);

		if (!i || status_number(segments, counts[i]))
			snprintf(text + used, size - used, "%s %s %s", i ? "," : "",
				 value_string(status_value(segments, counts[i], VALUE_COUNT)),
				 counts[i]);
	}
}

static void print_source(struct printer *printer, struct json_object *source)
{
	const char *state = status_text(source, "state"), *reason = status_text(source, "reason");
	enum style style = !strcmp(state, "active")	 ? STYLE_GOOD :
			   !strcmp(state, "unavailable") ? STYLE_BAD :
							   STYLE_DIM;
	char causes[VALUE_TEXT_SIZE] = "dropped: ", *list = causes + strlen(causes);
	char segments[VALUE_TEXT_SIZE];

	segments_describe(source, segments, sizeof(segments));
	status_drop_causes(source, list, sizeof(causes) - (size_t)(list - causes));
	print_row(printer, (struct value[]){
				   value_text(status_text(source, "name")),
				   value_styled(style, value_text(state)),
				   status_value(source, "messages.made", VALUE_COUNT),
				   status_value(source, "messages.folded", VALUE_COUNT),
				   drop_value(source, "messages.dropped"),
				   status_value(source, "messages.duplicate", VALUE_COUNT),
				   status_value(source, "messages.filtered", VALUE_COUNT),
				   status_value(source, "events.made", VALUE_COUNT),
				   drop_value(source, "events.dropped"),
				   status_value(source, "processes", VALUE_COUNT),
				   value_text(*list	? causes :
					      *segments ? segments :
							  reason),
			   });
}

static void print_sources(struct printer *printer, struct json_object *status)
{
	enum { COUNT = COLUMN_RIGHT | COLUMN_OPTIONAL };
	static const struct column columns[] = {
		{ NULL, "SOURCE", 0 },	     { NULL, "STATE", 0 },
		{ NULL, "MESSAGES", COUNT }, { NULL, "FOLDED", COUNT },
		{ NULL, "DROPPED", COUNT },  { NULL, "DUPLICATE", COUNT },
		{ NULL, "FILTERED", COUNT }, { NULL, "EVENTS", COUNT },
		{ NULL, "DROPPED", COUNT },  { NULL, "ATTACHED", COUNT },
		{ NULL, "", COLUMN_BELOW },
	};
	struct json_object *source;

	print_table(printer, &(struct table){ .title = "", TABLE_COLUMNS(columns) });
	for (size_t i = 0; (source = status_item(status, "sources", i)); i++)
		print_source(printer, source);
	print_table_end(printer);
}

static void print_ports(struct printer *printer, struct json_object *status)
{
	static const struct column columns[] = {
		{ NULL, "DEVICE", 0 }, { NULL, "PORT", COLUMN_RIGHT },	   { NULL, "STATE", 0 },
		{ NULL, "LINK", 0 },   { NULL, "COUNTERS", COLUMN_RIGHT },
	};
	struct json_object *port;

	print_table(printer, &(struct table){ .title = "",
					      TABLE_COLUMNS(columns),
					      .empty = "No RDMA port is being watched." });
	for (size_t i = 0; (port = status_item(status, "ports", i)); i++)
		print_row(printer, (struct value[]){
					   value_text(status_text(port, "device")),
					   status_value(port, "port", VALUE_NUMBER),
					   status_number(port, "active") ?
						   value_styled(STYLE_GOOD, value_text("active")) :
						   value_styled(STYLE_BAD, value_text("down")),
					   value_text(status_number(port, "soft_roce") ?
							      "soft-RoCE" :
							      status_text(port, "link_layer")),
					   status_value(port, "counters", VALUE_COUNT),
				   });
	print_table_end(printer);
}

static int status_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	struct json_object *status;
	int code = client_status(arguments_socket(arguments), &status, error);

	if (code)
		return code;
	print_members(printer, status);
	print_daemon(printer, status);
	print_sources(printer, status);
	print_ports(printer, status);
	json_object_put(status);
	return COMMAND_FINE;
}

const struct command command_status = {
	.name = "status",
	.summary = "show the daemon's sources, counts and drops",
	.description = "Any user may ask. Counts are totals since a source was opened.\n"
		       "Exits with 2 where no daemon runs.\n",
	.example = "vernierctl status --json",
	.options = { &option_socket, &option_json },
	.run = status_run,
};
