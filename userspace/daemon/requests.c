// SPDX-License-Identifier: MIT
/* What the control socket's threads ask of the daemon. */
#include <errno.h>
#include <unistd.h>

#include "daemon/daemon.h"
#include "daemon/job.h"
#include "daemon/library.h"
#include "daemon/writer.h"

#define ATTACH_POLL_US 20000

/* Take the lock and bring the monitor up to date, or fail without the lock. */
static int request_begin(struct daemon *daemon, struct error *error)
{
	daemon_lock(daemon);
	if (daemon->stopping) {
		daemon_unlock(daemon);
		return error_set(error, -ESHUTDOWN, "the daemon is stopping");
	}
	monitor_round(&daemon->monitor);
	if (daemon->library)
		library_admit(daemon->library, &daemon->monitor);
	return 0;
}

static struct json_object *request_status(void *context)
{
	struct json_object *status;

	if (request_begin(context, NULL))
		return NULL;
	status = daemon_status(context);
	daemon_unlock(context);
	return status;
}

static int job_read(struct monitor *monitor, struct job *job, const struct spool_query *query,
		    unsigned int flags, struct dump *dump, struct error *error)
{
	Vernier__StreamState state = job->ended_ns ? VERNIER__STREAM_STATE__STREAM_STATE_ENDED :
						     VERNIER__STREAM_STATE__STREAM_STATE_RUNNING;

	if (!job->wanted || !job_matches(monitor, job, query))
		return 0;
	/* Between two steps, a list has only this to show that such a job still runs. */
	if (job_is_bare(job) && (job->ended_ns || !(flags & DUMP_HEADERS_ONLY)))
		return 0;
	return job_snapshot(monitor, job, state, flags, dump, error);
}

static int request_live_jobs(void *context, const struct spool_query *query, unsigned int flags,
			     struct dump *dump, struct error *error)
{
	struct daemon *daemon = context;
	int status = request_begin(daemon, error);

	if (status)
		return status;
	vector_for_each(job, &daemon->monitor.jobs)
		if (!status)
			status = job_read(&daemon->monitor, *job, query, flags, dump, error);
	if (!status)
		status = writer_read(daemon->writer, query, dump, error);
	daemon_unlock(daemon);
	if (status || !daemon->library)
		return status;
	library_refresh(daemon->library, query, flags);
	return library_read(daemon->library, query, flags, dump, error);
}

/* The source does the slow part on a thread of its own, so folding goes on between the calls. */
static int request_probes(struct daemon *daemon, uint32_t pid, bool attach, struct error *error)
{
	for (;;) {
		int status = request_begin(daemon, error);
		struct source *source;

		if (status)
			return status;
		source = daemon->monitor.feeds[FEED_ATTACH].source;
		if (source)
			status = (attach ? source->ops->attach : source->ops->detach)(source, pid,
										      error);
		else
			status = error_set(error, -EOPNOTSUPP, "this daemon cannot attach: %s",
					   daemon->absences[FEED_ATTACH].reason.text);
		daemon_unlock(daemon);
		if (status != -EINPROGRESS)
			return status;
		usleep(ATTACH_POLL_US);
	}
}

static int request_attach(void *context, uint32_t pid, struct error *error)
{
	return request_probes(context, pid, true, error);
}

static int request_detach(void *context, uint32_t pid, struct error *error)
{
	return request_probes(context, pid, false, error);
}

static int request_reload(void *context, struct error *error)
{
	int status = request_begin(context, error);

	if (status)
		return status;
	status = daemon_reload(context, error);
	daemon_unlock(context);
	return status;
}

static int request_follow_switch(void *context, struct error *error)
{
	int status = request_begin(context, error);

	if (status)
		return status;
	status = daemon_follow_switch(context, error);
	daemon_unlock(context);
	return status;
}

static void request_stop(void *context)
{
	struct daemon *daemon = context;

	daemon_lock(daemon);
	daemon->stopping = true;
	daemon_unlock(daemon);
}

const struct control_ops daemon_control_ops = {
	.status = request_status,
	.live_jobs = request_live_jobs,
	.attach = request_attach,
	.detach = request_detach,
	.reload = request_reload,
	.follow_switch = request_follow_switch,
	.stop = request_stop,
};
