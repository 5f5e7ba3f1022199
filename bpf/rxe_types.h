/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Soft-RoCE's private types. Only the fields that are read; CO-RE finds their offsets
 * in the module's BTF. The queues that it shares with processes are a fixed ABI.
 */
#ifndef BPF_RXE_TYPES_H
#define BPF_RXE_TYPES_H

#include "ib_types.h"

#include <rdma/rdma_user_rxe.h>

#define XA_CHUNK_SIZE 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xa_node {
	unsigned char shift;
	void *slots[XA_CHUNK_SIZE];
};

struct sk_buff {
	__u16 network_header;
	unsigned char *head;
};

struct rxe_queue {
	struct rxe_queue_buf *buf;
	unsigned int log2_elem_size;
	__u32 index_mask;
	__u32 index; /* the driver's end: a work queue's consumer, a CQ's producer */
};

struct rxe_pool_elem {
	void *obj;
	__u32 index;
};

struct rxe_dev {
	struct {
		struct {
			void *xa_head;
		} xa;
	} ah_pool;
};

struct rxe_ah {
	struct rxe_av av;
};

struct rxe_cq {
	struct ib_cq ibcq;
	struct rxe_queue *queue;
	bool is_user;
};

struct rxe_qp {
	struct ib_qp ibqp;
	struct ib_qp_attr attr;
	void *srq;
	struct rxe_cq *rcq;
	struct {
		struct rxe_queue *queue;
	} sq, rq;
	struct {
		struct sk_buff *next;
	} req_pkts;
	struct {
		int wqe_index;
	} req;
	struct {
		__u32 psn;
	} comp;
	struct {
		__u32 msn;
		struct {
			struct {
				unsigned long state;
			} tasklet; /* before Linux 6.5 */
		} task;
	} resp;
};

#pragma clang attribute pop

#endif
