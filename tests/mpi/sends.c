// SPDX-License-Identifier: MIT
/* Every way to send, around a ring of four ranks. */
#include "ledger.h"

#define ROOM 1024
#define WORLD MPI_COMM_WORLD

static int outbox[ROOM], inbox[ROOM];

static int count_of(int rank)
{
	return 4 * scene_number + rank;
}

static void expect_exchange(void)
{
	expect("send", next, 4LL * count_of(self));
	expect("recv", previous, 4LL * count_of(previous));
}

/* Ready mode needs the receive to be posted first. */
static MPI_Request post_receive(void)
{
	MPI_Request request;

	outbox[0] = count_of(self);
	MPI_Irecv(inbox, ROOM, MPI_INT, previous, scene_number, WORLD, &request);
	barrier();
	return request;
}

static void finish_receive(MPI_Request request)
{
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	require(inbox[0] == count_of(previous));
	expect_exchange();
}

/* The request is started twice, in both ways; a second one is never started. */
static void start_twice(MPI_Request send, MPI_Request idle)
{
	for (int start = 0; start < 2; start++) {
		MPI_Request receive = post_receive();

		require(!(start ? MPI_Startall(1, &send) : MPI_Start(&send)));
		MPI_Wait(&send, MPI_STATUS_IGNORE);
		finish_receive(receive);
	}
	MPI_Wait(&send, MPI_STATUS_IGNORE);
	MPI_Request_free(&send);
	MPI_Request_free(&idle);
}

#define MESSAGE outbox, count_of(self), MPI_INT, next, scene_number, WORLD

#define SEND_IN_MODE(blocking, immediate, persistent) \
	do {                                          \
		MPI_Request receive, send, idle;      \
		scene(#blocking);                     \
		receive = post_receive();             \
		require(!blocking(MESSAGE));          \
		finish_receive(receive);              \
		scene(#immediate);                    \
		receive = post_receive();             \
		require(!immediate(MESSAGE, &send));  \
		MPI_Wait(&send, MPI_STATUS_IGNORE);   \
		finish_receive(receive);              \
		scene(#persistent);                   \
		require(!persistent(MESSAGE, &send)); \
		require(!persistent(MESSAGE, &idle)); \
		start_twice(send, idle);              \
	} while (0)

static void send_in_every_mode(void)
{
	static char buffer[1 << 16];
	void *detached;
	int bytes;

	MPI_Buffer_attach(buffer, sizeof(buffer));
	SEND_IN_MODE(MPI_Send, MPI_Isend, MPI_Send_init);
	SEND_IN_MODE(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init);
	SEND_IN_MODE(MPI_Ssend, MPI_Issend, MPI_Ssend_init);
	SEND_IN_MODE(MPI_Rsend, MPI_Irsend, MPI_Rsend_init);
#if MPI_VERSION >= 4
	SEND_IN_MODE(MPI_Send_c, MPI_Isend_c, MPI_Send_init_c);
	SEND_IN_MODE(MPI_Bsend_c, MPI_Ibsend_c, MPI_Bsend_init_c);
	SEND_IN_MODE(MPI_Ssend_c, MPI_Issend_c, MPI_Ssend_init_c);
	SEND_IN_MODE(MPI_Rsend_c, MPI_Irsend_c, MPI_Rsend_init_c);
#endif
	MPI_Buffer_detach(&detached, &bytes);
}

#define OUT outbox, count_of(self), MPI_INT, next, scene_number
#define IN(count, source) inbox, count, MPI_INT, source, scene_number, WORLD
#define REPLACED(source) \
	inbox, scene_number, MPI_INT, next, scene_number, source, scene_number, WORLD

static void expect_replacement(void)
{
	expect("send", next, 4LL * scene_number);
	expect("recv", previous, 4LL * scene_number);
}

static void send_and_receive(void)
{
	MPI_Status status;

	scene("sendrecv");
	MPI_Sendrecv(OUT, IN(ROOM, MPI_ANY_SOURCE), MPI_STATUS_IGNORE);
	expect_exchange();
	MPI_Sendrecv(OUT, IN(ROOM, previous), &status);
	require(status.MPI_SOURCE == previous && status.MPI_TAG == scene_number);
	expect_exchange();
	scene("sendrecv_replace");
	MPI_Sendrecv_replace(REPLACED(MPI_ANY_SOURCE), MPI_STATUS_IGNORE);
	expect_replacement();
}

#if MPI_VERSION >= 4
static void send_and_receive_as_in_version_4(void)
{
	MPI_Request request;

	scene("sendrecv_c");
	MPI_Sendrecv_c(OUT, IN(ROOM, MPI_ANY_SOURCE), MPI_STATUS_IGNORE);
	expect_exchange();
	MPI_Sendrecv_replace_c(REPLACED(MPI_ANY_SOURCE), MPI_STATUS_IGNORE);
	expect_replacement();
	/* MPICH 4.0 leaves the status of these empty, so the source and size must be as posted. */
	scene("isendrecv");
	MPI_Isendrecv(OUT, IN(count_of(previous), previous), &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	expect_exchange();
	MPI_Isendrecv_c(OUT, IN(count_of(previous), previous), &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	expect_exchange();
	scene("isendrecv_replace");
	MPI_Isendrecv_replace(REPLACED(previous), &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	expect_replacement();
	MPI_Isendrecv_replace_c(REPLACED(previous), &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	expect_replacement();
}
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
/* The two sides cut the message differently. */
static void send_partitions(void)
{
	MPI_Request requests[2];
	int last[] = { 3 };

	scene("partitioned");
	MPI_Precv_init(inbox, 2, 2L * count_of(previous), MPI_INT, previous, scene_number, WORLD,
		       MPI_INFO_NULL, &requests[0]);
	MPI_Psend_init(outbox, 4, count_of(self), MPI_INT, next, scene_number, WORLD, MPI_INFO_NULL,
		       &requests[1]);
	for (int start = 0; start < 2; start++) {
		MPI_Startall(2, requests);
		MPI_Pready(0, requests[1]);
		MPI_Pready_range(1, 2, requests[1]);
		MPI_Pready_list(1, last, requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		expect("send", next, 16LL * count_of(self));
		expect("recv", previous, 16LL * count_of(previous));
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}
#endif

static void send_to_nobody(void)
{
	MPI_Request requests[4];
	MPI_Status status;

	scene("proc_null");
	MPI_Send(outbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
	MPI_Recv(IN(9, MPI_PROC_NULL), &status);
	require(status.MPI_SOURCE == MPI_PROC_NULL);
	MPI_Send_init(outbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
	MPI_Recv_init(IN(9, MPI_PROC_NULL), &requests[1]);
	MPI_Startall(2, requests);
	MPI_Isend(outbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
	MPI_Irecv(IN(9, MPI_PROC_NULL), &requests[3]);
	MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);

	scene("open_ends");
	MPI_Sendrecv(outbox, 9, MPI_INT, next ?: MPI_PROC_NULL, scene_number,
		     IN(ROOM, self ? previous : MPI_PROC_NULL), MPI_STATUS_IGNORE);
	if (next)
		expect("send", next, 36);
	if (self)
		expect("recv", previous, 36);
}

static void send_oddly(void)
{
	MPI_Request receive, send;

	scene("empty_to_self");
	MPI_Sendrecv(NULL, 0, MPI_INT, self, scene_number, IN(ROOM, self), MPI_STATUS_IGNORE);
	expect("send", self, 0);
	expect("recv", self, 0);

	scene("freed_while_active");
	receive = post_receive();
	MPI_Isend(MESSAGE, &send);
	MPI_Request_free(&send);
	/* Unless it ended at once, nothing tells when. */
	expect("untimed", next, 0);
	finish_receive(receive);
	barrier();
}

static void require_class(int code, int wanted)
{
	int class;

	MPI_Error_class(code, &class);
	require(class == wanted);
}

static void send_wrongly(void)
{
	MPI_Request request;

	scene("errors");
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	require_class(MPI_Send(outbox, 1, MPI_INT, RANKS, 0, WORLD), MPI_ERR_RANK);
	require_class(MPI_Send(outbox, 1, MPI_INT, INT_MAX, 0, WORLD), MPI_ERR_RANK);
	require_class(MPI_Isend(outbox, 1, MPI_INT, -77, 0, WORLD, &request), MPI_ERR_RANK);
	require_class(MPI_Send(outbox, -1, MPI_INT, next, 0, WORLD), MPI_ERR_COUNT);
	require_class(MPI_Isend(outbox, 1, MPI_INT, next, -77, WORLD, &request), MPI_ERR_TAG);
	require_class(MPI_Send(outbox, 1, MPI_DATATYPE_NULL, next, 0, WORLD), MPI_ERR_TYPE);
	require_class(MPI_Send(outbox, 1, MPI_INT, next, 0, MPI_COMM_NULL), MPI_ERR_COMM);
	require_class(MPI_Recv(IN(1, RANKS), MPI_STATUS_IGNORE), MPI_ERR_RANK);
	require_class(MPI_Bcast(outbox, 1, MPI_INT, RANKS, WORLD), MPI_ERR_ROOT);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void play(void)
{
	send_in_every_mode();
	send_and_receive();
#if MPI_VERSION >= 4
	send_and_receive_as_in_version_4();
#endif
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
	send_partitions();
#endif
	send_to_nobody();
	send_oddly();
	send_wrongly();
}

int main(void)
{
	return ledger_play(play);
}
