/* SPDX-License-Identifier: MIT */
/*
 * For programs that say, beside each MPI call, what a monitor must record of it.
 *
 * Each rank writes the first eight columns of dump_series to the file $LEDGER/PID. With
 * $LEDGER_PATTERNS set, each scene is a pattern, which the library records by other code, and
 * which tells where a difference arose. A program also checks what MPI hands back to it.
 */
#ifndef MPI_LEDGER_H
#define MPI_LEDGER_H

#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vernier.h>

#define RANKS 4
#define WORLD_MEMBERS "0,1,2,3"
#define NOBODY (-1)
#define STRANGER (-2) /* a process of another launch */
/* The first call of a kind fills the library's caches, and the others use them. */
#define ROUNDS 3

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define require(condition) ledger_require(condition, #condition, __FILE__, __LINE__)

static struct {
	FILE *file;
	char scene[64];
	bool patterns;
} ledger = { .scene = "-" };

/* In MPI_COMM_WORLD, as a ring. */
static int self, next, previous;
/* Differs in each scene of a round: for tags, and for sizes that cannot make up for each other. */
static int scene_number;

static inline void ledger_require(bool holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: rank %d, scene %s: not %s\n", file, line, self, ledger.scene,
		condition);
	abort();
}

static inline void ledger_open(int rank)
{
	char path[PATH_MAX];

	self = rank;
	next = (rank + 1) % RANKS;
	previous = (rank + RANKS - 1) % RANKS;
	snprintf(path, sizeof(path), "%s/%d", getenv("LEDGER") ?: ".", getpid());
	ledger.file = fopen(path, "w");
	ledger.patterns = getenv("LEDGER_PATTERNS");
	require(ledger.file);
}

static inline void ledger_start(int threading)
{
	int provided, rank;

	MPI_Init_thread(NULL, NULL, threading, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	ledger_open(rank);
	require(provided >= threading);
}

static inline void scene_end(void)
{
	if (ledger.patterns && strcmp(ledger.scene, "-") != 0)
		vernier_pattern_end();
	strcpy(ledger.scene, "-");
}

static inline void scene(const char *name)
{
	scene_end();
	scene_number++;
	snprintf(ledger.scene, sizeof(ledger.scene), "%s", name);
	if (ledger.patterns)
		vernier_pattern_begin(name);
}

static inline void ledger_close(void)
{
	scene_end();
	require(!fclose(ledger.file));
}

/* The main() of a program whose every round is @play. */
static inline int ledger_play(void (*play)(void))
{
	ledger_start(MPI_THREAD_SINGLE);
	for (int round = 0; round < ROUNDS; round++) {
		scene_number = 0;
		play();
	}
	ledger_close();
	return MPI_Finalize();
}

static inline void expect_series(const char *kind, const char *call, int peer, const char *members,
				 long long bytes)
{
	char name[16];

	snprintf(name, sizeof(name), peer >= 0 ? "%d" : peer == STRANGER ? "other" : "-", peer);
	fprintf(ledger.file, "%d %s %s %s %s %s 1 %lld\n", self,
		ledger.patterns ? ledger.scene : "-", kind, call, name, members, bytes);
}

/* One message of @op, with the world rank @peer. */
static inline void expect(const char *op, int peer, long long bytes)
{
	expect_series(op, "-", peer, "-", bytes);
}

static inline void barrier(void)
{
	MPI_Barrier(MPI_COMM_WORLD);
	expect_series("collective", "barrier", NOBODY, WORLD_MEMBERS, 0);
}

#endif
