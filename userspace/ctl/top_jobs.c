// SPDX-License-Identifier: MIT
#include <errno.h>

#include "ctl/reading.h"
#include "ctl/top.h"

#define MAX_JOBS 256
/* A job stays for this long after its end, so that its fault is seen. */
#define LINGER_NS (10 * NS_PER_SECOND)

static void job_free(struct top_job *job)
{
	rates_free(&job->rates);
	summary_free(&job->summary);
	dump_free(job->dump);
	free(job);
}

static struct top_job *job_get(struct top *top, uint64_t key)
{
	struct top_job *job;

	vector_for_each(known, &top->jobs)
		if ((*known)->key == key)
			return *known;
	job = calloc(1, sizeof(*job));
	if (!job || vector_push(&top->jobs, job)) {
		free(job);
		return NULL;
	}
	job->key = key;
	return job;
}

/* With its earlier steps, which are in the spool by now; but not an older job of the same id. */
static int job_load(const struct top *top, const Vernier__Job *listed, struct dump *own,
		    struct error *error)
{
	const struct spool_query query = { .job = listed->id,
					   .own_only = true,
					   .uid = listed->uid };
	struct dump *all = NULL;
	int status = reading_load_jobs(top->arguments, &query, 0, &all, error);

	dump_allow_unequal_edges(own);
	for (size_t i = 0; !status && i < dump_stream_count(all); i++)
		if (job_hash(dump_header(all, i)->job) == job_hash(listed))
			status = dump_merge_stream(own, all, i, error);
	dump_free(all);
	return status ?: dump_stream_count(own) ? 0 : -ENOENT;
}

static const char *top_spelling(const struct top *top)
{
	return top->arguments->operand_count ? top->arguments->operands[0] : NULL;
}

static bool job_has_step(const struct top_job *job)
{
	vector_for_each(process, &job->summary.catalog.processes)
		if (process->in_scope)
			return true;
	return false;
}

static int job_read(struct top *top, const Vernier__Job *listed, struct error *error)
{
	const unsigned int parts = SUMMARY_TRAFFIC | SUMMARY_FAULTS | SUMMARY_PROGRESS;
	const struct selection selection = { .job = top_spelling(top) };
	struct dump *dump = dump_new();
	int status = dump ? job_load(top, listed, dump, error) : error_no_memory(error);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct top_job *job = status ? NULL : job_get(top, job_hash(listed));

	if (!job) {
		dump_free(dump);
		/* It is listed, and has nothing to show yet. */
		return status == -ENOENT ? 0 : status ?: error_no_memory(error);
	}
	summary_free(&job->summary);
	dump_free(job->dump);
	job->dump = dump;
	job->step = selection.job ? job_spelling_step(selection.job, listed) : NULL;
	status = summary_build(&job->summary, dump, &selection, parts, error);
	if (!status && rates_update(&job->rates, &job->summary, now_ns))
		status = error_no_memory(error);
	job->seen = !status && (!job->step || job_has_step(job));
	return status;
}

static int job_compare(const void *left, const void *right, void *context)
{
	const struct top_job *a = *(struct top_job *const *)left,
			     *b = *(struct top_job *const *)right;

	return compare_u64(!a->summary.faults.list.count, !b->summary.faults.list.count) ?:
		       amount_compare(a->rates.rate.amount, b->rates.rate.amount)	 ?:
		       strverscmp(catalog_job_id(&a->summary.catalog, 0),
				  catalog_job_id(&b->summary.catalog, 0));
}

static int jobs_read(struct top *top, const struct job_list *list, struct error *error)
{
	size_t count = 0;
	int status = 0;

	top->unread = 0;
	vector_for_each(job, &top->jobs)
		(*job)->seen = false;
	/* Where there are too many, those that run come first. */
	for (int running = 1; running >= 0; running--)
		vector_for_each(listed, &list->jobs) {
			if ((listed->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING) !=
			    running)
				continue;
			if (count++ >= MAX_JOBS)
				top->unread++;
			else
				status = status ?: job_read(top, listed->job, error);
		}
	for (size_t i = top->jobs.count; i--;)
		if (!top->jobs.items[i]->seen) {
			job_free(top->jobs.items[i]);
			vector_remove(&top->jobs, i);
		}
	vector_sort(&top->jobs, job_compare, NULL);
	return status;
}

static int step_check(const struct top *top, const struct job_list *list, struct error *error)
{
	const Vernier__Job *job = top_spelling(top) && list->jobs.count ? list->jobs.items[0].job :
									  NULL;
	const char *step = job ? job_spelling_step(top_spelling(top), job) : NULL;

	if (!step || top->jobs.count)
		return 0;
	return error_set(error, -ENOENT, "job %s has no process in step \"%s\"", job->id, step);
}

int top_read(struct top *top, struct error *error)
{
	const struct arguments *arguments = top->arguments;
	const uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	struct job_list list = { 0 };
	struct spool_query query;
	struct dump *dump = NULL;
	int status = reading_parse_query(arguments, top_spelling(top), &query, error);

	if (!query.job)
		query.since_ns = now_ns - min_u64(now_ns, max_u64(LINGER_NS, 2 * top->interval_ns));
	status = status ?: reading_load_jobs(arguments, &query, DUMP_HEADERS_ONLY, &dump, error);
	if (!status && job_list_build(&list, dump))
		status = error_no_memory(error);
	status = status ?: jobs_read(top, &list, error);
	status = status ?: step_check(top, &list, error);
	if (!status)
		top->time_ns = now_ns;
	job_list_free(&list);
	dump_free(dump);
	return status;
}

void top_free(struct top *top)
{
	vector_for_each(job, &top->jobs)
		job_free(*job);
	vector_free(&top->jobs);
}
