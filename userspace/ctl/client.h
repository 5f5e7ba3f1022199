/* SPDX-License-Identifier: MIT */
/*
 * vernierctl's end of the control socket.
 *
 * A NULL @socket_path means client_socket_path(NULL). Every call gives
 * -ECONNREFUSED where no daemon runs and -ETIMEDOUT where it does not answer. The
 * daemon must be root's, the caller's, or that of the owner of the socket's directory.
 */
#ifndef CTL_CLIENT_H
#define CTL_CLIENT_H

#include <json-c/json.h>

#include "core/spool.h"

/* @option if it is not NULL, else $VERNIER_SOCKET, else the default. */
const char *client_socket_path(const char *option);

/*
 * Merge the matching streams, live and spooled, into @into. A job that is just
 * ending is not missed. A user gets only their own jobs, and no match is no error.
 * @dump_flags are dump_read()'s: with DUMP_SALVAGE, see dump_damage() afterwards.
 */
int client_read_jobs(const char *socket_path, const struct spool_query *query,
		     unsigned int dump_flags, struct dump *into, struct error *error);

/* The caller puts *@result. */
int client_status(const char *socket_path, struct json_object **result, struct error *error);

int client_attach(const char *socket_path, uint32_t pid, struct error *error);
int client_detach(const char *socket_path, uint32_t pid, struct error *error);
int client_reload(const char *socket_path, struct error *error);
int client_follow_switch(const char *socket_path, struct error *error);

/* Returns once the daemon has written its dumps and exited. */
int client_stop(const char *socket_path, struct error *error);

#endif
