// SPDX-License-Identifier: MIT
#include "daemon/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <unistd.h>

#include "core/builder.h"
#include "core/thread.h"
#include "daemon/log.h"

#define IDLE_NS (100 * NS_PER_MS)
#define REOPEN_NS (30 * NS_PER_SECOND)
#define REOPEN_FAILED_NS NS_PER_SECOND
#define FAILING_IN_A_ROW 3

struct probes {
	pthread_t thread;
	struct secret key;
	struct probe_class class;
	unsigned int rate;
	_Atomic bool closing;

	/* The thread's own. */
	struct probe_ports opened;
	uint64_t reopen_ns; /* 0 while all is well */
	int scheduler_fd;

	/* Never held across a call to a device, so the daemon's loop and "status" may take it. */
	pthread_mutex_t brief_lock;
	struct probe_ports wanted;
	struct probes_status status;

	pthread_mutex_t lock;
	struct probe_transport *transport; /* or NULL; only the thread changes it */
	struct prober prober;
};

/* How long this thread has been ready to run, in all, with no processor; 0 where unknown. */
static uint64_t probes_waited_ns(const struct probes *probes)
{
	char text[96] = "", *rest;

	if (pread(probes->scheduler_fd, text, sizeof(text) - 1, 0) <= 0)
		return 0;
	rest = strchr(text, ' ');
	return rest ? strtoull(rest, NULL, 10) : 0;
}

static void probes_replace_transport(struct probes *probes, struct probe_transport *transport)
{
	struct probe_transport *old = probes->transport;

	pthread_mutex_lock(&probes->lock);
	prober_free(&probes->prober);
	probes->transport = transport;
	if (transport)
		prober_init(&probes->prober, transport, &probes->key, probes->rate);
	pthread_mutex_unlock(&probes->lock);
	if (old)
		probe_verbs_close(old);
}

static void probes_follow_ports(struct probes *probes)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct probe_transport *transport;
	struct error problem;
	bool changed;

	pthread_mutex_lock(&probes->brief_lock);
	changed = probes->opened.count != probes->wanted.count ||
		  memcmp(probes->opened.items, probes->wanted.items,
			 probes->wanted.count * sizeof(struct probe_port)) != 0;
	if (changed)
		probes->opened = probes->wanted;
	probes->status.lanes = probes->transport ? probes->transport->lane_count : 0;
	pthread_mutex_unlock(&probes->brief_lock);
	if (!changed && (!probes->reopen_ns || now_ns < probes->reopen_ns))
		return;
	transport = probe_verbs_open(&probes->opened, probes->class, &problem);
	probes_replace_transport(probes, transport);
	/* Opening anew ends the other ports' counts, so it is tried only where none works. */
	probes->reopen_ns = transport && transport->lane_count ? 0 : now_ns + REOPEN_NS;
	pthread_mutex_lock(&probes->brief_lock);
	changed = strcmp(problem.text, probes->status.problem.text) != 0;
	probes->status.problem = problem;
	pthread_mutex_unlock(&probes->brief_lock);
	if (changed && problem.text[0])
		log_warning("probes: %s", problem.text);
}

/* Wait until @due_ns or a datagram, and do what is due. Returns when the next step is. */
static uint64_t probes_turn(struct probes *probes, uint64_t due_ns)
{
	struct pollfd fds[PROBE_MAX_PORTS];
	size_t count = probes->transport ? probe_verbs_descriptors(probes->transport, fds) : 0;
	uint64_t waited_ns = count ? probes_waited_ns(probes) : 0;
	uint64_t slept_ns = clock_ns(CLOCK_MONOTONIC), arrived_ns = slept_ns;
	const struct timespec timeout = { 0, (long)(due_ns - min_u64(due_ns, slept_ns)) };
	bool works;

	/* On a busy host, a datagram has been there for as long as this thread waited to run. */
	if (ppoll(fds, count, &timeout, NULL) > 0) {
		waited_ns = max_u64(probes_waited_ns(probes), waited_ns) - waited_ns;
		arrived_ns = max_u64(slept_ns, clock_ns(CLOCK_MONOTONIC) - waited_ns);
	}
	if (!count)
		return clock_ns(CLOCK_MONOTONIC) + IDLE_NS;
	pthread_mutex_lock(&probes->lock);
	works = probe_verbs_drain(probes->transport, fds, &probes->prober, arrived_ns);
	due_ns = prober_step(&probes->prober);
	pthread_mutex_lock(&probes->brief_lock);
	probes->status.paths = probes->prober.paths.count;
	probes->status.counts = probes->prober.counts;
	pthread_mutex_unlock(&probes->brief_lock);
	pthread_mutex_unlock(&probes->lock);
	if (!works) {
		probes_replace_transport(probes, NULL);
		probes->reopen_ns = arrived_ns + REOPEN_FAILED_NS;
	}
	return due_ns;
}

static void *probes_run(void *context)
{
	struct probes *probes = context;
	uint64_t due_ns = 0;

	probes->scheduler_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
	while (!probes->closing) {
		probes_follow_ports(probes);
		due_ns = probes_turn(probes, due_ns);
	}
	probes_replace_transport(probes, NULL);
	if (probes->scheduler_fd >= 0)
		close(probes->scheduler_fd);
	return NULL;
}

int probes_open(const struct config *config, const struct secret *key, struct probes **opened,
		struct error *error)
{
	struct probes *probes = calloc(1, sizeof(*probes));

	if (!probes)
		return error_no_memory(error);
	probes->class = (struct probe_class){ (uint8_t)config->probe_service_level,
					      (uint8_t)config->probe_traffic_class,
					      (uint16_t)config->probe_partition };
	probes->key = *key;
	probes->rate = (unsigned int)config->probe_rate;
	pthread_mutex_init(&probes->brief_lock, NULL);
	pthread_mutex_init(&probes->lock, NULL);
	error_set(&probes->status.problem, 0, "no RDMA port is active");
	if (thread_start(&probes->thread, probes_run, probes)) {
		free(probes);
		return error_set(error, -EAGAIN, "cannot start the probes' thread");
	}
	*opened = probes;
	return 0;
}

void probes_close(struct probes *probes)
{
	probes->closing = true;
	pthread_join(probes->thread, NULL);
	free(probes);
}

void probes_set_ports(struct probes *probes, const struct probe_ports *ports)
{
	pthread_mutex_lock(&probes->brief_lock);
	probes->wanted = *ports;
	pthread_mutex_unlock(&probes->brief_lock);
}

void probes_describe(struct probes *probes, struct probes_status *status)
{
	pthread_mutex_lock(&probes->brief_lock);
	*status = probes->status;
	pthread_mutex_unlock(&probes->brief_lock);
}

static bool lane_is_on(const struct probe_lane *lane, const char *device, uint32_t number)
{
	return lane->port == number && !strcmp(lane->device, device);
}

static void probes_lease(struct probes *probes, const Vernier__ProbeTarget *target)
{
	struct probe_path path = { .target = { .lid = target->lid, .instance = target->instance },
				   .label = target->label,
				   .switches = target->switches };

	memcpy(path.target.gid, target->gid.data, GID_SIZE);
	for (; probes->transport && path.lane < probes->transport->lane_count; path.lane++) {
		const struct probe_lane *lane = &probes->transport->lanes[path.lane];

		if (!lane_is_on(lane, target->device, target->number) ||
		    lane->index >= target->n_qp_numbers)
			continue;
		path.target.qp_number = target->qp_numbers[lane->index];
		prober_lease(&probes->prober, &path);
	}
}

static bool gid_is_unicast(ProtobufCBinaryData gid)
{
	struct in6_addr address;

	if (gid.len != GID_SIZE)
		return false;
	memcpy(&address, gid.data, GID_SIZE);
	/* From 224.0.0.0 on, IPv4 has multicast, reserved addresses and broadcast. */
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return address.s6_addr[12] && address.s6_addr[12] < 224;
	return !IN6_IS_ADDR_MULTICAST(&address) && !IN6_IS_ADDR_UNSPECIFIED(&address);
}

/* Unicast alone, and never the management queue pairs 0 and 1. */
static bool target_is_sound(const Vernier__ProbeTarget *target)
{
	for (size_t i = 0; i < target->n_qp_numbers; i++)
		if (target->qp_numbers[i] < 2 || target->qp_numbers[i] >= 0xffffff)
			return false;
	return gid_is_unicast(target->gid) && target->lid < 0xc000;
}

int probes_follow(struct probes *probes, const Vernier__ProbePlan *plan, struct error *error)
{
	for (size_t i = 0; i < plan->n_targets; i++)
		if (!target_is_sound(plan->targets[i]))
			return error_set(error, -EBADMSG, "target %zu is no unicast address",
					 i + 1);
	pthread_mutex_lock(&probes->lock);
	for (size_t i = 0; i < plan->n_targets; i++)
		probes_lease(probes, plan->targets[i]);
	pthread_mutex_unlock(&probes->lock);
	return 0;
}

uint32_t probes_switches_to(struct probes *probes, const uint8_t gid[GID_SIZE])
{
	uint32_t switches = 0;

	pthread_mutex_lock(&probes->lock);
	vector_for_each(path, &probes->prober.paths)
		if (!memcmp(path->target.gid, gid, GID_SIZE))
			switches = path->switches;
	pthread_mutex_unlock(&probes->lock);
	return switches;
}

/* Returns the position of the lane's port, or n_ports. */
static uint32_t lane_report(const struct probe_lane *lane, Vernier__Evidence *evidence,
			    struct arena *arena)
{
	uint32_t position = 0;
	Vernier__EvidencePort *port;
	size_t room;

	while (position < evidence->n_ports && !lane_is_on(lane, evidence->ports[position]->device,
							   evidence->ports[position]->number))
		position++;
	if (position == evidence->n_ports)
		return position;
	port = evidence->ports[position];
	if (!port->lanes) {
		port->probe_gid = builder_address(arena, lane->address.gid, GID_SIZE);
		port->lanes =
			builder_list(arena, &vernier__lane__descriptor, PROBE_MAX_LANES, &room);
	}
	if (!arena->failed) {
		port->lanes[port->n_lanes]->qp_number = lane->address.qp_number;
		port->lanes[port->n_lanes++]->udp_source_port = lane->udp_source_port;
	}
	evidence->instance = lane->address.instance;
	return position;
}

static void path_report(const struct probe_path *path, const struct probe_lane *lane,
			struct tracer *tracer, Vernier__ProbedPath *row, struct arena *arena)
{
	struct trace_wish wish = { .flow.udp_source_port = lane->udp_source_port,
				   .switches = path->switches,
				   .urgent = path->lost_in_a_row >= FAILING_IN_A_ROW };
	const struct probe_latency latency = probe_path_latency(path);
	struct trace trace;

	row->lane = lane->index;
	row->target = path->label;
	row->target_instance = path->target.instance;
	row->epoch = path->epoch;
	row->sent = path->sent;
	row->lost = path->lost;
	row->timed = latency.timed;
	row->median_ns = latency.median_ns;
	row->margin_ns = latency.margin_ns;
	row->fastest_ns = latency.fastest_ns;
	row->reply_ns = latency.reply_ns;
	if (!tracer || !lane->udp_source_port || !path->switches)
		return;
	memcpy(wish.flow.source, lane->address.gid, GID_SIZE);
	memcpy(wish.flow.destination, path->target.gid, GID_SIZE);
	trace = tracer_look_up(tracer, &wish);
	row->hops = builder_address(arena, trace.hops[0], (size_t)trace.hop_count * GID_SIZE);
}

static void prober_report(struct prober *prober, struct tracer *tracer, Vernier__Evidence *evidence,
			  struct arena *arena)
{
	const struct probe_lane *lanes = prober->transport->lanes;
	uint32_t positions[PROBE_MAX_PORTS * PROBE_MAX_LANES] = { 0 };
	size_t room;

	prober_check_lapse(prober);
	evidence->lapses = prober->counts.lapses;
	evidence->unsent = prober->counts.unsent;
	for (size_t i = 0; i < prober->transport->lane_count; i++)
		positions[i] = lane_report(&lanes[i], evidence, arena);
	evidence->probed =
		builder_list(arena, &vernier__probed_path__descriptor, prober->paths.count, &room);
	vector_for_each(path, &prober->paths) {
		if (arena->failed || positions[path->lane] == evidence->n_ports)
			continue;
		evidence->probed[evidence->n_probed]->port = positions[path->lane];
		path_report(path, &lanes[path->lane], tracer,
			    evidence->probed[evidence->n_probed++], arena);
	}
}

void probes_report(struct probes *probes, struct tracer *tracer, Vernier__Evidence *evidence,
		   struct arena *arena)
{
	struct probes_status status;

	probes_describe(probes, &status);
	evidence->probe_problem = arena_string(arena, status.problem.text);
	evidence->probe_key = probe_key_fingerprint(&probes->key);
	pthread_mutex_lock(&probes->lock);
	if (probes->transport)
		prober_report(&probes->prober, tracer, evidence, arena);
	pthread_mutex_unlock(&probes->lock);
}
