/* SPDX-License-Identifier: MIT */
/* Another tool's measurements: CSV with src, dst, sent, failed, and perhaps latency_ns and job. */
#ifndef ANALYSIS_EVIDENCE_FILE_H
#define ANALYSIS_EVIDENCE_FILE_H

#include "core/lines.h"
#include "fabric/evidence.h"

/* Add each row. One from a port to itself is passed over; a file with no other is an error. */
int evidence_read(struct evidence *evidence, struct lines *lines, struct error *error);

#endif
