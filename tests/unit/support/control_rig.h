/* SPDX-License-Identifier: MIT */
/* A control socket in a temporary directory, with a mock daemon behind it. */
#ifndef TESTS_CONTROL_RIG_H
#define TESTS_CONTROL_RIG_H

#include <semaphore.h>
#include <stdatomic.h>

#include "core/protocol.h"
#include "daemon/control.h"

/* The harness declares no prototypes for a fixture's functions. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define RIG_USER 4001
#define RIG_OTHER_USER 4002
#define RIG_SILENCE 1 /* rig_reply() got no reply */

struct rig {
	char directory[32];
	char socket[64];
	char spool[64];
	struct control *control;
	struct dump *live;
	atomic_bool end_jobs_when_asked; /* the live jobs go to the spool just before the answer */
	atomic_bool hang; /* live_jobs() and reload() wait for rig_release() */
	atomic_uint status_padding_bytes;
	atomic_uint orders; /* calls of attach(), detach(), reload() and stop() */
	atomic_uint attached_pid;
	sem_t hanging, released, stopping;
};

/* These abort where the rig itself cannot be set up. */
void rig_open(struct rig *rig);
void rig_start(struct rig *rig);
void rig_close(struct rig *rig);
void rig_release(struct rig *rig);

void rig_add_job(struct rig *rig, const char *id, uint32_t uid, bool live);

/* The ids that the client reads, sorted and with a space after each; or its error. */
const char *rig_read_jobs(struct rig *rig, struct spool_query query);

/* Make the calling thread, and no other, act as @uid. */
void rig_become(uid_t uid);

/* To the socket that the client would choose. */
int rig_connect(const struct rig *rig);

/* Connect and send a well-formed request. */
int rig_ask(const struct rig *rig, enum protocol_command command);

/* Read a reply's status, and close @fd. */
int rig_reply(int fd);

#endif
