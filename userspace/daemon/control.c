// SPDX-License-Identifier: MIT
/*
 * One thread accepts connections, reads requests and keeps the deadlines, and
 * waits for nothing but poll(). Each whole request then gets a thread for as long
 * as its answer takes. Administrators and other users have separate lanes, with
 * their own connections and threads, so users cannot crowd an administrator out.
 */
#include "daemon/control.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/vector.h"
#include "daemon/control_request.h"
#include "daemon/control_socket.h"
#include "daemon/log.h"

#define LANE_CONNECTIONS 32
#define LANE_WORKERS 4
#define USER_CONNECTIONS 8 /* of one uid in the users' lane, which also gets one worker only */
#define ACCEPT_BATCH 64
#define ACCEPT_RETRY_NS (100 * NS_PER_MS)
#define COMPLAINT_INTERVAL_NS (10 * NS_PER_SECOND)
/* Ops hold up folding, so after a user's request the lane rests this many times as long. */
#define REST_FACTOR 4
#define NEVER UINT64_MAX

enum connection_state {
	CONNECTION_FREE,
	CONNECTION_READING,
	CONNECTION_QUEUED,
	CONNECTION_SERVING, /* its worker owns the request */
	CONNECTION_STOPPING, /* answered by control_close() */
};

struct connection {
	struct control *control;
	enum connection_state state;
	struct control_request request;
	size_t received_bytes;
	uint64_t accepted_ns;
	uint64_t deadline_ns;
	pthread_t worker;
	uint64_t spent_ns;
	atomic_bool served;
};

/* The administrators' lane comes first. */
#define CONNECTIONS (2 * (size_t)LANE_CONNECTIONS)

struct control {
	struct control_socket listener;
	struct control_service service;
	struct control_timeouts timeouts;
	int wake_fd;
	pthread_t thread;
	bool started;
	atomic_bool closing;
	uint64_t accept_after_ns;
	uint64_t serve_users_after_ns;
	uint64_t complain_after_ns;
	struct connection connections[CONNECTIONS];
};

/* Every connection, and those of one lane, in the shape that vector_for_each() walks. */
struct connection_span {
	struct connection *items;
	size_t count;
};

#define all_of(control) (&(struct connection_span){ (control)->connections, CONNECTIONS })
#define lane_of(control, privileged)                                               \
	(&(struct connection_span){ (control)->connections +                       \
					    ((privileged) ? 0 : LANE_CONNECTIONS), \
				    LANE_CONNECTIONS })

static void connection_close(struct connection *connection)
{
	close(connection->request.fd);
	connection->state = CONNECTION_FREE;
}

static void connection_refuse(struct connection *connection, int status, const char *text)
{
	control_request_conclude(&connection->request, status, 0, text);
	connection_close(connection);
}

static void connection_turn_away(struct connection *connection)
{
	control_request_conclude(&connection->request, -EBUSY, PROTOCOL_BUSY,
				 "vernierd has too many requests; try again");
	connection_close(connection);
}

static struct connection *older(struct connection *a, struct connection *b)
{
	return a && a->accepted_ns <= b->accepted_ns ? a : b;
}

/* Where there is no room, the connection that has been silent for longest gives way. */
static struct connection *connection_find_room(struct control *control,
					       const struct control_request *request)
{
	struct connection *room = NULL, *silent = NULL, *own_silent = NULL;
	unsigned int own = 0;

	vector_for_each(each, lane_of(control, request->privileged)) {
		bool same_user = each->request.peer.uid == request->peer.uid;

		if (each->state == CONNECTION_FREE) {
			room = each;
			continue;
		}
		own += same_user;
		if (each->state == CONNECTION_READING) {
			silent = older(silent, each);
			own_silent = same_user ? older(own_silent, each) : own_silent;
		}
	}
	if (!request->privileged && own >= USER_CONNECTIONS)
		room = own_silent;
	else if (!room)
		room = silent;
	if (room && room->state != CONNECTION_FREE)
		connection_turn_away(room);
	return room;
}

/* Any user can provoke this, so it must not be able to flood the log. */
static void complain(struct control *control, const struct control_request *request,
		     uint64_t now_ns)
{
	if (now_ns < control->complain_after_ns)
		return;
	control->complain_after_ns = now_ns + COMPLAINT_INTERVAL_NS;
	log_warning("refused \"%s\" to uid %u (pid %d)",
		    protocol_command_name(request->message.command), request->peer.uid,
		    request->peer.pid);
}

/* A stop needs no worker, so it gets through even when every one of them hangs. */
static void connection_stop(struct connection *connection)
{
	const struct control_service *service = &connection->control->service;

	log_info("stop asked by uid %u (pid %d)", connection->request.peer.uid,
		 connection->request.peer.pid);
	connection->state = CONNECTION_STOPPING;
	connection->deadline_ns = NEVER;
	service->ops->stop(service->context);
}

static void connection_read(struct connection *connection, uint64_t now_ns)
{
	struct control_request *request = &connection->request;
	ssize_t size = recv(request->fd, (char *)&request->message + connection->received_bytes,
			    sizeof(request->message) - connection->received_bytes, MSG_DONTWAIT);
	struct error error;
	int status;

	if (size <= 0) {
		if (!size || errno != EAGAIN)
			connection_close(connection);
		return;
	}
	connection->received_bytes += (size_t)size;
	status = control_request_admit(request, connection->received_bytes, &error);
	if (status == -EPERM)
		complain(connection->control, request, now_ns);
	if (status) {
		connection_refuse(connection, status, error.text);
	} else if (connection->received_bytes < sizeof(request->message)) {
		return;
	} else if (request->message.command == PROTOCOL_STOP) {
		connection_stop(connection);
	} else {
		connection->state = CONNECTION_QUEUED;
		connection->deadline_ns = NEVER;
	}
}

static void connection_open(struct control *control, int fd, uint64_t now_ns)
{
	struct connection fresh = {
		.control = control,
		.state = CONNECTION_READING,
		.request.fd = fd,
		.accepted_ns = now_ns,
		.deadline_ns = now_ns + control->timeouts.request_ns,
	};
	struct ucred *peer = &fresh.request.peer;
	socklen_t size = sizeof(*peer);
	struct connection *room;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size)) {
		close(fd);
		return;
	}
	fresh.request.privileged = peer->uid == 0 || peer->uid == geteuid();
	room = connection_find_room(control, &fresh.request);
	if (!room) {
		connection_turn_away(&fresh);
		return;
	}
	*room = fresh;
	connection_read(room, now_ns);
}

static void connections_accept(struct control *control)
{
	for (int i = 0; i < ACCEPT_BATCH; i++) {
		int fd = accept4(control->listener.fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0) {
			/* Out of descriptors, the listener stays readable: do not spin on it. */
			if (errno != EAGAIN && errno != ECONNABORTED)
				control->accept_after_ns =
					clock_ns(CLOCK_MONOTONIC) + ACCEPT_RETRY_NS;
			return;
		}
		connection_open(control, fd, clock_ns(CLOCK_MONOTONIC));
	}
}

static void *worker_run(void *argument)
{
	struct connection *connection = argument;

	connection->spent_ns =
		control_request_serve(&connection->request, &connection->control->service);
	atomic_store(&connection->served, true);
	eventfd_write(connection->control->wake_fd, 1);
	return NULL;
}

static void worker_finish(struct connection *connection, uint64_t now_ns)
{
	struct control *control = connection->control;

	pthread_join(connection->worker, NULL);
	if (!connection->request.privileged)
		control->serve_users_after_ns =
			max_u64(control->serve_users_after_ns, now_ns) +
			min_u64(connection->spent_ns * REST_FACTOR, NS_PER_SECOND);
	connection_close(connection);
}

static bool worker_available(struct control *control, const struct control_request *request)
{
	unsigned int workers = 0;

	vector_for_each(each, lane_of(control, request->privileged)) {
		if (each->state != CONNECTION_SERVING)
			continue;
		if (!request->privileged && each->request.peer.uid == request->peer.uid)
			return false;
		workers++;
	}
	return workers < LANE_WORKERS;
}

static struct connection *lane_next(struct control *control, bool privileged)
{
	struct connection *next = NULL;

	vector_for_each(each, lane_of(control, privileged))
		if (each->state == CONNECTION_QUEUED && worker_available(control, &each->request))
			next = older(next, each);
	return next;
}

static void lane_dispatch(struct control *control, bool privileged, uint64_t now_ns)
{
	struct connection *next;

	while ((next = lane_next(control, privileged))) {
		next->state = CONNECTION_SERVING;
		next->deadline_ns = now_ns + control->timeouts.answer_ns;
		if (pthread_create(&next->worker, NULL, worker_run, next))
			connection_turn_away(next);
	}
}

static void connection_tend(struct connection *connection, uint64_t now_ns)
{
	bool late = now_ns >= connection->deadline_ns;

	if (connection->state == CONNECTION_READING && late) {
		connection_refuse(connection, -ETIMEDOUT, "the request did not arrive in time");
	} else if (connection->state == CONNECTION_SERVING && atomic_load(&connection->served)) {
		worker_finish(connection, now_ns);
	} else if (connection->state == CONNECTION_SERVING && late) {
		/* This fails the worker's writes, however slowly the client reads. */
		shutdown(connection->request.fd, SHUT_RDWR);
		connection->deadline_ns = NEVER;
	}
}

/* Do what is due. Returns when to look again, at the latest. */
static uint64_t connections_tend(struct control *control, uint64_t now_ns)
{
	uint64_t next_ns = now_ns < control->accept_after_ns ? control->accept_after_ns : NEVER;

	vector_for_each(each, all_of(control))
		connection_tend(each, now_ns);
	lane_dispatch(control, true, now_ns);
	if (now_ns >= control->serve_users_after_ns)
		lane_dispatch(control, false, now_ns);
	else if (lane_next(control, false))
		next_ns = min_u64(next_ns, control->serve_users_after_ns);
	vector_for_each(each, all_of(control))
		if (each->state != CONNECTION_FREE)
			next_ns = min_u64(next_ns, each->deadline_ns);
	return next_ns;
}

/* Past its request only a hang-up matters, so that nothing is done for a client that gave up. */
static struct pollfd connection_interest(const struct connection *connection)
{
	bool watched = connection->state != CONNECTION_FREE &&
		       connection->state != CONNECTION_SERVING;

	return (struct pollfd){
		.fd = watched ? connection->request.fd : -1,
		.events = connection->state == CONNECTION_READING ? POLLIN : 0,
	};
}

static void control_turn(struct control *control)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t next_ns = connections_tend(control, now_ns);
	int timeout_ms = next_ns == NEVER ? -1 : (int)((next_ns - now_ns) / NS_PER_MS) + 1;
	struct pollfd fds[CONNECTIONS + 2], *wake = &fds[CONNECTIONS], *listener = wake + 1;
	eventfd_t count;

	for (size_t i = 0; i < CONNECTIONS; i++)
		fds[i] = connection_interest(&control->connections[i]);
	*wake = (struct pollfd){ .fd = control->wake_fd, .events = POLLIN };
	*listener = (struct pollfd){
		.fd = now_ns < control->accept_after_ns ? -1 : control->listener.fd,
		.events = POLLIN,
	};
	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) < 0) {
		usleep(ACCEPT_RETRY_NS / 1000);
		return;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	for (size_t i = 0; i < CONNECTIONS; i++) {
		if (fds[i].revents && fds[i].events)
			connection_read(&control->connections[i], now_ns);
		else if (fds[i].revents)
			connection_close(&control->connections[i]);
	}
	if (wake->revents)
		eventfd_read(control->wake_fd, &count);
	if (listener->revents)
		connections_accept(control);
}

static void *control_run(void *argument)
{
	struct control *control = argument;

	pthread_setname_np(pthread_self(), "control");
	while (!atomic_load(&control->closing))
		control_turn(control);
	return NULL;
}

static void control_free(struct control *control)
{
	if (control->wake_fd >= 0)
		close(control->wake_fd);
	free(control->service.spool);
	free(control);
}

int control_open(const char *socket_path, const char *spool, struct control **result,
		 struct error *error)
{
	struct control *control = calloc(1, sizeof(*control));
	int status;

	if (!control)
		return error_no_memory(error);
	control->timeouts = (struct control_timeouts){ .request_ns = 5 * NS_PER_SECOND,
						       .answer_ns = 60 * NS_PER_SECOND };
	control->service.spool = strdup(spool);
	control->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (!control->service.spool || control->wake_fd < 0)
		status = error_system(error, -errno, "cannot set up the control socket");
	else
		status = control_socket_claim(&control->listener, socket_path, error);
	if (status)
		control_free(control);
	else
		*result = control;
	return status;
}

void control_set_timeouts(struct control *control, struct control_timeouts timeouts)
{
	control->timeouts = timeouts;
}

int control_start(struct control *control, const struct control_ops *ops, void *context,
		  struct error *error)
{
	sigset_t all, before;
	int status;

	control->service.ops = ops;
	control->service.context = context;
	/* Clients are told the pid of the last to listen, and the daemon may have forked since. */
	if (listen(control->listener.fd, SOMAXCONN))
		return error_system(error, -errno, "cannot listen on the control socket");

	/* Workers inherit the mask: signals are for the daemon's loop, and SIGPIPE for nobody. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	status = -pthread_create(&control->thread, NULL, control_run, control);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (status)
		return error_system(error, status, "cannot start the control socket's thread");
	control->started = true;
	return 0;
}

void control_close(struct control *control)
{
	if (!control)
		return;
	if (control->started) {
		atomic_store(&control->closing, true);
		eventfd_write(control->wake_fd, 1);
		pthread_join(control->thread, NULL);
	}
	vector_for_each(each, all_of(control)) {
		if (each->state == CONNECTION_SERVING) {
			shutdown(each->request.fd, SHUT_RDWR);
			worker_finish(each, 0);
		}
	}
	/* First, so that a new daemon can start as soon as "stop" has its answer. */
	control_socket_release(&control->listener);
	vector_for_each(each, all_of(control)) {
		if (each->state == CONNECTION_STOPPING) {
			control_request_conclude(&each->request, 0, 0, "");
			connection_close(each);
		} else if (each->state != CONNECTION_FREE) {
			connection_refuse(each, -ESHUTDOWN, "vernierd is stopping");
		}
	}
	control_free(control);
}
