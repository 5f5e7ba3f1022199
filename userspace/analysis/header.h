/* SPDX-License-Identifier: MIT */
/* What a stream's header says of its recorder. */
#ifndef ANALYSIS_HEADER_H
#define ANALYSIS_HEADER_H

#include <stdbool.h>

#include "core/vernier.pb-c.h"

/* Whether the stream is one process's own, from libvernier, and not a daemon's for a host. */
bool header_is_library(const Vernier__Header *header);

bool header_is_import(const Vernier__Header *header);

/* 1 << each layer that one of its sources watched. */
unsigned int header_layers(const Vernier__Header *header);

/* Whether traffic of @layer is known to have gone past the recorder. */
bool header_is_blind(const Vernier__Header *header, Vernier__Layer layer);

/* Its last gap of @cause, or NULL. */
const Vernier__Gap *header_gap(const Vernier__Header *header, Vernier__GapCause cause);

bool header_omits(const Vernier__Header *header, const char *dimension);

/* For @index up to and including n_other_calls; NULL where a thread is in none. */
static inline const Vernier__CallInProgress *process_call(const Vernier__Process *message,
							  size_t index)
{
	return index ? message->other_calls[index - 1] : message->call;
}

/* Whether one of its threads is in MPI_Abort() or the like. */
bool process_is_aborting(const Vernier__Process *message);

#endif
