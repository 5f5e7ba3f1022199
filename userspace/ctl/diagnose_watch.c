// SPDX-License-Identifier: MIT
#include "ctl/diagnose_watch.h"

#include <errno.h>
#include <signal.h>

#include "analysis/watch.h"
#include "core/config.h"
#include "core/hostlist.h"
#include "ctl/command.h"
#include "ctl/fetch.h"
#include "ctl/watch_metrics.h"

#define DEFAULT_PEERS 8
#define MAX_NODES 65536
/* Learn the lanes, hand out the targets, and wait until each daemon can vouch for a sample. */
#define FIRST_REPORT_ROUND 4
/* A suspect is printed again once it is this sure. */
#define SURE 0.75
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

const struct command_option option_watch = {
	"watch", 0, NULL, "ask the daemons each second, and print each new diagnosis"
};
const struct command_option option_nodes = { "nodes", 0, "HOSTLIST",
					     "the daemons to ask, each HOST or HOST:PORT" };
const struct command_option option_token_file = {
	"token-file", 0, "FILE", "their token; by default " CONFIG_DEFAULT_TOKEN_FILE
};
const struct command_option option_peers = { "peers", 0, "N",
					     "how many others each port probes; by default 8" };
const struct command_option option_rounds = { "rounds", 0, "N",
					      "stop after that many seconds of watching" };
const struct command_option option_metrics_file = { "metrics-file", 0, "FILE",
						    "keep the verdicts there, for Prometheus" };

struct watcher {
	struct watch watch;
	struct fetch *fetch;
	VECTOR(char *) addresses; /* HOST:PORT, beside the nodes */
	const struct diagnosis_options *options;
	bool lists_unobserved;
	const char *metrics_path; /* or NULL */
	bool metrics_failing;
	uint64_t peers;
	uint64_t last_round; /* 0 for none */

	uint64_t round;
	uint64_t late_rounds;
	uint64_t printed; /* a hash of what was */
};

struct verdict {
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct watch_totals totals;
	size_t answering;
	uint64_t common_key;
	size_t gaps; /* daemons whose evidence is missing, or some of it */
	size_t probing;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = 1;
}

int diagnose_watch_check(const struct arguments *arguments, struct error *error)
{
	const struct command_option *const options[] = { WATCH_OPTIONS };

	if (arguments_value(arguments, &option_watch))
		return arguments_value(arguments, &option_nodes) ?
			       0 :
			       error_set(error, -EINVAL, "--watch needs --nodes HOSTLIST");
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (arguments_value(arguments, options[i]))
			return error_set(error, -EINVAL, "--%s needs --watch", options[i]->name);
	return 0;
}

static int watcher_add_node(void *context, const char *text, struct error *error)
{
	size_t length = strspn(text, NAME_LETTERS);
	uint64_t port = CONFIG_DEFAULT_HTTP_PORT;
	char host[HOSTLIST_MAX_NAME_BYTES + 1];
	struct watcher *watcher = context;
	char *address;

	if (!length || (text[length] && text[length] != ':'))
		return error_set(error, -EINVAL, "--nodes: \"%s\" is not HOST or HOST:PORT", text);
	if (text[length] &&
	    parse_number("a port of --nodes", text + length + 1, 1, UINT16_MAX, &port, error))
		return -EINVAL;
	if (watcher->addresses.count == MAX_NODES)
		return error_set(error, -EINVAL, "--nodes: more than %d nodes", MAX_NODES);
	snprintf(host, sizeof(host), "%.*s", (int)length, text);
	if (asprintf(&address, "%s:%u", host, (unsigned int)port) < 0)
		return error_no_memory(error);
	if (vector_push(&watcher->addresses, address)) {
		free(address);
		return error_no_memory(error);
	}
	return watch_add_node(&watcher->watch, host) ? error_no_memory(error) : 0;
}

static int watcher_take(void *context, const struct fetch_result *result)
{
	struct watch *watch = context;

	if (result->failure)
		return watch_take_failure(watch, result->target, result->failure);
	return watch_take_answer(watch, result->target, result->answer, result->asked_ns,
				 result->heard_ns);
}

static int watcher_open(struct watcher *watcher, const struct arguments *arguments,
			struct error *error)
{
	const char *path = arguments_value(arguments, &option_token_file);
	const char *rounds = arguments_value(arguments, &option_rounds);
	const char *peers = arguments_value(arguments, &option_peers);
	struct secret token;
	int status;

	if ((peers && parse_number("--peers", peers, 0, WATCH_MAX_PEERS, &watcher->peers, error)) ||
	    (rounds &&
	     parse_number("--rounds", rounds, 1, UINT32_MAX, &watcher->last_round, error)))
		return -EINVAL;
	status = hostlist_expand(arguments_value(arguments, &option_nodes), watcher_add_node,
				 watcher, error);
	if (!status && !watcher->addresses.count)
		status = error_set(error, -EINVAL, "--nodes names no node");
	status = status ?: secret_read(&token, path ?: CONFIG_DEFAULT_TOKEN_FILE, "token", error);
	return status ?:
			fetch_open(watcher->addresses.count, &token, watcher_take, &watcher->watch,
				   &watcher->fetch, error);
}

/* One that has not answered the last request yet is not asked again. */
static int watcher_ask(struct watcher *watcher)
{
	char url[HOSTLIST_MAX_NAME_BYTES + 32];
	int status = 0;

	for (size_t i = 0; i < watcher->addresses.count && !status; i++) {
		struct arena arena = { 0 };
		struct wire plan;

		if (fetch_is_busy(watcher->fetch, i))
			continue;
		snprintf(url, sizeof(url), "http://%s/evidence", watcher->addresses.items[i]);
		status =
			watch_plan(&watcher->watch, i, (unsigned int)watcher->peers, &arena, &plan);
		status = status ?: fetch_post(watcher->fetch, i, url, plan);
		arena_free(&arena);
	}
	return status;
}

static int verdict_build(struct verdict *verdict, struct watcher *watcher)
{
	int status = evidence_init(&verdict->evidence, watcher->watch.fabric);
	struct error reason;

	verdict->common_key = watch_common_key(&watcher->watch);
	vector_for_each(node, &watcher->watch.nodes) {
		bool answering = node->report && !node->problem;

		verdict->answering += answering;
		verdict->gaps += watch_trouble(node, verdict->common_key, &reason) == TROUBLE_GAP;
		verdict->probing += answering && node->report->instance;
	}
	if (!status)
		status = watch_evidence(&watcher->watch, clock_ns(CLOCK_MONOTONIC),
					&verdict->evidence, &verdict->totals);
	return status ?: diagnosis_build(&verdict->diagnosis, &verdict->evidence, watcher->options);
}

/* Of what is suspected and who has trouble, in any order, and not of figures that drift. */
static uint64_t verdict_hash(const struct verdict *verdict, const struct watcher *watcher)
{
	uint64_t hash = map_mix(verdict->probing, !verdict->evidence.observations.count + 1);
	struct error reason;

	vector_for_each(suspect, &verdict->diagnosis.suspects) {
		uint64_t part = map_mix(map_mix(suspect->kind, suspect->node), suspect->jobs.count);

		hash += map_hash_bytes(part + (suspect->confidence >= SURE), suspect->links.items,
				       suspect->links.count * sizeof(link_id));
	}
	for (size_t i = 0; i < REMARK_KINDS; i++)
		hash = map_mix(hash, verdict->diagnosis.remarks[i].paths > 0);
	vector_for_each(node, &watcher->watch.nodes)
		hash = map_mix(hash, 2 * watch_trouble(node, verdict->common_key, &reason) +
					     (node->problem != NULL));
	return hash;
}

static void print_troubles(struct printer *printer, const struct watcher *watcher,
			   uint64_t common_key)
{
	static const struct column columns[] = {
		{ "node", "NODE", 0 },
		{ "host", "HOST", COLUMN_OPTIONAL },
		{ "answers", NULL, 0 },
		{ "reason", "TROUBLE", 0 },
	};

	print_table(printer,
		    &(struct table){ .key = "troubles", .title = "", TABLE_COLUMNS(columns) });
	for (size_t i = 0; i < watcher->watch.nodes.count; i++) {
		const struct watch_node *node = &watcher->watch.nodes.items[i];
		struct error reason;

		if (watch_trouble(node, common_key, &reason) != TROUBLE_NONE)
			print_row(printer,
				  (struct value[]){
					  value_text(watcher->addresses.items[i]),
					  value_text(node->report ? node->report->host : NULL),
					  value_count(node->answers),
					  value_text(reason.text),
				  });
	}
	print_table_end(printer);
}

static int verdict_print(const struct verdict *verdict, const struct watcher *watcher,
			 struct printer *printer)
{
	const struct watch_totals *totals = &verdict->totals;
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), answers = 0;

	vector_for_each(node, &watcher->watch.nodes)
		answers += node->answers;
	print_line(printer, STYLE_BOLD,
		   "%s  %zu of %zu daemons answer, and %zu probe: %s paths probed, %s traced, "
		   "%s of jobs",
		   value_string(value_time(now_ns)), verdict->answering, watcher->watch.nodes.count,
		   verdict->probing, value_string(value_count(totals->probed_paths)),
		   value_string(value_count(totals->traced_paths)),
		   value_string(value_count(totals->job_paths)));
	if (totals->omitted_job_paths)
		print_line(printer, STYLE_WARNING,
			   "%s more paths of jobs are past a daemon's bound, or leave this fabric.",
			   value_string(value_count(totals->omitted_job_paths)));
	print_object(printer, "watch", NULL);
	print_field(printer, "time_ns", NULL, value_number(now_ns));
	print_field(printer, "rounds", NULL, value_count(watcher->round));
	print_field(printer, "late_rounds", NULL, value_count(watcher->late_rounds));
	print_field(printer, "answers", NULL, value_count(answers));
	print_field(printer, "nodes", NULL, value_count(watcher->watch.nodes.count));
	print_field(printer, "answering", NULL, value_count(verdict->answering));
	print_field(printer, "probing", NULL, value_count(verdict->probing));
	print_field(printer, "probed_paths", NULL, value_count(totals->probed_paths));
	print_field(printer, "traced_paths", NULL, value_count(totals->traced_paths));
	print_field(printer, "job_paths", NULL, value_count(totals->job_paths));
	print_field(printer, "omitted_job_paths", NULL, value_count(totals->omitted_job_paths));
	print_troubles(printer, watcher, verdict->common_key);
	print_end(printer);
	print_space(printer);
	if (view_diagnosis(printer, &verdict->evidence, &verdict->diagnosis))
		return -ENOMEM;
	if (watcher->lists_unobserved)
		view_unobserved(printer, watcher->watch.fabric, &verdict->diagnosis);
	return 0;
}

/* Each report is a whole of its own, so it takes a printer of its own. */
static int watcher_report(struct watcher *watcher, const struct verdict *verdict, bool last,
			  const struct printer *model, struct error *error)
{
	uint64_t hash = verdict_hash(verdict, watcher);
	struct printer printer = *model;
	int status;

	if (!last && (watcher->round < FIRST_REPORT_ROUND || hash == watcher->printed))
		return 0;
	printer.needs_space = watcher->printed && !printer.json;
	watcher->printed = hash;
	status = verdict_print(verdict, watcher, &printer) ? error_no_memory(error) : 0;
	return printer_finish(&printer, error) ?: status;
}

/* A full disk does not end the watch: the file's time stamp goes stale, which is alerted on. */
static int watcher_export(struct watcher *watcher, const struct verdict *verdict,
			  struct error *error)
{
	const struct watch_census census = { watcher->watch.nodes.count, verdict->answering,
					     verdict->gaps };
	int status;

	if (!watcher->metrics_path)
		return 0;
	status = watch_metrics_write(watcher->metrics_path, watcher->watch.fabric,
				     &verdict->diagnosis, census, error);
	if (status && watcher->round > 1 && !watcher->metrics_failing)
		command_message("warning: %s", error->text);
	watcher->metrics_failing = status;
	return watcher->round > 1 ? 0 : status;
}

static int verdict_status(const struct verdict *verdict, struct error *error)
{
	if (!verdict->answering)
		return error_set(error, -EHOSTUNREACH, "no daemon answers");
	return diagnosis_found_something(&verdict->diagnosis) || verdict->gaps ? COMMAND_FOUND :
										 COMMAND_FINE;
}

static int watcher_round(struct watcher *watcher, uint64_t begun_ns, bool last,
			 const struct printer *printer, struct error *error)
{
	struct verdict verdict = { 0 };
	int status = watcher_ask(watcher);

	/* Half a round for the answers: those that take longer count in the next. */
	status = status ?: fetch_wait(watcher->fetch, begun_ns + WATCH_ROUND_NS / 2);
	if (status || verdict_build(&verdict, watcher))
		status = error_no_memory(error);
	else
		status = watcher_export(watcher, &verdict, error) ?:
				 watcher_report(watcher, &verdict, last, printer, error);
	if (!status && last)
		status = verdict_status(&verdict, error);
	diagnosis_free(&verdict.diagnosis);
	evidence_free(&verdict.evidence);
	return status;
}

static int watcher_run(struct watcher *watcher, const struct printer *printer, struct error *error)
{
	for (uint64_t begun_ns = clock_ns(CLOCK_MONOTONIC);;) {
		bool last = ++watcher->round == watcher->last_round || interrupted;
		int status = watcher_round(watcher, begun_ns, last, printer, error);
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		struct timespec next;

		if (status || last)
			return status;
		watcher->late_rounds += now_ns > begun_ns + WATCH_ROUND_NS;
		begun_ns = max_u64(begun_ns + WATCH_ROUND_NS, now_ns);
		if (fetch_wait(watcher->fetch, begun_ns))
			return error_no_memory(error);
		next = (struct timespec){ (time_t)(begun_ns / NS_PER_SECOND),
					  (long)(begun_ns % NS_PER_SECOND) };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		begun_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

int diagnose_watch(const struct arguments *arguments, const struct fabric *fabric,
		   const struct diagnosis_options *options, struct printer *printer,
		   struct error *error)
{
	const struct sigaction once = { .sa_handler = interrupt,
					.sa_flags = SA_RESETHAND | SA_RESTART };
	struct watcher watcher = { .options = options,
				   .lists_unobserved =
					   arguments_value(arguments, &option_unobserved),
				   .metrics_path = arguments_value(arguments, &option_metrics_file),
				   .peers = DEFAULT_PEERS };
	int status = watch_init(&watcher.watch, fabric, clock_ns(CLOCK_MONOTONIC));

	status = status ? error_no_memory(error) : watcher_open(&watcher, arguments, error);
	if (!status) {
		sigaction(SIGINT, &once, NULL);
		sigaction(SIGTERM, &once, NULL);
		status = watcher_run(&watcher, printer, error);
		fetch_close(watcher.fetch);
	}
	vector_for_each(address, &watcher.addresses)
		free(*address);
	vector_free(&watcher.addresses);
	watch_free(&watcher.watch);
	return status;
}
