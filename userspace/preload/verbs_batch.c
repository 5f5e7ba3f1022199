// SPDX-License-Identifier: MIT
/*
 * The ibv_wr_* functions. A builder opens a request, a setter gives it a size, and
 * ibv_wr_complete() posts all since ibv_wr_start() or none. The start needs no wrapper.
 */
#include "preload/verbs_lane.h"

/* Builders and setters take only integers and pointers, which are passed on as they are. */
#define PARAMETERS_1 struct verbs_qp_head *qp
#define PARAMETERS_2 PARAMETERS_1, uint64_t second
#define PARAMETERS_3 PARAMETERS_2, uint64_t third
#define PARAMETERS_4 PARAMETERS_3, uint64_t fourth
#define PARAMETERS_5 PARAMETERS_4, uint64_t fifth
#define ARGUMENTS_1 qp
#define ARGUMENTS_2 ARGUMENTS_1, second
#define ARGUMENTS_3 ARGUMENTS_2, third
#define ARGUMENTS_4 ARGUMENTS_3, fourth
#define ARGUMENTS_5 ARGUMENTS_4, fifth
#define PASS_ON(function, count) ((void (*)(PARAMETERS_##count))(function))(ARGUMENTS_##count)

/* Name, slot, arguments, op, and its bytes before any setter. */
#define BUILDERS(X)                                                               \
	X(wr_atomic_cmp_swp, VERBS_QP_CMP_SWP, 5, ATOMIC, VERBS_ATOMIC_BYTES)     \
	X(wr_atomic_fetch_add, VERBS_QP_FETCH_ADD, 4, ATOMIC, VERBS_ATOMIC_BYTES) \
	X(wr_rdma_read, VERBS_QP_READ, 3, READ, 0)                                \
	X(wr_rdma_write, VERBS_QP_WRITE, 3, WRITE, 0)                             \
	X(wr_rdma_write_imm, VERBS_QP_WRITE_IMM, 4, WRITE, 0)                     \
	X(wr_send, VERBS_QP_SEND, 1, SEND, 0)                                     \
	X(wr_send_imm, VERBS_QP_SEND_IMM, 2, SEND, 0)                             \
	X(wr_send_inv, VERBS_QP_SEND_INV, 2, SEND, 0)                             \
	X(wr_atomic_write, VERBS_QP_ATOMIC_WRITE, 4, WRITE, VERBS_ATOMIC_BYTES)

/* Name, slot, arguments, and the bytes that they give. */
#define SETTERS(X)                                                                             \
	X(wr_set_sge, VERBS_QP_SET_SGE, 4, fourth)                                             \
	X(wr_set_sge_list, VERBS_QP_SET_SGE_LIST, 3, list_bytes(verbs_pointer(third), second)) \
	X(wr_set_inline_data, VERBS_QP_SET_INLINE, 3, third)                                   \
	X(wr_set_inline_data_list, VERBS_QP_SET_INLINE_LIST, 3,                                \
	  buffers_bytes(verbs_pointer(third), second))

static void *provider_function(const struct verbs_lane *lane, const struct verbs_qp_head *qp,
			       enum verbs_qp_slot slot)
{
	return verbs_pointer(lane ? lane->functions[slot] : verbs_qp_find(qp)->functions[slot]);
}

static inline uint32_t buffers_bytes(const struct verbs_data_buf *buffers, uint64_t count)
{
	uint32_t bytes = 0;

	if (count <= VERBS_MAX_PIECES)
		while (count--)
			bytes += buffers[count].length;
	return bytes;
}

/* One piece has a setter of its own. */
static inline uint32_t list_bytes(const struct verbs_sge *pieces, uint32_t count)
{
	if (likely(count == 2))
		return pieces[0].length + pieces[1].length;
	OPAQUE(count);
	return verbs_pieces_bytes(pieces, count);
}

static void lane_stage_open(struct verbs_lane *lane)
{
	struct verbs_request *request =
		lane->open.size.op & ~VERBS_OP_MORE ? verbs_lane_stage(lane) : NULL;

	if (request) {
		*request = lane->open;
		request->size.bytes += lane->header_bytes;
	}
	lane->open.size.op = VERBS_OP_MORE;
	lane->header_bytes = 0;
}

/* Returns the provider's builder. */
static void *request_open_slowly(struct verbs_qp_head *qp, enum verbs_qp_slot slot,
				 union verbs_size size, uint16_t header_bytes)
{
	const struct verbs_qp_extended *extended = (const struct verbs_qp_extended *)qp;
	struct verbs_lane *lane = verbs_lane_get(qp);

	if (!lane) {
		process_drop(1);
		return provider_function(NULL, qp, slot);
	}
	lane_stage_open(lane);
	size.op |= VERBS_OP_MORE;
	lane->open = (struct verbs_request){ .size = size,
					     .peer = SEGMENT_PEER_NONE,
					     .signalled = extended->wr_flags & VERBS_SEND_SIGNALED,
					     .id = extended->wr_id };
	lane->header_bytes = header_bytes;
	/* Only this path adds a header to the request that it stages. */
	if (header_bytes)
		lane->quick_room = 0;
	verbs_thread.building = lane;
	return provider_function(lane, qp, slot);
}

static inline bool request_open_quickly(struct verbs_lane *lane, union verbs_size size)
{
	if (unlikely(!lane))
		return false;
	verbs_thread.building = lane;
	if (likely(!lane->open.size.op)) {
		lane->open.size.word = size.word;
		return true;
	}
	if (unlikely(lane->staged.count >= lane->quick_room))
		return false;
	lane->staged.items[lane->staged.count++].size = lane->open.size;
	lane->open.size.op = size.op | VERBS_OP_MORE;
	lane->open.size.bytes = size.bytes;
	return true;
}

#define SIZE(kind, size_bytes) \
	((union verbs_size){ .op = VERNIER__OP__OP_##kind, .bytes = (size_bytes) })

#define BUILDER_DEFINE(name, slot, count, kind, bytes)                               \
	static __attribute__((noinline)) void name##_slowly(PARAMETERS_##count)      \
	{                                                                            \
		PASS_ON(request_open_slowly(qp, slot, SIZE(kind, bytes), 0), count); \
	}                                                                            \
                                                                                     \
	static void name(PARAMETERS_##count)                                         \
	{                                                                            \
		struct verbs_lane *lane = verbs_lane_peek(qp);                       \
                                                                                     \
		if (likely(request_open_quickly(lane, SIZE(kind, bytes))))           \
			PASS_ON(verbs_pointer(lane->functions[slot]), count);        \
		else                                                                 \
			name##_slowly(ARGUMENTS_##count);                            \
	}

BUILDERS(BUILDER_DEFINE)

static void wr_send_tso(PARAMETERS_4)
{
	PASS_ON(request_open_slowly(qp, VERBS_QP_SEND_TSO, SIZE(SEND, 0), third), 4);
}

#define SETTER_DEFINE(name, slot, count, given_bytes)                           \
	static __attribute__((noinline)) void name##_slowly(PARAMETERS_##count) \
	{                                                                       \
		struct verbs_lane *lane = verbs_lane_get(qp);                   \
                                                                                \
		if (lane)                                                       \
			lane->open.size.bytes = given_bytes;                    \
		PASS_ON(provider_function(lane, qp, slot), count);              \
	}                                                                       \
                                                                                \
	static void name(PARAMETERS_##count)                                    \
	{                                                                       \
		struct verbs_lane *lane = verbs_thread.building;                \
                                                                                \
		if (unlikely(lane->object != qp)) {                             \
			name##_slowly(ARGUMENTS_##count);                       \
			return;                                                 \
		}                                                               \
		lane->open.size.bytes = given_bytes;                            \
		PASS_ON(verbs_pointer(lane->functions[slot]), count);           \
	}

SETTERS(SETTER_DEFINE)

static __attribute__((noinline)) void wr_set_ud_addr_slowly(PARAMETERS_4)
{
	struct verbs_lane *lane = verbs_lane_get(qp);

	if (lane && lane->datagram) {
		verbs_datagram_to(lane, &lane->open, second, third);
		lane->op_flows[VERNIER__OP__OP_SEND] = lane->open.flow ?: verbs_no_flow;
	}
	PASS_ON(provider_function(lane, qp, VERBS_QP_SET_UD_ADDR), 4);
}

static void wr_set_ud_addr(PARAMETERS_4)
{
	struct verbs_lane *lane = verbs_thread.building;
	const struct verbs_destination *known =
		likely(lane->object == qp) ? verbs_destination_peek(lane, second, third) : NULL;

	if (unlikely(!known)) {
		wr_set_ud_addr_slowly(ARGUMENTS_4);
		return;
	}
	lane->open.peer = known->peer;
	lane->op_flows[VERNIER__OP__OP_SEND] = lane->open.flow = known->flow;
	PASS_ON(verbs_pointer(lane->functions[VERBS_QP_SET_UD_ADDR]), 4);
}

int verbs_batch_complete_timed(struct verbs_qp_head *qp)
{
	struct verbs_lane *lane = verbs_thread.building;
	int (*complete)(struct verbs_qp_head *) = provider_function(lane, qp, VERBS_QP_COMPLETE);

	lane_stage_open(lane);
	verbs_lane_begin(lane);
	return complete(qp);
}

static __attribute__((noinline)) int batch_finish_slowly(struct verbs_lane *lane, int status)
{
	/* A forked child has its parent's lanes, but not the segment. */
	if (lane->recorder != recorder_self) {
		verbs_lane_clear(lane);
		return status;
	}
	lane_stage_open(lane);
	verbs_lane_commit(lane, status ? 0 : lane->staged.count + lane->unstaged);
	return status;
}

/* The staged requests before @request are in their cells, and have @bytes. */
static __attribute__((noinline)) int
batch_finish_rest(struct verbs_lane *lane, const struct verbs_request *request, uint64_t bytes)
{
	verbs_lane_count(lane, lane->recorder, request - lane->staged.items, bytes);
	for (; request < lane->staged.items + lane->staged.count; request++)
		verbs_lane_record(lane, request, 0);
	verbs_lane_record(lane, &lane->open, 0);
	verbs_lane_clear(lane);
	return 0;
}

static inline bool request_count_quickly(const struct verbs_lane *lane, char *base,
					 const struct verbs_request *request, uint64_t *bytes)
{
	uint64_t size = request->size.bytes;
	uint32_t cell = verbs_flow_cell(lane->staged_flows[request->size.op], size);

	if (unlikely(!cell))
		return false;
	verbs_cell_count(base, cell, size);
	*bytes += size;
	return true;
}

/* For @count staged requests and the open one, all posted, where the recorder's mode is 0. */
static inline __attribute__((always_inline)) int
batch_count(struct verbs_lane *lane, struct recorder *recorder, size_t count)
{
	const struct verbs_request *request = lane->staged.items;
	size_t left = count;
	char *base = recorder->base;
	uint64_t bytes = 0;

	/* A batch that has found no room has filled what there is. */
	if (unlikely(!count || count >= lane->quick_room))
		return batch_finish_slowly(lane, 0);
	do {
		if (!request_count_quickly(lane, base, request, &bytes))
			return batch_finish_rest(lane, request, bytes);
		request++;
	} while (--left);
	if (!request_count_quickly(lane, base, &lane->open, &bytes))
		return batch_finish_rest(lane, request, bytes);
	lane->open.size.op = 0;
	lane->staged.count = 0;
	verbs_lane_count(lane, recorder, count + 1, bytes);
	return 0;
}

static __attribute__((noinline)) int batch_finish_many(struct verbs_lane *lane,
						       struct recorder *recorder)
{
	return batch_count(lane, recorder, lane->staged.count);
}

/* Without the loop, which weighs most on the shortest batch. */
static __attribute__((noinline)) int batch_finish_pair(struct verbs_lane *lane,
						       struct recorder *recorder)
{
	return batch_count(lane, recorder, 1);
}

static __attribute__((noinline)) int complete_slowly(struct verbs_qp_head *qp)
{
	struct verbs_lane *lane = verbs_lane_get(qp);
	int (*complete)(struct verbs_qp_head *) = provider_function(lane, qp, VERBS_QP_COMPLETE);

	if (!lane)
		return complete(qp);
	verbs_thread.building = lane;
	return batch_finish_slowly(lane, lane->complete(qp));
}

static int wr_complete(struct verbs_qp_head *qp)
{
	struct verbs_lane *lane = verbs_thread.building;
	struct recorder *recorder;
	uint64_t bytes;
	uint32_t cell;
	int status;

	if (unlikely(lane->object != qp))
		return complete_slowly(qp);
	status = lane->complete(qp);
	if (unlikely(status))
		return batch_finish_slowly(lane, status);
	recorder = recorder_self;
	if (unlikely(!recorder_is_plain(recorder)))
		return batch_finish_slowly(lane, 0);
	bytes = lane->open.size.bytes;
	cell = verbs_flow_cell(lane->op_flows[lane->open.size.op], bytes);
	if (unlikely(!cell))
		return lane->staged.count == 1 ? batch_finish_pair(lane, recorder) :
						 batch_finish_many(lane, recorder);
	lane->open.size.op = 0;
	verbs_cell_count(recorder->base, cell, bytes);
	verbs_lane_count(lane, recorder, 1, bytes);
	return 0;
}

static void wr_abort(struct verbs_qp_head *qp)
{
	struct verbs_lane *lane = verbs_lane_get(qp);

	if (lane)
		verbs_lane_clear(lane);
	PASS_ON(provider_function(lane, qp, VERBS_QP_ABORT), 1);
}

#define WRAPPER_ROW(name, slot, ...) [slot] = (name),

void verbs_batch_hook(struct verbs_qp *qp, const uint64_t *before)
{
	/* clang-format off */
	static void *const wrappers[VERBS_QP_SLOTS] = {
		BUILDERS(WRAPPER_ROW)
		SETTERS(WRAPPER_ROW)
		[VERBS_QP_SEND_TSO] = wr_send_tso,
		[VERBS_QP_SET_UD_ADDR] = wr_set_ud_addr,
		[VERBS_QP_COMPLETE] = wr_complete,
		[VERBS_QP_ABORT] = wr_abort,
	};
	/* clang-format on */
	__u64 *functions = ((struct verbs_qp_extended *)qp->object)->functions;
	size_t count = qp->atomic_write && !before ? VERBS_QP_SLOTS : VERBS_QP_ATOMIC_WRITE;

	for (size_t slot = 0; slot < count; slot++) {
		if (!wrappers[slot] || !functions[slot] ||
		    functions[slot] == (uintptr_t)wrappers[slot] ||
		    (before && before[slot] == functions[slot]))
			continue;
		qp->functions[slot] = functions[slot];
		__atomic_store_n(&functions[slot], (uintptr_t)wrappers[slot], __ATOMIC_RELEASE);
	}
}
