/* SPDX-License-Identifier: MIT */
/* The control socket's place in the file system. Both give -EADDRINUSE where a daemon holds it. */
#ifndef DAEMON_CONTROL_SOCKET_H
#define DAEMON_CONTROL_SOCKET_H

#include <sys/types.h>

#include "core/protocol.h"

/* Make the directory, and lock PATH.lock until the returned descriptor is closed. */
int control_socket_lock(const struct sockaddr_un *address, struct error *error);

/* With the lock held, replace a dead socket. Returns a descriptor that does not block. */
int control_socket_listen(const struct sockaddr_un *address, mode_t mode, struct error *error);

#endif
