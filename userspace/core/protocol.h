/* SPDX-License-Identifier: MIT */
/*
 * What passes over the control socket, in the host's byte order.
 *
 * A connection carries one request, of a fixed size so that the daemon parses
 * nothing, and one reply: a struct protocol_reply, its text, and then up to the
 * end of the connection a dump, if it announces streams.
 *
 * Every version begins both messages with the preamble, so that programs of
 * different releases can tell each other so. Any other change raises the version.
 */
#ifndef CORE_PROTOCOL_H
#define CORE_PROTOCOL_H

#include <sys/un.h>

#include "core/spool.h"

#define PROTOCOL_MAGIC 0x524e5256 /* "VRNR" on a little-endian host */
#define PROTOCOL_VERSION 1
#define PROTOCOL_ADMIN_SUFFIX ".admin"
#define PROTOCOL_JOB_SIZE 256
#define PROTOCOL_TEXT_LIMIT_BYTES (4 << 20)

enum protocol_command {
	PROTOCOL_STATUS = 1, /* the text is a JSON object */
	PROTOCOL_JOBS, /* the text is the spool's path; the dump holds what is not there yet */
	PROTOCOL_ATTACH,
	PROTOCOL_DETACH,
	PROTOCOL_RELOAD,
	PROTOCOL_STOP, /* answered only once the dumps are written */
	PROTOCOL_FOLLOW_SWITCH, /* look whether the node has been disabled, or enabled */
};

enum protocol_flags {
	PROTOCOL_HEADERS_ONLY = 1 << 0,
	/* In a request, only the jobs of its uid. In a reply, the caller may see no others. */
	PROTOCOL_OWN_ONLY = 1 << 1,
};

struct protocol_preamble {
	uint32_t magic;
	uint32_t version;
};

struct protocol_request {
	struct protocol_preamble preamble;
	uint32_t command;
	uint32_t flags;
	uint32_t pid;
	uint32_t uid;
	uint64_t since_ns;
	uint64_t until_ns;
	char job[PROTOCOL_JOB_SIZE]; /* empty for every job */
};

struct protocol_reply {
	struct protocol_preamble preamble;
	int32_t status; /* 0, or a negative errno with the message as the text */
	uint32_t flags;
	uint32_t text_bytes; /* with no terminator */
	uint32_t streams;
};

/* In a reply: the daemon is too busy and has done nothing, so the request may be sent again. */
#define PROTOCOL_BUSY (1U << 31)

#define PROTOCOL_PREAMBLE                                            \
	{                                                            \
		.magic = PROTOCOL_MAGIC, .version = PROTOCOL_VERSION \
	}

/* The command as vernierctl spells it, or NULL. */
const char *protocol_command_name(uint32_t command);

/*
 * Check the first @size bytes of @request, so that a stranger is refused without
 * waiting for the rest. -EPROTONOSUPPORT means another version.
 */
int protocol_request_check(const struct protocol_request *request, size_t size,
			   struct error *error);
int protocol_reply_check(const struct protocol_reply *reply, size_t size, struct error *error);

int protocol_set_query(struct protocol_request *request, const struct spool_query *query,
		       struct error *error);

/* The result points into @request, which has been checked. */
struct spool_query protocol_query(const struct protocol_request *request);

/* With @admin, the socket beside @socket_path that only administrators can open. */
int protocol_address(const char *socket_path, bool admin, struct sockaddr_un *address,
		     struct error *error);

#endif
