/* SPDX-License-Identifier: MIT */
/* What the recorder, but no front end, asks of the process. */
#ifndef PRELOAD_PROCESS_PRIVATE_H
#define PRELOAD_PROCESS_PRIVATE_H

#include "preload/process.h"

#define PROCESS_MAX_PAUSES 16

/* Whether process_start() has succeeded in this very process. */
bool process_recording(void);

/* The process has communicated, so its segment is worth a dump. */
void process_keep(void);

/* The segment has a header and nothing else yet: add what the settings and surroundings say. */
void process_describe(bool watched);

/* A reference for segment_pattern.size_buckets, or 0. */
uint32_t process_add_buckets(const struct buckets *buckets);

#endif
