/* SPDX-License-Identifier: MIT */
/* Two queue pairs of one process, on rxe0 and rxe1. A failure to set them up ends the program. */
#ifndef SELFTESTS_MODULE_LINK_H
#define SELFTESTS_MODULE_LINK_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#define LINK_BUFFER_BYTES 65536
#define LINK_MTU_BYTES 1024
#define LINK_DEPTH 16
#define LINK_FLOW_LABEL 0x12345
#define LINK_TRAFFIC_CLASS 96

struct link_end {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	union ibv_gid gid;
	unsigned int owed; /* completions yet to come */
};

/* Requests go from near to far. */
struct link {
	struct link_end near;
	struct link_end far;
};

void link_open(struct link *link, enum ibv_qp_type type);

/* From the reset state. An impatient link gives up on a silent peer at once. */
void link_connect(struct link *link, uint32_t psn, bool patient);

void link_end_move(struct link_end *end, enum ibv_qp_state state);

/* Post a request, and a receive if it consumes one. At most LINK_DEPTH between waits. */
void link_post(struct link *link, enum ibv_wr_opcode opcode, uint32_t bytes, bool signalled);

/* Collect what is owed. Returns the first status that is not success, or success. */
enum ibv_wc_status link_wait(struct link *link);

void link_close(struct link *link);

/* Ends the program, naming @what, unless @condition holds. */
static inline void link_require(bool condition, const char *what)
{
	if (!condition)
		err(2, "%s", what);
}

#endif
