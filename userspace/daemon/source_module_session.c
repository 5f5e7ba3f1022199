// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/source_module_session.h"

/* Headers, and a few 32-bit attributes. */
#define REQUEST_BASE_BYTES 128
/* A message's size, rounded up so that a ring's size in bytes gives a power of two. */
#define MESSAGE_SLOT_BYTES 64

struct exchange {
	module_reply_reader *reader;
	void *context;
	int status;
	bool over;
};

struct layout {
	uint32_t message_rings;
	uint32_t message_ring_bytes;
	uint32_t event_ring_bytes;
};

static int exchange_on_reply(struct nl_msg *reply, void *context)
{
	struct genlmsghdr *header = nlmsg_data(nlmsg_hdr(reply));
	struct exchange *exchange = context;

	if (exchange->reader)
		exchange->status = exchange->reader(exchange->context, genlmsg_attrdata(header, 0),
						    genlmsg_attrlen(header, 0));
	return NL_OK;
}

static int exchange_on_acknowledgement(struct nl_msg *reply, void *context)
{
	struct exchange *exchange = context;

	exchange->over = true;
	return NL_STOP;
}

/* libnl's own error codes would lose the kernel's errno. */
static int exchange_on_error(struct sockaddr_nl *sender, struct nlmsgerr *reply, void *context)
{
	struct exchange *exchange = context;

	exchange->status = reply->error;
	exchange->over = true;
	return NL_STOP;
}

struct nl_msg *module_request_new(const struct module_session *session,
				  enum vernier_command command, size_t extra_bytes)
{
	struct nl_msg *request = nlmsg_alloc_size(REQUEST_BASE_BYTES + extra_bytes);

	if (request &&
	    genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, session->family, 0, 0, command,
			VERNIER_ABI_MAJOR) &&
	    !nla_put_u32(request, VERNIER_ATTR_SESSION, session->fd))
		return request;
	nlmsg_free(request);
	return NULL;
}

int module_request_send(struct module_session *session, struct nl_msg *request,
			module_reply_reader *reader, void *context)
{
	struct exchange exchange = { .reader = reader, .context = context };
	struct nl_sock *socket = session->socket;
	int result;

	if (!request)
		return -ENOMEM;
	nl_socket_modify_cb(socket, NL_CB_VALID, NL_CB_CUSTOM, exchange_on_reply, &exchange);
	nl_socket_modify_cb(socket, NL_CB_ACK, NL_CB_CUSTOM, exchange_on_acknowledgement,
			    &exchange);
	nl_socket_modify_err_cb(socket, NL_CB_CUSTOM, exchange_on_error, &exchange);

	result = nl_send_auto(socket, request);
	nlmsg_free(request);
	while (result >= 0 && !exchange.over)
		result = nl_recvmsgs_default(socket);
	return exchange.over ? exchange.status : -EIO;
}

int module_session_open(struct module_session *session, struct error *error)
{
	int result;

	*session = (struct module_session){ .fd = open(VERNIER_NODE, O_RDWR | O_CLOEXEC) };
	if (session->fd < 0) {
		result = -errno;
		if (result == -ENOENT || result == -ENODEV)
			return error_set(error, result,
					 "vernier.ko is not loaded; run \"modprobe vernier\"");
		if (result == -EACCES || result == -EPERM)
			return error_set(error, result,
					 "%s is for root, with CAP_NET_ADMIN; run vernierd as root",
					 VERNIER_NODE);
		if (result == -EBUSY)
			return error_set(error, result, "%s already has %d readers; stop one",
					 VERNIER_NODE, VERNIER_MAX_SESSIONS);
		return error_system(error, result, "%s", VERNIER_NODE);
	}

	session->socket = nl_socket_alloc();
	if (!session->socket)
		return error_no_memory(error);
	result = genl_connect(session->socket);
	if (result >= 0)
		result = genl_ctrl_resolve(session->socket, VERNIER_FAMILY);
	if (result < 0)
		return error_set(
			error, -EIO,
			"netlink family \"%s\": %s; run vernierd in the host's network namespace",
			VERNIER_FAMILY, nl_geterror(result));
	session->family = result;
	return 0;
}

/* The kernel would take these forms for plain characters, and watch other devices than meant. */
static int patterns_check(const config_patterns *patterns, struct error *error)
{
	vector_for_each(pattern, patterns)
		if (strlen(*pattern) > VERNIER_MAX_PATTERN_LENGTH || strstr(*pattern, "[^") ||
		    strstr(*pattern, "[:"))
			return error_set(
				error, -EINVAL,
				"vernier.ko cannot match the device pattern \"%s\"; use only *, ?, [a-z] and [!a-z], in at most %d bytes",
				*pattern, VERNIER_MAX_PATTERN_LENGTH);
	return 0;
}

static int patterns_put(struct nl_msg *request, int type, const config_patterns *patterns)
{
	vector_for_each(pattern, patterns)
		if (nla_put_string(request, type, *pattern))
			return -EMSGSIZE;
	return 0;
}

static int layout_read(void *context, struct nlattr *attributes, int length)
{
	struct nlattr *rings = nla_find(attributes, length, VERNIER_ATTR_MESSAGE_RINGS);
	struct nlattr *messages = nla_find(attributes, length, VERNIER_ATTR_MESSAGE_RING_BYTES);
	struct nlattr *events = nla_find(attributes, length, VERNIER_ATTR_EVENT_RING_BYTES);
	struct layout *layout = context;

	if (!rings || !messages || !events)
		return -EPROTO;
	layout->message_rings = nla_get_u32(rings);
	layout->message_ring_bytes = nla_get_u32(messages);
	layout->event_ring_bytes = nla_get_u32(events);
	return 0;
}

static int session_send_start(struct module_session *session, const struct config *config,
			      uint32_t message_capacity, uint32_t event_capacity,
			      struct layout *layout)
{
	size_t patterns = config->devices.count + config->exclude_devices.count;
	uint32_t switches = (config->soft_roce ? VERNIER_SWITCH_SOFT_ROCE : 0) |
			    (config->kernel_users ? VERNIER_SWITCH_KERNEL_USERS : 0);
	struct nl_msg *request =
		module_request_new(session, VERNIER_COMMAND_START,
				   patterns * nla_total_size(VERNIER_MAX_PATTERN_LENGTH + 1));

	if (!request)
		return -ENOMEM;
	if (nla_put_u32(request, VERNIER_ATTR_ABI_MAJOR, VERNIER_ABI_MAJOR) ||
	    nla_put_u32(request, VERNIER_ATTR_SWITCHES, switches) ||
	    nla_put_u32(request, VERNIER_ATTR_MESSAGE_CAPACITY, message_capacity) ||
	    nla_put_u32(request, VERNIER_ATTR_EVENT_CAPACITY, event_capacity) ||
	    patterns_put(request, VERNIER_ATTR_DEVICE, &config->devices) ||
	    patterns_put(request, VERNIER_ATTR_EXCLUDE_DEVICE, &config->exclude_devices)) {
		nlmsg_free(request);
		return -EMSGSIZE;
	}
	return module_request_send(session, request, layout_read, layout);
}

static struct vernier_ring_end ring_at(void *mapping, size_t offset, uint32_t capacity,
				       uint32_t record_size)
{
	return (struct vernier_ring_end){
		.shared = (struct vernier_ring *)((char *)mapping + offset),
		.capacity = capacity,
		.record_size = record_size,
	};
}

static int session_map(struct module_session *session, const struct layout *layout,
		       uint32_t message_capacity, uint32_t event_capacity)
{
	size_t bytes = layout->event_ring_bytes +
		       (size_t)layout->message_rings * layout->message_ring_bytes;
	void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, session->fd, 0);

	if (mapping == MAP_FAILED)
		return -errno;
	session->mapping = mapping;
	session->mapping_bytes = bytes;
	session->events = ring_at(mapping, 0, event_capacity, sizeof(struct vernier_event));

	for (size_t offset = layout->event_ring_bytes; offset < bytes;
	     offset += layout->message_ring_bytes) {
		struct module_ring ring = { .reader = ring_at(mapping, offset, message_capacity,
							      sizeof(struct vernier_message)) };

		if (vector_push(&session->messages, ring))
			return -ENOMEM;
	}
	return 0;
}

int module_session_start(struct module_session *session, const struct config *config,
			 uint32_t event_capacity, struct error *error)
{
	uint32_t message_capacity = config->ring_size_bytes / MESSAGE_SLOT_BYTES;
	struct layout layout = { 0 };
	int status;

	if (patterns_check(&config->devices, error) ||
	    patterns_check(&config->exclude_devices, error))
		return -EINVAL;
	status = session_send_start(session, config, message_capacity, event_capacity, &layout);
	if (status == -EPROTONOSUPPORT)
		return error_set(error, status,
				 "vernier.ko does not speak ABI %d; load the one of Vernier %s",
				 VERNIER_ABI_MAJOR, VERNIER_VERSION);
	if (status == -ENOMEM)
		return error_set(
			error, status,
			"vernier.ko has no memory for a ring on each CPU; lower ring_size");
	if (status)
		return error_system(error, status, "vernier.ko did not start");
	status = session_map(session, &layout, message_capacity, event_capacity);
	return status ? error_system(error, status, "mapping %s", VERNIER_NODE) : 0;
}

void module_session_close(struct module_session *session)
{
	vector_free(&session->messages);
	if (session->mapping)
		munmap(session->mapping, session->mapping_bytes);
	nl_socket_free(session->socket);
	if (session->fd >= 0)
		close(session->fd);
	*session = (struct module_session){ .fd = -1 };
}

static int counts_read(void *context, struct nlattr *attributes, int length)
{
	struct nlattr *counts = nla_find(attributes, length, VERNIER_ATTR_COUNTS);

	if (!counts || nla_len(counts) < (int)sizeof(struct vernier_counts))
		return -EPROTO;
	nla_memcpy(context, counts, sizeof(struct vernier_counts));
	return 0;
}

int module_session_count(struct module_session *session, struct vernier_counts *counts)
{
	return module_request_send(session,
				   module_request_new(session, VERNIER_COMMAND_GET_COUNTS, 0),
				   counts_read, counts);
}
