// SPDX-License-Identifier: MIT
#include "analysis/jobs.h"

#include <errno.h>
#include <string.h>

#include "analysis/header.h"
#include "analysis/order.h"

static int job_compare(const Vernier__Job *a, const Vernier__Job *b)
{
	return strverscmp(a->id, b->id)			  ?:
		       strcmp(a->cluster, b->cluster)	  ?:
		       strcmp(a->scheduler, b->scheduler) ?:
		       compare_u64(a->uid, b->uid)	  ?:
							    compare_u64(a->restart, b->restart);
}

/* By job and host, and on each host the latest first. */
static int stream_compare(const void *left, const void *right, void *dump)
{
	const Vernier__Header *a = dump_header(dump, *(const size_t *)left);
	const Vernier__Header *b = dump_header(dump, *(const size_t *)right);

	return job_compare(a->job, b->job)		 ?:
		       strverscmp(a->host, b->host)	 ?:
		       compare_u64(b->end_ns, a->end_ns) ?:
							   compare_u64(b->start_ns, a->start_ns);
}

static void job_add_stream(struct job_summary *job, const Vernier__Header *header,
			   bool *daemon_heard)
{
	bool library = header_is_library(header);

	if (header->end_ns >= job->end_ns) {
		job->end_ns = header->end_ns;
		job->job = header->job;
	}
	if (header->start_ns && (!job->start_ns || header->start_ns < job->start_ns))
		job->start_ns = header->start_ns;
	job->stream_count++;
	if (!job->host_count || strcmp(job->hosts[job->host_count - 1], header->host) != 0) {
		job->hosts[job->host_count++] = header->host;
		*daemon_heard = false;
	}
	/* A daemon's streams on a host follow each other, while each process has its own. */
	if (!library && *daemon_heard)
		return;
	*daemon_heard |= !library;
	if (header->state == VERNIER__STREAM_STATE__STREAM_STATE_ENDED)
		return;
	if (header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING) {
		job->state = header->state;
		return;
	}
	job->daemon_interrupted |= !library;
	if (job->state == VERNIER__STREAM_STATE__STREAM_STATE_ENDED)
		job->state = VERNIER__STREAM_STATE__STREAM_STATE_INTERRUPTED;
}

int job_list_build(struct job_list *list, const struct dump *dump)
{
	size_t count = dump_stream_count(dump);
	VECTOR(size_t) order = { 0 };
	struct job_summary *job = NULL;
	bool daemon_heard = false;
	int status = 0;

	*list = (struct job_list){ .job_of_stream = calloc(count + 1, sizeof(uint32_t)),
				   .hosts = calloc(count + 1, sizeof(char *)) };
	if (!list->job_of_stream || !list->hosts || vector_reserve(&order, count))
		return -ENOMEM;
	for (; order.count < count; order.count++)
		order.items[order.count] = order.count;
	vector_sort(&order, stream_compare, dump);
	for (size_t i = 0; i < count; i++) {
		const Vernier__Header *header = dump_header(dump, order.items[i]);
		struct job_summary next = { .job = header->job,
					    .state = VERNIER__STREAM_STATE__STREAM_STATE_ENDED,
					    .hosts = &list->hosts[i] };

		if (!job || job_compare(job->job, header->job)) {
			status = vector_push(&list->jobs, next);
			if (status)
				break;
			job = &list->jobs.items[list->jobs.count - 1];
		}
		job_add_stream(job, header, &daemon_heard);
		list->job_of_stream[order.items[i]] = (uint32_t)list->jobs.count - 1;
	}
	vector_free(&order);
	return status;
}

void job_list_free(struct job_list *list)
{
	vector_free(&list->jobs);
	free(list->job_of_stream);
	free(list->hosts);
	*list = (struct job_list){ 0 };
}

const char *job_spelling_step(const char *spelling, const Vernier__Job *job)
{
	const char *step = NULL;

	for (size_t i = 0; i <= job->n_aliases; i++) {
		const char *name = i ? job->aliases[i - 1] : job->id;
		size_t length = strlen(name);

		if (!strcmp(spelling, name))
			return NULL;
		if (!strncmp(spelling, name, length) && spelling[length] == '.')
			step = spelling + length + 1;
	}
	return step;
}
