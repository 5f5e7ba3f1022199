// SPDX-License-Identifier: MIT
#include "identity/identity.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "identity/identity_parts.h"

/* Whether @task can be the process of @event, and not a later one with its pid. */
static bool task_owns(const struct task *task, const struct vernier_event *event)
{
	uint64_t monotonic_ns;

	if (event->process_start_ns)
		return task->start_ns == task_round_start(event->process_start_ns);
	if (!event->time_ns)
		return true;
	monotonic_ns = clock_ns(CLOCK_MONOTONIC);
	return task->start_ns <= event->time_ns + (clock_ns(CLOCK_BOOTTIME) - monotonic_ns);
}

static void subject_clear(struct subject *subject)
{
	subject->lineage.count = 0;
	task_strings_free(&subject->environment);
	memberships_free(subject);
}

static void subject_read(struct subject *subject, const struct vernier_event *event)
{
	struct task task, again;

	if (!event->pid || !task_read(subject->root, event->pid, &task) || !task_owns(&task, event))
		return;
	memberships_read(subject, task.pid);
	task_read_lineage(subject->root, &task, &subject->lineage);
	subject->environment = subject->read_strings(subject->root, &task, "environ");
	/* The pid may have changed hands between those reads. */
	if (task_read_state(subject->root, task.pid, &again) && again.start_ns != task.start_ns)
		subject_clear(subject);
}

static void describe_process(const struct subject *subject, const struct vernier_event *event,
			     struct identity *identity)
{
	const struct task *task = subject->lineage.tasks;

	if (subject->lineage.count) {
		identity->pid = task->pid;
		identity->uid = task->uid;
		identity->start_ns = task->start_ns;
		IDENTITY_SET(identity->name, task->name);
		return;
	}
	identity->pid = event->pid;
	identity->uid = event->uid == IDENTITY_UID_UNKNOWN ? 0 : event->uid;
	identity->start_ns = task_round_start(event->process_start_ns);
	attribute_copy(identity->name, sizeof(identity->name), event->owner_name,
		       sizeof(event->owner_name));
}

static void subject_identify(struct subject *subject, const struct vernier_event *event,
			     struct identity *identity)
{
	*identity = (struct identity){ 0 };
	describe_process(subject, event, identity);
	if (!identity_from_scheduler(subject, identity))
		identity_from_tree(subject, identity);
	identity_add_rank(subject, identity);
	subject_clear(subject);
}

void identity_resolve(const char *root, const struct vernier_event *event,
		      struct identity *identity)
{
	struct subject subject = { .root = root, .read_strings = task_read_strings };

	subject_read(&subject, event);
	/* A zombie's cgroup file no longer names all that it was in. */
	if (event->cgroup_id && (!subject.memberships.count || subject.lineage.tasks[0].ended))
		memberships_find(&subject, event->cgroup_id);
	subject_identify(&subject, event, identity);
}

static struct task_strings environment_copy(void)
{
	struct task_strings copy = { 0 };
	FILE *stream = open_memstream(&copy.text, &copy.length);

	for (char **entry = environ; stream && entry && *entry; entry++)
		fwrite(*entry, strlen(*entry) + 1, 1, stream);
	if (stream && fclose(stream))
		task_strings_free(&copy);
	return copy;
}

void identity_of_self(struct identity *identity)
{
	struct subject subject = { .root = "", .read_strings = task_load_strings };
	struct vernier_event event = { .pid = getpid(), .uid = getuid() };
	char link[16] = "";
	uint64_t pid;

	/* /proc may be that of an outer namespace, where the process has another number. */
	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    attribute_number(link, INT32_MAX, &pid))
		event.pid = pid;
	snprintf(event.owner_name, sizeof(event.owner_name), "%s", program_invocation_short_name);
	/* /proc has the environment of the start, as the daemon sees it: MPI_Init() adds to it. */
	subject_read(&subject, &event);
	if (!subject.environment.text)
		subject.environment = environment_copy();
	subject_identify(&subject, &event, identity);
}

bool job_anchor_alive(const char *root, const struct job_anchor *anchor)
{
	struct stat status;
	struct task task;

	if (!anchor->cgroup_directory[0]) {
		errno = 0;
		if (task_read_state(root, anchor->pid, &task))
			return task.start_ns == task_round_start(anchor->start_ns) && !task.ended;
		/* The daemon's own want of resources must not end a job. */
		return errno == EMFILE || errno == ENFILE || errno == ENOMEM;
	}
	if (stat(anchor->cgroup_directory, &status))
		return errno == ENOMEM;
	/* A requeued job gets a new cgroup under the old name. */
	return !anchor->cgroup_id || status.st_ino == anchor->cgroup_id;
}
