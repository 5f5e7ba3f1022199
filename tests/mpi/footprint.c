// SPDX-License-Identifier: MIT
/*
 * Each rank exchanges messages of 0 bytes and of each power of two up to 64 KiB with every other.
 * It then writes "RANK ANONYMOUS SEGMENT LIBRARY" to its ledger: the bytes of its private memory,
 * of its segment's file, and of the library's mappings.
 */
#include <sys/stat.h>

#include "ledger.h"

#define MAX_BYTES (1 << 16)

static void report(void)
{
	long anonymous = 0, segment = 0, library = 0, kibibytes;
	FILE *maps = fopen("/proc/self/smaps", "r");
	char line[PATH_MAX], path[PATH_MAX];
	unsigned long start, end;
	struct stat file;

	require(maps);
	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "Anonymous: %ld", &kibibytes) == 1)
			anonymous += 1024 * kibibytes;
		if (sscanf(line, "%lx-%lx %*s %*s %*s %*s %[^\n]", &start, &end, path) != 3)
			continue;
		if (strstr(path, ".segment") && !stat(path, &file))
			segment = file.st_size;
		else if (strstr(path, "/libvernier"))
			library += end - start;
	}
	fclose(maps);
	fprintf(ledger.file, "%d %ld %ld %ld\n", self, anonymous, segment, library);
}

int main(void)
{
	static char outbox[MAX_BYTES], inbox[MAX_BYTES];
	int size;

	ledger_start(MPI_THREAD_SINGLE);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int step = 1; step < size; step++) {
		MPI_Request requests[2 * 18];
		int count = 0;

		for (int bytes = 0; bytes <= MAX_BYTES; bytes = bytes ? 2 * bytes : 1) {
			MPI_Irecv(inbox, bytes, MPI_BYTE, (self + size - step) % size, 0,
				  MPI_COMM_WORLD, &requests[count++]);
			MPI_Isend(outbox, bytes, MPI_BYTE, (self + step) % size, 0, MPI_COMM_WORLD,
				  &requests[count++]);
		}
		MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	report();
	ledger_close();
	return MPI_Finalize();
}
