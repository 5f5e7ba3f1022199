// SPDX-License-Identifier: MIT
/* The methods that concern only a message's two ends, and recorded one-sided calls. */
#include "core/map.h"
#include "replay/mpi_player.h"

#define CHUNK_BYTES (1 << 30)

struct payload payload_large(uint64_t bytes)
{
	int lengths[] = { (int)(bytes / CHUNK_BYTES), (int)(bytes % CHUNK_BYTES) };
	MPI_Aint starts[] = { 0, (MPI_Aint)(bytes - bytes % CHUNK_BYTES) };
	MPI_Datatype types[] = { MPI_DATATYPE_NULL, MPI_BYTE };
	struct payload payload = { .count = 1 };

	MPI_Type_contiguous(CHUNK_BYTES, MPI_BYTE, &types[0]);
	MPI_Type_create_struct(2, lengths, starts, types, &payload.type);
	MPI_Type_commit(&payload.type);
	MPI_Type_free(&types[0]);
	return payload;
}

static void requests_wait(struct player *player, int count)
{
	if (count == 1)
		MPI_Wait(player->requests, MPI_STATUS_IGNORE);
	else if (count)
		MPI_Waitall(count, player->requests, MPI_STATUSES_IGNORE);
}

/* Each returns how many requests it has left in @request. */
static inline int receive_start(struct player *player, const struct action *action, bool blocking,
				MPI_Request *request)
{
	struct payload payload = payload_of(action->bytes);

	if (blocking)
		MPI_Recv(player->receive.data, payload.count, payload.type, action->peer,
			 REPLAY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	else
		MPI_Irecv(player->receive.data + action->offset, payload.count, payload.type,
			  action->peer, REPLAY_TAG, MPI_COMM_WORLD, request);
	payload_free(&payload);
	return !blocking;
}

static inline int send_start(struct player *player, const struct action *action,
			     MPI_Request *request)
{
	struct payload payload = payload_of(action->bytes);
	const char *data = player->send.data + action->offset;

	if (action->mode == MODE_IMMEDIATE)
		MPI_Isend(data, payload.count, payload.type, action->peer, REPLAY_TAG,
			  MPI_COMM_WORLD, request);
	else if (action->mode == MODE_BLOCKING)
		MPI_Send(data, payload.count, payload.type, action->peer, REPLAY_TAG,
			 MPI_COMM_WORLD);
	else
		MPI_Ssend(data, payload.count, payload.type, action->peer, REPLAY_TAG,
			  MPI_COMM_WORLD);
	payload_free(&payload);
	return action->mode == MODE_IMMEDIATE;
}

/* Receives come first, so that a blocking send never waits for a rank that is sending. */
static __attribute__((noinline)) void burst_exchange(struct player *player,
						     const struct burst *burst)
{
	const struct action *first = &player->batch.actions.items[burst->first];
	const struct action *end = first + burst->count, *action;
	int count = 0;

	for (action = first; action < end; action++)
		if (action->transfer == TRANSFER_RECEIVE)
			count += receive_start(player, action, burst->receives_in_turn,
					       &player->requests[count]);
	for (action = first; action < end; action++)
		if (action->transfer == TRANSFER_SEND)
			count += send_start(player, action, &player->requests[count]);
	requests_wait(player, count);
}

/* Whatever runs between a lone receive and the next send adds to a latency of 200 ns. */
static void point_to_point_exchange(struct player *player, const struct burst *burst)
{
	const struct action *action = &player->batch.actions.items[burst->first];

	if (burst->count > 1) {
		burst_exchange(player, burst);
	} else if (action->transfer == TRANSFER_RECEIVE) {
		__builtin_prefetch(burst + 2);
		__builtin_prefetch(action + 2);
		receive_start(player, action, true, NULL);
	} else if (send_start(player, action, player->requests)) {
		requests_wait(player, 1);
	}
}

const struct method_ops method_point_to_point = { .exchange = point_to_point_exchange };

/* Actions that are alike share a request, unless they are in one burst. */
struct request_entry {
	struct {
		uint64_t bytes;
		uint64_t offset;
		uint32_t peer;
		uint16_t place;
		uint16_t transfer;
	} key;
	uint32_t slot;
};

typedef VECTOR(MPI_Request) request_list;

static int request_make(struct player *player, request_list *requests, const struct action *action)
{
	struct payload payload;
	MPI_Request *request;

	if (vector_reserve(requests, requests->count + 1))
		return -ENOMEM;
	request = &requests->items[requests->count++];
	payload = payload_of(action->bytes);
	if (action->transfer == TRANSFER_RECEIVE)
		MPI_Recv_init(player->receive.data + action->offset, payload.count, payload.type,
			      action->peer, REPLAY_TAG, MPI_COMM_WORLD, request);
	else
		MPI_Send_init(player->send.data + action->offset, payload.count, payload.type,
			      action->peer, REPLAY_TAG, MPI_COMM_WORLD, request);
	payload_free(&payload);
	return 0;
}

static int burst_make_requests(struct player *player, const struct burst *burst, struct map *made)
{
	request_list *requests = player->method_state;

	for (uint32_t i = 0; burst->kind == BURST_MESSAGES && i < burst->count; i++) {
		struct action *action = &player->batch.actions.items[burst->first + i];
		struct request_entry wanted = { .key = { action->bytes, action->offset,
							 action->peer, i, action->transfer } };
		bool added;
		struct request_entry *entry = map_insert(made, &wanted.key, &added);

		if (!entry || (added && request_make(player, requests, action)))
			return -ENOMEM;
		if (added)
			entry->slot = requests->count - 1;
		action->slot = entry->slot;
	}
	return 0;
}

static int persistent_prepare(struct player *player)
{
	struct map made = MAP_OF(struct request_entry);
	int status;

	player->method_state = calloc(1, sizeof(request_list));
	status = player->method_state ? 0 : -ENOMEM;
	vector_for_each(burst, &player->batch.bursts)
		status = status ?: burst_make_requests(player, burst, &made);
	map_free(&made);
	return team_agree_memory(player->team, !status);
}

static void persistent_release(struct player *player)
{
	request_list *requests = player->method_state;

	if (!requests)
		return;
	vector_for_each(request, requests)
		MPI_Request_free(request);
	vector_free(requests);
	free(requests);
}

/* One by one, since MPI_Startall() may start two messages to one peer in either order. */
static void persistent_exchange(struct player *player, const struct burst *burst)
{
	const struct action *actions = &player->batch.actions.items[burst->first];
	const request_list *requests = player->method_state;
	int count = 0;

	for (enum transfer transfer = TRANSFER_RECEIVE; transfer <= TRANSFER_SEND; transfer++) {
		for (uint32_t i = 0; i < burst->count; i++) {
			if (actions[i].transfer != transfer)
				continue;
			/* Open MPI may put a new request in the place of one that it still uses. */
			MPI_Start(&requests->items[actions[i].slot]);
			player->requests[count++] = requests->items[actions[i].slot];
		}
	}
	requests_wait(player, count);
}

const struct method_ops method_persistent = { .prepare = persistent_prepare,
					      .release = persistent_release,
					      .exchange = persistent_exchange };

static void one_sided_start(struct player *player, const struct action *action)
{
	struct payload payload = payload_of(action->bytes);
	MPI_Aint place = (MPI_Aint)action->offset;

	if (action->transfer == TRANSFER_WRITE)
		MPI_Put(player->send.data + place, payload.count, payload.type, action->peer, place,
			payload.count, payload.type, player->window);
	else if (action->transfer == TRANSFER_READ)
		MPI_Get(player->receive.data + place, payload.count, payload.type, action->peer,
			place, payload.count, payload.type, player->window);
	else
		MPI_Accumulate(player->send.data + place, payload.count, payload.type, action->peer,
			       place, payload.count, payload.type, MPI_BOR, player->window);
	payload_free(&payload);
}

void one_sided_run(struct player *player, const struct burst *burst)
{
	for (uint32_t i = 0; i < burst->count; i++)
		one_sided_start(player, &player->batch.actions.items[burst->first + i]);
	MPI_Win_flush_all(player->window);
}
