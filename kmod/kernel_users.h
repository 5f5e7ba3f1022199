/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of NVMe, NFS, Lustre and other modules, on any driver. */
#ifndef VERNIER_KERNEL_USERS_H
#define VERNIER_KERNEL_USERS_H

#include "probe.h"

/* Given the arguments of a driver's post_send(). */
void kernel_users_on_post(const struct probe_call *call);

/* Given the arguments and result of a driver's poll_cq(). */
void kernel_users_after_poll(const struct probe_call *call, int result);

#endif
