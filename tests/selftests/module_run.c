// SPDX-License-Identifier: MIT
/*
 * module_run watch COMMAND...    run COMMAND in a session with every switch on; print what it saw
 * module_run cycles COUNT FILE   load the module, see messages, and unload it, COUNT times
 */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/support/module_link.h"
#include "selftests/support/module_watch.h"

static struct json_object *events_describe(struct watch *watch)
{
	static const char *const names[] = { "",      "new",  "change", "destroy",
					     "error", "port", "add",	"remove" };
	struct json_object *events = json_object_new_array();
	char text[128];

	vector_for_each(event, &watch->events) {
		int length =
			snprintf(text, sizeof(text), "%s %s", names[event->type], event->device);

		if (event->type == VERNIER_EVENT_PORT)
			snprintf(text + length, sizeof(text) - length, "/%u %s", event->port,
				 ibv_event_type_str(event->async_event));
		if (event->flags & VERNIER_EVENT_IN_USE)
			snprintf(text + length, sizeof(text) - length, " in use");
		json_object_array_add(events, json_object_new_string(text));
	}
	return events;
}

static int watch_command(char **command)
{
	struct json_object *report = json_object_new_object();
	struct watch watch;
	int status;
	pid_t child;

	watch_init(&watch);
	watch.config.kernel_users = true;
	watch_start(&watch);
	if (posix_spawnp(&child, command[0], NULL, NULL, command, environ))
		errx(2, "cannot run %s", command[0]);
	while (!waitpid(child, &status, WNOHANG)) {
		usleep(50000);
		watch_drain(&watch);
	}
	watch_drain(&watch);

	source_module_ops.describe(watch.source, report);
	json_object_object_add(report, "events", events_describe(&watch));
	json_object_object_add(report, "messages", json_object_new_uint64(watch.delivered));
	puts(json_object_to_json_string(report));
	watch_stop(&watch);
	return status != 0;
}

/* Writes until it is killed, having told @report its queue pair. A second link comes and goes. */
static void traffic_make(int report)
{
	struct link lasting, passing;
	uint32_t name[2];

	link_open(&lasting, IBV_QPT_RC);
	link_connect(&lasting, 0, true);
	link_open(&passing, IBV_QPT_RC);
	name[0] = ibv_get_device_index(lasting.near.context->device);
	name[1] = lasting.near.qp->qp_num;
	link_require(write(report, name, sizeof(name)) == sizeof(name), "write");
	for (unsigned int i = 1;; i++) {
		link_post(&lasting, IBV_WR_SEND, 64, true);
		link_require(link_wait(&lasting) == IBV_WC_SUCCESS, "a completion");
		usleep(20000);
		if (i % 16)
			continue;
		link_connect(&passing, 0, true);
		link_close(&passing);
		link_open(&passing, IBV_QPT_RC);
	}
}

static void cycle_run(int module, const uint32_t name[2], bool kernel_users)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + 30 * NS_PER_SECOND;
	struct watch watch;

	link_require(!syscall(SYS_finit_module, module, "", 0), "loading");
	watch_init(&watch);
	watch.config.ring_size_bytes = 4096;
	watch.config.kernel_users = kernel_users;
	watch_start(&watch);
	watch_adopt(&watch, name[0], name[1]);
	while (!watch.messages[VERNIER_OP_SEND]) {
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			errx(1, "the session saw no message");
		usleep(2000);
		watch_drain(&watch);
	}
	watch_stop(&watch);
	link_require(!syscall(SYS_delete_module, "vernier", O_NONBLOCK), "unloading");
}

static int cycles_run(long count, const char *path)
{
	int channel[2], module = open(path, O_RDONLY);
	uint32_t name[2];
	pid_t child;
	int status;

	link_require(module >= 0 && !pipe(channel), path);
	child = fork();
	link_require(child >= 0, "fork");
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		traffic_make(channel[1]);
	}
	close(channel[1]);
	link_require(read(channel[0], name, sizeof(name)) == sizeof(name), "starting the traffic");

	for (long i = 0; i < count; i++) {
		lseek(module, 0, SEEK_SET);
		cycle_run(module, name, i % 4 == 0);
	}
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	if (!WIFSIGNALED(status))
		errx(1, "the traffic failed");
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "watch"))
		return watch_command(argv + 2);
	if (argc == 4 && !strcmp(argv[1], "cycles"))
		return cycles_run(strtol(argv[2], NULL, 10), argv[3]);
	errx(2, "usage: module_run watch COMMAND... | cycles COUNT FILE");
}
