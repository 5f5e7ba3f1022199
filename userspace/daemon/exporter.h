/* SPDX-License-Identifier: MIT */
/*
 * /metrics and /verdicts, on a server and a thread of their own.
 *
 *   ledger.c         which jobs have series, and until when
 *   metrics_jobs.c   their figures
 *   metrics_node.c   the ports', and the daemon's own
 *
 * A scrape holds the daemon's lock as "vernierctl job show" does. However often scrapes come,
 * the jobs are read twice a second at most, and for a twentieth of the time.
 */
#ifndef DAEMON_EXPORTER_H
#define DAEMON_EXPORTER_H

#include "daemon/daemon.h"

/* Sets daemon->exporter, also where it fails; but not with [metrics] off. */
int exporter_open(struct daemon *daemon, struct error *error);

/* Stop answering. Not with the daemon's lock. */
void exporter_stop(struct exporter *exporter);

/* After that, once the last dumps are written. */
void exporter_close(struct exporter *exporter);

/* Add "metrics" to the daemon's @status. @exporter may be NULL. */
void exporter_describe(const struct exporter *exporter, struct json_object *status);

bool exporter_settings_equal(const struct config_metrics *a, const struct config_metrics *b);

#endif
