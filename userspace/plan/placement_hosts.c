// SPDX-License-Identifier: MIT
/* How far the hosts are from each other, and which lie close together. */
#include <errno.h>

#include "plan/placement_private.h"

#define NEAR_HOSTS 64
#define MAX_HOPS 255 /* longer ways count as this, in the search alone */
#define DISTANCE_COUNT (2 * MAX_HOPS + 1)
#define COMPACT_CENTRES 16

/* Number the leaves, and list their switches in @switches. */
static int leaves_find(struct placer *placer, uint32_t *switches)
{
	const struct router *router = placer->problem.router;
	const struct fabric *fabric = router->fabric;
	uint32_t *leaves = arena_array(&placer->arena, router->switch_count, sizeof(*leaves));

	for (uint32_t host = 0; leaves && host < placer->problem.host_count; host++) {
		port_id port = placer->problem.ports[host];
		uint32_t at = router_next_switch(router, port);

		if (!leaves[at]) {
			switches[placer->leaf_count] = at;
			leaves[at] = ++placer->leaf_count;
		}
		placer->hosts[host].leaf = leaves[at] - 1;
		placer->hosts[host].own =
			fabric->links.items[fabric_port(fabric, port)->link].internal ? 0 : 2;
	}
	return leaves ? 0 : -ENOMEM;
}

static int distances_fill(struct placer *placer, const uint32_t *switches)
{
	struct router *router = placer->problem.router;
	size_t count = placer->leaf_count;

	placer->distances = arena_array(&placer->arena, count * count, sizeof(*placer->distances));
	for (size_t to = 0; to < count; to++) {
		const uint16_t *distances =
			router_distances(router, router->switches[switches[to]]);

		if (!distances || !placer->distances)
			return -ENOMEM;
		for (size_t from = 0; from < count; from++) {
			uint16_t hops = (uint16_t)min_u64(distances[switches[from]], MAX_HOPS);

			placer->distances[from * count + to] += hops;
			placer->distances[to * count + from] += hops;
		}
	}
	return 0;
}

/* A counting sort, of which only the beginning is kept. */
static void near_fill(struct placer *placer, uint32_t leaf)
{
	const uint16_t *distances = &placer->distances[(size_t)leaf * placer->leaf_count];
	uint32_t *near = &placer->near[(size_t)leaf * placer->near_count];
	uint32_t starts[DISTANCE_COUNT + 1] = { 0 }, count = placer->problem.host_count;
	/* Among equals each leaf begins elsewhere, or all would look at the same few. */
	uint32_t first = (uint32_t)((uint64_t)leaf * count / placer->leaf_count);

	for (uint32_t host = 0; host < count; host++)
		starts[distances[placer->hosts[host].leaf] + 1]++;
	for (size_t i = 0; i < DISTANCE_COUNT; i++)
		starts[i + 1] += starts[i];
	for (uint32_t i = 0, host = first; i < count; i++, host = host + 1 < count ? host + 1 : 0) {
		uint32_t position = starts[distances[placer->hosts[host].leaf]]++;

		if (position < placer->near_count)
			near[position] = host;
	}
}

/* From @host, keep taking the one that is nearest to all so far. Marks them with UINT64_MAX. */
static uint64_t cluster_grow(const struct placer *placer, uint32_t host, uint64_t *sums)
{
	uint64_t total = 0;

	memset(sums, 0, placer->problem.host_count * sizeof(*sums));
	for (uint32_t taken = 0; taken < placer->compact_count; taken++) {
		uint32_t next = host;

		total += sums[host];
		sums[host] = UINT64_MAX;
		for (uint32_t other = 0; other < placer->problem.host_count; other++) {
			if (sums[other] == UINT64_MAX)
				continue;
			sums[other] += placer_distance(placer, host, other);
			if (sums[other] < sums[next])
				next = other;
		}
		host = next;
	}
	return total;
}

static int compact_choose(struct placer *placer)
{
	uint32_t hosts = placer->problem.host_count, slots = placer->problem.slots;
	uint32_t count = (placer->graph->rank_count + slots - 1) / slots;
	uint64_t centres = min_u64(COMPACT_CENTRES, 1 + 20000000 / ((uint64_t)count * hosts));
	uint64_t *sums = arena_array(&placer->arena, hosts, sizeof(*sums)), least = UINT64_MAX;

	placer->compact_count = count;
	placer->compact = arena_array(&placer->arena, count, sizeof(*placer->compact));
	if (!sums || !placer->compact)
		return -ENOMEM;
	for (uint32_t host = 0; host < count; host++)
		placer->compact[host] = host;
	for (uint64_t i = 0; count < hosts && i < centres; i++) {
		uint64_t total = cluster_grow(placer, placer_random(placer, hosts), sums);

		for (uint32_t host = 0, kept = 0; total < least && host < hosts; host++)
			if (sums[host] == UINT64_MAX)
				placer->compact[kept++] = host;
		least = min_u64(least, total);
	}
	return 0;
}

int placer_survey(struct placer *placer, struct error *error)
{
	uint32_t count = placer->problem.host_count;
	uint32_t *switches = arena_array(&placer->arena, count, sizeof(*switches));

	placer->hosts = arena_array(&placer->arena, count, sizeof(*placer->hosts));
	if (!switches || !placer->hosts || leaves_find(placer, switches))
		return error_no_memory(error);
	if (placer->leaf_count > PLACEMENT_MAX_SWITCHES)
		return error_set(error, -E2BIG,
				 "the hosts are on %u switches, and the limit is 8,192; "
				 "give fewer --hosts",
				 placer->leaf_count);
	placer->near_count = (uint32_t)min_u64(count, NEAR_HOSTS);
	placer->near = arena_array(&placer->arena, (size_t)placer->leaf_count * placer->near_count,
				   sizeof(*placer->near));
	if (!placer->near || distances_fill(placer, switches))
		return error_no_memory(error);
	for (uint32_t leaf = 0; leaf < placer->leaf_count; leaf++)
		near_fill(placer, leaf);
	return compact_choose(placer) ? error_no_memory(error) : 0;
}
