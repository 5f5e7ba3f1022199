// SPDX-License-Identifier: MIT
/* The layouts and numbers that the probes assume, against libibverbs' own header. */
#include <infiniband/verbs.h>
#include <kselftest_harness.h>
#include <vernier/attach_verbs.h>

#define SAME_PLACE(theirs, member, ours, our_member) \
	EXPECT_EQ(offsetof(struct theirs, member), offsetof(struct ours, our_member))
#define SAME_MEMBER(theirs, member, ours, our_member)                   \
	do {                                                            \
		SAME_PLACE(theirs, member, ours, our_member);           \
		EXPECT_EQ(sizeof(typeof(((struct theirs *)0)->member)), \
			  sizeof(((struct ours *)0)->our_member));      \
	} while (0)
#define QP_SLOT(member, slot) SAME_PLACE(ibv_qp_ex, member, verbs_qp_extended, functions[slot])
#define CQ_SLOT(member, slot) SAME_PLACE(ibv_cq_ex, member, verbs_cq_extended, functions[slot])

TEST(contexts_and_queue_pairs)
{
	EXPECT_EQ(offsetof(struct ibv_device, name), VERBS_DEVICE_NAME_OFFSET);
	EXPECT_EQ(IBV_SYSFS_NAME_MAX, VERNIER_DEVICE_NAME_SIZE);
	SAME_MEMBER(ibv_context, device, verbs_context_head, device);
	SAME_MEMBER(ibv_context, ops.poll_cq, verbs_context_head, poll_cq);
	SAME_MEMBER(ibv_context, ops.post_send, verbs_context_head, post_send);
	SAME_MEMBER(ibv_qp, context, verbs_qp_head, context);
	SAME_MEMBER(ibv_qp, send_cq, verbs_qp_head, send_cq);
	SAME_MEMBER(ibv_qp, recv_cq, verbs_qp_head, recv_cq);
	SAME_MEMBER(ibv_qp, qp_num, verbs_qp_head, number);
	SAME_MEMBER(ibv_qp, state, verbs_qp_head, state);
	SAME_MEMBER(ibv_qp, qp_type, verbs_qp_head, type);
}

TEST(extended_queue_pairs)
{
	SAME_MEMBER(ibv_qp_ex, wr_flags, verbs_qp_extended, wr_flags);
	QP_SLOT(wr_atomic_cmp_swp, VERBS_QP_CMP_SWP);
	QP_SLOT(wr_atomic_fetch_add, VERBS_QP_FETCH_ADD);
	QP_SLOT(wr_rdma_read, VERBS_QP_READ);
	QP_SLOT(wr_rdma_write, VERBS_QP_WRITE);
	QP_SLOT(wr_rdma_write_imm, VERBS_QP_WRITE_IMM);
	QP_SLOT(wr_send, VERBS_QP_SEND);
	QP_SLOT(wr_send_imm, VERBS_QP_SEND_IMM);
	QP_SLOT(wr_send_inv, VERBS_QP_SEND_INV);
	QP_SLOT(wr_send_tso, VERBS_QP_SEND_TSO);
	QP_SLOT(wr_set_ud_addr, VERBS_QP_SET_UD_ADDR);
	QP_SLOT(wr_set_inline_data, VERBS_QP_SET_INLINE);
	QP_SLOT(wr_set_inline_data_list, VERBS_QP_SET_INLINE_LIST);
	QP_SLOT(wr_set_sge, VERBS_QP_SET_SGE);
	QP_SLOT(wr_set_sge_list, VERBS_QP_SET_SGE_LIST);
	QP_SLOT(wr_start, VERBS_QP_START);
	QP_SLOT(wr_complete, VERBS_QP_COMPLETE);
	QP_SLOT(wr_abort, VERBS_QP_ABORT);
	QP_SLOT(wr_atomic_write, VERBS_QP_ATOMIC_WRITE);
}

TEST(extended_completion_queues)
{
	SAME_MEMBER(ibv_cq, context, verbs_cq_extended, context);
	SAME_MEMBER(ibv_cq_ex, status, verbs_cq_extended, status);
	CQ_SLOT(start_poll, VERBS_CQ_START_POLL);
	CQ_SLOT(next_poll, VERBS_CQ_NEXT_POLL);
	CQ_SLOT(end_poll, VERBS_CQ_END_POLL);
	CQ_SLOT(read_opcode, VERBS_CQ_READ_OPCODE);
	CQ_SLOT(read_vendor_err, VERBS_CQ_READ_VENDOR_ERR);
	CQ_SLOT(read_byte_len, VERBS_CQ_READ_BYTE_LEN);
	CQ_SLOT(read_qp_num, VERBS_CQ_READ_QP_NUM);
	CQ_SLOT(read_src_qp, VERBS_CQ_READ_SRC_QP);
	CQ_SLOT(read_slid, VERBS_CQ_READ_SLID);
}

TEST(requests_and_completions)
{
	SAME_MEMBER(ibv_send_wr, next, verbs_send_wr, next);
	SAME_MEMBER(ibv_send_wr, sg_list, verbs_send_wr, sg_list);
	SAME_MEMBER(ibv_send_wr, num_sge, verbs_send_wr, num_sge);
	SAME_MEMBER(ibv_send_wr, opcode, verbs_send_wr, opcode);
	SAME_MEMBER(ibv_send_wr, send_flags, verbs_send_wr, send_flags);
	SAME_MEMBER(ibv_send_wr, wr.ud.ah, verbs_send_wr, ah);
	SAME_MEMBER(ibv_send_wr, wr.ud.remote_qpn, verbs_send_wr, remote_qp_number);
	SAME_MEMBER(ibv_send_wr, tso.hdr_sz, verbs_send_wr, tso_header_bytes);
	SAME_MEMBER(ibv_sge, length, verbs_sge, length);
	SAME_MEMBER(ibv_data_buf, length, verbs_data_buf, length);
	SAME_MEMBER(ibv_wc, status, verbs_wc, status);
	SAME_MEMBER(ibv_wc, opcode, verbs_wc, opcode);
	SAME_MEMBER(ibv_wc, vendor_err, verbs_wc, vendor_err);
	SAME_MEMBER(ibv_wc, byte_len, verbs_wc, byte_len);
	SAME_MEMBER(ibv_wc, qp_num, verbs_wc, qp_number);
	SAME_MEMBER(ibv_wc, src_qp, verbs_wc, source_qp_number);
	SAME_MEMBER(ibv_wc, slid, verbs_wc, source_lid);
	EXPECT_LE(sizeof(struct verbs_send_wr), sizeof(struct ibv_send_wr));
	EXPECT_EQ(sizeof(struct ibv_sge), sizeof(struct verbs_sge));
	EXPECT_EQ(sizeof(struct ibv_data_buf), sizeof(struct verbs_sge));
	EXPECT_EQ(sizeof(struct ibv_wc), sizeof(struct verbs_wc));
	EXPECT_EQ(sizeof(struct ibv_grh), VERBS_GRH_BYTES);
}

TEST(attributes)
{
	SAME_MEMBER(ibv_ah_attr, grh.dgid, verbs_ah_attr, gid);
	SAME_MEMBER(ibv_ah_attr, grh.flow_label, verbs_ah_attr, flow_label);
	SAME_MEMBER(ibv_ah_attr, grh.sgid_index, verbs_ah_attr, source_gid_index);
	SAME_MEMBER(ibv_ah_attr, grh.traffic_class, verbs_ah_attr, traffic_class);
	SAME_MEMBER(ibv_ah_attr, dlid, verbs_ah_attr, lid);
	SAME_MEMBER(ibv_ah_attr, sl, verbs_ah_attr, service_level);
	SAME_MEMBER(ibv_ah_attr, is_global, verbs_ah_attr, is_global);
	SAME_MEMBER(ibv_ah_attr, port_num, verbs_ah_attr, port);
	SAME_MEMBER(ibv_qp_attr, qp_state, verbs_qp_attr, state);
	SAME_MEMBER(ibv_qp_attr, dest_qp_num, verbs_qp_attr, remote_qp_number);
	SAME_MEMBER(ibv_qp_attr, ah_attr, verbs_qp_attr, path);
	SAME_MEMBER(ibv_qp_attr, port_num, verbs_qp_attr, port);
}

TEST(numbers)
{
	static const int pairs[][2] = {
		{ IBV_QPT_RC, VERBS_QP_RC },
		{ IBV_QPT_UD, VERBS_QP_UD },
		{ IBV_QPS_INIT, VERBS_STATE_INIT },
		{ IBV_QPS_RTR, VERBS_STATE_RTR },
		{ IBV_QP_STATE, VERBS_MASK_STATE },
		{ IBV_QP_PORT, VERBS_MASK_PORT },
		{ IBV_QP_AV, VERBS_MASK_AV },
		{ IBV_QP_DEST_QPN, VERBS_MASK_DEST_QP },
		{ IBV_SEND_SIGNALED, VERBS_SEND_SIGNALED },
		{ IBV_WC_SUCCESS, VERBS_WC_SUCCESS },
		{ IBV_WC_WR_FLUSH_ERR, VERBS_WC_FLUSH },
		{ IBV_WC_RECV, VERBS_WC_RECV },
		{ IBV_WC_RECV_RDMA_WITH_IMM, VERBS_WC_RECV_WRITE },
		{ IBV_WC_TM_RECV, VERBS_WC_TM_RECV },
		{ IBV_WC_TM_NO_TAG, VERBS_WC_TM_NO_TAG },
		{ IBV_WR_RDMA_WRITE, VERBS_WR_WRITE },
		{ IBV_WR_RDMA_WRITE_WITH_IMM, VERBS_WR_WRITE_IMM },
		{ IBV_WR_SEND, VERBS_WR_SEND },
		{ IBV_WR_SEND_WITH_IMM, VERBS_WR_SEND_IMM },
		{ IBV_WR_RDMA_READ, VERBS_WR_READ },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, VERBS_WR_CMP_SWP },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, VERBS_WR_FETCH_ADD },
		{ IBV_WR_SEND_WITH_INV, VERBS_WR_SEND_INV },
		{ IBV_WR_TSO, VERBS_WR_TSO },
		{ IBV_WR_ATOMIC_WRITE, VERBS_WR_ATOMIC_WRITE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		EXPECT_EQ(pairs[i][0], pairs[i][1]);
}

TEST_HARNESS_MAIN
