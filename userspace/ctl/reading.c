// SPDX-License-Identifier: MIT
#include "ctl/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/salvage.h"
#include "core/config_value.h"
#include "core/text.h"
#include "core/walk.h"
#include "ctl/client.h"
#include "ctl/command.h"
#include "ctl/reading_live.h"

const struct command_option option_salvage = { "salvage", 0, NULL,
					       "read the whole frames of damaged dumps" };
const struct command_option option_spool = { "spool", 0, "DIR",
					     "read the dumps in DIR instead of asking the daemon" };
const struct command_option option_since = { "since", 0, "TIME",
					     "from TIME on: 2h, 14:30, 2026-03-01T14:30Z" };
const struct command_option option_until = { "until", 0, "TIME", "up to TIME" };
const struct command_option option_user = { "user", 0, "USER",
					    "only the jobs of this name or uid" };
const struct command_option option_stalled_for = {
	"stalled-for", 0, "DURATION", "a rank is stalled after so long without progress (10s)"
};

static unsigned int salvage_flag(const struct arguments *arguments)
{
	return arguments_value(arguments, &option_salvage) ? DUMP_SALVAGE : 0;
}

/* Add "; " and @advice to the message. */
static int error_advise(struct error *error, int code, const char *advice)
{
	struct error cause = *error;

	return error_set(error, code, "%s; %s", cause.text, advice);
}

/* Warn of damage from the @known'th on, or say how to get past it. */
static int reading_conclude(const struct arguments *arguments, const struct dump *dump,
			    size_t known, int status, struct error *error)
{
	if (status == -EBADMSG && !salvage_flag(arguments) && !strstr(error->text, "--salvage"))
		return error_advise(error, status, "--salvage reads the frames that are whole");
	for (size_t i = known; i < dump_damage_count(dump); i++)
		command_message("warning: %s", dump_damage(dump, i));
	return status;
}

int reading_load_operands(const struct arguments *arguments, struct dump **dump,
			  struct error *error)
{
	int status = 0;

	*dump = dump_new();
	if (!*dump)
		return error_no_memory(error);
	for (size_t i = 0; !status && i < arguments->operand_count; i++) {
		const char *path = arguments->operands[i];

		if (!strcmp(path, "-") && isatty(STDIN_FILENO))
			return error_set(error, -EINVAL,
					 "standard input is a terminal, not a dump");
		status = dump_read(*dump, path, salvage_flag(arguments), error);
	}
	status = reading_conclude(arguments, *dump, 0, status, error);
	if (status || dump_stream_count(*dump))
		return status;
	return error_set(error, -ENOENT, "%s%s: %s", arguments->operands[0],
			 arguments->operand_count > 1 ? " and the rest" : "",
			 dump_damage_count(*dump) ? "nothing could be salvaged" :
						    "no recording is there");
}

int reading_load_jobs(const struct arguments *arguments, const struct spool_query *query,
		      unsigned int dump_flags, struct dump **dump, struct error *error)
{
	const char *spool = arguments_value(arguments, &option_spool);
	size_t known;
	int status;

	if (spool && arguments_value(arguments, &option_socket))
		return error_set(error, -EINVAL, "give --spool or --socket, not both");
	*dump = *dump ?: dump_new();
	if (!*dump)
		return error_no_memory(error);
	/* A restarted daemon may have other edges. Totals do not need them, so let it pass. */
	dump_allow_unequal_edges(*dump);
	known = dump_damage_count(*dump);
	dump_flags |= salvage_flag(arguments);
	if (spool)
		status = spool_read(spool, query, dump_flags, *dump, error);
	else
		status = client_read_jobs(arguments_socket(arguments), query, dump_flags, *dump,
					  error);
	if (status == -ECONNREFUSED)
		return error_advise(error, status, "--spool DIR reads past jobs without it");
	status = reading_conclude(arguments, *dump, known, status, error);
	if (status || !query->job || dump_stream_count(*dump))
		return status;
	return error_set(error, -ENOENT,
			 "no job \"%s\" %s%s%s; \"vernierctl job list\" shows those you may see",
			 query->job, spool ? "in " : "on this host", spool ?: "",
			 query->since_ns || query->until_ns ? " at that time" : "");
}

int reading_load_jobs_or_live(const struct arguments *arguments, const struct spool_query *query,
			      unsigned int dump_flags, uint64_t patience_ns, struct dump **dump,
			      struct error *error)
{
	int status = reading_load_jobs(arguments, query, dump_flags, dump, error);
	struct error cause;

	if (status != -ECONNREFUSED || arguments_value(arguments, &option_socket))
		return status;
	if (reading_live(query, patience_ns, *dump, &cause)) {
		command_message("warning: %s", cause.text);
		return status;
	}
	if (!dump_stream_count(*dump))
		return status;
	command_message("no daemon runs; this is from the running processes of this node");
	return 0;
}

int reading_parse_query(const struct arguments *arguments, const char *job,
			struct spool_query *query, struct error *error)
{
	const char *since = arguments_value(arguments, &option_since);
	const char *until = arguments_value(arguments, &option_until);
	const char *user = arguments_value(arguments, &option_user);
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);

	*query = (struct spool_query){ .job = job, .own_only = user };
	if (user && config_user_parse(user, &query->uid, error))
		return error_prefix(error, -EINVAL, "--user");
	if (job && !*job)
		return error_set(error, -EINVAL, "the job's id is empty");
	if ((since && parse_time("--since", since, now_ns, &query->since_ns, error)) ||
	    (until && parse_time("--until", until, now_ns, &query->until_ns, error)))
		return -EINVAL;
	if (until && query->until_ns < query->since_ns)
		return error_set(error, -EINVAL, "--until %s is before --since %s", until, since);
	/* 0 would mean no bound. */
	query->until_ns += until && !query->until_ns;
	return 0;
}

int reading_parse_threshold(const struct arguments *arguments, uint64_t *stalled_ns,
			    struct error *error)
{
	const char *text = arguments_value(arguments, &option_stalled_for);

	*stalled_ns = 0;
	if (!text)
		return 0;
	if (text_parse_duration(text, stalled_ns, error))
		return error_prefix(error, -EINVAL, "--stalled-for");
	/* 0 would mean the default. */
	*stalled_ns += !*stalled_ns;
	return 0;
}

static bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int member_check(void *target, int fd, const char *path, struct error *error)
{
	struct stat file;

	if (fstat(fd, &file) || !file_is_same(&file, target))
		return 0;
	return error_set(error, -EEXIST, "%s is the output", path);
}

/* Trouble with @input is left to its reader to report. */
static bool input_holds(const char *input, struct walk walk, const char *output)
{
	struct stat target, file;
	struct error ignored;
	int directory, status;

	if (stat(output, &target) || !S_ISREG(target.st_mode) ||
	    (strcmp(input, "-") != 0 ? stat(input, &file) : fstat(STDIN_FILENO, &file)))
		return false;
	if (!S_ISDIR(file.st_mode))
		return file_is_same(&file, &target);
	directory = open(input, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return false;
	walk.follow_links = walk.lenient = true;
	walk.visit = member_check;
	walk.context = &target;
	status = walk_directory(&walk, directory, input, &ignored);
	close(directory);
	return status == -EEXIST;
}

int reading_keep_operands(const struct arguments *arguments, const char *output,
			  struct error *error)
{
	for (size_t i = 0; i < arguments->operand_count; i++)
		if (input_holds(arguments->operands[i], (struct walk){ .suffix = DUMP_SUFFIX },
				output))
			return error_set(error, -EINVAL,
					 "-o %s is the dump itself; name another file", output);
	return 0;
}

static bool member_is_nested(const char *name, unsigned int depth)
{
	return depth;
}

int reading_keep_option(const struct arguments *arguments, const struct command_option *option,
			const char *suffix, const char *output, struct error *error)
{
	const char *input = arguments_value(arguments, option);

	if (!input ||
	    !input_holds(input, (struct walk){ .suffix = suffix, .skip = member_is_nested },
			 output))
		return 0;
	return error_set(error, -EINVAL, "-o %s is read for --%s; name another file", output,
			 option->name);
}

int reading_save(struct dump *dump, const char *path, struct error *error)
{
	int status = salvage_mark(dump, error);

	if (status)
		return status;
	if (strcmp(path, "-") != 0)
		return dump_write(dump, path, error);
	if (isatty(STDOUT_FILENO))
		return error_set(
			error, -EINVAL,
			"a dump is binary; give -o FILE, or pipe it to \"vernierctl show -\"");
	return dump_write_fd(dump, STDOUT_FILENO, "standard output", error);
}
