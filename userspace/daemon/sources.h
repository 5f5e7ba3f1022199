/* SPDX-License-Identifier: MIT */
/* Which sources run: the configuration's choice, as far as the node allows. */
#ifndef DAEMON_SOURCES_H
#define DAEMON_SOURCES_H

#include "daemon/monitor.h"

/* Why a source that is not open is not. */
struct source_absence {
	const char *state; /* "off", "standby" or "unavailable" */
	struct error reason;
};

/*
 * Open each source that @config wants and that is not open yet. @config outlives them.
 * Tries all, and fails if one that is set to "on" does not work.
 */
int sources_open(struct monitor *monitor, const struct config *config,
		 struct source_absence absences[FEED_COUNT], struct error *error);

void sources_close(struct monitor *monitor);

/* Whether sources that were opened with one configuration would do for the other. */
bool sources_settings_equal(const struct config *a, const struct config *b);

const char *source_name(enum feed_id id);

#endif
