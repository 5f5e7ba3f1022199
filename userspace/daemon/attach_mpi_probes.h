/* SPDX-License-Identifier: MIT */
/*
 * The uprobes on one process's MPI functions. Removing an event waits for grace periods of the
 * kernel's, under a lock of the whole node, so two hundred events for each rank would take
 * minutes. Through tracefs one event can hold them all.
 *
 * The breakpoints go with the daemon's files, as other probes' do. The definitions in tracefs
 * outlast a daemon that is killed, and do nothing until the next one removes them.
 */
#ifndef DAEMON_ATTACH_MPI_PROBES_H
#define DAEMON_ATTACH_MPI_PROBES_H

#include "daemon/attach_mpi_library.h"
#include "daemon/attach_mpi_object.h"
#include "daemon/attach_probes.h"

/* All zero is empty. */
struct mpi_probes {
	struct mpi_event {
		char name[48]; /* "GROUP/EVENT" once it is defined */
		bool linked;
		int link;
	} on_entry, on_return;
};

/* Probe @library, whose file is open, in the process of @target. Remove them also on failure. */
int mpi_probes_place(struct mpi_probes *probes, const struct mpi_object *object,
		     const struct attach_probes *target, const struct mpi_library *library,
		     struct error *error);
void mpi_probes_remove(struct mpi_probes *probes);

/* Remove the definitions of daemons that are gone. */
void mpi_probes_sweep(void);

#endif
