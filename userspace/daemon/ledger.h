/* SPDX-License-Identifier: MIT */
/*
 * The jobs that have metrics: each with the newest snapshot of its streams, those that have left
 * for the spool too, so that its totals never fall. Bounded in jobs and bytes. Thread-safe.
 */
#ifndef DAEMON_LEDGER_H
#define DAEMON_LEDGER_H

#include "core/dump.h"
#include "core/vector.h"

#define LEDGER_SCRAPES_AFTER_END 3
#define LEDGER_MAX_BYTES (64 << 20)
#define LEDGER_MAX_JOB_BYTES (16 << 20)

struct ledger_row {
	uint64_t key; /* of the job's id and user */
	uint64_t version; /* changes with its streams */
	bool running;
};

typedef VECTOR(struct ledger_row) ledger_rows;

struct ledger;

/* NULL without memory. */
struct ledger *ledger_open(size_t max_jobs, uint64_t linger_ns);
void ledger_close(struct ledger *ledger);

/* Keep the streams of @dump. It never waits for more than a copy. */
void ledger_note(struct ledger *ledger, const struct dump *dump, uint64_t now_ns);

/*
 * Count a scrape, for which the jobs with a running stream among @headers run. One that has ended
 * goes after LEDGER_SCRAPES_AFTER_END and the linger; unscraped, after ten times that or ten
 * minutes. Lists those that remain, and returns 0 or -ENOMEM.
 */
int ledger_scrape(struct ledger *ledger, const struct dump *headers, uint64_t now_ns,
		  ledger_rows *rows);

/* A job's streams, to be freed; NULL where it has gone, or without memory. */
struct dump *ledger_copy(struct ledger *ledger, uint64_t key);

/* How often a job was left out, or pushed out before a scrape had its last figures. */
uint64_t ledger_omissions(struct ledger *ledger);

#endif
