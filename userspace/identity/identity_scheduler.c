// SPDX-License-Identifier: MIT
/* The schedulers: how each names its jobs' cgroups, and what its variables add. */
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "identity/identity_parts.h"

#define SLURM_STEPS_SEARCHED_MAX 16

struct scheduler {
	const char *name;
	/* Where it uses no cgroups: the program that starts its jobs, and the id's variable. */
	const char *starter;
	bool starter_is_root;
	const char *id_variable;
	/* Finish an identity whose job and anchor are set. */
	void (*complete)(const struct subject *subject, struct identity *identity);
};

struct cgroup_layout {
	const struct scheduler *scheduler;
	/* Matches a path as far as the slash after the job's cgroup. */
	const char *pattern;
	unsigned int id_group;
	bool delegated; /* it lies in a tree that belongs to a user */
};

/* The title of a step's daemon is "slurmstepd: [JOB.STEP]", with more after the step at times. */
static bool slurm_read_title(const struct subject *subject, const struct task *task,
			     struct identity *identity, bool with_step)
{
	struct task_strings title = subject->read_strings(subject->root, task, "cmdline");
	char job[16], step[16];
	bool found = title.text &&
		     sscanf(title.text, "slurmstepd: [%15[0-9].%15[0-9a-z]", job, step) == 2;

	task_strings_free(&title);
	if (found)
		IDENTITY_SET(identity->job, job);
	if (found && with_step)
		IDENTITY_SET(identity->step, step);
	return found;
}

static bool slurm_ask_step(const struct subject *subject, const char *step,
			   struct identity *identity)
{
	char pids[256], *rest = pids;
	struct task task;
	uint64_t pid;

	attribute_read(pids, sizeof(pids), "%s/%s/slurm/cgroup.procs",
		       identity->anchor.cgroup_directory, step);
	while (attribute_number(strsep(&rest, "\n"), INT32_MAX, &pid))
		if (task_read(subject->root, pid, &task) && !task.uid &&
		    slurm_read_title(subject, &task, identity, false))
			return true;
	return false;
}

/* The cgroup is named by a SLUID, which stays the id if nobody knows the job's number. */
static void slurm_find_number(const struct subject *subject, struct identity *identity)
{
	DIR *directory = opendir(identity->anchor.cgroup_directory);
	unsigned int searched = 0;
	struct dirent *entry;
	bool found = false;
	uint32_t number;

	while (directory && !found && searched < SLURM_STEPS_SEARCHED_MAX &&
	       (entry = readdir(directory))) {
		if (strncmp(entry->d_name, "step_", 5) != 0)
			continue;
		found = slurm_ask_step(subject, entry->d_name, identity);
		searched++;
	}
	if (directory)
		closedir(directory);
	if (!found && task_variable_number(&subject->environment, "SLURM_JOB_ID", &number))
		snprintf(identity->job, sizeof(identity->job), "%u", number);
}

static void slurm_complete(const struct subject *subject, struct identity *identity)
{
	const struct task_strings *environment = &subject->environment;
	const char *claimed = task_variable(environment, "SLURM_JOB_ID");
	uint32_t array, index;

	if (identity->job[0] == 's') {
		IDENTITY_SET(identity->alias, identity->job);
		slurm_find_number(subject, identity);
		if (identity->job[0] == 's')
			identity->alias[0] = '\0';
	}
	/* Variables that name another job, inherited or forged, say nothing of this one. */
	if (claimed && strcmp(claimed, identity->job) != 0)
		return;
	IDENTITY_SET(identity->job_name, task_variable(environment, "SLURM_JOB_NAME"));
	task_variable_number(environment, "SLURM_RESTART_COUNT", &identity->restart);
	if (task_variable_number(environment, "SLURM_ARRAY_JOB_ID", &array) &&
	    task_variable_number(environment, "SLURM_ARRAY_TASK_ID", &index))
		snprintf(identity->alias, sizeof(identity->alias), "%u_%u", array, index);
}

/* Whether two ids begin with the same number. */
static bool same_number(const char *id, const char *other)
{
	return other && strtoull(id, NULL, 10) == strtoull(other, NULL, 10);
}

/* An id is "NUMBER[INDEX].SERVER", and users leave the server out. */
static void pbs_complete(const struct subject *subject, struct identity *identity)
{
	const char *id = task_variable(&subject->environment, "PBS_JOBID");

	if (same_number(identity->job, id))
		IDENTITY_SET(identity->job_name,
			     task_variable(&subject->environment, "PBS_JOBNAME"));
	else
		id = identity->job;
	attribute_copy(identity->alias, sizeof(identity->alias), id, strcspn(id, "."));
	if (!strcmp(identity->alias, identity->job))
		identity->alias[0] = '\0';
}

static void lsf_complete(const struct subject *subject, struct identity *identity)
{
	const struct task_strings *environment = &subject->environment;
	size_t length = strlen(identity->job);
	uint32_t index;

	/* Index 0 stands for a job that is no array. */
	if (length > 3 && !strcmp(identity->job + length - 3, "[0]"))
		identity->job[length - 3] = '\0';
	if (!same_number(identity->job, task_variable(environment, "LSB_JOBID")))
		return;
	IDENTITY_SET(identity->job_name, task_variable(environment, "LSB_JOBNAME"));
	if (identity->anchor.pid && task_variable_number(environment, "LSB_JOBINDEX", &index) &&
	    index)
		snprintf(identity->job + length, sizeof(identity->job) - length, "[%u]", index);
}

/* Flux prints its ids with a hooked f, and accepts a plain one, as its units have. */
static void flux_complete(const struct subject *subject, struct identity *identity)
{
	static const char hooked[] = "\u0192";
	char *job = identity->job;

	if (!strncmp(job, hooked, strlen(hooked))) {
		memmove(job + 1, job + strlen(hooked), strlen(job) - strlen(hooked) + 1);
		job[0] = 'f';
	}
	if (job[0] == 'f')
		snprintf(identity->alias, sizeof(identity->alias), "%s%.100s", hooked, job + 1);
}

/* The systemd driver writes the dashes of a pod's UID as underscores. */
static void kubernetes_complete(const struct subject *subject, struct identity *identity)
{
	for (char *dash = identity->job; (dash = strchr(dash, '_'));)
		*dash = '-';
	IDENTITY_SET(identity->job_name, task_variable(&subject->environment, "HOSTNAME"));
}

static const struct scheduler slurm = { "slurm", "slurmstepd", true, "SLURM_JOB_ID",
					slurm_complete };
static const struct scheduler pbs = { "pbs", "pbs_mom", true, "PBS_JOBID", pbs_complete };
static const struct scheduler lsf = { "lsf", "res", false, "LSB_JOBID", lsf_complete };
static const struct scheduler flux = { "flux", "flux-shell", false, "FLUX_JOB_ID", flux_complete };
static const struct scheduler kubernetes = { .name = "kubernetes",
					     .complete = kubernetes_complete };

/* The first that matches wins: Flux may run in a Slurm job, and Slurm in a pod. */
static const struct cgroup_layout layouts[] = {
	{ &slurm, "/([^/]+_)?slurmstepd[^/]*\\.scope/job_([0-9]+)/", 2, false },
	{ &slurm, "/([^/]+_)?slurmstepd[^/]*\\.scope/(s[0-9A-Z]{13})/", 2, false },
	{ &slurm, "/slurm(_[^/]+)?/uid_[0-9]+/job_([0-9]+)/", 2, false },
	{ &pbs, "/pbs[^/]*\\.service/(jobid|jobs)/([0-9][^/]*)/", 2, false },
	{ &lsf, "/lsf/[^/]+/job\\.([0-9]+(\\[[0-9]+])?)(\\.[^/]*)?/", 1, false },
	{ &flux, "/(imp-)?shell-[0-9]+-(f[1-9A-Za-z]+)\\.service/", 2, true },
	{ &kubernetes, "/([^/]*-)?kubepods[^/]*(/[^/]+)?/([^/]*-)?pod([0-9a-f_-]{32,})(\\.slice)?/",
	  4, false },
};

static regex_t expressions[ARRAY_SIZE(layouts)];
static bool compiled[ARRAY_SIZE(layouts)];

static void layouts_compile(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		compiled[i] = !regcomp(&expressions[i], layouts[i].pattern, REG_EXTENDED);
}

static bool layout_match(size_t row, const struct membership *membership, struct identity *identity)
{
	const char *path = membership->directory + membership->mount_length, *rest;
	const struct cgroup_layout *layout = &layouts[row];
	struct job_anchor *anchor = &identity->anchor;
	regmatch_t groups[6], *id = &groups[layout->id_group];
	struct stat status;
	size_t length;

	if (!compiled[row] || regexec(&expressions[row], path, ARRAY_SIZE(groups), groups, 0))
		return false;
	rest = path + groups[0].rm_eo;
	length = rest - 1 - membership->directory;
	if (length >= sizeof(anchor->cgroup_directory) ||
	    (!layout->delegated && !membership_named_by_root(membership, length)))
		return false;

	memcpy(anchor->cgroup_directory, membership->directory, length);
	if (membership->unified && !stat(anchor->cgroup_directory, &status))
		anchor->cgroup_id = status.st_ino;
	attribute_copy(identity->job, sizeof(identity->job), path + id->rm_so,
		       id->rm_eo - id->rm_so);
	if (layout->scheduler == &slurm && !strncmp(rest, "step_", 5))
		attribute_copy(identity->step, sizeof(identity->step), rest + 5,
			       strcspn(rest + 5, "/ "));
	return true;
}

static const struct scheduler *match_cgroups(const struct subject *subject,
					     struct identity *identity)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, layouts_compile);
	for (size_t row = 0; row < ARRAY_SIZE(layouts); row++)
		for (size_t i = 0; i < subject->memberships.count; i++)
			if (layout_match(row, &subject->memberships.items[i], identity))
				return layouts[row].scheduler;
	return NULL;
}

static bool starter_match(const struct scheduler *scheduler, const struct subject *subject,
			  const struct task *starter, struct identity *identity)
{
	const char *id = task_variable(&subject->environment, scheduler->id_variable);
	/* One pbs_mom starts every job of the node; the others last as long as what they start. */
	const struct task *anchor = scheduler == &pbs ? starter - 1 : starter;

	if (strcmp(starter->name, scheduler->starter) != 0 ||
	    (scheduler->starter_is_root && starter->uid))
		return false;
	if (scheduler != &slurm || !slurm_read_title(subject, starter, identity, true)) {
		if (!id || (scheduler != &flux && (id[0] < '0' || id[0] > '9')))
			return false;
		IDENTITY_SET(identity->job, id);
	}
	identity->anchor.pid = anchor->pid;
	identity->anchor.start_ns = anchor->start_ns;
	return true;
}

/* Without a cgroup, a variable is believed only below the scheduler's own starter. */
static const struct scheduler *match_starters(const struct subject *subject,
					      struct identity *identity)
{
	static const struct scheduler *const schedulers[] = { &slurm, &pbs, &lsf, &flux };

	for (size_t row = 0; row < ARRAY_SIZE(schedulers); row++)
		for (size_t i = 1; i < subject->lineage.count; i++)
			if (starter_match(schedulers[row], subject, &subject->lineage.tasks[i],
					  identity))
				return schedulers[row];
	return NULL;
}

bool identity_from_scheduler(const struct subject *subject, struct identity *identity)
{
	const struct scheduler *scheduler = match_cgroups(subject, identity);

	if (!scheduler)
		scheduler = match_starters(subject, identity);
	if (!scheduler)
		return false;
	identity->scheduler = scheduler->name;
	scheduler->complete(subject, identity);
	return true;
}
