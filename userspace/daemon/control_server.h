/* SPDX-License-Identifier: MIT */
/*
 * Serving one listening socket. A thread accepts connections, reads requests and
 * keeps the deadlines. Each whole request then gets a thread for as long as its
 * answer takes. Connections and threads are bounded, in all and for each user.
 */
#ifndef DAEMON_CONTROL_SERVER_H
#define DAEMON_CONTROL_SERVER_H

#include "daemon/control_request.h"

struct control_server;

/* On success the server owns @listener_fd. @service outlives it. */
int control_server_start(int listener_fd, struct control_service *service,
			 struct control_server **result, struct error *error);

/*
 * Hang up on every client, answer those that asked for a stop, and free @server.
 * Returns false if it is stuck: it is then left behind, and still needs its service.
 */
bool control_server_end(struct control_server *server);

#endif
