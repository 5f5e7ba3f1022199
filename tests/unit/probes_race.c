// SPDX-License-Identifier: MIT
/* The probes' thread against those that steer and read it, over a port that reaches only itself. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <pthread.h>

#include "daemon/probes.h"

#define ROUNDS 3
#define ROUND_TRIPS 20

struct loop {
	struct probe_transport transport;
	struct probe_lane lane;
	int ends[2];
};

static _Atomic bool stopping;

static uint64_t loop_now(struct probe_transport *transport)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static bool loop_resolve(struct probe_transport *transport, size_t lane,
			 const struct probe_address *to)
{
	return true;
}

static bool loop_send(struct probe_transport *transport, size_t lane,
		      const struct probe_address *to, const uint8_t packet[PROBE_PACKET_SIZE])
{
	return write(((struct loop *)transport)->ends[1], packet, PROBE_PACKET_SIZE) > 0;
}

/* Its instance is the port's "addresses". */
struct probe_transport *probe_verbs_open(const struct probe_ports *ports, struct probe_class class,
					 struct error *problem)
{
	struct loop *loop = calloc(1, sizeof(*loop));

	if (!loop || pipe2(loop->ends, O_NONBLOCK))
		abort();
	loop->lane = (struct probe_lane){ .device = "loop",
					  .port = 1,
					  .address = { .qp_number = 2,
						       .instance = ports->items[0].addresses } };
	loop->transport =
		(struct probe_transport){ &loop->lane, 1, loop_now, loop_resolve, loop_send };
	error_set(problem, 0, "%s", "");
	return &loop->transport;
}

void probe_verbs_close(struct probe_transport *transport)
{
	struct loop *loop = (struct loop *)transport;

	close(loop->ends[0]);
	close(loop->ends[1]);
	free(loop);
}

size_t probe_verbs_descriptors(struct probe_transport *transport, struct pollfd *fds)
{
	*fds = (struct pollfd){ .fd = ((struct loop *)transport)->ends[0], .events = POLLIN };
	return 1;
}

bool probe_verbs_drain(struct probe_transport *transport, const struct pollfd *fds,
		       struct prober *prober, uint64_t arrived_ns)
{
	uint8_t packet[PROBE_PACKET_SIZE];

	if (read(fds->fd, packet, sizeof(packet)) > 0)
		prober_receive(prober, 0, packet, sizeof(packet), arrived_ns);
	return true;
}

static void *describe(void *probes)
{
	struct probes_status status;

	while (!stopping) {
		probes_describe(probes, &status);
		probes_switches_to(probes, (const uint8_t[GID_SIZE]){ 0 });
		usleep(100);
	}
	return NULL;
}

/* As one request of a watcher does. Returns the round trips that came back from @instance. */
static uint64_t ask(struct probes *probes, uint64_t instance)
{
	Vernier__ProbeTarget target = VERNIER__PROBE_TARGET__INIT, *targets = &target;
	Vernier__EvidencePort port = VERNIER__EVIDENCE_PORT__INIT, *ports = &port;
	Vernier__ProbePlan plan = { .n_targets = 1, .targets = &targets };
	Vernier__Evidence evidence = { .n_ports = 1, .ports = &ports };
	uint8_t gid[GID_SIZE] = { 0xfe, 0x80 };
	struct arena arena = { 0 };
	uint32_t qp_number = 2;
	uint64_t returned = 0;

	port.device = target.device = "loop";
	port.number = target.number = 1;
	target.gid = (ProtobufCBinaryData){ sizeof(gid), gid };
	target.instance = instance;
	target.n_qp_numbers = 1;
	target.qp_numbers = &qp_number;
	if (!probes_follow(probes, &plan, NULL))
		probes_report(probes, NULL, &evidence, &arena);
	if (evidence.instance == instance && evidence.n_probed)
		returned = evidence.probed[0]->sent - evidence.probed[0]->lost;
	arena_free(&arena);
	return returned;
}

TEST(probes_come_back_each_time_the_port_is_opened_anew)
{
	const struct config config = { .probe_rate = PROBE_MAX_RATE };
	struct probes_status status;
	struct probes *probes;
	pthread_t describer;

	ASSERT_EQ(0, probes_open(&config, &(struct secret){ "0123456789abcdef" }, &probes, NULL));
	ASSERT_EQ(0, pthread_create(&describer, NULL, describe, probes));
	for (uint64_t instance = 1; instance <= ROUNDS; instance++) {
		probes_set_ports(probes, &(struct probe_ports){ { { .addresses = instance } }, 1 });
		while (ask(probes, instance) < ROUND_TRIPS)
			usleep(100);
		probes_describe(probes, &status);
		EXPECT_GE(status.counts.answered, ROUND_TRIPS);
		EXPECT_EQ(0, status.counts.rejected + status.counts.repeated);
	}
	stopping = true;
	pthread_join(describer, NULL);
	probes_close(probes);
}

TEST_HARNESS_MAIN
