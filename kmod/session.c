// SPDX-License-Identifier: GPL-2.0
#include <linux/glob.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <net/netlink.h>

#include "device.h"
#include "hooks.h"
#include "main.h"
#include "session.h"

/* Those that have started. One leaves only after no set holds it and a grace period has passed. */
static struct session __rcu *sessions[VERNIER_MAX_SESSIONS];
static unsigned long sessions_started;
static DEFINE_IDA(session_indexes);

static struct session *session_at(unsigned int index)
{
	return rcu_dereference_check(sessions[index], lockdep_is_held(&control_mutex));
}

unsigned long sessions_with_switches(unsigned long set, u32 switches)
{
	unsigned long found = 0;
	unsigned int i;

	for_each_set_bit(i, &set, VERNIER_MAX_SESSIONS)
		if ((session_at(i)->options.switches & switches) == switches)
			found |= BIT(i);
	return found;
}

static bool session_wants_device(const struct session *session, const char *name)
{
	const struct session_options *options = &session->options;
	bool limited = false, listed = false;
	const struct nlattr *pattern;
	int left;

	nla_for_each_attr(pattern, options->patterns, options->patterns_length, left) {
		if (nla_type(pattern) == VERNIER_ATTR_EXCLUDE_DEVICE &&
		    glob_match(nla_data(pattern), name))
			return false;
		if (nla_type(pattern) == VERNIER_ATTR_DEVICE) {
			limited = true;
			listed |= glob_match(nla_data(pattern), name);
		}
	}
	return listed || !limited;
}

unsigned long sessions_wanting_device(const char *name)
{
	unsigned long found = 0;
	unsigned int i;

	for_each_set_bit(i, &sessions_started, VERNIER_MAX_SESSIONS)
		if (session_wants_device(session_at(i), name))
			found |= BIT(i);
	return found;
}

static __always_inline bool ring_push(struct session_ring *ring, const void *record, size_t size)
{
	void *slot = vernier_ring_reserve(&ring->writer);

	ring->made++;
	if (unlikely(!slot)) {
		ring->full++;
		return false;
	}
	memcpy(slot, record, size);
	vernier_ring_commit(&ring->writer);
	return true;
}

void sessions_publish_message(unsigned long set, struct vernier_message *message)
{
	unsigned long flags;
	unsigned int i;

	message->time_ns = ktime_get_ns();
	local_irq_save(flags);
	for_each_set_bit(i, &set, VERNIER_MAX_SESSIONS) {
		struct session *session = session_at(i);
		struct session_ring *ring = this_cpu_ptr(session->messages);

		ring_push(ring, message, sizeof(*message));
		/* No barrier: a wake-up lost to a race with poll() is made by the next message. */
		if (unlikely(vernier_ring_due(&ring->writer)) && READ_ONCE(session->waiting)) {
			WRITE_ONCE(session->waiting, false);
			wake_up_interruptible(&session->wait);
		}
	}
	local_irq_restore(flags);
}

unsigned long sessions_publish_event(unsigned long set, struct vernier_event *event)
{
	unsigned long reached = 0, flags;
	unsigned int i;

	event->time_ns = ktime_get_ns();
	for_each_set_bit(i, &set, VERNIER_MAX_SESSIONS) {
		struct session *session = session_at(i);

		spin_lock_irqsave(&session->event_lock, flags);
		if (ring_push(&session->events, event, sizeof(*event)))
			reached |= BIT(i);
		spin_unlock_irqrestore(&session->event_lock, flags);
		wake_up_interruptible(&session->wait);
	}
	return reached;
}

void sessions_lose_event(unsigned long set)
{
	unsigned long flags;
	unsigned int i;

	for_each_set_bit(i, &set, VERNIER_MAX_SESSIONS) {
		struct session *session = session_at(i);

		spin_lock_irqsave(&session->event_lock, flags);
		session->events.made++;
		session->events_no_memory++;
		spin_unlock_irqrestore(&session->event_lock, flags);
	}
}

void session_count(struct session *session, struct vernier_counts *counts)
{
	struct vernier_tally *messages = &counts->messages, *events = &counts->events;
	int cpu;

	hooks_count_missed(session->options.switches, counts);
	messages->probe_missed -= session->missed_before.messages.probe_missed;
	events->probe_missed -= session->missed_before.events.probe_missed;

	messages->made = messages->probe_missed;
	for_each_possible_cpu(cpu) {
		const struct session_ring *ring = per_cpu_ptr(session->messages, cpu);

		messages->ring_full += READ_ONCE(ring->full);
		messages->made += READ_ONCE(ring->made);
	}

	spin_lock_irq(&session->event_lock);
	events->made = session->events.made + events->probe_missed;
	events->ring_full = session->events.full;
	events->no_memory = session->events_no_memory;
	spin_unlock_irq(&session->event_lock);
}

/* Returns the bytes allocated, or 0. */
static u32 ring_allocate(struct session_ring *ring, u32 capacity, u32 record_size, int node)
{
	size_t bytes = PAGE_ALIGN(vernier_ring_bytes(capacity, record_size));

	ring->writer = (struct vernier_ring_end){
		.shared = vzalloc_node(bytes, node),
		.capacity = capacity,
		.record_size = record_size,
	};
	return ring->writer.shared ? bytes : 0;
}

static void session_free_rings(struct session *session)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct session_ring *ring = per_cpu_ptr(session->messages, cpu);

		vfree(ring->writer.shared);
		ring->writer.shared = NULL;
	}
	vfree(session->events.writer.shared);
	session->events.writer.shared = NULL;
}

static int session_allocate_rings(struct session *session, const struct session_options *options)
{
	u64 bytes = (u64)options->message_capacity * sizeof(struct vernier_message) *
		    num_possible_cpus();
	int cpu;

	/* A mistyped size must fail here, and not set the OOM killer on the node's jobs. */
	if (bytes >> PAGE_SHIFT > si_mem_available() / 4)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		session->message_ring_bytes = ring_allocate(per_cpu_ptr(session->messages, cpu),
							    options->message_capacity,
							    sizeof(struct vernier_message),
							    cpu_to_node(cpu));
		if (!session->message_ring_bytes)
			return -ENOMEM;
	}
	session->event_ring_bytes = ring_allocate(&session->events, options->event_capacity,
						  sizeof(struct vernier_event), NUMA_NO_NODE);
	return session->event_ring_bytes ? 0 : -ENOMEM;
}

int session_start(struct session *session, const struct session_options *options)
{
	struct nlattr *patterns =
		kmemdup(options->patterns, options->patterns_length, GFP_KERNEL | __GFP_NOWARN);

	if (!patterns || session_allocate_rings(session, options)) {
		session_free_rings(session);
		kfree(patterns);
		return -ENOMEM;
	}
	session->options = *options;
	session->options.patterns = patterns;
	hooks_count_missed(options->switches, &session->missed_before);
	/* Pairs with session_has_started(). */
	smp_store_release(&session->started, true);

	rcu_assign_pointer(sessions[session->index], session);
	__set_bit(session->index, &sessions_started);
	rdma_devices_update();
	return 0;
}

static void session_stop(struct session *session)
{
	mutex_lock(&control_mutex);
	__clear_bit(session->index, &sessions_started);
	rdma_devices_update();
	/* A handler may have read a set from before the update. */
	synchronize_rcu();
	RCU_INIT_POINTER(sessions[session->index], NULL);
	mutex_unlock(&control_mutex);
}

static bool session_has_started(const struct session *session)
{
	/* Pairs with session_start(), so that the rings are seen without control_mutex. */
	return smp_load_acquire(&session->started);
}

static int session_open(struct inode *inode, struct file *file)
{
	struct session *session;
	int index = -ENOMEM;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return -ENOMEM;
	session->messages = alloc_percpu(struct session_ring);
	if (session->messages)
		index = ida_alloc_max(&session_indexes, VERNIER_MAX_SESSIONS - 1, GFP_KERNEL);
	if (index < 0) {
		free_percpu(session->messages);
		kfree(session);
		return index == -ENOSPC ? -EBUSY : index;
	}
	session->index = index;
	init_waitqueue_head(&session->wait);
	spin_lock_init(&session->event_lock);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;

	if (session->started)
		session_stop(session);
	ida_free(&session_indexes, session->index);
	session_free_rings(session);
	free_percpu(session->messages);
	kfree(session->options.patterns);
	kfree(session);
	return 0;
}

static int ring_map(const struct session_ring *ring, u32 bytes, struct vm_area_struct *area,
		    unsigned long *address)
{
	void *memory = ring->writer.shared;
	int error = 0;
	u32 offset;

	for (offset = 0; offset < bytes && !error; offset += PAGE_SIZE) {
		error = vm_insert_page(area, *address + offset, vmalloc_to_page(memory + offset));
		cond_resched();
	}
	*address += bytes;
	return error;
}

static int session_mmap(struct file *file, struct vm_area_struct *area)
{
	struct session *session = file->private_data;
	unsigned long address = area->vm_start;
	int error, cpu;

	/* The file may have been inherited by, or passed to, someone who could not open it. */
	if (!capable(CAP_NET_ADMIN))
		return -EPERM;
	if (!session_has_started(session))
		return -ENOTCONN;
	if (area->vm_pgoff || !(area->vm_flags & VM_SHARED) ||
	    area->vm_end - area->vm_start !=
		    session->event_ring_bytes +
			    (u64)session->message_ring_bytes * num_possible_cpus())
		return -EINVAL;

	error = ring_map(&session->events, session->event_ring_bytes, area, &address);
	for_each_possible_cpu(cpu)
		error = error ?:
				ring_map(per_cpu_ptr(session->messages, cpu),
					 session->message_ring_bytes, area, &address);
	return error;
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct session *session = file->private_data;
	bool due;
	int cpu;

	poll_wait(file, &session->wait, table);
	if (!session_has_started(session))
		return 0;
	WRITE_ONCE(session->waiting, true);

	spin_lock_irq(&session->event_lock);
	due = vernier_ring_backlog(&session->events.writer);
	spin_unlock_irq(&session->event_lock);

	for_each_possible_cpu(cpu) {
		const struct session_ring *ring = per_cpu_ptr(session->messages, cpu);

		/* A stale head only puts the wake-up off until that CPU's next message. */
		due = due || data_race(vernier_ring_due(&ring->writer));
	}
	return due ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct file_operations session_operations = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_release,
	.mmap = session_mmap,
	.poll = session_poll,
};

struct session *session_of_file(struct file *file)
{
	return file->f_op == &session_operations ? file->private_data : NULL;
}

static struct miscdevice node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &session_operations,
	.mode = 0600,
};

int __init sessions_init(void)
{
	return misc_register(&node);
}

void sessions_exit(void)
{
	misc_deregister(&node);
}
