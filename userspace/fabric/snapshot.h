/* SPDX-License-Identifier: MIT */
/* A fabric as it was at one time, stored whole in one file. snapshot.proto has the format. */
#ifndef FABRIC_SNAPSHOT_H
#define FABRIC_SNAPSHOT_H

#include <limits.h>

#include "fabric/fabric.h"

#define SNAPSHOT_VERSION 1
#define SNAPSHOT_SUFFIX ".fabric"
#define SNAPSHOT_NEWEST UINT64_MAX

/*
 * Fill in the empty @fabric from the file @path, or from the snapshot of that directory that
 * was in force at @at_ns: the last one taken until then. -ENOENT where there is none.
 */
int snapshot_load(const char *path, uint64_t at_ns, struct fabric *fabric, struct error *error);

/* Add a file to @directory, which is made if need be. It appears whole or not at all. */
int snapshot_save(const struct fabric *fabric, const char *directory, char path[PATH_MAX],
		  struct error *error);

/* Whether @path is a regular file that begins as a snapshot does. */
bool snapshot_is_at(const char *path);

/* @name stands for @fd in messages. */
int snapshot_read(int fd, const char *name, struct fabric *fabric, struct error *error);
int snapshot_read_time(int fd, const char *name, uint64_t *time_ns, struct error *error);
int snapshot_write(const struct fabric *fabric, int fd, const char *name, struct error *error);

#endif
