// SPDX-License-Identifier: MIT
/*
 * Every collective in every form, on the world, a shuffled part of it, and an inter-communicator.
 * Where the standard says that an argument is ignored, it is null or nonsense.
 */
#include "forms.h"

#define NONSENSE 777
#define NO_BLOCK NULL, NONSENSE, MPI_DATATYPE_NULL
#define NO_BLOCKS NULL, NULL, NULL, MPI_DATATYPE_NULL
#define IN_PLACE MPI_IN_PLACE, NONSENSE, MPI_DATATYPE_NULL

/* A rank's part in a rooted collective. */
struct role {
	int argument;
	int root; /* a world rank; NOBODY for the idle ranks on its side of an inter-communicator */
	bool is_root;
	bool is_member; /* it has a block to give or to get */
};

static struct role role_under(const struct group *group, int root)
{
	for (int i = 0; i < group->size; i++)
		if (group->world[i] == root)
			return (struct role){ i, root, root == self, true };
	if (root == self)
		return (struct role){ MPI_ROOT, root, true, false };
	return (struct role){ MPI_PROC_NULL, NOBODY, false, false };
}

/* Expect what goes out by @layout, whole and by peer. */
static void expect_layout(const struct group *group, int root, const struct layout *layout,
			  bool typed)
{
	long long total = 0;

	for (int i = 0; i < group->size; i++) {
		int peer = group->world[i];
		int bytes = layout->counts.small[i] * (typed ? element_bytes(self, peer) : 8);

		expect_share(group, peer, bytes);
		total += bytes;
	}
	expect_whole(group, root, total);
}

static void spread(const struct group *group, struct role role)
{
	int own = role.is_member ? count_between(role.root, self) : 0;
	struct layout out;

	for (int i = 0; i < group->size; i++)
		layout_set(&out, i, group->world[i], count_between(self, group->world[i]));
#define ROOTED role.argument, group->comm
	COLLECTIVE(Bcast, bcast, outbox, 3, MPI_DOUBLE, ROOTED);
	expect_whole(group, role.root, role.is_root ? 24 : 0);
	if (!role.is_root) {
		COLLECTIVE(Scatter, scatter, NO_BLOCK, inbox, 5, MPI_INT, ROOTED);
		expect_whole(group, role.root, 0);
		COLLECTIVE(Scatterv, scatterv, NO_BLOCKS, inbox, own, MPI_DOUBLE, ROOTED);
		expect_whole(group, role.root, 0);
		return;
	}
	COLLECTIVE(Scatter, scatter, outbox, 5, MPI_INT, inbox, 5, MPI_INT, ROOTED);
	expect_whole(group, self, 20LL * group->size);
	if (group->inter)
		COLLECTIVE(Scatterv, scatterv, outbox, VARYING(out), inbox, 0, MPI_DOUBLE, ROOTED);
	else
		COLLECTIVE(Scatterv, scatterv, outbox, VARYING(out), IN_PLACE, ROOTED);
	expect_layout(group, self, &out, false);
}

static void gather(const struct group *group, struct role role, bool in_place)
{
	int own = role.is_member ? count_between(self, role.root) : NONSENSE;
	const void *from = in_place && role.is_root ? MPI_IN_PLACE : outbox;
	struct layout in;

	for (int i = 0; i < group->size; i++)
		layout_set(&in, i, group->world[i], count_between(group->world[i], self));
	COLLECTIVE(Reduce, reduce, from, inbox, 7, MPI_INT, MPI_MAX, ROOTED);
	expect_whole(group, role.root, role.is_member ? 28 : 0);

	if (!role.is_root)
		COLLECTIVE(Gather, gather, outbox, 9, MPI_SHORT, NO_BLOCK, ROOTED);
	else if (in_place)
		COLLECTIVE(Gather, gather, IN_PLACE, inbox, 9, MPI_SHORT, ROOTED);
	else
		COLLECTIVE(Gather, gather, outbox, 9, MPI_SHORT, inbox, 9, MPI_SHORT, ROOTED);
	expect_whole(group, role.root, role.is_member ? 18 : 0);

	if (!role.is_root)
		COLLECTIVE(Gatherv, gatherv, outbox, own, MPI_DOUBLE, NO_BLOCKS, ROOTED);
	else if (in_place)
		COLLECTIVE(Gatherv, gatherv, IN_PLACE, inbox, VARYING(in), ROOTED);
	else
		COLLECTIVE(Gatherv, gatherv, outbox, own, MPI_DOUBLE, inbox, VARYING(in), ROOTED);
	expect_whole(group, role.root, role.is_member ? 8 * own : 0);
	expect_share(group, role.root, role.is_member ? 8 * own : 0);
}

static void gather_to_all(const struct group *group, bool in_place)
{
	struct layout in;

	if (in_place)
		COLLECTIVE(Allgather, allgather, IN_PLACE, inbox, 11, MPI_INT, group->comm);
	else
		COLLECTIVE(Allgather, allgather, outbox, 11, MPI_INT, inbox, 11, MPI_INT,
			   group->comm);
	expect_whole(group, NOBODY, 44);

	/* Each gives as many elements as its world rank. */
	for (int i = 0; i < group->size; i++)
		layout_set(&in, i, group->world[i], group->world[i]);
	if (in_place)
		COLLECTIVE(Allgatherv, allgatherv, IN_PLACE, inbox, VARYING(in), group->comm);
	else
		COLLECTIVE(Allgatherv, allgatherv, outbox, self, MPI_DOUBLE, inbox, VARYING(in),
			   group->comm);
	expect_whole(group, NOBODY, 8LL * self);
	for (int i = 0; i < group->size; i++)
		expect_share(group, group->world[i], 8LL * self);
}

#define TYPED(layout) list_of(&(layout).counts), list_of(&(layout).byte_offsets), (layout).types

static void exchange(const struct group *group)
{
	struct layout out, in;

	for (int i = 0; i < group->size; i++) {
		layout_set(&out, i, group->world[i], count_between(self, group->world[i]));
		layout_set(&in, i, group->world[i], count_between(group->world[i], self));
	}
	COLLECTIVE(Alltoall, alltoall, outbox, 13, MPI_INT, inbox, 13, MPI_INT, group->comm);
	expect_whole(group, NOBODY, 52LL * group->size);
	COLLECTIVE(Alltoallv, alltoallv, outbox, VARYING(out), inbox, VARYING(in), group->comm);
	expect_layout(group, NOBODY, &out, false);
	COLLECTIVE(Alltoallw, alltoallw, outbox, TYPED(out), inbox, TYPED(in), group->comm);
	expect_layout(group, NOBODY, &out, true);
}

static void exchange_in_place(const struct group *group)
{
	struct layout both;

	/* All of one type: MPICH 4.0 confuses mixed ones in a non-blocking exchange in place. */
	for (int i = 0; i < group->size; i++)
		layout_set(&both, i, self, 1 + self + group->world[i]);
	COLLECTIVE(Alltoall, alltoall, IN_PLACE, inbox, 15, MPI_INT, group->comm);
	expect_whole(group, NOBODY, 60LL * group->size);
	COLLECTIVE(Alltoallv, alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, inbox,
		   VARYING(both), group->comm);
	expect_layout(group, NOBODY, &both, false);
	COLLECTIVE(Alltoallw, alltoallw, MPI_IN_PLACE, NULL, NULL, NULL, inbox, TYPED(both),
		   group->comm);
	expect_layout(group, NOBODY, &both, false);
}

static void reduce(const struct group *group, const void *from)
{
	struct list counts;

	COLLECTIVE(Allreduce, allreduce, from, inbox, 17, MPI_INT, MPI_MAX, group->comm);
	expect_whole(group, NOBODY, 68);
	/* A vector of 12 is cut among the caller's own group, also on an inter-communicator. */
	COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, from, inbox, 12 / group->local_size,
		   MPI_INT, MPI_MAX, group->comm);
	expect_whole(group, NOBODY, 48);
	for (int i = 0; i < group->local_size; i++)
		list_set(&counts, i, i ? 2 : 21 - 2 * group->local_size);
	COLLECTIVE(Reduce_scatter, reduce_scatter, from, inbox, list_of(&counts), MPI_INT, MPI_MAX,
		   group->comm);
	expect_whole(group, NOBODY, 76);
	if (group->inter)
		return;
	COLLECTIVE(Scan, scan, from, inbox, 21, MPI_INT, MPI_MAX, group->comm);
	expect_whole(group, NOBODY, 84);
	COLLECTIVE(Exscan, exscan, from, inbox, 23, MPI_INT, MPI_MAX, group->comm);
	expect_whole(group, NOBODY, 92);
}

static void use(const struct group *group)
{
	/* Of an inter-communicator, one root on each side. */
	int roots[] = { group->inter ? 1 : group->world[0],
			group->inter ? 2 : group->world[group->size - 1] };

	require(!SMALL_CALL(Barrier, barrier, group->comm));
	form_finish("barrier");
	expect_whole(group, NOBODY, 0);
	for (int i = 0; i < LENGTH(roots); i++) {
		spread(group, role_under(group, roots[i]));
		gather(group, role_under(group, roots[i]), false);
	}
	gather_to_all(group, false);
	exchange(group);
	reduce(group, outbox);
	if (group->inter)
		return;
	gather(group, role_under(group, roots[1]), true);
	gather_to_all(group, true);
	exchange_in_place(group);
	reduce(group, MPI_IN_PLACE);
}

int main(void)
{
	struct group group;

	ledger_start(MPI_THREAD_SINGLE);
	scene("world");
	group = group_describe(MPI_COMM_WORLD, "0123", "");
	for_each_form(use, &group);
	scene("part");
	group = group_split("301", "2");
	MPI_Comm_set_name(group.comm, "solver");
	for_each_form(use, &group);
	MPI_Comm_free(&group.comm);
	scene("inter");
	group = group_bridge("310", "2");
	for_each_form(use, &group);
	MPI_Comm_free(&group.comm);
	ledger_close();
	return MPI_Finalize();
}
