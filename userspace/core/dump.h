/* SPDX-License-Identifier: MIT */
/*
 * A dump in memory: the newest snapshot of each stream.
 *
 * Merging is the union of streams, so it is associative and commutative and
 * counts nothing twice. Snapshots stay encoded, which keeps fields from later
 * releases and lets a reader decode one at a time. No function locks,
 * and numbering the streams sorts them: even a const dump is for one thread at a time.
 *
 * Strings in headers and snapshots have been through text_repair(). An enum may hold
 * a value from a later release.
 */
#ifndef CORE_DUMP_H
#define CORE_DUMP_H

#include <stdbool.h>

#include "core/arena.h"
#include "core/error.h"
#include "core/vernier.pb-c.h"

#define DUMP_STREAM_ID_SIZE 16
#define DUMP_SUFFIX ".vernier"
/* The world of a communicator's members that their recorder could not place. */
#define STRANGERS "unknown"

struct dump;

enum dump_flags {
	/* Keep the whole frames of a damaged file, and note the damage, instead of failing. */
	DUMP_SALVAGE = 1 << 0,
	/* Keep headers alone. Such a dump is for listing, and dump_write() refuses it. */
	DUMP_HEADERS_ONLY = 1 << 1,
	/* For a path that somebody else controls: refuse all but a file that opens at once. */
	DUMP_PLAIN_FILE = 1 << 2,
};

/* An empty dump, or NULL. */
struct dump *dump_new(void);
void dump_free(struct dump *dump);

/* Let @dump take in streams with unequal edges: for lists of jobs, which are never summed. */
void dump_allow_unequal_edges(struct dump *dump);

/* Encode a copy of @snapshot, whatever its edges, unless a newer one of its stream is there. */
int dump_add(struct dump *dump, const Vernier__Snapshot *snapshot, struct error *error);

/* Merge stream @index of @from, or all of them, into @dump. Unequal explicit edges are refused. */
int dump_merge_stream(struct dump *dump, const struct dump *from, size_t index,
		      struct error *error);
int dump_merge(struct dump *dump, const struct dump *from, struct error *error);

/*
 * Merge in a file, "-" for standard input, or every dump in and below a directory.
 * Damage gives -EBADMSG and a message with the file and the byte offset; a newer
 * major version, -EPROTONOSUPPORT; a directory without dumps, -ENOENT. After a
 * failure @dump holds the whole dumps that came before it.
 */
int dump_read(struct dump *dump, const char *path, unsigned int flags, struct error *error);

/* The same from @fd, up to its end. @name stands for it in messages. */
int dump_read_fd(struct dump *dump, int fd, const char *name, unsigned int flags,
		 struct error *error);

/*
 * Replace @path, or leave it untouched: temporary name, mode 0600, sync, rename.
 * A device, a pipe and "-" for standard output are written to as they are.
 */
int dump_write(const struct dump *dump, const char *path, struct error *error);
int dump_write_fd(const struct dump *dump, int fd, const char *name, struct error *error);

/* The same, but it refuses all that is not a plain file, and so never waits for a reader. */
int dump_replace(const struct dump *dump, const char *path, struct error *error);

/* Streams are numbered from 0, in an order that depends only on their ids. */
size_t dump_stream_count(const struct dump *dump);

/* About the memory that its streams take. */
size_t dump_size(const struct dump *dump);

/* Valid until @dump changes. Its job is never NULL. */
const Vernier__Header *dump_header(const struct dump *dump, size_t index);

/* False where the stream was salvaged and lacks some of its parts. */
bool dump_stream_whole(const struct dump *dump, size_t index);

/*
 * Decode stream @index into @arena, and check it: every reference is within its
 * table, histograms are well formed, and a GID has 16 bytes or none.
 */
int dump_decode(const struct dump *dump, size_t index, struct arena *arena,
		Vernier__Snapshot **snapshot, struct error *error);

/*
 * The same, and much faster, for who and where alone: ports, processes without their calls,
 * and queue pairs with their peers. Its header is dump_header()'s.
 */
int dump_decode_outline(const struct dump *dump, size_t index, struct arena *arena,
			Vernier__Snapshot **snapshot, struct error *error);

/* What DUMP_SALVAGE passed over, one message for each damaged file. */
size_t dump_damage_count(const struct dump *dump);
const char *dump_damage(const struct dump *dump, size_t index);

#endif
