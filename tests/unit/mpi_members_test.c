// SPDX-License-Identifier: MIT
/* Translating groups far larger than a test can launch, against an MPI that searches linearly. */
#include <kselftest_harness.h>

#include "preload/mpi_group.h"
#include "preload/mpi_life.h"
#include "unit/support/random.h"

#define WORLD 4096
#define STRANGER (-7)
#define UNDEFINED (-32766)

struct group {
	int size;
	int members[WORLD];
};

struct mpi_library mpi_library;
static struct group world, subject, guess;
static uint64_t comparisons;
static int references;

bool mpi_world_group(mpi_handle *group)
{
	*group = (mpi_handle)&world;
	references++;
	return true;
}

static int group_size(const struct group *group, int *size)
{
	*size = group->size;
	return 0;
}

static int group_free(mpi_handle *group)
{
	references--;
	return 0;
}

/* A real one ends the job over a rank that is out of range. */
static int group_range(const struct group *from, int count, const int *range, mpi_handle *made)
{
	guess.size = (range[1] - range[0]) / range[2] + 1;
	for (int i = 0; i < guess.size; i++) {
		guess.members[i] = range[0] + i * range[2];
		if (guess.members[i] < 0 || guess.members[i] >= from->size)
			abort();
	}
	*made = (mpi_handle)&guess;
	references++;
	return 0;
}

static int group_translate(const struct group *from, int count, const int *ranks,
			   const struct group *to, int *translated)
{
	for (int i = 0; i < count; i++) {
		if (ranks[i] >= from->size)
			abort();
		translated[i] = UNDEFINED;
		for (int j = 0; j < to->size && translated[i] == UNDEFINED; j++, comparisons++)
			if (to->members[j] == from->members[ranks[i]])
				translated[i] = j;
	}
	return 0;
}

#define QUERY(function) ((int (*)(mpi_word, ...))(mpi_function *)(function))

__attribute__((constructor)) static void library_mock(void)
{
	mpi_library = (struct mpi_library){ .abi = &abi_openmpi,
					    .Group_size = QUERY(group_size),
					    .Group_free = QUERY(group_free),
					    .Group_range_incl = QUERY(group_range),
					    .Group_translate_ranks = QUERY(group_translate) };
	for (; world.size < WORLD; world.size++)
		world.members[world.size] = world.size;
}

/* The number of runs, if they spell out the subject; else -1. */
static int subject_translate(void)
{
	mpi_members members = { 0 };
	bool right = mpi_members_append(&members, (mpi_handle)&subject, subject.size);
	int rank = 0, runs = (int)members.count;

	vector_for_each(run, &members) {
		for (uint32_t i = 0; right && i < run->count; i++, rank++)
			right = rank < subject.size &&
				subject.members[rank] ==
					(run->first == SEGMENT_PEER_NONE ?
						 STRANGER :
						 (int)run->first + (int)i * run->stride);
	}
	vector_free(&members);
	return right && rank == subject.size && !references ? runs : -1;
}

TEST(a_regular_group_is_one_run_and_costs_no_search_for_each_member)
{
	for (subject.size = 0; subject.size < WORLD / 2; subject.size++)
		subject.members[subject.size] = WORLD - 1 - 2 * subject.size;
	ASSERT_EQ(1, subject_translate());
	ASSERT_LT(comparisons, 40 * subject.size);
}

TEST(any_mixture_of_runs_and_strangers_is_spelt_out)
{
	uint64_t seed = 11;

	for (int round = 0; round < 60; round++) {
		bool taken[WORLD] = { 0 };

		subject.size = 0;
		for (int run = 0; run < 12; run++) {
			int member = random_below(&seed, WORLD),
			    stride = random_below(&seed, 9) - 4;
			int count = 1 + random_below(&seed, round % 2 ? 3 : 200);

			for (; count-- && member >= 0 && member < WORLD; member += stride) {
				subject.members[subject.size++] = taken[member] ? STRANGER : member;
				taken[member] = true;
			}
		}
		ASSERT_LT(0, subject_translate());
	}
}

TEST_HARNESS_MAIN
