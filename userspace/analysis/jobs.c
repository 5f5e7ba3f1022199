// SPDX-License-Identifier: MIT
#include "analysis/jobs.h"

#include <errno.h>
#include <string.h>

#include "analysis/header.h"
#include "analysis/names.h"
#include "analysis/order.h"
#include "core/map.h"
#include "core/util.h"

/* A header's part in the order. Sorting the headers themselves would wait for memory. */
struct stream_key {
	name_id id;
	name_id cluster;
	name_id scheduler;
	uint32_t uid;
	uint32_t restart;
	name_id host;
	uint64_t start_ns;
	uint64_t end_ns;
	size_t index;
};

typedef VECTOR(struct stream_key) stream_keys;

static int job_compare(const struct names *names, const struct stream_key *a,
		       const struct stream_key *b)
{
	int order = names_compare(names, a->id, b->id);

	order = order ?: names_compare(names, a->cluster, b->cluster);
	order = order ?: names_compare(names, a->scheduler, b->scheduler);
	return order ?: compare_u64(a->uid, b->uid) ?: compare_u64(a->restart, b->restart);
}

/* By job and host, and on each host the latest first. */
static int stream_key_compare(const void *left, const void *right, void *names)
{
	const struct stream_key *a = left, *b = right;
	int order = job_compare(names, a, b) ?: names_compare(names, a->host, b->host);

	order = order ?: compare_u64(b->end_ns, a->end_ns);
	return order ?: compare_u64(b->start_ns, a->start_ns) ?: compare_u64(a->index, b->index);
}

static int streams_sort(stream_keys *keys, struct names *names, const struct dump *dump)
{
	if (vector_reserve(keys, dump_stream_count(dump)))
		return -ENOMEM;
	for (; keys->count < dump_stream_count(dump); keys->count++) {
		const Vernier__Header *header = dump_header(dump, keys->count);

		keys->items[keys->count] = (struct stream_key){
			.id = names_add(names, header->job->id),
			.cluster = names_add(names, header->job->cluster),
			.scheduler = names_add(names, header->job->scheduler),
			.uid = header->job->uid,
			.restart = header->job->restart,
			.host = names_add(names, header->host),
			.start_ns = header->start_ns,
			.end_ns = header->end_ns,
			.index = keys->count,
		};
	}
	vector_sort(keys, stream_key_compare, names);
	return names->failed ? -ENOMEM : 0;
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

static int job_list_fill(struct job_list *list, const struct dump *dump, const stream_keys *keys,
			 const struct names *names)
{
	bool daemon_heard = false;

	for (size_t i = 0; i < keys->count; i++) {
		const struct stream_key *key = &keys->items[i];
		const Vernier__Header *header = dump_header(dump, key->index);
		struct job_summary next = { .job = header->job,
					    .state = VERNIER__STREAM_STATE__STREAM_STATE_ENDED,
					    .hosts = &list->hosts[i] };

		if ((!i || job_compare(names, key - 1, key)) && vector_push(&list->jobs, next))
			return -ENOMEM;
		job_add_stream(&list->jobs.items[list->jobs.count - 1], header, &daemon_heard);
		list->job_of_stream[key->index] = (uint32_t)list->jobs.count - 1;
		list->streams[i] = key->index;
	}
	return 0;
}

int job_list_build(struct job_list *list, const struct dump *dump)
{
	size_t count = dump_stream_count(dump);
	struct names names = { 0 };
	stream_keys keys = { 0 };
	int status;

	*list = (struct job_list){ .job_of_stream = calloc(count + 1, sizeof(uint32_t)),
				   .streams = calloc(count + 1, sizeof(size_t)),
				   .hosts = calloc(count + 1, sizeof(char *)) };
	if (!list->job_of_stream || !list->streams || !list->hosts)
		return -ENOMEM;
	status = streams_sort(&keys, &names, dump) ?: job_list_fill(list, dump, &keys, &names);
	vector_free(&keys);
	names_free(&names);
	return status;
}

void job_list_free(struct job_list *list)
{
	vector_free(&list->jobs);
	free(list->job_of_stream);
	free(list->streams);
	free(list->hosts);
	*list = (struct job_list){ 0 };
}

uint64_t job_hash(const Vernier__Job *job)
{
	const char *const texts[] = { job->cluster, job->scheduler, job->id };
	uint64_t hash = (uint64_t)job->uid << 32 | job->restart;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		hash = map_hash_bytes(hash, texts[i], strlen(texts[i]));
	return hash;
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
