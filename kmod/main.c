// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "device.h"
#include "hooks.h"
#include "main.h"
#include "netlink.h"
#include "qp.h"
#include "session.h"
#include "verbs.h"

DEFINE_MUTEX(control_mutex);

static int __init vernier_init(void)
{
	int error;

	error = qps_init();
	if (error)
		return error;
	error = hooks_init();
	if (error)
		goto undo_qps;
	error = rdma_devices_init();
	if (error)
		goto undo_hooks;
	error = verbs_init();
	if (error)
		goto undo_devices;
	error = commands_init();
	if (error)
		goto undo_verbs;
	error = sessions_init();
	if (error)
		goto undo_commands;
	return 0;

undo_commands:
	commands_exit();
undo_verbs:
	verbs_exit();
undo_devices:
	rdma_devices_exit();
undo_hooks:
	hooks_exit();
undo_qps:
	qps_exit();
	return error;
}

/* A session pins the module, so by now no hook is armed and no queue pair is known. */
static void __exit vernier_exit(void)
{
	sessions_exit();
	commands_exit();
	verbs_exit();
	rdma_devices_exit();
	hooks_exit();
	qps_exit();
}

module_init(vernier_init);
module_exit(vernier_exit);

MODULE_DESCRIPTION("Reports RDMA queue pairs, messages and faults to vernierd");
MODULE_LICENSE("GPL");
MODULE_VERSION(VERNIER_VERSION);
