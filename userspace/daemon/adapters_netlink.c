// SPDX-License-Identifier: MIT
#include "daemon/adapters_netlink.h"

#include <errno.h>
#include <netlink/msg.h>
#include <stdlib.h>
#include <string.h>

#include "core/attribute.h"

/* The kernel fills no more than this at a time, and more only for a reader with room for it. */
#define RECEIVE_BUFFER_BYTES 32768
/* It offers a dump nearly 4 KiB at least: below this size, there was room for another entry. */
#define UNFILLED_MESSAGE_BYTES 2048
#define ANSWER_COMPLETE 1

/* libnl has codes of its own, and leaves the system's in errno. */
static int libnl_error(int code)
{
	return code == -NLE_NOMEM ? -ENOMEM : errno ? -errno : -EPROTO;
}

int nldev_open(struct nl_sock **socket)
{
	int status;

	*socket = nl_socket_alloc();
	if (!*socket)
		return -ENOMEM;
	nl_socket_disable_auto_ack(*socket);
	nl_socket_set_msg_buf_size(*socket, RECEIVE_BUFFER_BYTES);
	errno = 0;
	status = nl_connect(*socket, NETLINK_RDMA);
	if (!status)
		return 0;
	status = libnl_error(status);
	nldev_close(*socket);
	*socket = NULL;
	return status;
}

void nldev_close(struct nl_sock *socket)
{
	nl_socket_free(socket);
}

static int request_send(struct nl_sock *socket, const struct nldev_request *request)
{
	struct nl_msg *message =
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command),
				   request->single ? 0 : NLM_F_DUMP);
	int status = message ? 0 : -NLE_NOMEM;

	for (size_t i = 0; !status && i < ARRAY_SIZE(request->arguments); i++)
		if (request->arguments[i].type)
			status = nla_put_u32(message, request->arguments[i].type,
					     request->arguments[i].value);
	errno = 0;
	if (!status)
		status = nl_send_auto(socket, message);
	status = status < 0 ? libnl_error(status) : 0;
	nlmsg_free(message);
	return status;
}

int nldev_walk(struct nlattr *table, int (*visit)(void *context, nldev_fields fields),
	       void *context)
{
	struct nlattr *entry;
	nldev_fields fields;
	int rest, status;

	if (!table)
		return 0;
	nla_for_each_nested(entry, table, rest) {
		if (nla_parse_nested(fields, RDMA_NLDEV_ATTR_MAX - 1, entry, NULL))
			return -EPROTO;
		status = visit(context, fields);
		if (status)
			return status;
	}
	return 0;
}

/* Not left to nl_recvmsgs(), which takes a dump that ends with an error for a whole one. */
static int message_handle(struct nlmsghdr *header, struct nldev_request *request, size_t *messages)
{
	nldev_fields fields;
	int status = 0;

	if (header->nlmsg_flags & NLM_F_DUMP_INTR)
		return -EINTR;
	if (header->nlmsg_type == NLMSG_DONE || header->nlmsg_type == NLMSG_ERROR) {
		if (nlmsg_datalen(header) >= (int)sizeof(status))
			memcpy(&status, nlmsg_data(header), sizeof(status));
		return status < 0 ? status : ANSWER_COMPLETE;
	}
	if (header->nlmsg_type < NLMSG_MIN_TYPE ||
	    nlmsg_parse(header, 0, fields, RDMA_NLDEV_ATTR_MAX - 1, NULL))
		return -EPROTO;
	if (++*messages > 1 || header->nlmsg_len >= UNFILLED_MESSAGE_BYTES)
		request->split = true;
	if (request->table)
		status = nldev_walk(fields[request->table], request->visit, request->context);
	else
		status = request->visit(request->context, fields);
	return !status && request->single ? ANSWER_COMPLETE : status;
}

int nldev_ask(struct nl_sock *socket, struct nldev_request *request)
{
	int status = request_send(socket, request);
	size_t messages = 0;

	request->split = false;
	while (!status) {
		struct sockaddr_nl sender = { 0 };
		unsigned char *buffer = NULL;
		struct nlmsghdr *header;
		int length;

		errno = 0;
		length = nl_recv(socket, &sender, &buffer, NULL);
		if (length <= 0)
			return libnl_error(length);
		for (header = (struct nlmsghdr *)buffer;
		     !status && !sender.nl_pid && nlmsg_ok(header, length);
		     header = nlmsg_next(header, &length))
			status = message_handle(header, request, &messages);
		free(buffer);
	}
	return status == ANSWER_COMPLETE ? 0 : status;
}

uint64_t nldev_number(nldev_fields fields, int type)
{
	switch (fields[type] ? nla_len(fields[type]) : 0) {
	case sizeof(uint8_t):
		return nla_get_u8(fields[type]);
	case sizeof(uint32_t):
		return nla_get_u32(fields[type]);
	case sizeof(uint64_t):
		return nla_get_u64(fields[type]);
	default:
		return 0;
	}
}

void nldev_text(nldev_fields fields, int type, char *text, size_t size)
{
	struct nlattr *field = fields[type];

	attribute_copy(text, size, field ? nla_data(field) : NULL, field ? nla_len(field) : 0);
}
