/* SPDX-License-Identifier: MIT */
/*
 * The sections that show, job and fault are made of. Documentation/reading.md gives
 * their JSON keys. Those that return a status give 0 or -ENOMEM.
 */
#ifndef CTL_VIEW_H
#define CTL_VIEW_H

#include "analysis/party.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "ctl/printer.h"

#define NOT_OBSERVED "not observed"
#define NO_MESSAGES "No messages were observed."

/* view_job.c */
int view_jobs(struct printer *printer, const struct job_list *list, const char *title);
void view_job(struct printer *printer, const struct job_summary *summary, const char *step);
void view_sources(struct printer *printer, const struct summary *summary);
void view_processes(struct printer *printer, const struct summary *summary);
void view_counters(struct printer *printer, const struct summary *summary);

/* view_ends.c: what has a local and a remote end. */
void view_connections(struct printer *printer, const struct summary *summary);
void view_faults(struct printer *printer, const struct summary *summary, const char *title);

/* view_traffic.c */
void view_totals(struct printer *printer, const struct summary *summary);
int view_pairs(struct printer *printer, struct summary *summary, const char *key, const char *title,
	       bool with_matrix);
int view_tallies(struct printer *printer, const struct summary *summary, enum grouping grouping);

/* view_histograms.c */
void view_operations(struct printer *printer, const struct summary *summary, const char *key,
		     const char *title);
void view_sizes(struct printer *printer, const struct summary *summary);
void view_histograms(struct printer *printer, const struct summary *summary);
void view_timelines(struct printer *printer, const struct summary *summary);

/* view_matrix.c: text alone. */
int view_matrix(struct printer *printer, const struct catalog *catalog, const pair_rows *pairs,
		Vernier__Layer layer);

/* view_caveats.c: "dropped", "complete" and why not. @dimension is one that the result needs. */
void view_caveats(struct printer *printer, const struct summary *summary, const char *dimension);
void view_gaps(struct printer *printer, const struct summary *summary);

static inline struct value value_name(const struct catalog *catalog, name_id name)
{
	return value_text(catalog_text(catalog, name));
}

/* @value, or "not observed". */
static inline struct value value_observed(bool observed, struct value value)
{
	return observed ? value : value_styled(STYLE_WARNING, value_null(NOT_OBSERVED));
}

static inline struct value value_coverage(Vernier__Coverage coverage)
{
	static const char *const words[] = { "none", "partial", "full" };

	return value_text(words[coverage]);
}

/* For text, which marks only the exception. */
static inline struct value value_if_partial(Vernier__Coverage coverage)
{
	if (coverage != VERNIER__COVERAGE__COVERAGE_PART)
		return value_null("");
	return value_styled(STYLE_WARNING, value_text("partial"));
}

static inline const char *layer_word(size_t layer)
{
	return layer_words[layer] ?: "unknown";
}

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif
