// SPDX-License-Identifier: MIT
/* The source "bpf" and NVMe over RDMA, whose target bpf_kernel_users_test.sh sets up on host 1. */
#include <stdio.h>
#include <string.h>

#include "selftests/support/bpf_rig.h"

#define READS 50
#define READ_BYTES 8192
#define COMMAND_BYTES 64
#define RESPONSE_BYTES 16

#define CONNECT                                                                            \
	"echo transport=rdma,traddr=10.0.1.2,host_traddr=10.0.0.2,trsvcid=4420,nqn=bpf,"   \
	"nr_io_queues=1 >/dev/nvme-fabrics && timeout 20 sh -c 'until dd if=/dev/nvme0n1 " \
	"of=/dev/null bs=4k count=1 2>/dev/null; do sleep 0.2; done'"
#define READ "dd if=/dev/nvme0n1 of=/dev/null bs=8192 count=50 iflag=direct status=none"
#define DISCONNECT "echo 1 >/sys/class/nvme/nvme0/delete_controller"

/* The newest of @owner's queue pairs is its I/O queue, which carries no keep-alives. */
static struct vernier_event io_queue_of(const struct rig *rig, const char *owner)
{
	struct vernier_event newest = { 0 };

	vector_for_each(event, &rig->events)
		if (event->type == VERNIER_EVENT_QP_NEW && (event->flags & VERNIER_EVENT_KERNEL) &&
		    !strcmp(event->owner_name, owner) && event->qp_id > newest.qp_id)
			newest = *event;
	return newest;
}

int main(void)
{
	struct vernier_event host, target;
	struct rig counting, watching;
	char expected[128];

	rig_open(&counting, &source_bpf_ops, "[sources]\nkernel_users = on\n");
	rig_open(&watching, &source_bpf_ops, "[sources]\nkernel_users = off\n");
	rig_run(CONNECT);
	rig_drain(&counting);
	counting.messages.count = 0;
	rig_run(READ);
	rig_drain(&counting);

	host = io_queue_of(&counting, "nvme_rdma");
	target = io_queue_of(&counting, "nvmet_rdma");
	rig_check(!strcmp(host.device, "rxe0") && !strcmp(target.device, "rxe1"),
		  "a kernel user's queue pairs are under its name");
	snprintf(expected, sizeof(expected), "send:%d:%d recv:%d:%d", READS, READS * COMMAND_BYTES,
		 READS, READS * RESPONSE_BYTES);
	rig_check_text(expected, rig_totals(&counting, host.qp_id),
		       "its requests and receives count, and registering memory does not");
	snprintf(expected, sizeof(expected), "send:%d:%d write:%d:%d recv:%d:%d", READS,
		 READS * RESPONSE_BYTES, READS, READS * READ_BYTES, READS, READS * COMMAND_BYTES);
	rig_check_text(expected, rig_totals(&counting, target.qp_id),
		       "so do chains of requests with many pieces");

	rig_run(DISCONNECT);
	rig_drain(&counting);
	rig_drain(&watching);
	rig_check(!rig_event(&counting, VERNIER_EVENT_QP_ERROR, NULL, 0),
		  "its disconnect is no fault");
	host = io_queue_of(&watching, "nvme_rdma");
	rig_check(host.qp_id && !(host.flags & VERNIER_EVENT_COUNTING) && !watching.messages.count,
		  "with kernel_users off it is seen but not counted");
	rig_close(&watching);
	rig_close(&counting);
	rig_finish();
}
