/* SPDX-License-Identifier: (GPL-2.0 OR MIT) */
/* What bpf/attach.bpf.c and the daemon share. They are built together: none of this is ABI. */
#ifndef VERNIER_ATTACH_H
#define VERNIER_ATTACH_H

#include <stdbool.h>
#include <vernier/attach_verbs.h>

#define ATTACH_MAX_PROCESSES 4096
#define ATTACH_MAX_DEVICES 1024
#define ATTACH_MAX_LISTED 131072

/*
 * What a probed function does. Probes are placed in this order and removed in
 * reverse, so that whatever begins a request or a completion finds the rest there.
 */
enum attach_role {
	ROLE_DESTROY_QP,
	ROLE_CREATE_AH,
	ROLE_MODIFY_QP,
	ROLE_ALLOC_PD,
	ROLE_POLL_CQ,
	ROLE_POST_SEND,

	ROLE_WR_ABORT,
	ROLE_WR_COMPLETE,
	ROLE_WR_SET_UD_ADDR,
	ROLE_WR_SET_INLINE,
	ROLE_WR_SET_INLINE_LIST,
	ROLE_WR_SET_SGE,
	ROLE_WR_SET_SGE_LIST,
	ROLE_WR_SEND,
	ROLE_WR_SEND_TSO,
	ROLE_WR_WRITE,
	ROLE_WR_READ,
	ROLE_WR_ATOMIC,
	ROLE_WR_ATOMIC_WRITE,

	ROLE_END_POLL,
	ROLE_READ_OPCODE,
	ROLE_READ_VENDOR_ERR,
	ROLE_READ_BYTE_LEN,
	ROLE_READ_QP_NUM,
	ROLE_READ_SRC_QP,
	ROLE_READ_SLID,
	ROLE_POLL_STEP, /* start_poll and next_poll */
	ROLE_LIMIT
};

/* A probe's cookie. A serial names one attachment of one process, and is never 0. */
#define ATTACH_COOKIE(serial, role) ((__u64)(serial) << 32 | (role))

enum attach_record_kind {
	RECORD_POSTED,
	/* A request of an ibv_wr_start() batch, which counts only once its batch is committed. */
	RECORD_STAGED,
	RECORD_COMMIT, /* bytes: how many of the batch's requests went into the ring */
	RECORD_RECEIVED,
	RECORD_FAILED,
	RECORD_DELIVERED, /* the queue pair's first successful completion */
	/* These begin a struct attach_notice. */
	RECORD_QP_MODIFIED,
	RECORD_QP_DESTROYED,
	RECORD_QP_LISTED, /* made by the daemon */
	RECORD_CONTEXT,
};

#define RECORD_SIGNALED (1U << 0)
/* From an extended completion queue, which shows only what the program asks of it. */
#define RECORD_EXTENDED (1U << 1)
#define RECORD_NO_OPCODE (1U << 2)
#define RECORD_NO_LENGTH (1U << 3)
#define RECORD_NO_QP (1U << 4)

struct attach_peer {
	__u8 gid[VERNIER_GID_SIZE];
	__u32 qp_number;
	__u16 lid;
	__u16 padding;
};

struct attach_record {
	__u8 kind;
	__u8 op; /* enum vernier_op */
	__u8 flags;
	__u8 qp_type; /* 0 where unknown */
	__u32 serial;
	__u32 device; /* its value in the "devices" map */
	__u32 qp_number;
	__u64 time_ns;
	__u32 bytes;
	__u32 status;
	__u32 vendor_code;
	__u32 batch; /* numbers a thread's batches */
	union {
		__u64 cq; /* of a completion */
		__u64 lane; /* of a batch: no two open batches have the same */
	};
	struct attach_peer peer;
};

/* Where the process calls to post and to poll, or what lies where such addresses would. */
struct attach_functions {
	__u64 post_send;
	__u64 poll_cq;
	__u64 qp[VERBS_QP_SLOTS];
	__u64 send_cq[VERBS_CQ_SLOTS];
	__u64 recv_cq[VERBS_CQ_SLOTS];
};

struct attach_notice {
	struct attach_record record;
	struct vernier_event owner; /* only VERNIER_EVENT_HAS_OWNER, from the kernel */
	__u64 address; /* of the queue pair */
	struct verbs_qp_head qp;
	struct attach_functions functions;
	__u32 mask; /* which of @attributes are set */
	struct verbs_qp_attr attributes;
};

/* The queue pairs of process @pid, from the kernel's list of its verbs objects. */
struct attach_listing {
	__u32 pid;
	__u32 count;
	bool no_types; /* the kernel has no BTF for ib_uverbs */
	bool disturbed; /* the list changed under the walk */
	bool too_many; /* it has more than ATTACH_MAX_LISTED */
	struct vernier_event owner; /* only VERNIER_EVENT_HAS_OWNER, from the kernel */
	struct {
		__u64 address; /* libibverbs gives it to the kernel, for its events */
		__u32 number;
		__u32 port;
	} qps[ATTACH_MAX_LISTED];
};

#endif
