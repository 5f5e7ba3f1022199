/* SPDX-License-Identifier: MIT */
/* What attach_traffic.c, which makes the messages, needs of attach_qps.c, which makes the events. */
#ifndef DAEMON_ATTACH_QPS_H
#define DAEMON_ATTACH_QPS_H

#include "daemon/attach_traffic.h"

enum qp_side { SIDE_SEND, SIDE_RECV, SIDE_LIMIT };

struct attach_qp {
	uint64_t key; /* device and number */
	uint64_t id;
	uint64_t address; /* 0 while it is known only from its messages */
	uint64_t cqs[SIDE_LIMIT];
	uint64_t functions_hash;
	uint64_t ready_ns; /* when it could first carry a message; 0 if not seen */
	uint64_t probed_ns; /* since when all its functions have probes; 0 if not known yet */
	uint8_t type;
	uint8_t port;
	bool announced;
	bool existing; /* it may have carried messages that were not seen */
	bool unprobed;
	bool posted;
	bool first_signaled; /* its first request asked for a completion */
	bool delivered;
};

/* Who completes on a queue. Where there is one queue pair on a side, @keys is its key. */
struct attach_cq {
	uint64_t key; /* its address */
	uint32_t users[SIDE_LIMIT];
	uint64_t keys[SIDE_LIMIT]; /* all their keys, by exclusive or */
};

static inline uint64_t attach_qp_key(const struct attach_record *record)
{
	return (uint64_t)record->device << 32 | record->qp_number;
}

void attach_qps_init(struct attach_traffic *traffic);
void attach_qps_close(struct attach_traffic *traffic, bool process_ended);

/* The announced queue pair of @record, added if need be; NULL if it cannot be. */
struct attach_qp *attach_qp_use(struct attach_traffic *traffic, const struct attach_record *record);

void attach_qp_fail(struct attach_traffic *traffic, const struct attach_qp *qp,
		    const struct attach_record *completion);

#endif
