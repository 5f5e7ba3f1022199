/* SPDX-License-Identifier: MIT */
/* Giving up the capabilities that the configuration has no use for. */
#ifndef DAEMON_PRIVILEGES_H
#define DAEMON_PRIVILEGES_H

#include "core/config.h"

/* A bit for each capability. */
uint64_t privileges_needed(const struct config *config);

/* For good, and before any thread starts: each has a set of its own. */
int privileges_keep(uint64_t kept, struct error *error);

#endif
