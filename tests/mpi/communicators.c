// SPDX-License-Identifier: MIT
/* However a communicator was made, its peers are recorded as world ranks. */
#include "groups.h"

#define ROOM 512

static char outbox[ROOM], inboxes[RANKS][ROOM];

static int bytes_between(int source, int destination)
{
	return scene_number + 64 * source + 16 * destination;
}

/* A message to and from each peer. @requests has room for them all. */
static void post(const struct group *group, MPI_Request *requests)
{
	for (int i = 0; i < group->size; i++) {
		int peer = group->world[i], bytes = bytes_between(self, peer);

		MPI_Irecv(inboxes[i], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, group->comm, requests++);
		MPI_Isend(outbox, bytes, MPI_BYTE, i, 0, group->comm, requests++);
		expect("send", peer, bytes);
		expect("recv", peer, bytes_between(peer, self));
	}
}

static void use(const struct group *group)
{
	MPI_Request requests[2 * RANKS];

	post(group, requests);
	MPI_Waitall(2 * group->size, requests, MPI_STATUSES_IGNORE);
	MPI_Barrier(group->comm);
	expect_series("collective", "barrier", NOBODY, group->members, 0);
}

static void use_once(struct group group)
{
	use(&group);
	MPI_Comm_free(&group.comm);
}

static void use_copies(struct group group)
{
	struct group copy = group;
	MPI_Request request;

	MPI_Comm_dup(group.comm, &copy.comm);
	use_once(copy);
	MPI_Comm_idup(group.comm, &copy.comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	use_once(copy);
	use_once(group);
}

static void use_constructors(void)
{
	MPI_Group world, shuffled;
	MPI_Comm comm;

	scene("create");
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, RANKS, (int[]){ 2, 0, 3, 1 }, &shuffled);
	MPI_Comm_create(MPI_COMM_WORLD, shuffled, &comm);
	use_once(group_describe(comm, "2031", ""));
	scene("create_group");
	MPI_Comm_create_group(MPI_COMM_WORLD, shuffled, 0, &comm);
	use_once(group_describe(comm, "2031", ""));
	MPI_Group_free(&shuffled);
	MPI_Group_free(&world);
	scene("split_type");
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -self, MPI_INFO_NULL, &comm);
	use_once(group_describe(comm, "3210", ""));
}

static void use_columns(void)
{
	MPI_Comm grid, column;

	scene("cart_sub");
	MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){ 2, 2 }, (int[]){ 0, 0 }, 0, &grid);
	MPI_Cart_sub(grid, (int[]){ 1, 0 }, &column);
	use_once(group_describe(column, self % 2 ? "13" : "02", ""));
	MPI_Comm_free(&grid);
}

static void use_bridges(void)
{
	struct group bridge;
	MPI_Comm merged;

	scene("inter");
	bridge = group_bridge("310", "2");
	MPI_Intercomm_merge(bridge.comm, self != 2, &merged);
	use_copies(bridge);
	scene("merged");
	use_once(group_describe(merged, "2310", ""));
}

/* Both MPIs hand the same handle out again at once. */
static void use_reused_handles(void)
{
	static const char *const parts[][2] = { { "3210", "" }, { "1302", "" }, { "01", "32" },
						{ "30", "12" }, { "0123", "" }, { "231", "0" } };

	scene("reused");
	for (int i = 0; i < LENGTH(parts); i++)
		use_once(group_split(parts[i][0], parts[i][1]));
	scene("disconnected");
	for (int i = 0; i < LENGTH(parts); i++) {
		struct group group = group_split(parts[i][0], parts[i][1]);

		use(&group);
		MPI_Comm_disconnect(&group.comm);
	}
}

static void use_many_at_once(void)
{
	struct group groups[20];

	scene("many");
	for (int i = 0; i < LENGTH(groups); i++)
		groups[i] = i % 3 ? group_split("20", "13") : group_split("3012", "");
	for (int i = 0; i < LENGTH(groups); i++)
		use(&groups[i]);
	for (int i = 0; i < LENGTH(groups); i++)
		use_once(groups[i]);
}

/* Requests outlive the handle of their communicator. */
static void use_after_freeing(void)
{
	struct group group = group_split("2301", ""), later;
	MPI_Request requests[2 * RANKS];

	scene("freed");
	post(&group, requests);
	MPI_Comm_free(&group.comm);
	later = group_split("1032", "");
	MPI_Waitall(2 * RANKS, requests, MPI_STATUSES_IGNORE);
	use_once(later);
}

/* Neither a persistent request nor a matched message names its communicator again. */
static void use_indirectly(void)
{
	struct group group = group_split("3210", "");
	MPI_Message message;
	MPI_Request send;

	scene("indirect");
	MPI_Send_init(outbox, 7 + self, MPI_BYTE, 3 - next, 0, group.comm, &send);
	MPI_Start(&send);
	MPI_Mprobe(MPI_ANY_SOURCE, 0, group.comm, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(inboxes[0], ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
	MPI_Wait(&send, MPI_STATUS_IGNORE);
	expect("send", next, 7 + self);
	expect("recv", previous, 7 + previous);
	MPI_Request_free(&send);
	MPI_Comm_free(&group.comm);
}

static void play(void)
{
	struct group alone = group_describe(MPI_COMM_SELF, (char[]){ '0' + self, 0 }, "");

	scene("self");
	use(&alone);
	scene("split");
	use_copies(group_split("310", "2"));
	use_constructors();
	use_columns();
	use_bridges();
	use_reused_handles();
	use_many_at_once();
	use_after_freeing();
	use_indirectly();
}

int main(void)
{
	return ledger_play(play);
}
