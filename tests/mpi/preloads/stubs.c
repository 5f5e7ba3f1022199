// SPDX-License-Identifier: MIT
/* Serial stubs for MPI, as a solver's sequential build has. Each returns a number of its own. */
#define STUB(name, result)     \
	int name(void);        \
	int name(void)         \
	{                      \
		return result; \
	}

STUB(MPI_Init, 100)
STUB(MPI_Send, 20)
STUB(MPI_Barrier, 3)
STUB(MPI_Finalize, 4000)
