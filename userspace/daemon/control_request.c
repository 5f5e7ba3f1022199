// SPDX-License-Identifier: MIT
#include "daemon/control_request.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "daemon/log.h"

struct answer {
	const char *text;
	struct json_object *status; /* owns the text of a status */
	struct dump *jobs;
	struct error error;
};

void control_service_close(struct control_service *service)
{
	atomic_store(&service->closed, true);
	pthread_rwlock_wrlock(&service->calls);
	pthread_rwlock_unlock(&service->calls);
}

int control_request_admit(const struct control_request *request, size_t size, struct error *error)
{
	const struct protocol_request *message = &request->message;
	int status = protocol_request_check(message, size, error);

	if (status || size < sizeof(*message) || request->privileged)
		return status;
	if (message->command == PROTOCOL_STATUS || message->command == PROTOCOL_JOBS)
		return 0;
	return error_set(error, -EPERM,
			 "permission denied: \"%s\" is for root and the user that vernierd runs as",
			 protocol_command_name(message->command));
}

static bool reply_send(int fd, struct protocol_reply reply, const char *text, int send_flags)
{
	size_t length = strlen(text);
	struct iovec parts[] = { { &reply, sizeof(reply) }, { (void *)text, length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	reply.preamble = (struct protocol_preamble)PROTOCOL_PREAMBLE;
	reply.text_bytes = (uint32_t)length;
	return sendmsg(fd, &message, MSG_NOSIGNAL | send_flags) ==
	       (ssize_t)(sizeof(reply) + length);
}

void control_request_conclude(const struct control_request *request, int status, uint32_t flags,
			      const char *text)
{
	reply_send(request->fd, (struct protocol_reply){ .status = status, .flags = flags }, text,
		   MSG_DONTWAIT);
}

static int answer_status(const struct control_service *service, struct answer *answer)
{
	answer->status = service->ops->status(service->context);
	if (!answer->status)
		return error_set(&answer->error, -ESHUTDOWN, CONTROL_STOPPING ", or out of memory");
	answer->text = json_object_to_json_string_ext(answer->status, JSON_C_TO_STRING_PLAIN);
	return answer->text ? 0 : error_no_memory(&answer->error);
}

/*
 * The client reads the spool for itself, with its own rights. So no request makes
 * the daemon wait for a disk, or parse a file that a user could have changed.
 */
static int answer_jobs(const struct control_request *request, const struct control_service *service,
		       struct answer *answer)
{
	unsigned int flags = request->message.flags & PROTOCOL_HEADERS_ONLY ? DUMP_HEADERS_ONLY : 0;
	struct spool_query query = protocol_query(&request->message);

	answer->text = service->spool;
	if (!request->privileged) {
		if (query.own_only && query.uid != request->peer.uid)
			return 0;
		query.own_only = true;
		query.uid = request->peer.uid;
	}
	answer->jobs = dump_new();
	if (!answer->jobs)
		return error_no_memory(&answer->error);
	dump_allow_unequal_edges(answer->jobs);
	return service->ops->live_jobs(service->context, &query, flags, answer->jobs,
				       &answer->error);
}

/* Probing a user's process is an intrusion, so there is a record of who asked, in any case. */
static int answer_probe(const struct control_request *request,
			const struct control_service *service, struct answer *answer)
{
	const struct protocol_request *message = &request->message;
	typeof(service->ops->attach) change =
		message->command == PROTOCOL_ATTACH ? service->ops->attach : service->ops->detach;
	int status = change(service->context, message->pid, &answer->error);

	log_message(status ? LOG_WARNING : LOG_NOTICE, "%s %u, asked by uid %u (pid %d): %s",
		    protocol_command_name(message->command), message->pid, request->peer.uid,
		    request->peer.pid, status ? answer->error.text : "done");
	return status;
}

static int answer_make(const struct control_request *request, const struct control_service *service,
		       struct answer *answer)
{
	switch (request->message.command) {
	case PROTOCOL_STATUS:
		return answer_status(service, answer);
	case PROTOCOL_JOBS:
		return answer_jobs(request, service, answer);
	case PROTOCOL_ATTACH:
	case PROTOCOL_DETACH:
		return answer_probe(request, service, answer);
	case PROTOCOL_RELOAD:
		return service->ops->reload(service->context, &answer->error);
	case PROTOCOL_FOLLOW_SWITCH:
		return service->ops->follow_switch(service->context, &answer->error);
	default:
		return error_set(&answer->error, -EOPNOTSUPP, "unknown command");
	}
}

void control_request_stop(const struct control_request *request, struct control_service *service)
{
	log_info("stop asked by uid %u (pid %d)", request->peer.uid, request->peer.pid);
	pthread_rwlock_rdlock(&service->calls);
	if (!atomic_load(&service->closed))
		service->ops->stop(service->context);
	pthread_rwlock_unlock(&service->calls);
}

uint64_t control_request_serve(const struct control_request *request,
			       struct control_service *service)
{
	struct protocol_reply reply = { .flags = request->privileged ? 0 : PROTOCOL_OWN_ONLY };
	uint64_t started_ns = clock_ns(CLOCK_MONOTONIC), spent_ns;
	struct answer answer = { .text = "" };

	pthread_rwlock_rdlock(&service->calls);
	reply.status = atomic_load(&service->closed) ?
			       error_set(&answer.error, -ESHUTDOWN, CONTROL_STOPPING) :
			       answer_make(request, service, &answer);
	pthread_rwlock_unlock(&service->calls);
	spent_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
	if (reply.status)
		answer.text = answer.error.text;
	else if (answer.jobs)
		reply.streams = (uint32_t)dump_stream_count(answer.jobs);

	/* The client counts the streams, so it notices if this fails half-way. */
	if (reply_send(request->fd, reply, answer.text, 0) && reply.streams)
		dump_write_fd(answer.jobs, request->fd, "the control socket", NULL);
	json_object_put(answer.status);
	if (answer.jobs) {
		dump_free(answer.jobs);
		/* Or the largest answer ever given would stay resident. */
		malloc_trim(0);
	}
	return spent_ns;
}
