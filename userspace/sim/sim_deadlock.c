// SPDX-License-Identifier: MIT
/*
 * Finding buffers that can never drain, also while the rest of the network flows. It is a proof
 * and no timeout: start from all buffers that hold flits, and drop each that waits for none of
 * those that are left. What remains waits only for itself.
 */
#include "sim/sim_private.h"

struct search {
	const struct sim *sim;
	bool *stuck; /* by lane */
	uint32_t *blockers; /* by lane: one that it waits for in this pass, or SIM_NONE */
	id_list suspects;
};

static bool lane_blocks(const struct search *search, uint32_t id, uint32_t room)
{
	return search->stuck[id] && search->sim->depth - search->sim->lanes[id].count < room;
}

/* One of the lanes that @packet may take, if all of them block it; else SIM_NONE. */
static uint32_t packet_blocker(const struct search *search, const struct packet *packet)
{
	struct sim_choice choices[SIM_MAX_CHOICES];
	uint32_t count = sim_packet_choices(search->sim, packet, choices), id = SIM_NONE;

	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t rest = choices[i].lanes; rest; rest &= rest - 1) {
			id = choices[i].channel * search->sim->lane_count + __builtin_ctz(rest);
			if (!lane_blocks(search, id, choices[i].room))
				return SIM_NONE;
		}
	}
	return id;
}

static void waiting_packets_note(struct search *search)
{
	const struct sim *sim = search->sim;

	vector_for_each(at, &sim->busy_switches) {
		for (uint32_t id = sim->waiting[*at]; id != SIM_NONE;
		     id = sim->packets.items[id].next) {
			const struct packet *packet = &sim->packets.items[id];

			if (search->stuck[packet->lane] &&
			    search->blockers[packet->lane] == SIM_NONE)
				search->blockers[packet->lane] = packet_blocker(search, packet);
		}
	}
}

static void claimed_lanes_note(struct search *search)
{
	const struct sim *sim = search->sim;

	vector_for_each(channel, &sim->busy_channels) {
		for (uint32_t rest = sim->wires[*channel].claimed; rest; rest &= rest - 1) {
			uint32_t id = *channel * sim->lane_count + __builtin_ctz(rest);

			if (sim->lanes[id].feeder != SIM_NONE && lane_blocks(search, id, 1))
				search->blockers[sim->lanes[id].feeder] = id;
		}
	}
}

/* Returns whether any was dropped. */
static bool suspects_narrow(struct search *search)
{
	size_t before = search->suspects.count, kept = 0;

	vector_for_each(id, &search->suspects)
		search->blockers[*id] = SIM_NONE;
	waiting_packets_note(search);
	claimed_lanes_note(search);
	vector_for_each(id, &search->suspects) {
		search->stuck[*id] = search->blockers[*id] != SIM_NONE;
		if (search->stuck[*id])
			search->suspects.items[kept++] = *id;
	}
	search->suspects.count = kept;
	return kept < before;
}

static int cycle_record(struct search *search, id_list *cycle)
{
	uint32_t start = search->suspects.items[0], id;

	for (; search->stuck[start]; start = search->blockers[start])
		search->stuck[start] = false;
	id = start;
	do {
		if (vector_push(cycle, id))
			return -ENOMEM;
		id = search->blockers[id];
	} while (id != start);
	return -EDEADLK;
}

int sim_deadlock_find(struct sim *sim)
{
	size_t lanes = sim->network->channels.count * sim->lane_count;
	struct search search = { .sim = sim,
				 .stuck = calloc(lanes, sizeof(*search.stuck)),
				 .blockers = calloc(lanes, sizeof(*search.blockers)) };
	int status = search.stuck && search.blockers ? 0 : -ENOMEM;

	for (uint32_t id = 0; !status && id < lanes; id++) {
		search.stuck[id] = sim->lanes[id].count;
		if (search.stuck[id])
			status = vector_push(&search.suspects, id);
	}
	while (!status && search.suspects.count && suspects_narrow(&search))
		;
	if (!status && search.suspects.count)
		status = cycle_record(&search, &sim->deadlock);
	free(search.stuck);
	free(search.blockers);
	vector_free(&search.suspects);
	return status;
}
