/* SPDX-License-Identifier: MIT */
/* The loaded programs and maps of bpf/attach_mpi.bpf.c, which all attached processes share. */
#ifndef DAEMON_ATTACH_MPI_OBJECT_H
#define DAEMON_ATTACH_MPI_OBJECT_H

#include "daemon/attach_mpi_calls.h"
#include "daemon/bpf_support.h"

/* Nothing here changes while it is loaded, so any thread may use it. */
struct mpi_object {
	struct attach_mpi_bpf *skeleton; /* NULL if it could not be loaded */
	struct error failure;
	int on_entry; /* programs */
	int on_return;
	int lister;
};

/* Its records go into @ring. A failure is kept, since verbs calls can be probed all the same. */
void mpi_object_load(struct mpi_object *object, const struct bpf_map *ring);
void mpi_object_unload(struct mpi_object *object);

/* The probes of @serial report from when it is admitted until it is dismissed. */
int mpi_object_admit(const struct mpi_object *object, uint32_t serial);
void mpi_object_dismiss(const struct mpi_object *object, uint32_t serial);

/* How many records the probes of @serial have lost. Leaves @lost alone if it is not admitted. */
void mpi_object_losses(const struct mpi_object *object, uint32_t serial, uint64_t *lost);

/* Tell the probes about a process. Entries may change only while it has no probe. */
int mpi_object_set_entries(const struct mpi_object *object, uint32_t serial,
			   const struct mpi_entries *entries);
int mpi_object_set_layout(const struct mpi_object *object, const struct mpi_layout *layout);
void mpi_object_forget(const struct mpi_object *object, uint32_t serial);

/* Adds to @counts what all probes made and lost. Returns how many of those were unreadable. */
uint64_t mpi_object_count(const struct mpi_object *object, struct source_counts *counts);

#endif
