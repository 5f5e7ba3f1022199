// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "device.h"
#include "hooks.h"
#include "main.h"
#include "qp.h"
#include "session.h"
#include "verbs.h"

LIST_HEAD(rdma_devices);
static struct ib_client client;

struct rdma_device *rdma_device_find(struct ib_device *ib)
{
	return ib_get_client_data(ib, &client);
}

static void rdma_device_announce(struct rdma_device *device, unsigned long set, u16 type, u32 flags)
{
	struct vernier_event event = { .type = type, .flags = flags };

	strscpy(event.device, device->name, sizeof(event.device));
	sessions_publish_event(set, &event);
}

static void rdma_device_on_event(struct ib_event_handler *handler, struct ib_event *cause)
{
	struct rdma_device *device = container_of(handler, struct rdma_device, event_handler);
	struct vernier_event event = {
		.type = VERNIER_EVENT_PORT,
		.flags = VERNIER_EVENT_HAS_ASYNC,
		.async_event = cause->event,
		.port = cause->event == IB_EVENT_DEVICE_FATAL ? 0 : cause->element.port_num,
	};

	xa_lock_irq(&device->qps);
	strscpy(event.device, device->name, sizeof(event.device));
	rcu_read_lock();
	sessions_publish_event(device->watchers, &event);
	rcu_read_unlock();
	xa_unlock_irq(&device->qps);
}

static void rdma_device_set_watchers(struct rdma_device *device, unsigned long watchers)
{
	unsigned long gone = device->watchers & ~watchers;

	xa_lock_irq(&device->qps);
	WRITE_ONCE(device->watchers, watchers);
	xa_unlock_irq(&device->qps);
	if (gone)
		qps_forget(device, gone);
}

/* A session hears of a device only while the hooks that it wants are armed. */
void rdma_devices_update(void)
{
	struct rdma_device *device;

	list_for_each_entry(device, &rdma_devices, link) {
		device->wanted_by = sessions_wanting_device(device->name);
		rdma_device_set_watchers(device, device->watchers & device->wanted_by);
	}
	hooks_update();
	list_for_each_entry(device, &rdma_devices, link)
		rdma_device_set_watchers(device, device->wanted_by);
}

void rdma_devices_adopt(const struct session *session, const struct vernier_qp_name *name)
{
	struct rdma_device *device;

	list_for_each_entry(device, &rdma_devices, link)
		if (device->ib->index == name->device_index &&
		    device->watchers & BIT(session->index))
			verbs_adopt(device, name, BIT(session->index));
}

static void rdma_device_enter(struct rdma_device *device)
{
	xa_lock_irq(&device->qps);
	strscpy(device->name, dev_name(&device->ib->dev), sizeof(device->name));
	xa_unlock_irq(&device->qps);
	list_add_tail(&device->link, &rdma_devices);
	rdma_devices_update();
	rdma_device_announce(device, device->watchers, VERNIER_EVENT_DEVICE_ADD, 0);
}

static void rdma_device_leave(struct rdma_device *device, u32 flags)
{
	unsigned long watchers = device->watchers;

	rdma_device_set_watchers(device, 0);
	rdma_device_announce(device, watchers, VERNIER_EVENT_DEVICE_REMOVE, flags);
	list_del(&device->link);
}

static int rdma_device_add(struct ib_device *ib)
{
	struct rdma_device *device = kzalloc(sizeof(*device), GFP_KERNEL);

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	xa_init_flags(&device->qps, XA_FLAGS_LOCK_IRQ);
	hash_init(device->kernel_qps);
	ib_set_client_data(ib, &client, device);
	INIT_IB_EVENT_HANDLER(&device->event_handler, ib, rdma_device_on_event);
	ib_register_event_handler(&device->event_handler);

	mutex_lock(&control_mutex);
	rdma_device_enter(device);
	mutex_unlock(&control_mutex);
	return 0;
}

static void rdma_device_remove(struct ib_device *ib, void *data)
{
	struct rdma_device *device = data;
	bool in_use;

	ib_unregister_event_handler(&device->event_handler);
	ib_set_client_data(ib, &client, NULL);

	mutex_lock(&control_mutex);
	in_use = READ_ONCE(device->evicted_qps) || !xa_empty(&device->qps);
	rdma_device_leave(device, in_use ? VERNIER_EVENT_IN_USE : 0);
	hooks_update();
	mutex_unlock(&control_mutex);
	kfree_rcu(device, rcu);
}

static void rdma_device_rename(struct ib_device *ib, void *data)
{
	mutex_lock(&control_mutex);
	rdma_device_leave(data, 0);
	rdma_device_enter(data);
	mutex_unlock(&control_mutex);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = rdma_device_add,
	.remove = rdma_device_remove,
	.rename = rdma_device_rename,
	.no_kverbs_req = true,
};

int __init rdma_devices_init(void)
{
	return ib_register_client(&client);
}

void rdma_devices_exit(void)
{
	ib_unregister_client(&client);
}
