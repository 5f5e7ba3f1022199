/* SPDX-License-Identifier: MIT */
/*
 * A lane is one thread's use of one queue pair. It holds all that a post or a completion needs,
 * so that threads share no counter. Requests are read before they are posted, as a thread that
 * polls may free them at once, and are counted when the provider has taken them.
 */
#ifndef PRELOAD_VERBS_LANE_H
#define PRELOAD_VERBS_LANE_H

#include "preload/verbs.h"
#include "preload/verbs_latency.h"

#pragma GCC visibility push(hidden)

#define VERBS_ATOMIC_BYTES 8
/* More than any provider takes; what it will refuse is not read. */
#define VERBS_MAX_PIECES 1024
#define VERBS_MAX_STAGED 131072
#define VERBS_DESTINATION_BITS 7

/* Beside the op of a lane's open request: its batch cannot be counted from that request alone. */
#define VERBS_OP_MORE 8U

struct verbs_request {
	union verbs_size {
		struct {
			uint32_t op; /* 0 where it is no message */
			uint32_t bytes;
		};
		uint64_t word;
	} size;
	uint64_t source; /* the program's struct ibv_send_wr */
	struct flow *flow; /* of a datagram; may be NULL */
	uint32_t peer; /* of a datagram */
	uint32_t cell; /* in the quick ways of ibv_post_send() */
	bool signalled; /* a quick lane leaves these two out */
	uint64_t id;
};

/* A cache of verbs_datagram_to(), which holds until any address handle is made or destroyed. */
struct verbs_destination {
	uint64_t handle;
	uint64_t generation; /* verbs_handles_generation, which is never 0 */
	struct flow *flow;
	uint32_t qp_number;
	uint32_t peer;
};

extern uint64_t verbs_handles_generation;

struct verbs_lane {
	/*
	 * The keys for posting and for polling. Whoever changes the queue pair clears them, and
	 * the lane's own thread then brings the copies below up to date.
	 */
	const struct verbs_qp_head *object;
	uint64_t context;
	uint32_t number;
	bool quick; /* it has posted before, and nothing is timed */
	bool timed;
	bool datagram;
	bool posted;
	struct verbs_lane *next; /* with the same hash */
	struct recorder *recorder;
	struct bucket *totals;
	verbs_post_send_function *post_send;
	int (*complete)(struct verbs_qp_head *qp); /* the provider's, unless the lane is timed */
	struct verbs_request open; /* the newest of ibv_wr_* */
	struct verbs_request single; /* in ibv_post_send(): cheaper than saving registers */
	/* Only a quick lane has flows here. All three hold verbs_no_flow for none. */
	struct flow *op_flows[2 * VERBS_OP_MORE]; /* none for an op with VERBS_OP_MORE */
	struct flow *staged_flows[2 * VERBS_OP_MORE]; /* the same with it as without */
	struct flow *opcode_flows[VERBS_WR_FETCH_ADD + 1];
	uint64_t functions[VERBS_QP_SLOTS];
	VECTOR(struct verbs_request) staged;
	size_t quick_room; /* the capacity of that if the lane is quick and connected, or 0 */
	struct verbs_send_wr *refused; /* by the provider, of the list in progress */
	struct verbs_send_wr **report; /* where the program wants that */
	struct verbs_destination *destinations; /* of a lane that has sent datagrams */
	uint64_t start_ns; /* of the staged requests, or 0 */
	uint32_t header_bytes; /* what the open request has beside its data */
	uint64_t unstaged; /* requests that found no room */

	struct flow *flows[SEGMENT_OPS];
	struct map datagram_peers;
	uint32_t peer;
	uint32_t port;
	uint32_t reference; /* the queue pair's record that "totals" adds to */
	uint32_t generation;
	uint32_t index; /* among the lanes of its queue pair */
	struct bucket spare_totals;
	struct verbs_qp *qp;
	struct verbs_lane *sibling; /* of the same queue pair, or among the free */
	struct verbs_front *front;
	struct verbs_latency latency;
};

/* This thread's lanes, hashed by queue-pair number. A chain may hold a lane that has no keys. */
struct verbs_thread {
	struct verbs_lane **chains;
	uint32_t mask;
	struct verbs_lane *building; /* the last that an ibv_wr_* request was begun on */
};

extern __thread struct verbs_thread verbs_thread;

/* The lane if it is up to date, or NULL. Only its own members may be used: see verbs_lane_get(). */
static inline struct verbs_lane *verbs_lane_peek(const struct verbs_qp_head *object)
{
	struct verbs_lane *lane = verbs_thread.chains[object->number & verbs_thread.mask];

	while (unlikely(lane->object != object)) {
		lane = lane->next;
		if (!lane)
			break;
	}
	return lane;
}

/* Makes the lane or brings it up to date. NULL where it cannot be recorded, as after a fork. */
struct verbs_lane *verbs_lane_join(struct verbs_qp *qp);

static inline struct verbs_lane *verbs_lane_get(struct verbs_qp_head *object)
{
	struct verbs_lane *lane = verbs_lane_peek(object);

	if (likely(lane && lane->recorder == recorder_self))
		return lane;
	return verbs_lane_join(verbs_qp_get(object));
}

/* Both need verbs_lock. The first is for a change to @qp, and the second for its end. */
void verbs_lanes_expire(struct verbs_qp *qp);
void verbs_lanes_release(struct verbs_qp *qp);

/* Has no cells, so whoever looks for one need not test for the flow as well. */
extern struct flow *const verbs_no_flow;

/* The op of an enum ibv_wr_opcode; 0 for one that only manages memory. */
extern const uint8_t verbs_ops[VERBS_WR_ATOMIC_WRITE + 1];

/* A reference to the cell that counts @bytes; 0 before the first message of that bucket. */
static inline uint32_t verbs_flow_cell(const struct flow *flow, uint64_t bytes)
{
	return flow->tallies[SEGMENT_SIZES].cells[tally_slot(bytes)];
}

/*
 * The two halves of counting for a quick lane, where the recorder's mode is 0: each message's
 * cell, and then the totals of all. With no call but the last, they need no register saved.
 */
static inline void verbs_cell_count(char *base, uint32_t reference, uint64_t bytes)
{
	struct segment_cell *cell = (struct segment_cell *)(base + reference);

	cell->total.count++;
	OPAQUE(cell);
	cell->total.sum += bytes;
}

static inline void verbs_lane_count(struct verbs_lane *lane, struct recorder *recorder,
				    uint32_t messages, uint64_t bytes)
{
	struct bucket *totals = lane->totals;

	totals->count += messages;
	OPAQUE(totals);
	totals->sum += bytes;
	recorder_count_sent(recorder, VERBS_LAYER, messages, bytes);
}

/* Room for one more staged request, or NULL; that one is then dropped if its batch is posted. */
struct verbs_request *verbs_lane_grow(struct verbs_lane *lane);

static inline struct verbs_request *verbs_lane_stage(struct verbs_lane *lane)
{
	if (unlikely(lane->staged.count == lane->staged.capacity))
		return verbs_lane_grow(lane);
	return &lane->staged.items[lane->staged.count++];
}

/*
 * Around the provider's call. The first is for a timed lane. The second counts the first
 * @accepted of the staged requests, and forgets all.
 */
void verbs_lane_begin(struct verbs_lane *lane);
void verbs_lane_commit(struct verbs_lane *lane, size_t accepted);

/* The "complete" of a timed lane. */
int verbs_batch_complete_timed(struct verbs_qp_head *qp);

/* Forget the open request and the staged ones. */
static inline void verbs_lane_clear(struct verbs_lane *lane)
{
	lane->open.size.op = lane->quick ? 0 : VERBS_OP_MORE;
	lane->staged.count = 0;
	lane->unstaged = 0;
	lane->header_bytes = 0;
}

static inline struct segment_key verbs_key(uint32_t port, uint32_t peer, uint32_t op)
{
	return (struct segment_key){
		.peer = peer,
		.port = port,
		.layer = VERBS_LAYER,
		.op = op,
		.direction = op == VERNIER__OP__OP_RECV ? VERNIER__DIRECTION__DIRECTION_INBOUND :
							  VERNIER__DIRECTION__DIRECTION_OUTBOUND,
	};
}

/* Count one message in any mode. A datagram has its own peer and flow in @request. */
void verbs_lane_record(struct verbs_lane *lane, const struct verbs_request *request,
		       uint64_t start_ns);

/* Give @request the peer and flow of a datagram to @handle, or of one that has come from @lid. */
void verbs_datagram_to(struct verbs_lane *lane, struct verbs_request *request, uint64_t handle,
		       uint32_t qp_number);
void verbs_datagram_from(struct verbs_lane *lane, struct verbs_request *request, uint16_t lid,
			 uint32_t qp_number);

static inline struct verbs_destination *verbs_destination_slot(const struct verbs_lane *lane,
							       uint64_t handle, uint32_t qp_number)
{
	return &lane->destinations[((uint32_t)handle + qp_number) * 0x9e3779b1U >>
				   (32 - VERBS_DESTINATION_BITS)];
}

/* What verbs_datagram_to() would give, or NULL. */
static inline const struct verbs_destination *
verbs_destination_peek(const struct verbs_lane *lane, uint64_t handle, uint32_t qp_number)
{
	const struct verbs_destination *known;

	if (unlikely(!lane->destinations))
		return NULL;
	known = verbs_destination_slot(lane, handle, qp_number);
	if (unlikely(known->handle != handle || known->qp_number != qp_number ||
		     known->generation !=
			     __atomic_load_n(&verbs_handles_generation, __ATOMIC_RELAXED)))
		return NULL;
	return known;
}

static inline uint32_t verbs_pieces_bytes(const struct verbs_sge *pieces, uint32_t count)
{
	uint32_t bytes = 0;

	if (likely(count == 1))
		return pieces[0].length;
	if (likely(count == 2))
		return pieces[0].length + pieces[1].length;
	if (count <= VERBS_MAX_PIECES)
		while (count--)
			bytes += pieces[count].length;
	return bytes;
}

#pragma GCC visibility pop

#endif
