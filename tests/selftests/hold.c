// SPDX-License-Identifier: MIT
/*
 * hold SOCKET COMMAND...: have the daemon at SOCKET attach to this process, and only
 * then run COMMAND in it. A "%d" in SOCKET stands for the N of COMMAND's "-d rxeN".
 */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *host_find(char **command)
{
	for (; command[0] && command[1]; command++)
		if (!strcmp(command[0], "-d") && !strncmp(command[1], "rxe", strlen("rxe")))
			return command[1] + strlen("rxe");
	errx(2, "the socket has a %%d, but the command has no \"-d rxeN\"");
}

static void socket_choose(const char *pattern, char **command)
{
	const char *mark = strstr(pattern, "%d");
	char *path = NULL;

	if (mark && asprintf(&path, "%.*s%s%s", (int)(mark - pattern), pattern, host_find(command),
			     mark + strlen("%d")) < 0)
		err(2, "asprintf");
	if (setenv("VERNIER_SOCKET", path ?: pattern, 1))
		err(2, "setenv");
	free(path);
}

int main(int count, char **arguments)
{
	char **command = arguments + 2;
	char pid[16];
	char *attach[] = { "vernierctl", "attach", pid, NULL };
	posix_spawn_file_actions_t quiet;
	pid_t child;
	int status;

	if (count < 3)
		errx(2, "usage: hold SOCKET COMMAND...");
	socket_choose(arguments[1], command);
	snprintf(pid, sizeof(pid), "%d", getpid());

	/* Standard output is the command's alone. */
	if (posix_spawn_file_actions_init(&quiet) ||
	    posix_spawn_file_actions_adddup2(&quiet, STDERR_FILENO, STDOUT_FILENO) ||
	    posix_spawnp(&child, attach[0], &quiet, NULL, attach, environ))
		errx(2, "cannot run vernierctl");
	if (waitpid(child, &status, 0) < 0 || status)
		errx(2, "not attached, so %s was not run", command[0]);
	execvp(command[0], command);
	err(2, "%s", command[0]);
}
