/* SPDX-License-Identifier: MIT */
/* Two queue pairs of one process, connected across two of the lab's devices. Failures exit. */
#ifndef SUPPORT_VERBS_LINK_H
#define SUPPORT_VERBS_LINK_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define LINK_BUFFER_BYTES 65536
#define LINK_DEPTH 512
#define LINK_PIECES 16
#define LINK_INLINE_BYTES 64
#define LINK_QKEY 0x1234

struct link_end {
	struct ibv_context *context;
	struct ibv_mr *memory;
	struct ibv_cq *cq;
	struct ibv_cq_ex *cq_ex; /* both NULL unless the link is extended */
	struct ibv_qp_ex *qp_ex;
	struct ibv_qp *qp;
	struct ibv_srq *srq; /* of the far end of a link with one */
	struct ibv_ah *ah; /* on a datagram link, to the other end */
};

struct verbs_link {
	struct link_end near;
	struct link_end far;
};

#define LINK_DATAGRAM (1U << 0)
#define LINK_EXTENDED (1U << 1)
#define LINK_SHARED_RECEIVES (1U << 2)
#define LINK_SPLIT_CQ (1U << 3) /* the far end's queue takes receives only */
#define LINK_IMPATIENT (1U << 4) /* a dead path gives "retry exceeded" in half a second */

struct ibv_context *verbs_link_device_open(const char *name);
void verbs_link_connect(struct verbs_link *link, struct ibv_context *near, struct ibv_context *far,
			unsigned int flags);
void verbs_link_post_receives(struct link_end *end, int count);

#endif
