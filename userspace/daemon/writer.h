/* SPDX-License-Identifier: MIT */
/*
 * The thread that stores dumps, so that a slow or full spool never stalls folding.
 * A dump that cannot be stored is kept, and tried again. Thread-safe.
 */
#ifndef DAEMON_WRITER_H
#define DAEMON_WRITER_H

#include <json-c/json.h>

#include "core/spool.h"
#include "core/spool_prune.h"

struct writer;

/* First closes the checkpoints that a dead daemon left for @host. */
int writer_open(const char *spool, const char *host, struct writer **opened, struct error *error);

/* Prune to these from now on: at once, each hour, and when much has been stored. */
void writer_set_limits(struct writer *writer, struct spool_limits limits);

/* Show @tap each dump that is submitted, on the submitter's thread. Before any is; two at most. */
void writer_add_tap(struct writer *writer, void (*tap)(void *context, const struct dump *dump),
		    void *context);

/* Try once more to store what waits. Returns how many dumps are lost with the writer. */
size_t writer_close(struct writer *writer);

/* Take over @dump, of one stream. It replaces a waiting one of that stream. */
void writer_submit(struct writer *writer, struct dump *dump);

/* Whether there is room for a bundle of the user's. */
bool writer_takes_bundle(struct writer *writer, uint32_t uid);

/* Take over @dump, unless this returns false. writer_read() leaves bundles to whoever gave them. */
bool writer_submit_bundle(struct writer *writer, struct dump *dump,
			  const struct spool_bundle *name);

/* Whether a bundle still waits. Before writer_close(), one that does not is in the spool. */
bool writer_holds(struct writer *writer, const struct spool_bundle *name);

/* Count and log a dump of @job that could not even be made. */
void writer_note_loss(struct writer *writer, const char *job, const struct error *error);

/* Merge the matching dumps that are not in the spool yet into @dump. */
int writer_read(struct writer *writer, const struct spool_query *query, struct dump *dump,
		struct error *error);

/* {"path", "pending", "failed_writes", "lost_dumps", "expired_dumps", "displaced_dumps", "error"}, or NULL. It names no job. */
struct json_object *writer_status(struct writer *writer);

#endif
