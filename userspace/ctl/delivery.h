/* SPDX-License-Identifier: MIT */
/*
 * Merging each node's part of a job into one file on a shared file system.
 *
 *   DIRECTORY/NAME.parts/    a node puts its part here
 *   DIRECTORY/NAME.lock/     whoever makes this merges the parts, and then looks for more
 *   DIRECTORY/NAME.vernier   the result
 *
 * Nobody waits for the lock. A part goes only once the result has it.
 */
#ifndef CTL_DELIVERY_H
#define CTL_DELIVERY_H

#include "core/dump.h"

/* The caller must not run for longer: an older lock is taken for that of a dead node. */
#define DELIVERY_MAX_SECONDS 600

/* With the caller's rights. Makes @directory if need be. */
int delivery_add(const char *directory, const char *name, const struct dump *part,
		 struct error *error);

#endif
