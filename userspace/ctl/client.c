// SPDX-License-Identifier: MIT
#include "ctl/client.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/config.h"
#include "core/dump_private.h"
#include "core/protocol.h"

#define DEFAULT_TIMEOUT_SECONDS 60
#define LONGEST_TIMEOUT_SECONDS 86400
#define BUSY_PAUSE_US 50000

struct call {
	const char *path;
	struct protocol_request request;
	int timeout_seconds;
	int fd;
	int pid_fd; /* of the daemon, for a stop; -1 where it is in another pid namespace */
	struct protocol_reply reply;
	char *text;
};

const char *client_socket_path(const char *option)
{
	const char *variable = getenv("VERNIER_SOCKET");

	if (option)
		return option;
	return variable && *variable ? variable : CONFIG_DEFAULT_SOCKET;
}

static struct call call_new(const char *socket_path, enum protocol_command command)
{
	return (struct call){
		.path = client_socket_path(socket_path),
		.request = { .preamble = PROTOCOL_PREAMBLE, .command = command },
		.fd = -1,
		.pid_fd = -1,
	};
}

static void call_close(struct call *call)
{
	if (call->fd >= 0)
		close(call->fd);
	if (call->pid_fd >= 0)
		close(call->pid_fd);
	free(call->text);
	call->fd = call->pid_fd = -1;
	call->text = NULL;
}

static int call_read_timeout(struct call *call, struct error *error)
{
	const char *text = getenv("VERNIER_TIMEOUT");
	char *end;
	long seconds;

	call->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
	if (!text || !*text)
		return 0;
	seconds = strtol(text, &end, 10);
	if (*end || seconds < 1 || seconds > LONGEST_TIMEOUT_SECONDS)
		return error_set(error, -EINVAL, "VERNIER_TIMEOUT is \"%s\", not 1 to %d seconds",
				 text, LONGEST_TIMEOUT_SECONDS);
	call->timeout_seconds = (int)seconds;
	return 0;
}

static int call_timed_out(const struct call *call, struct error *error)
{
	return error_set(error, -ETIMEDOUT,
			 "vernierd on %s did not %s within %d s; see its log, "
			 "or wait longer with VERNIER_TIMEOUT=SECONDS",
			 call->path, call->request.command == PROTOCOL_STOP ? "exit" : "answer",
			 call->timeout_seconds);
}

/* Anyone can make a socket in a shared directory such as /tmp, and say anything on it. */
static int call_check_peer(struct call *call, struct sockaddr_un address, struct error *error)
{
	socklen_t size = sizeof(struct ucred);
	struct stat directory;
	struct ucred peer;

	if (getsockopt(call->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		return error_system(error, -errno, "cannot tell who listens on %s", call->path);
	if (peer.uid != 0 && peer.uid != geteuid() &&
	    (stat(dirname(address.sun_path), &directory) || directory.st_uid != peer.uid))
		return error_set(error, -EPERM,
				 "not trusting %s: uid %u listens there, who is neither root, "
				 "you, nor the owner of its directory",
				 call->path, peer.uid);
	if (call->request.command == PROTOCOL_STOP && peer.pid != getpid())
		call->pid_fd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
	return 0;
}

static int call_connect(struct call *call, struct error *error)
{
	struct timeval timeout = { .tv_sec = call->timeout_seconds };
	struct sockaddr_un address;
	int status = protocol_address(call->path, true, &address, error);

	if (!status && faccessat(AT_FDCWD, address.sun_path, W_OK, AT_EACCESS))
		status = protocol_address(call->path, false, &address, error);
	if (status)
		return status;
	call->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (call->fd < 0 ||
	    setsockopt(call->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(call->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)))
		return error_system(error, -errno, "cannot make a socket");
	if (!connect(call->fd, &address, sizeof(address)))
		return call_check_peer(call, address, error);
	if (errno == ENOENT || errno == ECONNREFUSED)
		return error_set(error, -ECONNREFUSED,
				 "vernierd is not running (nothing listens on %s); "
				 "start it with \"vernierctl start\"",
				 call->path);
	if (errno == EAGAIN)
		return call_timed_out(call, error);
	return error_system(error, -errno, "cannot connect to %s", call->path);
}

static int call_receive(const struct call *call, void *buffer, size_t size, struct error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t received = recv(call->fd, (char *)buffer + done, size - done, 0);

		if (received > 0)
			done += (size_t)received;
		else if (!received || errno == ECONNRESET)
			return error_set(
				error, -ECONNRESET,
				"vernierd on %s hung up before it had answered; see its log",
				call->path);
		else if (errno == EAGAIN)
			return call_timed_out(call, error);
		else if (errno != EINTR)
			return error_system(error, -errno, "cannot read from %s", call->path);
	}
	return 0;
}

/* The preamble is judged alone first: another version's reply may be shorter. */
static int call_receive_reply(struct call *call, struct error *error)
{
	const size_t ends[] = { sizeof(call->reply.preamble), sizeof(call->reply) };
	size_t done = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ends); done = ends[i++]) {
		int status = call_receive(call, (char *)&call->reply + done, ends[i] - done, error);

		if (status)
			return status;
		status = protocol_reply_check(&call->reply, ends[i], error);
		if (status)
			return error_prefix(error, status, "%s", call->path);
	}
	call->text = calloc(1, (size_t)call->reply.text_bytes + 1);
	if (!call->text)
		return error_no_memory(error);
	return call_receive(call, call->text, call->reply.text_bytes, error);
}

static int call_exchange(struct call *call, struct error *error)
{
	int status = call_connect(call, error);

	if (status)
		return status;
	/* A daemon that hangs up at once has left its reason to be read. */
	if (send(call->fd, &call->request, sizeof(call->request), MSG_NOSIGNAL) < 0 &&
	    errno != EPIPE && errno != ECONNRESET)
		return error_system(error, -errno, "cannot write to %s", call->path);
	return call_receive_reply(call, error);
}

/* The caller closes @call, also after a failure. */
static int call_make(struct call *call, struct error *error)
{
	uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);
	int status = call_read_timeout(call, error);

	while (!status) {
		status = call_exchange(call, error);
		if (status || !(call->reply.flags & PROTOCOL_BUSY) ||
		    clock_ns(CLOCK_MONOTONIC) - started_ns > call->timeout_seconds * NS_PER_SECOND)
			break;
		call_close(call);
		usleep(BUSY_PAUSE_US);
	}
	if (!status && call->reply.status)
		return error_set(error, call->reply.status, "%s", call->text);
	return status;
}

/* Never salvaged: a short answer is a failure, not a damaged file. */
static int call_receive_jobs(const struct call *call, unsigned int dump_flags, struct dump *into,
			     struct error *error)
{
	struct dump *live = dump_new();
	int status;

	if (!live)
		return error_no_memory(error);
	dump_allow_unequal_edges(live);
	status = dump_read_fd(live, call->fd, call->path, dump_flags & DUMP_HEADERS_ONLY, error);
	if (status == -EAGAIN)
		status = call_timed_out(call, error);
	else if (status)
		status = error_prefix(error, status, "vernierd's answer broke off");
	else if (dump_stream_count(live) != call->reply.streams)
		status = error_set(error, -EBADMSG,
				   "vernierd's answer broke off after %zu of %u streams",
				   dump_stream_count(live), call->reply.streams);
	else
		status = dump_merge(into, live, error);
	dump_free(live);
	return status;
}

static int read_spool(const struct call *call, struct spool_query query, unsigned int dump_flags,
		      struct dump *into, struct error *error)
{
	struct error cause;
	int status;

	if (call->reply.flags & PROTOCOL_OWN_ONLY) {
		if (query.own_only && query.uid != geteuid())
			return 0;
		query.own_only = true;
		query.uid = geteuid();
	}
	status = spool_read(call->text, &query, dump_flags, into, &cause);
	/* A spool that is gone or out of reach is like damage: it must not hide the live jobs. */
	if ((dump_flags & DUMP_SALVAGE) &&
	    (status == -ENOENT || status == -ENOTDIR || status == -EACCES || status == -EIO))
		return dump_note_damage(into, cause.text, error);
	return status ? error_set(error, status, "%s", cause.text) : 0;
}

/* The daemon forgets a job only once it is in the spool, so asking it first misses none. */
int client_read_jobs(const char *socket_path, const struct spool_query *query,
		     unsigned int dump_flags, struct dump *into, struct error *error)
{
	struct call call = call_new(socket_path, PROTOCOL_JOBS);
	int status = protocol_set_query(&call.request, query, error);

	if (!query->job)
		dump_allow_unequal_edges(into);
	if (dump_flags & DUMP_HEADERS_ONLY)
		call.request.flags |= PROTOCOL_HEADERS_ONLY;
	if (!status)
		status = call_make(&call, error);
	if (!status && call.reply.streams)
		status = call_receive_jobs(&call, dump_flags, into, error);
	if (!status)
		status = read_spool(&call, *query, dump_flags, into, error);
	call_close(&call);
	return status;
}

int client_status(const char *socket_path, struct json_object **result, struct error *error)
{
	struct call call = call_new(socket_path, PROTOCOL_STATUS);
	int status = call_make(&call, error);

	*result = status ? NULL : json_tokener_parse(call.text);
	if (!status && !json_object_is_type(*result, json_type_object)) {
		json_object_put(*result);
		*result = NULL;
		status =
			error_set(error, -EPROTO, "%s: the status is not a JSON object", call.path);
	}
	call_close(&call);
	return status;
}

static int client_order(const char *socket_path, enum protocol_command command, uint32_t pid,
			struct error *error)
{
	struct call call = call_new(socket_path, command);
	struct pollfd exited = { .events = POLLIN };
	int status;

	call.request.pid = pid;
	status = call_make(&call, error);
	exited.fd = call.pid_fd;
	if ((!status || call.reply.status == -EIO) && exited.fd >= 0 &&
	    !poll(&exited, 1, call.timeout_seconds * 1000))
		status = call_timed_out(&call, error);
	call_close(&call);
	return status;
}

int client_attach(const char *socket_path, uint32_t pid, struct error *error)
{
	return client_order(socket_path, PROTOCOL_ATTACH, pid, error);
}

int client_detach(const char *socket_path, uint32_t pid, struct error *error)
{
	return client_order(socket_path, PROTOCOL_DETACH, pid, error);
}

int client_reload(const char *socket_path, struct error *error)
{
	return client_order(socket_path, PROTOCOL_RELOAD, 0, error);
}

int client_follow_switch(const char *socket_path, struct error *error)
{
	return client_order(socket_path, PROTOCOL_FOLLOW_SWITCH, 0, error);
}

int client_stop(const char *socket_path, struct error *error)
{
	return client_order(socket_path, PROTOCOL_STOP, 0, error);
}
