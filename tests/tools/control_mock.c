// SPDX-License-Identifier: MIT
/* control_mock SOCKET FILE: a daemon whose status is the JSON in FILE, until it is stopped. */
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>

#include "daemon/control.h"

static sem_t stopping;

static struct json_object *read_status(void *path)
{
	return json_object_from_file(path);
}

static int refuse(void *path, struct error *error)
{
	return error_set(error, -EOPNOTSUPP, "the mock only has a status");
}

static int refuse_jobs(void *path, const struct spool_query *query, unsigned int flags,
		       struct dump *dump, struct error *error)
{
	return refuse(path, error);
}

static int accept_pid(void *path, uint32_t pid, struct error *error)
{
	return 0;
}

static void stop(void *path)
{
	sem_post(&stopping);
}

int main(int argc, char **argv)
{
	static const struct control_ops ops = {
		.status = read_status,
		.live_jobs = refuse_jobs,
		.attach = accept_pid,
		.detach = accept_pid,
		.reload = refuse,
		.follow_switch = refuse,
		.stop = stop,
	};
	struct error error = { "usage: control_mock SOCKET FILE" };
	struct control *control;

	sem_init(&stopping, 0, 0);
	if (argc != 3 || control_open(argv[1], "/nonexistent", &control, &error) ||
	    control_start(control, &ops, argv[2], &error)) {
		fprintf(stderr, "control_mock: %s\n", error.text);
		return 2;
	}
	while (sem_wait(&stopping))
		;
	control_close(control);
	return 0;
}
