// SPDX-License-Identifier: MIT
#include "daemon/shares.h"

#include "daemon/job.h"
#include "daemon/queue_pairs.h"

#define BASELINE_MAX_AGE_NS (10 * NS_PER_SECOND)

struct counter_list {
	const struct port_counter *items;
	size_t count;
};

#define COUNTERS_OF(owner) \
	((struct counter_list){ (owner)->counters.items, (owner)->counters.count })

/* Lists keep their order from sample to sample, so searches start at @hint. */
static const struct port_counter *counter_find(struct counter_list list, const char *name,
					       size_t hint)
{
	for (size_t i = 0; i < list.count; i++)
		if (!strcmp(list.items[(hint + i) % list.count].name, name))
			return &list.items[(hint + i) % list.count];
	return NULL;
}

static struct job_counter *share_counter(struct job_port *share, uint32_t process, const char *name,
					 size_t hint)
{
	struct job_counter added = { .process = process };

	for (size_t i = 0; i < share->counters.count; i++) {
		struct job_counter *counter =
			&share->counters.items[(hint + i) % share->counters.count];

		if (counter->process == process && !strcmp(counter->name, name))
			return counter;
	}
	memcpy(added.name, name, sizeof(added.name));
	if (vector_push(&share->counters, added))
		return NULL;
	return &share->counters.items[share->counters.count - 1];
}

static void counter_add(struct job_counter *counter, const struct port_counter *before,
			const struct port_counter *now, uint64_t start_ns, uint64_t utc_ns)
{
	/* Totals fall only when a device has gone and come back. */
	bool restarted = now->total < before->total;
	uint64_t rise = restarted ? now->total : now->total - before->total;

	counter->increase += rise;
	counter->saturated |= now->saturated;
	counter->was_reset |= restarted || now->resets != before->resets;
	if (rise && now->in_timeline && !counter->process && !counter->timeline) {
		counter->timeline = calloc(1, sizeof(*counter->timeline));
		if (counter->timeline)
			timeline_add(counter->timeline, start_ns, 0);
	}
	if (counter->timeline)
		timeline_add(counter->timeline, utc_ns, rise);
}

static void share_add(struct job *job, struct job_port *share, uint32_t process,
		      struct counter_list before, struct counter_list now, uint64_t utc_ns)
{
	static const struct port_counter zero;

	for (size_t i = 0; i < now.count; i++) {
		const struct port_counter *earlier = counter_find(before, now.items[i].name, i);
		struct job_counter *counter = NULL;

		/* A bound counter starts at zero with its process; a port's is of unknown age. */
		if (earlier || (process && !before.count))
			counter = share_counter(share, process, now.items[i].name, i);
		if (!counter)
			continue;
		counter_add(counter, earlier ?: &zero, &now.items[i], job->start_utc_ns, utc_ns);
		job->seen_by |= 1U << FEED_NETLINK;
	}
}

void shares_add_port(struct monitor *monitor, const struct port *port,
		     const struct port_sample *sample, uint64_t started_ns)
{
	vector_for_each(job, &monitor->jobs)
		vector_for_each(share, &(*job)->ports)
			if (share->port == port &&
			    port->sampled_ns + BASELINE_MAX_AGE_NS > share->since_ns)
				share_add(*job, share, 0, COUNTERS_OF(&port->facts),
					  COUNTERS_OF(sample), monitor_utc(monitor, started_ns));
}

void shares_carry_over(const struct port *port, struct port_sample *sample)
{
	for (size_t i = 0; i < port->facts.counters.count; i++) {
		const struct port_counter *counter = &port->facts.counters.items[i];

		if (!counter_find(COUNTERS_OF(sample), counter->name, i) &&
		    vector_push(&sample->counters, *counter))
			return;
	}
}

static struct counter_list bound_before(const struct monitor *monitor,
					const struct bound_counters *bound)
{
	if (monitor->bound_sample)
		vector_for_each(earlier, &monitor->bound_sample->bound)
			if (earlier->id == bound->id && earlier->pid == bound->pid &&
			    !strcmp(earlier->device, bound->device))
				return COUNTERS_OF(earlier);
	return (struct counter_list){ 0 };
}

/* One of the set's queue pairs, provided that all of them are one process's. */
static const struct queue_pair *bound_owner(struct monitor *monitor,
					    const struct bound_counters *bound)
{
	const struct queue_pair *first = NULL;
	struct vernier_event probe = { 0 };

	memcpy(probe.device, bound->device, sizeof(probe.device));
	vector_for_each(number, &bound->qp_numbers) {
		const struct queue_pair *queue_pair;

		probe.qp_number = *number;
		queue_pair = queue_pair_by_number(monitor, &probe);
		first = first ?: queue_pair;
		if (!queue_pair || queue_pair->job != first->job ||
		    queue_pair->process != first->process)
			return NULL;
	}
	return first;
}

void shares_add_bound(struct monitor *monitor, const struct adapter_sample *sample)
{
	vector_for_each(bound, &sample->bound) {
		const struct queue_pair *owner = bound_owner(monitor, bound);

		if (owner && owner->process && owner->port)
			share_add(owner->job, &owner->job->ports.items[owner->port - 1],
				  owner->process, bound_before(monitor, bound), COUNTERS_OF(bound),
				  monitor_utc(monitor, sample->started_ns));
	}
}
