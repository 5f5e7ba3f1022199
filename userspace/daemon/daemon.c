// SPDX-License-Identifier: MIT
#include "daemon/daemon.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon/exporter.h"
#include "daemon/jobs.h"
#include "daemon/library.h"
#include "daemon/log.h"
#include "daemon/ports.h"
#include "daemon/privileges.h"
#include "daemon/service.h"
#include "daemon/writer.h"
#include "segment/switch.h"

#define SAMPLE_WAIT_MS 5000
#define SAMPLE_ALL (SAMPLE_PORTS | SAMPLE_QUEUE_PAIRS)

enum {
	POLL_SIGNAL,
	POLL_WAKE,
	POLL_ADAPTERS,
	POLL_SOURCES,
	POLL_COUNT = POLL_SOURCES + FEED_COUNT
};

/* The loop takes these. They must be blocked before any thread starts. */
static void daemon_block_signals(sigset_t *signals)
{
	sigemptyset(signals);
	sigaddset(signals, SIGTERM);
	sigaddset(signals, SIGINT);
	sigaddset(signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, signals, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void daemon_lock(struct daemon *daemon)
{
	daemon->waiting_for_lock++;
	pthread_mutex_lock(&daemon->lock);
	daemon->waiting_for_lock--;
}

void daemon_unlock(struct daemon *daemon)
{
	pthread_mutex_unlock(&daemon->lock);
	eventfd_write(daemon->wake_fd, 1);
}

static int config_load(struct config **loaded, const char *path, struct error *error)
{
	struct config *config = malloc(sizeof(*config));
	int status = config ? config_read(config, path, error) : error_no_memory(error);

	if (status)
		free(config);
	else
		*loaded = config;
	return status;
}

static void config_unload(struct config *config)
{
	if (config)
		config_free(config);
	free(config);
}

static void daemon_request_sample(struct daemon *daemon, unsigned int parts)
{
	struct monitor *monitor = &daemon->monitor;

	parts |= monitor->wanted_parts;
	monitor->wanted_parts = 0;
	if (!parts || !daemon->adapters)
		return;
	if (parts & SAMPLE_PORTS)
		daemon->ports_due_ns = monitor->now_ns + daemon->config->counter_interval_ns;
	adapters_request(daemon->adapters, parts);
}

/* Returns the start of the latest sample taken, or 0. */
static uint64_t daemon_take_samples(struct daemon *daemon)
{
	struct adapter_sample *sample;
	uint64_t started_ns = 0;

	while (daemon->adapters && (sample = adapters_take(daemon->adapters))) {
		if (sample->problem.text[0] &&
		    strcmp(sample->problem.text, daemon->adapters_problem.text) != 0)
			log_info("%s", sample->problem.text);
		if (sample->problem.text[0] || sample->parts == SAMPLE_ALL)
			daemon->adapters_problem = sample->problem;
		started_ns = sample->started_ns;
		monitor_take_sample(&daemon->monitor, sample);
		if (daemon->service && daemon->monitor.ports_sampled_ns == started_ns)
			service_take_ports(daemon->service, &daemon->monitor);
	}
	return started_ns;
}

/* For the start and the end, when a sample is worth waiting for. Rounds go on meanwhile. */
static void daemon_await_sample(struct daemon *daemon)
{
	struct pollfd ready = { .fd = adapters_fd(daemon->adapters), .events = POLLIN };
	uint64_t asked_ns = clock_ns(CLOCK_MONOTONIC);

	daemon_request_sample(daemon, SAMPLE_ALL);
	while (daemon_take_samples(daemon) < asked_ns &&
	       daemon->monitor.now_ns < asked_ns + SAMPLE_WAIT_MS * NS_PER_MS) {
		poll(&ready, 1, 10);
		monitor_round(&daemon->monitor);
	}
}

static int daemon_open_sources(struct daemon *daemon, struct error *error)
{
	const struct config *config = daemon->sources_config;
	int status;

	if (daemon->monitor.disabled_ns)
		return 0;
	status = daemon->adapters ? 0 : adapters_open(config, "", &daemon->adapters, error);
	if (status)
		return status;
	status = sources_open(&daemon->monitor, config, daemon->absences, error);
	daemon_await_sample(daemon);
	if (!status && config->counters == CONFIG_ON && daemon->adapters_problem.text[0])
		return error_set(error, -ENODEV, "counters = on in [sources], but: %s",
				 daemon->adapters_problem.text);
	return status;
}

static void daemon_close_adapters(struct daemon *daemon)
{
	if (!daemon->adapters)
		return;
	if (daemon->monitor.jobs.count)
		daemon_await_sample(daemon);
	adapters_close(daemon->adapters);
	daemon->adapters = NULL;
	ports_forget_totals(&daemon->monitor);
}

/* The probes go first, and no device is asked for a last sample: it may be what is wrong. */
static void daemon_disable(struct daemon *daemon, const char *marker)
{
	struct monitor *monitor = &daemon->monitor;

	sources_close(monitor);
	monitor->disabled_ns = clock_ns(CLOCK_MONOTONIC);
	for (enum feed_id id = 0; id < FEED_COUNT; id++) {
		daemon->absences[id].state = "off";
		error_set(&daemon->absences[id].reason, 0, "disabled by %.900s", marker);
	}
	if (daemon->service)
		service_take_ports(daemon->service, monitor);
	if (daemon->adapters)
		adapters_close(daemon->adapters);
	daemon->adapters = NULL;
	ports_forget_totals(monitor);
	log_warning("disabled by %s: no probe is attached, and no adapter is read", marker);
}

int daemon_follow_switch(struct daemon *daemon, struct error *error)
{
	const uint64_t disabled_ns = daemon->monitor.disabled_ns;
	char marker[PATH_MAX];
	const bool off = switch_is_off(marker);
	int status;

	if (off && !disabled_ns)
		daemon_disable(daemon, marker);
	if (off || !disabled_ns)
		return 0;
	daemon->monitor.disabled_ns = 0;
	log_info("enabled");
	status = daemon_open_sources(daemon, error);
	jobs_add_gap(&daemon->monitor, VERNIER__GAP_CAUSE__GAP_CAUSE_PAUSED, disabled_ns);
	return status;
}

static int daemon_open_library(struct daemon *daemon, struct error *error)
{
	struct source_absence *absence = &daemon->library_absence;
	int status;

	if (daemon->config->library == CONFIG_OFF) {
		absence->state = "off";
		return error_set(&absence->reason, 0, "library = off in [sources]");
	}
	absence->state = "unavailable";
	status =
		library_open(&daemon->monitor, daemon->wake_fd, &daemon->library, &absence->reason);
	if (status && daemon->config->library == CONFIG_ON)
		return error_set(error, status, "library = on in [sources], but: %s",
				 absence->reason.text);
	if (status)
		log_info("going on without the source \"library\": %s", absence->reason.text);
	return 0;
}

static void daemon_limit_spool(struct daemon *daemon)
{
	writer_set_limits(daemon->writer,
			  (struct spool_limits){ daemon->config->spool_max_size_bytes,
						 daemon->config->spool_max_age_ns });
}

int daemon_open(struct daemon *daemon, const char *config_path, struct error *error)
{
	sigset_t signals;
	int status;

	daemon_block_signals(&signals);
	*daemon = (struct daemon){
		.config_path = config_path,
		.started_ns = clock_ns(CLOCK_MONOTONIC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	if (daemon->signal_fd < 0 || daemon->wake_fd < 0)
		return error_system(error, -errno, "cannot make a descriptor");
	status = config_load(&daemon->config, config_path, error);
	if (status)
		return status;
	daemon->sources_config = daemon->config;
	daemon->privileges = privileges_needed(daemon->config);
	status = privileges_keep(daemon->privileges, error);
	if (status)
		return status;

	/* The socket comes first: it proves that no living daemon owns the spool's checkpoints. */
	status = control_open(daemon->config->socket, daemon->config->spool, &daemon->control,
			      error);
	if (!status)
		status = writer_open(daemon->config->spool, daemon->config->host, &daemon->writer,
				     error);
	if (status)
		return status;
	daemon_limit_spool(daemon);
	monitor_init(&daemon->monitor, daemon->config, "", daemon->writer);
	/* A request for evidence may come at once, and has the jobs read under the lock. */
	pthread_mutex_lock(&daemon->lock);
	status = daemon_follow_switch(daemon, error) ?: daemon_open_sources(daemon, error);
	status = status ?: exporter_open(daemon, error);
	if (!status)
		status = service_open(&daemon->monitor, &daemon_control_ops, daemon,
				      &daemon->service, error);
	status = status ?: daemon_open_library(daemon, error);
	pthread_mutex_unlock(&daemon->lock);
	return status ?: control_start(daemon->control, &daemon_control_ops, daemon, error);
}

static int config_check_reloadable(const struct config *old, const struct config *new,
				   struct error *error)
{
	const char *key = NULL;

	if (old->library != new->library)
		return error_set(error, -EINVAL,
				 "\"library\" in [sources] changes only with a restart");
	if (service_changed_section(old, new))
		return error_set(error, -EINVAL, "[%s] changes only with a restart",
				 service_changed_section(old, new));
	if (!exporter_settings_equal(&old->metrics, &new->metrics))
		return error_set(error, -EINVAL, "[metrics] changes only with a restart");
	if (strcmp(old->host, new->host) != 0)
		key = "host";
	else if (strcmp(old->socket, new->socket) != 0)
		key = "socket";
	else if (strcmp(old->spool, new->spool) != 0)
		key = "spool";
	return key ? error_set(error, -EINVAL, "\"%s\" in [daemon] changes only with a restart",
			       key) :
		     0;
}

int daemon_reload(struct daemon *daemon, struct error *error)
{
	struct config *config = NULL, *old = daemon->config;
	int status = config_load(&config, daemon->config_path, error);
	uint64_t closed_ns = 0;
	struct error reason;

	if (!status)
		status = config_check_reloadable(old, config, error);
	if (!status && privileges_needed(config) & ~daemon->privileges)
		status = error_set(
			error, -EPERM,
			"the daemon has given up the capabilities for bpf, processes and attach, so they take a restart");
	if (status) {
		config_unload(config);
		reason = *error;
		error_set(error, status, "%.700s; the old configuration stays", reason.text);
		log_error("%s", error->text);
		return status;
	}
	daemon->monitor.config = daemon->config = config;
	daemon_limit_spool(daemon);
	if (old != daemon->sources_config)
		config_unload(old);
	if (!sources_settings_equal(daemon->sources_config, config)) {
		log_info("reopening the sources: counts have a gap, and processes are detached");
		daemon_close_adapters(daemon);
		sources_close(&daemon->monitor);
		closed_ns = daemon->monitor.now_ns;
		config_unload(daemon->sources_config);
		daemon->sources_config = config;
	}
	status = daemon_open_sources(daemon, error);
	if (closed_ns)
		jobs_add_gap(&daemon->monitor, VERNIER__GAP_CAUSE__GAP_CAUSE_PAUSED, closed_ns);
	if (status)
		log_error("reloaded, but: %s", error->text);
	else
		log_info("reloaded");
	return status;
}

static void daemon_take_signals(struct daemon *daemon)
{
	struct signalfd_siginfo signal;
	struct error error;

	while (read(daemon->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		daemon->stopping |= signal.ssi_signo != SIGHUP;
		if (signal.ssi_signo != SIGHUP)
			continue;
		daemon_follow_switch(daemon, &error);
		daemon_reload(daemon, &error);
	}
}

static void daemon_tick(struct daemon *daemon)
{
	struct monitor *monitor = &daemon->monitor;
	size_t jobs = monitor->jobs.count;
	struct error error;

	/* For a "disable" that was not told of this daemon's socket. */
	if (daemon_follow_switch(daemon, &error))
		log_warning("%s", error.text);
	/* It grows each second, so a job that ends meanwhile has it too. */
	if (monitor->disabled_ns)
		jobs_add_gap(monitor, VERNIER__GAP_CAUSE__GAP_CAUSE_PAUSED, monitor->disabled_ns);
	monitor_tick(monitor);
	if (monitor->now_ns + NS_PER_SECOND / 2 >= daemon->ports_due_ns)
		monitor->wanted_parts |= SAMPLE_ALL;
	else if (monitor->live_queue_pairs || monitor->jobs.count)
		monitor->wanted_parts |= SAMPLE_QUEUE_PAIRS;
	if (daemon->jobs_before > jobs)
		malloc_trim(0);
	daemon->jobs_before = jobs;
}

/* Ticks fall on the seconds of UTC, as the timeline's windows do. */
static int milliseconds_to_tick(void)
{
	return (int)((NS_PER_SECOND - clock_ns(CLOCK_REALTIME) % NS_PER_SECOND) / NS_PER_MS) + 1;
}

static void daemon_wait(struct daemon *daemon, struct pollfd fds[POLL_COUNT])
{
	for (int i = 0; i < POLL_COUNT; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	fds[POLL_SIGNAL].fd = daemon->signal_fd;
	fds[POLL_WAKE].fd = daemon->wake_fd;
	if (daemon->adapters)
		fds[POLL_ADAPTERS].fd = adapters_fd(daemon->adapters);
	for (enum feed_id id = 0; id < FEED_COUNT; id++)
		if (daemon->monitor.feeds[id].source)
			fds[POLL_SOURCES + id].fd = daemon->monitor.feeds[id].source->fd;

	pthread_mutex_unlock(&daemon->lock);
	/* Mutexes are not fair: under a flood of events the loop would starve the requests. */
	if (daemon->waiting_for_lock)
		sched_yield();
	poll(fds, POLL_COUNT, milliseconds_to_tick());
	pthread_mutex_lock(&daemon->lock);
}

void daemon_run(struct daemon *daemon)
{
	uint64_t ticked_second = 0;

	pthread_mutex_lock(&daemon->lock);
	while (!daemon->stopping) {
		struct pollfd fds[POLL_COUNT];
		bool events = false;
		eventfd_t wakes;

		daemon_wait(daemon, fds);
		for (enum feed_id id = 0; id < FEED_COUNT; id++)
			events |= fds[POLL_SOURCES + id].revents != 0;
		if (fds[POLL_WAKE].revents)
			eventfd_read(daemon->wake_fd, &wakes);
		if (fds[POLL_SIGNAL].revents)
			daemon_take_signals(daemon);
		if (fds[POLL_ADAPTERS].revents)
			daemon_take_samples(daemon);
		if (clock_ns(CLOCK_REALTIME) / NS_PER_SECOND != ticked_second) {
			ticked_second = clock_ns(CLOCK_REALTIME) / NS_PER_SECOND;
			daemon_tick(daemon);
		} else if (events) {
			monitor_round(&daemon->monitor);
		}
		if (daemon->library && (fds[POLL_WAKE].revents || fds[POLL_SIGNAL].revents))
			library_admit(daemon->library, &daemon->monitor);
		daemon_request_sample(daemon, 0);
	}
	pthread_mutex_unlock(&daemon->lock);
}

int daemon_close(struct daemon *daemon, struct error *error)
{
	struct service *service = daemon->service;
	size_t lost = 0;

	if (daemon->exporter)
		exporter_stop(daemon->exporter);
	if (service) {
		pthread_mutex_lock(&daemon->lock);
		daemon->service = NULL;
		pthread_mutex_unlock(&daemon->lock);
		service_stop(service);
	}
	/* The socket stays to the last, so that no new daemon starts on checkpoints still in use. */
	if (daemon->writer) {
		pthread_mutex_lock(&daemon->lock);
		daemon->stopping = true;
		daemon_close_adapters(daemon);
		monitor_close(&daemon->monitor);
		pthread_mutex_unlock(&daemon->lock);
		if (daemon->library)
			library_stop(daemon->library);
		lost = writer_close(daemon->writer);
	}
	if (daemon->library)
		library_settle(daemon->library, !lost);
	if (lost) {
		error_set(error, -EIO, "%zu dump(s) could not be stored", lost);
		control_fail_stop(daemon->control, error);
	}
	if (service)
		service_close(service);
	if (daemon->control)
		control_close(daemon->control);
	if (daemon->library)
		library_close(daemon->library);
	if (daemon->exporter)
		exporter_close(daemon->exporter);
	if (daemon->sources_config != daemon->config)
		config_unload(daemon->sources_config);
	config_unload(daemon->config);
	close(daemon->signal_fd);
	close(daemon->wake_fd);
	return lost ? -EIO : 0;
}
