/* SPDX-License-Identifier: MIT */
/*
 * HTTP requests to many daemons at once, each over a connection that stays open. libcurl is
 * loaded only here: with all that it links, it would slow the start of every other command.
 */
#ifndef CTL_FETCH_H
#define CTL_FETCH_H

#include "core/secret.h"
#include "core/wire.h"

#define FETCH_TIMEOUT_MS 3000
#define FETCH_MAX_ANSWER_BYTES (1 << 20)

struct fetch_result {
	size_t target;
	const char *failure; /* NULL where "answer" came with status 200; both last for the call */
	struct wire answer;
	uint64_t asked_ns; /* CLOCK_MONOTONIC */
	uint64_t heard_ns;
};

/* Returns 0, or a negative errno that ends the wait. */
typedef int fetch_taker(void *context, const struct fetch_result *result);

struct fetch;

/* For targets numbered below @count. Raises the limit on open files to fit, or fails. */
int fetch_open(size_t count, const struct secret *token, fetch_taker *take, void *context,
	       struct fetch **opened, struct error *error);
void fetch_close(struct fetch *fetch);

bool fetch_is_busy(const struct fetch *fetch, size_t target);

/* Begin to POST a copy of @body for a target that is not busy. Returns 0 or -ENOMEM. */
int fetch_post(struct fetch *fetch, size_t target, const char *url, struct wire body);

/* Take results until none is awaited, or @deadline_ns. Returns 0, -ENOMEM or the taker's error. */
int fetch_wait(struct fetch *fetch, uint64_t deadline_ns);

#endif
