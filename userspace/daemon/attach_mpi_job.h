/* SPDX-License-Identifier: MIT */
/* What attaching has seen of a job's MPI calls: a part of its record, and of its snapshots. */
#ifndef DAEMON_ATTACH_MPI_JOB_H
#define DAEMON_ATTACH_MPI_JOB_H

#include "daemon/attach_mpi_watch.h"
#include "daemon/job.h"

/* The fate of records on the whole node. The probes count their own losses. */
struct mpi_counts {
	uint64_t folded;
	uint64_t filtered;
	uint64_t unknown_size;
	uint64_t unknown_request;
	uint64_t untracked; /* no job, or no memory */
};

/* One process of a job, through all its attachments. */
struct mpi_rank {
	uint32_t serial; /* 0 while it is not attached */
	uint32_t process; /* a reference */
	struct mpi_report *report; /* the latest, or NULL */
	uint64_t last_call_ns;
	uint64_t lost; /* by the probes of this attachment */
	bool finalizing;
};

struct mpi_series {
	struct mpi_series_key {
		uint32_t process;
		int32_t peer; /* a world rank, MPI_SERIES_OTHER, or else none */
		uint32_t world_size; /* of a collective of the world */
		uint16_t call; /* of a collective */
		uint16_t op;
	} key;
	struct histogram sizes;
};

#define MPI_SERIES_OTHER MPI_RANK_LIMIT

struct job_mpi {
	VECTOR(struct mpi_rank) ranks;
	struct map series;
	struct timeline messages;
	struct timeline bytes;
	bool probed;
	struct mpi_counts counts;
	uint64_t lost;
	uint64_t unknown_peers; /* sends that are folded without one */
};

/* Have the job of @owner, begun if need be, take what comes under @serial. */
void job_mpi_begin(struct monitor *monitor, uint32_t serial, const struct vernier_event *owner);

/* These pass over a @serial that no job has. The first takes @report over. */
void job_mpi_report(struct monitor *monitor, uint32_t serial, struct mpi_report *report);
void job_mpi_record(struct monitor *monitor, const struct mpi_record *record,
		    struct mpi_counts *counts);
void job_mpi_losses(struct monitor *monitor, uint32_t serial, uint64_t lost);
void job_mpi_end(struct monitor *monitor, uint32_t serial, bool process_ended);

void job_mpi_free(struct job_mpi *mpi);

/* Add to a @snapshot of @job that is otherwise complete, or has only its header. */
void job_mpi_encode(const struct monitor *monitor, const struct job *job,
		    Vernier__Snapshot *snapshot, bool header_only, struct arena *arena);

#endif
