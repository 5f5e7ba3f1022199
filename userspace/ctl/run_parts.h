/* SPDX-License-Identifier: MIT */
/*
 * FILE.TOKEN.parts: the output directory of one run, which becomes FILE in the end. It lies on
 * a shared file system, whose locks may not reach other hosts, so all agreement is by making
 * names, which is atomic everywhere.
 *
 *   *.vernier   each process's dump. They stay until no more can come
 *   pending/    see segment/output.h
 *   arrivals/   where each rank has a "run" of its own: those that have ended
 *   owner       a link to HOST.PID of the one "run" around the launcher, until it ends
 *   lock        the same, of whoever is merging
 */
#ifndef CTL_RUN_PARTS_H
#define CTL_RUN_PARTS_H

#include <limits.h>

#include "core/dump.h"
#include "core/walk.h"

#define PARTS_SUFFIX ".parts"
#define PARTS_OWNER "owner"
#define PARTS_LOCK "lock"

struct parts {
	char directory[PATH_MAX];
	char file[PATH_MAX];
};

/* Both paths become absolute. */
int parts_name(struct parts *parts, const char *file, uint32_t token, struct error *error);

/* Whether @directory is named as a run's. */
bool parts_recognise(struct parts *parts, const char *directory);

/* Make the directory, unless another rank has. @shared: each rank has its own "run". */
int parts_create(const struct parts *parts, bool shared, struct error *error);
bool parts_shared(const struct parts *parts);

/*
 * Say that @rank of @size has ended. True for exactly one, the last, once all have called it.
 * Nobody waits, and all ranks together take fewer than 3 * @size file operations.
 */
bool parts_arrive(const struct parts *parts, uint32_t rank, uint32_t size);

/* True for the first caller alone. */
bool parts_first_to_tell(const struct parts *parts);

/*
 * Make the link @name stand for the caller; -EBUSY if it stands for a process that lives, or
 * that is on another host and so may.
 */
int parts_claim(const struct parts *parts, const char *name);
void parts_disclaim(const struct parts *parts, const char *name);
bool parts_claimed(const struct parts *parts, const char *name);

/* What is in the directory at one time. All zero is empty. */
struct parts_listing {
	walk_names pending;
	walk_names names;
	size_t dump_count;
};

/* A rank that ends meanwhile is among the pending, or has its dump among the names, or both. */
int parts_list(const struct parts *parts, struct parts_listing *listing, struct error *error);
void parts_listing_free(struct parts_listing *listing);

/* How many processes are pending or have a dump. */
size_t parts_listing_processes(const struct parts_listing *listing);

/* Add the listed dumps to @dump. Damage is noted there. */
int parts_read(const struct parts *parts, const struct parts_listing *listing, struct dump *dump,
	       struct error *error);

/* Remove what is listed, and the directory unless more has come. */
void parts_remove(const struct parts *parts, const struct parts_listing *listing);

#endif
