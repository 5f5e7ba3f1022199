// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/attribute.h"
#include "core/config.h"
#include "core/spool_name.h"
#include "ctl/collect_rights.h"
#include "ctl/collect_run.h"
#include "ctl/collect_segments.h"
#include "ctl/command.h"
#include "ctl/reading.h"
#include "ctl/view.h"

static const struct command_option option_file = {
	"output", 'o', "FILE", "add all segments to FILE, wherever they were meant to go"
};

struct collection {
	const struct arguments *arguments;
	struct printer *printer;
	struct config config;
	struct gathering gathering;
	size_t failed_count;
	VECTOR(struct collected_run) runs;
};

static void collection_fail(struct collection *collection, const struct error *error)
{
	command_message("%s", error->text);
	collection->failed_count++;
}

static void print_dump(struct printer *printer, const char *path, size_t segments, size_t processes,
		       size_t missing)
{
	const struct value values[] = { value_text(path), value_count(segments),
					value_if(processes, value_count(processes)),
					value_if(processes, value_count(missing)) };

	print_row(printer, values);
}

/* The segments are gone afterwards, so a file that is there is added to and never replaced. */
static int rest_save(struct collection *collection, struct error *error)
{
	const char *named = arguments_value(collection->arguments, &option_file);
	struct dump *rest = collection->gathering.rest;
	size_t segments = dump_stream_count(rest);
	char path[PATH_MAX];
	struct stat file;
	int status = 0;

	if (named)
		attribute_path(path, "%s", named);
	else
		attribute_path(path, "collected-%s-%llu-%d" DUMP_SUFFIX,
			       spool_name_escape(collection->config.host).text,
			       (unsigned long long)time(NULL), getpid());
	if (!stat(path, &file) && S_ISREG(file.st_mode) && file.st_size)
		status = dump_read(rest, path, 0, error);
	if (!status)
		status = reading_save(rest, path, error);
	if (status)
		return error_prefix(error, status, "the segments stay");
	gathering_release(&collection->gathering);
	print_dump(collection->printer, path, segments, 0, 0);
	return 0;
}

/* Add @path to the outputs if it is a run's directory. Returns 1 if so. */
static int collection_add_run(struct collection *collection, const char *path, struct error *error)
{
	char absolute[PATH_MAX], known[PATH_MAX];
	struct stat directory;
	struct parts parts;

	if (!realpath(path, absolute) || lstat(absolute, &directory) ||
	    !parts_recognise(&parts, absolute))
		return 0;
	vector_for_each(output, &collection->gathering.outputs)
		if (realpath(output->path, known) && !strcmp(known, absolute))
			return 1;
	return owned_paths_find(&collection->gathering.outputs, absolute, directory.st_uid) ?
		       1 :
		       error_no_memory(error);
}

static int collection_find_runs(struct collection *collection, struct error *error)
{
	const struct arguments *arguments = collection->arguments;
	walk_names names = { 0 };
	struct stat file;
	int status = 0;

	for (size_t i = 0; status >= 0 && i < arguments->operand_count; i++)
		status = collection_add_run(collection, arguments->operands[i], error);
	/* A working directory that cannot be listed has no run to offer. */
	if (!arguments->operand_count)
		walk_list(AT_FDCWD, &names);
	vector_for_each(name, &names)
		if (status >= 0 && strstr(*name, PARTS_SUFFIX) && !lstat(*name, &file) &&
		    S_ISDIR(file.st_mode) && (!geteuid() || file.st_uid == geteuid()))
			status = collection_add_run(collection, *name, error);
	walk_names_free(&names);
	return status < 0 ? status : 0;
}

static bool operands_name(const struct arguments *arguments, const char *directory)
{
	char wanted[PATH_MAX], operand[PATH_MAX];

	for (size_t i = 0; i < arguments->operand_count; i++)
		if (realpath(directory, wanted) && realpath(arguments->operands[i], operand) &&
		    !strcmp(wanted, operand))
			return true;
	return false;
}

static void collection_finish_output(struct collection *collection, const struct owned_path *output)
{
	bool named = operands_name(collection->arguments, output->path), is_run = false;
	struct collected_run run = { .file = "" };
	struct parts parts;
	struct error error;
	int status = rights_assume(output->uid, &error);

	if (!status)
		is_run = parts_recognise(&parts, output->path);
	if (is_run)
		status = collect_run(&parts, named, &run, &error);
	rights_resume();
	if (status == -EBUSY)
		command_message("%s is being merged by another process; if none is left, remove "
				"\"" PARTS_LOCK "\" there",
				output->path);
	else if (status)
		collection_fail(collection, &error);
	if (!status && run.file[0])
		print_dump(collection->printer, run.file, output->count, run.processes,
			   run.roll.awaited + run.roll.unheard);
	else if (output->count)
		print_dump(collection->printer, output->path, output->count, 0, 0);
	/* Its notes follow the table. */
	attribute_path(run.file, "%s", output->path);
	if (status || !is_run || vector_push(&collection->runs, run))
		roll_free(&run.roll);
}

static void collection_print_notes(struct collection *collection)
{
	const struct gathering *gathering = &collection->gathering;
	struct printer *printer = collection->printer;
	struct parts parts;

	print_space(printer);
	vector_for_each(run, &collection->runs) {
		attribute_path(parts.directory, "%s", run->file);
		roll_print(&run->roll, &parts, printer);
		if (run->kept)
			print_line(printer, STYLE_PLAIN, "%s stays, as more may come.", run->file);
		roll_free(&run->roll);
	}
	print_field(printer, "running", gathering->live_count ? "Still running" : NULL,
		    value_count(gathering->live_count));
	print_field(printer, "left_to_daemon", gathering->watched_count ? "Left to vernierd" : NULL,
		    value_count(gathering->watched_count));
	print_field(printer, "failed", NULL, value_count(collection->failed_count));
}

static int collection_make(struct collection *collection, struct error *error)
{
	static const struct column columns[] = {
		{ "path", "DUMP", 0 },
		{ "segments", "SEGMENTS", COLUMN_RIGHT },
		{ "processes", "PROCESSES", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "missing_ranks", "MISSING", COLUMN_RIGHT | COLUMN_OPTIONAL },
	};
	struct gathering *gathering = &collection->gathering;
	int status = gathering_pass(gathering, error) ?: collection_find_runs(collection, error);

	if (status)
		return status;
	collection->failed_count = gathering->failed_count;
	print_table(collection->printer, &(struct table){ .key = "dumps",
							  .title = "",
							  TABLE_COLUMNS(columns),
							  .empty = "No dump was written." });
	if (gathering->rest && rest_save(collection, error))
		collection_fail(collection, error);
	vector_for_each(output, &gathering->outputs)
		collection_finish_output(collection, output);
	print_table_end(collection->printer);
	collection_print_notes(collection);
	return collection->failed_count ? COMMAND_FAILED : COMMAND_FINE;
}

static int arguments_check(const struct arguments *arguments, struct error *error)
{
	const char *named = arguments_value(arguments, &option_file);
	char absolute[PATH_MAX];
	struct parts parts;

	if (named && !strcmp(named, "-"))
		return error_set(
			error, -EINVAL,
			"segments are removed once they are safe, so give -o a file's name");
	for (size_t i = 0; i < arguments->operand_count; i++) {
		if (!realpath(arguments->operands[i], absolute))
			return error_system(error, -errno, "%s", arguments->operands[i]);
		if (!parts_recognise(&parts, absolute))
			return error_set(error, -EINVAL,
					 "%s is not a FILE.ID" PARTS_SUFFIX
					 " of \"vernierctl run\"",
					 arguments->operands[i]);
	}
	return 0;
}

static int collect_execute(const struct arguments *arguments, struct printer *printer,
			   struct error *error)
{
	struct collection collection = { .arguments = arguments, .printer = printer };
	int status = arguments_check(arguments, error);

	if (status)
		return status;
	/* Only names are wanted of it, and a mistake in it must not keep counts from being saved. */
	if (config_read(&collection.config, NULL, NULL))
		status = config_read(&collection.config, "/dev/null", error);
	collection.gathering.cluster = collection.config.cluster;
	collection.gathering.redirect = arguments_value(arguments, &option_file);
	if (!status)
		status = collection_make(&collection, error);
	vector_free(&collection.runs);
	gathering_free(&collection.gathering);
	config_free(&collection.config);
	return status;
}

const struct command command_collect = {
	.name = "collect",
	.operands = "[DIR]...",
	.max_operands = OPERANDS_UNLIMITED,
	.summary = "gather what killed processes have left on this host",
	.description =
		"Each segment of yours, or for root of anybody, whose process has ended becomes a\n"
		"dump in the directory that it was meant for, or else in collected-*" DUMP_SUFFIX
		".\n"
		"Interrupted runs are then finished: those that the segments belong to, and each\n"
		"DIR, or without one each FILE.ID" PARTS_SUFFIX " in the working directory.\n",
	.example = "vernierctl collect\n"
		   "srun -w node[1-4] -n 4 vernierctl collect",
	.options = { &option_file, &option_json },
	.run = collect_execute,
};
