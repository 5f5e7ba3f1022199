/* SPDX-License-Identifier: MIT */
/* How commands spell the enumerations of a dump. */
#ifndef ANALYSIS_WORDS_H
#define ANALYSIS_WORDS_H

#include "core/util.h"
#include "core/vernier.pb-c.h"

#define LAYER_COUNT (VERNIER__LAYER__LAYER_SHMEM + 1)
#define OP_COUNT (VERNIER__OP__OP_COLLECTIVE + 1)
#define SOURCE_COUNT (VERNIER__SOURCE__SOURCE_IMPORT + 1)
#define GAP_CAUSE_COUNT (VERNIER__GAP_CAUSE__GAP_CAUSE_PROCESS_KILLED + 1)

/* The first of each is NULL. */
extern const char *const layer_words[LAYER_COUNT];
extern const char *const op_words[OP_COUNT];
extern const char *const source_words[SOURCE_COUNT];

/* @value, or 0 for one from a later release, which the first @count do not include. */
static inline unsigned int enum_known(int value, unsigned int count)
{
	return (unsigned int)value < count ? (unsigned int)value : 0;
}

/* "running", "ended", "interrupted" or "unknown". */
const char *state_word(Vernier__StreamState state);

/* These give NULL for a number that they do not know. */
const char *completion_status_words(uint32_t status);
const char *async_event_words(uint32_t event);

#endif
