// SPDX-License-Identifier: MIT
/* Jobs, and what one has: sources, processes and counters. */
#include <errno.h>

#include "analysis/labels.h"
#include "analysis/order.h"
#include "ctl/view.h"

#define HOSTS_NAMED 8

static bool job_is_running(const struct job_summary *job)
{
	return job->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;
}

static struct value value_state(const struct job_summary *job)
{
	struct value value = value_text(state_word(job->state));

	if (job->state == VERNIER__STREAM_STATE__STREAM_STATE_ENDED)
		return value;
	return value_styled(job_is_running(job) ? STYLE_GOOD : STYLE_WARNING, value);
}

static struct value value_elapsed(const struct job_summary *job)
{
	return value_if(job->start_ns && job->end_ns >= job->start_ns,
			value_duration(job->end_ns - job->start_ns));
}

static struct value value_aliases(const Vernier__Job *job)
{
	return value_list((const char *const *)job->aliases, job->n_aliases);
}

const char *hosts_format(const char *const *hosts, size_t count, size_t named,
			 char text[VALUE_TEXT_SIZE])
{
	if (count <= named)
		return value_format(value_list(hosts, count), text);
	snprintf(text, VALUE_TEXT_SIZE, "%.64s ... %.64s (%.32s)", hosts[0], hosts[count - 1],
		 value_string(value_count(count)));
	return text;
}

static int job_compare_recency(const void *left, const void *right, void *unused)
{
	const struct job_summary *a = *(const struct job_summary *const *)left;
	const struct job_summary *b = *(const struct job_summary *const *)right;
	int order = compare_u64(job_is_running(b), job_is_running(a));

	return order ?: compare_u64(b->start_ns, a->start_ns) ?: (a > b) - (a < b);
}

static void job_print_row(struct printer *printer, const struct job_summary *summary)
{
	const Vernier__Job *job = summary->job;
	char hosts[VALUE_TEXT_SIZE];
	struct value values[] = {
		value_text(job->id),
		value_aliases(job),
		value_text(job->n_aliases ? job->aliases[0] : NULL),
		value_text(job->name),
		value_text(job->scheduler),
		value_text(job->cluster),
		value_number(job->restart),
		value_if(job->restart, value_number(job->restart)),
		value_number(job->uid),
		value_state(summary),
		value_time(summary->start_ns),
		value_number(summary->start_ns),
		value_number(summary->end_ns),
		value_elapsed(summary),
		value_list(summary->hosts, summary->host_count),
		value_text(hosts_format(summary->hosts, summary->host_count, 2, hosts)),
	};

	print_row(printer, values);
}

int view_jobs(struct printer *printer, const struct job_list *list, const char *title)
{
	static const struct column columns[] = {
		{ "id", "JOB", 0 },
		{ "aliases", NULL, 0 },
		{ NULL, "ALIAS", COLUMN_OPTIONAL },
		{ "name", "NAME", COLUMN_OPTIONAL },
		{ "scheduler", "SCHEDULER", 0 },
		{ "cluster", "CLUSTER", COLUMN_OPTIONAL },
		{ "restart", NULL, 0 },
		{ NULL, "RESTART", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "uid", "UID", COLUMN_RIGHT },
		{ "state", "STATE", 0 },
		{ "start", "START", 0 },
		{ "start_ns", NULL, 0 },
		{ "end_ns", NULL, 0 },
		{ NULL, "TIME", COLUMN_RIGHT },
		{ "hosts", NULL, 0 },
		{ NULL, "HOSTS", 0 },
	};
	VECTOR(const struct job_summary *) order = { 0 };

	if (vector_reserve(&order, list->jobs.count))
		return -ENOMEM;
	for (; order.count < list->jobs.count; order.count++)
		order.items[order.count] = &list->jobs.items[order.count];
	vector_sort(&order, job_compare_recency, NULL);
	print_table(printer, &(struct table){ .key = "jobs",
					      .title = title,
					      TABLE_COLUMNS(columns),
					      .empty = "No jobs." });
	vector_for_each(job, &order)
		job_print_row(printer, *job);
	print_table_end(printer);
	vector_free(&order);
	return 0;
}

/* A field that text leaves out where it is empty. */
static void print_optional(struct printer *printer, const char *key, const char *label,
			   const char *text)
{
	print_field(printer, key, text && *text ? label : NULL, value_text(text));
}

void view_job(struct printer *printer, const struct job_summary *summary, const char *step)
{
	const Vernier__Job *job = summary->job;
	char text[VALUE_TEXT_SIZE];

	print_field(printer, "id", "Job", value_text(job->id));
	print_optional(printer, "step", "Step", step);
	print_field(printer, "aliases", job->n_aliases ? "Alias" : NULL, value_aliases(job));
	print_optional(printer, "name", "Name", job->name);
	print_optional(printer, "scheduler", "Scheduler", job->scheduler);
	print_optional(printer, "cluster", "Cluster", job->cluster);
	print_field(printer, "restart", job->restart ? "Restart" : NULL,
		    value_number(job->restart));
	print_field(printer, "uid", "Uid", value_number(job->uid));
	print_field(printer, "state", "State", value_state(summary));
	print_field(printer, "start", NULL, value_time(summary->start_ns));
	print_field(printer, "start_ns", NULL, value_number(summary->start_ns));
	print_field(printer, "end_ns", NULL, value_number(summary->end_ns));
	snprintf(text, sizeof(text), "%.32s to %.32s (%.32s)",
		 value_string(value_time(summary->start_ns)),
		 value_string(value_time(summary->end_ns)), value_string(value_elapsed(summary)));
	print_field(printer, NULL, "Recorded", value_text(text));
	print_field(printer, "hosts", NULL, value_list(summary->hosts, summary->host_count));
	print_field(
		printer, NULL, "Hosts",
		value_text(hosts_format(summary->hosts, summary->host_count, HOSTS_NAMED, text)));
}

void view_labels(struct printer *printer, const struct summary *summary)
{
	const char *pairs[LABELS_MAX + 1];
	struct arena arena = { 0 };
	struct labels labels;

	labels_gather(&labels, summary->catalog.dump);
	print_object(printer, "labels", NULL);
	for (size_t i = 0; i < labels.count; i++) {
		const Vernier__Label *label = labels.items[i];
		char *pair = arena_array(&arena, strlen(label->key) + strlen(label->value) + 2, 1);

		if (pair)
			sprintf(pair, "%s=%s", label->key, label->value);
		pairs[i] = pair ?: "";
		/* A key is a member only once, so where processes differ, JSON has the first value. */
		if (!i || strcmp(labels.items[i - 1]->key, label->key) != 0)
			print_field(printer, label->key, NULL,
				    (struct value){ .type = VALUE_TEXT, .text = label->value });
	}
	print_end(printer);
	pairs[labels.count] = "...";
	print_field(printer, NULL, labels.count ? "Labels" : NULL,
		    value_list(pairs, labels.count + labels.more));
	printer->out_of_memory |= arena.failed;
	arena_free(&arena);
}

void view_sources(struct printer *printer, const struct summary *summary)
{
	static const struct column columns[] = {
		{ "name", "SOURCE", 0 },
		{ "folded", "RECORDED", COLUMN_RIGHT },
		{ "dropped", "DROPPED", COLUMN_RIGHT },
	};

	print_table(printer, &(struct table){ .key = "sources",
					      .title = "Sources",
					      TABLE_COLUMNS(columns),
					      .uncut = true });
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct source_total *source = &summary->quality.sources[i];
		struct value values[] = {
			value_text(source_words[i] ?: "unknown"),
			value_count(source->folded),
			value_styled(source->dropped ? STYLE_BAD : STYLE_PLAIN,
				     value_count(source->dropped)),
		};

		if (source->present)
			print_row(printer, values);
	}
	print_table_end(printer);
}

void view_processes(struct printer *printer, const struct summary *summary)
{
	const struct catalog *catalog = &summary->catalog;
	const struct column columns[] = {
		{ "rank", "RANK", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "world", catalog->several_worlds ? "WORLD" : NULL, 0 },
		{ "step", "STEP", COLUMN_OPTIONAL },
		{ "host", "HOST", 0 },
		{ "pid", "PID", COLUMN_RIGHT },
		{ "uid", NULL, 0 },
		{ "name", "NAME", 0 },
		{ "queue_pairs", catalog->queue_pairs.count ? "QUEUE PAIRS" : NULL, COLUMN_RIGHT },
		{ "start_ns", NULL, 0 },
		{ "end_ns", NULL, 0 },
		{ NULL, "ENDED", COLUMN_OPTIONAL },
		{ "state", "STATE", COLUMN_OPTIONAL },
	};
	static const char *const fates[] = { NULL, "running", "exited", "aborted", "killed" };

	print_table(printer, &(struct table){ .key = "processes",
					      .title = "Processes",
					      TABLE_COLUMNS(columns) });
	vector_for_each(id, &summary->details.processes) {
		const struct process *process = &catalog->processes.items[*id];
		struct value values[] = {
			value_if(process->rank_known, value_number(process->rank)),
			value_name(catalog, process->world),
			value_name(catalog, process->step),
			value_name(catalog, process->host),
			value_if(process->pid, value_number(process->pid)),
			value_number(process->uid),
			value_name(catalog, process->name),
			value_count(process->queue_pair_count),
			value_if(process->start_ns, value_number(process->start_ns)),
			value_if(process->end_ns, value_number(process->end_ns)),
			value_time(process->end_ns),
			value_styled(process->fate > FATE_EXITED ? STYLE_BAD : STYLE_PLAIN,
				     value_text(fates[process->fate])),
		};

		print_row(printer, values);
	}
	print_table_end(printer);
}

static struct value value_counter_note(const struct counter *counter)
{
	static const char *const notes[] = {
		NULL,
		"saturated: at least this",
		"reset: at least this",
		"saturated and reset: at least this",
	};
	const char *note = notes[counter->saturated + 2 * counter->was_reset];

	return note ? value_styled(STYLE_WARNING, value_text(note)) : value_null("");
}

static void counter_print_row(struct printer *printer, const struct catalog *catalog,
			      const struct counter *counter)
{
	const struct port *port = &catalog->ports.items[counter->key.port];
	uint32_t pid = catalog->processes.items[counter->key.process].pid;
	enum style style = counter->trouble ? STYLE_WARNING : STYLE_PLAIN;
	struct value values[] = {
		value_text(catalog_job_id(catalog, counter->key.job)),
		value_name(catalog, port->host),
		value_name(catalog, port->device),
		value_number(port->number),
		value_if(pid, value_number(pid)),
		value_styled(style, value_name(catalog, counter->key.name)),
		value_of(counter->in_bytes ? VALUE_BYTES : VALUE_COUNT, counter->increase),
		value_bool(counter->saturated),
		value_bool(counter->was_reset),
		value_bool(!counter->key.process),
		value_counter_note(counter),
	};

	print_row(printer, values);
}

void view_counters(struct printer *printer, const struct summary *summary)
{
	const struct column columns[] = {
		{ "job", summary->catalog.jobs.jobs.count > 1 ? "JOB" : NULL, 0 },
		{ "host", "HOST", 0 },
		{ "device", "DEVICE", 0 },
		{ "port", "PORT", COLUMN_RIGHT },
		{ "pid", "PID", COLUMN_RIGHT | COLUMN_OPTIONAL },
		{ "name", "COUNTER", 0 },
		{ "increase", "INCREASE", COLUMN_RIGHT },
		{ "saturated", NULL, 0 },
		{ "reset", NULL, 0 },
		{ "shared", NULL, 0 },
		{ NULL, "NOTE", COLUMN_OPTIONAL },
	};
	size_t count = summary->details.counters.count, still = 0;

	print_table(printer,
		    &(struct table){
			    .key = "counters",
			    .title = count ? "Port counters (shared with other jobs on the port)" :
					     "Port counters",
			    TABLE_COLUMNS(columns),
			    .empty = count ? "None rose." : NOT_OBSERVED });
	vector_for_each(counter, &summary->details.counters) {
		if (printer->json || counter->increase || counter->saturated || counter->was_reset)
			counter_print_row(printer, &summary->catalog, counter);
		else
			still++;
	}
	print_table_end(printer);
	if (still)
		print_line(printer, STYLE_DIM,
			   "  %s counter%s did not rise. That does not rule out errors: drivers do "
			   "not count them all.",
			   value_string(value_count(still)), plural(still));
}
