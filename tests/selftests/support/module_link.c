// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/module_link.h"

#define GID_INDEX 1
#define QUEUE_KEY 0x1111
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

static struct ibv_context *device_open(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (size_t i = 0; devices && devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			context = ibv_open_device(devices[i]);
	if (!context)
		err(2, "%s", name);
	ibv_free_device_list(devices);
	return context;
}

static void end_open(struct link_end *end, const char *device, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr creation = {
		.qp_type = type,
		.cap = { .max_send_wr = 2 * LINK_DEPTH,
			 .max_recv_wr = 2 * LINK_DEPTH,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
	};

	*end = (struct link_end){ .context = device_open(device) };
	end->pd = ibv_alloc_pd(end->context);
	end->cq = ibv_create_cq(end->context, 8 * LINK_DEPTH, NULL, NULL, 0);
	link_require(end->pd && end->cq, "protection domain and completion queue");
	end->mr = ibv_reg_mr(end->pd, calloc(1, LINK_BUFFER_BYTES), LINK_BUFFER_BYTES, ACCESS);
	creation.send_cq = end->cq;
	creation.recv_cq = end->cq;
	end->qp = ibv_create_qp(end->pd, &creation);
	link_require(end->mr && end->qp, "memory region and queue pair");
	link_require(!ibv_query_gid(end->context, 1, GID_INDEX, &end->gid), "ibv_query_gid");
}

void link_open(struct link *link, enum ibv_qp_type type)
{
	end_open(&link->near, "rxe0", type);
	end_open(&link->far, "rxe1", type);
}

static void end_modify(struct link_end *end, struct ibv_qp_attr *attributes,
		       enum ibv_qp_state state, int mask)
{
	attributes->qp_state = state;
	link_require(!ibv_modify_qp(end->qp, attributes, IBV_QP_STATE | mask), "ibv_modify_qp");
}

void link_end_move(struct link_end *end, enum ibv_qp_state state)
{
	end_modify(end, &(struct ibv_qp_attr){ 0 }, state, 0);
}

static void end_connect(struct link_end *end, const struct link_end *peer, uint32_t psn,
			bool patient)
{
	struct ibv_qp_attr attributes = {
		.port_num = 1,
		.qkey = QUEUE_KEY,
		.qp_access_flags = ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp->qp_num,
		.rq_psn = psn,
		.sq_psn = psn,
		.max_rd_atomic = LINK_DEPTH,
		.max_dest_rd_atomic = LINK_DEPTH,
		.min_rnr_timer = 1,
		.timeout = 13,
		.retry_cnt = patient ? 7 : 2,
		.rnr_retry = 7,
		.ah_attr = { .is_global = 1,
			     .port_num = 1,
			     .grh = { .dgid = peer->gid,
				      .sgid_index = GID_INDEX,
				      .hop_limit = 64,
				      .flow_label = LINK_FLOW_LABEL,
				      .traffic_class = LINK_TRAFFIC_CLASS } },
	};
	bool datagram = end->qp->qp_type == IBV_QPT_UD, reliable = end->qp->qp_type == IBV_QPT_RC;
	int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	int receiving = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	int sending = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
		      IBV_QP_MAX_QP_RD_ATOMIC;

	end_modify(end, &attributes, IBV_QPS_INIT,
		   IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			   (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
	end_modify(end, &attributes, IBV_QPS_RTR,
		   (datagram ? 0 : path) | (reliable ? receiving : 0));
	end_modify(end, &attributes, IBV_QPS_RTS, IBV_QP_SQ_PSN | (reliable ? sending : 0));
	if (datagram) {
		end->ah = ibv_create_ah(end->pd, &attributes.ah_attr);
		link_require(end->ah, "ibv_create_ah");
	}
}

void link_connect(struct link *link, uint32_t psn, bool patient)
{
	end_connect(&link->near, &link->far, psn, patient);
	end_connect(&link->far, &link->near, psn, patient);
}

static struct ibv_sge end_buffer(const struct link_end *end, uint32_t bytes)
{
	return (struct ibv_sge){ (uintptr_t)end->mr->addr, bytes, end->mr->lkey };
}

static void end_post_receive(struct link_end *end)
{
	struct ibv_sge buffer = end_buffer(end, LINK_BUFFER_BYTES);
	struct ibv_recv_wr request = { .sg_list = &buffer, .num_sge = 1 }, *refused;

	link_require(!ibv_post_recv(end->qp, &request, &refused), "ibv_post_recv");
	end->owed++;
}

void link_post(struct link *link, enum ibv_wr_opcode opcode, uint32_t bytes, bool signalled)
{
	struct ibv_sge buffer = end_buffer(&link->near, bytes);
	struct ibv_send_wr request = {
		.opcode = opcode,
		.sg_list = &buffer,
		.num_sge = bytes > 0,
		.send_flags = signalled ? IBV_SEND_SIGNALED : 0,
	};
	struct ibv_send_wr *refused;

	if (link->near.ah) {
		request.wr.ud.ah = link->near.ah;
		request.wr.ud.remote_qpn = link->far.qp->qp_num;
		request.wr.ud.remote_qkey = QUEUE_KEY;
	} else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request.wr.atomic.remote_addr = (uintptr_t)link->far.mr->addr;
		request.wr.atomic.rkey = link->far.mr->rkey;
	} else {
		request.wr.rdma.remote_addr = (uintptr_t)link->far.mr->addr;
		request.wr.rdma.rkey = link->far.mr->rkey;
	}
	if (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	    opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		end_post_receive(&link->far);
	link_require(!ibv_post_send(link->near.qp, &request, &refused), "ibv_post_send");
	link->near.owed += signalled;
}

static enum ibv_wc_status end_wait(struct link_end *end)
{
	struct ibv_wc completion = { .status = IBV_WC_SUCCESS };

	while (end->owed && completion.status == IBV_WC_SUCCESS) {
		if (ibv_poll_cq(end->cq, 1, &completion) == 1)
			end->owed--;
		else
			usleep(500);
	}
	return completion.status;
}

enum ibv_wc_status link_wait(struct link *link)
{
	enum ibv_wc_status status = end_wait(&link->near);

	return status != IBV_WC_SUCCESS ? status : end_wait(&link->far);
}

static void end_close(struct link_end *end)
{
	void *buffer = end->mr->addr;

	link_require(!ibv_destroy_qp(end->qp), "ibv_destroy_qp");
	if (end->ah)
		ibv_destroy_ah(end->ah);
	ibv_destroy_cq(end->cq);
	ibv_dereg_mr(end->mr);
	ibv_dealloc_pd(end->pd);
	ibv_close_device(end->context);
	free(buffer);
}

void link_close(struct link *link)
{
	end_close(&link->near);
	end_close(&link->far);
}
