// SPDX-License-Identifier: GPL-2.0
#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "hooks.h"
#include "qp.h"
#include "session.h"

static struct kmem_cache *qp_cache;
static atomic_t qp_count;
static atomic64_t last_qp_id;

struct qp *qp_find(struct rdma_device *device, const struct ib_qp *ib)
{
	struct qp *qp = xa_load(&device->qps, ib->qp_num);

	return qp && qp->ib == ib ? qp : NULL;
}

struct qp *qp_find_kernel(struct rdma_device *device, const struct ib_qp *ib)
{
	struct qp *qp;

	hash_for_each_possible_rcu(device->kernel_qps, qp, kernel_link, (unsigned long)ib)
		if (qp->ib == ib)
			return qp;
	return NULL;
}

/* The thread that made an older queue pair may have ended, and so may its process. */
static void facts_set_process(struct vernier_event *facts, struct task_struct *thread)
{
	struct task_struct *leader = pid_task(task_tgid(thread), PIDTYPE_TGID);
	struct task_struct *task = leader ?: thread;

	facts->pid = task_tgid_nr(thread);
	facts->uid = from_kuid_munged(&init_user_ns, task_uid(task));
	/* Not get_task_comm(): its lock is not safe with interrupts off. */
	strscpy(facts->owner_name, task->comm, TASK_COMM_LEN);
	if (!leader)
		return;
	facts->process_start_ns = leader->start_boottime;
#ifdef CONFIG_CGROUPS
	facts->cgroup_id = cgroup_id(task_dfl_cgroup(leader));
#endif
}

/* A queue pair made through rdma_cm bears that name. Its protection domain bears the user's. */
static const char *kernel_user_name(struct ib_qp *ib)
{
	if (ib->pd && rdma_is_kernel_res(&ib->pd->res) && ib->pd->res.kern_name)
		return ib->pd->res.kern_name;
	return ib->res.kern_name ?: "unknown";
}

static void facts_init(struct vernier_event *facts, struct rdma_device *device, struct ib_qp *ib)
{
	facts->qp_id = atomic64_inc_return(&last_qp_id);
	facts->flags = VERNIER_EVENT_HAS_OWNER;
	facts->port = ib->port;
	facts->qp_number = ib->qp_num;
	facts->qp_type = ib->qp_type;
	strscpy(facts->device, device->name, sizeof(facts->device));

	if (rdma_is_kernel_res(&ib->res)) {
		facts->flags |= VERNIER_EVENT_KERNEL;
		strscpy(facts->owner_name, kernel_user_name(ib), sizeof(facts->owner_name));
	} else {
		facts_set_process(facts, ib->res.task);
	}
}

struct qp *qp_add(struct rdma_device *device, struct ib_qp *ib)
{
	const gfp_t atomic = GFP_ATOMIC | __GFP_NOWARN;
	struct qp *qp = xa_load(&device->qps, ib->qp_num);

	/* A driver can reuse a number before the core has finished with its last holder. */
	if (qp)
		qp_remove(device, qp);

	if (atomic_read(&qp_count) >= VERNIER_MAX_QUEUE_PAIRS)
		return NULL;
	qp = kmem_cache_zalloc(qp_cache, atomic);
	if (!qp)
		return NULL;
	qp->ib = ib;
	facts_init(&qp->facts, device, ib);

	if (xa_is_err(__xa_store(&device->qps, ib->qp_num, qp, atomic))) {
		kmem_cache_free(qp_cache, qp);
		return NULL;
	}
	if (qp->facts.flags & VERNIER_EVENT_KERNEL)
		hash_add_rcu(device->kernel_qps, &qp->kernel_link, (unsigned long)ib);
	atomic_inc(&qp_count);
	return qp;
}

static void qp_free(struct rcu_head *rcu)
{
	kmem_cache_free(qp_cache, container_of(rcu, struct qp, rcu));
}

/* Locked. */
static void qp_drop_watchers(struct qp *qp, unsigned long set)
{
	WRITE_ONCE(qp->counters, qp->counters & ~set);
	qp_publish(qp, qp->watchers & set, VERNIER_EVENT_QP_DESTROY);
	qp->watchers &= ~set;
	qp->witnesses &= ~set;
	qp->told_of_failure &= ~set;
}

void qp_remove(struct rdma_device *device, struct qp *qp)
{
	qp_drop_watchers(qp, qp->watchers);
	__xa_erase(&device->qps, qp->facts.qp_number);
	hash_del_rcu(&qp->kernel_link);
	atomic_dec(&qp_count);
	call_rcu(&qp->rcu, qp_free);
}

/* Locked for one queue pair at a time, since there can be a million. */
void qps_forget(struct rdma_device *device, unsigned long set)
{
	unsigned long index = 0;
	struct qp *qp;

	do {
		rcu_read_lock();
		xa_lock_irq(&device->qps);
		qp = xa_find(&device->qps, &index, ULONG_MAX, XA_PRESENT);
		if (qp && qp->watchers & ~set)
			qp_drop_watchers(qp, set);
		else if (qp)
			qp_remove(device, qp);
		xa_unlock_irq(&device->qps);
		rcu_read_unlock();
		cond_resched();
	} while (qp && ++index);
}

void qp_publish(const struct qp *qp, unsigned long set, u16 type)
{
	struct vernier_event event = qp->facts;

	event.type = type;
	sessions_publish_event(set & ~qp->counters, &event);
	if (type == VERNIER_EVENT_QP_CHANGE)
		event.flags |= VERNIER_EVENT_COUNTING;
	sessions_publish_event(set & qp->counters, &event);
}

/* Each queue pair has one way of being counted, so a kernel user on soft-RoCE counts once. */
static unsigned long qp_choose_counters(struct rdma_device *device, const struct qp *qp,
					unsigned long set)
{
	bool kernel = qp->facts.flags & VERNIER_EVENT_KERNEL;
	unsigned long needed = kernel ? HOOKS_COUNTING_KERNEL : HOOKS_COUNTING_SOFT_ROCE;

	if ((READ_ONCE(device->armed) & needed) != needed)
		return 0;
	return sessions_with_switches(set, kernel ? VERNIER_SWITCH_KERNEL_USERS :
						    VERNIER_SWITCH_SOFT_ROCE);
}

void qp_announce(struct rdma_device *device, struct qp *qp, unsigned long set, bool created)
{
	unsigned long counters = qp_choose_counters(device, qp, set);
	struct vernier_event event = qp->facts;
	unsigned int i;

	event.type = VERNIER_EVENT_QP_NEW;
	for_each_set_bit(i, &set, VERNIER_MAX_SESSIONS) {
		event.flags = qp->facts.flags;
		if (counters & BIT(i))
			event.flags |= VERNIER_EVENT_COUNTING;
		if (!created && !(qp->witnesses & BIT(i)))
			event.flags |= VERNIER_EVENT_EXISTING;
		if (sessions_publish_event(BIT(i), &event) && created)
			qp->witnesses |= BIT(i);
	}
	qp->watchers |= set;
	/* Pairs with qp_counters(). */
	smp_store_release(&qp->counters, qp->counters | counters);
}

/* A retry begins at the oldest packet that was not acknowledged. */
static u32 qp_delivery_flags(const struct qp *qp)
{
	if (READ_ONCE(qp->delivered))
		return VERNIER_EVENT_DELIVERED;
	if (!qp->whole_life || !qp->counters || !qp->stream.retried)
		return 0;
	return qp->stream.retried_from_first ? VERNIER_EVENT_NEVER_DELIVERED :
					       VERNIER_EVENT_DELIVERED;
}

void qp_fail(struct qp *qp, unsigned long set, const struct vernier_event *cause)
{
	struct vernier_event event = qp->facts;
	unsigned long reached;

	event.type = VERNIER_EVENT_QP_ERROR;
	event.flags &= ~VERNIER_EVENT_HAS_STATE;
	event.flags |= cause->flags | qp_delivery_flags(qp);
	event.status = cause->status;
	event.vendor_code = cause->vendor_code;
	event.async_event = cause->async_event;
	reached = sessions_publish_event(set & qp->watchers & ~qp->told_of_failure, &event);
	qp->told_of_failure |= reached;
}

void qp_complete_error(struct rdma_device *device, struct qp *qp, unsigned long set,
		       const struct ib_wc *completion)
{
	struct vernier_event cause = {
		.flags = VERNIER_EVENT_HAS_STATUS,
		.status = completion->status,
		.vendor_code = completion->vendor_err,
	};
	unsigned long flags;

	if (completion->status == IB_WC_WR_FLUSH_ERR)
		return;
	xa_lock_irqsave(&device->qps, flags);
	qp_fail(qp, set, &cause);
	xa_unlock_irqrestore(&device->qps, flags);
}

static void qp_count_receive(const struct qp *qp, unsigned long set, const struct ib_wc *completion)
{
	struct vernier_message message = {
		.qp_id = qp->facts.qp_id,
		.op = VERNIER_OP_RECV,
		.bytes = completion->byte_len,
	};

	if (qp_is_datagram(qp)) {
		message.bytes -= min_t(u32, message.bytes, sizeof(struct ib_grh));
		message.flags = VERNIER_MESSAGE_PEER;
		message.peer_qp_number = completion->src_qp;
		message.peer_lid = completion->slid;
	}
	sessions_publish_message(set, &message);
}

void qp_complete(struct rdma_device *device, struct qp *qp, const struct ib_wc *completion)
{
	unsigned long counters = qp_counters(qp);
	u32 opcode = completion->opcode;

	if (!counters)
		return;
	if (unlikely(completion->status != IB_WC_SUCCESS)) {
		qp_complete_error(device, qp, counters, completion);
		return;
	}
	if (opcode & IB_WC_RECV)
		qp_count_receive(qp, counters, completion);
	/* Only a reliable request that left the node proves anything by completing. */
	if (opcode & IB_WC_RECV || (qp->facts.qp_type == IB_QPT_RC && opcode <= IB_WC_FETCH_ADD))
		qp_note_delivery(qp);
}

int __init qps_init(void)
{
	qp_cache = kmem_cache_create("vernier_qp", sizeof(struct qp), 0, SLAB_HWCACHE_ALIGN, NULL);
	return qp_cache ? 0 : -ENOMEM;
}

void qps_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(qp_cache);
}
