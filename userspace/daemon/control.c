// SPDX-License-Identifier: MIT
/*
 * There are two sockets, each with its own server: one for everyone, and one that
 * only administrators can open. Limits alone could not keep users out of their
 * way: a user can fill the listen queue, or send along a descriptor that takes
 * hours to close, which holds up whichever thread reads or drops the connection.
 */
#include "daemon/control.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/control_server.h"
#include "daemon/control_socket.h"

struct entrance {
	struct sockaddr_un address;
	int fd; /* -1 until it listens */
	struct control_server *server;
};

struct control {
	struct control_service service;
	int lock_fd;
	/* The administrators' is last, so that their stop is answered last. */
	struct entrance entrances[2];
};

static int control_claim(struct control *control, const char *socket_path, struct error *error)
{
	struct entrance *everyone = &control->entrances[0], *admin = &control->entrances[1];
	int status = protocol_address(socket_path, false, &everyone->address, error);

	if (!status)
		status = protocol_address(socket_path, true, &admin->address, error);
	if (!status)
		status = control->lock_fd = control_socket_lock(&everyone->address, error);
	/* Once clients find the socket that they were told of, the other is there too. */
	if (status >= 0)
		status = admin->fd = control_socket_listen(&admin->address, 0600, error);
	if (status >= 0)
		status = everyone->fd = control_socket_listen(&everyone->address, 0666, error);
	return status < 0 ? status : 0;
}

int control_open(const char *socket_path, const char *spool, struct control **result,
		 struct error *error)
{
	struct control *control = malloc(sizeof(*control));
	int status;

	if (!control)
		return error_no_memory(error);
	*control = (struct control){
		.service = { .spool = strdup(spool),
			     .timeouts = { 5 * NS_PER_SECOND, 60 * NS_PER_SECOND },
			     .calls = PTHREAD_RWLOCK_INITIALIZER },
		.lock_fd = -1,
		.entrances = { { .fd = -1 }, { .fd = -1 } },
	};
	status = control->service.spool ? control_claim(control, socket_path, error) :
					  error_no_memory(error);
	if (status)
		control_close(control);
	else
		*result = control;
	return status;
}

void control_set_timeouts(struct control *control, struct control_timeouts timeouts)
{
	control->service.timeouts = timeouts;
}

int control_start(struct control *control, const struct control_ops *ops, void *context,
		  struct error *error)
{
	int status = 0;

	/*
	 * Workers trim the heap. Under another allocator that is their first call into glibc's,
	 * whose start is not safe from two threads at once.
	 */
	malloc_trim(0);
	control->service.ops = ops;
	control->service.context = context;
	for (size_t i = 0; i < ARRAY_SIZE(control->entrances) && !status; i++)
		status = control_server_start(control->entrances[i].fd, &control->service,
					      &control->entrances[i].server, error);
	return status;
}

void control_fail_stop(struct control *control, const struct error *error)
{
	error_set(&control->service.stop_failure, 0, "vernierd has stopped, but %s", error->text);
}

void control_close(struct control *control)
{
	bool stuck = false;

	if (!control)
		return;
	control_service_close(&control->service);
	/* Before a stop is answered, so that a new daemon can then start at once. */
	for (size_t i = 0; i < ARRAY_SIZE(control->entrances); i++)
		if (control->entrances[i].fd >= 0)
			unlink(control->entrances[i].address.sun_path);
	if (control->lock_fd >= 0)
		close(control->lock_fd);
	for (size_t i = 0; i < ARRAY_SIZE(control->entrances); i++) {
		if (control->entrances[i].server)
			stuck |= !control_server_end(control->entrances[i].server);
		else if (control->entrances[i].fd >= 0)
			close(control->entrances[i].fd);
	}
	if (stuck)
		return;
	free(control->service.spool);
	free(control);
}
