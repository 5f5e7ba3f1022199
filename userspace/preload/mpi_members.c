// SPDX-License-Identifier: MIT
/*
 * Translating a group into runs of world ranks. Open MPI searches the whole world for each rank,
 * which takes seconds in a large job. So once two members give a stride, the next ones are
 * guessed, and only searched for in a group made of the guess.
 */
#include "preload/mpi_group.h"
#include "preload/mpi_life.h"

#define BATCH 64

struct translation {
	mpi_members *members;
	size_t first_run;
	mpi_handle group;
	mpi_handle world;
	int world_size;
};

static struct segment_run *run_last(const struct translation *translation)
{
	mpi_members *members = translation->members;

	return members->count > translation->first_run ? &members->items[members->count - 1] : NULL;
}

static int64_t run_next(const struct segment_run *run)
{
	return run->first + (int64_t)run->count * run->stride;
}

static bool run_extend(struct segment_run *run, uint32_t member)
{
	bool stranger = member == SEGMENT_PEER_NONE;

	if (stranger != (run->first == SEGMENT_PEER_NONE))
		return false;
	if (!stranger && run->count == 1)
		run->stride = (int32_t)(member - run->first);
	if (!stranger && member != run_next(run))
		return false;
	run->count++;
	return true;
}

static bool member_append(struct translation *translation, int world_rank)
{
	uint32_t member = (uint32_t)world_rank < SEGMENT_MAX_RANKS ? (uint32_t)world_rank :
								     SEGMENT_PEER_NONE;
	struct segment_run *last = run_last(translation), run = { member, 1, 1 };

	return (last && run_extend(last, member)) || !vector_push(translation->members, run);
}

static bool ranks_translate(mpi_handle from, int first, int count, mpi_handle to, int *translated)
{
	int ranks[BATCH];

	for (int i = 0; i < count; i++)
		ranks[i] = first + i;
	return !mpi_library.Group_translate_ranks(from, count, ranks, to, translated);
}

/* How many of the @count members from @rank on continue the last run, which grows by them. */
static int members_guess(struct translation *translation, int rank, int count)
{
	struct segment_run *run = run_last(translation);
	int64_t limit = min_u64(translation->world_size, SEGMENT_MAX_RANKS), next;
	int range[3], positions[BATCH], right = 0;
	mpi_handle guess = 0;

	if (!run || run->count < 2 || run->first == SEGMENT_PEER_NONE)
		return 0;
	next = run_next(run);
	while (count && (uint64_t)(next + (int64_t)(count - 1) * run->stride) >= (uint64_t)limit)
		count--;
	if (!count)
		return 0;
	range[0] = (int)next;
	range[1] = (int)next + (count - 1) * run->stride;
	range[2] = run->stride;
	if (mpi_library.Group_range_incl(translation->world, 1, range, &guess))
		return 0;
	if (ranks_translate(translation->group, rank, count, mpi_handle_written(&guess), positions))
		while (right < count && positions[right] == right)
			right++;
	mpi_library.Group_free((mpi_word)&guess);
	run->count += right;
	return right;
}

/* After a wrong guess more and more are searched for, so that guesses cost a random order little. */
static bool members_translate(struct translation *translation, int size)
{
	int world_ranks[BATCH], searched = 2;

	for (int rank = 0; rank < size;) {
		int count = (int)min_u64(size - rank, BATCH);
		int guessed = members_guess(translation, rank, count);

		if (guessed) {
			rank += guessed;
			searched = 2;
			continue;
		}
		count = (int)min_u64(count, searched);
		if (!ranks_translate(translation->group, rank, count, translation->world,
				     world_ranks))
			return false;
		for (int i = 0; i < count; i++)
			if (!member_append(translation, world_ranks[i]))
				return false;
		rank += count;
		searched = (int)min_u64(2 * searched, BATCH);
	}
	return true;
}

bool mpi_members_append(mpi_members *members, mpi_handle group, int size)
{
	struct translation translation = { members, members->count, group, 0, 0 };
	mpi_handle world = 0;
	bool done;

	if (!mpi_world_group(&world))
		return false;
	translation.world = mpi_handle_written(&world);
	done = !mpi_library.Group_size(translation.world, &translation.world_size);
	if (done && group == translation.world && size <= (int)SEGMENT_MAX_RANKS)
		done = !vector_push(members, ((struct segment_run){ 0, size, 1 }));
	else if (done)
		done = members_translate(&translation, size);
	mpi_library.Group_free((mpi_word)&world);
	return done;
}
