// SPDX-License-Identifier: MIT
/* What the hooks in packaging/slurm run. Those scripts bound their time, and always succeed. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <sys/resource.h>
#include <syslog.h>
#include <unistd.h>

#include "core/config.h"
#include "core/hostlist.h"
#include "ctl/client.h"
#include "ctl/command.h"
#include "ctl/delivery.h"
#include "ctl/run_environment.h"
#include "files/variables.h"
#include "segment/place.h"
#include "segment/switch.h"

#define SETTLE_SECONDS 2 /* for a daemon, also a new one, to find a short job's segments */
#define END_WAIT_SECONDS 60
#define CHILD_MAX_BYTES (UINT64_C(1) << 30) /* it reads the user's files outside the job's limits */
#define PRELOADED_VARIABLE "VERNIER_SLURM_PRELOADED"

static bool patterns_have(const config_patterns *patterns, const char *name)
{
	vector_for_each(pattern, patterns)
		if (name && config_name_matches(*pattern, name))
			return true;
	return false;
}

static bool patterns_allow(const config_patterns *patterns, const char *name)
{
	return !patterns->count || patterns_have(patterns, name);
}

static int node_visit(void *node, const char *pattern, struct error *error)
{
	return config_name_matches(pattern, node) ? -EALREADY : 0;
}

/* Returns 1, 0, or a negative errno. */
static int task_is_wanted(const struct config *config, struct error *error)
{
	const struct config_slurm *slurm = &config->slurm;
	const char *user = getenv("SLURM_JOB_USER");
	char marker[PATH_MAX];
	int status;

	/* With no daemon, each job would leave a directory of dumps where it ran. */
	if (!segment_directory_watched(segment_directory_override() ?: SEGMENT_SHARED_DIRECTORY) ||
	    switch_is_off(marker) ||
	    !config_wants_job(config, getenv("SLURM_JOB_ID") ?: "", getuid()) ||
	    !patterns_allow(&slurm->partitions, getenv("SLURM_JOB_PARTITION")) ||
	    !patterns_allow(&slurm->users, user) || patterns_have(&slurm->exclude_users, user))
		return 0;
	if (!strcmp(slurm->nodes, "all"))
		return 1;
	status = hostlist_expand(slurm->nodes, node_visit,
				 getenv("SLURMD_NODENAME") ?: config->host, error);
	return status == -EALREADY ? 1 : status;
}

static void variable_export(struct printer *printer, const char *name)
{
	const char *value = getenv(name);

	if (value && !strchr(value, '\n'))
		fprintf(printer->stream, "export %s=%s\n", name, value);
}

/* srun hands the batch script's variables to every node, and sbatch to the next job. */
static int preload_revoke(struct printer *printer, struct error *error)
{
	int status = environment_unload(error);

	if (status)
		return status;
	variable_export(printer, "LD_PRELOAD");
	fputs("unset " PRELOADED_VARIABLE "\n", printer->stream);
	return COMMAND_FINE;
}

static int prolog_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	struct config config;
	int status = config_read(&config, arguments_value(arguments, &option_config), error);

	if (status)
		return status;
	status = task_is_wanted(&config, error);
	config_free(&config);
	if (!status && getenv(PRELOADED_VARIABLE) && !getenv(OUTPUT_VARIABLE))
		return preload_revoke(printer, error);
	if (status <= 0)
		return status;
	status = environment_preload(error);
	if (status)
		return status;
	/* A library under a path with a space is preloaded by its name alone. */
	if (*(getenv("LD_PRELOAD") ?: "/") != '/')
		variable_export(printer, "LD_LIBRARY_PATH");
	variable_export(printer, "ASAN_OPTIONS");
	fputs("export " PRELOADED_VARIABLE "=1\n", printer->stream);
	variable_export(printer, "LD_PRELOAD");
	return COMMAND_FINE;
}

static bool dump_has_running(const struct dump *dump)
{
	for (size_t i = 0; i < dump_stream_count(dump); i++)
		if (dump_header(dump, i)->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING)
			return true;
	return false;
}

/* What there is after END_WAIT_SECONDS is taken as it is, and says that it is still running. */
static int job_await(const struct config *config, const struct spool_query *query,
		     struct dump *dump, struct error *error)
{
	int status = 0;

	for (int waited = 0, answers = 0; waited < END_WAIT_SECONDS; waited++, sleep(1)) {
		status = client_read_jobs(config->socket, query, 0, dump, error);
		answers = status == -ECONNREFUSED ? 0 : answers + 1;
		if (!status && answers > SETTLE_SECONDS && !dump_has_running(dump))
			break;
	}
	if (status != -ECONNREFUSED)
		return status;
	status = spool_read(config->spool, query, 0, dump, error);
	if (!status && dump_stream_count(dump))
		syslog(LOG_WARNING, "job %s may lack its end: no daemon runs", query->job);
	return status;
}

/* For good: the shared file system squashes root, and its paths are the user's to redirect. */
static int user_become(const struct passwd *user, struct error *error)
{
	if (geteuid() == user->pw_uid)
		return 0;
	if (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) || setuid(user->pw_uid))
		return error_system(error, -errno, "cannot become user %u", user->pw_uid);
	return 0;
}

static int directory_expand(const char *pattern, const struct passwd *user, char path[PATH_MAX],
			    struct error *error)
{
	size_t length = 0;

	for (; *pattern && length < PATH_MAX; pattern++) {
		const char *word = !strncmp(pattern, "%u", 2) ? user->pw_name :
				   !strncmp(pattern, "%h", 2) ? user->pw_dir :
								NULL;

		length += (size_t)snprintf(path + length, PATH_MAX - length, "%.*s",
					   word ? PATH_MAX : 1, word ?: pattern);
		pattern += word != NULL;
	}
	if (length < PATH_MAX && path[0] == '/')
		return 0;
	return error_set(error, -EINVAL, "\"output\" in [slurm] gives no absolute path for %s",
			 user->pw_name);
}

static int job_deliver(const struct config *config, const struct spool_query *query,
		       struct error *error)
{
	struct dump *dump = dump_new();
	int status = dump ? job_await(config, query, dump, error) : error_no_memory(error);
	const struct passwd *user;
	char path[PATH_MAX] = "";

	if (!status && dump_stream_count(dump)) {
		user = getpwuid(query->uid);
		if (user)
			status = directory_expand(config->slurm.output, user, path, error) ?:
					 user_become(user, error);
		else
			status = error_set(error, -ENOENT, "there is no user %u", query->uid);
		status = status ?: delivery_add(path, query->job, dump, error);
	}
	dump_free(dump);
	return status;
}

/* Slurm kills the epilog's process group, and waits for its output to end. */
static void child_detach(void)
{
	int null = open("/dev/null", O_RDWR);

	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	closefrom(STDERR_FILENO + 1);
}

static int epilog_start(const struct config *config, const struct spool_query *query,
			struct error *error)
{
	int ends[2], status;
	pid_t child = pipe(ends) ? -1 : fork();

	if (child < 0)
		return error_system(error, -errno, "cannot start the delivery");
	if (child) {
		close(ends[1]);
		/* The pipe ends once the child has a session of its own. */
		status = read(ends[0], &(char){ 0 }, 1) < 0 ? -errno : 0;
		close(ends[0]);
		return status ? error_system(error, status, "cannot start the delivery") : 0;
	}
	child_detach();
	alarm(DELIVERY_MAX_SECONDS);
	setrlimit(RLIMIT_DATA, &(struct rlimit){ CHILD_MAX_BYTES, CHILD_MAX_BYTES });
	openlog("vernierctl", LOG_PID, LOG_DAEMON);
	status = chdir("/") ? error_system(error, -errno, "/") : job_deliver(config, query, error);
	if (status)
		syslog(LOG_WARNING, "job %s stays in the spool: %s", query->job, error->text);
	_exit(status ? COMMAND_FAILED : COMMAND_FINE);
}

static int epilog_run(const struct arguments *arguments, struct printer *printer,
		      struct error *error)
{
	struct spool_query query = { .job = getenv("SLURM_JOB_ID") ?: "",
				     .no_alias = true,
				     .own_only = true };
	struct config config;
	uint64_t number;
	int status;

	if (parse_number("SLURM_JOB_ID", query.job, 1, UINT32_MAX, &number, error) ||
	    parse_number("SLURM_JOB_UID", getenv("SLURM_JOB_UID") ?: "", 0, UINT32_MAX, &number,
			 error))
		return -EINVAL;
	query.uid = (uint32_t)number;
	status = config_read(&config, arguments_value(arguments, &option_config), error);
	if (status)
		return status;
	if (*config.slurm.output)
		status = epilog_start(&config, &query, error);
	config_free(&config);
	return status;
}

const struct command command_slurm_prolog = {
	.name = "slurm prolog",
	.summary = "for Slurm's TaskProlog: print what preloads the library",
	.description = "That is where the daemon runs, and [slurm] takes in this node, partition\n"
		       "and user. Give Slurm the shipped script, which cannot fail.\n",
	.example = "vernierctl slurm prolog",
	.options = { &option_config },
	.run = prolog_run,
};

const struct command command_slurm_epilog = {
	.name = "slurm epilog",
	.summary = "for Slurm's Epilog: add this node's part to the job's dump",
	.description =
		"It returns at once. A child waits for the job's end, and then as the job's\n"
		"user merges it into \"output\" of [slurm]. Failures go to syslog.\n",
	.example = "vernierctl slurm epilog",
	.options = { &option_config },
	.run = epilog_run,
};
