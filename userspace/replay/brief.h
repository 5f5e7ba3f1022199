/* SPDX-License-Identifier: MIT */
/* From the command line to a plan, and what to tell the user of it. Rank 0 alone does this. */
#ifndef REPLAY_BRIEF_H
#define REPLAY_BRIEF_H

#include "replay/options.h"
#include "replay/plan.h"
#include "replay/result.h"

/* The plan of a replay on @ranks ranks, described in @result. Free @plan even after a failure. */
int brief_replay(struct plan *plan, const struct options *options, uint32_t ranks,
		 struct json_object *result, struct error *error);

/* A collective that a dump's program built by hand. */
struct handiwork {
	uint64_t calls;
	uint64_t root;
};

/* The same for --collective: the dump's messages, without any collective that it also called. */
int brief_contest(struct plan *plan, struct handiwork *handiwork, const struct options *options,
		  uint32_t ranks, struct json_object *result, struct error *error);

#endif
