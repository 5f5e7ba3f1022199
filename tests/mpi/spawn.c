// SPDX-License-Identifier: MIT
/* Two ranks start two more, which have a world of their own. Exits with 77 if MPI cannot. */
#include "ledger.h"

static void exchange(MPI_Comm comm, int rank, int peer, int bytes)
{
	char box[64] = "";

	MPI_Sendrecv_replace(box, bytes, MPI_BYTE, rank, 0, MPI_ANY_SOURCE, 0, comm,
			     MPI_STATUS_IGNORE);
	expect("send", peer, bytes);
	expect("recv", peer, bytes);
	MPI_Barrier(comm);
}

int main(int argc, char **argv)
{
	MPI_Comm bridge, merged;
	bool is_child;

	ledger_start(MPI_THREAD_SINGLE);
	MPI_Comm_get_parent(&bridge);
	is_child = bridge != MPI_COMM_NULL;
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	if (!is_child && MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
					&bridge, MPI_ERRCODES_IGNORE))
		return 77;
	exchange(bridge, !self, STRANGER, 3);
	expect_series("collective", "barrier", NOBODY, "0,1|?,?", 0);

	MPI_Intercomm_merge(bridge, is_child, &merged);
	exchange(merged, 2 * !is_child + self, STRANGER, 11);
	exchange(merged, 2 * is_child + !self, !self, is_child ? 50 : 20);
	for (int i = 0; i < 2; i++)
		expect_series("collective", "barrier", NOBODY, is_child ? "?,?,0,1" : "0,1,?,?", 0);
	MPI_Comm_free(&merged);
	MPI_Comm_disconnect(&bridge);
	ledger_close();
	return MPI_Finalize();
}
