// SPDX-License-Identifier: MIT
/* Whether a job moves: the calls that its ranks are in, and whom they are waiting for. */
#include <errno.h>
#include <string.h>

#include "ctl/view.h"

#define CYCLE_RANKS_SHOWN 6

static const char *const progress_words[] = {
	[PROGRESS_ENDED] = "ended",	[PROGRESS_UNKNOWN] = "unknown",
	[PROGRESS_QUIET] = "quiet",	[PROGRESS_MOVING] = "progressing",
	[PROGRESS_STALLED] = "stalled", [PROGRESS_HUNG] = "hung",
};

static const struct {
	const char *word;
	const char *message;
} causes[CAUSE_COUNT] = {
	[CAUSE_DEADLOCK] = { "deadlock", "Waiting only for each other: an error in the program, "
					 "unless the network has stopped delivering." },
	[CAUSE_DEAD] = { "dead", "Killed, or exited without finalizing." },
	[CAUSE_FINISHED] = { "finished", "Finalizing or gone, so nothing more will come." },
	[CAUSE_OUTSIDE] = { "outside", "In no blocking call and sending nothing: computing, in "
				       "I/O, polling or stuck. Look there with a debugger." },
	[CAUSE_CYCLE] = { "cycle", "Waiting only for each other, but a long transfer or another "
				   "thread may still end that. Check tags and communicators." },
	[CAUSE_IN_CALL] = { "in-call", "In a call that no rank is known to be missing from: it "
				       "is slow, or the network has stopped delivering." },
	[CAUSE_NOT_RECORDED] = { "not-recorded",
				 "Nothing recent is known: on another host, paused, or run "
				 "without the library. A spool with every host's dumps says more." },
};

static void progress_describe(const struct hangs *hangs, char text[VALUE_TEXT_SIZE])
{
	const char *word = progress_words[hangs->progress];
	const char *limit = value_string(value_duration(hangs->stalled_ns));

	if (hangs->stuck_count)
		snprintf(text, VALUE_TEXT_SIZE, "%s%s: %.32s rank%s %s waited for %s%.32s", word,
			 hangs->running ? "" : " when it ended",
			 value_string(value_count(hangs->stuck_count)), plural(hangs->stuck_count),
			 !hangs->running	 ? "had" :
			 hangs->stuck_count == 1 ? "has" :
						   "have",
			 hangs->stuck_count == 1 ? "" : "up to ",
			 value_string(value_duration(hangs->stuck_age_ns)));
	else if (hangs->progress == PROGRESS_QUIET)
		snprintf(text, VALUE_TEXT_SIZE,
			 "%s: no rank has communicated for %.32s, and none is held up by another",
			 word, limit);
	else if (hangs->progress == PROGRESS_UNKNOWN)
		snprintf(text, VALUE_TEXT_SIZE, "%s: nothing says when the ranks last moved", word);
	else
		snprintf(text, VALUE_TEXT_SIZE, "%s", word ?: "");
}

static const char *cycle_format(const struct culprits *culprits, char text[VALUE_TEXT_SIZE])
{
	const uint32_t *ranks = culprits->cycle.items;
	size_t count = culprits->cycle.count;
	char *next = text;

	if (!count)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (i < CYCLE_RANKS_SHOWN - 1 || i == count - 1)
			next += sprintf(next, "%u -> ", ranks[i]);
		else if (i == CYCLE_RANKS_SHOWN - 1)
			next = stpcpy(next, "... -> ");
	next += sprintf(next, "%u", ranks[0]);
	if (culprits->cycle_count > 1)
		sprintf(next, ", and %.32s more",
			value_string(value_count(culprits->cycle_count - 1)));
	return text;
}

static void culprits_print_row(struct printer *printer, const struct catalog *catalog,
			       const struct culprits *culprits)
{
	char cycle[VALUE_TEXT_SIZE], hosts[VALUE_TEXT_SIZE];
	struct value values[] = {
		WORLD_VALUES(catalog, culprits->job, culprits->world),
		value_ranks(printer, &culprits->ranks),
		value_count(ranges_count(&culprits->ranks)),
		value_styled(culprits->cause < CAUSE_OUTSIDE ? STYLE_BAD : STYLE_WARNING,
			     value_text(causes[culprits->cause].word)),
		value_if(culprits->age_ns, value_duration(culprits->age_ns)),
		value_list(culprits->hosts.items, culprits->hosts.count),
		value_if(culprits->hosts.count,
			 value_text(hosts_format(culprits->hosts.items, culprits->hosts.count, 2,
						 hosts))),
		value_count(culprits->cycle_count),
		value_text(cycle_format(culprits, cycle)),
		value_text(causes[culprits->cause].message),
	};

	print_row(printer, values);
}

static void culprits_print(struct printer *printer, const struct summary *summary)
{
	const struct column columns[] = {
		WORLD_COLUMNS(&summary->catalog),
		{ "ranks", "RANKS", 0 },
		{ "rank_count", "COUNT", COLUMN_RIGHT },
		{ "cause", "CAUSE", 0 },
		{ "age_ns", "FOR", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "hosts", NULL, 0 },
		{ NULL, "HOSTS", COLUMN_OPTIONAL },
		{ "cycles", NULL, 0 },
		{ "cycle", "Cycle:", COLUMN_BELOW },
		{ "message", "", COLUMN_BELOW },
	};

	print_table(printer, &(struct table){ .key = "culprits",
					      .title = "Likely culprits",
					      TABLE_COLUMNS(columns) });
	vector_for_each(culprits, &summary->hangs.culprits)
		culprits_print_row(printer, &summary->catalog, culprits);
	print_table_end(printer);
}

/* For text: "3", "any source", "2 of WORLD" or "0-1 and unknown". */
static struct value value_awaited(struct printer *printer, const struct catalog *catalog,
				  const struct wait_row *row, char text[VALUE_TEXT_SIZE])
{
	const char *other = row->any_source ? "any source" : row->awaits_unknown ? "unknown" : NULL;

	if (!row->awaited.count)
		return value_text(other ?: "nobody: all are in it");
	snprintf(text, VALUE_TEXT_SIZE, "%.200s%s%.128s%s%s",
		 value_string(value_ranks(printer, &row->awaited)),
		 row->awaited_world ? " of " : "", catalog_text(catalog, row->awaited_world),
		 other ? " and " : "", other ?: "");
	return value_text(text);
}

static void call_print_row(struct printer *printer, const struct catalog *catalog,
			   const struct wait_row *row)
{
	static const char *const notes[WAIT_TO_FINISH + 1] = {
		[WAIT_STUCK] = "stalled",
		[WAIT_FOR_BUSY] = "behind a busy rank",
	};
	char text[VALUE_TEXT_SIZE], label[VALUE_TEXT_SIZE];
	struct value values[] = {
		WORLD_VALUES(catalog, row->job, row->world),
		value_ranks(printer, &row->ranks),
		value_count(ranges_count(&row->ranks)),
		value_name(catalog, row->call),
		COMMUNICATOR_VALUES(printer, catalog, row->communicator, label),
		row->age_known ? value_duration(row->age_ns) : value_null("unknown"),
		value_ranks(printer, &row->awaited),
		value_name(catalog, row->awaited_world),
		value_bool(row->any_source),
		value_awaited(printer, catalog, row, text),
		value_bool(row->verdict == WAIT_STUCK),
		value_styled(row->verdict == WAIT_STUCK ? STYLE_BAD : STYLE_PLAIN,
			     notes[row->verdict] ? value_text(notes[row->verdict]) :
						   value_null("")),
	};

	print_row(printer, values);
}

static int calls_print(struct printer *printer, const struct summary *summary)
{
	const struct column columns[] = {
		WORLD_COLUMNS(&summary->catalog),
		{ "ranks", "RANKS", 0 },
		{ "rank_count", NULL, 0 },
		{ "call", "CALL", 0 },
		COMMUNICATOR_COLUMNS,
		{ "age_ns", "FOR", COLUMN_RIGHT },
		{ "waits_for", NULL, 0 },
		{ "waits_for_world", NULL, 0 },
		{ "any_source", NULL, 0 },
		{ NULL, "WAITS FOR", 0 },
		{ "stalled", NULL, 0 },
		{ NULL, "NOTE", COLUMN_OPTIONAL },
	};
	wait_rows rows = { 0 };
	int status = wait_rows_build(&rows, &summary->waits, &summary->hangs, printer->top);

	print_table(printer,
		    &(struct table){ .key = "calls",
				     .title = summary->hangs.running ? "Calls in progress" :
								       "Calls that never returned",
				     TABLE_COLUMNS(columns) });
	for (size_t i = 0; !status && i < rows.count; i++)
		if (!print_row_skipped(printer))
			call_print_row(printer, &summary->catalog, &rows.items[i]);
	print_table_end(printer);
	if (rows.count && !rows.items[0].age_known && !summary->hangs.stuck_count)
		print_line(printer, STYLE_DIM,
			   "  --stalled-for 0 follows these waits to their ends.");
	wait_rows_free(&rows);
	return status;
}

int view_progress(struct printer *printer, const struct summary *summary)
{
	const struct hangs *hangs = &summary->hangs;
	enum style style = hangs->progress == PROGRESS_MOVING ? STYLE_GOOD :
			   hangs->progress == PROGRESS_HUNG   ? STYLE_BAD :
								STYLE_WARNING;
	char text[VALUE_TEXT_SIZE];
	int status;

	progress_describe(hangs, text);
	print_object(printer, "progress", NULL);
	print_field(printer, "state", NULL, value_text(progress_words[hangs->progress]));
	print_field(printer, "message", hangs->progress > PROGRESS_ENDED ? "Progress" : NULL,
		    value_styled(style, value_text(text)));
	print_field(printer, "stalled_for_ns", NULL, value_duration(hangs->stalled_ns));
	print_field(printer, "stalled_ranks", NULL,
		    value_if(hangs->progress, value_count(hangs->stuck_count)));
	culprits_print(printer, summary);
	status = calls_print(printer, summary);
	print_end(printer);
	return status;
}
