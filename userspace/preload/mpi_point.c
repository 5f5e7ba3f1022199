// SPDX-License-Identifier: MIT
/* Point-to-point calls. Each leaves its route fit for mpi_fast.c to take the next one like it. */
#include "preload/mpi_datatype.h"
#include "preload/mpi_pending.h"

/* One direction of a call. */
struct transfer {
	int64_t count;
	mpi_handle datatype;
	int rank;
	mpi_handle comm;
};

/* A partitioned call has one more argument: the partitions before the count of each. */
static inline struct transfer transfer_of(const struct mpi_call *call)
{
	if (call->flags & CALL_PARTITIONED)
		return (struct transfer){ (int64_t)(call_int(call, 1) * call->words[2]),
					  call_handle(call, 3), call_int(call, 4),
					  call_handle(call, 6) };
	return (struct transfer){ call_count(call, 1), call_handle(call, 2), call_int(call, 3),
				  call_handle(call, 5) };
}

static struct mpi_awaited transfer_awaited(struct mpi_call *call, const struct transfer *transfer)
{
	const struct mpi_route *route =
		mpi_route_find(call->thread, transfer->comm, transfer->rank);

	return route ? route->awaited : mpi_awaited_rank(NULL, 0);
}

static int transfer_forward(struct mpi_call *call, struct mpi_awaited awaited)
{
	if (call->flags & (CALL_IMMEDIATE | CALL_PERSISTENT))
		return mpi_forward_timed(call);
	return mpi_forward_blocking(call, mpi_awaits_peer(call, awaited));
}

/* Whether mpi_fast.c could take the next call like this one. */
static bool call_is_plain(const struct mpi_call *call)
{
	return mpi_thread_is_plain() && !recorder_paused(call->recorder) &&
	       !(call->flags & (CALL_PERSISTENT | CALL_LARGE | CALL_REPLACES));
}

/* Returns the route, or NULL if there is no message. */
static struct mpi_route *transfer_describe(struct mpi_call *call, const struct transfer *transfer,
					   Vernier__Op op, struct message *message)
{
	struct mpi_route *route = mpi_route_find(call->thread, transfer->comm, transfer->rank);

	if (!route)
		process_drop(1);
	if (!route || route->peer == SEGMENT_PEER_NONE)
		return NULL;
	*message = call_message(call, op, route->peer);
	mpi_message_size(call, message, transfer->datatype, transfer->count);
	return route;
}

/* From a route's second message on: a dense flow is too large for a peer that gets only one. */
static struct flow *route_flow(struct mpi_call *call, struct mpi_route *route,
			       const struct message *message)
{
	bool *used = &route->used[message->key.op == VERNIER__OP__OP_RECV];
	struct flow *flow = *used ? recorder_flow(call->recorder, &message->key) : NULL;

	*used = true;
	if (!flow || (flow->timed && !flow->last_ns))
		return NULL;
	route->settled[message->key.op == VERNIER__OP__OP_RECV] = true;
	return flow_make_dense(call->recorder, flow) ? flow : NULL;
}

static void send_describe(struct mpi_call *call, const struct transfer *transfer,
			  struct mpi_operation *operation)
{
	struct message *message = &operation->outbound;
	struct mpi_route *route = transfer_describe(call, transfer, VERNIER__OP__OP_SEND, message);

	if (!route || !call_is_plain(call))
		return;
	if (mpi_datatype_is_predefined(transfer->datatype)) {
		route->datatype = transfer->datatype;
		route->datatype_bytes = mpi_datatype_bytes(transfer->datatype, 1);
	}
	if (__atomic_load_n(&route->sending_comm, __ATOMIC_RELAXED) == transfer->comm)
		return;
	route->sends = route_flow(call, route, message);
	if (!route->sends)
		return;
	route->sent = route->sends->dense;
	__atomic_store_n(&route->sending_comm, transfer->comm, __ATOMIC_RELAXED);
}

static bool receive_matters(const struct mpi_call *call)
{
	return call->flags & CALL_PERSISTENT || mpi_receives_matter(call->recorder);
}

static void receive_describe(struct mpi_call *call, const struct transfer *transfer,
			     struct mpi_operation *operation)
{
	struct message *message = &operation->inbound;
	struct mpi_route *route = transfer_describe(call, transfer, VERNIER__OP__OP_RECV, message);

	if (!route)
		return;
	operation->group = route->group;
	if (!call_is_plain(call) || route->peer == SEGMENT_PEER_ANY ||
	    __atomic_load_n(&route->receiving_comm, __ATOMIC_RELAXED) == transfer->comm)
		return;
	route->receives = route_flow(call, route, message);
	if (route->receives)
		__atomic_store_n(&route->receiving_comm, transfer->comm, __ATOMIC_RELAXED);
}

/* Either direction may be NULL. A call with both is said to wait for its source, if it has one. */
static int transfers_run(struct mpi_call *call, const struct transfer *out,
			 const struct transfer *in)
{
	bool awaits_source = in && (!out || in->rank != mpi_library.abi->proc_null);
	struct mpi_awaited awaited = transfer_awaited(call, awaits_source ? in : out);
	bool receives = in && receive_matters(call);
	struct mpi_operation operation;
	union mpi_status status;
	int result;

	if (receives && !(call->flags & (CALL_IMMEDIATE | CALL_PERSISTENT)))
		call_want_status(call, &status);
	result = transfer_forward(call, awaited);
	if (result)
		return result;
	mpi_operation_init(&operation, awaited);
	/* All of a partitioned message arrives, and MPICH leaves the other's status empty. */
	operation.statusless = call->flags & CALL_PARTITIONED ||
			       (out && call->flags & CALL_IMMEDIATE && mpi_library.abi->mpich);
	if (out)
		send_describe(call, out, &operation);
	if (receives)
		receive_describe(call, in, &operation);
	return mpi_operation_record(call, &operation);
}

int mpi_send(struct mpi_call *call)
{
	struct transfer out = transfer_of(call);

	return transfers_run(call, &out, NULL);
}

int mpi_receive(struct mpi_call *call)
{
	struct transfer in = transfer_of(call);

	return transfers_run(call, NULL, &in);
}

/* Both forms end in the source, its tag, the communicator, and the status or the request. */
int mpi_exchange(struct mpi_call *call)
{
	struct transfer out = transfer_of(call), in;

	out.comm = call_handle(call, call->arity - 2);
	in = out;
	in.rank = call_int(call, call->arity - 4);
	if (!(call->flags & CALL_REPLACES)) {
		in.count = call_count(call, 6);
		in.datatype = call_handle(call, 7);
	}
	return transfers_run(call, &out, &in);
}

int mpi_probe(struct mpi_call *call)
{
	struct transfer in = { .rank = call_int(call, 0), .comm = call_handle(call, 2) };

	if (call->flags & CALL_IMMEDIATE)
		return mpi_forward(call);
	return transfer_forward(call, transfer_awaited(call, &in));
}

/* The call that receives the message names no communicator, so its source is kept until then. */
int mpi_match(struct mpi_call *call)
{
	const struct mpi_group *group;
	struct mpi_operation operation;
	union mpi_status status;
	int result, source;

	call_want_status(call, &status);
	result = mpi_probe(call);
	if (result || (call->flags & CALL_IMMEDIATE && !*(const int *)call->words[3]))
		return result;
	source = abi_outcome(mpi_library.abi, call_last(call)).source;
	group = mpi_group_find(call_handle(call, 2), false);
	if (!group || mpi_group_peer(group, source) == SEGMENT_PEER_NONE)
		return 0;
	mpi_operation_init(&operation, mpi_awaited_rank(group, source));
	operation.inbound.key.peer = mpi_group_peer(group, source);
	mpi_pending_keep(call, call_handle_behind(call, call->arity - 2), &operation);
	return 0;
}

int mpi_receive_matched(struct mpi_call *call)
{
	struct mpi_pending *matched = mpi_pending_find(call->thread, call_handle_behind(call, 3));
	uint32_t peer = matched ? matched->operation.inbound.key.peer : SEGMENT_PEER_NONE;
	struct mpi_operation operation;
	union mpi_status status;
	int result;

	mpi_operation_init(&operation,
			   matched ? matched->operation.awaited : mpi_awaited_rank(NULL, 0));
	if (matched)
		mpi_pending_release(matched);
	if (!(call->flags & CALL_IMMEDIATE))
		call_want_status(call, &status);
	result = transfer_forward(call, operation.awaited);
	if (result)
		return result;
	if (matched && receive_matters(call)) {
		operation.inbound = call_message(call, VERNIER__OP__OP_RECV, peer);
		mpi_message_size(call, &operation.inbound, call_handle(call, 2),
				 call_count(call, 1));
	}
	return mpi_operation_record(call, &operation);
}
