// SPDX-License-Identifier: MIT
/*
 * attached DIRECTORY: two ranks for tests/selftests/attach_mpi_test.sh. Each adds its rank and
 * pid to DIRECTORY/pids. Rank 0 then hangs in a receive until rank 1 finds DIRECTORY/go,
 * both send what the test expects, and they end in a deadlock.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static double out[1024], in[1024];
static int rank, other;

/* Here the other rank has the number that this one has in the world. */
static MPI_Comm reversed;
static MPI_Datatype strided;
static MPI_Request early;

static void pid_write(void)
{
	FILE *file = fopen("pids", "a");

	if (!file || fprintf(file, "%d %d\n", rank, getpid()) < 0 || fclose(file))
		MPI_Abort(MPI_COMM_WORLD, 1);
}

static void exchange(int count, MPI_Datatype type, int peer, MPI_Comm communicator)
{
	MPI_Request request;

	MPI_Irecv(in, count, type, peer, 0, communicator, &request);
	if (count % 2)
		MPI_Send(out, count, type, peer, 0, communicator);
	else
		PMPI_Send(out, count, type, peer, 0, communicator);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void request_run(MPI_Request *send, int count)
{
	MPI_Request receive;

	MPI_Irecv(in, count, MPI_INT, other, 0, MPI_COMM_WORLD, &receive);
	MPI_Startall(1, send);
	/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent request */
	MPI_Wait(send, MPI_STATUS_IGNORE);
	MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

/* To the other rank 8 messages of 4 + 16 + 144 + 40 + 24 + 3 * 28 bytes, and 1 of 8 to itself. */
static void sends_make(void)
{
	MPI_Request request;

	exchange(1, MPI_INT, other, MPI_COMM_WORLD);
	exchange(2, MPI_DOUBLE, other, MPI_COMM_WORLD);
	exchange(3, strided, rank, reversed);
	exchange(1, MPI_DOUBLE, 0, MPI_COMM_SELF);
	exchange(9, MPI_DOUBLE, MPI_PROC_NULL, MPI_COMM_WORLD);
	MPI_Sendrecv(out, 5, MPI_DOUBLE, rank, 0, in, 5, MPI_DOUBLE, rank, 0, reversed,
		     MPI_STATUS_IGNORE);
	MPI_Sendrecv_replace(in, 2, MPI_DOUBLE_INT, other, 0, other, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
	MPI_Send_init(out, 7, MPI_INT, rank, 0, reversed, &request);
	for (int i = 0; i < 3; i++) {
		MPI_Start(&request);
		MPI_Recv(in, 7, MPI_INT, rank, 0, reversed, MPI_STATUS_IGNORE);
		/* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker) */
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Request_free(&request);
	request_run(&early, 1);
}

static void collectives_make(void)
{
	const int counts[] = { 1 + rank, 2 + rank }, places[] = { 0, 8 };

	MPI_Bcast(out, 10, MPI_DOUBLE, 0, reversed);
	MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	if (argc != 2 || chdir(argv[1]))
		MPI_Abort(MPI_COMM_WORLD, 2);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	other = !rank;
	MPI_Comm_split(MPI_COMM_WORLD, 0, other, &reversed);
	MPI_Type_vector(3, 2, 4, MPI_DOUBLE, &strided);
	MPI_Type_commit(&strided);
	MPI_Send_init(out, 1, MPI_INT, other, 0, MPI_COMM_WORLD, &early);
	pid_write();

	if (rank) {
		while (access("go", F_OK))
			usleep(200000);
		MPI_Send(out, 0, MPI_INT, rank, 1, reversed);
	} else {
		MPI_Recv(in, 0, MPI_INT, rank, 1, reversed, MPI_STATUS_IGNORE);
	}
	sends_make();
	collectives_make();

	if (rank)
		MPI_Barrier(reversed);
	else
		MPI_Probe(rank, 2, reversed, MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
