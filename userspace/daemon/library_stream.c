// SPDX-License-Identifier: MIT
/* One reading of a segment, as a stream of the job that the kernel named. */
#include <errno.h>

#include "core/builder.h"
#include "daemon/library_parts.h"

/* Of the encoded streams that are kept between readings. */
#define MAX_STREAM_BYTES (UINT64_C(1) << 30)
#define MAX_USER_STREAM_BYTES (UINT64_C(256) << 20)
/* A sound segment's snapshot takes less than this while it is built. */
#define ARENA_BASE_BYTES (1 << 20)
#define ARENA_MAX_GROWTH 8
/* A look that is overdue by more does not date a death. */
#define LATE_LOOK_NS (10 * NS_PER_SECOND)

static void stream_replace(struct library *library, struct segment *segment, struct dump *stream,
			   uint64_t bytes)
{
	struct dump *old = segment->stream;

	pthread_mutex_lock(&library->streams_lock);
	segment->stream = stream;
	pthread_mutex_unlock(&library->streams_lock);
	library->stream_bytes += bytes - segment->stream_bytes;
	segment->user->stream_bytes += bytes - segment->stream_bytes;
	segment->stream_bytes = bytes;
	dump_free(old);
}

void stream_drop(struct library *library, struct segment *segment)
{
	stream_replace(library, segment, NULL, 0);
}

static int stream_set(struct library *library, struct segment *segment,
		      const Vernier__Snapshot *snapshot, uint64_t bytes)
{
	struct dump *stream = dump_new();
	int status = stream ? dump_add(stream, snapshot, NULL) : -ENOMEM;

	if (status) {
		dump_free(stream);
		return status;
	}
	/* The first look at a dump sorts it, which must not happen on two threads. */
	dump_header(stream, 0);
	stream_replace(library, segment, stream, bytes);
	return 0;
}

static bool header_has_gap(const Vernier__Header *header, Vernier__GapCause cause)
{
	for (size_t i = 0; i < header->n_gaps; i++)
		if (header->gaps[i]->cause == cause)
			return true;
	return false;
}

/* Keep the counts of the last sound reading, and say that all is not known from then on. */
static void stream_amend(struct library *library, struct segment *segment, Vernier__GapCause cause,
			 Vernier__StreamState state)
{
	Vernier__Gap gap = VERNIER__GAP__INIT, **gaps = NULL;
	Vernier__Snapshot *snapshot = NULL, amended;
	struct arena arena = { 0 };
	Vernier__Header header;

	if (segment->stream && !dump_decode(segment->stream, 0, &arena, &snapshot, NULL))
		gaps = arena_array(&arena, snapshot->header->n_gaps + 1, sizeof(void *));
	if (gaps) {
		header = *snapshot->header;
		for (size_t i = 0; i < header.n_gaps; i++)
			gaps[i] = header.gaps[i];
		gap.cause = cause;
		gap.start_ns = header.end_ns;
		if (!header_has_gap(&header, cause))
			gaps[header.n_gaps++] = &gap;
		header.gaps = gaps;
		header.state = state;
		header.sequence++;
		amended = *snapshot;
		amended.header = &header;
		stream_set(library, segment, &amended, segment->stream_bytes);
	}
	arena_free(&arena);
}

void stream_interrupt(struct library *library, struct segment *segment)
{
	if (segment->stream &&
	    dump_header(segment->stream, 0)->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING)
		stream_amend(library, segment, VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_STOPPED,
			     VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED);
}

static void process_attribute(Vernier__Process *process, struct identity *identity)
{
	process->pid = identity->pid;
	process->start_ns =
		clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + identity->start_ns;
	process->name = identity->name;
	process->step = identity->step;
}

/* Of what the process says about itself, only its rank and its world are left standing. */
static void snapshot_attribute(struct library *library, struct segment *segment,
			       Vernier__Snapshot *snapshot, Vernier__Job *job)
{
	struct library_settings *settings = &library->gatherer_settings;
	Vernier__Header *header = snapshot->header;

	job->cluster = settings->cluster;
	header->job = job;
	header->host = settings->host;
	header->boot_id = library->boot_id;
	header->checkpoint_interval_ns = settings->checkpoint_interval_ns;
	snapshot->processes[0]->uid = job->uid;
	if (segment->owner.verified)
		process_attribute(snapshot->processes[0], &segment->owner.identity);
	/* One file stays one stream, whatever it writes into its header. */
	if (segment->stream) {
		const Vernier__Header *before = dump_header(segment->stream, 0);

		header->stream_id = before->stream_id;
		header->sequence = max_u64(header->sequence, before->sequence + 1);
	}
}

static uint64_t snapshot_messages(const Vernier__Snapshot *snapshot)
{
	uint64_t messages = 0;

	for (size_t i = 0; i < snapshot->header->n_sources; i++)
		messages += snapshot->header->sources[i]->folded;
	return messages;
}

/* A launcher that has only opened a device, for one, is no part of the job's record. */
static bool snapshot_is_empty(const struct segment_copy *copy, const Vernier__Snapshot *snapshot)
{
	const struct segment_header *claimed = copy->data;

	return !(claimed->flags & SEGMENT_INITIALIZED) && !claimed->dropped &&
	       !snapshot->processes[0]->threads && !snapshot->n_queue_pairs &&
	       !snapshot->header->n_blind_spots &&
	       !header_has_gap(snapshot->header, VERNIER__GAP_CAUSE__GAP_CAUSE_SEGMENT_DAMAGED);
}

static void damage_count(struct library *library, struct segment *segment)
{
	library->damaged_count += !segment->damage_counted;
	segment->damage_counted = true;
}

static int snapshot_keep(struct library *library, struct segment *segment,
			 Vernier__Snapshot *snapshot, bool bounded)
{
	uint64_t messages = snapshot_messages(snapshot), bytes, growth;
	char *alias;
	Vernier__Job job = owner_job(&segment->owner, &alias);
	int status;

	/* Counts only ever rise, so the earlier reading was the sounder. */
	if (messages < segment->stream_messages)
		return -EBADMSG;
	snapshot_attribute(library, segment, snapshot, &job);
	bytes = vernier__snapshot__get_packed_size(snapshot);
	growth = bytes - min_u64(bytes, segment->stream_bytes);
	if (bounded && growth &&
	    (library->stream_bytes + growth > MAX_STREAM_BYTES ||
	     segment->user->stream_bytes + growth > MAX_USER_STREAM_BYTES))
		return -ENOSPC;
	status = stream_set(library, segment, snapshot, bytes);
	if (status)
		return status;
	segment->stream_messages = messages;
	segment->stream_marked = false;
	if (header_has_gap(snapshot->header, VERNIER__GAP_CAUSE__GAP_CAUSE_SEGMENT_DAMAGED))
		damage_count(library, segment);
	return 0;
}

static int copy_convert(struct library *library, struct segment *segment,
			const struct segment_copy *copy, bool bounded)
{
	struct arena arena = { .limit_bytes = ARENA_BASE_BYTES + ARENA_MAX_GROWTH * copy->bytes };
	Vernier__Snapshot *snapshot;
	int status = segment_snapshot(copy, segment->path, &arena, &snapshot, NULL);

	if (!status && (segment->stream || !snapshot_is_empty(copy, snapshot)))
		status = snapshot_keep(library, segment, snapshot, bounded);
	arena_free(&arena);
	return status;
}

/* A process of the job left nothing that can be read. The job must not pass for complete. */
static void stream_make_blank(struct library *library, struct segment *segment)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	struct segment_header header = {
		.magic = SEGMENT_MAGIC,
		.major = SEGMENT_MAJOR,
		.header_bytes = sizeof(header), /* and no used_bytes, which is the damage */
		.state = SEGMENT_RUNNING,
		.start_ns = now_ns,
		.dimensions = DIMENSION_ALL,
	};
	const struct segment_copy copy = { .data = &header,
					   .bytes = sizeof(header),
					   .inode = segment->key.inode,
					   .read_ns = now_ns };

	arc4random_buf(header.random, sizeof(header.random));
	copy_convert(library, segment, &copy, false);
}

static void reading_failed(struct library *library, struct segment *segment, bool ended)
{
	if (segment->stream && (ended || !segment->stream_marked)) {
		damage_count(library, segment);
		stream_amend(library, segment, VERNIER__GAP_CAUSE__GAP_CAUSE_SEGMENT_DAMAGED,
			     ended ? VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED :
				     VERNIER__STREAM_STATE__STREAM_STATE_RUNNING);
		segment->stream_marked = true;
	} else if (ended && segment->owner.verified) {
		stream_make_blank(library, segment);
	} else if (ended) {
		library->refused_count++;
	}
}

static bool copy_awaits_delivery(const struct segment_copy *copy)
{
	const struct segment_header *header = copy->data;

	return header->state != SEGMENT_DELIVERED && segment_output(copy);
}

void stream_update(struct library *library, struct segment *segment)
{
	struct segment_copy copy;
	int status = segment_copy_read_start(&copy, segment->fd,
					     library->gatherer_settings.max_segment_bytes,
					     segment->path, NULL);
	bool ended = !copy.writer_alive;

	copy.found_late = !segment->look_due_ns ||
			  clock_ns(CLOCK_MONOTONIC) > segment->look_due_ns + LATE_LOOK_NS;
	if (!status && ended)
		segment->undelivered = copy_awaits_delivery(&copy);
	if (!status && segment->wanted) {
		if (!segment_progress_read(&segment->progress, &copy))
			copy.progress = &segment->progress;
		status = copy_convert(library, segment, &copy, true);
	}
	/* What only this daemon lacks the memory or the version to read is not thrown away. */
	if (ended && (status == -ENOMEM || status == -ENOSPC || status == -EPROTONOSUPPORT))
		segment->undelivered = true;
	if (status && segment->wanted)
		reading_failed(library, segment, ended);
	if (ended)
		segment->ended_ns = clock_ns(CLOCK_MONOTONIC);
	segment_copy_free(&copy);
}
