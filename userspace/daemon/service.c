// SPDX-License-Identifier: MIT
#include "daemon/service.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

#include "analysis/symptoms.h"
#include "core/builder.h"
#include "core/message.h"
#include "daemon/http.h"
#include "daemon/job_digest.h"
#include "daemon/ports.h"
#include "daemon/probes.h"
#include "daemon/writer.h"

#define MAX_GIDS 16 /* of a port, in the evidence */
#define PROTOBUF "application/x-protobuf"

struct served_port {
	char device[VERNIER_DEVICE_NAME_SIZE];
	Vernier__EvidencePort row; /* less what it points to */
	struct port_gid gids[MAX_GIDS];
};

struct service {
	char host[HOST_NAME_MAX + 1];
	char address[64];
	struct http *http;
	struct job_digest *jobs;
	struct probes *probes; /* or NULL */
	struct tracer *tracer; /* or NULL */

	pthread_mutex_t lock;
	VECTOR(struct served_port) ports;
};

static uint64_t port_sum(const struct port *port, enum symptom symptom)
{
	uint64_t sum = 0;

	vector_for_each(counter, &port->facts.counters)
		sum += counter_symptom(counter->name) == symptom ? counter->total : 0;
	return sum;
}

static struct served_port port_serve(const struct port *port)
{
	struct served_port served = { .row = VERNIER__EVIDENCE_PORT__INIT };

	memcpy(served.device, port->device->name, sizeof(served.device));
	served.row.number = port->number;
	served.row.guid = port->facts.guid;
	served.row.lid = port->facts.lid;
	served.row.active = port->active;
	served.row.errors = port_sum(port, SYMPTOM_ERRORS);
	served.row.congestion = port_sum(port, SYMPTOM_CONGESTION);
	vector_for_each(gid, &port->facts.gids)
		if (served.row.n_gids < MAX_GIDS)
			served.gids[served.row.n_gids++] = *gid;
	return served;
}

static int probe_port_compare(const void *a, const void *b)
{
	const struct probe_port *first = a, *second = b;

	return strcmp(first->device, second->device) ?: (int)first->number - (int)second->number;
}

void service_take_ports(struct service *service, const struct monitor *monitor)
{
	struct probe_ports probed;

	/* They are compared as bytes. */
	memset(&probed, 0, sizeof(probed));
	pthread_mutex_lock(&service->lock);
	service->ports.count = 0;
	map_for_each(const struct port_entry, entry, &monitor->ports) {
		const struct port *port = entry->port;
		struct probe_port *lanes = &probed.items[probed.count];

		if (monitor->disabled_ns || !port->sampled_ns ||
		    port->sampled_ns != monitor->ports_sampled_ns ||
		    vector_push(&service->ports, port_serve(port)) || !port->active ||
		    probed.count == PROBE_MAX_PORTS)
			continue;
		memcpy(lanes->device, port->device->name, sizeof(lanes->device));
		lanes->number = port->number;
		lanes->soft_roce = port->facts.soft_roce;
		lanes->addresses = map_hash_bytes(port->facts.lid, port->facts.gids.items,
						  port->facts.gids.count * sizeof(struct port_gid));
		probed.count++;
	}
	pthread_mutex_unlock(&service->lock);
	qsort(probed.items, probed.count, sizeof(*probed.items), probe_port_compare);
	if (service->probes)
		probes_set_ports(service->probes, &probed);
}

static void service_report_ports(struct service *service, Vernier__Evidence *evidence,
				 struct arena *arena)
{
	pthread_mutex_lock(&service->lock);
	evidence->ports = arena_array(arena, service->ports.count, sizeof(void *));
	vector_for_each(port, &service->ports) {
		struct served_port *copy = arena_copy(arena, port, sizeof(*port));
		ProtobufCBinaryData *gids = arena_array(arena, MAX_GIDS, sizeof(*gids));

		if (!evidence->ports || !copy || !gids)
			break;
		for (size_t i = 0; i < copy->row.n_gids; i++)
			gids[i] = (ProtobufCBinaryData){ GID_SIZE, copy->gids[i].bytes };
		copy->row.gids = gids;
		copy->row.device = copy->device;
		evidence->ports[evidence->n_ports++] = &copy->row;
	}
	pthread_mutex_unlock(&service->lock);
}

static ProtobufCBinaryData job_path_trace(struct service *service, const struct job_path *path,
					  struct arena *arena)
{
	struct trace_wish wish = { .flow.udp_source_port = path->row.udp_source_port };
	struct trace trace;

	if (!service->tracer || !path->row.udp_source_port || !path->row.gid.len ||
	    (!path->row.live && !path->row.failed_ns) || path->row.by_user ||
	    !memcmp(path->source, path->row.gid.data, GID_SIZE))
		return (ProtobufCBinaryData){ 0 };
	memcpy(wish.flow.source, path->source, GID_SIZE);
	memcpy(wish.flow.destination, path->row.gid.data, GID_SIZE);
	wish.switches = probes_switches_to(service->probes, wish.flow.destination);
	trace = tracer_look_up(service->tracer, &wish);
	return builder_address(arena, trace.hops[0], (size_t)trace.hop_count * GID_SIZE);
}

/* The rows borrow from @paths. */
static void service_report_jobs(struct service *service, const struct job_paths *paths,
				Vernier__Evidence *evidence, struct arena *arena)
{
	evidence->jobs_time_ns = paths->time_ns;
	evidence->omitted_job_paths = paths->omitted;
	evidence->job_paths = arena_array(arena, paths->paths.count, sizeof(void *));
	vector_for_each(path, &paths->paths) {
		Vernier__JobPath *row = arena_copy(arena, &path->row, sizeof(*row));

		if (!evidence->job_paths || !row)
			return;
		while (row->port < evidence->n_ports &&
		       (evidence->ports[row->port]->number != path->number ||
			strcmp(evidence->ports[row->port]->device, path->device) != 0))
			row->port++;
		if (row->port == evidence->n_ports)
			continue;
		row->hops = job_path_trace(service, path, arena);
		evidence->job_paths[evidence->n_job_paths++] = row;
	}
}

static int evidence_get(void *context, const struct http_request *request,
			struct http_answer *answer, struct error *error)
{
	Vernier__Evidence evidence = VERNIER__EVIDENCE__INIT;
	struct service *service = context;
	struct arena arena = { 0 };

	answer->content_type = PROTOBUF;
	evidence.host = service->host;
	evidence.time_ns = clock_ns(CLOCK_REALTIME);
	service_report_ports(service, &evidence, &arena);
	if (service->probes)
		probes_report(service->probes, service->tracer, &evidence, &arena);
	service_report_jobs(service, job_digest_hold(service->jobs), &evidence, &arena);
	answer->body = arena.failed ? NULL : malloc(vernier__evidence__get_packed_size(&evidence));
	if (answer->body)
		answer->size = vernier__evidence__pack(&evidence, answer->body);
	job_digest_release(service->jobs);
	arena_free(&arena);
	return answer->body ? 0 : error_no_memory(error);
}

static int evidence_post(void *context, const struct http_request *request,
			 struct http_answer *answer, struct error *error)
{
	struct service *service = context;
	int status;
	Vernier__ProbePlan *plan = message_decode(&vernier__probe_plan__descriptor, request->body,
						  NULL, &status, error);

	if (plan && service->probes)
		status = probes_follow(service->probes, plan, error);
	message_free(plan);
	return status ?: evidence_get(context, request, answer, error);
}

static const struct http_route routes[] = {
	{ "GET", "/evidence", evidence_get },
	{ "POST", "/evidence", evidence_post },
	{ 0 },
};

static int service_start(struct service *service, const struct monitor *monitor,
			 struct error *error)
{
	const struct config *config = monitor->config;
	struct http_settings settings = { .address = service->address,
					  .port = (uint16_t)config->http_port,
					  .routes = routes,
					  .context = service };
	struct secrets secrets = { 0 };
	int status = secrets_read(&secrets, config, error);

	settings.token = secrets.token;
	snprintf(service->host, sizeof(service->host), "%s", config->host);
	snprintf(service->address, sizeof(service->address), "%s", config->http_address);
	if (!status && config->probes)
		status = probes_open(config, &secrets.key, &service->probes, error);
	explicit_bzero(&secrets, sizeof(secrets));
	if (!status && config->probes && config->trace_rate) {
		service->tracer = tracer_open((unsigned int)config->trace_rate);
		status = service->tracer ? 0 : error_no_memory(error);
	}
	if (status)
		return status;
	service_take_ports(service, monitor);
	return http_open(&settings, &service->http, error);
}

static void service_note_dump(void *digest, const struct dump *dump)
{
	job_digest_note(digest, dump);
}

int service_open(const struct monitor *monitor, const struct control_ops *ops, void *context,
		 struct service **opened, struct error *error)
{
	struct service *service;

	if (!monitor->config->http)
		return 0;
	service = calloc(1, sizeof(*service));
	if (service)
		service->jobs = job_digest_open(ops, context);
	if (!service || !service->jobs) {
		free(service);
		return error_no_memory(error);
	}
	pthread_mutex_init(&service->lock, NULL);
	writer_add_tap(monitor->writer, service_note_dump, service->jobs);
	*opened = service;
	return service_start(service, monitor, error);
}

void service_stop(struct service *service)
{
	job_digest_stop(service->jobs);
}

void service_close(struct service *service)
{
	if (service->http)
		http_close(service->http);
	if (service->tracer)
		tracer_close(service->tracer);
	if (service->probes)
		probes_close(service->probes);
	job_digest_close(service->jobs);
	vector_free(&service->ports);
	free(service);
}

static void add_count(struct json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

static struct json_object *add_part(struct json_object *status, const char *key, const char *state)
{
	struct json_object *part = status ? json_object_new_object() : NULL;

	if (!part || json_object_object_add(status, key, part)) {
		json_object_put(part);
		return NULL;
	}
	json_object_object_add(part, "state", json_object_new_string(state));
	return part;
}

static void service_describe_probes(struct service *service, struct json_object *status)
{
	uint64_t flows = 0, traced = 0;
	struct probes_status probes;
	struct json_object *part;

	probes_describe(service->probes, &probes);
	part = add_part(status, "probes", probes.lanes ? "active" : "unavailable");
	if (!part)
		return;
	if (probes.problem.text[0])
		json_object_object_add(part, "reason", json_object_new_string(probes.problem.text));
	if (service->tracer)
		tracer_count(service->tracer, &flows, &traced);
	add_count(part, "lanes", probes.lanes);
	add_count(part, "paths", probes.paths);
	add_count(part, "sent", probes.counts.sent);
	add_count(part, "lost", probes.counts.lost);
	add_count(part, "unsent", probes.counts.unsent);
	add_count(part, "answered", probes.counts.answered);
	add_count(part, "rejected", probes.counts.rejected);
	add_count(part, "repeated", probes.counts.repeated);
	add_count(part, "lapses", probes.counts.lapses);
	add_count(part, "flows", flows);
	add_count(part, "traced_flows", traced);
}

void service_describe(struct service *service, struct json_object *status)
{
	struct json_object *part = add_part(status, "http", service ? "active" : "off");

	if (service && part) {
		json_object_object_add(part, "address", json_object_new_string(service->address));
		add_count(part, "port", http_port(service->http));
		add_count(part, "answered", http_count(service->http).answered);
		add_count(part, "unauthorized", http_count(service->http).unauthorized);
	}
	if (service && service->probes)
		service_describe_probes(service, status);
	else
		add_part(status, "probes", "off");
}

const char *service_changed_section(const struct config *old, const struct config *new)
{
	if (old->http != new->http || old->http_port != new->http_port ||
	    strcmp(old->http_address, new->http_address) != 0 ||
	    strcmp(old->http_token_file, new->http_token_file) != 0)
		return "http";
	if (old->probes != new->probes || old->probe_rate != new->probe_rate ||
	    old->trace_rate != new->trace_rate ||
	    old->probe_service_level != new->probe_service_level ||
	    old->probe_traffic_class != new->probe_traffic_class ||
	    old->probe_partition != new->probe_partition ||
	    strcmp(old->probe_key_file, new->probe_key_file) != 0)
		return "probes";
	return NULL;
}
