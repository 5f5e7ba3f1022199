/* SPDX-License-Identifier: MIT */
/*
 * A dump from a traffic matrix in CSV: src, dst, messages, bytes, and optionally src_host and
 * dst_host. Ends are all ranks, or all names of hosts or ports, which get ranks in their order.
 * A matrix has no sizes, so each row becomes MPI sends of its mean size. Totals are exact.
 */
#ifndef ANALYSIS_IMPORT_H
#define ANALYSIS_IMPORT_H

#include "core/dump.h"
#include "core/lines.h"

struct import_options {
	const char *job;
	const char *hosts; /* a host list that the ranks fill in equal blocks, or NULL */
};

/* Add one stream to @dump. The same matrix and options give the same stream. */
int import_matrix(struct dump *dump, struct lines *lines, const struct import_options *options,
		  struct error *error);

#endif
