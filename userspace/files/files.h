/* SPDX-License-Identifier: MIT */
/*
 * libvernier-files.so: what libvernier needs other libraries for. It is loaded from beside
 * libvernier.so, to read a configuration if there is one, and to write the dump at exit.
 */
#ifndef FILES_FILES_H
#define FILES_FILES_H

#include "core/config.h"
#include "segment/snapshot.h"

#define FILES_LIBRARY "libvernier-files.so"
#define FILES_SYMBOL "vernier_files"

struct files_ops {
	const char *version; /* VERNIER_VERSION: both libraries must be of one build */
	int (*read_config)(struct config *config, const char *path, struct error *error);
	/* Write the dump of @copy, as of a job on @cluster, into segment_output(). */
	int (*deliver)(const struct segment_copy *copy, const char *cluster, struct error *error);
};

#endif
