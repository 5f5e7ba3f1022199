/* SPDX-License-Identifier: MIT */
/*
 * What the threads of the watched process share: its segment, its settings, and the records
 * that messages refer to. These functions take a lock and may allocate, so they are not for
 * each message. All keep errno, and do nothing where the process is not being recorded.
 */
#ifndef PRELOAD_PROCESS_H
#define PRELOAD_PROCESS_H

#include "core/config.h"
#include "segment/format.h"

#define EXPORT __attribute__((visibility("default")))

/* Whether the library is to be inert: by VERNIER_DISABLE, or as a second copy. Starts nothing. */
bool process_disabled(void);

/*
 * Make the segment, the first time. Returns false if the process is not recorded: it is
 * disabled, there was no room, or it was forked from one that is. Such a child has no segment
 * mapped, so a front end touches records only after recorder_ready() gave it a recorder.
 */
bool process_start(void);

/* Valid once process_start() has succeeded. */
const struct config *process_config(void);
extern struct segment_header *process_segment;

/* Say that @layer is watched, and name its calls for SEGMENT_CALL(). Once for each layer. */
void process_watch_layer(Vernier__Layer layer, const char *const *calls, size_t count);

/* MPI or OpenSHMEM has started, or has ended in order. */
void process_set_rank(uint32_t rank, uint32_t world_size);
void process_set_finalized(void);

/* Copy @record, whose head is filled in here, into the segment. Returns a reference, or 0. */
uint32_t process_add(enum segment_type type, const void *record, size_t bytes);

/* The same, unless an equal record was added this way before. */
uint32_t process_intern(enum segment_type type, const void *record, size_t bytes);

void process_add_text(enum segment_text_kind kind, const char *text);

/* Put into the dump, once, that some traffic of @layer is not seen. */
void process_add_blind_spot(Vernier__Layer layer, Vernier__BlindSpotKind kind, const char *detail);

/* The record of a reference that is not 0. */
static inline void *process_record(uint32_t reference)
{
	return (char *)process_segment + reference;
}

/* Count what nothing could be recorded of. */
void process_drop(uint64_t messages);

/* Stop or resume recording in every thread. */
void process_pause(bool paused);

/* One line on standard error; with process_warn_once(), one for each place that calls it. */
void process_warn(const char *format, ...) PRINTF_LIKE(1, 2);

#define process_warn_once(...)                                              \
	do {                                                                \
		static bool _warned;                                        \
		if (!__atomic_load_n(&_warned, __ATOMIC_RELAXED) &&         \
		    !__atomic_exchange_n(&_warned, true, __ATOMIC_RELAXED)) \
			process_warn(__VA_ARGS__);                          \
	} while (0)

#endif
