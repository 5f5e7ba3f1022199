/* SPDX-License-Identifier: MIT */
/* Which of a segment's records a struct vernier_query means. Private to query.c. */
#ifndef PRELOAD_QUERY_SELECT_H
#define PRELOAD_QUERY_SELECT_H

#include "preload/process.h"
#include "preload/query.h"

struct selection {
	struct vernier_query query; /* checked, in this library's size, and with a real layer */
	enum segment_histogram histogram;
	bool of_profiles;
	bool by_peer; /* the answer tells peers apart, or is about one */
	bool partial; /* something that may belong to the answer was not recorded */
};

/* Returns 0 or a vernier_error. The process must be recorded. */
int selection_init(struct selection *selection, const struct vernier_query *query, bool by_peer);

/* Whether the cells of the flow or profile @owner belong to the answer. May set "partial". */
bool selection_takes(struct selection *selection, const struct segment_record *owner);

/* Set "partial" if @thread had no room for messages that may belong to the answer. */
void selection_note_thread(struct selection *selection, const struct segment_thread *thread);

/* The same if the settings of the pattern @reference leave out what the answer needs. */
void selection_note_pattern(struct selection *selection, uint32_t reference);

/* The same if @text is a blind spot that bears on the answer. */
void selection_note_text(struct selection *selection, const struct segment_text *text);

#endif
