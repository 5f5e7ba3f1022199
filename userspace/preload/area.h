/* SPDX-License-Identifier: MIT */
/* The process's segment as memory: making the file, growing it, and appending records. */
#ifndef PRELOAD_AREA_H
#define PRELOAD_AREA_H

#include "segment/snapshot.h"

/* One writer's place in the segment. All zero has no area yet. */
struct area {
	struct segment_area *head;
};

/*
 * Map a new segment that begins with @header and may grow to @max_bytes. Where no file can be
 * made it lives in memory alone, and @error says why. Returns NULL without even that.
 */
struct segment_header *area_create_segment(const struct segment_header *header, size_t max_bytes,
					   bool *watched, struct error *error);

/* Where the segment is, or "" if it has no file. */
const char *area_segment_path(void);

/* Copy the segment as it is now. Returns 0 or -ENOMEM; the caller frees the data. */
int area_copy_segment(struct segment_copy *copy);

/* Whether what is left of the segment should be kept for counts that must stay exact. */
bool area_segment_tight(void);

/*
 * Append a record of @bytes that begins with the @given bytes of @record, less its head, and is
 * zero after them. Returns a reference, or 0 where the segment is full. Locks only to get a
 * new area.
 */
uint32_t area_append(struct area *area, enum segment_type type, const void *record, size_t given,
		     size_t bytes);

#define area_add(area, type, record) \
	area_append(area, type, record, sizeof(*(record)), sizeof(*(record)))

#endif
