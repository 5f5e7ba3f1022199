/* SPDX-License-Identifier: MIT */
/* How the spool names its directories and files. Private to the spool. */
#ifndef CORE_SPOOL_NAME_H
#define CORE_SPOOL_NAME_H

#include <limits.h>

#include "core/dump.h"

#define SPOOL_CHECKPOINT_SUFFIX ".checkpoint" DUMP_SUFFIX

struct spool_name {
	char text[NAME_MAX + 1];
};

/* Any text as one harmless file name. */
struct spool_name spool_name_escape(const char *text);

/* HOST.STREAM and @suffix. */
struct spool_name spool_name_file(const Vernier__Header *header, const char *suffix);

/* What follows HOST.STREAM in @name, or NULL. @host is escaped; NULL stands for any. */
const char *spool_name_suffix(const char *name, const char *host);

#endif
