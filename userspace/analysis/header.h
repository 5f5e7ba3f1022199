/* SPDX-License-Identifier: MIT */
/* What a stream's header says of its recorder. */
#ifndef ANALYSIS_HEADER_H
#define ANALYSIS_HEADER_H

#include <stdbool.h>

#include "core/vernier.pb-c.h"

/* Whether the stream is one process's own, from libvernier, and not a daemon's for a host. */
bool header_is_library(const Vernier__Header *header);

/* 1 << each layer that one of its sources watched. */
unsigned int header_layers(const Vernier__Header *header);

/* Whether traffic of @layer is known to have gone past the recorder. */
bool header_is_blind(const Vernier__Header *header, Vernier__Layer layer);

/* Its last gap of @cause, or NULL. */
const Vernier__Gap *header_gap(const Vernier__Header *header, Vernier__GapCause cause);

bool header_omits(const Vernier__Header *header, const char *dimension);

#endif
