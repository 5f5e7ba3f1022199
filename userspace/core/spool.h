/* SPDX-License-Identifier: MIT */
/*
 * The spool: a directory of dumps, one file for each stream.
 *
 *   SPOOL/JOB/HOST.STREAM.checkpoint.vernier   while the job runs
 *   SPOOL/JOB/HOST.STREAM.vernier              afterwards
 *
 * The library has a stream for each process. Those of one job share files, as bundles,
 * whose names have an id of their own in the place of STREAM.
 *
 * Names are escaped, so no job id leads outside the spool. Readers trust headers,
 * not names: any directory of dumps can be searched as a spool.
 *
 * Others can search the directories but not list them. Root gives each file to its job's
 * user, who finds it through a link in SPOOL/.users/UID. No other link is followed.
 */
#ifndef CORE_SPOOL_H
#define CORE_SPOOL_H

#include "core/dump.h"

/* All zero matches every stream. */
struct spool_query {
	const char *job; /* an id or alias, with or without ".STEP" */
	uint64_t since_ns; /* streams that overlap since_ns to until_ns; a running one has no end */
	uint64_t until_ns;
	bool no_alias; /* @job is an id, so no other job's file need be opened */
	bool own_only; /* only the jobs of @uid */
	uint32_t uid;
};

bool spool_query_matches(const struct spool_query *query, const Vernier__Header *header);

/*
 * Write the one stream of @dump under the name that its state calls for; a final
 * dump then removes its checkpoint. On failure every earlier file is as it was.
 */
int spool_store(const char *spool, const struct dump *dump, struct error *error);

struct spool_bundle {
	uint8_t id[DUMP_STREAM_ID_SIZE];
	bool final;
};

/* The name under which spool_store() keeps the stream of @header. */
struct spool_bundle spool_bundle_of(const Vernier__Header *header);

/* As spool_store(), for any number of the library's streams, all of one job and host. */
int spool_store_bundle(const char *spool, const struct dump *dump,
		       const struct spool_bundle *bundle, struct error *error);

/*
 * Merge the matching streams into @dump. @flags are dump_read()'s. Files of
 * other users that the caller may not read are passed over. Where SPOOL/JOB holds
 * the job asked for, files that the spool named for other jobs are not opened.
 * A query that names no job allows @dump unequal edges. A spool may be empty, but
 * a missing one gives -ENOENT.
 */
int spool_read(const char *spool, const struct spool_query *query, unsigned int flags,
	       struct dump *dump, struct error *error);

/*
 * Close the checkpoints that a dead daemon left for @host: each becomes a final
 * dump, INTERRUPTED, with a RECORDER_DIED gap from its time to @now_ns. Temporary
 * files of @host are removed. Goes on after a failure and returns the first, or
 * else how many it closed. Makes the spool if it is missing.
 */
int spool_recover(const char *spool, const char *host, uint64_t now_ns, struct error *error);

#endif
