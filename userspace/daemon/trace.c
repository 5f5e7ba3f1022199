// SPDX-License-Identifier: MIT
#include "daemon/trace.h"

#include <errno.h>
#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define TRIES 2
#define MAPPED_PREFIX_SIZE 12

enum answer { ANSWER_NONE, ANSWER_HOP, ANSWER_END };

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static const uint8_t mapped_prefix[MAPPED_PREFIX_SIZE] = { [10] = 0xff, [11] = 0xff };

static union address address_of(const uint8_t gid[GID_SIZE], uint16_t port)
{
	union address address = { .v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) } };

	if (memcmp(gid, mapped_prefix, MAPPED_PREFIX_SIZE) != 0) {
		memcpy(&address.v6.sin6_addr, gid, GID_SIZE);
		return address;
	}
	address.v4.sin_family = AF_INET;
	memcpy(&address.v4.sin_addr, gid + MAPPED_PREFIX_SIZE, sizeof(address.v4.sin_addr));
	return address;
}

static int option_set(int fd, bool v4, int v4_name, int v6_name, int value)
{
	return setsockopt(fd, v4 ? SOL_IP : SOL_IPV6, v4 ? v4_name : v6_name, &value,
			  sizeof(value));
}

static enum answer answer_read(int fd, uint8_t hop[GID_SIZE])
{
	union {
		struct cmsghdr header;
		char bytes[256];
	} control;
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	struct sock_extended_err report;
	union address sender = { 0 };
	struct cmsghdr *header;

	if (recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0)
		return ANSWER_NONE;
	header = CMSG_FIRSTHDR(&message);
	if (!header || header->cmsg_len < CMSG_LEN(sizeof(report) + sizeof(sender.v4)))
		return ANSWER_NONE;
	memcpy(&report, CMSG_DATA(header), sizeof(report));
	memcpy(&sender, CMSG_DATA(header) + sizeof(report),
	       min_u64(sizeof(sender), header->cmsg_len - CMSG_LEN(sizeof(report))));
	if (report.ee_origin == SO_EE_ORIGIN_ICMP6 && report.ee_type == ICMP6_TIME_EXCEEDED) {
		memcpy(hop, &sender.v6.sin6_addr, GID_SIZE);
		return ANSWER_HOP;
	}
	if (report.ee_origin != SO_EE_ORIGIN_ICMP || report.ee_type != ICMP_TIME_EXCEEDED)
		return ANSWER_END;
	memcpy(hop, mapped_prefix, MAPPED_PREFIX_SIZE);
	memcpy(hop + MAPPED_PREFIX_SIZE, &sender.v4.sin_addr, sizeof(sender.v4.sin_addr));
	return ANSWER_HOP;
}

/* An answer does not say which TTL it is for, so a late one shows only as a repeated address. */
static bool trace_has(const struct trace *trace, const uint8_t hop[GID_SIZE])
{
	for (uint32_t i = 0; i < trace->hop_count; i++)
		if (!memcmp(trace->hops[i], hop, GID_SIZE))
			return true;
	return false;
}

static enum answer trace_next_hop(int fd, int wait_ms, struct trace *trace)
{
	uint8_t *hop = trace->hops[trace->hop_count];
	struct pollfd ready = { .fd = fd };

	for (int i = 0; i < TRIES; i++) {
		enum answer answer;

		trace->datagrams++;
		if (send(fd, "", 0, 0) < 0 && errno != EHOSTUNREACH)
			break;
		answer = poll(&ready, 1, wait_ms) > 0 ? answer_read(fd, hop) : ANSWER_NONE;
		if (answer == ANSWER_END || (answer == ANSWER_HOP && !trace_has(trace, hop)))
			return answer;
	}
	return ANSWER_NONE;
}

int trace_run(const struct trace_flow *flow, uint32_t switches, int wait_ms, struct trace *trace)
{
	const union address from = address_of(flow->source, (uint16_t)flow->udp_source_port);
	const union address to = address_of(flow->destination, ROCE_UDP_PORT);
	int fd = socket(from.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), status = 0;
	bool v4 = from.any.sa_family == AF_INET;

	*trace = (struct trace){ 0 };
	if (fd < 0)
		return -errno;
	if (option_set(fd, v4, IP_RECVERR, IPV6_RECVERR, 1) || bind(fd, &from.any, sizeof(from)) ||
	    connect(fd, &to.any, sizeof(to)))
		status = -errno;
	while (!status && trace->hop_count < min_u64(switches ?: TRACE_MAX_HOPS, TRACE_MAX_HOPS)) {
		if (option_set(fd, v4, IP_TTL, IPV6_UNICAST_HOPS, (int)trace->hop_count + 1))
			status = -errno;
		else if (trace_next_hop(fd, wait_ms, trace) == ANSWER_HOP)
			trace->hop_count++;
		else
			break;
	}
	close(fd);
	return status;
}
