// SPDX-License-Identifier: MIT
#include "daemon/faults.h"

#include "daemon/jobs.h"
#include "daemon/log.h"
#include "daemon/ports.h"

static void fault_add_cause(struct job_fault *fault, enum feed_id feed,
			    const struct vernier_event *event)
{
	if (event->flags & VERNIER_EVENT_HAS_STATUS && !fault->status) {
		fault->status = event->status;
		fault->vendor_code = event->vendor_code;
		fault->feed = feed;
	}
	if (event->flags & VERNIER_EVENT_HAS_ASYNC && !fault->event_known) {
		fault->event_known = true;
		fault->event = event->async_event;
	}
	if (event->flags & VERNIER_EVENT_DELIVERED)
		fault->delivery = VERNIER__DELIVERY__DELIVERY_SOME;
	else if (event->flags & VERNIER_EVENT_NEVER_DELIVERED && !fault->delivery)
		fault->delivery = VERNIER__DELIVERY__DELIVERY_NEVER;
}

void faults_fail_queue_pair(struct monitor *monitor, struct queue_pair *queue_pair,
			    enum feed_id feed, const struct vernier_event *event)
{
	struct job *job = queue_pair->job;
	struct job_fault fault = {
		.kind = VERNIER__FAULT_KIND__FAULT_KIND_QUEUE_PAIR,
		.feed = feed,
		.time_ns = monitor_utc(monitor, event->time_ns),
		.process = queue_pair->process,
		.port = queue_pair->port,
		.qp_number = (uint32_t)queue_pair->key.number,
		.udp_source_port = queue_pair_udp_source_port(queue_pair),
		.peer = queue_pair->peer,
	};
	/* A second source's report can come after the first has seen the queue pair reset. */
	bool repeated = queue_pair->failed ||
			(queue_pair->fault && event->time_ns < queue_pair->reset_ns);

	if (!repeated) {
		memcpy(fault.gid, queue_pair->gid, sizeof(fault.gid));
		queue_pair->failed = true;
		monitor->faults[fault.kind]++;
		queue_pair->fault = job_add_fault(job, &fault);
		if (event->time_ns >= queue_pair->changed_ns)
			queue_pair->state = QP_ERR;
		/* One dead link fails thousands: the log gets a job's first, the dump all. */
		if (queue_pair->fault == 1 && job->wanted)
			log_warning(
				"job %s: queue pair %u on %s failed; see \"vernierctl fault list\"",
				job->id, fault.qp_number, queue_pair->key.device->name);
	}
	if (queue_pair->fault)
		fault_add_cause(&job->faults.items[queue_pair->fault - 1], feed, event);
}

/* Add @fault to each job that has used @port. */
static void faults_add_to_users(struct monitor *monitor, struct port *port, struct job_fault fault)
{
	vector_for_each(job, &monitor->jobs) {
		for (size_t i = 0; i < (*job)->ports.count && !(*job)->ended_ns; i++) {
			fault.port = (uint32_t)i + 1;
			if ((*job)->ports.items[i].port == port)
				job_add_fault(*job, &fault);
		}
	}
}

static void faults_add_to_port(struct monitor *monitor, struct port *port,
			       const struct job_fault *fault, uint64_t time_ns)
{
	struct job *ports_job = jobs_for_kernel(monitor, "ports", time_ns);

	if (ports_job) {
		job_port(monitor, ports_job, port);
		ports_job->idle_since_ns = monitor->now_ns;
		ports_job->ended_ns = 0;
	}
	faults_add_to_users(monitor, port, *fault);
}

static void faults_clear_port(struct monitor *monitor, const struct port *port, uint64_t time_ns)
{
	vector_for_each(job, &monitor->jobs) {
		vector_for_each(fault, &(*job)->faults) {
			if (fault->kind != VERNIER__FAULT_KIND__FAULT_KIND_PORT_DOWN ||
			    fault->cleared_ns || (*job)->ports.items[fault->port - 1].port != port)
				continue;
			fault->cleared_ns = monitor_utc(monitor, time_ns);
			(*job)->checkpointed_ns = 0;
		}
	}
}

void faults_set_port_state(struct monitor *monitor, struct port *port, bool active,
			   enum feed_id feed, uint64_t time_ns)
{
	const struct job_fault fault = {
		.kind = VERNIER__FAULT_KIND__FAULT_KIND_PORT_DOWN,
		.feed = feed,
		.time_ns = monitor_utc(monitor, time_ns),
		.event_known = feed != FEED_NETLINK,
		.event = EVENT_PORT_ERROR,
	};
	bool was_active = port->active;

	if (time_ns < port->changed_ns)
		return;
	port->changed_ns = time_ns;
	port->active = active;
	/* A port that was never up is not cabled, which is no fault. */
	if (was_active && !active) {
		monitor->faults[fault.kind]++;
		log_warning("port %s/%u went down", port->device->name, port->number);
		faults_add_to_port(monitor, port, &fault, time_ns);
	} else if (active && !was_active) {
		faults_clear_port(monitor, port, time_ns);
	}
}

static void faults_fail_device(struct monitor *monitor, struct device *device, enum feed_id feed,
			       const struct vernier_event *event)
{
	struct job_fault fault = {
		.kind = VERNIER__FAULT_KIND__FAULT_KIND_DEVICE,
		.feed = feed,
		.time_ns = monitor_utc(monitor, event->time_ns),
		.event_known = event->type == VERNIER_EVENT_PORT,
		.event = EVENT_DEVICE_FATAL,
	};

	if (device->failed)
		return;
	device->failed = true;
	monitor->faults[fault.kind]++;
	log_warning("device %s %s", device->name,
		    fault.event_known ? "had a fatal error" : "was removed while in use");
	map_for_each(const struct port_entry, entry, &monitor->ports)
		if (entry->port->device == device)
			faults_add_to_port(monitor, entry->port, &fault, event->time_ns);
}

void faults_take_device_event(struct monitor *monitor, enum feed_id feed,
			      const struct vernier_event *event)
{
	struct device *device = device_get(monitor, event->device);
	struct port *port = device && event->port ? port_get(monitor, device, event->port) : NULL;
	uint32_t cause = event->type == VERNIER_EVENT_PORT ? event->async_event : 0;

	/* With both kernel feeds on, the second would repeat what the first has told. */
	if (!device || (feed == FEED_BPF && monitor->feeds[FEED_MODULE].source))
		return;
	if (event->type == VERNIER_EVENT_DEVICE_ADD || cause == EVENT_PORT_ACTIVE)
		device->failed = false;
	if (cause == EVENT_DEVICE_FATAL ||
	    (event->type == VERNIER_EVENT_DEVICE_REMOVE && event->flags & VERNIER_EVENT_IN_USE))
		faults_fail_device(monitor, device, feed, event);
	if (port && (cause == EVENT_PORT_ACTIVE || cause == EVENT_PORT_ERROR))
		faults_set_port_state(monitor, port, cause == EVENT_PORT_ACTIVE, feed,
				      event->time_ns);
}
