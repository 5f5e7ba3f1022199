/* SPDX-License-Identifier: MIT */
/* The daemon's module source, with a sink that keeps what it is given. Failures end the program. */
#ifndef SELFTESTS_MODULE_WATCH_H
#define SELFTESTS_MODULE_WATCH_H

#include "daemon/source.h"

struct watch {
	struct config config;
	struct source *source;
	VECTOR(struct vernier_event) events;
	uint64_t delivered;
	uint64_t strays; /* messages that came before their queue pair's QP_NEW */
	uint64_t messages[VERNIER_OP_LIMIT];
	uint64_t bytes[VERNIER_OP_LIMIT];
	struct vernier_message latest[VERNIER_OP_LIMIT];
};

/* The defaults that the source reads, to be changed before watch_start(). */
void watch_init(struct watch *watch);
void watch_start(struct watch *watch);
void watch_stop(struct watch *watch);

/* One round, as the daemon makes them. */
void watch_drain(struct watch *watch);

void watch_adopt(struct watch *watch, uint32_t device_index, uint32_t qp_number);

/* After a round: how many events of @type @device has had, and the latest, or one of zeroes. */
size_t watch_count(struct watch *watch, enum vernier_event_type type, const char *device);
struct vernier_event watch_latest(struct watch *watch, enum vernier_event_type type,
				  const char *device);

#endif
