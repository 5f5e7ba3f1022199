// SPDX-License-Identifier: MIT
/* The source "bpf" while devices and modules come and go. Takes the lab's devices away. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/bpf_endpoint.h"

#define WAIT_ROUNDS 300
/* The newest first, so that each goes before those that it needs. */
#define UNLOAD_STACK "rmmod $(grep -oE '^(ib_|iw_|rdma_|nvmet?_rdma)[^ ]*' /proc/modules)"

static bool hook_becomes(struct rig *rig, const char *name, const char *state)
{
	for (int round = 0; round < WAIT_ROUNDS && !rig_hook_is(rig, name, state); round++) {
		rig_woken(rig, 100);
		rig_drain(rig);
	}
	return rig_hook_is(rig, name, state);
}

static bool port_goes_down(struct rig *rig)
{
	for (int round = 0; round < WAIT_ROUNDS; round++) {
		rig_woken(rig, 100);
		rig_drain(rig);
		vector_for_each(event, &rig->events)
			if (event->type == VERNIER_EVENT_PORT && !strcmp(event->device, "rxe0") &&
			    event->port == 1 && event->async_event == IBV_EVENT_PORT_ERR)
				return true;
	}
	return false;
}

static void check_traffic(struct rig *rig, const char *name)
{
	struct endpoint ends[2];

	endpoints_open(ends, ENDPOINT_RELIABLE);
	endpoint_send(&ends[0], &ends[1], 50, 4);
	endpoint_send(&ends[1], &ends[0], 7, 1);
	endpoints_close(ends);
	rig_check_text("send:4:200 recv:1:7", endpoint_totals(rig, &ends[0]), name);
}

static void devices_add(struct rig *rig)
{
	rig_run("modprobe -a rdma_rxe ib_uverbs && rdma link add rxe0 type rxe netdev host0 &&"
		"rdma link add rxe1 type rxe netdev host1");
	rig_drain(rig);
}

static bool removed_in_use(const struct rig *rig)
{
	const struct vernier_event *event = rig_event(rig, VERNIER_EVENT_DEVICE_REMOVE, "rxe0", 0);

	return event && event->flags & VERNIER_EVENT_IN_USE;
}

/* Soft-RoCE's removal waits until the last process has let go of the device. */
static void check_removal_in_use(struct rig *rig)
{
	struct endpoint ends[2];
	FILE *removal;

	endpoints_open(ends, ENDPOINT_RELIABLE);
	removal = popen("rdma link delete rxe0", "re");
	rig_require(removal, "start the removal");
	for (int round = 0; round < WAIT_ROUNDS && !removed_in_use(rig); round++) {
		rig_woken(rig, 100);
		rig_drain(rig);
	}
	rig_check(removed_in_use(rig), "a device that goes with queue pairs was in use");
	endpoints_close(ends);
	rig_require(!pclose(removal), "remove rxe0");
}

int main(void)
{
	struct rig rig;

	rig_open(&rig, &source_bpf_ops, "[daemon]\nexclude_devices = rxe[1-9]\n");
	check_traffic(&rig, "a wanted device is counted");
	rig_run("ip -n leaf0 link set edge down");
	rig_check(port_goes_down(&rig), "a port that goes down is reported");
	rig_run("ip -n leaf0 link set edge up");

	rig_run("for n in 0 1 2 3; do rdma link delete rxe$n || exit; done");
	rig_drain(&rig);
	rig_check(rig_event(&rig, VERNIER_EVENT_DEVICE_REMOVE, "rxe0", 0) &&
			  !rig_event(&rig, VERNIER_EVENT_DEVICE_REMOVE, "rxe1", 0),
		  "so is the removal of a wanted device");
	rig_check(!removed_in_use(&rig), "which was not in use, its queue pairs being gone");
	rig_check(!system("rmmod rdma_rxe"), "a probed driver can be unloaded");

	/* No round runs in between: the hooks still hang on code that is gone. */
	devices_add(&rig);
	rig_check(rig_event(&rig, VERNIER_EVENT_DEVICE_ADD, "rxe0", 0) &&
			  !rig_event(&rig, VERNIER_EVENT_DEVICE_ADD, "rxe1", 0),
		  "a wanted device that appears is reported");
	check_traffic(&rig, "a driver that was loaded again is probed again");

	check_removal_in_use(&rig);
	rig_check(!system("rdma link delete rxe1 && " UNLOAD_STACK), "ib_core can be unloaded too");
	rig_check(hook_becomes(&rig, "rdma_restrack_add", "off"), "and its hooks then read off");
	rig_check(rig_balanced(&rig), "events of other devices do not count as made");
	rig_close(&rig);

	rig_open(&rig, &source_bpf_ops, "[daemon]\ndevices = rxe0\n");
	rig_run("modprobe ib_core");
	rig_check(hook_becomes(&rig, "rdma_restrack_add", "active"),
		  "a source opened before ib_core picks it up");
	devices_add(&rig);
	check_traffic(&rig, "and then a driver, and a device that it had never heard of");
	rig_close(&rig);
	rig_finish();
}
