/* SPDX-License-Identifier: GPL-2.0 */
/* The messages of processes on rdma_rxe, whose posts reach the kernel as empty doorbells. */
#ifndef VERNIER_SOFT_ROCE_H
#define VERNIER_SOFT_ROCE_H

#include "probe.h"

/* Given the arguments of rxe_xmit_packet(): queue pair, packet information, socket buffer. */
void soft_roce_on_packet(const struct probe_call *call);

/* Given the arguments of rxe_cq_post(): completion queue, completion. */
void soft_roce_on_completion(const struct probe_call *call);

#endif
