// SPDX-License-Identifier: MIT
/* What the source "bpf" says of queue pairs, their messages and their faults. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "selftests/support/bpf_endpoint.h"

#define TWO_DEVICES "[daemon]\ndevices = rxe[01]\n"
#define DELIVERY (VERNIER_EVENT_DELIVERED | VERNIER_EVENT_NEVER_DELIVERED)

static bool has(const struct vernier_event *event, uint32_t flags)
{
	return (event->flags & flags) == flags;
}

static bool is_owned_by_this_process(const struct vernier_event *event)
{
	struct stat cgroup;

	rig_require(!stat("/sys/fs/cgroup", &cgroup), "find this cgroup");
	return has(event, VERNIER_EVENT_HAS_OWNER) && event->pid == (uint32_t)getpid() &&
	       event->uid == getuid() && !strcmp(event->owner_name, "bpf_verbs") &&
	       event->cgroup_id == cgroup.st_ino && event->process_start_ns &&
	       event->process_start_ns < clock_ns(CLOCK_BOOTTIME);
}

static bool leads_to(const struct vernier_event *event, const struct endpoint ends[2])
{
	return has(event, VERNIER_EVENT_HAS_PATH | VERNIER_EVENT_HAS_REMOTE_QP) &&
	       !memcmp(event->local_gid, ends[0].gid.raw, VERNIER_GID_SIZE) &&
	       !memcmp(event->remote_gid, ends[1].gid.raw, VERNIER_GID_SIZE) &&
	       event->remote_qp_number == ends[1].number && event->port == 1 &&
	       event->flow_label == ENDPOINT_FLOW_LABEL && event->qp_state == IBV_QPS_RTS;
}

static void test_older(struct rig *rig, struct endpoint ends[2])
{
	struct vernier_event found;
	size_t before;

	rig_list(rig, false);
	found = endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_NEW);
	rig_check(has(&found, VERNIER_EVENT_EXISTING | VERNIER_EVENT_COUNTING),
		  "a listing reveals an older queue pair");
	rig_check(is_owned_by_this_process(&found) && leads_to(&found, ends),
		  "with its owner and far end");

	before = rig->events.count;
	rig_list(rig, true);
	rig_check_equal(before + 2, rig->events.count, "adopt() repeats each queue pair once");
	rig_check_equal(found.qp_id, endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_NEW).qp_id,
			"under the same id");

	endpoint_send(&ends[0], &ends[1], 100, 7);
	rig_check_text("send:7:700", endpoint_totals(rig, &ends[0]), "its later requests count");
	rig_check_text("recv:7:700", endpoint_totals(rig, &ends[1]), "and its later receives");
}

static void test_life(struct rig *rig)
{
	struct ibv_qp_attr impossible = { .qp_state = IBV_QPS_INIT };
	struct vernier_event created, changed;
	struct endpoint ends[2], other;
	size_t before;

	endpoints_open(ends, ENDPOINT_RELIABLE);
	rig_check(rig_woken(rig, 10000), "a new queue pair wakes the daemon");
	created = endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_NEW);
	rig_check(is_owned_by_this_process(&created) && created.qp_type == IBV_QPT_RC &&
			  !has(&created, VERNIER_EVENT_EXISTING),
		  "it comes with its owner");
	rig_require(ibv_modify_qp(ends[0].qp, &impossible, IBV_QP_STATE), "be refused a change");
	changed = endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_CHANGE);
	rig_check(leads_to(&changed, ends), "changes give the far end; a refused one says nothing");
	endpoints_close(ends);
	rig_check_equal(created.qp_id,
			endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_DESTROY).qp_id,
			"its end is seen");

	before = rig->events.count + rig->messages.count;
	endpoint_open(&other, "rxe2", ENDPOINT_RELIABLE);
	endpoint_connect(&other, &other, ENDPOINT_RETRY_FOR_EVER);
	endpoint_post(&other, &other, IBV_WR_RDMA_WRITE, 8, 3);
	endpoint_wait(&other, 1);
	endpoint_close(&other);
	rig_drain(rig);
	rig_check_equal(before, rig->events.count + rig->messages.count,
			"nothing comes from a device that is not wanted");
}

static void test_operations(struct rig *rig)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		uint32_t bytes;
	} requests[] = {
		{ IBV_WR_SEND, 0 },	     { IBV_WR_SEND_WITH_IMM, 5000 },
		{ IBV_WR_RDMA_WRITE, 0 },    { IBV_WR_RDMA_WRITE_WITH_IMM, 3000 },
		{ IBV_WR_RDMA_READ, 20000 }, { IBV_WR_ATOMIC_FETCH_AND_ADD, 8 },
	};
	struct endpoint ends[2];

	endpoints_open(ends, ENDPOINT_RELIABLE);
	rig_run("tc -n leaf1 qdisc add dev edge root netem loss 2% &&"
		"tc -n leaf0 qdisc add dev edge root netem loss 2%");
	endpoint_receive(&ends[1], 60);
	for (size_t index = 0; index < ARRAY_SIZE(requests); index++)
		endpoint_post(&ends[0], &ends[1], requests[index].opcode, requests[index].bytes,
			      20);
	rig_require(!endpoint_wait(&ends[0], ARRAY_SIZE(requests)) && !endpoint_wait(&ends[1], 60),
		    "complete every kind of request");
	rig_run("tc -n leaf1 qdisc del dev edge root && tc -n leaf0 qdisc del dev edge root");
	endpoints_close(ends);
	rig_check_text("send:40:100000 write:40:60000 read:20:400000 atomic:20:160",
		       endpoint_totals(rig, &ends[0]),
		       "chained, unsignalled, empty and long requests count once under loss");
	rig_check_text("recv:60:160000", endpoint_totals(rig, &ends[1]),
		       "and so do receives, also those of writes with immediate data");
}

static uint64_t bytes_with_peer(const struct rig *rig, enum vernier_op op,
				const struct endpoint *peer)
{
	uint64_t bytes = 0;

	for (size_t index = 0; index < rig->messages.count; index++) {
		const struct vernier_message *message = &rig->messages.items[index];

		if (message->op == op && (message->flags & VERNIER_MESSAGE_PEER) &&
		    message->peer_qp_number == peer->number &&
		    !memcmp(message->peer_gid, peer->gid.raw, VERNIER_GID_SIZE))
			bytes += message->bytes;
	}
	return bytes;
}

static void test_datagrams(struct rig *rig)
{
	struct endpoint ends[2], third;

	endpoints_open(ends, ENDPOINT_DATAGRAM);
	endpoint_open(&third, "rxe2", ENDPOINT_DATAGRAM);
	endpoint_connect(&third, &third, 0);
	/* Past 64 address handles, the driver's table of them gains a level. */
	for (int round = 0; round < 70; round++)
		endpoint_send(&ends[0], &ends[1], 10, 1);
	endpoint_send(&ends[0], &third, 200, 2);
	endpoint_send(&third, &ends[1], 30, 5);
	rig_drain(rig);
	rig_check_equal(700, bytes_with_peer(rig, VERNIER_OP_SEND, &ends[1]),
			"a datagram names its destination");
	rig_check_equal(400, bytes_with_peer(rig, VERNIER_OP_SEND, &third), "each its own");
	rig_check_equal(700, bytes_with_peer(rig, VERNIER_OP_RECV, &ends[0]),
			"a received one names its sender, and has no routing header");
	rig_check_equal(150, bytes_with_peer(rig, VERNIER_OP_RECV, &third), "each its own sender");
	endpoint_close(&third);
	endpoints_close(ends);
}

/* Send from ends[0] until it gives up on ends[1], which is made deaf. */
static void fail_by_silence(struct endpoint ends[2], bool deliver_first)
{
	endpoint_open(&ends[0], "rxe0", ENDPOINT_RELIABLE);
	endpoint_open(&ends[1], "rxe1", ENDPOINT_RELIABLE);
	endpoint_connect(&ends[0], &ends[1], 6);
	if (deliver_first) {
		endpoint_connect(&ends[1], &ends[0], ENDPOINT_RETRY_FOR_EVER);
		endpoint_send(&ends[0], &ends[1], 8, 1);
		endpoint_set_state(&ends[1], IBV_QPS_RESET);
	}
	endpoint_post(&ends[0], &ends[1], IBV_WR_SEND, 8, 10);
	rig_require(endpoint_wait(&ends[0], 10) == IBV_WC_RETRY_EXC_ERR, "run out of retries");
}

static uint64_t errors_count(const struct rig *rig)
{
	uint64_t count = 0;

	for (size_t index = 0; index < rig->events.count; index++)
		count += rig->events.items[index].type == VERNIER_EVENT_QP_ERROR;
	return count;
}

static void test_faults(struct rig *rig)
{
	struct vernier_event error;
	struct endpoint ends[2];

	endpoints_open(ends, ENDPOINT_RELIABLE);
	endpoint_receive(&ends[0], 5);
	endpoint_set_state(&ends[0], IBV_QPS_ERR);
	rig_require(endpoint_wait(&ends[0], 5) == IBV_WC_WR_FLUSH_ERR, "flush receives");
	rig_list(rig, false);
	endpoints_close(ends);
	rig_check_text("", endpoint_totals(rig, &ends[0]), "flushed receives are no messages");
	rig_check_equal(0, errors_count(rig), "an orderly disconnect is no fault");

	fail_by_silence(ends, false);
	rig_list(rig, false);
	endpoints_close(ends);
	error = endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_ERROR);
	rig_check(has(&error, VERNIER_EVENT_HAS_STATUS) && error.status == IBV_WC_RETRY_EXC_ERR,
		  "a failure has its first status");
	rig_check_equal(1, errors_count(rig), "and is one fault, flushes and listings aside");
	rig_check_equal(VERNIER_EVENT_NEVER_DELIVERED, error.flags & DELIVERY,
			"it says that nothing had got through");

	fail_by_silence(ends, true);
	endpoints_close(ends);
	error = endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_ERROR);
	rig_check_equal(VERNIER_EVENT_DELIVERED, error.flags & DELIVERY, "or that something had");
}

/* A write with a wrong key breaks both ends, but only the requester gets a completion. */
static void test_fault_without_completion(struct rig *rig)
{
	struct endpoint ends[2], wrong;
	struct ibv_mr unknown;

	endpoints_open(ends, ENDPOINT_RELIABLE);
	unknown = *ends[1].mr;
	unknown.rkey ^= 1;
	wrong = ends[1];
	wrong.mr = &unknown;
	endpoint_post(&ends[0], &wrong, IBV_WR_RDMA_WRITE, 8, 1);
	endpoint_wait(&ends[0], 1);
	rig_check_equal(IBV_WC_REM_ACCESS_ERR,
			endpoint_event(rig, &ends[0], VERNIER_EVENT_QP_ERROR).status,
			"a refused write is a fault of the requester");
	/* The responder answers first and then fails. Asking it would itself reveal that. */
	usleep(500000);
	endpoint_set_state(&ends[1], IBV_QPS_ERR);
	endpoints_close(ends);
	rig_check(endpoint_event(rig, &ends[1], VERNIER_EVENT_QP_ERROR).qp_id,
		  "and of the responder, even if its owner then closes it");
}

static void test_as_on_hardware(void)
{
	struct vernier_event changed, error;
	struct endpoint ends[2];
	struct rig rig;

	rig_open(&rig, &source_bpf_ops, TWO_DEVICES "[sources]\nsoft_roce = off\n");
	rig_check(rig_hook_is(&rig, "rxe_cq_post", "off"), "soft-RoCE's hooks can be left off");
	fail_by_silence(ends, true);
	changed = endpoint_event(&rig, &ends[0], VERNIER_EVENT_QP_CHANGE);
	rig_check(leads_to(&changed, ends) && !has(&changed, VERNIER_EVENT_COUNTING) &&
			  !rig.messages.count,
		  "queue pairs are then seen but not counted");
	rig_list(&rig, false);
	error = endpoint_event(&rig, &ends[0], VERNIER_EVENT_QP_ERROR);
	rig_check(error.qp_id == changed.qp_id && !has(&error, VERNIER_EVENT_HAS_STATUS),
		  "and a listing finds a failed one");
	endpoints_close(ends);
	rig_close(&rig);
}

int main(void)
{
	struct endpoint older[2];
	struct rig rig;

	endpoints_open(older, ENDPOINT_RELIABLE);
	endpoint_send(&older[0], &older[1], 1, 5);
	rig_open(&rig, &source_bpf_ops, TWO_DEVICES);
	test_older(&rig, older);
	endpoints_close(older);
	test_life(&rig);
	test_operations(&rig);
	test_datagrams(&rig);
	test_faults(&rig);
	test_fault_without_completion(&rig);
	rig_check(rig_balanced(&rig), "all that was made is accounted for");
	rig_close(&rig);
	test_as_on_hardware();
	rig_finish();
}
