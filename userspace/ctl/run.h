/* SPDX-License-Identifier: MIT */
/* "vernierctl run": run.c prepares and starts the command, and run_finish.c does the rest. */
#ifndef CTL_RUN_H
#define CTL_RUN_H

#include "core/config.h"
#include "ctl/collect_segments.h"
#include "ctl/printer.h"
#include "ctl/run_child.h"
#include "ctl/run_parts.h"
#include "identity/identity.h"

struct run {
	char *const *argv;
	struct identity self;
	bool inside; /* a launcher has started one of us for each rank */
	struct config config;
	char file[PATH_MAX]; /* as the user spelt it */
	struct parts parts;
	struct child child;
	struct gathering gathering;
};

/* While the command runs: save what killed processes have left, which also dates their deaths. */
void run_watch(void *run);

/* The command has ended. Nothing that goes wrong here changes the exit status. */
void run_finish(struct run *run, struct printer *printer);

#endif
