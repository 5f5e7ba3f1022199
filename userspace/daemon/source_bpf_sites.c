// SPDX-License-Identifier: MIT
#include "daemon/source_bpf_sites.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* clang-format off */
#define LIFE(entry, on_return, sees, ...) \
	{ { entry, on_return }, { __VA_ARGS__ }, sees, GROUP_LIFE, RDMA_DRIVER_UNKNOWN }
#define SOFT_ROCE(entry, function, sees) \
	{ { entry }, { { "rdma_rxe", function } }, sees, GROUP_SOFT_ROCE, RDMA_DRIVER_RXE }
#define KERNEL_USERS(driver, module, prefix) \
	{ { "kernel_post" }, { { module, prefix "_post_send" } }, \
	  "requests of kernel users", GROUP_KERNEL_USERS, driver }, \
	{ { "kernel_poll", "kernel_polled" }, { { module, prefix "_poll_cq" } }, \
	  "receives and errors of kernel users", GROUP_KERNEL_USERS, driver }

const struct hook hook_table[HOOK_COUNT] = {
	LIFE("qp_destroy", NULL, "destroyed queue pairs",
	     { "ib_core", "rdma_restrack_commit_del" }, { "ib_core", "rdma_restrack_del" }),
	LIFE("device_add", NULL, "new devices", { "ib_core", "enable_device_and_get" }),
	LIFE("device_remove", NULL, "removed devices", { "ib_core", "disable_device" }),
	LIFE("port_event", NULL, "port and device events",
	     { "ib_core", "ib_dispatch_event_clients" }, { "ib_core", "ib_dispatch_event" }),
	LIFE("qp_event", NULL, "fatal events of queue pairs",
	     { "ib_core", "__ib_qp_event_handler" }, { "ib_uverbs", "ib_uverbs_qp_event_handler" }),
	SOFT_ROCE("rxe_doorbell", "rxe_post_send", "requests on soft-RoCE"),
	SOFT_ROCE("rxe_complete", "rxe_cq_post", "receives and errors on soft-RoCE"),
	SOFT_ROCE("rxe_modify", "rxe_modify_qp", "what a soft-RoCE queue pair holds when closed"),
	SOFT_ROCE("rxe_destroy", "rxe_destroy_qp", "what it holds when destroyed"),
	KERNEL_USERS(RDMA_DRIVER_RXE, "rdma_rxe", "rxe"),
	KERNEL_USERS(RDMA_DRIVER_MLX5, "mlx5_ib", "mlx5_ib"),
	KERNEL_USERS(RDMA_DRIVER_MLX4, "mlx4_ib", "mlx4_ib"),
	KERNEL_USERS(RDMA_DRIVER_BNXT_RE, "bnxt_re", "bnxt_re"),
	KERNEL_USERS(RDMA_DRIVER_IRDMA, "irdma", "irdma"),
	KERNEL_USERS(RDMA_DRIVER_HFI1, "rdmavt", "rvt"),
	LIFE("qp_modify", "qp_modified", "states and far ends", { "ib_core", "_ib_modify_qp" }),
	LIFE("qp_query", "qp_queried", "older and failed queue pairs", { "ib_core", "ib_query_qp" }),
	LIFE("qp_create", NULL, "new queue pairs and owners", { "ib_core", "rdma_restrack_add" }),
};
/* clang-format on */

struct module_instance module_find(const char *name, struct module_instance known)
{
	char path[64], state[5] = "";
	struct stat folder;
	int fd;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	if (stat(path, &folder))
		return (struct module_instance){ 0 };
	if (folder.st_ino == known.inode)
		return known;
	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return (struct module_instance){ .inode = folder.st_ino, .built_in = true };
	if (read(fd, state, sizeof(state) - 1) < 0 || strcmp(state, "live") != 0)
		folder.st_ino = 0;
	close(fd);
	return (struct module_instance){ .inode = folder.st_ino };
}
