// SPDX-License-Identifier: MIT
#include "daemon/exporter.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/http.h"
#include "daemon/metrics_jobs.h"
#include "daemon/metrics_node.h"
#include "daemon/writer.h"

#define MIN_PERIOD_NS (500 * NS_PER_MS)
#define DUTY_DIVISOR 20
#define MAX_VERDICTS_BYTES (4 << 20)
#define VERDICTS_BEGINNING "# HELP vernier_"

struct exporter {
	struct daemon *daemon;
	struct http *http;
	struct ledger *ledger;
	char *address;
	char *verdicts_file;
	uint16_t port;

	/* The server's thread's own. */
	figures_list jobs;
	char *node
		[2]; /* the rest of an answer, as text and as protobuf; NULL until it is asked for */
	size_t node_sizes[2];
	uint64_t due_ns;
};

static struct dump *live_read(struct exporter *exporter, unsigned int flags, struct error *error)
{
	struct dump *dump = dump_new();

	if (!dump) {
		error_no_memory(error);
		return NULL;
	}
	dump_allow_unequal_edges(dump);
	if (!daemon_control_ops.live_jobs(exporter->daemon, &(struct spool_query){ 0 }, flags, dump,
					  error))
		return dump;
	dump_free(dump);
	return NULL;
}

/* Only the list of headers has a job that is between two steps. */
static int exporter_refresh(struct exporter *exporter, struct error *error)
{
	const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct dump *headers, *live;
	ledger_rows rows = { 0 };
	int status = -EIO;

	if (now_ns < exporter->due_ns)
		return 0;
	live = live_read(exporter, 0, error);
	headers = live ? live_read(exporter, DUMP_HEADERS_ONLY, error) : NULL;
	if (headers) {
		ledger_note(exporter->ledger, live, now_ns);
		status = ledger_scrape(exporter->ledger, headers, now_ns, &rows) ?:
				 figures_update(&exporter->jobs, exporter->ledger, &rows);
		status = status ? error_no_memory(error) : 0;
	}
	vector_free(&rows);
	dump_free(headers);
	dump_free(live);
	for (int i = 0; i < 2; i++) {
		free(exporter->node[i]);
		exporter->node[i] = NULL;
	}
	if (!status)
		exporter->due_ns =
			now_ns +
			max_u64(MIN_PERIOD_NS, DUTY_DIVISOR * (clock_ns(CLOCK_MONOTONIC) - now_ns));
	return status;
}

static void node_write(struct exporter *exporter, struct metrics *metrics)
{
	struct json_object *status;

	daemon_lock(exporter->daemon);
	status = exporter->daemon->stopping ? NULL : daemon_status(exporter->daemon);
	if (status)
		metrics_write_node(metrics, &exporter->daemon->monitor);
	daemon_unlock(exporter->daemon);
	metrics->failed |= !status;
	if (status)
		metrics_write_daemon(metrics, status);
	json_object_put(status);
	metrics_single(metrics, METRIC_COUNTER, "vernier_metrics_omitted_jobs_total",
		       "How often a job's series were left out, at a bound.",
		       (double)ledger_omissions(exporter->ledger));
}

static void answer_write(struct exporter *exporter, struct metrics *metrics)
{
	fwrite(exporter->node[metrics->protobuf], 1, exporter->node_sizes[metrics->protobuf],
	       metrics->stream);
	metrics_write_jobs(metrics, &exporter->jobs);
}

/* What @write writes, to be freed; NULL without memory. */
static char *exporter_render(struct exporter *exporter, typeof(node_write) *write, bool protobuf,
			     size_t *size)
{
	char *bytes = NULL;
	struct metrics metrics = { .stream = open_memstream(&bytes, size), .protobuf = protobuf };
	bool failed;

	if (!metrics.stream)
		return NULL;
	write(exporter, &metrics);
	failed = metrics_finish(&metrics) || ferror(metrics.stream);
	if (!fclose(metrics.stream) && !failed)
		return bytes;
	free(bytes);
	return NULL;
}

static int metrics_get(void *context, const struct http_request *request,
		       struct http_answer *answer, struct error *error)
{
	const bool protobuf = strstr(request->accept, "proto=io.prometheus.client.MetricFamily");
	struct exporter *exporter = context;
	int status = exporter_refresh(exporter, error);

	if (status)
		return status;
	if (!exporter->node[protobuf])
		exporter->node[protobuf] = exporter_render(exporter, node_write, protobuf,
							   &exporter->node_sizes[protobuf]);
	if (exporter->node[protobuf])
		answer->body = exporter_render(exporter, answer_write, protobuf, &answer->size);
	answer->content_type = protobuf ? METRICS_PROTOBUF_TYPE : METRICS_TEXT_TYPE;
	return answer->body ? 0 :
			      error_set(error, -ENOMEM, "the daemon is stopping, or out of memory");
}

/* The watcher may be a lesser user, who must not have the daemon hand out some other file. */
static int verdicts_get(void *context, const struct http_request *request,
			struct http_answer *answer, struct error *error)
{
	const struct exporter *exporter = context;
	struct stat file;
	ssize_t size = 0;
	char *text = NULL;
	int fd;

	if (!*exporter->verdicts_file)
		return error_set(error, -ENOENT, "[metrics] names no verdicts_file");
	fd = open(exporter->verdicts_file,
		  O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return error_system(error, -errno, "cannot open the verdicts_file");
	if (!fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_size <= MAX_VERDICTS_BYTES)
		text = calloc((size_t)file.st_size + 1, 1);
	if (text)
		size = read(fd, text, (size_t)file.st_size);
	close(fd);
	if (size <= 0 || size != file.st_size ||
	    strncmp(text, VERDICTS_BEGINNING, strlen(VERDICTS_BEGINNING)) != 0) {
		free(text);
		return error_set(error, -EINVAL,
				 "the verdicts_file is not from \"diagnose --watch\"");
	}
	*answer = (struct http_answer){ text, (size_t)size, METRICS_TEXT_TYPE };
	return 0;
}

static const struct http_route routes[] = {
	{ "GET", "/metrics", metrics_get },
	{ "GET", "/verdicts", verdicts_get },
	{ 0 },
};

static void exporter_note_dump(void *ledger, const struct dump *dump)
{
	ledger_note(ledger, dump, clock_ns(CLOCK_MONOTONIC));
}

static int exporter_start(struct exporter *exporter, const struct config_metrics *config,
			  struct error *error)
{
	struct http_settings settings = { .address = exporter->address,
					  .port = (uint16_t)config->port,
					  .certificate_file = *config->certificate_file ?
								      config->certificate_file :
								      NULL,
					  .key_file = config->key_file,
					  .routes = routes,
					  .context = exporter };
	int status = *config->token_file ?
			     secret_read(&settings.token, config->token_file, "token", error) :
			     0;

	status = status ?: http_open(&settings, &exporter->http, error);
	if (!status)
		exporter->port = http_port(exporter->http);
	return status ? error_prefix(error, status, "[metrics]") : 0;
}

int exporter_open(struct daemon *daemon, struct error *error)
{
	const struct config_metrics *config = &daemon->config->metrics;
	struct exporter *exporter;

	if (!config->enabled)
		return 0;
	exporter = daemon->exporter = calloc(1, sizeof(*exporter));
	if (!exporter)
		return error_no_memory(error);
	exporter->daemon = daemon;
	exporter->address = strdup(config->address);
	exporter->verdicts_file = strdup(config->verdicts_file);
	exporter->ledger = ledger_open(config->max_jobs, config->linger_ns);
	if (!exporter->address || !exporter->verdicts_file || !exporter->ledger)
		return error_no_memory(error);
	writer_add_tap(daemon->writer, exporter_note_dump, exporter->ledger);
	return exporter_start(exporter, config, error);
}

void exporter_stop(struct exporter *exporter)
{
	if (exporter->http)
		http_close(exporter->http);
	exporter->http = NULL;
}

void exporter_close(struct exporter *exporter)
{
	if (exporter->ledger)
		ledger_close(exporter->ledger);
	figures_free(&exporter->jobs);
	free(exporter->node[0]);
	free(exporter->node[1]);
	free(exporter->address);
	free(exporter->verdicts_file);
	free(exporter);
}

void exporter_describe(const struct exporter *exporter, struct json_object *status)
{
	struct json_object *part = status ? json_object_new_object() : NULL;

	if (!part || json_object_object_add(status, "metrics", part)) {
		json_object_put(part);
		return;
	}
	json_object_object_add(part, "state", json_object_new_string(exporter ? "active" : "off"));
	if (!exporter)
		return;
	json_object_object_add(part, "address", json_object_new_string(exporter->address));
	json_object_object_add(part, "port", json_object_new_int(exporter->port));
}

bool exporter_settings_equal(const struct config_metrics *a, const struct config_metrics *b)
{
	return a->enabled == b->enabled && a->port == b->port && a->max_jobs == b->max_jobs &&
	       a->linger_ns == b->linger_ns && !strcmp(a->address, b->address) &&
	       !strcmp(a->token_file, b->token_file) && !strcmp(a->key_file, b->key_file) &&
	       !strcmp(a->certificate_file, b->certificate_file) &&
	       !strcmp(a->verdicts_file, b->verdicts_file);
}
