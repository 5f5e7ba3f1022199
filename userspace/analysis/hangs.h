/* SPDX-License-Identifier: MIT */
/*
 * Whether ranks have stopped, and because of whom. Documentation/hangs.md gives the rules.
 *
 * A wait on several requests names the peers of those that are complete too, so an edge
 * says only that a rank may be held up by another. Hence the ends of all its paths decide:
 * one that leads to a rank at work clears it, and a deadlock is a cycle with no way out.
 */
#ifndef ANALYSIS_HANGS_H
#define ANALYSIS_HANGS_H

#include "analysis/ranges.h"
#include "analysis/waits.h"

#define HANGS_DEFAULT_STALLED_NS (10 * NS_PER_SECOND)

/* In rising order of concern. */
enum progress {
	PROGRESS_NOT_OBSERVED,
	PROGRESS_ENDED,
	PROGRESS_UNKNOWN, /* ranks run, and nothing says when they last moved */
	PROGRESS_QUIET, /* none has made a call of late, and none waits */
	PROGRESS_MOVING,
	PROGRESS_STALLED, /* some wait for ranks that may yet come */
	PROGRESS_HUNG, /* some wait for ranks that cannot */
};

/* Why a rank keeps others waiting; the surest first. */
enum hang_cause {
	CAUSE_NONE,
	CAUSE_DEADLOCK,
	CAUSE_DEAD,
	CAUSE_FINISHED,
	CAUSE_OUTSIDE,
	CAUSE_CYCLE, /* which a transfer or another thread may still break */
	CAUSE_IN_CALL, /* it waits for nobody known, or for a collective that all are in */
	CAUSE_NOT_RECORDED,
	CAUSE_COUNT
};

enum wait_verdict { WAIT_STUCK, WAIT_FOR_BUSY, WAIT_SHORT, WAIT_TO_FINISH };

/* The ranks of one world that have one cause. */
struct culprits {
	enum hang_cause cause;
	uint32_t job;
	name_id world;
	rank_ranges ranks;
	VECTOR(const char *) hosts; /* sorted */
	uint64_t age_ns; /* the longest; 0 where unknown */
	uint32_t cycle_count;
	VECTOR(uint32_t) cycle; /* the ranks along one of those */
};

struct hangs {
	uint64_t stalled_ns;
	enum progress progress;
	bool running; /* or else all is as the ranks were when they ended */
	uint64_t stuck_count;
	uint64_t stuck_age_ns; /* the longest */
	uint8_t *verdicts; /* enum wait_verdict, by position in waits.waiters */
	VECTOR(struct culprits) culprits;
};

/* @waits is finished. Returns 0 or -ENOMEM; free @hangs either way. */
int hangs_diagnose(struct hangs *hangs, const struct waits *waits);
void hangs_free(struct hangs *hangs);

/* Ranks of one world that are in the same call. */
struct wait_row {
	enum wait_verdict verdict;
	uint32_t job;
	name_id world;
	name_id call;
	communicator_id communicator; /* 0 also where they differ */
	rank_ranges ranks;
	rank_ranges awaited;
	name_id awaited_world; /* where some of those are of another */
	bool any_source;
	bool awaits_unknown; /* it waits for more than "awaited" */
	bool age_known;
	uint64_t age_ns; /* the longest */
};

typedef VECTOR(struct wait_row) wait_rows;

/*
 * The calls of the selected ranks, the stuck first. Ranks share a row if they wait for the same
 * ones or, where that makes more than @top rows, in any case. Returns 0 or -ENOMEM.
 */
int wait_rows_build(wait_rows *rows, const struct waits *waits, const struct hangs *hangs,
		    size_t top);
void wait_rows_free(wait_rows *rows);

#endif
