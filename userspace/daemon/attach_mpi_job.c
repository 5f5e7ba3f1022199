// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_job.h"

#include "daemon/jobs.h"

static struct mpi_rank *rank_find(struct monitor *monitor, uint32_t serial, struct job **job)
{
	vector_for_each(entry, &monitor->jobs) {
		*job = *entry;
		for (size_t i = 0; (*job)->mpi && i < (*job)->mpi->ranks.count; i++)
			if ((*job)->mpi->ranks.items[i].serial == serial)
				return &(*job)->mpi->ranks.items[i];
	}
	return NULL;
}

void job_mpi_begin(struct monitor *monitor, uint32_t serial, const struct vernier_event *owner)
{
	struct vernier_event event = *owner;
	struct mpi_rank rank = { .serial = serial };
	struct job *job;

	event.time_ns = monitor->now_ns;
	job = jobs_assign(monitor, &event, &rank.process);
	if (job && !job->mpi) {
		job->mpi = calloc(1, sizeof(*job->mpi));
		if (job->mpi)
			job->mpi->series = MAP_OF(struct mpi_series);
	}
	if (!job || !job->mpi)
		return;
	vector_for_each(known, &job->mpi->ranks) {
		if (known->serial || known->process != rank.process)
			continue;
		mpi_report_free(known->report);
		*known = rank;
		return;
	}
	vector_push(&job->mpi->ranks, rank);
}

void job_mpi_report(struct monitor *monitor, uint32_t serial, struct mpi_report *report)
{
	struct job *job;
	struct mpi_rank *rank = rank_find(monitor, serial, &job);

	if (!rank) {
		mpi_report_free(report);
		return;
	}
	if (report->since_ns && (!rank->report || rank->report->since_ns != report->since_ns)) {
		job->mpi->probed = true;
		job_add_gap(job, VERNIER__GAP_CAUSE__GAP_CAUSE_LATE_START, 0,
			    monitor_utc(monitor, report->since_ns));
	}
	/* The library knows better than the environment. */
	if (report->world_size && rank->process) {
		struct job_process *process = &job->processes.items[rank->process - 1];

		process->rank_known = true;
		process->rank = (uint32_t)report->world_rank;
		process->world_size = (uint32_t)report->world_size;
	}
	mpi_report_free(rank->report);
	rank->report = report;
}

static struct mpi_series_key key_of(const struct job *job, const struct mpi_rank *rank,
				    const struct mpi_record *record, Vernier__Op op)
{
	unsigned int dimensions = job->profile.dimensions;
	struct mpi_series_key key = {
		.process = dimensions & DIMENSION_PROCESS ? rank->process : 0,
		.peer = dimensions & DIMENSION_PEER && record->peer >= 0 ? record->peer :
									   MPI_PEER_NOBODY,
		.op = dimensions & DIMENSION_OP ? op : VERNIER__OP__OP_ANY,
	};

	if (key.op == VERNIER__OP__OP_COLLECTIVE) {
		key.call = record->call;
		if (record->on_world && rank->report)
			key.world_size = (uint32_t)rank->report->world_size;
	}
	return key;
}

static bool series_add(struct job *job, struct mpi_series_key key, uint64_t bytes)
{
	struct map *map = &job->mpi->series;
	struct mpi_series *series = map_find(map, &key);

	if (!series && map->count >= job->profile.limit && key.peer >= 0) {
		key.peer = MPI_SERIES_OTHER;
		job->profile.overflow_messages++;
	}
	if (!series)
		series = map_insert(map, &key, NULL);
	return series && histogram_add(&series->sizes,
				       buckets_find(&job->profile.size_buckets, bytes), 1, bytes);
}

#define count_both(job, counts, member) ((job)->mpi->counts.member++, (counts)->member++)

static void message_fold(struct monitor *monitor, struct job *job, const struct mpi_rank *rank,
			 const struct mpi_record *record, struct mpi_counts *counts)
{
	bool is_send = mpi_function(record->call)->call.action == ACTION_SEND;
	Vernier__Op op = is_send ? VERNIER__OP__OP_SEND : VERNIER__OP__OP_COLLECTIVE;
	uint64_t utc_ns = monitor_utc(monitor, record->time_ns);

	if (!job->wanted || !(job->ops & 1U << op) || record->bytes < job->min_size_bytes ||
	    record->bytes > job->max_size_bytes) {
		job->filtered_messages++;
		counts->filtered++;
	} else if (series_add(job, key_of(job, rank, record, op), record->bytes)) {
		count_both(job, counts, folded);
		job->mpi->unknown_peers += is_send && record->peer < 0;
		timeline_add(&job->mpi->messages, utc_ns, 1);
		timeline_add(&job->mpi->bytes, utc_ns, record->bytes);
	} else {
		count_both(job, counts, untracked);
	}
}

void job_mpi_record(struct monitor *monitor, const struct mpi_record *record,
		    struct mpi_counts *counts)
{
	struct job *job;
	struct mpi_rank *rank = rank_find(monitor, record->serial, &job);

	if (!rank || !mpi_function(record->call)) {
		counts->untracked += record->kind != MPI_RECORD_FINALIZE;
		return;
	}
	job->mpi->probed = true;
	rank->last_call_ns = max_u64(rank->last_call_ns, record->time_ns);
	if (record->kind == MPI_RECORD_MESSAGE)
		message_fold(monitor, job, rank, record, counts);
	else if (record->kind == MPI_RECORD_UNKNOWN_SIZE)
		count_both(job, counts, unknown_size);
	else if (record->kind == MPI_RECORD_UNKNOWN_REQUEST)
		count_both(job, counts, unknown_request);
	else
		rank->finalizing = true;
}

void job_mpi_losses(struct monitor *monitor, uint32_t serial, uint64_t lost)
{
	struct job *job;
	struct mpi_rank *rank = rank_find(monitor, serial, &job);

	if (!rank || lost <= rank->lost)
		return;
	job->mpi->lost += lost - rank->lost;
	rank->lost = lost;
}

void job_mpi_end(struct monitor *monitor, uint32_t serial, bool process_ended)
{
	struct job *job;
	struct mpi_rank *rank = rank_find(monitor, serial, &job);

	if (!rank)
		return;
	rank->serial = 0;
	/* Nobody looks any more, so nothing may seem to stand still. */
	if (rank->report) {
		vector_free(&rank->report->waits);
		rank->report->progress_ns = 0;
	}
	if (!process_ended && job->mpi->probed)
		job_add_gap(job, VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_STOPPED,
			    monitor_utc(monitor, monitor->now_ns), 0);
}

void job_mpi_free(struct job_mpi *mpi)
{
	if (!mpi)
		return;
	vector_for_each(rank, &mpi->ranks)
		mpi_report_free(rank->report);
	map_for_each(struct mpi_series, series, &mpi->series)
		histogram_free(&series->sizes);
	vector_free(&mpi->ranks);
	map_free(&mpi->series);
	free(mpi);
}
