/* SPDX-License-Identifier: MIT */
/* The control socket's place in the file system, which only one daemon may hold. */
#ifndef DAEMON_CONTROL_SOCKET_H
#define DAEMON_CONTROL_SOCKET_H

#include "core/protocol.h"

struct control_socket {
	struct sockaddr_un address;
	int fd; /* listening, and not blocking */
	int lock_fd; /* PATH.lock, which the kernel unlocks however the daemon ends */
};

/* As control_open(). Nothing is left to release after a failure. */
int control_socket_claim(struct control_socket *listener, const char *path, struct error *error);
void control_socket_release(struct control_socket *listener);

#endif
