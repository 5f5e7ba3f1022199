/* SPDX-License-Identifier: MIT */
/* An output directory: each process leaves a dump of its own there. */
#ifndef SEGMENT_OUTPUT_H
#define SEGMENT_OUTPUT_H

#include "core/attribute.h"
#include "core/spool_name.h"

/*
 * Where an output directory has this one in it, each rank keeps an empty file HOST.PID there
 * until its dump is written. So it is known on which hosts dumps are still to be collected.
 */
#define OUTPUT_PENDING "pending"

/* Fill @path, of PATH_MAX bytes. Inline, as the library links nothing that writes dumps. */
static inline void output_marker_path(char *path, const char *directory, const char *host,
				      uint32_t pid)
{
	attribute_path(path, "%s/" OUTPUT_PENDING "/%s.%u", directory, spool_name_escape(host).text,
		       pid);
}

/* Write HOST.PID.STREAM and the suffix. Whoever does so twice leaves one file. */
int output_write(const char *directory, const Vernier__Snapshot *snapshot, struct error *error);

/* Whether that file is there. */
bool output_has(const char *directory, const Vernier__Snapshot *snapshot);

#endif
