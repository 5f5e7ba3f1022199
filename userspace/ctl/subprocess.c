// SPDX-License-Identifier: MIT
#include "ctl/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Output is kept in files, not pipes: a daemon that is left behind may hold them open. */
static int capture_open(struct error *error)
{
	int fd = memfd_create("output", MFD_CLOEXEC);

	return fd < 0 ? error_system(error, -errno, "cannot keep a program's output") : fd;
}

static void capture_read(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size - 1, 0);

	while (length > 0 && text[length - 1] == '\n')
		length--;
	text[length > 0 ? length : 0] = '\0';
}

static int spawn_searching(const char *const *argv, const posix_spawn_file_actions_t *actions,
			   pid_t *pid)
{
	static const char *const directories[] = { "/usr/local/sbin", "/usr/sbin", "/sbin" };
	int code = posix_spawnp(pid, argv[0], actions, NULL, (char *const *)argv, environ);
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		if (code != ENOENT || strchr(argv[0], '/'))
			break;
		snprintf(path, sizeof(path), "%s/%s", directories[i], argv[0]);
		code = posix_spawn(pid, path, actions, NULL, (char *const *)argv, environ);
	}
	return code;
}

static int spawn(const char *const *argv, int output_fd, int message_fd, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return -code;
	code = posix_spawn_file_actions_adddup2(&actions, message_fd, STDERR_FILENO);
	if (!code && output_fd >= 0)
		code = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	else if (!code)
		code = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
							O_WRONLY, 0);
	if (!code)
		code = spawn_searching(argv, &actions, pid);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static int await(const char *program, pid_t pid, int message_fd, struct error *error)
{
	struct error said;
	int ending;

	if (waitpid(pid, &ending, 0) < 0)
		return error_system(error, -errno, "cannot wait for %s", program);
	if (WIFSIGNALED(ending))
		return error_set(error, -EIO, "%s was killed by signal %d", program,
				 WTERMSIG(ending));
	if (!WEXITSTATUS(ending))
		return 0;
	capture_read(message_fd, said.text, sizeof(said.text));
	if (!said.text[0])
		return error_set(error, -EIO, "%s exited with %d", program, WEXITSTATUS(ending));
	for (char *end = said.text; (end = strchr(end, '\n'));)
		*end = ' ';
	return error_set(error, -EIO, "%s", said.text);
}

int subprocess_run(const char *const *argv, int output_fd, struct error *error)
{
	int message_fd = capture_open(error), status;
	pid_t pid = 0;

	if (message_fd < 0)
		return message_fd;
	status = spawn(argv, output_fd, message_fd, &pid);
	if (status)
		error_system(error, status, "cannot run %s", argv[0]);
	else
		status = await(argv[0], pid, message_fd, error);
	close(message_fd);
	return status;
}

int subprocess_read(const char *const *argv, char *text, size_t size, struct error *error)
{
	int fd = capture_open(error), status;

	if (fd < 0)
		return fd;
	status = subprocess_run(argv, fd, error);
	capture_read(fd, text, size);
	close(fd);
	return status;
}
