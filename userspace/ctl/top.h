/* SPDX-License-Identifier: MIT */
/* The parts of "vernierctl top". */
#ifndef CTL_TOP_H
#define CTL_TOP_H

#include "analysis/rates.h"
#include "ctl/options.h"
#include "ctl/printer.h"

struct top_job {
	uint64_t key; /* a hash of what tells it from other jobs */
	const char *step; /* the selected one, or NULL */
	struct dump *dump;
	struct summary summary; /* of that dump, which has this job alone */
	struct rates rates;
	bool seen; /* in this reading */
};

struct top {
	const struct arguments *arguments;
	uint64_t interval_ns;
	uint64_t time_ns; /* UTC, of the last reading */
	VECTOR(struct top_job *) jobs; /* those with faults first, then the fastest */
	size_t unread; /* jobs past the bound */
};

/* top_jobs.c: the jobs that run, and those that have just ended. */
int top_read(struct top *top, struct error *error);
void top_free(struct top *top);

/* top_view.c. In text, the list has this many lines before that of its first job. */
#define TOP_HEADING_LINES 3
void top_print_jobs(struct printer *printer, const struct top *top);
int top_print_job(struct printer *printer, const struct top_job *job);

/* top_screen.c: until "q" or a signal. With @drilled it begins in the first job's view. */
int top_screen_run(struct top *top, bool drilled, struct error *error);

#endif
