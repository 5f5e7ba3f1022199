// SPDX-License-Identifier: MIT
/*
 * Stand-ins for the daemons of a fabric of leaves and spines with ECMP. Each has the daemon's own
 * HTTP server on a port of loopback, and makes up the probes that it is asked for.
 *
 *   stand_ins DIRECTORY HOSTS DEAD_EVERY SLOW_EVERY LOSS_PERCENT
 *
 * It reads DIRECTORY/token, and writes cables.csv and then nodes. One host in DEAD_EVERY refuses
 * connections, and one in SLOW_EVERY takes 1.5 s or, by turns, 5 s; 0 is none. The cable between
 * leaf1 and spine0 loses that share of its packets. When its standard input ends, it
 * writes to DIRECTORY/fewest the fewest requests that a host which is neither has had.
 */
#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/builder.h"
#include "core/evidence.pb-c.h"
#include "core/map.h"
#include "core/message.h"
#include "core/probe_limits.h"
#include "core/vector.h"
#include "daemon/http.h"
#include "unit/support/random.h"

#define PROBES_A_SECOND 100
#define MAX_TARGETS 64
#define BAD_LEAF 1
#define BAD_SPINE 0

struct flow {
	double sent;
	uint64_t settled;
	uint64_t lost;
};

struct host {
	unsigned int number;
	unsigned int delay_ms;
	uint64_t seed;
	_Atomic unsigned int requests;
	uint64_t asked_ns;
	struct flow flows[MAX_TARGETS][PROBE_MAX_LANES];
};

static unsigned int hosts_per_leaf, spines;
static double loss;
static VECTOR(struct host *) prompt_hosts;

/* 10.KIND.X.Y: kind 0 is a host, 1 + S the port of spine S to a leaf, 101 + S that leaf's to it. */
static void address_of(uint8_t *gid, unsigned int kind, unsigned int number)
{
	memcpy(gid + 10, (uint8_t[]){ 0xff, 0xff, 10, kind, number >> 8, number }, 6);
}

static unsigned int spine_of(unsigned int from, unsigned int to, unsigned int lane)
{
	return map_mix(map_mix(map_mix(1, from), to), lane) % spines;
}

static unsigned int bad_crossings(unsigned int from, unsigned int to, unsigned int lane)
{
	unsigned int here = from / hosts_per_leaf, there = to / hosts_per_leaf;

	return here != there && (here == BAD_LEAF || there == BAD_LEAF) &&
	       spine_of(from, to, lane) == BAD_SPINE;
}

static void flow_report(struct host *host, struct flow *flow, unsigned int to,
			Vernier__ProbedPath *row, struct arena *arena)
{
	unsigned int from = host->number, spine = spine_of(from, to, row->lane);
	double arrives = pow(1 - loss, bad_crossings(from, to, row->lane) +
					       bad_crossings(to, from, row->lane));
	size_t switches = from / hosts_per_leaf == to / hosts_per_leaf ? 1 : 3;
	uint8_t *hops = arena_array(arena, 3, GID_SIZE);

	for (; flow->settled < (uint64_t)flow->sent; flow->settled++)
		flow->lost += (double)random_below(&host->seed, 1000000) >= arrives * 1e6;
	address_of(hops, 200, from / hosts_per_leaf);
	address_of(hops + GID_SIZE, 1 + spine, from / hosts_per_leaf);
	address_of(hops + 2 * (size_t)GID_SIZE, 101 + spine, to / hosts_per_leaf);
	row->hops = (ProtobufCBinaryData){ switches * GID_SIZE, hops };
	row->sent = flow->settled;
	row->lost = flow->lost;
	row->timed = 15;
	row->fastest_ns = 2000 + 1000 * switches;
	row->median_ns = row->fastest_ns + random_below(&host->seed, 1000);
	row->reply_ns = 20000;
}

static void host_report(struct host *host, const Vernier__ProbePlan *plan,
			Vernier__Evidence *evidence, struct arena *arena)
{
	size_t flows = min_u64(plan->n_targets, MAX_TARGETS) * PROBE_MAX_LANES;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	Vernier__EvidencePort *port;

	evidence->instance = host->number + 1;
	evidence->ports =
		builder_list(arena, &vernier__evidence_port__descriptor, 1, &evidence->n_ports);
	port = evidence->ports[0];
	port->device = "mlx5_0";
	port->number = port->active = 1;
	port->probe_gid = (ProtobufCBinaryData){ GID_SIZE, arena_array(arena, 1, GID_SIZE) };
	address_of(port->probe_gid.data, 0, host->number);
	port->gids = &port->probe_gid;
	port->n_gids = 1;
	port->lanes =
		builder_list(arena, &vernier__lane__descriptor, PROBE_MAX_LANES, &port->n_lanes);
	for (size_t i = 0; i < port->n_lanes; i++)
		port->lanes[i]->qp_number = 17 + i;
	evidence->probed =
		builder_list(arena, &vernier__probed_path__descriptor, flows, &evidence->n_probed);
	for (size_t i = 0; i < flows; i++) {
		const Vernier__ProbeTarget *target = plan->targets[i / PROBE_MAX_LANES];
		struct flow *flow = &host->flows[i / PROBE_MAX_LANES][i % PROBE_MAX_LANES];
		Vernier__ProbedPath *row = evidence->probed[i];

		flow->sent +=
			(double)(now_ns - host->asked_ns) / 1e9 * PROBES_A_SECOND / (double)flows;
		row->lane = i % PROBE_MAX_LANES;
		row->target = target->label;
		row->target_instance = target->instance;
		/* A flow is kept by its place in the plan, so one that moves begins anew. */
		row->epoch = target->instance * MAX_TARGETS * PROBE_MAX_LANES + i;
		flow_report(host, flow, (unsigned int)target->instance - 1, row, arena);
	}
	host->asked_ns = now_ns;
}

static int host_answer(void *context, const struct http_request *request,
		       struct http_answer *answer, struct error *error)
{
	Vernier__Evidence evidence = VERNIER__EVIDENCE__INIT;
	struct arena arena = { 0 };
	struct host *host = context;
	char name[32];
	int status;
	const Vernier__ProbePlan *plan = message_decode(&vernier__probe_plan__descriptor,
							request->body, &arena, &status, error);

	host->requests++;
	if (plan) {
		if (host->delay_ms)
			usleep(host->delay_ms * 1000);
		snprintf(name, sizeof(name), "host%u", host->number);
		evidence.host = name;
		evidence.time_ns = evidence.jobs_time_ns = clock_ns(CLOCK_REALTIME);
		host_report(host, plan, &evidence, &arena);
		answer->content_type = "application/x-protobuf";
		answer->body = malloc(vernier__evidence__get_packed_size(&evidence));
		answer->size = vernier__evidence__pack(&evidence, answer->body);
	}
	arena_free(&arena);
	return status;
}

static void cables_write(FILE *file, unsigned int hosts)
{
	fputs("a,a_port,b,b_port,a_address,b_address\n", file);
	for (unsigned int i = 0; i < hosts; i++)
		fprintf(file, "host%u/mlx5_0,1,leaf%u,%u,10.0.%u.%u,\n", i, i / hosts_per_leaf,
			1 + i % hosts_per_leaf, i >> 8, i & 255);
	for (unsigned int leaf = 0; leaf * hosts_per_leaf < hosts; leaf++)
		for (unsigned int i = 0; i < spines; i++)
			fprintf(file, "leaf%u,%u,spine%u,%u,10.%u.0.%u,10.%u.0.%u\n", leaf,
				1 + hosts_per_leaf + i, i, 1 + leaf, 101 + i, leaf, 1 + i, leaf);
}

/* A port that is ours, and refuses connections. */
static uint16_t port_reserve(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size))
		return 0;
	return ntohs(address.sin_port);
}

static _Noreturn void fail(const char *reason)
{
	fprintf(stderr, "stand_ins: %s\n", reason);
	exit(2);
}

static unsigned int number_of(const char *text)
{
	return (unsigned int)strtoul(text, NULL, 10);
}

static uint16_t host_start(struct http_settings settings, unsigned int number, unsigned int slow)
{
	struct host *host = calloc(1, sizeof(*host));
	struct error error;
	struct http *http;

	if (!host)
		fail("out of memory");
	host->seed = host->number = number;
	host->asked_ns = clock_ns(CLOCK_MONOTONIC);
	if (slow && number % slow == slow / 2)
		host->delay_ms = number / slow % 2 ? 5000 : 1500;
	else if (vector_push(&prompt_hosts, host))
		fail("out of memory");
	settings.context = host;
	if (http_open(&settings, &http, &error))
		fail(error.text);
	return http_port(http);
}

static void fewest_write(void)
{
	FILE *file = fopen("fewest.new", "we");
	uint64_t fewest = UINT32_MAX;

	vector_for_each(host, &prompt_hosts)
		fewest = min_u64(fewest, (*host)->requests);
	if (file && fprintf(file, "%u\n", (unsigned int)fewest) > 0 && !fclose(file))
		rename("fewest.new", "fewest");
}

int main(int argc, char **argv)
{
	static const struct http_route routes[] = {
		{ "POST", "/evidence", host_answer },
		{ 0 },
	};
	struct http_settings settings = { .address = "127.0.0.1", .routes = routes };
	unsigned int hosts, dead;
	struct rlimit files;
	struct error error;
	FILE *cables, *nodes;

	if (argc != 6 || chdir(argv[1]))
		fail("usage: stand_ins DIRECTORY HOSTS DEAD_EVERY SLOW_EVERY LOSS_PERCENT");
	hosts = number_of(argv[2]);
	dead = number_of(argv[3]);
	loss = strtod(argv[5], NULL) / 100;
	hosts_per_leaf = hosts < 400 ? 4 : 40;
	spines = hosts_per_leaf / 2;
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	if (secret_read(&settings.token, "token", "token", &error))
		fail(error.text);
	cables = fopen("cables.csv", "we");
	nodes = fopen("nodes.new", "we");
	if (!cables || !nodes)
		fail("cannot write to the directory");
	cables_write(cables, hosts);
	for (unsigned int i = 0; i < hosts; i++)
		fprintf(nodes, "%s127.0.0.1:%u", i ? "," : "",
			dead && i % dead == dead - 1 ? port_reserve() :
						       host_start(settings, i, number_of(argv[4])));
	if (fclose(cables) || fclose(nodes) || rename("nodes.new", "nodes"))
		fail("cannot write to the directory");
	while (getchar() != EOF)
		;
	fewest_write();
	_exit(0);
}
