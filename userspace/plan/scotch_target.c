// SPDX-License-Identifier: MIT
/*
 * Hosts as a Scotch target. Any fabric but a whole grid is a "deco 0": a tree of halves, and all
 * distances. The smaller "deco 2" that amk_grf makes crashes gmap 7.0.3 on many fabrics.
 */
#include <errno.h>

#include "fabric/shape_family.h"
#include "plan/scotch.h"

#define SPLIT_ROUNDS 4
#define MAX_HOPS 255

struct member {
	uint32_t host;
	uint32_t at; /* its switch */
	double lean; /* towards the second half */
};

struct decomposition {
	uint32_t count;
	uint8_t *distances; /* by two hosts */
	uint32_t *domains; /* by host: 1 is the root, and the halves of n are 2n and 2n + 1 */
	uint32_t highest;
	struct member *members;
};

static bool fabric_is_whole(const struct router *router, const port_id *hosts, uint32_t count)
{
	const struct fabric *fabric = router->fabric;

	for (size_t i = 0; i < fabric->links.count; i++)
		if (router->down[i])
			return false;
	return count == fabric->endpoints.count &&
	       !memcmp(hosts, fabric->endpoints.items, count * sizeof(*hosts));
}

/* Scotch has these built in, at any size. */
static bool grid_write(FILE *stream, const struct router *router, const port_id *hosts,
		       uint32_t count)
{
	struct shape shape;

	if (count == 1) {
		fputs("cmplt 1\n", stream);
		return true;
	}
	if (!router->fabric->shape || shape_parse(router->fabric->shape, &shape, NULL) ||
	    !fabric_is_whole(router, hosts, count))
		return false;
	if (shape.family == &shape_hypercube) {
		fprintf(stream, "hcub %u\n", shape.count);
		return true;
	}
	/* Past three dimensions there is only meshXD, whose mappings fit no mesh in 7.0.3. */
	if (shape.family->cable != shape_mesh.cable || shape.count > 3)
		return false;
	fprintf(stream, "%s3D", shape.wraps ? "torus" : "mesh");
	/* Scotch's first coordinate runs fastest. */
	for (uint32_t d = 1; d <= 3; d++)
		fprintf(stream, " %u", d <= shape.count ? shape.numbers[shape.count - d] : 1);
	fputc('\n', stream);
	return true;
}

static int distances_fill(struct decomposition *tree, struct router *router, const port_id *hosts)
{
	const struct fabric *fabric = router->fabric;

	for (uint32_t i = 0; i < tree->count; i++)
		tree->members[i] = (struct member){ i, router_next_switch(router, hosts[i]), 0 };
	for (uint32_t i = 0; i < tree->count; i++) {
		const uint16_t *distances =
			router_distances(router, router->switches[tree->members[i].at]);
		uint32_t own =
			fabric->links.items[fabric_port(fabric, hosts[i])->link].internal ? 0 : 2;

		if (!distances)
			return -ENOMEM;
		for (uint32_t j = 0; j < i; j++)
			tree->distances[i * tree->count + j] =
				tree->distances[j * tree->count + i] = (uint8_t)min_u64(
					distances[tree->members[j].at] + own, MAX_HOPS);
	}
	return 0;
}

static double distance_mean(const struct decomposition *tree, uint32_t host,
			    const struct member *members, uint32_t count)
{
	uint32_t sum = 0;

	/* As near to itself as to a neighbour, or no host would ever change sides. */
	for (uint32_t i = 0; i < count; i++)
		sum += tree->distances[host * tree->count + members[i].host] ?: 2;
	return (double)sum / count;
}

static int member_compare(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	if (a->lean != b->lean)
		return a->lean < b->lean ? -1 : 1;
	if (a->at != b->at)
		return a->at < b->at ? -1 : 1;
	return (a->host > b->host) - (a->host < b->host);
}

/* Between switches if that leaves at most @most on each side, and else in the middle. */
static uint32_t cut_find(const struct member *members, uint32_t count, uint32_t most)
{
	for (uint32_t cut = (count + 1) / 2; cut < count && cut <= most; cut++) {
		if (members[cut - 1].at != members[cut].at)
			return cut;
		if (members[count - cut - 1].at != members[count - cut].at)
			return count - cut;
	}
	return count / 2;
}

/* Begin around the first host, and then let each join the half that it is nearer to. */
static uint32_t members_split(const struct decomposition *tree, struct member *members,
			      uint32_t count, uint32_t most)
{
	uint32_t cut;

	for (uint32_t i = 0; i < count; i++)
		members[i].lean = tree->distances[members->host * tree->count + members[i].host];
	for (int round = 0;; round++) {
		qsort(members, count, sizeof(*members), member_compare);
		cut = cut_find(members, count, most);
		if (round == SPLIT_ROUNDS)
			return cut;
		for (uint32_t i = 0; i < count; i++)
			members[i].lean =
				distance_mean(tree, members[i].host, members, cut) -
				distance_mean(tree, members[i].host, members + cut, count - cut);
	}
}

/* Scotch keeps a square of all domain numbers, so the tree is no deeper than it must be. */
static void domain_divide(struct decomposition *tree, struct member *members, uint32_t count,
			  uint32_t domain, uint32_t room)
{
	uint32_t cut;

	if (count == 1) {
		tree->domains[members->host] = domain;
		tree->highest = (uint32_t)max_u64(tree->highest, domain);
		return;
	}
	cut = members_split(tree, members, count, room / 2);
	domain_divide(tree, members, cut, 2 * domain, room / 2);
	domain_divide(tree, members + cut, count - cut, 2 * domain + 1, room / 2);
}

static void decomposition_write(FILE *stream, struct decomposition *tree)
{
	uint32_t room = 1;

	while (room < tree->count)
		room *= 2;
	domain_divide(tree, tree->members, tree->count, 1, room);
	fprintf(stream, "deco 0\n%u %u\n", tree->count, tree->highest);
	for (uint32_t i = 0; i < tree->count; i++)
		fprintf(stream, "%u 1 %u\n", i, tree->domains[i]);
	for (uint32_t i = 1; i < tree->count; i++)
		for (uint32_t j = 0; j < i; j++)
			fprintf(stream, "%u%c", tree->distances[i * tree->count + j],
				j + 1 < i ? ' ' : '\n');
}

int scotch_write_target(FILE *stream, struct router *router, const port_id *hosts, uint32_t count,
			struct error *error)
{
	struct decomposition tree = { .count = count };
	struct arena arena = { 0 };
	int status;

	if (grid_write(stream, router, hosts, count))
		return 0;
	if (count > SCOTCH_MAX_HOSTS)
		return error_set(error, -E2BIG,
				 "a target for Scotch has at most 4,096 hosts, and these are %u",
				 count);
	tree.distances = arena_array(&arena, (size_t)count * count, sizeof(*tree.distances));
	tree.domains = arena_array(&arena, count, sizeof(*tree.domains));
	tree.members = arena_array(&arena, count, sizeof(*tree.members));
	status = arena.failed ? -ENOMEM : distances_fill(&tree, router, hosts);
	if (!status)
		decomposition_write(stream, &tree);
	arena_free(&arena);
	return status ? error_no_memory(error) : 0;
}
