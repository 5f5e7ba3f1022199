// SPDX-License-Identifier: MIT
/* Every way to receive and to complete. Receives name no source, and have room to spare. */
#include "ledger.h"

#define ROOM 512
#define PEERS (RANKS - 1)
#define SLOTS (2 * PEERS + 1)
#define CROWD 300
#define WORLD MPI_COMM_WORLD
#define ANYTHING(box) inboxes[box], ROOM, MPI_INT, MPI_ANY_SOURCE, scene_number, WORLD

static int outbox[ROOM], inboxes[CROWD][ROOM];

static int count_between(int source, int destination)
{
	return scene_number + 16 * source + 4 * destination;
}

static void send_to_others(MPI_Request *requests)
{
	for (int step = 1; step < RANKS; step++) {
		int peer = (self + step) % RANKS;

		MPI_Isend(outbox, count_between(self, peer), MPI_INT, peer, scene_number, WORLD,
			  requests++);
		expect("send", peer, 4LL * count_between(self, peer));
		expect("recv", peer, 4LL * count_between(peer, self));
	}
}

static void check_status(const MPI_Status *status)
{
	int count;

	MPI_Get_count(status, MPI_INT, &count);
	require(status->MPI_TAG == scene_number);
	require(count == count_between(status->MPI_SOURCE, self));
}

/* Each completes all SLOTS requests. Unless @statuses is NULL, it gets theirs in that order. */
typedef void completion(MPI_Request *requests, MPI_Status *statuses);

#define ONE(index) (statuses ? &statuses[index] : MPI_STATUS_IGNORE)
#define ALL(array) (statuses ? (array) : MPI_STATUSES_IGNORE)

static void by_wait(MPI_Request *requests, MPI_Status *statuses)
{
	for (int i = SLOTS - 1; i >= 0; i--)
		MPI_Wait(&requests[i], ONE(i));
}

static void by_test(MPI_Request *requests, MPI_Status *statuses)
{
	for (int i = 0; i < SLOTS; i++)
		for (int done = 0; !done;)
			MPI_Test(&requests[i], &done, ONE(i));
}

/* Looking does not complete a request, and must not count it a second time. */
static void by_get_status(MPI_Request *requests, MPI_Status *statuses)
{
	for (int i = 0; i < SLOTS; i++)
		for (int done = 0; !done;)
			MPI_Request_get_status(requests[i], &done, &(MPI_Status){ 0 });
	by_wait(requests, statuses);
}

/* The program may move its handles. */
static void by_waitall_of_copies(MPI_Request *requests, MPI_Status *statuses)
{
	MPI_Request copies[SLOTS];

	memcpy(copies, requests, sizeof(copies));
	MPI_Waitall(SLOTS, copies, ALL(statuses));
}

static void by_waitall(MPI_Request *requests, MPI_Status *statuses)
{
	MPI_Waitall(SLOTS, requests, ALL(statuses));
}

static void by_testall(MPI_Request *requests, MPI_Status *statuses)
{
	for (int done = 0; !done;)
		MPI_Testall(SLOTS, requests, &done, ALL(statuses));
}

static void one_by_one(MPI_Request *requests, MPI_Status *statuses, bool waiting)
{
	for (int index = 0, done = 1; !done || index != MPI_UNDEFINED;) {
		MPI_Status status, *wanted = statuses ? &status : MPI_STATUS_IGNORE;

		if (waiting)
			MPI_Waitany(SLOTS, requests, &index, wanted);
		else
			MPI_Testany(SLOTS, requests, &index, &done, wanted);
		if (statuses && done && index != MPI_UNDEFINED)
			statuses[index] = status;
	}
}

static void by_waitany(MPI_Request *requests, MPI_Status *statuses)
{
	one_by_one(requests, statuses, true);
}

static void by_testany(MPI_Request *requests, MPI_Status *statuses)
{
	one_by_one(requests, statuses, false);
}

static void some_by_some(MPI_Request *requests, MPI_Status *statuses, typeof(MPI_Waitsome) *call)
{
	for (int count = 0; count != MPI_UNDEFINED;) {
		MPI_Status some[SLOTS];
		int indices[SLOTS];

		call(SLOTS, requests, &count, indices, ALL(some));
		for (int i = 0; statuses && i < count; i++)
			statuses[indices[i]] = some[i];
	}
}

static void by_waitsome(MPI_Request *requests, MPI_Status *statuses)
{
	some_by_some(requests, statuses, MPI_Waitsome);
}

static void by_testsome(MPI_Request *requests, MPI_Status *statuses)
{
	some_by_some(requests, statuses, MPI_Testsome);
}

/* The array holds sends, then a null request, and then receives. */
static void exchange(completion *complete, const MPI_Request *persistent, MPI_Status *statuses)
{
	MPI_Request requests[SLOTS], *receives = &requests[PEERS + 1];

	requests[PEERS] = MPI_REQUEST_NULL;
	for (int i = 0; i < PEERS; i++) {
		if (persistent)
			receives[i] = persistent[i];
		else
			MPI_Irecv(ANYTHING(i), &receives[i]);
	}
	if (persistent)
		MPI_Startall(PEERS, receives);
	send_to_others(requests);
	complete(requests, statuses);
	for (int i = PEERS + 1; statuses && i < SLOTS; i++)
		check_status(&statuses[i]);
	/* Or a fast rank's next message could stand in for a slow rank's first. */
	barrier();
}

static void complete_by(const char *name, completion *complete)
{
	MPI_Request persistent[PEERS];
	MPI_Status statuses[SLOTS];

	scene(name);
	exchange(complete, NULL, NULL);
	exchange(complete, NULL, statuses);
#if defined(MPICH) && MPICH_NUMVERSION >= 50000000
	/* MPICH 5.0 loses the status of a persistent request that was looked at. */
	if (complete == by_get_status)
		return;
#endif
	for (int i = 0; i < PEERS; i++)
		MPI_Recv_init(ANYTHING(i), &persistent[i]);
	exchange(complete, persistent, NULL);
	exchange(complete, persistent, statuses);
	/* They are inactive now, so nothing arrives. */
	MPI_Waitall(PEERS, persistent, statuses);
	for (int i = 0; i < PEERS; i++)
		MPI_Request_free(&persistent[i]);
}

static MPI_Message match(void)
{
	MPI_Message message;

	if (self % 2)
		MPI_Mprobe(MPI_ANY_SOURCE, scene_number, WORLD, &message, MPI_STATUS_IGNORE);
	else
		for (int found = 0; !found;)
			MPI_Improbe(MPI_ANY_SOURCE, scene_number, WORLD, &found, &message,
				    MPI_STATUS_IGNORE);
	return message;
}

/* Receive from each other rank by @steps, which may use "message" and "request". */
#define RECEIVE_BY(name, steps)                                                 \
	do {                                                                    \
		MPI_Request sends[PEERS];                                       \
		scene(name);                                                    \
		send_to_others(sends);                                          \
		for (int i = 0; i < PEERS; i++) {                               \
			MPI_Status own, *status = i ? MPI_STATUS_IGNORE : &own; \
			steps;                                                  \
			if (!i)                                                 \
				check_status(&own);                             \
		}                                                               \
		MPI_Waitall(PEERS, sends, MPI_STATUSES_IGNORE);                 \
	} while (0)

#define MATCHED inboxes[0], ROOM, MPI_INT, &message

static void receive_singly(void)
{
	MPI_Message message;
	MPI_Request request;

	RECEIVE_BY("recv", MPI_Recv(ANYTHING(0), status));
	RECEIVE_BY("probe", MPI_Probe(MPI_ANY_SOURCE, scene_number, WORLD, status);
		   MPI_Recv(ANYTHING(0), MPI_STATUS_IGNORE));
	RECEIVE_BY("mrecv", message = match(); MPI_Mrecv(MATCHED, status));
	RECEIVE_BY("imrecv", message = match(); MPI_Imrecv(MATCHED, &request);
		   MPI_Wait(&request, status));
#if MPI_VERSION >= 4
	RECEIVE_BY("recv_c", MPI_Recv_c(ANYTHING(0), status));
	RECEIVE_BY("irecv_c", MPI_Irecv_c(ANYTHING(0), &request); MPI_Wait(&request, status));
	RECEIVE_BY("recv_init_c", MPI_Recv_init_c(ANYTHING(0), &request); MPI_Start(&request);
		   MPI_Wait(&request, status); MPI_Request_free(&request));
	RECEIVE_BY("mrecv_c", message = match(); MPI_Mrecv_c(MATCHED, status));
	RECEIVE_BY("imrecv_c", message = match(); MPI_Imrecv_c(MATCHED, &request);
		   MPI_Wait(&request, status));
#endif
}

static void receive_nothing(void)
{
	MPI_Message message;
	MPI_Request request;
	MPI_Status status;
	int flag;

	scene("cancelled");
	MPI_Irecv(inboxes[0], ROOM, MPI_INT, previous, scene_number, WORLD, &request);
	MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
	MPI_Cancel(&request);
	MPI_Wait(&request, &status);
	MPI_Test_cancelled(&status, &flag);
	require(flag);
	MPI_Irecv(ANYTHING(0), &request);
	MPI_Cancel(&request);
	MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);

	scene("no_proc");
	MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
	require(message == MPI_MESSAGE_NO_PROC);
	MPI_Mrecv(MATCHED, MPI_STATUS_IGNORE);
	MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE);
}

/* More than any small table or array on the stack would hold. */
static void receive_a_crowd(void)
{
	MPI_Request requests[2 * CROWD];

	scene("crowd");
	for (int i = 0; i < CROWD; i++)
		MPI_Irecv(ANYTHING(i), &requests[i]);
	for (int i = 0; i < CROWD; i++) {
		MPI_Isend(outbox, i + self, MPI_INT, next, scene_number, WORLD,
			  &requests[CROWD + i]);
		expect("send", next, 4LL * (i + self));
		expect("recv", previous, 4LL * (i + previous));
	}
	MPI_Waitall(2 * CROWD, requests, MPI_STATUSES_IGNORE);
}

static void play(void)
{
	complete_by("wait", by_wait);
	complete_by("test", by_test);
	complete_by("get_status", by_get_status);
	complete_by("waitall", by_waitall);
	complete_by("copies", by_waitall_of_copies);
	complete_by("testall", by_testall);
	complete_by("waitany", by_waitany);
	complete_by("testany", by_testany);
	complete_by("waitsome", by_waitsome);
	complete_by("testsome", by_testsome);
	receive_singly();
	receive_nothing();
	receive_a_crowd();
	barrier();
}

int main(void)
{
	return ledger_play(play);
}
