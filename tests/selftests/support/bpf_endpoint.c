// SPDX-License-Identifier: MIT
#include "selftests/support/bpf_endpoint.h"

#include <string.h>
#include <unistd.h>

#define GID_INDEX 1
#define QUEUE_KEY 0x11111111
#define WAIT_LIMIT_NS (30 * NS_PER_SECOND)
#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
/* Close to the end, so that sequence numbers wrap. */
#define FIRST_PSN 0xfffff0

static struct ibv_context *device_open(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (struct ibv_device **device = devices; device && *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			context = ibv_open_device(*device);
	rig_require(context, name);
	ibv_free_device_list(devices);
	return context;
}

static void qp_create(struct endpoint *endpoint, enum endpoint_kind kind)
{
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = ENDPOINT_DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr attributes = {
		.send_cq = endpoint->cq,
		.recv_cq = endpoint->cq,
		.cap = { ENDPOINT_DEPTH, ENDPOINT_DEPTH, 2, 1, 0 },
		.qp_type = kind == ENDPOINT_DATAGRAM ? IBV_QPT_UD : IBV_QPT_RC,
	};

	if (kind == ENDPOINT_SHARED_QUEUE) {
		endpoint->srq = attributes.srq = ibv_create_srq(endpoint->pd, &shared);
		rig_require(endpoint->srq, "create a shared receive queue");
	}
	endpoint->qp = ibv_create_qp(endpoint->pd, &attributes);
	rig_require(endpoint->qp, "create a queue pair");
	endpoint->number = endpoint->qp->qp_num;
}

void endpoint_open(struct endpoint *endpoint, const char *device, enum endpoint_kind kind)
{
	*endpoint = (struct endpoint){ .device = device, .context = device_open(device) };
	endpoint->buffer = calloc(1, ENDPOINT_BUFFER_BYTES);
	endpoint->pd = ibv_alloc_pd(endpoint->context);
	endpoint->cq = ibv_create_cq(endpoint->context, 4 * ENDPOINT_DEPTH, NULL, NULL, 0);
	rig_require(endpoint->buffer && endpoint->pd && endpoint->cq, "create a PD and a CQ");
	endpoint->mr = ibv_reg_mr(endpoint->pd, endpoint->buffer, ENDPOINT_BUFFER_BYTES,
				  IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	rig_require(endpoint->mr, "register memory");
	rig_require(!ibv_query_gid(endpoint->context, 1, GID_INDEX, &endpoint->gid), "read a GID");
	qp_create(endpoint, kind);
	endpoint_set_state(endpoint, IBV_QPS_INIT);
}

void endpoint_close(struct endpoint *endpoint)
{
	ibv_destroy_qp(endpoint->qp);
	if (endpoint->srq)
		ibv_destroy_srq(endpoint->srq);
	ibv_dereg_mr(endpoint->mr);
	ibv_destroy_cq(endpoint->cq);
	ibv_dealloc_pd(endpoint->pd);
	ibv_close_device(endpoint->context);
	free(endpoint->buffer);
}

static bool is_datagram(const struct endpoint *endpoint)
{
	return endpoint->qp->qp_type == IBV_QPT_UD;
}

void endpoint_set_state(struct endpoint *endpoint, enum ibv_qp_state state)
{
	struct ibv_qp_attr attributes = {
		.qp_state = state,
		.port_num = 1,
		.qkey = QUEUE_KEY,
		.qp_access_flags = REMOTE_ACCESS,
	};
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT)
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(is_datagram(endpoint) ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	rig_require(!ibv_modify_qp(endpoint->qp, &attributes, mask), "change a state");
}

static struct ibv_ah_attr address_of(const struct endpoint *peer)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = peer->gid,
			 .sgid_index = GID_INDEX,
			 .hop_limit = 64,
			 .flow_label = ENDPOINT_FLOW_LABEL },
		.is_global = 1,
		.port_num = 1,
	};
}

void endpoint_connect(struct endpoint *endpoint, const struct endpoint *peer, uint8_t retries)
{
	struct ibv_qp_attr attributes = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = IBV_MTU_1024,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.dest_qp_num = peer->number,
		.ah_attr = address_of(peer),
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 13,
		.retry_cnt = retries,
		.rnr_retry = 7,
	};
	int to_receive = IBV_QP_STATE, to_send = IBV_QP_STATE | IBV_QP_SQ_PSN;

	if (!is_datagram(endpoint)) {
		to_receive |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		to_send |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			   IBV_QP_MAX_QP_RD_ATOMIC;
	}
	rig_require(!ibv_modify_qp(endpoint->qp, &attributes, to_receive), "go to RTR");
	attributes.qp_state = IBV_QPS_RTS;
	rig_require(!ibv_modify_qp(endpoint->qp, &attributes, to_send), "go to RTS");
}

void endpoints_open(struct endpoint ends[2], enum endpoint_kind kind)
{
	endpoint_open(&ends[0], "rxe0", kind);
	endpoint_open(&ends[1], "rxe1", kind);
	endpoint_connect(&ends[0], &ends[1], ENDPOINT_RETRY_FOR_EVER);
	endpoint_connect(&ends[1], &ends[0], ENDPOINT_RETRY_FOR_EVER);
}

void endpoints_close(struct endpoint ends[2])
{
	endpoint_close(&ends[0]);
	endpoint_close(&ends[1]);
}

void endpoint_receive(struct endpoint *endpoint, unsigned int count)
{
	struct ibv_sge room = { (uintptr_t)endpoint->buffer, ENDPOINT_BUFFER_BYTES,
				endpoint->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &room, .num_sge = 1 }, *refused;

	while (count--)
		rig_require(!(endpoint->srq ? ibv_post_srq_recv(endpoint->srq, &request, &refused) :
					      ibv_post_recv(endpoint->qp, &request, &refused)),
			    "post a receive");
}

void endpoint_post(struct endpoint *endpoint, const struct endpoint *peer,
		   enum ibv_wr_opcode opcode, uint32_t bytes, unsigned int count)
{
	struct ibv_sge data = { (uintptr_t)endpoint->buffer, bytes, endpoint->mr->lkey };
	struct ibv_send_wr request = { .sg_list = &data, .num_sge = !!bytes, .opcode = opcode };
	struct ibv_send_wr chain[ENDPOINT_DEPTH], *refused;
	struct ibv_ah_attr address = address_of(peer);

	if (is_datagram(endpoint)) {
		/* Closing the device frees it. */
		request.wr.ud.ah = ibv_create_ah(endpoint->pd, &address);
		rig_require(request.wr.ud.ah, "create an address handle");
		request.wr.ud.remote_qpn = peer->number;
		request.wr.ud.remote_qkey = QUEUE_KEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request.wr.atomic.remote_addr = (uintptr_t)peer->buffer;
		request.wr.atomic.rkey = peer->mr->rkey;
	} else {
		request.wr.rdma.remote_addr = (uintptr_t)peer->buffer;
		request.wr.rdma.rkey = peer->mr->rkey;
	}
	for (unsigned int index = 0; index < count; index++) {
		chain[index] = request;
		if (index + 1 < count)
			chain[index].next = &chain[index + 1];
		else
			chain[index].send_flags = IBV_SEND_SIGNALED;
	}
	rig_require(!ibv_post_send(endpoint->qp, chain, &refused), "post a request");
}

enum ibv_wc_status endpoint_wait(struct endpoint *endpoint, unsigned int count)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + WAIT_LIMIT_NS;
	enum ibv_wc_status status = IBV_WC_SUCCESS;
	struct ibv_wc completion;

	while (count) {
		if (ibv_poll_cq(endpoint->cq, 1, &completion) > 0) {
			status = status ?: completion.status;
			count--;
			continue;
		}
		rig_require(clock_ns(CLOCK_MONOTONIC) < deadline_ns, "wait for a completion");
		usleep(1000);
	}
	return status;
}

void endpoint_send(struct endpoint *endpoint, struct endpoint *peer, uint32_t bytes,
		   unsigned int count)
{
	endpoint_receive(peer, count);
	endpoint_post(endpoint, peer, IBV_WR_SEND, bytes, count);
	rig_require(!endpoint_wait(endpoint, 1) && !endpoint_wait(peer, count), "send");
}

struct vernier_event endpoint_event(struct rig *rig, const struct endpoint *endpoint,
				    enum vernier_event_type type)
{
	const struct vernier_event *event;

	rig_drain(rig);
	event = rig_event(rig, type, endpoint->device, endpoint->number);
	return event ? *event : (struct vernier_event){ 0 };
}

const char *endpoint_totals(struct rig *rig, const struct endpoint *endpoint)
{
	return rig_totals(rig, endpoint_event(rig, endpoint, VERNIER_EVENT_QP_NEW).qp_id);
}
