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
#include <sys/stat.h>

#include "core/util.h"
#include "core/vector.h"

#define MAX_CONNECTIONS 256
#define MAX_CONNECTIONS_OF_ONE_CLIENT 32
#define IDLE_SECONDS 15
#define BEARER "Bearer "

struct http {
	struct http_settings settings;
	struct MHD_Daemon *server;
	gnutls_datum_t certificate;
	gnutls_datum_t key;
	_Atomic uint64_t answered;
	_Atomic uint64_t unauthorized;
};

struct request {
	const struct http_route *route;
	VECTOR(uint8_t) body;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned int code,
			       struct http_answer answer)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(answer.size, answer.body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response) {
		free(answer.body);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.content_type);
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
	return respond(connection, code,
		       (struct http_answer){ line, (size_t)length, "text/plain; charset=utf-8" });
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

	if (http->settings.token.text[0] && !has_token(http, connection)) {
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
	const struct http_request asked = { { request->body.items, request->body.count },
					    header_value(connection, MHD_HTTP_HEADER_ACCEPT) ?:
											       "" };
	struct http_answer answer = { 0 };
	struct error error;
	int status = request->route->answer(http->settings.context, &asked, &answer, &error);

	if (status)
		return refuse(connection,
			      status == -EBADMSG ? MHD_HTTP_BAD_REQUEST :
						   MHD_HTTP_SERVICE_UNAVAILABLE,
			      error.text);
	http->answered++;
	return respond(connection, MHD_HTTP_OK, answer);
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

/* The library would load them too, but does not say what is wrong with them. */
static int credentials_load(struct http *http, struct error *error)
{
	const char *const paths[] = { http->settings.certificate_file, http->settings.key_file };
	gnutls_datum_t *const texts[] = { &http->certificate, &http->key };
	gnutls_certificate_credentials_t trial;
	struct stat file;
	int result;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (stat(paths[i], &file))
			return error_system(error, -errno, "%s: cannot open", paths[i]);
		if (texts[i] == &http->key && file.st_mode & (S_IROTH | S_IWOTH))
			return error_set(error, -EPERM,
					 "%s: the key is open to every user; use \"chmod o=\"",
					 paths[i]);
		if (!S_ISREG(file.st_mode) || gnutls_load_file(paths[i], texts[i]))
			return error_set(error, -EIO, "%s: cannot read it as a file", paths[i]);
	}
	if (gnutls_certificate_allocate_credentials(&trial))
		return error_no_memory(error);
	result = gnutls_certificate_set_x509_key_mem(trial, &http->certificate, &http->key,
						     GNUTLS_X509_FMT_PEM);
	gnutls_certificate_free_credentials(trial);
	return result < 0 ? error_set(error, -EINVAL, "%s and %s: %s", paths[0], paths[1],
				      gnutls_strerror(result)) :
			    0;
}

/* The socket becomes the library's, which closes it. */
static int server_start(struct http *http, int fd, struct error *error)
{
	const bool secure = http->settings.certificate_file;
	const struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, http->certificate.data },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, http->key.data },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
		{ MHD_OPTION_END, 0, NULL },
	};

	http->settings.port = socket_port(fd);
	/* Without ITC it is stopped through its socket, which a full server does not watch. */
	http->server = MHD_start_daemon(
		MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC | (secure ? MHD_USE_TLS : 0), 0, NULL,
		NULL, request_advance, http, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		MAX_CONNECTIONS_OF_ONE_CLIENT, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_NOTIFY_COMPLETED, request_end, NULL, MHD_OPTION_ARRAY,
		secure ? tls : &tls[ARRAY_SIZE(tls) - 1], MHD_OPTION_END);
	return http->server ? 0 : error_set(error, -EIO, "cannot start the HTTP server");
}

int http_open(const struct http_settings *settings, struct http **opened, struct error *error)
{
	struct http *http = calloc(1, sizeof(*http));
	int status;

	if (!http)
		return error_no_memory(error);
	http->settings = *settings;
	status = settings->certificate_file ? credentials_load(http, error) : 0;
	status = status ?: socket_listen(settings, error);
	status = status < 0 ? status : server_start(http, status, error);
	if (status)
		http_close(http);
	else
		*opened = http;
	return status;
}

void http_close(struct http *http)
{
	if (http->server)
		MHD_stop_daemon(http->server);
	gnutls_free(http->certificate.data);
	gnutls_free(http->key.data);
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
