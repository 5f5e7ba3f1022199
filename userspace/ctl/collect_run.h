/* SPDX-License-Identifier: MIT */
/* Finishing what a "run" has left. */
#ifndef CTL_COLLECT_RUN_H
#define CTL_COLLECT_RUN_H

#include "ctl/run_roll.h"

/* All zero at first. Its roll is the caller's to free, also after a failure. */
struct collected_run {
	char file[PATH_MAX]; /* that was written; empty where there is nothing to write yet */
	size_t processes;
	struct roll roll;
	bool kept; /* the directory stays, as more may come */
};

/*
 * Write the run's file from its directory, and remove that once nothing more can come.
 * @named: the user says that the run is over. Many hosts may do this at once: all but one get
 * -EBUSY, and that one takes in what they have brought.
 */
int collect_run(const struct parts *parts, bool named, struct collected_run *result,
		struct error *error);

#endif
