// SPDX-License-Identifier: MIT
/* What the source "bpf" does when its rings are full and its probes are skipped. */
#include <bpf/bpf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/bpf_endpoint.h"

#define EVENT_RING_RECORDS 4096
#define BIG_VALUE_BYTES (1024 * 1024)
#define SKIP_ROUNDS 20
#define SKIP_BATCH 10

static void test_message_ring(struct rig *rig)
{
	struct endpoint ends[2];
	uint64_t dropped;

	endpoints_open(ends, ENDPOINT_RELIABLE);
	endpoint_post(&ends[0], &ends[1], IBV_WR_RDMA_WRITE, 8, 1);
	endpoint_wait(&ends[0], 1);
	rig_drain(rig);
	endpoint_post(&ends[0], &ends[1], IBV_WR_RDMA_WRITE, 8, 3);
	endpoint_wait(&ends[0], 1);
	rig_check(!rig_woken(rig, 0), "a few messages wake nobody");

	endpoint_send(&ends[0], &ends[1], 8, 200);
	rig_check(rig_woken(rig, 10000), "many do");
	rig_drain(rig);
	dropped = rig_figure(rig, "/dropped_by_cause/message_ring_full");
	rig_check(dropped > 0, "a full message ring drops");
	rig_check_equal(404, rig->messages.count + dropped,
			"and counts each message that it drops");
	rig_check(rig_balanced(rig), "made is delivered plus dropped");
	endpoints_close(ends);
}

static void test_event_ring(struct rig *rig)
{
	struct endpoint busy, hidden;

	endpoint_open(&busy, "rxe0", ENDPOINT_RELIABLE);
	for (int count = 0; count < EVENT_RING_RECORDS; count++)
		endpoint_set_state(&busy, IBV_QPS_INIT);
	endpoint_open(&hidden, "rxe0", ENDPOINT_RELIABLE);
	rig_check(!endpoint_event(rig, &hidden, VERNIER_EVENT_QP_NEW).qp_id &&
			  rig_figure(rig, "/dropped_by_cause/event_ring_full"),
		  "a full event ring drops");
	rig_list(rig, true);
	rig_check_equal(getpid(), endpoint_event(rig, &hidden, VERNIER_EVENT_QP_NEW).pid,
			"adopt() brings back a queue pair whose creation was dropped");
	rig_check(rig_balanced(rig), "made is still delivered plus dropped");
	endpoint_close(&busy);
	endpoint_close(&hidden);
}

static atomic_bool lookups_done;

/* While a process copies a map's value, the kernel runs no BPF kprobe on that CPU. */
static void *lookups_run(void *unused)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "big", 4, BIG_VALUE_BYTES, 1, NULL);
	static char value[BIG_VALUE_BYTES];
	uint32_t key = 0;

	while (!lookups_done)
		rig_require(!bpf_map_lookup_elem(fd, &key, value), "read a map");
	close(fd);
	return NULL;
}

/* Delayed packets arrive in interrupts, some of them during those lookups. */
static void test_skipped_probes(struct rig *rig, enum endpoint_kind kind, const char *name)
{
	uint64_t recovered = rig_figure(rig, "/recovered_messages");
	uint64_t bytes = 0;
	struct endpoint ends[2];
	const char *totals;
	char expected[64];
	pthread_t thread;

	endpoints_open(ends, kind);
	lookups_done = false;
	rig_require(!pthread_create(&thread, NULL, lookups_run, NULL), "start a thread");
	for (uint32_t round = 1; round <= SKIP_ROUNDS; round++) {
		endpoint_receive(&ends[1], SKIP_BATCH);
		endpoint_post(&ends[0], &ends[1], IBV_WR_SEND, round, SKIP_BATCH);
		/* Polling would wake this thread, and the kernel then defers its interrupts. */
		usleep(20000);
		rig_require(!endpoint_wait(&ends[0], 1) && !endpoint_wait(&ends[1], SKIP_BATCH),
			    "send");
		bytes += round * SKIP_BATCH;
		rig_drain(rig);
	}
	lookups_done = true;
	pthread_join(thread, NULL);
	endpoints_close(ends);

	snprintf(expected, sizeof(expected), "recv:%d:%llu", SKIP_ROUNDS * SKIP_BATCH,
		 (unsigned long long)bytes);
	totals = endpoint_totals(rig, &ends[1]);
	recovered = rig_figure(rig, "/recovered_messages") - recovered;
	if (!recovered && !strcmp(expected, totals))
		rig_skip(name,
			 "no probe was skipped: soft-RoCE runs in interrupts before Linux 6.5");
	else
		rig_check_text(expected, totals, name);
	printf("# %llu recovered\n", (unsigned long long)recovered);
}

/* On one CPU, so that every interrupt of the traffic falls where the lookups run. */
static void stay_on_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	rig_require(!sched_setaffinity(0, sizeof(cpus), &cpus), "choose a CPU");
}

int main(void)
{
	struct rig rig;

	rig_open(&rig, &source_bpf_ops, "[sources]\nring_size = 4096\n");
	test_message_ring(&rig);
	test_event_ring(&rig);

	rig_run("tc -n leaf1 qdisc add dev edge root netem delay 10ms");
	stay_on_one_cpu();
	test_skipped_probes(&rig, ENDPOINT_RELIABLE,
			    "receives are exact though probes are skipped");
	test_skipped_probes(&rig, ENDPOINT_SHARED_QUEUE, "also with a shared receive queue");
	rig_run("tc -n leaf1 qdisc del dev edge root");
	rig_close(&rig);
	rig_finish();
}
