/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices. The module is an ib_client, which pins neither a device nor its driver. */
#ifndef VERNIER_DEVICE_H
#define VERNIER_DEVICE_H

#include <linux/hashtable.h>
#include <rdma/ib_verbs.h>
#include <vernier/module.h>

struct session;

struct rdma_device {
	struct ib_device *ib;
	struct rcu_head rcu;
	struct ib_event_handler event_handler;

	/* Under control_mutex. */
	struct list_head link;
	unsigned long wanted_by; /* the sessions for which hooks are, or are about to be, armed */

	/* Read under RCU, and changed under the lock of @qps. */
	unsigned long watchers; /* the sessions that hear of it */
	unsigned long armed; /* a bit for each enum hook_id that works on it */
	char name[VERNIER_DEVICE_NAME_SIZE]; /* changed only while there are no watchers */
	bool evicted_qps; /* its removal has destroyed queue pairs */
	struct xarray qps; /* by number */
	DECLARE_HASHTABLE(kernel_qps, 8); /* by address */
};

/* Under control_mutex. */
extern struct list_head rdma_devices;

int rdma_devices_init(void);
void rdma_devices_exit(void);

/* Under rcu_read_lock(). NULL while the device is being added or removed. */
struct rdma_device *rdma_device_find(struct ib_device *ib);

/* After a session starts or stops: match devices, sessions and hooks anew. Needs control_mutex. */
void rdma_devices_update(void);

/* Needs control_mutex. */
void rdma_devices_adopt(const struct session *session, const struct vernier_qp_name *name);

#endif
