// SPDX-License-Identifier: MIT
/* MPI_Pcontrol. What follows its level is for other tools, and here it points nowhere. */
#include "ledger.h"

#define WILD (char *)8, (char *)-8, (char *)8, (char *)-8, (char *)8, (char *)-8

static void exchange(int bytes, bool recorded)
{
	char outbox[256] = "", inbox[256];

	MPI_Sendrecv(outbox, bytes, MPI_BYTE, next, 0, inbox, bytes, MPI_BYTE, previous, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Allreduce(outbox, inbox, bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
	if (!recorded)
		return;
	expect("send", next, bytes);
	expect("recv", previous, bytes);
	expect_series("collective", "allreduce", NOBODY, WORLD_MEMBERS, bytes);
}

/* What is made during a pause must be known after it. */
static void prepare_while_paused(void)
{
	MPI_Request requests[2];
	int in, out = 0;

	MPI_Pcontrol(0);
	MPI_Recv_init(&in, 1, MPI_INT, previous, 1, MPI_COMM_WORLD, &requests[0]);
	MPI_Send_init(&out, 1, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[1]);
	for (int start = 0; start < 2; start++) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		MPI_Pcontrol(1);
	}
	expect("send", next, sizeof(int));
	expect("recv", previous, sizeof(int));
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

static void play(void)
{
	scene("pcontrol");
	exchange(1, true);
	require(!MPI_Pcontrol(0));
	exchange(2, false);
	require(!MPI_Pcontrol(1));
	exchange(4, true);
	MPI_Pcontrol(0, WILD);
	MPI_Pcontrol(0, WILD);
	exchange(8, false);
	MPI_Pcontrol(1, WILD);
	exchange(16, true);
	MPI_Pcontrol(-1, WILD);
	MPI_Pcontrol(2, WILD);
	exchange(32, true);
	prepare_while_paused();
}

int main(void)
{
	return ledger_play(play);
}
