// SPDX-License-Identifier: MIT
/* A program that has a session and never calls MPI_Init. Exits with 77 if MPI has none. */
#include "groups.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
int main(void)
{
	MPI_Group world, reversed;
	MPI_Session session;
	MPI_Comm comm;
	int rank;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
	MPI_Group_rank(world, &rank);
	ledger_open(rank);
	MPI_Group_incl(world, RANKS, (int[]){ 3, 2, 1, 0 }, &reversed);
	MPI_Comm_create_from_group(reversed, "vernier", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Sendrecv_replace(&rank, 1, MPI_INT, 3 - next, 0, MPI_ANY_SOURCE, 0, comm,
			     MPI_STATUS_IGNORE);
	require(rank == previous);
	expect("send", next, sizeof(rank));
	expect("recv", previous, sizeof(rank));
	MPI_Barrier(comm);
	expect_series("collective", "barrier", NOBODY, "3,2,1,0", 0);
	MPI_Comm_free(&comm);
	MPI_Group_free(&reversed);
	MPI_Group_free(&world);
	ledger_close();
	return MPI_Session_finalize(&session);
}
#else
int main(void)
{
	return 77;
}
#endif
