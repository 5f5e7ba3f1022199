// SPDX-License-Identifier: MIT
/* The neighbourhood collectives in every form, on each kind of topology, over reversed ranks. */
#include "forms.h"

/* World ranks, in the order of the buffers; NOBODY past the edge of a grid. */
static struct neighbours {
	int count;
	int world[RANKS];
} sources, destinations;

enum kind { GATHER, GATHERV, ALLTOALL, ALLTOALLV, ALLTOALLW };

static int bytes_for(enum kind kind, int peer)
{
	if (kind == GATHER || kind == ALLTOALL)
		return kind == GATHER ? 12 : 20;
	if (kind == GATHERV)
		return 8 * self;
	return count_between(self, peer) * (kind == ALLTOALLW ? element_bytes(self, peer) : 8);
}

static void expect_neighbours(const struct group *group, enum kind kind)
{
	long long total = 0;

	for (int i = 0; i < destinations.count; i++) {
		int peer = destinations.world[i];

		if (peer == NOBODY)
			continue;
		expect_share(group, peer, bytes_for(kind, peer));
		total += bytes_for(kind, peer);
	}
	/* A gather contributes its block once, if anybody takes it. */
	expect_whole(group, NOBODY, total && kind <= GATHERV ? bytes_for(kind, NOBODY) : total);
}

#define TYPED(layout) list_of(&(layout).counts), (layout).byte_offsets.large, (layout).types

static void use(const struct group *group)
{
	struct layout out, in, gathered;

	/* A missing neighbour has a count too, for which nothing is sent. */
	for (int i = 0; i < destinations.count; i++) {
		int peer = destinations.world[i];

		layout_set(&out, i, peer, peer == NOBODY ? 9 : count_between(self, peer));
	}
	for (int i = 0; i < sources.count; i++) {
		int peer = sources.world[i];

		layout_set(&in, i, peer, peer == NOBODY ? 9 : count_between(peer, self));
		layout_set(&gathered, i, peer, peer == NOBODY ? 9 : peer);
	}
	COLLECTIVE(Neighbor_allgather, neighbor_allgather, outbox, 3, MPI_INT, inbox, 3, MPI_INT,
		   group->comm);
	expect_neighbours(group, GATHER);
	COLLECTIVE(Neighbor_allgatherv, neighbor_allgatherv, outbox, self, MPI_DOUBLE, inbox,
		   VARYING(gathered), group->comm);
	expect_neighbours(group, GATHERV);
	COLLECTIVE(Neighbor_alltoall, neighbor_alltoall, outbox, 5, MPI_INT, inbox, 5, MPI_INT,
		   group->comm);
	expect_neighbours(group, ALLTOALL);
	COLLECTIVE(Neighbor_alltoallv, neighbor_alltoallv, outbox, VARYING(out), inbox, VARYING(in),
		   group->comm);
	expect_neighbours(group, ALLTOALLV);
	/* With unequal numbers of sources and destinations, MPICH 4.0 hangs now and then. */
	if (OLD_MPICH && !strcmp(ledger.scene, "weighted"))
		return;
	COLLECTIVE(Neighbor_alltoallw, neighbor_alltoallw, outbox, TYPED(out), inbox, TYPED(in),
		   group->comm);
	expect_neighbours(group, ALLTOALLW);
}

static void use_topology(const char *name, MPI_Comm comm)
{
	struct group group = group_describe(comm, "3210", "");

	scene(name);
	for_each_form(use, &group);
	MPI_Comm_free(&comm);
}

static void use_grids(MPI_Comm reversed)
{
	MPI_Comm comm;

	MPI_Cart_create(reversed, 1, (int[]){ RANKS }, (int[]){ 0 }, 0, &comm);
	sources = destinations =
		(struct neighbours){ 2, { next ?: NOBODY, self ? previous : NOBODY } };
	use_topology("line", comm);

	/* On so small a torus both ways lead to the same rank. */
	MPI_Cart_create(reversed, 2, (int[]){ 2, 2 }, (int[]){ 1, 1 }, 0, &comm);
	sources = destinations =
		(struct neighbours){ 4, { self ^ 2, self ^ 2, self ^ 1, self ^ 1 } };
	use_topology("torus", comm);
}

static void use_graphs(MPI_Comm reversed)
{
	int from[RANKS], to[RANKS], weights[RANKS] = { 1, 2, 3 };
	/* GCC would take this constant for an empty array. */
	const int *volatile unweighted = MPI_UNWEIGHTED;
	MPI_Comm comm;

	/* A star around world rank 3. */
	MPI_Graph_create(reversed, RANKS, (int[]){ 3, 4, 5, 6 }, (int[]){ 2, 3, 1, 0, 0, 0 }, 0,
			 &comm);
	sources = self == 3 ? (struct neighbours){ 3, { 1, 0, 2 } } :
			      (struct neighbours){ 1, { 3 } };
	destinations = sources;
	use_topology("star", comm);

	/* Each sends to all higher world ranks, so no rank has as many sources as destinations. */
	sources.count = destinations.count = 0;
	for (int peer = 0; peer < RANKS; peer++) {
		struct neighbours *side = peer < self ? &sources : &destinations;

		if (peer == self)
			continue;
		(peer < self ? from : to)[side->count] = 3 - peer;
		side->world[side->count++] = peer;
	}
	MPI_Dist_graph_create_adjacent(reversed, sources.count, from, weights, destinations.count,
				       to, weights, MPI_INFO_NULL, 0, &comm);
	use_topology("weighted", comm);

	sources = (struct neighbours){ 1, { previous } };
	destinations = (struct neighbours){ 1, { next } };
	MPI_Dist_graph_create(reversed, 1, (int[]){ 3 - self }, (int[]){ 1 }, (int[]){ 3 - next },
			      unweighted, MPI_INFO_NULL, 0, &comm);
	use_topology("unweighted", comm);
}

int main(void)
{
	struct group reversed;

	ledger_start(MPI_THREAD_SINGLE);
	reversed = group_split("3210", "");
	use_grids(reversed.comm);
	use_graphs(reversed.comm);
	MPI_Comm_free(&reversed.comm);
	ledger_close();
	return MPI_Finalize();
}
