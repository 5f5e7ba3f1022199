// SPDX-License-Identifier: MIT
/* What a result may be missing, in words. A result is complete where there is nothing to say. */
#include <stdarg.h>
#include <string.h>

#include "ctl/view.h"

#define MESSAGE_SIZE 1024
#define MAX_REASONS (GAP_CAUSE_COUNT + 20)

#define count_string(number) value_string(value_count(number))

struct reasons {
	size_t count;
	struct {
		const char *kind;
		char message[MESSAGE_SIZE];
	} items[MAX_REASONS];
};

static const struct {
	const char *word;
	const char *event;
	const char *loss;
} gap_causes[GAP_CAUSE_COUNT] = {
	{ "unknown", "recording was broken off", "traffic may be missing" },
	{ "recorder-died", "the daemon died", NULL },
	{ "recorder-stopped", "the daemon was stopped",
	  "all that it had folded is kept, but nothing was recorded while it was down" },
	{ "late-start", "recording began after the job did", "its earlier traffic is missing" },
	{ "events-lost", "queue-pair events were dropped",
	  "queue pairs that came and went in that time are missing, with their messages" },
	{ "paused", "recording was paused", "the traffic of that time is missing" },
	{ "process-killed", "a process was killed", "its last messages may be missing" },
};

PRINTF_LIKE(3, 4)
static void reasons_add(struct reasons *reasons, const char *kind, const char *format, ...)
{
	va_list list;

	if (reasons->count == MAX_REASONS)
		return;
	reasons->items[reasons->count].kind = kind;
	va_start(list, format);
	vsnprintf(reasons->items[reasons->count++].message, MESSAGE_SIZE, format, list);
	va_end(list);
}

static struct value value_gap_length(const struct gap *gap)
{
	return value_if(gap->start_ns && gap->end_ns >= gap->start_ns,
			value_duration(gap->end_ns - gap->start_ns));
}

static const char *gap_describe(const struct gap *gap, char text[VALUE_TEXT_SIZE])
{
	char *next = text + sprintf(text, "On %.64s %s", gap->host, gap_causes[gap->cause].event);

	if (value_gap_length(gap).type != VALUE_NULL)
		next += sprintf(next, " (a gap of %.32s from %.32s)",
				value_string(value_gap_length(gap)),
				value_string(value_time(gap->start_ns)));
	else if (gap->start_ns || gap->end_ns)
		next += sprintf(next, " (a gap %s %.32s)", gap->start_ns ? "from" : "up to",
				value_string(value_time(gap->start_ns ?: gap->end_ns)));
	if (gap_causes[gap->cause].loss) {
		sprintf(next, ": %s.", gap_causes[gap->cause].loss);
		return text;
	}
	next = stpcpy(next, ": at most one checkpoint interval");
	if (gap->checkpoint_interval_ns)
		next += sprintf(next, " (%.32s)",
				value_string(value_duration(gap->checkpoint_interval_ns)));
	stpcpy(next, " of what it had folded is lost, plus the traffic of the time it was down.");
	return text;
}

/* One for each cause, however many hosts it struck. */
static void reasons_add_gaps(struct reasons *reasons, const struct quality *quality)
{
	for (unsigned int cause = 0; cause < GAP_CAUSE_COUNT; cause++) {
		char text[VALUE_TEXT_SIZE];
		size_t count = 0;

		vector_for_each(gap, &quality->gaps)
			if (gap->cause == cause && !count++)
				gap_describe(gap, text);
		if (count == 1)
			reasons_add(reasons, "gap", "%s", text);
		else if (count)
			reasons_add(reasons, "gap", "%s There %s %s more such gap%s.", text,
				    count == 2 ? "is" : "are", count_string(count - 1),
				    plural(count - 1));
	}
}

static void reasons_add_coverage(struct reasons *reasons, const struct summary *summary)
{
	const uint64_t *counts = summary->quality.queue_pairs;
	uint64_t none = counts[VERNIER__COVERAGE__COVERAGE_NONE];
	uint64_t part = counts[VERNIER__COVERAGE__COVERAGE_PART];
	uint64_t all = none + part + counts[VERNIER__COVERAGE__COVERAGE_FULL];
	Vernier__Layer layer = traffic_main_layer(&summary->traffic);

	if (none)
		reasons_add(reasons, "not-observed",
			    "The messages of %s of %s queue pair%s were " NOT_OBSERVED
			    ". A process posts straight to its adapter: to see them, run "
			    "\"vernierctl attach PID\" while it runs. For kernel users, turn on "
			    "kernel_users in the configuration.",
			    count_string(none), count_string(all), plural(all));
	else if (!summary->traffic.layers[layer].observed)
		reasons_add(reasons, "not-observed", "No source observed the %s layer.",
			    layer_word(layer));
	if (part)
		reasons_add(reasons, "partial",
			    "%s of %s queue pair%s: observed for only part of the time, so the "
			    "figures are lower bounds.",
			    count_string(part), count_string(all), plural(all));
}

static void reasons_add_losses(struct reasons *reasons, const struct quality *quality)
{
	if (quality->dropped)
		reasons_add(reasons, "dropped",
			    "Dropped events: %s. Some may have been other jobs'. A larger "
			    "ring_size drops fewer.",
			    count_string(quality->dropped));
	if (quality->overflow_messages)
		reasons_add(reasons, "overflow",
			    "Messages counted under \"other\", past the recorder's bound "
			    "(max_series): %s. Totals are exact.",
			    count_string(quality->overflow_messages));
	if (quality->overflow_queue_pairs)
		reasons_add(reasons, "overflow",
			    "Queue pairs left out, past the recorder's bound (max_series): %s.",
			    count_string(quality->overflow_queue_pairs));
	if (quality->overflow_faults)
		reasons_add(reasons, "overflow", "Faults left out, past the recorder's bound: %s.",
			    count_string(quality->overflow_faults));
	if (quality->filters.count || quality->filtered_messages)
		reasons_add(
			reasons, "filtered", "Messages left out by filters (%s): %s.",
			value_string(value_list(quality->filters.items, quality->filters.count)),
			count_string(quality->filtered_messages));
	if (quality->damaged_files || quality->salvaged_streams)
		reasons_add(reasons, "salvaged",
			    "This was salvaged from a damaged dump: what the damaged frames held "
			    "is missing.");
}

static void reasons_add_states(struct reasons *reasons, const struct summary *summary)
{
	const struct quality *quality = &summary->quality;
	const char *subject = summary->catalog.jobs.jobs.count > 1 ? "A job" : "The job";

	if (quality->running_jobs)
		reasons_add(reasons, "running",
			    "%s was still running: these are the figures so far.", subject);
	if (quality->interrupted_jobs || quality->unexplained_streams)
		reasons_add(reasons, "interrupted",
			    "A recording was interrupted before its job ended.");
}

/* An omitted dimension matters only to a question that needs it. */
static void reasons_add_dimensions(struct reasons *reasons, const struct summary *summary,
				   const char *dimension)
{
	const struct selection *selection = &summary->catalog.selection;
	bool by_pair = dimension && !strcmp(dimension, "peer");

	vector_for_each(name, &summary->quality.omitted_dimensions) {
		bool needed = dimension && !strcmp(*name, dimension);

		needed |= selection->op && !strcmp(*name, "op");
		needed |= selection->pattern && !strcmp(*name, "pattern");
		needed |= (selection->rank_known || by_pair) && !strcmp(*name, "process");
		if (needed)
			reasons_add(reasons, "omitted",
				    "The recorder was configured not to tell messages apart by %s.",
				    *name);
	}
	if (summary->traffic.sizes_clash || summary->traffic.times_clash)
		reasons_add(reasons, "buckets",
			    "The recordings have no %s buckets in common, so those histograms are "
			    "left out. Totals are exact.",
			    summary->traffic.sizes_clash ? "size" : "time");
}

void view_caveats(struct printer *printer, const struct summary *summary, const char *dimension)
{
	const struct quality *quality = &summary->quality;
	const string_set *omitted = &quality->omitted_dimensions;
	struct reasons reasons = { 0 };

	reasons_add_coverage(&reasons, summary);
	reasons_add_losses(&reasons, quality);
	reasons_add_gaps(&reasons, quality);
	reasons_add_states(&reasons, summary);
	reasons_add_dimensions(&reasons, summary, dimension);
	print_field(printer, "omitted_dimensions", omitted->count ? "Not kept by" : NULL,
		    value_list(omitted->items, omitted->count));
	print_field(printer, "dropped", NULL, value_count(quality->dropped));
	print_field(printer, "complete", "Complete",
		    value_styled(reasons.count ? STYLE_WARNING : STYLE_GOOD,
				 value_bool(!reasons.count)));
	print_list(printer, "reasons", NULL);
	for (size_t i = 0; i < reasons.count; i++) {
		print_object(printer, "", NULL);
		print_field(printer, "kind", NULL, value_text(reasons.items[i].kind));
		print_field(printer, "message", "           -",
			    value_text(reasons.items[i].message));
		print_end(printer);
	}
	print_end(printer);
}

void view_gaps(struct printer *printer, const struct summary *summary)
{
	static const struct column columns[] = {
		{ "host", "HOST", 0 },
		{ "cause", "CAUSE", 0 },
		{ "start_ns", NULL, 0 },
		{ "end_ns", NULL, 0 },
		{ NULL, "FROM", 0 },
		{ NULL, "TO", 0 },
		{ NULL, "LENGTH", COLUMN_RIGHT },
		{ "checkpoint_interval_ns", NULL, 0 },
		{ "message", NULL, 0 },
	};

	print_table(printer,
		    &(struct table){ .key = "gaps", .title = "Gaps", TABLE_COLUMNS(columns) });
	vector_for_each(gap, &summary->quality.gaps) {
		char text[VALUE_TEXT_SIZE];
		struct value values[] = {
			value_text(gap->host),
			value_text(gap_causes[gap->cause].word),
			value_if(gap->start_ns, value_number(gap->start_ns)),
			value_if(gap->end_ns, value_number(gap->end_ns)),
			value_time(gap->start_ns),
			value_time(gap->end_ns),
			value_gap_length(gap),
			value_if(gap->checkpoint_interval_ns,
				 value_duration(gap->checkpoint_interval_ns)),
			value_text(gap_describe(gap, text)),
		};

		print_row(printer, values);
	}
	print_table_end(printer);
}
