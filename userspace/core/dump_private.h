/* SPDX-License-Identifier: MIT */
/* What the dump's reader, its writer and the spool share beyond dump.h. */
#ifndef CORE_DUMP_PRIVATE_H
#define CORE_DUMP_PRIVATE_H

#include <sys/types.h>

#include "core/frame.h"
#include "core/stream.h"

struct stream_id {
	uint8_t bytes[DUMP_STREAM_ID_SIZE];
};

const struct stream *dump_stream(const struct dump *dump, size_t index);

/* For one input after another: setting a reader up costs more than reading a small file. */
struct frame_reader *dump_frame_reader(struct dump *dump);

/* Keep @stream, read from the file @origin or NULL, if it is the newest. It is left empty. */
int dump_take(struct dump *dump, struct stream *stream, const char *origin, struct error *error);

/* Returns -EINVAL if the edges of @header differ from those of the streams in @dump. */
int dump_check_edges(const struct dump *dump, const Vernier__Header *header, struct error *error);

/* Whether a stream has been cut down to its header. */
bool dump_headers_only(const struct dump *dump);
void dump_set_headers_only(struct dump *dump);

int dump_note_damage(struct dump *dump, const char *message, struct error *error);

struct dump_selection {
	struct dump *dump;
	unsigned int flags;
	/* Streams that it turns down are not inflated. NULL takes all. */
	bool (*wanted)(void *context, const Vernier__Header *header);
	void *context;
};

/*
 * Read one of the files of a directory into a struct dump_selection: a walk's visit().
 * Under DUMP_SALVAGE, even a file with nothing to salvage is only noted.
 */
int dump_read_member(void *selection, int fd, const char *path, struct error *error);

#define DUMP_OWNER_CALLER ((uid_t)-1)

struct dump_place {
	int directory;
	const char *name;
	const char *path; /* for messages */
	uid_t owner; /* who gets the file, if the file system allows */
};

/* As dump_write(), but follows no link. */
int dump_write_at(const struct dump *dump, const struct dump_place *place, struct error *error);

/* That writes to "." NAME "." RANDOM and this, with NAME cut to a length that fits. */
#define DUMP_TEMPORARY_SUFFIX ".tmp"

#endif
