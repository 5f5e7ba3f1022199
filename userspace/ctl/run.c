// SPDX-License-Identifier: MIT
#include "ctl/run.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctl/command.h"
#include "ctl/run_environment.h"
#include "files/variables.h"
#include "identity/identity_parts.h"

static const struct command_option option_dump = { "output", 'o', "FILE",
						   "write the dump to FILE (run-ID" DUMP_SUFFIX
						   ")" };
static const struct command_option option_level = {
	"level", 0, "LEVEL", "counts, or timing to add receives and durations"
};
static const struct command_option option_label = { "label", 0, "K=V...",
						    "keep K=V in the dump; may be repeated" };

static bool run_is_inside(const struct identity *self)
{
	if (!self->rank_known || !self->world[0] || self->world_size == 1)
		return false;
	/* Slurm also gives a rank to a batch script and to an interactive shell. */
	if (getenv("SLURM_PTY_PORT") && isatty(STDIN_FILENO))
		return false;
	return strncmp(self->world, "slurm:", strlen("slurm:")) != 0 ||
	       (getenv("SLURM_STEP_NUM_TASKS") && strcmp(self->step, "interactive") != 0);
}

/* Tells this run's files from every other's. All ranks of a launch come to the same. */
static uint32_t run_token(const struct run *run)
{
	char moment[64];

	if (run->inside)
		return (uint32_t)identity_hash(run->self.restart, run->self.world);
	snprintf(moment, sizeof(moment), "%u %llu", run->self.pid,
		 (unsigned long long)clock_ns(CLOCK_REALTIME));
	return (uint32_t)identity_hash(0, moment);
}

static int run_choose_output(struct run *run, const char *named, struct error *error)
{
	uint32_t token = run_token(run);
	char fallback[32];
	struct stat file;
	bool exists = named && !stat(named, &file);

	snprintf(fallback, sizeof(fallback), "run-%08x" DUMP_SUFFIX, token);
	attribute_path(run->file, "%s", named ?: fallback);
	if (named && !strcmp(named, "-"))
		return error_set(error, -EINVAL,
				 "standard output is the command's; give -o a file's name");
	if (named && (named[strlen(named) - 1] == '/' || (exists && S_ISDIR(file.st_mode))))
		return error_system(error, -EISDIR, "%s", named);
	if (exists && access(named, W_OK))
		return error_system(error, -errno, "%s: cannot write", named);
	/* Nothing can be made beside /dev/null. */
	return parts_name(&run->parts,
			  !named || (exists && !S_ISREG(file.st_mode)) ? fallback : named, token,
			  error);
}

static int run_choose_level(const char *option, struct error *error)
{
	static const char *const levels[] = { "counts", "timing" };
	const char *level = option ?: getenv(LEVEL_VARIABLE);

	if (!level || !*level)
		return 0;
	if (parse_choice(option ? "--level" : LEVEL_VARIABLE, level, levels, ARRAY_SIZE(levels),
			 error) < 0)
		return -EINVAL;
	return option ? environment_set(LEVEL_VARIABLE, option, error) : 0;
}

static int run_read_config(struct run *run, const char *option, struct error *error)
{
	const char *path = option ?: getenv(CONFIG_VARIABLE);
	char absolute[PATH_MAX];
	struct stat file;

	/* As in the library, a site's file that this user may not read is not for them. */
	if (!path || !*path)
		return config_read(&run->config,
				   access(CONFIG_DEFAULT_PATH, R_OK) ? "/dev/null" : NULL, error);
	if (!realpath(path, absolute) || stat(absolute, &file))
		return error_system(error, -errno, "%s: cannot open the configuration", path);
	if (S_ISFIFO(file.st_mode))
		return error_set(error, -EINVAL, "%s: each rank reads it, so it cannot be a pipe",
				 path);
	return config_read(&run->config, path, error) ?:
		       environment_set(CONFIG_VARIABLE, absolute, error);
}

static int run_prepare(struct run *run, const struct arguments *arguments, struct error *error)
{
	int status;

	identity_of_self(&run->self);
	run->inside = run_is_inside(&run->self);
	status = run_choose_level(arguments_value(arguments, &option_level), error);
	if (!status)
		status = run_read_config(run, arguments_value(arguments, &option_config), error);
	if (!status)
		status = run_choose_output(run, arguments_value(arguments, &option_dump), error);
	if (!status)
		status = environment_add_labels(arguments->repeated, arguments->repeated_count,
						error);
	if (!status)
		status = environment_preload(error);
	if (!status)
		status = environment_set(OUTPUT_VARIABLE, run->parts.directory, error);
	if (!status && !run->inside && !strcmp(run->self.scheduler, "process"))
		status = environment_set(IDENTITY_JOB_VARIABLE, run->self.job, error);
	if (!status && !run->inside)
		status = environment_forward(error);
	return status ?: parts_create(&run->parts, run->inside, error);
}

static int run_run(const struct arguments *arguments, struct printer *printer, struct error *error)
{
	struct run run = { .argv = arguments->operands };
	int status;

	child_hold_signals();
	status = run_prepare(&run, arguments, error);
	if (status) {
		config_free(&run.config);
		return status;
	}
	run.gathering.only_output = run.parts.directory;
	run.gathering.cluster = run.config.cluster;
	/* Inside a launcher, every rank's would look at every rank. */
	run.child = child_run(run.argv, run.inside ? NULL : run_watch, &run, error);
	if (!run.child.started)
		command_message("%s", error->text);
	run_finish(&run, printer);
	printer_finish(printer, NULL);
	gathering_free(&run.gathering);
	config_free(&run.config);
	child_exit_alike(&run.child);
}

const struct command command_run = {
	.name = "run",
	.operands = "COMMAND...",
	.min_operands = 1,
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "run a program and record its communication",
	.description =
		"Needs no root, daemon or relinking. Put it before or after mpirun or srun. It\n"
		"writes one dump, prints a summary on standard error, and exits as COMMAND did.\n"
		"On several hosts, all must share the directory of FILE.\n",
	.example = "vernierctl run -o melt.vernier -- mpirun -n 4 lmp -in in.melt\n"
		   "srun -n 1024 vernierctl run --level timing -- ./solver",
	.options = { &option_dump, &option_level, &option_config, &option_label },
	.wraps_program = true,
	.run = run_run,
};
