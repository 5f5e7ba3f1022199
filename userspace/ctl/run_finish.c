// SPDX-License-Identifier: MIT
/* After the command: gather what its ranks left, write the one dump, and sum it up. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ctl/command.h"
#include "ctl/reading.h"
#include "ctl/run.h"
#include "ctl/run_program.h"
#include "ctl/run_roll.h"
#include "ctl/view.h"
#include "files/variables.h"
#include "segment/switch.h"

/* A launcher that aborts a job may return before its ranks are gone. */
#define LOCAL_PATIENCE_NS (5 * NS_PER_SECOND)
#define REMOTE_PATIENCE_NS NS_PER_SECOND
#define LOCK_PATIENCE_NS (30 * NS_PER_SECOND)
#define POLL_US 100000

struct finish {
	const struct run *run;
	struct gathering *gathering;
	struct parts_listing listing;
	struct dump *dump;
	struct roll roll;
	bool saved;
};

static int finish_gather(struct finish *finish, struct error *error)
{
	struct gathering *gathering = finish->gathering;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	gathering->live = GATHER_LIVE_COUNT;
	for (;; usleep(POLL_US)) {
		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		int status;

		if (waited_ns >= LOCAL_PATIENCE_NS)
			gathering->live = GATHER_LIVE_READ;
		/* The ranks' own dumps are worth having without the segments. */
		if (gathering_pass(gathering, error))
			command_message("warning: %s", error->text);
		status = parts_list(&finish->run->parts, &finish->listing, error);
		if (status || gathering->live == GATHER_LIVE_READ)
			return status;
		if (!gathering->live_count &&
		    (finish->listing.pending.count <= gathering->rest_segments.count ||
		     waited_ns >= REMOTE_PATIENCE_NS))
			return 0;
	}
}

static int finish_merge(struct finish *finish, struct error *error)
{
	const struct dump *rest = finish->gathering->rest;
	int status;

	finish->dump = dump_new();
	if (!finish->dump)
		return error_no_memory(error);
	status = parts_read(&finish->run->parts, &finish->listing, finish->dump, error);
	if (!status && rest)
		status = dump_merge(finish->dump, rest, error);
	for (size_t i = 0; i < dump_damage_count(finish->dump); i++)
		command_message("warning: %s", dump_damage(finish->dump, i));
	return status ?: roll_call(&finish->roll, finish->dump, &finish->listing, error);
}

static void finish_save(struct finish *finish)
{
	const struct roll *roll = &finish->roll;
	const struct run *run = finish->run;
	struct error error;

	if (dump_stream_count(finish->dump)) {
		if (reading_save(finish->dump, run->file, &error)) {
			command_message("%s", error.text);
			return;
		}
		finish->saved = true;
		gathering_release(finish->gathering);
	}
	if (!roll->awaited && !roll->running && !dump_damage_count(finish->dump))
		parts_remove(&run->parts, &finish->listing);
}

static bool print_obstacles(const struct run *run, struct printer *printer)
{
	const char *disabled = getenv(DISABLE_VARIABLE);
	bool found = disabled && *disabled && strcmp(disabled, "0") != 0;
	char marker[PATH_MAX];

	if (found)
		print_line(printer, STYLE_WARNING,
			   DISABLE_VARIABLE " is set, so the library was idle.");
	if (switch_is_off(marker)) {
		print_line(printer, STYLE_WARNING, "Vernier is disabled on this node, by %s.",
			   marker);
		found = true;
	}
	for (char *const *word = run->argv; *word; word++) {
		const char *obstacle = program_obstacle(*word);

		if (obstacle)
			print_line(printer, STYLE_WARNING,
				   "%s %s, so the library cannot be loaded into it.", *word,
				   obstacle);
		found |= obstacle != NULL;
	}
	return found;
}

static void print_nothing(const struct finish *finish, struct printer *printer)
{
	const struct run *run = finish->run;

	print_line(printer, STYLE_BOLD, "%s, and %s was not written.",
		   finish->roll.awaited ? "No counts have arrived" : "Nothing was recorded",
		   run->file);
	if (finish->roll.awaited)
		roll_print(&finish->roll, &run->parts, printer);
	else if (!print_obstacles(run, printer))
		print_line(
			printer, STYLE_PLAIN,
			"No process communicated through a shared MPI, OpenSHMEM or verbs library. "
			"Ranks on other hosts are seen only if those have Vernier at the same path "
			"and share this directory.");
}

static void print_summary(const struct finish *finish, struct printer *printer)
{
	const struct run *run = finish->run;
	const char *quote = strpbrk(run->file, " \t\"$&()*;<>?[\\`|") ? "'" : "";
	struct error error;

	print_newline(printer);
	if (view_brief(printer, finish->dump, &error))
		command_message("%s", error.text);
	print_space(printer);
	roll_print(&finish->roll, &run->parts, printer);
	if (finish->roll.unheard)
		print_obstacles(run, printer);
	print_space(printer);
	if (finish->saved)
		print_line(printer, STYLE_PLAIN, "Wrote %s. For more: vernierctl show %s%s%s",
			   run->file, quote, run->file, quote);
	else
		print_line(
			printer, STYLE_BAD,
			"%s was not written. Nothing is lost: \"vernierctl collect %s\" tries again.",
			run->file, run->parts.directory);
}

static void finish_all(struct finish *finish, struct printer *printer)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + LOCK_PATIENCE_NS;
	const struct run *run = finish->run;
	struct error error;
	int status;

	while (parts_claim(&run->parts, PARTS_LOCK) == -EBUSY &&
	       clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		usleep(POLL_US);
	status = finish_gather(finish, &error) ?: finish_merge(finish, &error);
	if (!status)
		finish_save(finish);
	parts_disclaim(&run->parts, PARTS_OWNER);
	parts_disclaim(&run->parts, PARTS_LOCK);
	if (status)
		command_message("%s; the ranks' dumps stay in %s", error.text,
				run->parts.directory);
	else if (dump_stream_count(finish->dump))
		print_summary(finish, printer);
	else if (run->child.started)
		print_nothing(finish, printer);
}

/*
 * Whether some rank will never arrive. MPI starts on all ranks together, so once one has left
 * a dump, all that share the directory are in it.
 */
static bool ranks_are_absent(struct finish *finish)
{
	const struct parts_listing *listing = &finish->listing;

	return !parts_list(&finish->run->parts, &finish->listing, NULL) && listing->dump_count &&
	       parts_listing_processes(listing) < finish->run->self.world_size;
}

/* Returns whether this is the last rank to end. */
static bool finish_rank(struct finish *finish)
{
	const struct run *run = finish->run;
	const char *doubt = NULL;
	struct error error;

	if (gathering_pass(finish->gathering, &error))
		command_message("warning: %s", error.text);
	if (!run->self.world_size)
		doubt = "the launcher does not say how many ranks there are";
	else if (run->child.wait_status && run->child.started)
		doubt = "a rank has failed, and the launcher may kill the rest";
	else if (!run->self.rank && ranks_are_absent(finish))
		doubt = "some ranks run without \"vernierctl run\", or do not share the directory";
	if (doubt && parts_first_to_tell(&run->parts))
		command_message("%s; if no summary follows, \"vernierctl collect\" on each host "
				"writes %s",
				doubt, run->file);
	/* After this the directory may go at any moment. */
	return parts_arrive(&run->parts, run->self.rank, run->self.world_size);
}

void run_watch(void *run)
{
	/* What fails now fails again at the end, and is reported then. */
	gathering_pass(&((struct run *)run)->gathering, NULL);
}

void run_finish(struct run *run, struct printer *printer)
{
	struct finish finish = { .run = run, .gathering = &run->gathering };

	if (!run->inside || finish_rank(&finish))
		finish_all(&finish, printer);
	parts_listing_free(&finish.listing);
	roll_free(&finish.roll);
	dump_free(finish.dump);
}
