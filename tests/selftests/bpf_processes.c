// SPDX-License-Identifier: MIT
/* What the source "processes" says of watched processes and cgroups, and of others. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/support/bpf_rig.h"

#define THREADS 8
#define WATCHED_CGROUP "/sys/fs/cgroup/bpf_watched"
#define OTHER_CGROUP "/sys/fs/cgroup/bpf_other"

/* A child that stops at once, and runs @body when continued. */
static pid_t child_start(void (*body)(void))
{
	pid_t pid = fork();

	rig_require(pid >= 0, "fork");
	if (!pid) {
		raise(SIGSTOP);
		body();
		_exit(0);
	}
	waitpid(pid, NULL, WUNTRACED);
	return pid;
}

/* Let it run until it ends or stops, and keep only the events of that stretch. */
static void child_continue(struct rig *rig, pid_t pid, int signal)
{
	rig->events.count = 0;
	kill(pid, signal);
	waitpid(pid, NULL, WUNTRACED);
	rig_drain(rig);
}

static void run_program(void)
{
	execlp("true", "true", NULL);
}

static void *thread_end(void *unused)
{
	return NULL;
}

static void *thread_stay(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void run_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, thread_end, NULL);
	pthread_join(thread, NULL);
	for (int count = 0; count < THREADS; count++)
		pthread_create(&thread, NULL, thread_stay, NULL);
	raise(SIGSTOP);
}

static bool event_is(const struct rig *rig, size_t index, enum vernier_event_type type, pid_t pid)
{
	return index < rig->events.count && rig->events.items[index].type == type &&
	       rig->events.items[index].pid == (uint32_t)pid;
}

static void test_processes(struct rig *rig)
{
	const struct source_ops *ops = rig->source->ops;
	pid_t pid = child_start(run_program);

	ops->watch_pid(rig->source, pid + 1, true);
	ops->watch_pid(rig->source, UINT32_MAX, true);
	child_continue(rig, pid, SIGCONT);
	ops->watch_pid(rig->source, pid + 1, false);
	rig_check_equal(0, rig->events.count, "an unwatched process makes no event");

	pid = child_start(run_program);
	ops->watch_pid(rig->source, pid, true);
	ops->watch_pid(rig->source, pid, false);
	child_continue(rig, pid, SIGCONT);
	rig_check_equal(0, rig->events.count, "nor one that is no longer watched");

	pid = child_start(run_program);
	ops->watch_pid(rig->source, pid, true);
	child_continue(rig, pid, SIGCONT);
	rig_check(event_is(rig, 0, VERNIER_EVENT_PROCESS_EXEC, pid) &&
			  !strcmp(rig->events.items[0].owner_name, "true"),
		  "an exec names the new program");
	rig_check(event_is(rig, 1, VERNIER_EVENT_PROCESS_EXIT, pid), "and the exit follows");

	pid = child_start(run_threads);
	ops->watch_pid(rig->source, pid, true);
	child_continue(rig, pid, SIGCONT);
	rig_check_equal(0, rig->events.count, "the end of one thread is not the process's");
	child_continue(rig, pid, SIGKILL);
	rig_check(rig->events.count == 1 && event_is(rig, 0, VERNIER_EVENT_PROCESS_EXIT, pid),
		  "a killed process with many threads ends once");
}

static void test_cgroups(struct rig *rig)
{
	struct stat watched;

	rig_require(!mkdir(WATCHED_CGROUP, 0755) && !mkdir(OTHER_CGROUP, 0755) &&
			    !stat(WATCHED_CGROUP, &watched),
		    "make cgroups");
	rig->source->ops->watch_cgroup(rig->source, watched.st_ino, true);
	rig->events.count = 0;
	rig_require(!rmdir(OTHER_CGROUP) && !rmdir(WATCHED_CGROUP), "remove cgroups");
	rig_check(rig_woken(rig, 10000), "a cgroup's removal wakes the daemon");
	rig_drain(rig);
	rig_check(rig->events.count == 1 && event_is(rig, 0, VERNIER_EVENT_CGROUP_REMOVE, 0) &&
			  rig->events.items[0].cgroup_id == watched.st_ino,
		  "only the watched one is reported, by its id");
}

static void open_as_nobody(void)
{
	const struct config config = { 0 };
	const struct sink sink = { 0 };
	struct source *source;
	struct error error;

	if (setuid(65534) || !source_processes_ops.open(&config, &sink, &source, &error) ||
	    !strstr(error.text, "run vernierd as root"))
		_exit(1);
}

int main(void)
{
	struct rig rig;
	int status = -1;
	pid_t pid;

	rig_open(&rig, &source_processes_ops, "[daemon]\n");
	test_processes(&rig);
	test_cgroups(&rig);
	rig_close(&rig);

	pid = child_start(open_as_nobody);
	kill(pid, SIGCONT);
	waitpid(pid, &status, 0);
	rig_check_equal(0, status, "an ordinary user is told what is missing");
	rig_finish();
}
