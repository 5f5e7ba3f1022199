// SPDX-License-Identifier: MIT
/* An MPI whose all-to-all reports success and moves nothing. */
int MPI_Alltoall(void);

int MPI_Alltoall(void)
{
	return 0;
}
