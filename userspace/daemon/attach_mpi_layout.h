/* SPDX-License-Identifier: MIT */
/*
 * Calibration: where this build of the library keeps sizes and ranks. Neither MPI publishes
 * that, so it is found in the predefined objects, whose contents are known.
 */
#ifndef DAEMON_ATTACH_MPI_LAYOUT_H
#define DAEMON_ATTACH_MPI_LAYOUT_H

#include "daemon/attach_mpi_library.h"

#define memory_read attach_memory_read
#include <vernier/attach_mpi_objects.h>

/* Fill @layout with what can be found now. Until MPI is initialised its world_size stays 0. */
void mpi_layout_calibrate(struct mpi_layout *layout, const struct mpi_library *library, int memory);

/* The size of the class @name if Open MPI's object at @address is of it or derives from it; or 0. */
uint64_t open_mpi_class_size(int memory, uint64_t address, const char *name);

#endif
