/* SPDX-License-Identifier: MIT */
/* What the watched process takes from its surroundings, and hands back to them at its end. */
#ifndef PRELOAD_LAUNCH_H
#define PRELOAD_LAUNCH_H

#include "core/config.h"
#include "segment/snapshot.h"

/* The defaults, then the configuration file, then VERNIER_LEVEL. A bad one warns, and is left out. */
void launch_read_config(struct config *config);

/* Fill @launch, which is zero. Returns whether the launcher named a rank. */
bool launch_describe(struct segment_launch *launch);

/*
 * MPI or OpenSHMEM has started with @world_size ranks, and @launch is still as described.
 * A process that turns out to be alone gets a world of its own. The output directory learns
 * that a dump is due.
 */
void launch_settle_world(struct segment_launch *launch, uint32_t world_size);

/*
 * Add the output directory and the labels with process_add_text(). Where a daemon @watched
 * the segment, there is an output directory only if the user named one.
 */
void launch_add_texts(bool watched);

/*
 * The process is exiting, and @copy is its own mapping. Write its dump if it has an output
 * directory, or warn. Returns whether it was written.
 */
bool launch_deliver(const struct segment_copy *copy);

#endif
