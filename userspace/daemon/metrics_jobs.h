/* SPDX-License-Identifier: MIT */
/* The jobs' metrics. They are what "vernierctl job show" adds up, without ranks, peers or patterns. */
#ifndef DAEMON_METRICS_JOBS_H
#define DAEMON_METRICS_JOBS_H

#include "core/metrics.h"
#include "daemon/ledger.h"

typedef VECTOR(struct job_figures *) figures_list;

/* Make @list that of @rows, adding up anew only the jobs that changed. Returns 0 or -ENOMEM. */
int figures_update(figures_list *list, struct ledger *ledger, const ledger_rows *rows);
void figures_free(figures_list *list);

void metrics_write_jobs(struct metrics *metrics, const figures_list *list);

#endif
