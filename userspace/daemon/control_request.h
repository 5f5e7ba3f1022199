/* SPDX-License-Identifier: MIT */
/* One request on the control socket: who may make it, and its answer. */
#ifndef DAEMON_CONTROL_REQUEST_H
#define DAEMON_CONTROL_REQUEST_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "core/protocol.h"
#include "daemon/control.h"

#define CONTROL_STOPPING "vernierd is stopping"

struct control_service {
	const struct control_ops *ops;
	void *context;
	char *spool;
	struct control_timeouts timeouts;
	pthread_rwlock_t calls; /* held for reading around every call of the ops */
	atomic_bool closed;
	struct error stop_failure; /* or empty */
};

struct control_request {
	int fd;
	struct ucred peer;
	bool privileged; /* root, or the daemon's own user */
	struct protocol_request message;
};

/* Wait for the calls of the ops that are under way. There will be no more. */
void control_service_close(struct control_service *service);

/* Judge the first @size bytes of the message: their form, and once whole, the caller's right. */
int control_request_admit(const struct control_request *request, size_t size, struct error *error);

/*
 * Carry out an admitted request other than a stop, and send the answer. Waits for
 * the client until its socket is shut down; the caller has blocked SIGPIPE.
 * Returns the nanoseconds spent in the daemon's ops.
 */
uint64_t control_request_serve(const struct control_request *request,
			       struct control_service *service);

/* Pass on an admitted stop, without answering it. */
void control_request_stop(const struct control_request *request, struct control_service *service);

/* Send an answer that is no more than a sentence. Never waits. */
void control_request_conclude(const struct control_request *request, int status, uint32_t flags,
			      const char *text);

#endif
