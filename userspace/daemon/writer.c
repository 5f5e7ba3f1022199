// SPDX-License-Identifier: MIT
#include "daemon/writer.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "core/vector.h"
#include "daemon/log.h"

#define RETRY_NS (5 * NS_PER_SECOND)
#define PRUNE_PERIOD_NS (3600 * NS_PER_SECOND)
#define BLOCK_BYTES 4096
#define CLOSE_WAIT_SECONDS 30
/* Bounds memory while the spool is full or hung. */
#define MAX_PENDING 1024
/* Bundles can wait in their segments instead, so they leave most of that room to the rest. */
#define MAX_PENDING_BUNDLES 128
#define MAX_PENDING_USER_BUNDLES 16

struct pending {
	struct dump *dump;
	struct spool_bundle name;
	bool bundle;
	uint32_t uid;
	uint64_t due_ns;
};

struct writer {
	char *spool;
	char *host;
	pthread_t thread;
	struct {
		void (*show)(void *context, const struct dump *dump);
		void *context;
	} taps[2];
	size_t tap_count;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VECTOR(struct pending) pending;
	const struct dump *storing; /* in "pending", and not to be freed: the thread reads it */
	bool closing;
	uint64_t failed_writes;
	uint64_t lost_dumps;
	int failure; /* of the latest write */

	struct spool_limits limits;
	uint64_t boot_utc_ns; /* as the clock had it at the start */
	uint64_t prune_due_ns;
	uint64_t room_bytes; /* what may be stored before that is brought forward */
	struct spool_pruning pruned; /* totals */
};

static bool names_share_file(const struct spool_bundle *a, const struct spool_bundle *b)
{
	return !memcmp(a->id, b->id, sizeof(a->id));
}

static void writer_discard(struct writer *writer, size_t index)
{
	struct pending *pending = &writer->pending.items[index];

	dump_free(pending->dump);
	memmove(pending, pending + 1, (--writer->pending.count - index) * sizeof(*pending));
}

static struct pending *writer_soonest(struct writer *writer)
{
	struct pending *soonest = NULL;

	vector_for_each(pending, &writer->pending)
		if (!soonest || pending->due_ns < soonest->due_ns)
			soonest = pending;
	return soonest;
}

/* Called with the lock held, which it drops while it writes. */
static void writer_store(struct writer *writer, const struct dump *dump, struct spool_bundle name)
{
	bool last_try = writer->closing, replaced = false;
	struct error error;
	size_t index = 0;
	int status;

	writer->storing = dump;
	pthread_mutex_unlock(&writer->lock);
	status = spool_store_bundle(writer->spool, dump, &name, &error);
	pthread_mutex_lock(&writer->lock);
	writer->storing = NULL;

	if (status && (status != writer->failure || last_try))
		log_error("%s; %s", error.text, last_try ? "this dump is lost" : "will try again");
	else if (!status && writer->failure)
		log_info("%s takes dumps again", writer->spool);
	writer->failure = status;
	writer->failed_writes += status != 0;
	if (!status && name.final)
		writer->room_bytes -= min_u64(writer->room_bytes, dump_size(dump) + BLOCK_BYTES);

	while (writer->pending.items[index].dump != dump)
		index++;
	for (size_t later = index + 1; later < writer->pending.count; later++)
		replaced |= names_share_file(&writer->pending.items[later].name, &name);
	writer->pending.items[index].due_ns = clock_ns(CLOCK_MONOTONIC) + RETRY_NS;
	writer->lost_dumps += status && last_try && !replaced;
	if (!status || last_try || replaced)
		writer_discard(writer, index);
}

/* Called with the lock held, which it drops meanwhile. */
static void writer_prune(struct writer *writer)
{
	const struct spool_limits limits = writer->limits;
	/* A clock that is stepped forward must not age the dumps. */
	const uint64_t now_ns =
		min_u64(clock_ns(CLOCK_REALTIME), writer->boot_utc_ns + clock_ns(CLOCK_BOOTTIME));
	struct spool_pruning result;
	struct error error;

	writer->prune_due_ns = clock_ns(CLOCK_MONOTONIC) + PRUNE_PERIOD_NS;
	pthread_mutex_unlock(&writer->lock);
	if (spool_prune(writer->spool, writer->host, limits, now_ns, &result, &error))
		log_warning("%s", error.text);
	if (result.displaced_files)
		log_warning("%s: removed %llu dump(s) to stay within spool_max_size", writer->spool,
			    (unsigned long long)result.displaced_files);
	pthread_mutex_lock(&writer->lock);
	writer->pruned.expired_files += result.expired_files;
	writer->pruned.displaced_files += result.displaced_files;
	writer->room_bytes =
		max_u64(limits.bytes - min_u64(limits.bytes, result.kept_bytes), limits.bytes / 20);
}

static void *writer_run(void *context)
{
	struct writer *writer = context;

	pthread_mutex_lock(&writer->lock);
	while (!writer->closing || writer->pending.count) {
		const struct pending *next = writer_soonest(writer);
		const uint64_t due_ns =
			min_u64(next ? next->due_ns : UINT64_MAX, writer->prune_due_ns);
		const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (!writer->closing && (!writer->room_bytes || writer->prune_due_ns <= now_ns)) {
			writer_prune(writer);
		} else if (next && (writer->closing || next->due_ns <= now_ns)) {
			writer_store(writer, next->dump, next->name);
		} else {
			const struct timespec due = { (time_t)(due_ns / NS_PER_SECOND),
						      (long)(due_ns % NS_PER_SECOND) };

			pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC,
					       &due);
		}
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static void writer_free(struct writer *writer)
{
	vector_free(&writer->pending);
	free(writer->spool);
	free(writer->host);
	free(writer);
}

static void writer_recover(const char *spool, const char *host)
{
	struct error error;
	int closed = spool_recover(spool, host, clock_ns(CLOCK_REALTIME), &error);

	if (closed < 0)
		log_warning("%s", error.text);
	else if (closed)
		log_warning("the last daemon died; closed its checkpoints of %d job(s)", closed);
}

int writer_open(const char *spool, const char *host, struct writer **opened, struct error *error)
{
	struct writer *writer = malloc(sizeof(*writer));
	int status;

	if (!writer)
		return error_no_memory(error);
	*writer =
		(struct writer){ .spool = strdup(spool),
				 .host = strdup(host),
				 .boot_utc_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME),
				 .limits = { UINT64_MAX, UINT64_MAX },
				 .prune_due_ns = clock_ns(CLOCK_MONOTONIC) + PRUNE_PERIOD_NS,
				 .room_bytes = UINT64_MAX,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	writer_recover(spool, host);
	status = writer->spool && writer->host ?
			 -pthread_create(&writer->thread, NULL, writer_run, writer) :
			 -ENOMEM;
	if (status) {
		writer_free(writer);
		return error_system(error, status, "cannot start the spool's writer");
	}
	*opened = writer;
	return 0;
}

size_t writer_close(struct writer *writer)
{
	struct timespec deadline;
	size_t lost_before, lost;

	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	lost_before = writer->lost_dumps;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += CLOSE_WAIT_SECONDS;
	if (pthread_timedjoin_np(writer->thread, NULL, &deadline)) {
		/* The thread still uses the writer, and ends with the process. */
		log_error("%s hangs; giving up on it", writer->spool);
		pthread_mutex_lock(&writer->lock);
		lost = writer->lost_dumps - lost_before + writer->pending.count;
		pthread_mutex_unlock(&writer->lock);
		return lost;
	}
	lost = writer->lost_dumps - lost_before;
	writer_free(writer);
	return lost;
}

void writer_note_loss(struct writer *writer, const char *job, const struct error *error)
{
	log_error("job %s: a dump is lost: %s", job, error->text);
	pthread_mutex_lock(&writer->lock);
	writer->lost_dumps++;
	pthread_mutex_unlock(&writer->lock);
}

void writer_set_limits(struct writer *writer, struct spool_limits limits)
{
	pthread_mutex_lock(&writer->lock);
	writer->limits = limits;
	writer->prune_due_ns = 0;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
}

void writer_add_tap(struct writer *writer, void (*tap)(void *context, const struct dump *dump),
		    void *context)
{
	writer->taps[writer->tap_count].show = tap;
	writer->taps[writer->tap_count++].context = context;
}

static bool writer_queue(struct writer *writer, struct pending pending)
{
	bool kept;

	for (size_t i = 0; i < writer->tap_count; i++)
		writer->taps[i].show(writer->taps[i].context, pending.dump);
	pending.uid = dump_header(pending.dump, 0)->job->uid;
	pthread_mutex_lock(&writer->lock);
	for (size_t i = writer->pending.count; i-- > 0;) {
		const struct pending *waiting = &writer->pending.items[i];

		if (waiting->dump != writer->storing &&
		    names_share_file(&waiting->name, &pending.name))
			writer_discard(writer, i);
	}
	kept = writer->pending.count < MAX_PENDING && !vector_push(&writer->pending, pending);
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	return kept;
}

bool writer_submit_bundle(struct writer *writer, struct dump *dump, const struct spool_bundle *name)
{
	return writer_queue(writer,
			    (struct pending){ .dump = dump, .name = *name, .bundle = true });
}

bool writer_takes_bundle(struct writer *writer, uint32_t uid)
{
	size_t all = 0, own = 0;

	pthread_mutex_lock(&writer->lock);
	vector_for_each(pending, &writer->pending) {
		all += pending->bundle;
		own += pending->bundle && pending->uid == uid;
	}
	pthread_mutex_unlock(&writer->lock);
	return all < MAX_PENDING_BUNDLES && own < MAX_PENDING_USER_BUNDLES;
}

bool writer_holds(struct writer *writer, const struct spool_bundle *name)
{
	bool held = false;

	pthread_mutex_lock(&writer->lock);
	vector_for_each(pending, &writer->pending)
		held |= names_share_file(&pending->name, name);
	pthread_mutex_unlock(&writer->lock);
	return held;
}

void writer_submit(struct writer *writer, struct dump *dump)
{
	const struct pending pending = { .dump = dump,
					 .name = spool_bundle_of(dump_header(dump, 0)) };
	struct error error;

	if (writer_queue(writer, pending))
		return;
	error_set(&error, -ENOSPC, "too many are waiting for %s", writer->spool);
	writer_note_loss(writer, dump_header(dump, 0)->job->id, &error);
	dump_free(dump);
}

int writer_read(struct writer *writer, const struct spool_query *query, struct dump *dump,
		struct error *error)
{
	int status = 0;

	pthread_mutex_lock(&writer->lock);
	vector_for_each(pending, &writer->pending)
		if (!status && !pending->bundle &&
		    spool_query_matches(query, dump_header(pending->dump, 0)))
			status = dump_merge(dump, pending->dump, error);
	pthread_mutex_unlock(&writer->lock);
	return status;
}

struct json_object *writer_status(struct writer *writer)
{
	struct json_object *status = json_object_new_object();
	char buffer[128];

	if (!status)
		return NULL;
	pthread_mutex_lock(&writer->lock);
	json_object_object_add(status, "path", json_object_new_string(writer->spool));
	json_object_object_add(status, "pending", json_object_new_uint64(writer->pending.count));
	json_object_object_add(status, "failed_writes",
			       json_object_new_uint64(writer->failed_writes));
	json_object_object_add(status, "lost_dumps", json_object_new_uint64(writer->lost_dumps));
	json_object_object_add(status, "expired_dumps",
			       json_object_new_uint64(writer->pruned.expired_files));
	json_object_object_add(status, "displaced_dumps",
			       json_object_new_uint64(writer->pruned.displaced_files));
	json_object_object_add(status, "error",
			       writer->failure ?
				       json_object_new_string(strerror_r(-writer->failure, buffer,
									 sizeof(buffer))) :
				       NULL);
	pthread_mutex_unlock(&writer->lock);
	return status;
}
