// SPDX-License-Identifier: MIT
#include "daemon/attach_scout.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libibverbs.so.1"
#define MAX_PROVIDERS 16
#define SCOUT_TIMEOUT_MS 20000

/* Addresses in the scout. */
struct report {
	uint64_t library; /* any of its functions, or 0 if there is no library */
	uint32_t count;
	struct {
		uint64_t post_send;
		uint64_t poll_cq;
	} providers[MAX_PROVIDERS];
};

static bool device_wanted(const device_names *devices, const char *name)
{
	for (size_t i = 0; i < devices->count; i++)
		if (!strcmp(devices->items[i].text, name))
			return true;
	return false;
}

static void report_add(struct report *report, const struct verbs_context_head *context)
{
	for (uint32_t i = 0; i < report->count; i++)
		if (report->providers[i].post_send == context->post_send &&
		    report->providers[i].poll_cq == context->poll_cq)
			return;
	report->providers[report->count].post_send = context->post_send;
	report->providers[report->count++].poll_cq = context->poll_cq;
}

static void report_make(struct report *report, const device_names *devices)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	char **(*device_list)(int *count) = library ? dlsym(library, "ibv_get_device_list") : NULL;
	void *(*device_open)(char *device) = library ? dlsym(library, "ibv_open_device") : NULL;

	if (!device_list || !device_open)
		return;
	report->library = (uintptr_t)device_open;
	for (char **device = device_list(NULL); device && *device; device++) {
		const struct verbs_context_head *context = NULL;

		if (device_wanted(devices, *device + VERBS_DEVICE_NAME_OFFSET))
			context = device_open(*device);
		if (context && report->count < MAX_PROVIDERS)
			report_add(report, context);
	}
}

/* It must hold none of the daemon's files: a probe lasts as long as its file is open. */
static _Noreturn void scout_run(int channel, const device_names *devices)
{
	struct report report = { 0 };
	char nothing;

	if (dup2(channel, STDIN_FILENO) < 0)
		_exit(1);
	closefrom(STDOUT_FILENO);
	if (open("/dev/null", O_WRONLY) < 0 || dup(STDOUT_FILENO) < 0)
		_exit(1);
	report_make(&report, devices);
	if (write(STDIN_FILENO, &report, sizeof(report)) != sizeof(report))
		_exit(1);
	/* Stay while the daemon reads this process's map, and no longer than the daemon lives. */
	_exit(read(STDIN_FILENO, &nothing, sizeof(nothing)) < 0);
}

static int report_receive(int channel, struct report *report, struct error *error)
{
	struct pollfd ready = { .fd = channel, .events = POLLIN };

	if (TEMP_FAILURE_RETRY(poll(&ready, 1, SCOUT_TIMEOUT_MS)) <= 0 ||
	    recv(channel, report, sizeof(*report), 0) != sizeof(*report))
		return error_set(error, -EIO, "the node's " LIBRARY " hung or crashed");
	if (!report->library)
		return error_set(error, -ENOENT, "the node has no " LIBRARY);
	return 0;
}

static int report_probe(struct attach_probes *probes, const struct attach_code *code,
			const struct report *report, struct error *error)
{
	struct code_mapping *library = attach_code_find(code, report->library);
	uint64_t since_ns;
	int status;

	if (!library)
		return error_set(error, -EIO, "the node's " LIBRARY " crashed");
	status = attach_probes_add_library(probes, code, library, error);
	for (uint32_t i = 0; !status && i < report->count; i++) {
		struct attach_functions functions = {
			.post_send = report->providers[i].post_send,
			.poll_cq = report->providers[i].poll_cq,
		};

		status = attach_probes_add_provider(probes, code, &functions, &since_ns, error);
	}
	return status;
}

static int scout_follow(struct attach_probes *probes, pid_t scout, int channel, struct error *error)
{
	struct report report = { 0 };
	struct attach_code code;
	char path[32];
	int process_fd;
	int status = report_receive(channel, &report, error);

	if (status)
		return status;
	snprintf(path, sizeof(path), "/proc/%d", scout);
	process_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process_fd < 0)
		return error_system(error, -errno, "cannot open %s", path);
	status = attach_code_read(&code, process_fd, error);
	if (!status)
		status = report_probe(probes, &code, &report, error);
	attach_code_free(&code);
	close(process_fd);
	return status;
}

static int scout_send(struct attach_probes *probes, const device_names *devices,
		      struct error *error)
{
	int channel[2], status;
	pid_t scout;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
		return error_system(error, -errno, "cannot make a socket pair");
	scout = fork();
	if (!scout)
		scout_run(channel[1], devices);
	status = scout < 0 ? error_system(error, -errno, "cannot fork") : 0;
	close(channel[1]);
	if (scout > 0) {
		status = scout_follow(probes, scout, channel[0], error);
		kill(scout, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(scout, NULL, 0));
	}
	close(channel[0]);
	return status;
}

int attach_scout(struct attach_probes *probes, struct error *error)
{
	device_names devices = { 0 };
	int status = attach_object_get_devices(probes->object, &devices);

	status = status ? error_no_memory(error) : scout_send(probes, &devices, error);
	vector_free(&devices);
	return status;
}
