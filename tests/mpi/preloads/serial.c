// SPDX-License-Identifier: MIT
/* A plug-in that is linked with the stubs. Returns 4123 if they answered every call. */
int MPI_Init(void), MPI_Send(void), MPI_Barrier(void), MPI_Finalize(void);
int solve(void);

int solve(void)
{
	int sum = MPI_Init();

	sum += MPI_Send();
	sum += MPI_Barrier();
	return sum + MPI_Finalize();
}
