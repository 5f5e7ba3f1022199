// SPDX-License-Identifier: MIT
#include "daemon/control_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every user must be able to reach the socket, whatever the umask. */
static int make_parents(struct sockaddr_un address, struct error *error)
{
	char *path = address.sun_path;

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0755) ? errno != EEXIST : chmod(path, 0755))
			return error_system(error, -errno,
					    "cannot make %s for the control socket "
					    "(\"socket\" in [daemon] names another place)",
					    path);
		*slash = '/';
	}
	return 0;
}

static int already_running(const char *path, struct error *error)
{
	return error_set(error, -EADDRINUSE, "vernierd is already running on %s", path);
}

static int take_lock(struct control_socket *listener, struct error *error)
{
	char path[sizeof(listener->address.sun_path) + sizeof(".lock")];

	snprintf(path, sizeof(path), "%s.lock", listener->address.sun_path);
	/* Whoever can open the file can lock it, and so keep the daemon from starting. */
	listener->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (listener->lock_fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	if (!flock(listener->lock_fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno == EWOULDBLOCK)
		return already_running(listener->address.sun_path, error);
	return error_system(error, -errno, "cannot lock %s", path);
}

/* The lock does not prove the socket dead: it may be another program's, or its lock deleted. */
static int remove_stale(const struct control_socket *listener, struct error *error)
{
	const char *path = listener->address.sun_path;
	struct stat file;

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : error_system(error, -errno, "%s", path);
	if (!S_ISSOCK(file.st_mode))
		return error_set(error, -EEXIST, "%s is not a socket; move it away", path);
	if (!connect(listener->fd, &listener->address, sizeof(listener->address)) ||
	    errno == EAGAIN)
		return already_running(path, error);
	if (errno != ECONNREFUSED || unlink(path))
		return error_system(error, -errno, "cannot replace %s", path);
	return 0;
}

static int start_listening(struct control_socket *listener, struct error *error)
{
	const char *path = listener->address.sun_path;
	int status;

	listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (listener->fd < 0)
		return error_system(error, -errno, "cannot make the control socket");
	status = remove_stale(listener, error);
	if (status)
		return status;
	if (bind(listener->fd, &listener->address, sizeof(listener->address)))
		return error_system(error, -errno, "cannot bind %s", path);
	if (fchmodat(AT_FDCWD, path, 0666, AT_SYMLINK_NOFOLLOW) ||
	    listen(listener->fd, SOMAXCONN)) {
		status = error_system(error, -errno, "cannot listen on %s", path);
		unlink(path);
	}
	return status;
}

static void close_files(const struct control_socket *listener)
{
	if (listener->fd >= 0)
		close(listener->fd);
	if (listener->lock_fd >= 0)
		close(listener->lock_fd);
}

int control_socket_claim(struct control_socket *listener, const char *path, struct error *error)
{
	int status = protocol_address(path, &listener->address, error);

	listener->fd = listener->lock_fd = -1;
	if (!status)
		status = make_parents(listener->address, error);
	if (!status)
		status = take_lock(listener, error);
	if (!status)
		status = start_listening(listener, error);
	if (status)
		close_files(listener);
	return status;
}

void control_socket_release(struct control_socket *listener)
{
	unlink(listener->address.sun_path);
	close_files(listener);
}
