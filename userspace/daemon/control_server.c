// SPDX-License-Identifier: MIT
#include "daemon/control_server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/log.h"
#include "core/thread.h"

#define CONNECTIONS 32
#define WORKERS 4
#define USER_CONNECTIONS 8 /* of one ordinary user, who also gets only one worker */
#define END_TIMEOUT_SECONDS 2
#define ACCEPT_BATCH 64
#define ACCEPT_RETRY_NS (100 * NS_PER_MS)
#define COMPLAINT_INTERVAL_NS (10 * NS_PER_SECOND)
/* Ops hold up folding, so after a user's request the server rests this many times as long. */
#define REST_FACTOR 4
#define NEVER UINT64_MAX

enum connection_state {
	CONNECTION_FREE,
	CONNECTION_READING,
	CONNECTION_QUEUED,
	CONNECTION_SERVING, /* its worker owns the request */
	CONNECTION_STOPPING, /* answered when the server ends */
};

struct connection {
	struct control_server *server;
	enum connection_state state;
	struct control_request request;
	size_t received_bytes;
	uint64_t accepted_ns;
	uint64_t deadline_ns;
	pthread_t worker;
	uint64_t spent_ns;
	atomic_bool served;
};

struct control_server {
	struct control_service *service;
	int listener_fd;
	int wake_fd;
	pthread_t thread;
	atomic_bool ending;
	uint64_t accept_after_ns;
	uint64_t serve_after_ns;
	uint64_t complain_after_ns;
	struct connection connections[CONNECTIONS];
};

static void connection_close(struct connection *connection)
{
	close(connection->request.fd);
	connection->state = CONNECTION_FREE;
}

static void connection_conclude(struct connection *connection, int status, const char *text)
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
static struct connection *connection_find_room(struct control_server *server,
					       const struct control_request *request)
{
	struct connection *room = NULL, *silent = NULL, *own_silent = NULL;
	unsigned int own = 0;

	for (size_t i = 0; i < CONNECTIONS; i++) {
		struct connection *each = &server->connections[i];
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
static void complain(struct control_server *server, const struct control_request *request,
		     uint64_t now_ns)
{
	if (now_ns < server->complain_after_ns)
		return;
	server->complain_after_ns = now_ns + COMPLAINT_INTERVAL_NS;
	log_warning("refused \"%s\" to uid %u (pid %d)",
		    protocol_command_name(request->message.command), request->peer.uid,
		    request->peer.pid);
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
		complain(connection->server, request, now_ns);
	if (status) {
		connection_conclude(connection, status, error.text);
	} else if (connection->received_bytes < sizeof(request->message)) {
		return;
	} else if (request->message.command == PROTOCOL_STOP) {
		/* This needs no worker, so it gets through even when every one of them hangs. */
		connection->state = CONNECTION_STOPPING;
		connection->deadline_ns = NEVER;
		control_request_stop(request, connection->server->service);
	} else {
		connection->state = CONNECTION_QUEUED;
		connection->deadline_ns = NEVER;
	}
}

static void connection_open(struct control_server *server, int fd, uint64_t now_ns)
{
	struct connection fresh = {
		.server = server,
		.state = CONNECTION_READING,
		.request.fd = fd,
		.accepted_ns = now_ns,
		.deadline_ns = now_ns + server->service->timeouts.request_ns,
	};
	struct ucred *peer = &fresh.request.peer;
	socklen_t size = sizeof(*peer);
	struct connection *room;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size)) {
		close(fd);
		return;
	}
	fresh.request.privileged = peer->uid == 0 || peer->uid == geteuid();
	room = connection_find_room(server, &fresh.request);
	if (!room) {
		connection_turn_away(&fresh);
		return;
	}
	*room = fresh;
	connection_read(room, now_ns);
}

static void connections_accept(struct control_server *server)
{
	for (int i = 0; i < ACCEPT_BATCH; i++) {
		int fd = accept4(server->listener_fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0) {
			/* Out of descriptors, the listener stays readable: do not spin on it. */
			if (errno != EAGAIN && errno != ECONNABORTED)
				server->accept_after_ns =
					clock_ns(CLOCK_MONOTONIC) + ACCEPT_RETRY_NS;
			return;
		}
		connection_open(server, fd, clock_ns(CLOCK_MONOTONIC));
	}
}

static void *worker_run(void *argument)
{
	struct connection *connection = argument;

	connection->spent_ns =
		control_request_serve(&connection->request, connection->server->service);
	atomic_store(&connection->served, true);
	eventfd_write(connection->server->wake_fd, 1);
	return NULL;
}

static void worker_finish(struct connection *connection, uint64_t now_ns)
{
	struct control_server *server = connection->server;

	pthread_join(connection->worker, NULL);
	if (!connection->request.privileged)
		server->serve_after_ns = max_u64(server->serve_after_ns, now_ns) +
					 min_u64(connection->spent_ns * REST_FACTOR, NS_PER_SECOND);
	connection_close(connection);
}

static bool worker_available(const struct control_server *server,
			     const struct control_request *request)
{
	unsigned int workers = 0;

	for (size_t i = 0; i < CONNECTIONS; i++) {
		const struct connection *each = &server->connections[i];

		if (each->state != CONNECTION_SERVING)
			continue;
		if (!request->privileged && each->request.peer.uid == request->peer.uid)
			return false;
		workers++;
	}
	return workers < WORKERS;
}

static struct connection *queue_next(struct control_server *server)
{
	struct connection *next = NULL;

	for (size_t i = 0; i < CONNECTIONS; i++) {
		struct connection *each = &server->connections[i];

		if (each->state == CONNECTION_QUEUED && worker_available(server, &each->request))
			next = older(next, each);
	}
	return next;
}

static void queue_dispatch(struct control_server *server, uint64_t now_ns)
{
	struct connection *next;

	while ((next = queue_next(server))) {
		/* Nothing is done for a client that has given up. */
		if (poll(&(struct pollfd){ .fd = next->request.fd }, 1, 0) > 0) {
			connection_close(next);
			continue;
		}
		next->state = CONNECTION_SERVING;
		next->deadline_ns = now_ns + server->service->timeouts.answer_ns;
		if (pthread_create(&next->worker, NULL, worker_run, next))
			connection_turn_away(next);
	}
}

static void connection_tend(struct connection *connection, uint64_t now_ns)
{
	bool late = now_ns >= connection->deadline_ns;

	if (connection->state == CONNECTION_READING && late) {
		connection_conclude(connection, -ETIMEDOUT, "the request did not arrive in time");
	} else if (connection->state == CONNECTION_SERVING && atomic_load(&connection->served)) {
		worker_finish(connection, now_ns);
	} else if (connection->state == CONNECTION_SERVING && late) {
		/* This fails the worker's writes, however slowly the client reads. */
		shutdown(connection->request.fd, SHUT_RDWR);
		connection->deadline_ns = NEVER;
	}
}

/* Do what is due. Returns when to look again, at the latest. */
static uint64_t connections_tend(struct control_server *server, uint64_t now_ns)
{
	uint64_t next_ns = now_ns < server->accept_after_ns ? server->accept_after_ns : NEVER;

	for (size_t i = 0; i < CONNECTIONS; i++)
		connection_tend(&server->connections[i], now_ns);
	if (now_ns >= server->serve_after_ns)
		queue_dispatch(server, now_ns);
	else if (queue_next(server))
		next_ns = min_u64(next_ns, server->serve_after_ns);
	for (size_t i = 0; i < CONNECTIONS; i++)
		if (server->connections[i].state != CONNECTION_FREE)
			next_ns = min_u64(next_ns, server->connections[i].deadline_ns);
	return next_ns;
}

/* Past its request only a hang-up matters, which frees its place. */
static struct pollfd connection_interest(const struct connection *connection)
{
	bool watched = connection->state != CONNECTION_FREE &&
		       connection->state != CONNECTION_SERVING;

	return (struct pollfd){
		.fd = watched ? connection->request.fd : -1,
		.events = connection->state == CONNECTION_READING ? POLLIN : 0,
	};
}

static void server_turn(struct control_server *server)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t next_ns = connections_tend(server, now_ns);
	int timeout_ms = next_ns == NEVER ? -1 : (int)((next_ns - now_ns) / NS_PER_MS) + 1;
	struct pollfd fds[CONNECTIONS + 2], *wake = &fds[CONNECTIONS], *listener = wake + 1;
	eventfd_t count;

	for (size_t i = 0; i < CONNECTIONS; i++)
		fds[i] = connection_interest(&server->connections[i]);
	*wake = (struct pollfd){ .fd = server->wake_fd, .events = POLLIN };
	*listener = (struct pollfd){
		.fd = now_ns < server->accept_after_ns ? -1 : server->listener_fd,
		.events = POLLIN,
	};
	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) < 0) {
		usleep(ACCEPT_RETRY_NS / 1000);
		return;
	}
	now_ns = clock_ns(CLOCK_MONOTONIC);
	for (size_t i = 0; i < CONNECTIONS; i++) {
		if (fds[i].revents && fds[i].events)
			connection_read(&server->connections[i], now_ns);
		else if (fds[i].revents)
			connection_close(&server->connections[i]);
	}
	if (wake->revents)
		eventfd_read(server->wake_fd, &count);
	if (listener->revents)
		connections_accept(server);
}

static void connection_end(struct connection *connection)
{
	if (connection->state == CONNECTION_SERVING) {
		shutdown(connection->request.fd, SHUT_RDWR);
		worker_finish(connection, 0);
	} else if (connection->state == CONNECTION_STOPPING) {
		const char *failure = connection->server->service->stop_failure.text;

		connection_conclude(connection, *failure ? -EIO : 0, failure);
	} else if (connection->state != CONNECTION_FREE) {
		connection_conclude(connection, -ESHUTDOWN, CONTROL_STOPPING);
	}
}

static void *server_run(void *argument)
{
	struct control_server *server = argument;

	pthread_setname_np(pthread_self(), "control");
	while (!atomic_load(&server->ending))
		server_turn(server);
	for (size_t i = 0; i < CONNECTIONS; i++)
		connection_end(&server->connections[i]);
	close(server->listener_fd);
	return NULL;
}

static void server_free(struct control_server *server)
{
	if (server->wake_fd >= 0)
		close(server->wake_fd);
	free(server);
}

int control_server_start(int listener_fd, struct control_service *service,
			 struct control_server **result, struct error *error)
{
	struct control_server *server = calloc(1, sizeof(*server));
	int status;

	if (!server)
		return error_no_memory(error);
	server->service = service;
	server->listener_fd = listener_fd;
	server->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* Clients are told the pid of the last to listen, and the daemon may have forked since. */
	status = server->wake_fd < 0 || listen(listener_fd, SOMAXCONN) ? -errno : 0;
	/* Workers inherit its mask of all signals, SIGPIPE among them. */
	if (!status)
		status = thread_start(&server->thread, server_run, server);
	if (status) {
		server_free(server);
		return error_system(error, status, "cannot serve the control socket");
	}
	*result = server;
	return 0;
}

bool control_server_end(struct control_server *server)
{
	struct timespec deadline;

	atomic_store(&server->ending, true);
	eventfd_write(server->wake_fd, 1);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += END_TIMEOUT_SECONDS;
	if (pthread_timedjoin_np(server->thread, NULL, &deadline)) {
		pthread_detach(server->thread);
		return false;
	}
	server_free(server);
	return true;
}
