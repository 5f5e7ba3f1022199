// SPDX-License-Identifier: MIT
#include "core/protocol.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define ERRNO_LIMIT 4095

_Static_assert(sizeof(struct protocol_request) == 296, "a new layout needs a new version");
_Static_assert(sizeof(struct protocol_reply) == 24, "a new layout needs a new version");

const char *protocol_command_name(uint32_t command)
{
	static const char *const names[] = {
		[PROTOCOL_STATUS] = "status",	      [PROTOCOL_JOBS] = "job",
		[PROTOCOL_ATTACH] = "attach",	      [PROTOCOL_DETACH] = "detach",
		[PROTOCOL_RELOAD] = "reload",	      [PROTOCOL_STOP] = "stop",
		[PROTOCOL_FOLLOW_SWITCH] = "disable",
	};

	return command < ARRAY_SIZE(names) ? names[command] : NULL;
}

static int preamble_check(const struct protocol_preamble *preamble, size_t size,
			  struct error *error)
{
	if (size < sizeof(*preamble))
		return 0;
	if (preamble->magic != PROTOCOL_MAGIC)
		return error_set(error, -EPROTO, "this is not Vernier's control protocol");
	if (preamble->version != PROTOCOL_VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "the other end speaks version %u of the control protocol, not %u; "
				 "use vernierctl and vernierd of one release",
				 preamble->version, PROTOCOL_VERSION);
	return 0;
}

int protocol_request_check(const struct protocol_request *request, size_t size, struct error *error)
{
	int status = preamble_check(&request->preamble, size, error);

	if (status || size < sizeof(*request))
		return status;
	if (!protocol_command_name(request->command))
		return error_set(error, -EOPNOTSUPP, "unknown command %u", request->command);
	if (request->flags & ~(uint32_t)(PROTOCOL_HEADERS_ONLY | PROTOCOL_OWN_ONLY))
		return error_set(error, -EINVAL, "unknown flags %#x", request->flags);
	if (!memchr(request->job, '\0', sizeof(request->job)))
		return error_set(error, -EINVAL, "the job's id does not end");
	if ((request->command == PROTOCOL_ATTACH || request->command == PROTOCOL_DETACH) &&
	    (!request->pid || request->pid > INT_MAX))
		return error_set(error, -EINVAL, "%u is not a process id", request->pid);
	return 0;
}

int protocol_reply_check(const struct protocol_reply *reply, size_t size, struct error *error)
{
	int status = preamble_check(&reply->preamble, size, error);

	if (status || size < sizeof(*reply))
		return status;
	if (reply->status > 0 || reply->status < -ERRNO_LIMIT)
		return error_set(error, -EPROTO, "the reply has the status %d", reply->status);
	if (reply->text_bytes > PROTOCOL_TEXT_LIMIT_BYTES)
		return error_set(error, -EPROTO, "the reply has %u bytes of text; the limit is %d",
				 reply->text_bytes, PROTOCOL_TEXT_LIMIT_BYTES);
	return 0;
}

int protocol_set_query(struct protocol_request *request, const struct spool_query *query,
		       struct error *error)
{
	if (query->job) {
		size_t length = strlen(query->job);

		if (!length || length >= sizeof(request->job))
			return error_set(error, -EINVAL, "a job's id has 1 to %zu bytes, not %zu",
					 sizeof(request->job) - 1, length);
		memcpy(request->job, query->job, length + 1);
	}
	request->since_ns = query->since_ns;
	request->until_ns = query->until_ns;
	request->uid = query->uid;
	if (query->own_only)
		request->flags |= PROTOCOL_OWN_ONLY;
	return 0;
}

struct spool_query protocol_query(const struct protocol_request *request)
{
	return (struct spool_query){
		.job = request->job[0] ? request->job : NULL,
		.since_ns = request->since_ns,
		.until_ns = request->until_ns,
		.own_only = request->flags & PROTOCOL_OWN_ONLY,
		.uid = request->uid,
	};
}

int protocol_address(const char *socket_path, bool admin, struct sockaddr_un *address,
		     struct error *error)
{
	size_t length = strlen(socket_path);
	size_t limit = sizeof(address->sun_path) - sizeof(PROTOCOL_ADMIN_SUFFIX);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!length || length > limit)
		return error_set(error, -EINVAL,
				 "\"%s\": the socket's path may have 1 to %zu bytes, not %zu",
				 socket_path, limit, length);
	snprintf(address->sun_path, sizeof(address->sun_path), "%s%s", socket_path,
		 admin ? PROTOCOL_ADMIN_SUFFIX : "");
	return 0;
}
