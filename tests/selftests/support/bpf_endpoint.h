/* SPDX-License-Identifier: MIT */
/* A queue pair on one of the lab's devices, with all that it needs. Failures end the test. */
#ifndef SUPPORT_BPF_ENDPOINT_H
#define SUPPORT_BPF_ENDPOINT_H

#include <infiniband/verbs.h>

#include "selftests/support/bpf_rig.h"

#define ENDPOINT_DEPTH 256
#define ENDPOINT_BUFFER_BYTES 32768
#define ENDPOINT_FLOW_LABEL 0x12345
#define ENDPOINT_RETRY_FOR_EVER 7

enum endpoint_kind { ENDPOINT_RELIABLE, ENDPOINT_SHARED_QUEUE, ENDPOINT_DATAGRAM };

struct endpoint {
	const char *device;
	uint32_t number;
	union ibv_gid gid;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	void *buffer;
};

/* Leaves the queue pair in the state INIT. */
void endpoint_open(struct endpoint *endpoint, const char *device, enum endpoint_kind kind);
void endpoint_close(struct endpoint *endpoint);

/* Make it ready to send to @peer, or a datagram one to anybody. It gives up after @retries. */
void endpoint_connect(struct endpoint *endpoint, const struct endpoint *peer, uint8_t retries);

/* Open and connect ends[0] on rxe0 and ends[1] on rxe1, and close them. */
void endpoints_open(struct endpoint ends[2], enum endpoint_kind kind);
void endpoints_close(struct endpoint ends[2]);

void endpoint_set_state(struct endpoint *endpoint, enum ibv_qp_state state);
void endpoint_receive(struct endpoint *endpoint, unsigned int count);

/* Post @count like requests in one call; only the last is signalled. */
void endpoint_post(struct endpoint *endpoint, const struct endpoint *peer,
		   enum ibv_wr_opcode opcode, uint32_t bytes, unsigned int count);

/* Wait for @count completions, and return the status of the first that failed. */
enum ibv_wc_status endpoint_wait(struct endpoint *endpoint, unsigned int count);

/* Send @count messages, and wait until they are received and acknowledged. */
void endpoint_send(struct endpoint *endpoint, struct endpoint *peer, uint32_t bytes,
		   unsigned int count);

/* Its newest event of @type after a round, or one that is all zero. */
struct vernier_event endpoint_event(struct rig *rig, const struct endpoint *endpoint,
				    enum vernier_event_type type);

/* rig_totals() after a round. */
const char *endpoint_totals(struct rig *rig, const struct endpoint *endpoint);

#endif
