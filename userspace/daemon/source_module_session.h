/* SPDX-License-Identifier: MIT */
/* One session with vernier.ko: the client's side of <vernier/module.h>. */
#ifndef DAEMON_SOURCE_MODULE_SESSION_H
#define DAEMON_SOURCE_MODULE_SESSION_H

#include <netlink/genl/genl.h>
#include <vernier/ring.h>

#include "core/config.h"

struct module_ring {
	struct vernier_ring_end reader;
	uint32_t mark;
};

struct module_session {
	int fd;
	struct nl_sock *socket;
	int family;
	void *mapping;
	size_t mapping_bytes;
	struct vernier_ring_end events;
	VECTOR(struct module_ring) messages; /* one for each CPU */
};

/* Takes in a reply's attributes. Returns 0 or a negative errno. */
typedef int module_reply_reader(void *context, struct nlattr *attributes, int length);

/* Open the node and reach the netlink family. After a failure too, call module_session_close(). */
int module_session_open(struct module_session *session, struct error *error);

/* Arm what @config asks for, and map the rings. @event_capacity is a power of two. */
int module_session_start(struct module_session *session, const struct config *config,
			 uint32_t event_capacity, struct error *error);

void module_session_close(struct module_session *session);

/* A request that names the session and has room for @extra_bytes more, or NULL. */
struct nl_msg *module_request_new(const struct module_session *session,
				  enum vernier_command command, size_t extra_bytes);

/*
 * Send and free @request, and give any reply to @reader, which may be NULL.
 * Returns 0 or a negative errno: -ENOMEM if @request is NULL.
 */
int module_request_send(struct module_session *session, struct nl_msg *request,
			module_reply_reader *reader, void *context);

int module_session_count(struct module_session *session, struct vernier_counts *counts);

#endif
