// SPDX-License-Identifier: MIT
/* The answer to "vernierctl status". Any user may ask, so it names no job. */
#include <unistd.h>

#include "daemon/daemon.h"
#include "daemon/exporter.h"
#include "daemon/job.h"
#include "daemon/library.h"
#include "daemon/ports.h"
#include "daemon/queue_pairs.h"
#include "daemon/service.h"
#include "daemon/writer.h"

/* These pass over a NULL @object, so that running out of memory only shortens the answer. */
static struct json_object *put(struct json_object *object, const char *key,
			       struct json_object *value)
{
	if (object && !(key ? json_object_object_add(object, key, value) :
			      json_object_array_add(object, value)))
		return value;
	json_object_put(value);
	return NULL;
}

static void put_count(struct json_object *object, const char *key, uint64_t count)
{
	put(object, key, json_object_new_uint64(count));
}

static void put_text(struct json_object *object, const char *key, const char *text)
{
	put(object, key, text ? json_object_new_string(text) : NULL);
}

static void feed_describe(const struct feed *feed, struct json_object *entry)
{
	struct json_object *messages = put(entry, "messages", json_object_new_object());
	struct json_object *events = put(entry, "events", json_object_new_object());
	struct source_counts counts = feed_count(feed);
	struct json_object *causes = NULL;

	put_count(messages, "made", counts.messages_made);
	put_count(messages, "folded", feed->folded);
	put_count(messages, "dropped", counts.messages_dropped + feed->unplaced);
	put_count(messages, "duplicate", feed->duplicate);
	put_count(messages, "filtered", feed->filtered);
	put_count(events, "made", counts.events_made);
	put_count(events, "dropped", counts.events_dropped);
	if (entry && feed->source->ops->describe)
		feed->source->ops->describe(feed->source, entry);
	if (feed->id < VERBS_FEEDS && json_object_object_get_ex(entry, "dropped_by_cause", &causes))
		put_count(causes, "unplaced", feed->unplaced);
}

static void library_source_describe(const struct daemon *daemon, struct json_object *entry)
{
	put_text(entry, "name", "library");
	put_text(entry, "state", daemon->library ? "active" : daemon->library_absence.state);
	if (!daemon->library)
		put_text(entry, "reason", daemon->library_absence.reason.text);
	else if (entry)
		library_describe(daemon->library, entry);
}

static void sources_describe(const struct daemon *daemon, struct json_object *list)
{
	const char *problem = daemon->adapters_problem.text;
	struct json_object *entry;

	for (enum feed_id id = 0; id < FEED_COUNT; id++) {
		const struct feed *feed = &daemon->monitor.feeds[id];

		entry = put(list, NULL, json_object_new_object());
		put_text(entry, "name", source_name(id));
		put_text(entry, "state", feed->source ? "active" : daemon->absences[id].state);
		if (feed->source)
			feed_describe(feed, entry);
		else
			put_text(entry, "reason", daemon->absences[id].reason.text);
	}
	entry = put(list, NULL, json_object_new_object());
	put_text(entry, "name", "counters");
	if (daemon->config->counters == CONFIG_OFF || daemon->monitor.disabled_ns) {
		put_text(entry, "state", "off");
		put_text(entry, "reason",
			 daemon->monitor.disabled_ns ? daemon->absences[0].reason.text :
						       "counters = off in [sources]");
	} else if (problem[0]) {
		put_text(entry, "state", "unavailable");
		put_text(entry, "reason", problem);
	} else {
		put_text(entry, "state", "active");
	}
	library_source_describe(daemon, put(list, NULL, json_object_new_object()));
}

static void ports_describe(const struct monitor *monitor, struct json_object *list)
{
	map_for_each(const struct port_entry, known, &monitor->ports) {
		const struct port *port = known->port;
		struct json_object *entry;

		if (monitor->disabled_ns || !port->sampled_ns ||
		    port->sampled_ns != monitor->ports_sampled_ns)
			continue;
		entry = put(list, NULL, json_object_new_object());
		put_text(entry, "device", port->device->name);
		put_count(entry, "port", port->number);
		put(entry, "active", json_object_new_boolean(port->active));
		put_text(entry, "link_layer", port->facts.ethernet ? "Ethernet" : "InfiniBand");
		put(entry, "soft_roce", json_object_new_boolean(port->facts.soft_roce));
		put_count(entry, "counters", port->facts.counters.count);
	}
}

static int port_compare(const void *a, const void *b)
{
	struct json_object *const *first = a, *const *second = b;

	return strverscmp(json_object_to_json_string(*first), json_object_to_json_string(*second));
}

static void queue_pairs_describe(const struct monitor *monitor, struct json_object *status)
{
	size_t live = 0, unobserved = 0;

	map_for_each(const struct queue_pair_entry, entry, &monitor->queue_pairs) {
		if (entry->newest->job->of_probes)
			continue;
		live += !entry->newest->destroyed_ns;
		unobserved += !entry->newest->destroyed_ns && !entry->newest->counting;
	}
	put_count(status, "queue_pairs", live);
	put_count(status, "unobserved_queue_pairs", unobserved);
	put_count(status, "refused_queue_pairs", monitor->refused_queue_pairs);
}

static size_t jobs_count(const struct monitor *monitor)
{
	size_t count = 0;

	vector_for_each(job, &monitor->jobs)
		count += !(*job)->of_probes;
	return count;
}

struct json_object *daemon_status(struct daemon *daemon)
{
	struct json_object *status = json_object_new_object(), *ports;
	const struct monitor *monitor = &daemon->monitor;
	const char *path = daemon->config_path;

	if (!path && !access(CONFIG_DEFAULT_PATH, F_OK))
		path = CONFIG_DEFAULT_PATH;
	put_text(status, "version", VERNIER_VERSION);
	put_text(status, "host", daemon->config->host);
	put_count(status, "pid", (uint64_t)getpid());
	put_count(status, "uptime_ns", monitor->now_ns - daemon->started_ns);
	put_text(status, "config", path);
	put(status, "disabled", json_object_new_boolean(monitor->disabled_ns != 0));
	put_count(status, "jobs", jobs_count(monitor));
	queue_pairs_describe(monitor, status);
	put(status, "spool", writer_status(daemon->writer));
	sources_describe(daemon, put(status, "sources", json_object_new_array()));
	service_describe(daemon->service, status);
	exporter_describe(daemon->exporter, status);
	ports = put(status, "ports", json_object_new_array());
	ports_describe(monitor, ports);
	if (ports)
		json_object_array_sort(ports, port_compare);
	return status;
}
