// SPDX-License-Identifier: MIT
#include "analysis/watch.h"

#include <errno.h>

#include "core/message.h"

#define MAX_PORTS 256
#define MAX_JOB_PATHS 4096
/* A probe is counted as lost at the prober's first step after its timeout. */
#define SETTLE_NS (PROBE_TIMEOUT_NS + PROBE_LAPSE_NS)

struct instance_entry {
	uint64_t key;
	size_t node;
};

struct history_entry {
	uint64_t key;
	struct watch_history *history;
};

/* One answer, while it is taken in. */
struct taking {
	struct watch_node *node;
	uint32_t from_ms;
	uint32_t to_ms;
	bool failed;
};

int watch_init(struct watch *watch, const struct fabric *fabric, uint64_t now_ns)
{
	*watch = (struct watch){ .fabric = fabric,
				 .began_ns = now_ns,
				 .by_instance = MAP_OF(struct instance_entry) };
	return locator_init(&watch->locator, fabric) ?: router_init(&watch->router, fabric);
}

void watch_free(struct watch *watch)
{
	vector_for_each(node, &watch->nodes) {
		map_for_each(struct history_entry, entry, &node->histories)
			free(entry->history);
		map_free(&node->histories);
		arena_free(&node->arena);
		free(node->problem);
		free(node->name);
	}
	vector_free(&watch->nodes);
	map_free(&watch->by_instance);
	map_free(&watch->distances);
	locator_free(&watch->locator);
	router_free(&watch->router);
	route_free(&watch->route);
}

int watch_add_node(struct watch *watch, const char *name)
{
	struct watch_node node = { .name = strdup(name),
				   .histories = MAP_OF(struct history_entry) };

	if (node.name && !vector_push(&watch->nodes, node))
		return 0;
	free(node.name);
	return -ENOMEM;
}

struct watch_node *watch_find_instance(const struct watch *watch, uint64_t instance)
{
	const struct instance_entry *entry = map_find(&watch->by_instance, &instance);

	return entry ? &watch->nodes.items[entry->node] : NULL;
}

int watch_take_failure(struct watch *watch, size_t index, const char *reason)
{
	struct watch_node *node = &watch->nodes.items[index];

	node->problem = node->problem ?: malloc(sizeof(*node->problem));
	return node->problem ? error_set(node->problem, 0, "%s", reason) : -ENOMEM;
}

static bool is_gid(ProtobufCBinaryData gid)
{
	return !gid.len || gid.len == GID_SIZE;
}

static bool are_hops(ProtobufCBinaryData hops)
{
	return hops.len % GID_SIZE == 0 && hops.len / GID_SIZE <= TRACE_MAX_HOPS;
}

static bool report_is_sound(const Vernier__Evidence *report)
{
	bool sound = report->host[0] && report->n_ports <= MAX_PORTS &&
		     report->n_probed <= PROBE_MAX_PATHS && report->n_job_paths <= MAX_JOB_PATHS;

	for (size_t i = 0; sound && i < report->n_ports; i++) {
		const Vernier__EvidencePort *port = report->ports[i];

		sound = port->n_lanes <= PROBE_MAX_LANES &&
			(!port->n_lanes || port->probe_gid.len == GID_SIZE);
		for (size_t j = 0; j < port->n_gids; j++)
			sound &= port->gids[j].len == GID_SIZE;
	}
	for (size_t i = 0; sound && i < report->n_probed; i++)
		sound = report->probed[i]->port < report->n_ports &&
			report->probed[i]->lost <= report->probed[i]->sent &&
			are_hops(report->probed[i]->hops);
	for (size_t i = 0; sound && i < report->n_job_paths; i++)
		sound = report->job_paths[i]->port < report->n_ports &&
			report->job_paths[i]->size_class <= UINT8_MAX &&
			is_gid(report->job_paths[i]->gid) && are_hops(report->job_paths[i]->hops);
	return sound;
}

/* Totals that are new, or have fallen, only set the mark that the next are measured from. */
static struct watch_history *history_advance(struct taking *taking, uint64_t key, uint64_t count,
					     uint64_t amount)
{
	struct history_entry *entry = map_insert(&taking->node->histories, &key, NULL);
	struct watch_history *history;

	if (entry && !entry->history)
		entry->history = calloc(1, sizeof(*entry->history));
	history = entry ? entry->history : NULL;
	taking->failed |= !history;
	if (!history || history->answer == taking->node->answers)
		return history;
	if (history->answer && count >= history->count && amount >= history->amount &&
	    count - history->count <= UINT32_MAX)
		history->samples[history->taken++ % WATCH_SAMPLES] = (struct watch_sample){
			.amount = amount - history->amount,
			.count = (uint32_t)(count - history->count),
			.from_ms = taking->from_ms,
			.to_ms = taking->to_ms,
		};
	history->count = count;
	history->amount = amount;
	history->answer = taking->node->answers;
	return history;
}

static uint64_t port_key(const Vernier__EvidencePort *port)
{
	return map_hash_bytes(port->number, port->device, strlen(port->device));
}

static uint64_t job_path_key(const Vernier__Evidence *report, const Vernier__JobPath *path)
{
	uint64_t key = map_mix(port_key(report->ports[path->port]),
			       (uint64_t)path->lid << 32 | path->size_class << 1 | !!path->by_user);

	key = map_hash_bytes(key, path->job, strlen(path->job));
	return map_hash_bytes(key + path->uid, path->gid.data, path->gid.len);
}

static void node_take_totals(struct taking *taking)
{
	struct watch_node *node = taking->node;
	const Vernier__Evidence *report = node->report;
	struct history_entry *entry;

	for (size_t i = 0; i < report->n_ports; i++)
		node->port_histories[i] = history_advance(taking, port_key(report->ports[i]),
							  report->ports[i]->errors,
							  report->ports[i]->congestion);
	for (size_t i = 0; i < report->n_probed; i++)
		node->probed_histories[i] =
			history_advance(taking, map_mix(report->instance, report->probed[i]->epoch),
					report->probed[i]->sent, report->probed[i]->lost);
	for (size_t i = 0; i < report->n_job_paths; i++) {
		const Vernier__JobPath *path = report->job_paths[i];

		if (path->size_class)
			node->job_histories[i] = history_advance(taking, job_path_key(report, path),
								 path->timed, path->total_ns);
	}
	for (entry = map_next(&node->histories, NULL); entry;) {
		if (entry->history && entry->history->answer == node->answers) {
			entry = map_next(&node->histories, entry);
			continue;
		}
		free(entry->history);
		entry = map_remove_next(&node->histories, entry);
	}
}

static port_id port_locate(const struct watch *watch, const char *host,
			   const Vernier__EvidencePort *reported)
{
	Vernier__Port port = VERNIER__PORT__INIT;
	port_id found;

	port.device = reported->device;
	port.number = reported->number;
	port.guid = reported->guid;
	port.n_gids = reported->n_gids;
	port.gids = reported->gids;
	port.lid = reported->lid;
	found = locate_port(&watch->locator, host, &port);
	/* A GUID or an address can also lead to a port that has no cable. */
	if (found == FABRIC_NONE || fabric_port(watch->fabric, found)->peer == FABRIC_NONE)
		return FABRIC_NONE;
	return found;
}

/* Follow the node's probes and readings from its last report to @report. */
static int node_follow_instance(struct watch *watch, size_t index, const Vernier__Evidence *report,
				uint64_t heard_ns)
{
	struct watch_node *node = &watch->nodes.items[index];
	const Vernier__Evidence *old = node->report;
	struct instance_entry *entry = old ? map_find(&watch->by_instance, &old->instance) : NULL;

	if (!old || old->instance != report->instance || old->lapses != report->lapses) {
		if (!old || heard_ns > node->steady_from_ns + WATCH_LAPSE_GAP_NS)
			node->lapsing_from_ns = heard_ns;
		node->steady_from_ns = heard_ns + SETTLE_NS;
	}
	if (old && report->unsent > old->unsent)
		node->unsent_ns = heard_ns;
	if (!old || old->jobs_time_ns != report->jobs_time_ns)
		node->jobs_read_ns = heard_ns;
	if (entry)
		map_remove(&watch->by_instance, entry);
	if (!report->instance)
		return 0;
	entry = map_insert(&watch->by_instance, &report->instance, NULL);
	if (entry)
		entry->node = index;
	return entry ? 0 : -ENOMEM;
}

static int node_take_report(struct watch *watch, struct watch_node *node, struct taking *taking)
{
	const Vernier__Evidence *report = node->report;
	struct arena *arena = &node->arena;

	node->ports = arena_array(arena, report->n_ports, sizeof(*node->ports));
	node->port_histories = arena_array(arena, report->n_ports, sizeof(void *));
	node->probed_histories = arena_array(arena, report->n_probed, sizeof(void *));
	node->job_histories = arena_array(arena, report->n_job_paths, sizeof(void *));
	if (arena->failed)
		return -ENOMEM;
	node->known_ports = 0;
	for (size_t i = 0; i < report->n_ports; i++) {
		node->ports[i] = port_locate(watch, report->host, report->ports[i]);
		node->known_ports += node->ports[i] != FABRIC_NONE;
	}
	node->most_known_ports = max_u64(node->most_known_ports, node->known_ports);
	node_take_totals(taking);
	return taking->failed ? -ENOMEM : 0;
}

int watch_take_answer(struct watch *watch, size_t index, struct wire answer, uint64_t asked_ns,
		      uint64_t heard_ns)
{
	struct watch_node *node = &watch->nodes.items[index], *twin;
	struct taking taking = { node, watch_ms(watch, node->asked_ns), watch_ms(watch, heard_ns),
				 false };
	struct arena arena = { 0 };
	struct error error;
	int status;
	Vernier__Evidence *report =
		message_decode(&vernier__evidence__descriptor, answer, &arena, &status, &error);

	twin = report ? watch_find_instance(watch, report->instance) : NULL;
	if (status != -ENOMEM && (!report || !report_is_sound(report)))
		status = error_set(&error, -EBADMSG, "its answer is not a daemon's evidence");
	else if (twin && twin != node)
		status = error_set(&error, -EBADMSG, "it is the same daemon as %s", twin->name);
	else if (report)
		status = node_follow_instance(watch, index, report, heard_ns);
	if (status || !report) {
		arena_free(&arena);
		return status == -EBADMSG ? watch_take_failure(watch, index, error.text) : status;
	}
	free(node->problem);
	node->problem = NULL;
	arena_free(&node->arena);
	node->arena = arena;
	node->report = report;
	node->asked_ns = asked_ns;
	node->answers++;
	return node_take_report(watch, node, &taking);
}
