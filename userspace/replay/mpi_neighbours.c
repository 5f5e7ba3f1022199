// SPDX-License-Identifier: MIT
/*
 * The methods in which a rank synchronises with all its neighbours of a stage: a neighbourhood
 * collective, and puts between MPI_Win_start() and MPI_Win_complete().
 */
#include <limits.h>
#include <string.h>

#include "core/map.h"
#include "replay/mpi_player.h"

/* Communicators are scarce, so stages beyond this many share their graphs. */
#define MAX_GRAPHS 64

/* TRANSFER_RECEIVE and TRANSFER_SEND. */
#define SIDES 2

struct neighbour {
	int rank;
	uint64_t most_bytes; /* in one burst */
	uint64_t bytes;
};

struct side {
	VECTOR(struct neighbour) neighbours;
	int *counts;
	int *starts;
	uint64_t *regions; /* where each source may put here, or this rank at each destination */
	MPI_Group group;
};

struct graph {
	struct side sides[SIDES];
	MPI_Comm communicator;
	bool made;
};

struct neighbourhood {
	struct graph graphs[MAX_GRAPHS];
	MPI_Win window;
	bool has_window;
};

struct neighbour_entry {
	uint64_t key;
	uint32_t slot;
};

static struct graph *burst_graph(const struct player *player, const struct burst *burst)
{
	struct neighbourhood *neighbourhood = player->method_state;

	return &neighbourhood->graphs[burst->stage % MAX_GRAPHS];
}

static struct neighbour *action_neighbour(struct graph *graph, const struct action *action)
{
	return &graph->sides[action->transfer].neighbours.items[action->slot];
}

/* Leaves in each action the place of its peer among the neighbours. */
static int burst_survey(struct player *player, const struct burst *burst, struct map *slots)
{
	struct action *first = &player->batch.actions.items[burst->first], *action;
	struct graph *graph = burst_graph(player, burst);

	for (action = first; action < first + burst->count; action++) {
		uint64_t key =
			((uint64_t)action->peer * MAX_GRAPHS + burst->stage % MAX_GRAPHS) * SIDES +
			action->transfer;
		struct side *side = &graph->sides[action->transfer];
		struct neighbour *neighbour;
		bool added;
		struct neighbour_entry *entry = map_insert(slots, &key, &added);

		if (!entry || (added && vector_push(&side->neighbours,
						    (struct neighbour){ .rank = action->peer })))
			return -ENOMEM;
		if (added)
			entry->slot = side->neighbours.count - 1;
		action->slot = entry->slot;
		neighbour = action_neighbour(graph, action);
		neighbour->bytes += action->bytes;
		neighbour->most_bytes = max_u64(neighbour->most_bytes, neighbour->bytes);
	}
	for (action = first; action < first + burst->count; action++)
		action_neighbour(graph, action)->bytes = 0;
	return 0;
}

static int side_allocate(struct side *side)
{
	size_t count = side->neighbours.count;

	side->counts = calloc(count + 1, sizeof(int));
	side->starts = calloc(count + 1, sizeof(int));
	side->regions = calloc(count + 1, sizeof(uint64_t));
	return side->counts && side->starts && side->regions ? 0 : -ENOMEM;
}

static int neighbourhood_survey(struct player *player)
{
	struct neighbourhood *neighbourhood = calloc(1, sizeof(*neighbourhood));
	struct map slots = MAP_OF(struct neighbour_entry);
	int status = 0;

	player->method_state = neighbourhood;
	if (!neighbourhood)
		return -ENOMEM;
	vector_for_each(burst, &player->batch.bursts)
		if (!status && burst->kind == BURST_MESSAGES)
			status = burst_survey(player, burst, &slots);
	map_free(&slots);
	for (size_t i = 0; !status && i < (size_t)MAX_GRAPHS * SIDES; i++)
		status = side_allocate(&neighbourhood->graphs[i / SIDES].sides[i % SIDES]);
	return status;
}

static void graph_make(struct graph *graph)
{
	struct side *in = &graph->sides[TRANSFER_RECEIVE], *out = &graph->sides[TRANSFER_SEND];
	MPI_Group world;

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	for (struct side *side = in; side <= out; side++) {
		for (size_t i = 0; i < side->neighbours.count; i++)
			side->starts[i] = side->neighbours.items[i].rank;
		MPI_Group_incl(world, (int)side->neighbours.count, side->starts, &side->group);
	}
	MPI_Group_free(&world);
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, (int)in->neighbours.count, in->starts,
				       in->counts, (int)out->neighbours.count, out->starts,
				       out->counts, MPI_INFO_NULL, 0, &graph->communicator);
	graph->made = true;
}

static int graphs_make(struct player *player)
{
	int status = team_agree_memory(player->team, !neighbourhood_survey(player));
	struct neighbourhood *neighbourhood = player->method_state;
	uint64_t own = 0, used;

	if (status)
		return status;
	for (size_t i = 0; i < MAX_GRAPHS; i++)
		if (neighbourhood->graphs[i].sides[TRANSFER_SEND].neighbours.count)
			own |= UINT64_C(1) << i;
	MPI_Allreduce(&own, &used, 1, MPI_UINT64_T, MPI_BOR, player->team->control);
	for (size_t i = 0; i < MAX_GRAPHS; i++)
		if (used >> i & 1)
			graph_make(&neighbourhood->graphs[i]);
	return 0;
}

static void graph_free(struct graph *graph)
{
	for (struct side *side = graph->sides; side < graph->sides + SIDES; side++) {
		if (graph->made && side->neighbours.count)
			MPI_Group_free(&side->group);
		vector_free(&side->neighbours);
		free(side->counts);
		free(side->starts);
		free(side->regions);
	}
	if (graph->made)
		MPI_Comm_free(&graph->communicator);
}

static void neighbourhood_release(struct player *player)
{
	struct neighbourhood *neighbourhood = player->method_state;

	if (!neighbourhood)
		return;
	if (neighbourhood->has_window)
		MPI_Win_free(&neighbourhood->window);
	for (size_t i = 0; i < MAX_GRAPHS; i++)
		graph_free(&neighbourhood->graphs[i]);
	free(neighbourhood);
}

static int neighbourhood_prepare(struct player *player)
{
	int status = graphs_make(player);

	if (!status && max_u64(player->batch.send_bytes, player->batch.receive_bytes) > INT_MAX)
		status = error_set(&player->team->error, -E2BIG,
				   "rank %d has over 2 GiB in one neighbourhood collective; choose "
				   "another --method",
				   player->team->rank);
	return team_agree(player->team, status);
}

/* All that a stage has for one neighbour is one block. */
static void neighbourhood_exchange(struct player *player, const struct burst *burst)
{
	struct graph *graph = burst_graph(player, burst);
	struct side *in = &graph->sides[TRANSFER_RECEIVE], *out = &graph->sides[TRANSFER_SEND];

	if (!graph->made)
		return;
	for (struct side *side = in; side <= out; side++)
		memset(side->counts, 0, side->neighbours.count * sizeof(int));
	for (uint32_t i = 0; i < burst->count; i++) {
		const struct action *action = &player->batch.actions.items[burst->first + i];

		graph->sides[action->transfer].counts[action->slot] += (int)action->bytes;
	}
	for (struct side *side = in; side <= out; side++)
		for (size_t i = 0; i < side->neighbours.count; i++)
			side->starts[i] = i ? side->starts[i - 1] + side->counts[i - 1] : 0;
	MPI_Neighbor_alltoallv(player->send.data, out->counts, out->starts, MPI_BYTE,
			       player->receive.data, in->counts, in->starts, MPI_BYTE,
			       graph->communicator);
}

const struct method_ops method_neighbourhood = { .collective = true,
						 .prepare = neighbourhood_prepare,
						 .release = neighbourhood_release,
						 .exchange = neighbourhood_exchange };

/* Give each source a region of the window, and tell it where. Returns the bytes that they take. */
static uint64_t graph_share_out(struct graph *graph)
{
	struct side *in = &graph->sides[TRANSFER_RECEIVE];
	uint64_t bytes = 0;

	if (!graph->made)
		return 0;
	for (size_t i = 0; i < in->neighbours.count; i++) {
		in->regions[i] = bytes;
		bytes += in->neighbours.items[i].most_bytes;
	}
	MPI_Neighbor_alltoall(in->regions, 1, MPI_UINT64_T, graph->sides[TRANSFER_SEND].regions, 1,
			      MPI_UINT64_T, graph->communicator);
	return bytes;
}

static int one_sided_prepare(struct player *player)
{
	const struct batch *batch = &player->batch;
	int status = graphs_make(player);
	struct neighbourhood *neighbourhood = player->method_state;
	uint64_t bytes = 1, others = batch->send_bytes + batch->receive_bytes + batch->window_bytes;
	void *base;

	for (size_t i = 0; !status && i < MAX_GRAPHS; i++)
		bytes = max_u64(bytes, graph_share_out(&neighbourhood->graphs[i]));
	status = status ?:
			  team_agree(player->team, team_check_memory(player->team, bytes + others));
	if (status)
		return status;
	MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base,
			 &neighbourhood->window);
	memset(base, 0, bytes);
	neighbourhood->has_window = true;
	return 0;
}

static void puts_run(struct player *player, const struct burst *burst, MPI_Win window)
{
	struct graph *graph = burst_graph(player, burst);
	struct side *out = &graph->sides[TRANSFER_SEND];

	MPI_Win_start(out->group, 0, window);
	for (uint32_t i = 0; i < burst->count; i++) {
		const struct action *action = &player->batch.actions.items[burst->first + i];
		struct neighbour *neighbour = action_neighbour(graph, action);
		struct payload payload;

		if (action->transfer != TRANSFER_SEND)
			continue;
		payload = payload_of(action->bytes);
		MPI_Put(player->send.data + action->offset, payload.count, payload.type,
			action->peer, (MPI_Aint)(out->regions[action->slot] + neighbour->bytes),
			payload.count, payload.type, window);
		payload_free(&payload);
		neighbour->bytes += action->bytes;
	}
	MPI_Win_complete(window);
	vector_for_each(neighbour, &out->neighbours)
		neighbour->bytes = 0;
}

static void one_sided_exchange(struct player *player, const struct burst *burst)
{
	const struct neighbourhood *neighbourhood = player->method_state;
	const struct graph *graph = burst_graph(player, burst);
	const struct side *in = &graph->sides[TRANSFER_RECEIVE];

	if (in->neighbours.count)
		MPI_Win_post(in->group, 0, neighbourhood->window);
	if (graph->sides[TRANSFER_SEND].neighbours.count)
		puts_run(player, burst, neighbourhood->window);
	if (in->neighbours.count)
		MPI_Win_wait(neighbourhood->window);
}

const struct method_ops method_one_sided = { .collective = true,
					     .prepare = one_sided_prepare,
					     .release = neighbourhood_release,
					     .exchange = one_sided_exchange };
