// SPDX-License-Identifier: MIT
#include "unit/support/stage.h"

#include <assert.h>
#include <ftw.h>
#include <stdio.h>

#include "daemon/writer.h"

static struct staged_source *opening;

static int staged_open(const struct config *config, const struct sink *sink, struct source **source,
		       struct error *error)
{
	opening->source.sink = *sink;
	*source = &opening->source;
	return 0;
}

static void staged_close(struct source *source)
{
	struct staged_source *staged = container_of(source, struct staged_source, source);

	vector_free(&staged->events);
	vector_free(&staged->messages);
}

static void staged_drain_events(struct source *source)
{
	struct staged_source *staged = container_of(source, struct staged_source, source);

	vector_for_each(event, &staged->events)
		source->sink.event(source->sink.context, event);
	staged->events.count = 0;
}

static void staged_drain_messages(struct source *source)
{
	struct staged_source *staged = container_of(source, struct staged_source, source);

	if (staged->messages.count)
		source->sink.messages(source->sink.context, staged->messages.items,
				      staged->messages.count);
	staged->messages.count = 0;
}

static void staged_adopt(struct source *source, const struct qp_listing *listings, size_t count)
{
	struct staged_source *staged = container_of(source, struct staged_source, source);

	staged->adopted += count;
	if (staged->lose_adoptions) {
		staged->lose_adoptions--;
		staged->counts.events_dropped++;
	}
}

static void staged_count(struct source *source, struct source_counts *counts)
{
	*counts = container_of(source, struct staged_source, source)->counts;
}

static const struct source_ops staged_ops = {
	.name = "staged",
	.open = staged_open,
	.close = staged_close,
	.drain_events = staged_drain_events,
	.drain_messages = staged_drain_messages,
	.adopt = staged_adopt,
	.count = staged_count,
};

static void require(bool condition)
{
	assert(condition);
}

void stage_open(struct stage *stage, const char *config)
{
	char path[64];
	FILE *file;

	*stage = (struct stage){ .directory = "/tmp/vernier-stage.XXXXXX" };
	require(mkdtemp(stage->directory));
	snprintf(path, sizeof(path), "%s/config", stage->directory);
	file = fopen(path, "we");
	require(file);
	fprintf(file, "[daemon]\nspool = %s/spool\n%s\n", stage->directory, config);
	fclose(file);
	require(!config_read(&stage->config, path, NULL));
	require(!writer_open(stage->config.spool, stage->config.host, &stage->writer, NULL));
	monitor_init(&stage->monitor, &stage->config, stage->directory, stage->writer);
	for (enum feed_id id = 0; id < VERBS_FEEDS; id++) {
		opening = &stage->sources[id];
		opening->source.ops = &staged_ops;
		require(!feed_open(&stage->monitor.feeds[id], &staged_ops, &stage->config, NULL));
	}
	stage_list(stage, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void stage_close(struct stage *stage)
{
	monitor_close(&stage->monitor);
	writer_close(stage->writer);
	config_free(&stage->config);
	arena_free(&stage->arena);
	nftw(stage->directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

uint64_t stage_time(struct stage *stage)
{
	stage->time_ns = max_u64(stage->time_ns + 1, clock_ns(CLOCK_MONOTONIC));
	return stage->time_ns;
}

struct vernier_event stage_event(struct stage *stage, enum vernier_event_type type, uint64_t id,
				 uint32_t number, uint32_t pid)
{
	return (struct vernier_event){
		.type = type,
		.flags = VERNIER_EVENT_HAS_OWNER | VERNIER_EVENT_HAS_STATE |
			 VERNIER_EVENT_HAS_PATH | VERNIER_EVENT_HAS_REMOTE_QP |
			 VERNIER_EVENT_COUNTING,
		.time_ns = stage_time(stage),
		.qp_id = id,
		.pid = pid,
		.uid = 1000,
		.owner_name = "solver",
		.device = "rxe0",
		.port = 1,
		.qp_number = number,
		.qp_type = QP_TYPE_RC,
		.qp_state = QP_RTS,
		.local_gid = { [15] = 1 },
		.remote_gid = { [15] = 2 },
		.remote_qp_number = number + 1000,
	};
}

void stage_send(struct stage *stage, enum feed_id feed, struct vernier_event event)
{
	require(!vector_push(&stage->sources[feed].events, event));
}

void stage_messages(struct stage *stage, enum feed_id feed, uint64_t id, enum vernier_op op,
		    uint32_t bytes, unsigned int count)
{
	struct vernier_message message = { .qp_id = id, .op = op, .bytes = bytes };

	stage->sources[feed].counts.messages_made += count;
	while (count--) {
		message.time_ns = stage_time(stage);
		require(!vector_push(&stage->sources[feed].messages, message));
	}
}

void stage_list(struct stage *stage, const struct vernier_event *event)
{
	struct adapter_sample *sample = calloc(1, sizeof(*sample));

	require(sample);
	sample->parts = SAMPLE_QUEUE_PAIRS;
	sample->started_ns = stage_time(stage);
	if (event) {
		struct qp_listing listing = { .event = *event };

		listing.event.type = VERNIER_EVENT_QP_NEW;
		listing.event.flags &= ~(VERNIER_EVENT_COUNTING | VERNIER_EVENT_HAS_PATH);
		listing.event.flags |= VERNIER_EVENT_EXISTING;
		require(!vector_push(&sample->queue_pairs, listing));
	}
	monitor_take_sample(&stage->monitor, sample);
}

const Vernier__Snapshot *stage_snapshot(struct stage *stage, size_t index)
{
	struct dump *dump = dump_new();
	Vernier__Snapshot *snapshot;

	monitor_round(&stage->monitor);
	monitor_round(&stage->monitor);
	require(index < stage->monitor.jobs.count);
	require(!job_snapshot(&stage->monitor, stage->monitor.jobs.items[index],
			      VERNIER__STREAM_STATE__STREAM_STATE_RUNNING, 0, dump, NULL));
	require(!dump_decode(dump, 0, &stage->arena, &snapshot, NULL));
	dump_free(dump);
	return snapshot;
}

struct bucket snapshot_total(const Vernier__Snapshot *snapshot)
{
	struct bucket total = { 0 };

	for (size_t i = 0; i < snapshot->n_series; i++) {
		const Vernier__Histogram *sizes = snapshot->series[i]->sizes;

		for (size_t bucket = 0; bucket < sizes->n_buckets; bucket++) {
			total.count += sizes->counts[bucket];
			total.sum += sizes->sums[bucket];
		}
	}
	return total;
}
