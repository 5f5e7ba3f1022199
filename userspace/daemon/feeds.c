// SPDX-License-Identifier: MIT
#include "daemon/feeds.h"

#include "daemon/fold.h"
#include "daemon/jobs.h"
#include "daemon/log.h"
#include "daemon/queue_pairs.h"

void feeds_init(struct monitor *monitor)
{
	for (enum feed_id id = 0; id < FEED_COUNT; id++) {
		struct feed *feed = &monitor->feeds[id];

		feed->monitor = monitor;
		feed->id = id;
		arc4random_buf(&feed->counter_id, sizeof(feed->counter_id));
		fold_init(feed);
	}
}

static void feed_take_event(void *context, const struct vernier_event *event)
{
	struct feed *feed = context;

	monitor_take_event(feed->monitor, feed->id, event);
}

static void feed_take_messages(void *context, const struct vernier_message *messages, size_t count)
{
	fold_messages(context, messages, count);
}

int feed_open(struct feed *feed, const struct source_ops *ops, const struct config *config,
	      struct error *error)
{
	const struct sink sink = { feed_take_event, feed_take_messages, feed };
	int status = ops->open(config, &sink, &feed->source, error);

	if (status) {
		feed->source = NULL;
		return status;
	}
	if (ops->join)
		ops->join(feed->source, feed->monitor);
	feed->monitor->wanted_parts |= SAMPLE_QUEUE_PAIRS;
	return 0;
}

static void feed_release(struct feed *feed)
{
	feed->closed_counts = feed->counts = feed_count(feed);
	feed->source->ops->close(feed->source);
	feed->source = NULL;
}

void feed_close(struct feed *feed)
{
	if (!feed->source)
		return;
	monitor_round(feed->monitor);
	feed_release(feed);
	queue_pairs_unbind(feed);
}

void feeds_close(struct monitor *monitor)
{
	for (struct feed *feed = monitor->feeds; feed < monitor->feeds + FEED_COUNT; feed++) {
		if (feed->source)
			feed_release(feed);
		map_free(&feed->queue_pairs);
		map_free(&feed->flows);
	}
}

struct source_counts feed_count(const struct feed *feed)
{
	struct source_counts counts = { 0 };

	if (feed->source)
		feed->source->ops->count(feed->source, &counts);
	counts.messages_made += feed->closed_counts.messages_made;
	counts.messages_dropped += feed->closed_counts.messages_dropped;
	counts.events_made += feed->closed_counts.events_made;
	counts.events_dropped += feed->closed_counts.events_dropped;
	return counts;
}

uint64_t feed_dropped(const struct feed *feed)
{
	return feed->counts.messages_dropped + feed->counts.events_dropped + feed->unplaced;
}

/* Counts are read before draining: whatever they include belongs to a job that this round knows. */
static void feed_begin_round(struct feed *feed)
{
	struct monitor *monitor = feed->monitor;
	uint64_t lost_before = feed->counts.events_dropped;

	feed->dropped_before = feed_dropped(feed);
	feed->counts = feed_count(feed);
	/* The jobs' polling makes up for lost process events. */
	if (feed->counts.events_dropped > lost_before && feed->id != FEED_PROCESSES) {
		if (!lost_before)
			log_warning("%s lost life-cycle events; listing the queue pairs anew",
				    feed->source->ops->name);
		if (KERNEL_FEEDS & 1U << feed->id)
			monitor->events_lost_ns = monitor->now_ns;
		monitor->wanted_parts |= SAMPLE_QUEUE_PAIRS;
		queue_pairs_offer_again(feed);
		jobs_add_gap(monitor, VERNIER__GAP_CAUSE__GAP_CAUSE_EVENTS_LOST,
			     monitor->previous_round_ns);
	}
	if (feed->source->ops->mark)
		feed->source->ops->mark(feed->source);
}

void feeds_drain(struct monitor *monitor)
{
	struct feed *const end = monitor->feeds + FEED_COUNT;

	for (struct feed *feed = monitor->feeds; feed < end; feed++)
		if (feed->source)
			feed_begin_round(feed);
	for (struct feed *feed = monitor->feeds; feed < end; feed++)
		if (feed->source && feed->source->ops->drain_events)
			feed->source->ops->drain_events(feed->source);
	for (struct feed *feed = monitor->feeds; feed < end; feed++)
		if (feed->source && feed->source->ops->drain_messages)
			feed->source->ops->drain_messages(feed->source);
}

void feeds_watch_pid(struct monitor *monitor, uint32_t pid, bool watch)
{
	struct source *source = monitor->feeds[FEED_PROCESSES].source;

	if (source && pid)
		source->ops->watch_pid(source, pid, watch);
}

void feeds_watch_cgroup(struct monitor *monitor, uint64_t cgroup_id, bool watch)
{
	struct source *source = monitor->feeds[FEED_PROCESSES].source;

	if (source && cgroup_id)
		source->ops->watch_cgroup(source, cgroup_id, watch);
}

Vernier__Source feed_source(enum feed_id id)
{
	static const Vernier__Source sources[] = {
		[FEED_MODULE] = VERNIER__SOURCE__SOURCE_MODULE,
		[FEED_BPF] = VERNIER__SOURCE__SOURCE_BPF,
		[FEED_ATTACH] = VERNIER__SOURCE__SOURCE_ATTACH,
		[FEED_PROCESSES] = VERNIER__SOURCE__SOURCE_BPF,
		[FEED_NETLINK] = VERNIER__SOURCE__SOURCE_COUNTERS,
		[FEED_NONE] = VERNIER__SOURCE__SOURCE_UNKNOWN,
	};

	return sources[id];
}
