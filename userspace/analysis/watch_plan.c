// SPDX-License-Identifier: MIT
/* Who probes whom. It depends on the nodes' order alone, so a node that dies moves no other pair. */
#include <errno.h>

#include "analysis/watch.h"
#include "core/builder.h"

struct distance_entry {
	uint64_t key;
	uint32_t cables; /* 0 where none lead there */
};

static int watch_distance(struct watch *watch, port_id from, port_id to, uint32_t *cables)
{
	uint64_t key = (uint64_t)from << 32 | to;
	struct distance_entry *entry;
	bool added;

	if (!watch->distances.key_size)
		watch->distances = MAP_OF(struct distance_entry);
	entry = map_insert(&watch->distances, &key, &added);
	if (!entry || (added && route_shortest(&watch->router, from, to, &watch->route)))
		return -ENOMEM;
	if (added && watch->route.status == ROUTE_ARRIVES)
		entry->cables = watch->route.length;
	*cables = entry->cables;
	return 0;
}

/* A node's ports count in the fabric's order, up or down, so that rails pair off. */
static size_t port_rail(const struct watch_node *node, size_t position)
{
	size_t rail = 0;

	for (size_t i = 0; i < node->report->n_ports; i++)
		rail += node->ports[i] < node->ports[position];
	return rail;
}

static bool port_probes(const struct watch_node *node, size_t position)
{
	return node->ports[position] != FABRIC_NONE && node->report->ports[position]->n_lanes;
}

static void target_fill(Vernier__ProbeTarget *target, const Vernier__EvidencePort *from,
			const Vernier__EvidencePort *to, struct arena *arena)
{
	target->device = from->device;
	target->number = from->number;
	target->gid = to->probe_gid;
	target->lid = to->lid;
	target->qp_numbers = arena_array(arena, to->n_lanes, sizeof(uint32_t));
	while (target->qp_numbers && target->n_qp_numbers < to->n_lanes) {
		target->qp_numbers[target->n_qp_numbers] =
			to->lanes[target->n_qp_numbers]->qp_number;
		target->n_qp_numbers++;
	}
}

static int plan_add_pair(struct watch *watch, const struct watch_node *node, size_t from,
			 const struct watch_node *peer, Vernier__ProbePlan *plan,
			 struct arena *arena)
{
	size_t rail = port_rail(node, from), to = 0;
	Vernier__ProbeTarget *target;
	uint32_t cables;

	while (to < peer->report->n_ports &&
	       (!port_probes(peer, to) || port_rail(peer, to) != rail))
		to++;
	/* With two keys every probe would be lost, as on a dead link. */
	if (to == peer->report->n_ports || peer->report->probe_key != node->report->probe_key)
		return 0;
	if (watch_distance(watch, node->ports[from], peer->ports[to], &cables))
		return -ENOMEM;
	if (!cables)
		return 0;
	target = builder_new(arena, &vernier__probe_target__descriptor);
	if (!target)
		return -ENOMEM;
	target_fill(target, node->report->ports[from], peer->report->ports[to], arena);
	target->label = (uint32_t)to;
	target->instance = peer->report->instance;
	target->switches = cables - 1;
	plan->targets[plan->n_targets++] = target;
	return 0;
}

/* At the same distances before and after it in the list: the next one, and then far apart. */
static size_t peers_choose(size_t node, size_t count, unsigned int wanted, size_t *peers)
{
	size_t half = count / 2, distances = min_u64((wanted + 1) / 2, half), chosen = 0;

	for (size_t i = 0; i < distances; i++) {
		size_t distance = 1 + i * half / distances;

		peers[chosen++] = (node + distance) % count;
		if (2 * distance != count)
			peers[chosen++] = (node + count - distance) % count;
	}
	return chosen;
}

int watch_plan(struct watch *watch, size_t index, unsigned int wanted, struct arena *arena,
	       struct wire *encoded)
{
	const struct watch_node *node = &watch->nodes.items[index];
	size_t peers[WATCH_MAX_PEERS], ports = node->report ? node->report->n_ports : 0;
	size_t count = peers_choose(index, watch->nodes.count, wanted, peers);
	Vernier__ProbePlan plan = VERNIER__PROBE_PLAN__INIT;
	uint8_t *bytes;

	plan.targets = arena_array(arena, count * ports, sizeof(void *));
	for (size_t i = 0; i < count && !arena->failed; i++) {
		const struct watch_node *peer = &watch->nodes.items[peers[i]];

		for (size_t port = 0; peer->report && port < ports; port++)
			if (port_probes(node, port) && plan.n_targets < PROBE_MAX_PATHS &&
			    plan_add_pair(watch, node, port, peer, &plan, arena))
				return -ENOMEM;
	}
	bytes = arena_array(arena, vernier__probe_plan__get_packed_size(&plan) + 1, 1);
	if (arena->failed)
		return -ENOMEM;
	*encoded = (struct wire){ bytes, vernier__probe_plan__pack(&plan, bytes) };
	return 0;
}
