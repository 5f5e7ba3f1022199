/* SPDX-License-Identifier: MIT */
/* Keeping one host's part of a spool within its limits. Checkpoints always stay. */
#ifndef CORE_SPOOL_PRUNE_H
#define CORE_SPOOL_PRUNE_H

#include "core/error.h"

/* UINT64_MAX is no limit. */
struct spool_limits {
	uint64_t bytes; /* on disk */
	uint64_t age_ns;
};

struct spool_pruning {
	uint64_t kept_bytes;
	uint64_t expired_files;
	uint64_t displaced_files; /* for the size */
};

/*
 * Remove @host's dumps that are too old. Past the size, then remove whole jobs down to nine
 * tenths of it: each time the oldest of the user who has the most, since a user can enlarge
 * their own files. A spool that does not exist is empty.
 */
int spool_prune(const char *spool, const char *host, struct spool_limits limits, uint64_t now_ns,
		struct spool_pruning *result, struct error *error);

#endif
