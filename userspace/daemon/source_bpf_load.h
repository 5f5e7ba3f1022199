/* SPDX-License-Identifier: MIT */
/* Loads some of the programs of bpf/verbs.bpf.c. A set of hooks has a bit for each row. */
#ifndef DAEMON_SOURCE_BPF_LOAD_H
#define DAEMON_SOURCE_BPF_LOAD_H

#include <vernier/bpf_verbs.h>

#include "daemon/bpf_support.h"
#include "daemon/source_bpf_sites.h"
#include "verbs.skel.h"

static inline bool hook_in(uint64_t set, size_t hook)
{
	return set >> hook & 1;
}

/*
 * Load the programs of the hooks in @set, fitted to the types of the modules that are
 * there now. They use the maps of @owner, or with NULL new ones. The caller destroys @result.
 */
int programs_load(const struct config *config, const struct verbs_bpf *owner, uint64_t set,
		  struct verbs_bpf **result, struct error *error);

/* The program on entry for @side 0; for 1 the one on return, or NULL. */
struct bpf_program *hook_program(const struct verbs_bpf *skeleton, size_t hook, size_t side);

#endif
