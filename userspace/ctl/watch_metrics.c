// SPDX-License-Identifier: MIT
#include "ctl/watch_metrics.h"

#include "core/metrics.h"
#include "core/output_file.h"
#include "ctl/fabric_options.h"
#include "ctl/view_suspects.h"

#define MAX_SUSPECTS 64
#define MAX_JOBS 32 /* of a suspect */

enum figure { FIGURE_CONFIDENCE, FIGURE_LOSS, FIGURE_DELAY, FIGURE_JOBS, FIGURES };

static const char *const families[FIGURES][2] = {
	[FIGURE_CONFIDENCE] = { "vernier_suspect_confidence_ratio",
				"How likely it is that the fault is in this part." },
	[FIGURE_LOSS] = { "vernier_suspect_loss_ratio",
			  "The share of packets that the part loses." },
	[FIGURE_DELAY] = { "vernier_suspect_delay_seconds", "What the part adds to a crossing." },
	[FIGURE_JOBS] = { "vernier_suspect_job_info", "A job whose paths cross the part." },
};

/* A cable keeps its name whichever of its directions is bad, so that its alert stays one. */
static const char *part_format(const struct fabric *fabric, const struct suspect *suspect,
			       char text[VALUE_TEXT_SIZE])
{
	size_t count = suspect->links.count;

	if (suspect->node != FABRIC_NONE)
		return suspect_node_name(fabric, suspect);
	if (!count)
		return "the whole fabric";
	snprintf(text, VALUE_TEXT_SIZE, "%.450s", link_string(fabric, suspect->links.items[0]));
	if (count > 1)
		snprintf(text + strlen(text), 48, " or one of %zu more", count - 1);
	return text;
}

/* One repeated series would fail the whole scrape. */
static bool suspect_is_repeated(const struct fabric *fabric, const struct suspect *first,
				const struct suspect *suspect)
{
	char texts[2][VALUE_TEXT_SIZE];

	for (; first < suspect; first++)
		if (first->kind == suspect->kind && !strcmp(part_format(fabric, first, texts[0]),
							    part_format(fabric, suspect, texts[1])))
			return true;
	return false;
}

static void suspect_write(struct metrics *metrics, const struct fabric *fabric,
			  const struct suspect *suspect, enum figure figure)
{
	char text[VALUE_TEXT_SIZE];
	const char *kind = suspect_kind_word(suspect->kind),
		   *part = part_format(fabric, suspect, text);
	const char *const *labels = LABELS("kind", kind, "part", part, "witness",
					   suspect->one_user ? "user" : "daemon", "silenced",
					   suspect->silenced ? "true" : "false");

	if (figure == FIGURE_CONFIDENCE)
		metrics_sample(metrics, labels, suspect->confidence);
	if (figure == FIGURE_LOSS && suspect->loss >= 0)
		metrics_sample(metrics, labels, suspect->loss);
	if (figure == FIGURE_DELAY && suspect->delay_ns)
		metrics_sample(metrics, labels, (double)suspect->delay_ns / NS_PER_SECOND);
	for (size_t i = 0; figure == FIGURE_JOBS && i < min_u64(suspect->jobs.count, MAX_JOBS); i++)
		metrics_sample(metrics,
			       LABELS("kind", kind, "part", part, "jobid", suspect->jobs.items[i]),
			       1);
}

static void verdicts_write(struct metrics *metrics, const struct fabric *fabric,
			   const struct diagnosis *diagnosis, struct watch_census census)
{
	const struct suspect *suspects = diagnosis->suspects.items;

	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_timestamp_seconds",
		       "When the watcher last gave its verdicts.",
		       (double)clock_ns(CLOCK_REALTIME) / NS_PER_SECOND);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_daemons",
		       "Daemons that the watcher asks.", (double)census.daemons);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_answering_daemons",
		       "Those that answer.", (double)census.answering);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_troubled_daemons",
		       "Those whose evidence is missing, in whole or in part.",
		       (double)census.troubled);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_links", "Links of the fabric.",
		       (double)fabric->links.count);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_unobserved_links",
		       "Those that no evidence crosses.", (double)diagnosis->unobserved.count);
	metrics_single(metrics, METRIC_GAUGE, "vernier_watch_suspects",
		       "Suspects that are not silenced, with series or not.",
		       (double)diagnosis->active_count);
	for (enum figure figure = 0; figure < FIGURES; figure++) {
		metrics_family(metrics, METRIC_GAUGE, families[figure][0], families[figure][1]);
		for (size_t i = 0; i < min_u64(diagnosis->suspects.count, MAX_SUSPECTS); i++)
			if (!suspect_is_repeated(fabric, suspects, &suspects[i]))
				suspect_write(metrics, fabric, &suspects[i], figure);
	}
}

int watch_metrics_write(const char *path, const struct fabric *fabric,
			const struct diagnosis *diagnosis, struct watch_census census,
			struct error *error)
{
	struct metrics metrics = { 0 };
	struct output_file file;
	int status = output_file_open(&file, path, error);

	if (status)
		return status;
	metrics.stream = file.stream;
	verdicts_write(&metrics, fabric, diagnosis, census);
	return output_file_close(&file, metrics_finish(&metrics) ? error_no_memory(error) : 0,
				 error);
}
