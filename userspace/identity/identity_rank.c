// SPDX-License-Identifier: MIT
/* A process's rank, and the launch that it is a rank of, from what the launcher sets. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "identity/identity_parts.h"

#define WORLD_DRAFT_SIZE 1024
/* Open MPI 4 draws this at random for each mpirun. It is a secret, so only digests are kept. */
#define OMPI_KEY_VARIABLE "OMPI_MCA_orte_precondition_transports"

/* Writes to @world, of WORLD_DRAFT_SIZE bytes, if it knows the launch. */
typedef bool world_finder(const struct subject *subject, const struct identity *identity,
			  char *world);

struct rank_source {
	const char *rank;
	const char *size; /* or NULL */
	world_finder *find_world;
};

static bool world_from_variable(const struct subject *subject, const char *kind, const char *name,
				char *world)
{
	const char *value = task_variable(&subject->environment, name);

	if (value)
		snprintf(world, WORLD_DRAFT_SIZE, "%s:%s", kind, value);
	return value;
}

/* torchrun's run id is "none" unless one is asked for, and a restart deals the ranks anew. */
static bool torch_world(const struct subject *subject, const struct identity *identity, char *world)
{
	const struct task_strings *environment = &subject->environment;
	const char *run = task_variable(environment, "TORCHELASTIC_RUN_ID");
	const char *address = task_variable(environment, "MASTER_ADDR");
	const char *port = task_variable(environment, "MASTER_PORT");
	uint32_t restart = 0;

	if (!run && !address)
		return false;
	task_variable_number(environment, "TORCHELASTIC_RESTART_COUNT", &restart);
	snprintf(world, WORLD_DRAFT_SIZE, "torch:%s:%s/%s/%u", address ? address : "",
		 port ? port : "", run ? run : "none", restart);
	return true;
}

static bool pmix_world(const struct subject *subject, const struct identity *identity, char *world)
{
	return world_from_variable(subject, "pmix", "PMIX_NAMESPACE", world);
}

/* Open MPI 4 numbers its launches with 16 bits, which two of one job may share. */
static bool ompi_world(const struct subject *subject, const struct identity *identity, char *world)
{
	const char *key = task_variable(&subject->environment, OMPI_KEY_VARIABLE);

	if (!pmix_world(subject, identity, world) &&
	    !world_from_variable(subject, "ompi", "OMPI_MCA_ess_base_jobid", world))
		return false;
	if (key)
		snprintf(world + strlen(world), WORLD_DRAFT_SIZE - strlen(world), "-%08x",
			 (uint32_t)identity_hash(0, key));
	return true;
}

static const char *option_value(const struct task_strings *arguments, const char *option)
{
	const char *argument = NULL;

	while ((argument = task_strings_next(arguments, argument)))
		if (!strcmp(argument, option))
			return task_strings_next(arguments, argument);
	return NULL;
}

/*
 * Hydra names no launch in the environment, but all its proxies report to one address.
 * What MPI_Comm_spawn() starts is a further group there. MPICH 5 starts it from the proxy that
 * it has, and then only a variable tells.
 */
static bool hydra_world(const struct subject *subject, char *world)
{
	const struct task *task = subject->lineage.tasks, *end = task + subject->lineage.count;
	struct task_strings arguments;
	const char *address, *group;

	while (task < end && strcmp(task->name, "hydra_pmi_proxy") != 0)
		task++;
	if (task == end)
		return false;
	arguments = subject->read_strings(subject->root, task, "cmdline");
	address = option_value(&arguments, "--control-port");
	group = option_value(&arguments, "--pgid");
	if (group && !strcmp(group, "0"))
		group = task_variable(&subject->environment, "PMI_SPAWNED") ? "spawned" : NULL;
	if (address && group)
		snprintf(world, WORLD_DRAFT_SIZE, "hydra:%s@%s", address, group);
	else if (address)
		snprintf(world, WORLD_DRAFT_SIZE, "hydra:%s", address);
	task_strings_free(&arguments);
	return world[0];
}

static bool pmi_world(const struct subject *subject, const struct identity *identity, char *world)
{
	return world_from_variable(subject, "pmi", "PMI_KVSNAME", world) ||
	       hydra_world(subject, world) ||
	       world_from_variable(subject, "pals", "PALS_APID", world);
}

static bool flux_world(const struct subject *subject, const struct identity *identity, char *world)
{
	return world_from_variable(subject, "flux", "FLUX_JOB_ID", world);
}

static bool slurm_world(const struct subject *subject, const struct identity *identity, char *world)
{
	const char *job = task_variable(&subject->environment, "SLURM_JOB_ID");
	const char *step = task_variable(&subject->environment, "SLURM_STEP_ID");

	if (identity->step[0]) {
		job = identity->job;
		step = identity->step;
	}
	if (job && step)
		snprintf(world, WORLD_DRAFT_SIZE, "slurm:%s.%s", job, step);
	return world[0];
}

/* Innermost launcher first: each may run under those below it, and inherits their variables. */
static const struct rank_source sources[] = {
	{ "RANK", "WORLD_SIZE", torch_world },
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ompi_world },
	{ "PMIX_RANK", NULL, pmix_world },
	{ "PMI_RANK", "PMI_SIZE", pmi_world },
	{ "PMI_ID", NULL, pmi_world },
	{ "FLUX_TASK_RANK", "FLUX_JOB_SIZE", flux_world },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm_world },
	{ "SLURM_PROCID", "SLURM_NTASKS", slurm_world },
};

/* Names of one launch differ at their end, so one that is too long keeps a digest of all. */
static void world_set(struct identity *identity, const char *world)
{
	const size_t digest_size = sizeof("#0123456789abcdef");

	if (strlen(world) < sizeof(identity->world)) {
		IDENTITY_SET(identity->world, world);
		return;
	}
	attribute_copy(identity->world, sizeof(identity->world) - digest_size, world, SIZE_MAX);
	snprintf(identity->world + strlen(identity->world), digest_size, "#%016" PRIx64,
		 identity_hash(0, world));
}

void identity_add_rank(const struct subject *subject, struct identity *identity)
{
	const struct task_strings *environment = &subject->environment;
	char world[WORLD_DRAFT_SIZE] = "";

	/* What the first launcher leaves unsaid, an outer one may know. */
	for (const struct rank_source *source = sources; source < sources + ARRAY_SIZE(sources);
	     source++) {
		uint32_t rank, size;
		bool ranked = task_variable_number(environment, source->rank, &rank);

		if (ranked && !identity->rank_known) {
			identity->rank_known = true;
			identity->rank = rank;
		}
		if (!identity->rank_known)
			continue;
		if (!world[0])
			source->find_world(subject, identity, world);
		if (!identity->world_size && ranked && rank == identity->rank && source->size &&
		    task_variable_number(environment, source->size, &size) && size > rank)
			identity->world_size = size;
	}
	world_set(identity, world);
}

static bool launch_is_wider(const struct task_strings *environment, const char *local_size,
			    const char *size)
{
	uint32_t here, everywhere;

	return task_variable_number(environment, local_size, &here) &&
	       task_variable_number(environment, size, &everywhere) && here < everywhere;
}

uint64_t identity_launch_digest(const struct subject *subject)
{
	const struct task_strings *environment = &subject->environment;
	char launch[WORLD_DRAFT_SIZE] = "";

	if (launch_is_wider(environment, "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE")) {
		if (!world_from_variable(subject, "ompi", OMPI_KEY_VARIABLE, launch))
			pmix_world(subject, NULL, launch);
	} else if (launch_is_wider(environment, "MPI_LOCALNRANKS", "PMI_SIZE")) {
		pmi_world(subject, NULL, launch);
	} else if (task_variable(environment, "SLURM_STEP_NUM_TASKS")) {
		/* A container can hide both the step's cgroup and its daemon. */
		world_from_variable(subject, "slurm", "SLURM_JOB_ID", launch);
	}
	/* The worlds that one launcher starts differ only after this. */
	launch[strcspn(launch, "@")] = '\0';
	return identity_hash(0, launch);
}
