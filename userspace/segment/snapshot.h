/* SPDX-License-Identifier: MIT */
/* A segment, which is never trusted, as one stream of a dump. */
#ifndef SEGMENT_SNAPSHOT_H
#define SEGMENT_SNAPSHOT_H

#include "core/dump.h"
#include "segment/format.h"

/* A segment's bytes, and what the kernel says of its file. */
struct segment_copy {
	void *data; /* aligned as by malloc() */
	size_t bytes;
	uint64_t inode;
	uint32_t uid;
	bool writer_alive;
	uint64_t read_ns; /* UTC */
	bool found_late; /* nobody was watching, so a killed writer may have been dead for long */
	const struct segment_progress *progress; /* of a reader that has been watching; or NULL */
};

/*
 * Copy with pread(), so that a file which shrinks gives no signal, but a copy that is cut
 * short. Without a header it gives -EBADMSG, and what the kernel says is filled in all the same.
 */
int segment_copy_read(struct segment_copy *copy, int fd, const char *name, struct error *error);
void segment_copy_free(struct segment_copy *copy);

/* The same, cut short after @max_bytes. */
int segment_copy_read_start(struct segment_copy *copy, int fd, size_t max_bytes, const char *name,
			    struct error *error);

/* Takes a shared lock for a moment, so @fd must not be the writer's own. */
bool segment_writer_alive(int fd);

/* 0; -EPROTONOSUPPORT for another major version; or -EBADMSG with what is wrong at @data. */
int segment_header_check(const void *data, size_t bytes, const char *name, struct error *error);

/*
 * Build the snapshot in @arena; it does not point into @copy, and dump_decode() accepts it.
 * Every reader of one segment gives it the same stream id, which no content can turn into
 * that of another file, and a later or final reading has a higher sequence. A damaged record
 * costs what depends on it and marks the stream incomplete; a damaged header gives -EBADMSG.
 * Memory is linear in the size, and time that of sorting. @name stands for the segment in messages.
 */
int segment_snapshot(const struct segment_copy *copy, const char *name, struct arena *arena,
		     Vernier__Snapshot **snapshot, struct error *error);

/* The directory that the process's dump is for, pointing into @copy; or NULL. */
const char *segment_output(const struct segment_copy *copy);

#endif
