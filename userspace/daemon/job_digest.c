// SPDX-License-Identifier: MIT
#include "daemon/job_digest.h"

#include "core/thread.h"

#define PERIOD_NS NS_PER_SECOND
#define DUTY_DIVISOR 50
#define WATCHED_NS (30 * NS_PER_SECOND)
#define MAX_ENDED_STREAMS 1024

struct job_digest {
	const struct control_ops *ops;
	void *context;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool stopping;
	uint64_t asked_ns; /* 0 while nobody watches */
	struct job_paths paths;

	/* The daemon's loop takes this one, so it is never held across a request. */
	pthread_mutex_t ended_lock;
	struct dump *ended[2]; /* of this period and the one before; NULL while nobody watches */
	uint64_t turned_ns;
};

static struct dump *dump_of_any_edges(void)
{
	struct dump *dump = dump_new();

	if (dump)
		dump_allow_unequal_edges(dump);
	return dump;
}

void job_digest_note(struct job_digest *digest, const struct dump *dump)
{
	pthread_mutex_lock(&digest->ended_lock);
	for (size_t i = 0; digest->ended[0] && i < dump_stream_count(dump); i++)
		if (dump_header(dump, i)->state != VERNIER__STREAM_STATE__STREAM_STATE_RUNNING &&
		    dump_stream_count(digest->ended[0]) < MAX_ENDED_STREAMS)
			dump_merge_stream(digest->ended[0], dump, i, NULL);
	pthread_mutex_unlock(&digest->ended_lock);
}

static void digest_add_ended(struct job_digest *digest, struct dump *dump)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	pthread_mutex_lock(&digest->ended_lock);
	if (!digest->ended[0] || now_ns > digest->turned_ns + JOB_PATHS_LATELY_NS) {
		dump_free(digest->ended[1]);
		digest->ended[1] = digest->ended[0];
		digest->ended[0] = dump_of_any_edges();
		digest->turned_ns = now_ns;
	}
	for (size_t i = 0; i < ARRAY_SIZE(digest->ended); i++)
		if (digest->ended[i])
			dump_merge(dump, digest->ended[i], NULL);
	pthread_mutex_unlock(&digest->ended_lock);
}

static void digest_forget(struct job_digest *digest)
{
	pthread_mutex_lock(&digest->ended_lock);
	for (size_t i = 0; i < ARRAY_SIZE(digest->ended); i++) {
		dump_free(digest->ended[i]);
		digest->ended[i] = NULL;
	}
	pthread_mutex_unlock(&digest->ended_lock);
	job_paths_free(&digest->paths);
	digest->asked_ns = 0;
}

/* Called with the lock held, which it drops meanwhile. A failure leaves the last reading. */
static void digest_read(struct job_digest *digest)
{
	const struct spool_query everything = { 0 };
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	struct job_paths paths;
	struct error error;
	struct dump *dump;
	bool read;

	pthread_mutex_unlock(&digest->lock);
	dump = dump_of_any_edges();
	read = dump && !digest->ops->live_jobs(digest->context, &everything, 0, dump, &error);
	if (read)
		digest_add_ended(digest, dump);
	read = read && !job_paths_read(&paths, dump, now_ns);
	dump_free(dump);
	pthread_mutex_lock(&digest->lock);
	if (read) {
		job_paths_free(&digest->paths);
		digest->paths = paths;
	}
}

static void *digest_run(void *context)
{
	struct job_digest *digest = context;
	uint64_t due_ns = 0;

	pthread_mutex_lock(&digest->lock);
	while (!digest->stopping) {
		const struct timespec due = { (time_t)(due_ns / NS_PER_SECOND),
					      (long)(due_ns % NS_PER_SECOND) };
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		/* The process's time, since the library's threads read the segments. */
		uint64_t used_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

		if (!digest->asked_ns || now_ns > digest->asked_ns + WATCHED_NS) {
			digest_forget(digest);
			pthread_cond_wait(&digest->changed, &digest->lock);
		} else if (now_ns < due_ns) {
			pthread_cond_clockwait(&digest->changed, &digest->lock, CLOCK_MONOTONIC,
					       &due);
		} else {
			digest_read(digest);
			used_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - used_ns;
			due_ns = now_ns + max_u64(PERIOD_NS, DUTY_DIVISOR * used_ns);
		}
	}
	pthread_mutex_unlock(&digest->lock);
	return NULL;
}

struct job_digest *job_digest_open(const struct control_ops *ops, void *context)
{
	struct job_digest *digest = malloc(sizeof(*digest));

	if (!digest)
		return NULL;
	*digest = (struct job_digest){ .ops = ops,
				       .context = context,
				       .lock = PTHREAD_MUTEX_INITIALIZER,
				       .changed = PTHREAD_COND_INITIALIZER,
				       .ended_lock = PTHREAD_MUTEX_INITIALIZER };
	if (!thread_start(&digest->thread, digest_run, digest))
		return digest;
	free(digest);
	return NULL;
}

void job_digest_stop(struct job_digest *digest)
{
	pthread_mutex_lock(&digest->lock);
	digest->stopping = true;
	pthread_cond_signal(&digest->changed);
	pthread_mutex_unlock(&digest->lock);
	pthread_join(digest->thread, NULL);
}

void job_digest_close(struct job_digest *digest)
{
	digest_forget(digest);
	free(digest);
}

const struct job_paths *job_digest_hold(struct job_digest *digest)
{
	pthread_mutex_lock(&digest->lock);
	if (!digest->asked_ns)
		pthread_cond_signal(&digest->changed);
	digest->asked_ns = clock_ns(CLOCK_MONOTONIC);
	return &digest->paths;
}

void job_digest_release(struct job_digest *digest)
{
	pthread_mutex_unlock(&digest->lock);
}
