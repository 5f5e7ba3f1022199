// SPDX-License-Identifier: MIT
#include "ctl/run_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

static sigset_t held, inherited_mask;
static struct sigaction inherited_child_action;

void child_hold_signals(void)
{
	/* A shell expects its own child to stop with the job. */
	static const int job_control[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT };

	sigfillset(&held);
	for (size_t i = 0; i < ARRAY_SIZE(job_control); i++)
		sigdelset(&held, job_control[i]);
	sigprocmask(SIG_BLOCK, &held, &inherited_mask);
	/* Where it is ignored, the kernel discards the exit status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &inherited_child_action);
}

static _Noreturn void child_execute(char *const *argv, int report)
{
	int cause;

	sigaction(SIGCHLD, &inherited_child_action, NULL);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
	execvp(argv[0], argv);
	cause = errno;
	_exit(write(report, &cause, sizeof(cause)) < 0 || cause != ENOENT ? EXIT_CANNOT_RUN :
									    EXIT_NOT_FOUND);
}

static bool signal_is_ours_alone(const siginfo_t *signal)
{
	/* A hang-up goes to the session's leader, and to nobody else while that lives. */
	if (signal->si_code == SI_KERNEL)
		return signal->si_signo == SIGALRM ||
		       (signal->si_signo == SIGHUP && getsid(0) == getpid());
	return signal->si_code <= 0 && signal->si_pid != getpid();
}

static int child_wait(pid_t pid, child_tick *tick, void *context)
{
	static const struct timespec second = { .tv_sec = 1 };
	int status = W_EXITCODE(EXIT_CANNOT_RUN, 0);
	siginfo_t signal;

	while (!waitpid(pid, &status, WNOHANG)) {
		bool signalled = sigtimedwait(&held, &signal, tick ? &second : NULL) > 0;

		if (signalled && signal_is_ours_alone(&signal))
			kill(pid, signal.si_signo);
		else if (!signalled && tick)
			tick(context);
	}
	return status;
}

static void keyboard_restore(void)
{
	sigset_t keyboard;

	sigemptyset(&keyboard);
	sigaddset(&keyboard, SIGINT);
	sigaddset(&keyboard, SIGQUIT);
	while (sigtimedwait(&keyboard, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	sigprocmask(SIG_UNBLOCK, &keyboard, NULL);
}

struct child child_run(char *const *argv, child_tick *tick, void *context, struct error *error)
{
	struct child child = { .wait_status = W_EXITCODE(EXIT_CANNOT_RUN, 0) };
	int report[2], cause = 0;
	pid_t pid;

	if (pipe2(report, O_CLOEXEC)) {
		error_system(error, -errno, "cannot run %s", argv[0]);
		return child;
	}
	pid = fork();
	if (!pid)
		child_execute(argv, report[1]);
	if (pid < 0)
		cause = errno;
	close(report[1]);
	child.started = pid > 0 && read(report[0], &cause, sizeof(cause)) != sizeof(cause);
	close(report[0]);
	if (pid > 0)
		child.wait_status = child_wait(pid, tick, context);
	if (!child.started)
		error_system(error, -cause, "cannot run %s", argv[0]);
	keyboard_restore();
	return child;
}

void child_exit_alike(const struct child *child)
{
	int number = WTERMSIG(child->wait_status);
	sigset_t fatal;

	if (!WIFSIGNALED(child->wait_status))
		exit(WEXITSTATUS(child->wait_status));
	/* A core of this process would overwrite the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, number);
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(number);
	/* The first process of a container cannot be ended so. */
	exit(EXIT_SIGNALLED + number);
}
