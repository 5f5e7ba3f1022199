// SPDX-License-Identifier: MIT
/* The mock's posting and polling. */
#include <stdlib.h>

#include "core/util.h"
#include "verbs/mock.h"

static void cq_push(struct ibv_cq *object, struct ibv_wc completion)
{
	struct mock_cq *cq = (struct mock_cq *)object;

	pthread_mutex_lock(&cq->lock);
	if (cq->head - cq->tail == ARRAY_SIZE(cq->completions))
		abort();
	cq->completions[cq->head++ % ARRAY_SIZE(cq->completions)] = completion;
	pthread_mutex_unlock(&cq->lock);
}

static bool cq_pop(struct mock_cq *cq, struct ibv_wc *completion)
{
	if (cq->head == cq->tail)
		return false;
	*completion = cq->completions[cq->tail++ % ARRAY_SIZE(cq->completions)];
	return true;
}

static int poll_cq(struct ibv_cq *object, int room, struct ibv_wc *completions)
{
	struct mock_cq *cq = (struct mock_cq *)object;
	int count = 0;

	pthread_mutex_lock(&cq->lock);
	while (count < room && cq_pop(cq, &completions[count]))
		count++;
	pthread_mutex_unlock(&cq->lock);
	return count;
}

static int next_poll(struct ibv_cq_ex *object)
{
	struct mock_cq *cq = (struct mock_cq *)object;

	if (!cq_pop(cq, &cq->current))
		return ENOENT;
	object->status = cq->current.status;
	object->wr_id = cq->current.wr_id;
	return 0;
}

static void end_poll(struct ibv_cq_ex *object)
{
	pthread_mutex_unlock(&((struct mock_cq *)object)->lock);
}

static int start_poll(struct ibv_cq_ex *object, struct ibv_poll_cq_attr *attributes)
{
	int status;

	pthread_mutex_lock(&((struct mock_cq *)object)->lock);
	status = next_poll(object);
	if (status)
		end_poll(object);
	return status;
}

#define READER(type, member)                                   \
	static type read_##member(struct ibv_cq_ex *cq)        \
	{                                                      \
		return ((struct mock_cq *)cq)->current.member; \
	}

READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, vendor_err)
READER(uint32_t, byte_len)
READER(uint32_t, qp_num)
READER(uint32_t, src_qp)
READER(uint32_t, slid)

void mock_fill_cq(struct ibv_cq_ex *cq, uint64_t fields)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_byte_len = fields & IBV_WC_EX_WITH_BYTE_LEN ? read_byte_len : NULL;
	cq->read_qp_num = fields & IBV_WC_EX_WITH_QP_NUM ? read_qp_num : NULL;
	cq->read_src_qp = fields & IBV_WC_EX_WITH_SRC_QP ? read_src_qp : NULL;
	cq->read_slid = fields & IBV_WC_EX_WITH_SLID ? read_slid : NULL;
}

static enum ibv_wc_opcode completion_opcode(enum ibv_wr_opcode opcode)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return IBV_WC_RDMA_WRITE;
	case IBV_WR_RDMA_READ:
		return IBV_WC_RDMA_READ;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return IBV_WC_FETCH_ADD;
	case IBV_WR_ATOMIC_WRITE:
		return IBV_WC_ATOMIC_WRITE;
	case IBV_WR_LOCAL_INV:
		return IBV_WC_LOCAL_INV;
	case IBV_WR_TSO:
		return IBV_WC_TSO;
	default:
		return IBV_WC_SEND;
	}
}

/* Without a posted receive, the far end gets nothing. */
static void request_deliver(const struct mock_qp *qp, const struct mock_request *request)
{
	const struct ibv_qp *object = &qp->extended.qp_base;
	bool datagram = object->qp_type == IBV_QPT_UD;
	bool write = request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	uint32_t number = datagram ? request->far_number : qp->attributes.dest_qp_num;
	struct mock_qp *far = number < MOCK_MAX_QPS ? mock_queue_pairs[number] : NULL;

	if (!far || (!write && completion_opcode(request->opcode) != IBV_WC_SEND))
		return;
	if (!far->extended.qp_base.srq &&
	    __atomic_fetch_sub(&far->receives, 1, __ATOMIC_RELAXED) < 1) {
		__atomic_fetch_add(&far->receives, 1, __ATOMIC_RELAXED);
		return;
	}
	cq_push(far->extended.qp_base.recv_cq,
		(struct ibv_wc){ .opcode = write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
				 .byte_len =
					 request->bytes + (datagram ? sizeof(struct ibv_grh) : 0),
				 .qp_num = number,
				 .src_qp = object->qp_num,
				 .slid = MOCK_FIRST_LID + object->context->device->name[4] - '0' });
}

static void request_run(struct mock_qp *qp, const struct mock_request *request)
{
	struct ibv_qp *object = &qp->extended.qp_base;
	struct ibv_wc completion = { .wr_id = request->id,
				     .status = mock_controls()->next_status,
				     .opcode = completion_opcode(request->opcode),
				     .qp_num = object->qp_num };

	if (completion.status)
		mock_controls()->next_status = IBV_WC_SUCCESS;
	else if (object->state == IBV_QPS_ERR)
		completion.status = IBV_WC_WR_FLUSH_ERR;
	else if (completion.opcode == IBV_WC_RDMA_WRITE && request->key != MOCK_KEY)
		completion.status = IBV_WC_REM_ACCESS_ERR;
	if (completion.status) {
		object->state = IBV_QPS_ERR;
		completion.vendor_err = MOCK_VENDOR_CODE;
		/* Undefined after an error, and so made misleading. */
		completion.opcode = IBV_WC_RECV;
	} else {
		request_deliver(qp, request);
	}
	if (completion.status || qp->signal_all || request->flags & IBV_SEND_SIGNALED)
		cq_push(object->send_cq, completion);
}

static bool request_too_large(const struct mock_request *request)
{
	return request->flags & IBV_SEND_INLINE && request->bytes > MOCK_INLINE_BYTES;
}

static int post_finish(struct mock_qp *qp, int status)
{
	pthread_mutex_unlock(&qp->lock);
	if (mock_controls()->posted)
		mock_controls()->posted();
	return status;
}

static uint32_t pieces_bytes(const struct ibv_sge *pieces, size_t count)
{
	uint32_t bytes = 0;

	while (count--)
		bytes += pieces[count].length;
	return bytes;
}

static int post_send(struct ibv_qp *object, struct ibv_send_wr *list, struct ibv_send_wr **refused)
{
	struct mock_qp *qp = (struct mock_qp *)object;

	if (mock_controls()->refuse_outright)
		return EINVAL;
	pthread_mutex_lock(&qp->lock);
	for (; list; list = list->next) {
		struct mock_request request = {
			list->wr_id,	    list->opcode,
			list->send_flags,   pieces_bytes(list->sg_list, list->num_sge),
			list->wr.rdma.rkey, list->wr.ud.remote_qpn
		};

		if (request_too_large(&request)) {
			*refused = list;
			return post_finish(qp, EINVAL);
		}
		request_run(qp, &request);
	}
	return post_finish(qp, 0);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **refused)
{
	__atomic_fetch_add(&((struct mock_qp *)qp)->receives, 1, __ATOMIC_RELAXED);
	return 0;
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *list,
			 struct ibv_recv_wr **refused)
{
	return 0;
}

void mock_fill_context(struct ibv_context *context)
{
	context->ops.poll_cq = poll_cq;
	context->ops.post_send = post_send;
	context->ops.post_recv = post_recv;
	context->ops.post_srq_recv = post_srq_recv;
}

static struct mock_request *batch_last(struct ibv_qp_ex *object)
{
	struct mock_qp *qp = (struct mock_qp *)object;

	return &qp->batch[qp->batch_count - 1];
}

static void batch_add(struct ibv_qp_ex *object, enum ibv_wr_opcode opcode, uint32_t key)
{
	struct mock_qp *qp = (struct mock_qp *)object;

	if (qp->batch_count++ == ARRAY_SIZE(qp->batch))
		abort();
	*batch_last(object) =
		(struct mock_request){ object->wr_id, opcode, object->wr_flags, .key = key };
}

static void wr_start(struct ibv_qp_ex *object)
{
	struct mock_qp *qp = (struct mock_qp *)object;

	pthread_mutex_lock(&qp->lock);
	qp->batch_count = 0;
}

static void wr_abort(struct ibv_qp_ex *object)
{
	pthread_mutex_unlock(&((struct mock_qp *)object)->lock);
}

static int wr_complete_failing(struct ibv_qp_ex *object)
{
	return post_finish((struct mock_qp *)object, EINVAL);
}

static int wr_complete(struct ibv_qp_ex *object)
{
	struct mock_qp *qp = (struct mock_qp *)object;

	for (int i = 0; i < qp->batch_count; i++)
		if (request_too_large(&qp->batch[i]))
			return post_finish(qp, EINVAL);
	for (int i = 0; i < qp->batch_count; i++)
		request_run(qp, &qp->batch[i]);
	return post_finish(qp, 0);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	batch_add(qp, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	batch_add(qp, IBV_WR_SEND_WITH_IMM, 0);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t bytes, uint16_t segment_bytes)
{
	batch_add(qp, IBV_WR_TSO, 0);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t key)
{
	batch_add(qp, IBV_WR_LOCAL_INV, key);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	batch_add(qp, IBV_WR_RDMA_WRITE, key);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
	batch_add(qp, IBV_WR_RDMA_READ, key);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add)
{
	batch_add(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, key);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, const void *word)
{
	batch_add(qp, IBV_WR_ATOMIC_WRITE, key);
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *handle, uint32_t number,
			   uint32_t key)
{
	batch_last(qp)->far_number = number;
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t bytes)
{
	batch_last(qp)->bytes = bytes;
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *pieces)
{
	batch_last(qp)->bytes = pieces_bytes(pieces, count);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t bytes)
{
	batch_last(qp)->flags |= IBV_SEND_INLINE;
	batch_last(qp)->bytes += bytes;
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *buffers)
{
	while (count--)
		wr_set_inline_data(qp, buffers[count].addr, buffers[count].length);
}

void mock_set_complete(struct ibv_qp_ex *qp, bool failing)
{
	qp->wr_complete = failing ? wr_complete_failing : wr_complete;
}

void mock_fill_qp(struct ibv_qp_ex *qp)
{
	qp->wr_start = wr_start;
	qp->wr_abort = wr_abort;
	qp->wr_complete = wr_complete;
	qp->wr_send = wr_send;
	qp->wr_send_imm = wr_send_imm;
	qp->wr_send_tso = wr_send_tso;
	qp->wr_local_inv = wr_local_inv;
	qp->wr_rdma_write = wr_rdma_write;
	qp->wr_rdma_read = wr_rdma_read;
	qp->wr_atomic_fetch_add = wr_atomic_fetch_add;
	qp->wr_atomic_write = wr_atomic_write;
	qp->wr_set_ud_addr = wr_set_ud_addr;
	qp->wr_set_sge = wr_set_sge;
	qp->wr_set_sge_list = wr_set_sge_list;
	qp->wr_set_inline_data = wr_set_inline_data;
	qp->wr_set_inline_data_list = wr_set_inline_data_list;
}
