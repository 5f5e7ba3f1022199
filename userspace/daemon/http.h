/* SPDX-License-Identifier: MIT */
/* An HTTP server: a table of routes, behind a bearer token if it has one, on a thread of its own. */
#ifndef DAEMON_HTTP_H
#define DAEMON_HTTP_H

#include "core/secret.h"
#include "core/wire.h"

#define HTTP_MAX_BODY_BYTES (128 << 10)

struct http_request {
	struct wire body;
	const char *accept; /* that header, or "" */
};

struct http_answer {
	void *body; /* from malloc(); the server frees it */
	size_t size;
	const char *content_type;
};

struct http_route {
	const char *method; /* NULL ends a table */
	const char *path;
	/*
	 * Returns 0, or a negative errno and a sentence for the client: -EBADMSG where the
	 * request is at fault. Every client waits meanwhile, so it must not block.
	 */
	int (*answer)(void *context, const struct http_request *request, struct http_answer *answer,
		      struct error *error);
};

struct http_settings {
	const char *address; /* IPv4 or IPv6, as numbers */
	uint16_t port; /* 0 for any */
	struct secret token; /* empty for none */
	const char *certificate_file; /* PEM; NULL for no TLS */
	const char *key_file;
	const struct http_route *routes; /* borrowed, like the context */
	void *context;
};

struct http_counts {
	uint64_t answered;
	uint64_t unauthorized;
};

struct http;

int http_open(const struct http_settings *settings, struct http **opened, struct error *error);

/* No route is running, or will run, once this returns. */
void http_close(struct http *http);

uint16_t http_port(const struct http *http);
struct http_counts http_count(const struct http *http);

#endif
