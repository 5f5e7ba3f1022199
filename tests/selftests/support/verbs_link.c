// SPDX-License-Identifier: MIT
#include "selftests/support/verbs_link.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#define GID_INDEX 1
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)
#define DATAGRAM_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define CONNECTED_OPS                                                                    \
	(DATAGRAM_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

static void *made(void *object, const char *name)
{
	if (!object)
		err(1, "cannot make %s", name);
	return object;
}

struct ibv_context *verbs_link_device_open(const char *name)
{
	struct ibv_device **devices = made(ibv_get_device_list(NULL), "a list of devices");

	for (; *devices; devices++)
		if (!strcmp(ibv_get_device_name(*devices), name))
			return made(ibv_open_device(*devices), "a context");
	errx(1, "there is no device %s", name);
}

static void cq_make(struct link_end *end, unsigned int flags)
{
	struct ibv_cq_init_attr_ex wanted = {
		.cqe = 2 * LINK_DEPTH,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_SRC_QP,
	};

	if (flags & LINK_EXTENDED) {
		end->cq_ex = made(ibv_create_cq_ex(end->context, &wanted), "an extended queue");
		end->cq = ibv_cq_ex_to_cq(end->cq_ex);
	} else {
		end->cq =
			made(ibv_create_cq(end->context, 2 * LINK_DEPTH, NULL, NULL, 0), "a queue");
	}
}

static void end_make(struct link_end *end, struct ibv_context *context, unsigned int flags)
{
	struct ibv_pd *pd = made(ibv_alloc_pd(context), "a protection domain");
	void *buffer = made(aligned_alloc(4096, LINK_BUFFER_BYTES), "a buffer");
	struct ibv_srq_init_attr shared = { .attr = { .max_wr = LINK_DEPTH, .max_sge = 1 } };
	struct ibv_qp_init_attr_ex wanted = {
		.cap = { LINK_DEPTH, LINK_DEPTH, LINK_PIECES, 1, LINK_INLINE_BYTES },
		.qp_type = flags & LINK_DATAGRAM ? IBV_QPT_UD : IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};

	*end = (struct link_end){ .context = context };
	end->memory = made(ibv_reg_mr(pd, buffer, LINK_BUFFER_BYTES, ACCESS), "a region");
	cq_make(end, flags);
	wanted.send_cq = wanted.recv_cq = end->cq;
	if (flags & LINK_SPLIT_CQ)
		wanted.send_cq = made(ibv_create_cq(context, 1, NULL, NULL, 0), "a queue");
	if (flags & LINK_SHARED_RECEIVES)
		wanted.srq = end->srq = made(ibv_create_srq(pd, &shared), "a shared queue");
	if (flags & LINK_EXTENDED) {
		wanted.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		wanted.send_ops_flags = flags & LINK_DATAGRAM ? DATAGRAM_OPS : CONNECTED_OPS;
	}
	end->qp = made(ibv_create_qp_ex(context, &wanted), "a queue pair");
	if (flags & LINK_EXTENDED)
		end->qp_ex = ibv_qp_to_qp_ex(end->qp);
}

static void end_connect(struct link_end *end, const struct link_end *other, bool impatient)
{
	static const int connected[] = {
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
	};
	static const int datagram[] = { IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0,
					IBV_QP_SQ_PSN };
	const int *masks = end->qp->qp_type == IBV_QPT_UD ? datagram : connected;
	struct ibv_qp_attr attributes = {
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.qkey = LINK_QKEY,
		.path_mtu = IBV_MTU_4096,
		.dest_qp_num = other->qp->qp_num,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = impatient ? 14 : 18,
		.retry_cnt = impatient ? 6 : 7,
		.rnr_retry = 7,
		.ah_attr = { .grh = { .sgid_index = GID_INDEX, .hop_limit = 64 },
			     .is_global = 1,
			     .port_num = 1 },
	};

	if (ibv_query_gid(other->context, 1, GID_INDEX, &attributes.ah_attr.grh.dgid))
		err(1, "cannot read a GID");
	for (int step = 0; step < 3; step++) {
		attributes.qp_state = IBV_QPS_INIT + step;
		if (ibv_modify_qp(end->qp, &attributes, IBV_QP_STATE | masks[step]))
			err(1, "cannot move a queue pair to state %d", attributes.qp_state);
	}
	if (masks == datagram)
		end->ah = made(ibv_create_ah(end->qp->pd, &attributes.ah_attr), "an address");
}

void verbs_link_connect(struct verbs_link *link, struct ibv_context *near, struct ibv_context *far,
			unsigned int flags)
{
	end_make(&link->near, near, flags & ~(LINK_SHARED_RECEIVES | LINK_SPLIT_CQ));
	end_make(&link->far, far, flags);
	end_connect(&link->near, &link->far, flags & LINK_IMPATIENT);
	end_connect(&link->far, &link->near, false);
}

void verbs_link_post_receives(struct link_end *end, int count)
{
	struct ibv_sge piece = { (uintptr_t)end->memory->addr, LINK_BUFFER_BYTES,
				 end->memory->lkey };
	struct ibv_recv_wr request = { .sg_list = &piece, .num_sge = 1 };
	struct ibv_recv_wr *bad;

	while (count--)
		if (end->srq ? ibv_post_srq_recv(end->srq, &request, &bad) :
			       ibv_post_recv(end->qp, &request, &bad))
			errx(1, "cannot post a receive");
}
