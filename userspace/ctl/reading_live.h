/* SPDX-License-Identifier: MIT */
/* Where no daemon runs: the segments of this node's running processes, read as a dump. */
#ifndef CTL_READING_LIVE_H
#define CTL_READING_LIVE_H

#include "core/spool.h"

/*
 * Add the caller's processes, or as root everybody's, of the jobs that match @query and still
 * have one alive. Nothing is changed or removed. While all stand still, or one does in a call,
 * watch until that has lasted for @patience_ns. No match is no error.
 */
int reading_live(const struct spool_query *query, uint64_t patience_ns, struct dump *dump,
		 struct error *error);

#endif
