/* SPDX-License-Identifier: MIT */
/* MPI's start and end, by MPI_Init() or by sessions. */
#ifndef PRELOAD_MPI_LIFE_H
#define PRELOAD_MPI_LIFE_H

#include "preload/mpi_library.h"

/* Whether calls are to be recorded. Notices an MPI that was started unseen, as by OpenSHMEM. */
bool mpi_life_running(void);

/* Have MPI write the group of all ranks into @group, for the caller to free. */
bool mpi_world_group(mpi_handle *group);

/* Say that an MPI which has started is not recorded: mpi_library, or a @second one. */
void mpi_life_unrecognised(bool second);

#endif
