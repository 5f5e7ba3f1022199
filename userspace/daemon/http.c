// SPDX-License-Identifier: MIT
#include "daemon/http.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/vector.h"

#define MAX_CONNECTIONS 256
#define MAX_CONNECTIONS_OF_ONE_CLIENT 32
#define IDLE_SECONDS 15
#define BEARER "Bearer "

struct http {
	struct http_settings settings;
	struct MHD_Daemon *server;
	_Atomic uint64_t answered;
	_Atomic uint64_t unauthorized;
};

struct request {
	const struct http_route *route;
	VECTOR(uint8_t) body;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int code,
			       const char *content_type, struct http_answer answer)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(answer.size, answer.body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response) {
		free(answer.body);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
	if (code == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	result = MHD_queue_response(connection, code, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int code,
			      const char *reason)
{
	char *line;
	int length = asprintf(&line, "%s\n", reason);

	if (length < 0)
		return MHD_NO;
	return respond(connection, code, "text/plain; charset=utf-8",
		       (struct http_answer){ line, (size_t)length });
}

static const char *header_value(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_token(const struct http *http, struct MHD_Connection *connection)
{
	const char *value = header_value(connection, MHD_HTTP_HEADER_AUTHORIZATION);
	struct secret given = { 0 };

	if (!value || strncasecmp(value, BEARER, strlen(BEARER)) != 0)
		return false;
	value += strlen(BEARER);
	if (strlen(value) > SECRET_MAX_LENGTH)
		return false;
	memcpy(given.text, value, strlen(value));
	return !gnutls_memcmp(&given, &http->settings.token, sizeof(given));
}

/* With the headers alone, so that a stranger's body is never read. */
static enum MHD_Result request_begin(struct http *http, struct MHD_Connection *connection,
				     const char *path, const char *method, void **state)
{
	const char *length = header_value(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	const struct http_route *route;
	struct request *request;
	bool path_known = false;

	if (!has_token(http, connection)) {
		http->unauthorized++;
		return refuse(connection, MHD_HTTP_UNAUTHORIZED, "the token is missing or wrong");
	}
	for (route = http->settings.routes; route->method; route++) {
		path_known |= !strcmp(route->path, path);
		if (!strcmp(route->path, path) && !strcmp(route->method, method))
			break;
	}
	if (!path_known)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such path");
	if (!route->method)
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "that method is not served");
	if (length && strtoull(length, NULL, 10) > HTTP_MAX_BODY_BYTES)
		return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "the body is too long");
	request = calloc(1, sizeof(*request));
	if (!request)
		return MHD_NO;
	request->route = route;
	*state = request;
	return MHD_YES;
}

static enum MHD_Result request_answer(struct http *http, struct MHD_Connection *connection,
				      const struct request *request)
{
	const struct wire body = { request->body.items, request->body.count };
	struct http_answer answer = { 0 };
	struct error error;
	int status = request->route->answer(http->settings.context, body, &answer, &error);

	if (status)
		return refuse(connection,
			      status == -EBADMSG ? MHD_HTTP_BAD_REQUEST :
						   MHD_HTTP_SERVICE_UNAVAILABLE,
			      error.text);
	http->answered++;
	return respond(connection, MHD_HTTP_OK, request->route->content_type, answer);
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result request_advance(void *context, struct MHD_Connection *connection,
				       const char *path, const char *method, const char *version,
				       const char *piece, size_t *size, void **state)
{
	struct request *request = *state;

	if (!request)
		return request_begin(context, connection, path, method, state);
	if (!*size)
		return request_answer(context, connection, request);
	if (*size > HTTP_MAX_BODY_BYTES - request->body.count ||
	    vector_reserve(&request->body, request->body.count + *size))
		return MHD_NO;
	memcpy(request->body.items + request->body.count, piece, *size);
	request->body.count += *size;
	*size = 0;
	return MHD_YES;
}

static void request_end(void *context, struct MHD_Connection *connection, void **state,
			enum MHD_RequestTerminationCode reason)
{
	struct request *request = *state;

	if (request)
		vector_free(&request->body);
	free(request);
	*state = NULL;
}

/* The library would bind a socket too, but does not say why it could not. */
static int socket_listen(const struct http_settings *settings, struct error *error)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
					.ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int fd, status = 0;
	char port[8];

	snprintf(port, sizeof(port), "%u", settings->port);
	if (getaddrinfo(settings->address, port, &hints, &found))
		return error_set(error, -EINVAL, "\"%s\" is not an IP address", settings->address);
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* "::" takes in IPv4, whatever net.ipv6.bindv6only says. */
	if (fd >= 0 && found->ai_family == AF_INET6)
		setsockopt(fd, SOL_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, MAX_CONNECTIONS))
		status = error_system(error, -errno, "cannot listen on %s port %s",
				      settings->address, port);
	freeaddrinfo(found);
	if (status && fd >= 0)
		close(fd);
	return status ?: fd;
}

static uint16_t socket_port(int fd)
{
	struct sockaddr_in6 address = { 0 };
	socklen_t size = sizeof(address);

	/* Both families keep the port in the same place. */
	getsockname(fd, (struct sockaddr *)&address, &size);
	return ntohs(address.sin6_port);
}

int http_open(const struct http_settings *settings, struct http **opened, struct error *error)
{
	struct http *http = calloc(1, sizeof(*http));
	int fd = http ? socket_listen(settings, error) : error_no_memory(error);

	if (!http || fd < 0) {
		free(http);
		return fd;
	}
	http->settings = *settings;
	http->settings.port = socket_port(fd);
	/* Without ITC it is stopped through its socket, which a full server does not watch. */
	http->server = MHD_start_daemon(
		MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, request_advance, http,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
		MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_OF_ONE_CLIENT,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED,
		request_end, NULL, MHD_OPTION_END);
	if (!http->server) {
		/* The socket became the library's, which closes it. */
		free(http);
		return error_set(error, -EIO, "cannot start the HTTP server");
	}
	*opened = http;
	return 0;
}

void http_close(struct http *http)
{
	MHD_stop_daemon(http->server);
	free(http);
}

uint16_t http_port(const struct http *http)
{
	return http->settings.port;
}

struct http_counts http_count(const struct http *http)
{
	return (struct http_counts){ http->answered, http->unauthorized };
}
