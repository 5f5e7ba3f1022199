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

int control_socket_lock(const struct sockaddr_un *address, struct error *error)
{
	char path[sizeof(address->sun_path) + sizeof(".lock")];
	int fd, status = make_parents(*address, error);

	if (status)
		return status;
	snprintf(path, sizeof(path), "%s.lock", address->sun_path);
	/* Whoever can open the file can lock it, and so keep the daemon from starting. */
	fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	status = errno == EWOULDBLOCK ? already_running(address->sun_path, error) :
					error_system(error, -errno, "cannot lock %s", path);
	close(fd);
	return status;
}

/* The lock does not prove the socket dead: it may be another program's, or its lock deleted. */
static int remove_stale(int fd, const struct sockaddr_un *address, struct error *error)
{
	const char *path = address->sun_path;
	struct stat file;

	if (lstat(path, &file))
		return errno == ENOENT ? 0 : error_system(error, -errno, "%s", path);
	if (!S_ISSOCK(file.st_mode))
		return error_set(error, -EEXIST, "%s is not a socket; move it away", path);
	if (!connect(fd, address, sizeof(*address)) || errno == EAGAIN)
		return already_running(path, error);
	if (errno != ECONNREFUSED || unlink(path))
		return error_system(error, -errno, "cannot replace %s", path);
	return 0;
}

int control_socket_listen(const struct sockaddr_un *address, mode_t mode, struct error *error)
{
	int status, fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const char *path = address->sun_path;

	if (fd < 0)
		return error_system(error, -errno, "cannot make the control socket");
	status = remove_stale(fd, address, error);
	if (!status && bind(fd, address, sizeof(*address)))
		status = error_system(error, -errno, "cannot bind %s", path);
	if (!status &&
	    (fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW) || listen(fd, SOMAXCONN))) {
		status = error_system(error, -errno, "cannot listen on %s", path);
		unlink(path);
	}
	if (status)
		close(fd);
	return status ?: fd;
}
