// SPDX-License-Identifier: MIT
/* Any bytes as an ordinary user's request: none may give an order, or reach another's jobs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/control_request.h"

#define USER 4001

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool truth)
{
	if (!truth)
		abort();
}

static struct json_object *any_status(void *context)
{
	return json_object_new_object();
}

static int own_jobs(void *context, const struct spool_query *query, unsigned int flags,
		    struct dump *dump, struct error *error)
{
	require(query->own_only && query->uid == USER);
	require(!query->job || strlen(query->job) < PROTOCOL_JOB_SIZE);
	return 0;
}

/* The other ops are NULL, so reaching one is a crash. */
static void serve(struct control_request *request)
{
	static const struct control_ops ops = { .status = any_status, .live_jobs = own_jobs };
	struct control_service service = { .ops = &ops,
					   .spool = "/spool",
					   .calls = PTHREAD_RWLOCK_INITIALIZER };
	struct protocol_reply reply;
	int ends[2];

	require(request->message.command != PROTOCOL_STOP);
	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	request->fd = ends[0];
	control_request_serve(request, &service);
	require(read(ends[1], &reply, sizeof(reply)) == sizeof(reply));
	require(!protocol_reply_check(&reply, sizeof(reply), NULL));
	require(!reply.status && (reply.flags & PROTOCOL_OWN_ONLY));
	close(ends[0]);
	close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct control_request request = { .peer.uid = USER };
	struct protocol_reply reply = { 0 };
	struct error error;

	memcpy(&reply, data, min_u64(size, sizeof(reply)));
	if (!protocol_reply_check(&reply, size, &error) && size >= sizeof(reply))
		require(reply.status <= 0 && reply.text_bytes <= PROTOCOL_TEXT_LIMIT_BYTES);

	/* As it arrives, and then as if zeros followed, which short inputs need to get far. */
	size = min_u64(size, sizeof(request.message));
	memcpy(&request.message, data, size);
	if (!control_request_admit(&request, size, &error) &&
	    !control_request_admit(&request, sizeof(request.message), &error))
		serve(&request);
	return 0;
}
