// SPDX-License-Identifier: MIT
/* Jobs that no scheduler runs: the tree under a launcher, or a program and its workers. */
#include <stdio.h>
#include <string.h>

#include "identity/identity_parts.h"

#define ID_SUFFIX_LENGTH 6
#define LAUNCH_ID_LENGTH 10
/* Python's own options and the script or module come first. */
#define PYTHON_ARGUMENTS_SEARCHED 6

/* Names are as the kernel keeps them, cut to 15 bytes. */
static const char *const launchers[] = {
	"mpirun*",  "mpiexec*", "orterun",    "orted",	   "prterun",	 "prted",
	"prte",	    "oshrun",	"shmemrun",   "hydra_*",   "pmi_proxy",	 "mpispawn",
	"charmrun", "torchrun", "pt_elastic", "deepspeed", "horovodrun", NULL,
};

static const char *const python_launchers[] = {
	"torch.distributed.run",
	"torch.distributed.launch",
	"*/torchrun",
	"deepspeed.launcher.launch",
	NULL,
};

/* What Python's multiprocessing runs when it starts a worker by exec. */
static const char *const python_workers[] = { "*from multiprocessing.*", NULL };

/* These start unrelated programs, even where a launcher started them. */
static const char *const session_starters[] = {
	"sshd*", "dropbear", "tmux*", "screen", "SCREEN", "login", "su",
	"sudo",	 "systemd",  "init",  "cron",	"crond",  "atd",   NULL,
};

static const char *const shells[] = {
	"sh", "bash", "dash", "ash", "zsh", "ksh*", "mksh", "csh", "tcsh", "fish", NULL,
};

static bool python_runs(const struct subject *subject, const struct task *task,
			const char *const *patterns)
{
	struct task_strings arguments;
	const char *argument = NULL;
	bool found = false;

	if (strncmp(task->name, "python", 6) != 0 && strcmp(task->name, "pt_main_thread") != 0)
		return false;
	arguments = subject->read_strings(subject->root, task, "cmdline");
	for (int i = 0; i < PYTHON_ARGUMENTS_SEARCHED && !found; i++) {
		argument = task_strings_next(&arguments, argument);
		if (!argument)
			break;
		found = attribute_matches(argument, patterns);
	}
	task_strings_free(&arguments);
	return found;
}

static bool is_boundary(const struct task *task, uint32_t uid)
{
	return task->pid == 1 || task->uid != uid ||
	       attribute_matches(task->name, session_starters) ||
	       (task->leads_terminal && attribute_matches(task->name, shells));
}

static bool is_launcher(const struct subject *subject, const struct task *task)
{
	return attribute_matches(task->name, launchers) ||
	       python_runs(subject, task, python_launchers);
}

static bool is_worker(const struct subject *subject, const struct task *task,
		      const struct task *parent)
{
	if (attribute_matches(parent->name, shells))
		return false;
	/* The stack tells the process that forked it from one that adopted it. */
	if (task->forked)
		return task->stack_address == parent->stack_address;
	return python_runs(subject, task, python_workers);
}

static const struct task *tree_root(const struct subject *subject)
{
	const struct task *tasks = subject->lineage.tasks;
	size_t count = 1, top = 0;

	while (count < subject->lineage.count && !is_boundary(&tasks[count], tasks[0].uid))
		count++;
	/* The outermost, since launchers start helpers that are launchers too. */
	for (size_t i = count - 1; i > 0; i--)
		if (is_launcher(subject, &tasks[i]))
			return &tasks[i];
	while (top + 1 < count && is_worker(subject, &tasks[top], &tasks[top + 1]))
		top++;
	return &tasks[top];
}

static void digest_spell(char *text, size_t length, uint64_t hash)
{
	static const char digits[] = "0123456789abcdefghjkmnpqrstvwxyz";

	for (size_t i = 0; i < length; i++, hash >>= 5)
		text[i] = digits[hash & 31];
	text[length] = '\0';
}

/* "p", the root's pid, and a digest of boot and start time for when that pid comes round again. */
static void tree_name(const char *root, struct identity *identity)
{
	char boot[64], start[24], suffix[ID_SUFFIX_LENGTH + 1];

	attribute_read(boot, sizeof(boot), "%s/proc/sys/kernel/random/boot_id", root);
	snprintf(start, sizeof(start), "%llu", (unsigned long long)identity->anchor.start_ns);
	digest_spell(suffix, ID_SUFFIX_LENGTH, identity_hash(identity_hash(0, boot), start));
	snprintf(identity->job, sizeof(identity->job), "p%u-%s", identity->anchor.pid, suffix);
}

/* A name that a user picks must not pass for a scheduler's, so only a tree's is taken. */
static bool is_tree_name(const char *name)
{
	int length = 0;

	if (name)
		sscanf(name, "p%*10[0-9]-%*6[0-9a-z]%n", &length);
	return length && !name[length];
}

void identity_from_tree(const struct subject *subject, struct identity *identity)
{
	const struct task *top = subject->lineage.count ? tree_root(subject) : NULL;
	const char *given = task_variable(&subject->environment, IDENTITY_JOB_VARIABLE);
	uint64_t launch = identity_launch_digest(subject);

	identity->scheduler = "process";
	identity->anchor.pid = top ? top->pid : identity->pid;
	identity->anchor.start_ns = top ? top->start_ns : identity->start_ns;
	IDENTITY_SET(identity->job_name, top ? top->name : identity->name);
	/* A tree ends at its host, and a job that goes beyond needs a name that all hosts know. */
	if (is_tree_name(given)) {
		IDENTITY_SET(identity->job, given);
	} else if (launch) {
		strcpy(identity->job, "m-");
		digest_spell(identity->job + 2, LAUNCH_ID_LENGTH, launch);
	} else {
		tree_name(subject->root, identity);
	}
}
