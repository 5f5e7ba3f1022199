/* SPDX-License-Identifier: MIT */
/*
 * The control socket. It is served away from the daemon's loop, so that neither
 * a client nor the spool can stall folding. Root may do everything; any other
 * user, known by SO_PEERCRED, gets the status and their own jobs. Clients
 * read the spool themselves, with their own rights.
 */
#ifndef DAEMON_CONTROL_H
#define DAEMON_CONTROL_H

#include <json-c/json.h>

#include "core/spool.h"

/* What the daemon does for a permitted request. Called on any thread; these lock for themselves. */
struct control_ops {
	/* A new object, or NULL. It names no job and no user. */
	struct json_object *(*status)(void *context);
	/* Add the matching jobs that are not in the spool yet. @flags: DUMP_HEADERS_ONLY or 0. */
	int (*live_jobs)(void *context, const struct spool_query *query, unsigned int flags,
			 struct dump *dump, struct error *error);
	int (*attach)(void *context, uint32_t pid, struct error *error);
	int (*detach)(void *context, uint32_t pid, struct error *error);
	int (*reload)(void *context, struct error *error);
	int (*follow_switch)(void *context, struct error *error);
	/* Returns at once. The daemon writes its dumps, calls control_close() and exits. */
	void (*stop)(void *context);
};

struct control;

/*
 * Claim @socket_path, making its directory. -EADDRINUSE means that a daemon is
 * running there; a dead one's socket is replaced. Starts no thread.
 */
int control_open(const char *socket_path, const char *spool, struct control **result,
		 struct error *error);

struct control_timeouts {
	uint64_t request_ns; /* from connecting to the request's last byte [5 s] */
	uint64_t answer_ns; /* from the start of the work to the answer's last byte [60 s] */
};

/* Replace the defaults, before control_start(). */
void control_set_timeouts(struct control *control, struct control_timeouts timeouts);

/* Begin to answer. Clients that connected earlier have waited. */
int control_start(struct control *control, const struct control_ops *ops, void *context,
		  struct error *error);

/* Before control_close(): answer those who asked for the stop with @error, not with success. */
void control_fail_stop(struct control *control, const struct error *error);

/* Finish the calls to the ops that are under way, and remove the socket. */
void control_close(struct control *control);

#endif
