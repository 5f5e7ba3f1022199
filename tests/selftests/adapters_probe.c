// SPDX-License-Identifier: MIT
/*
 * Drive the sampler against the kernel.
 *
 *   adapters_probe follow PATTERN     a sample in JSON for each line of input
 *   adapters_probe churn DEVICE       list queue pairs while others are being destroyed
 *   adapters_probe orphan DEVICE      list a queue pair whose thread has ended
 *   adapters_probe ethtool INTERFACE  every statistic, as "ethtool -S" has them
 *   adapters_probe cost DEVICE        the processor time of a sample
 */
#include <arpa/inet.h>
#include <err.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/adapters.h"
#include "daemon/adapters_ethtool.h"

#define ALL_PARTS (SAMPLE_PORTS | SAMPLE_QUEUE_PAIRS)
/* The doomed have the lower numbers, so that destroying one shifts all the others. */
#define DOOMED 60
#define KEPT 80
#define COST_SAMPLES 10

static struct adapters *adapters;
static struct ibv_pd *domain;
static struct ibv_cq *completions;
static struct ibv_qp *queue_pairs[DOOMED + KEPT];
static atomic_bool destroyed;

static const struct adapter_sample *take(unsigned int parts)
{
	struct pollfd ready = { .fd = adapters_fd(adapters), .events = POLLIN };
	static struct adapter_sample *sample;

	adapter_sample_free(sample);
	adapters_request(adapters, parts);
	if (poll(&ready, 1, 60000) != 1)
		errx(1, "no sample");
	sample = adapters_take(adapters);
	return sample;
}

static const char *gid_text(const uint8_t *gid)
{
	static char text[INET6_ADDRSTRLEN];

	return inet_ntop(AF_INET6, gid, text, sizeof(text));
}

static void print_port(const struct port_sample *port)
{
	printf("{\"device\":\"%s\",\"active\":%d,\"soft_roce\":%d,\"interface\":\"%s\",\"gids\":[",
	       port->device, port->active, port->soft_roce, port->interface);
	for (size_t i = 0; i < port->gids.count; i++)
		printf("%s\"%s\"", i ? "," : "", gid_text(port->gids.items[i].bytes));
	printf("],\"counters\":{");
	for (size_t i = 0; i < port->counters.count; i++)
		printf("%s\"%s\":%llu", i ? "," : "", port->counters.items[i].name,
		       (unsigned long long)port->counters.items[i].total);
	printf("}}");
}

static void print_queue_pair(const struct vernier_event *event)
{
	printf("{\"device\":\"%s\",\"number\":%u,\"remote\":%u,\"pid\":%u,\"type\":%u,\"state\":%u,"
	       "\"port\":%u,\"peer\":\"%s\"}",
	       event->device, event->qp_number, event->remote_qp_number, event->pid, event->qp_type,
	       event->qp_state, event->port,
	       event->flags & VERNIER_EVENT_HAS_PATH ? gid_text(event->remote_gid) : "");
}

static void follow(const char *pattern)
{
	while (getchar() == '\n') {
		const struct adapter_sample *sample = take(ALL_PARTS);

		printf("{\"parts\":%u,\"problem\":\"%s\",\"ports\":[", sample->parts,
		       sample->problem.text);
		for (size_t i = 0; i < sample->ports.count; i++) {
			fputs(i ? "," : "", stdout);
			print_port(&sample->ports.items[i]);
		}
		printf("],\"queue_pairs\":[");
		for (size_t i = 0; i < sample->queue_pairs.count; i++) {
			fputs(i ? "," : "", stdout);
			print_queue_pair(&sample->queue_pairs.items[i].event);
		}
		puts("]}");
		fflush(stdout);
	}
}

static void verbs_open(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL);
	struct ibv_context *context;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	context = device && *device ? ibv_open_device(*device) : NULL;
	domain = context ? ibv_alloc_pd(context) : NULL;
	completions = domain ? ibv_create_cq(context, 1, NULL, NULL, 0) : NULL;
	if (!completions)
		err(1, "%s", name);
}

static void *queue_pair_create(void *unused)
{
	struct ibv_qp_init_attr attributes = {
		.send_cq = completions,
		.recv_cq = completions,
		.cap = { 1, 1, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *queue_pair = ibv_create_qp(domain, &attributes);

	if (!queue_pair)
		err(1, "ibv_create_qp");
	return queue_pair;
}

static void *destroy_doomed(void *unused)
{
	for (int i = 0; i < DOOMED; i++) {
		ibv_destroy_qp(queue_pairs[i]);
		usleep(i % 30 ? 1000 : 100000);
	}
	destroyed = true;
	return NULL;
}

static void churn(const char *device)
{
	unsigned int full = 0, partial = 0, lacking = 0;
	const struct adapter_sample *sample;
	pthread_t thread;
	bool last;

	verbs_open(device);
	for (int i = 0; i < DOOMED + KEPT; i++)
		queue_pairs[i] = queue_pair_create(NULL);
	pthread_create(&thread, NULL, destroy_doomed, NULL);
	do {
		size_t kept = 0;

		last = destroyed;
		sample = take(SAMPLE_QUEUE_PAIRS);
		for (size_t i = 0; i < sample->queue_pairs.count; i++)
			kept += sample->queue_pairs.items[i].event.qp_number >=
				queue_pairs[DOOMED]->qp_num;
		*(sample->parts ? &full : &partial) += 1;
		lacking += sample->parts && kept != KEPT;
	} while (!last);
	pthread_join(thread, NULL);
	printf("%u lacking, %zu left, parts %u; %u full and %u partial lists\n", lacking,
	       sample->queue_pairs.count, sample->parts, full, partial);
}

static void orphan(const char *device)
{
	const struct adapter_sample *sample;
	pthread_t thread;

	verbs_open(device);
	pthread_create(&thread, NULL, queue_pair_create, NULL);
	pthread_join(thread, NULL);
	/* A join returns a moment before the thread's id is given up. */
	for (int tries = 0; tries < 50; tries++, usleep(100000)) {
		sample = take(SAMPLE_QUEUE_PAIRS);
		if (sample->queue_pairs.count == 1 &&
		    sample->queue_pairs.items[0].event.pid == (uint32_t)getpid())
			return;
	}
	errx(1, "the queue pair is not listed under this process");
}

static bool any_name(const char *name)
{
	return true;
}

static void ethtool(const char *interface)
{
	struct ethtool_reader reader = { 0 };

	if (ethtool_read(&reader, interface, any_name))
		errx(1, "%s: no statistics", interface);
	vector_for_each(statistic, &reader.statistics)
		printf("%s: %llu\n", statistic->name, (unsigned long long)statistic->value);
	ethtool_reset(&reader);
}

static void cost(const char *device)
{
	take(ALL_PARTS);
	for (unsigned int parts = SAMPLE_PORTS; parts <= SAMPLE_QUEUE_PAIRS; parts <<= 1) {
		uint64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

		for (int i = 0; i < COST_SAMPLES; i++)
			take(parts);
		printf("%s: %.2f ms a sample\n", parts == SAMPLE_PORTS ? "ports" : "queue pairs",
		       (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / COST_SAMPLES /
			       NS_PER_MS);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *argument);
	} modes[] = { { "follow", follow },
		      { "churn", churn },
		      { "orphan", orphan },
		      { "ethtool", ethtool },
		      { "cost", cost } };
	struct config config = { .counters = CONFIG_AUTO, .devices = { &argv[argc - 1], 1, 1 } };
	struct error error;

	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		if (adapters_open(&config, "", &adapters, &error))
			errx(1, "%s", error.text);
		modes[i].run(argv[2]);
		adapters_close(adapters);
		return 0;
	}
	errx(2, "usage: adapters_probe follow|churn|orphan|ethtool|cost NAME");
}
