/* SPDX-License-Identifier: MIT */
/* The running daemon: its monitor, its threads, and the loop that drives them. */
#ifndef DAEMON_DAEMON_H
#define DAEMON_DAEMON_H

#include <pthread.h>

#include "daemon/control.h"
#include "daemon/sources.h"

struct daemon {
	const char *config_path; /* NULL for the default */
	uint64_t started_ns;
	uint64_t privileges; /* the capabilities that it has kept */
	struct control *control;
	struct writer *writer;
	struct service *service; /* NULL with [http] off */
	struct exporter *exporter; /* NULL with [metrics] off */
	struct library *library; /* or NULL, for this reason: */
	struct source_absence library_absence;
	int signal_fd;
	int wake_fd; /* tells the loop that another thread changed what it waits for */

	/* The loop lets go of this only to wait; the control socket's calls take it. */
	pthread_mutex_t lock;
	_Atomic unsigned int waiting_for_lock;
	bool stopping;
	struct config *config;
	struct config *sources_config; /* an earlier one, where a reload left the sources open */
	struct monitor monitor;
	struct source_absence absences[FEED_COUNT];
	struct adapters *adapters;
	struct error adapters_problem;
	uint64_t ports_due_ns;
	size_t jobs_before; /* at the last tick: when jobs have gone, their memory is given back */
};

/* Returns once the node is being watched. */
int daemon_open(struct daemon *daemon, const char *config_path, struct error *error);

/* Until a signal or a request stops it. */
void daemon_run(struct daemon *daemon);

/* Fails where a dump could not be stored. Also undoes a failed daemon_open(). */
int daemon_close(struct daemon *daemon, struct error *error);

/* For threads other than the loop's. Unlocking has the loop look at its descriptors anew. */
void daemon_lock(struct daemon *daemon);
void daemon_unlock(struct daemon *daemon);

/* With the lock held. A file that cannot be read changes nothing. */
int daemon_reload(struct daemon *daemon, struct error *error);

/* With the lock held: close or open the sources, as the emergency switch stands. */
int daemon_follow_switch(struct daemon *daemon, struct error *error);

/* What the control socket calls: requests.c. */
extern const struct control_ops daemon_control_ops;

/* With the lock held: status.c. */
struct json_object *daemon_status(struct daemon *daemon);

#endif
