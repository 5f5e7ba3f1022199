/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a queue pair, as ib_core shows it for any driver. */
#ifndef VERNIER_VERBS_H
#define VERNIER_VERBS_H

#include "device.h"
#include "probe.h"

int verbs_init(void);
/* Waits for the work that the handlers have queued. */
void verbs_exit(void);

/* Given a struct rdma_restrack_entry, of any type. */
void verbs_on_create(const struct probe_call *call);
void verbs_before_destroy(const struct probe_call *call);
void verbs_on_destroy(const struct probe_call *call);

/* Given the arguments of ib_modify_qp(). */
void verbs_before_modify(const struct probe_call *call);
void verbs_after_modify(const struct probe_call *call, int result);

/* Given a struct ib_event. */
void verbs_on_event(const struct probe_call *call);

/* Announce a queue pair to @set, if it still exists. Needs control_mutex. */
void verbs_adopt(struct rdma_device *device, const struct vernier_qp_name *name, unsigned long set);

#endif
