// SPDX-License-Identifier: MIT
/* Collectives in generated dumps of whole runs, which have no pattern and no order. */
#include <inttypes.h>
#include <kselftest_harness.h>

#include "analysis/advice.h"
#include "mpi/by_hand.h"
#include "unit/support/random.h"
#include "unit/support/scene.h"

struct sent {
	int to;
	uint64_t bytes;
};

static VECTOR(struct sent) sends[HAND_MAX_RANKS];
static struct hand hand;
/* Where the hand's ranks are in the world. */
static int first_rank, rank_stride = 1;

static void record(int from, int to, uint64_t bytes)
{
	if (vector_push(&sends[from], ((struct sent){ to, bytes })))
		abort();
}

static void hand_send(int to, const int64_t *words, int count)
{
	record(first_rank + hand.rank * rank_stride, first_rank + to * rank_stride,
	       count * sizeof(*words));
}

static void hand_receive(int from, int64_t *words, int count)
{
}

static void hand_swap(int to, const int64_t *out, int out_count, int from, int64_t *in,
		      int in_count)
{
	hand_send(to, out, out_count);
}

static void run(bool (*algorithm)(struct hand *hand), int size, int root, int block, int repeats)
{
	hand.size = size;
	hand.root = root;
	hand.block = block;
	while (repeats--)
		for (hand.rank = 0; hand.rank < size; hand.rank++)
			algorithm(&hand);
}

static void rank_describe(FILE *stream, int rank, int size)
{
	int peers = 0;

	fprintf(stream,
		"header { sources { source library layer mpi } } "
		"processes { pid %d rank_known 1 rank %d world_size %d } ",
		rank + 1, rank, size);
	for (int peer = 0; peer < size; peer++) {
		int count = 0;

		vector_for_each(sent, &sends[rank]) {
			if (sent->to != peer)
				continue;
			if (!count++)
				fprintf(stream,
					"peers { rank_known 1 rank %d } "
					"series { process 1 layer mpi op send peer %d sizes ",
					peer, ++peers);
			fprintf(stream, "%s1x%" PRIu64, count > 1 ? "," : "", sent->bytes);
		}
		fputs(count ? " } " : "", stream);
	}
	vector_free(&sends[rank]);
}

struct found {
	size_t count;
	struct hand_shape shapes[4];
	unsigned int notes;
};

/* The collectives in what was sent since the last call. */
static struct found advise(int size)
{
	struct dump *dump = dump_new();
	struct advice_machine machine;
	struct found found = { 0 };
	struct advice advice;
	struct error error;

	for (int rank = 0; rank < size; rank++) {
		size_t length;
		char *text;
		FILE *stream = open_memstream(&text, &length);

		rank_describe(stream, rank, size);
		if (fclose(stream) || scene_add(dump, text, &error))
			abort();
		free(text);
	}
	advice_machine_init(&machine);
	if (advice_build(&advice, dump, &(struct selection){ 0 }, &machine, NULL, &error))
		abort();
	vector_for_each(finding, &advice.findings)
		if (finding->kind == ADVICE_COLLECTIVE && found.count < ARRAY_SIZE(found.shapes))
			found.shapes[found.count++] = finding->shape;
	found.notes = advice.notes;
	advice_free(&advice);
	dump_free(dump);
	return found;
}

/* Whether the collective that @name begins with is among the readings. */
static bool found_has(const struct found *found, const char *name, int block, uint64_t repeats)
{
	static const char *const names[] = { "broadcast", "gather",    "scatter", "reduce",
					     "allgather", "allreduce", "alltoall" };

	for (const struct hand_shape *shape = found->shapes; shape < found->shapes + found->count;
	     shape++)
		for (uint32_t i = 0; i < shape->reading_count; i++) {
			const struct hand_reading *reading = &shape->readings[i];
			const char *own = names[reading->collective];

			if (!strncmp(name, own, strlen(own)) && reading->repeats == repeats &&
			    llround(reading->bytes) == block * (long long)sizeof(int64_t))
				return true;
		}
	return false;
}

TEST(each_algorithm_is_found_at_any_size_and_root)
{
	static const int sizes[] = { 5, 6, 7, 8, 10, 11, 12, 13, 15, 16, 17, 24, 32 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(sizes) * HAND_ALGORITHMS; i++) {
		const struct hand_algorithm *algorithm = &hand_algorithms[i % HAND_ALGORITHMS];
		int size = sizes[i / HAND_ALGORITHMS], root = (int)random_below(&seed, size);
		int block = 32 * (1 + (int)random_below(&seed, 8));
		int repeats = 2 + (int)random_below(&seed, 3);
		struct found found;

		if (!hand_can_run(algorithm, size) || algorithm->root_moves)
			continue;
		run(algorithm->run, size, root, block, repeats);
		found = advise(size);
		EXPECT_TRUE(found.count == 1 &&
			    found_has(&found, algorithm->name, block, repeats) &&
			    found.shapes->ranks == size &&
			    (found.shapes->root == ROOT_NONE || found.shapes->root == root))
		TH_LOG("%s on %d ranks, root %d, %d words", algorithm->name, size, root, block);
	}
}

TEST(a_ring_without_its_instances_has_two_readings)
{
	struct found found;

	run(allreduce_ring, 7, 0, 70, 3);
	found = advise(7);
	EXPECT_TRUE(found_has(&found, "allreduce", 70, 3) && found_has(&found, "allgather", 10, 6));
	EXPECT_EQ(ALIKE_SHIFT, found.shapes->lookalike);
}

TEST(the_columns_of_a_grid_are_one_finding)
{
	struct found found;

	rank_stride = 3;
	for (first_rank = 0; first_rank < 3; first_rank++)
		run(gather_tree, 6, 2, 16, 5);
	found = advise(18);
	EXPECT_TRUE(found.count == 1 && found_has(&found, "gather", 16, 5));
	EXPECT_TRUE(found.shapes->groups == 3 && found.shapes->ranks == 6);
	EXPECT_EQ(6, found.shapes->root);
}

TEST(a_broadcast_and_a_reduction_share_a_tree)
{
	struct found found;

	run(broadcast_tree, 11, 4, 100, 7);
	run(reduce_tree, 11, 4, 90, 3);
	found = advise(11);
	EXPECT_TRUE(found_has(&found, "broadcast", 100, 7) && found_has(&found, "reduce", 90, 3));
}

TEST(uneven_blocks_leave_one_reading)
{
	struct found found;

	for (int i = 0; i < 2 * 6; i++)
		record(1 + i % 6, 0, 800 + 16 * (i % 6));
	found = advise(7);
	EXPECT_TRUE(found_has(&found, "gather", 105, 2));
	EXPECT_TRUE(found.shapes->uneven && found.shapes->reading_count == 1);
	for (int i = 0; i < 2 * 7 * 7; i++)
		record(i % 7, i / 7 % 7, 100 + i % 49 * 13 % 50);
	found = advise(7);
	EXPECT_TRUE(found.count == 1 && found.shapes->reading_count == 1);
	EXPECT_EQ(HAND_ALLTOALL, found.shapes->readings->collective);
}

/* @bytes is by the axes that a direction moves along. */
static int halo(const int *grid, bool periodic, const uint64_t *bytes, int repeats)
{
	int size = grid[0] * grid[1] * grid[2];

	for (int i = 0; i < repeats * size * 27; i++) {
		int rank = i / 27 % size, peer = 0, axes = 0;
		bool inside = true;

		for (int axis = 0, stride = 1, steps = i % 27; axis < 3; axis++, steps /= 3) {
			int place = rank / stride % grid[axis] + steps % 3 - 1;

			inside &= (periodic && grid[axis] > 1) ||
				  (place >= 0 && place < grid[axis]);
			peer += (place + grid[axis]) % grid[axis] * stride;
			stride *= grid[axis];
			axes += steps % 3 != 1;
		}
		if (inside && bytes[axes])
			record(rank, peer, bytes[axes]);
	}
	return size;
}

TEST(a_halo_is_none)
{
	static const int grids[][3] = { { 3, 3, 3 }, { 3, 3, 1 }, { 7, 1, 1 }, { 16, 1, 1 },
					{ 4, 4, 1 }, { 4, 2, 2 }, { 3, 2, 1 }, { 4, 3, 2 } };
	static const uint64_t bytes[][4] = { { 0, 4096 }, { 0, 4096, 256, 16 }, { 0, 64, 64, 64 } };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(grids) * ARRAY_SIZE(bytes); i++) {
		const int *grid = grids[i / 2 / ARRAY_SIZE(bytes)];
		int size = halo(grid, i % 2, bytes[i / 2 % ARRAY_SIZE(bytes)], 6);

		EXPECT_EQ(0, advise(size).count)
		TH_LOG("%dx%dx%d, case %zu", grid[0], grid[1], grid[2], i % 6);
	}
}

TEST(what_may_be_a_halo_says_so)
{
	struct found found = advise(halo((int[]){ 2, 2, 2 }, true, (uint64_t[4]){ 0, 64 }, 2));

	EXPECT_TRUE(found.count == 1 && found.shapes->lookalike == ALIKE_HALO);
	run(alltoall_linear, 27, 0, 8, 2);
	found = advise(27);
	EXPECT_TRUE(!found.count && found.notes & 1U << NOTE_FULL_GRID);
}

TEST(a_collective_stands_out_from_a_halo_by_its_size)
{
	int size = halo((int[]){ 3, 3, 3 }, true, (uint64_t[4]){ 0, 4096, 256, 16 }, 3);
	struct found found;

	run(allreduce_paired, size, 0, 1, 9);
	found = advise(size);
	EXPECT_TRUE(found.count == 1 && found_has(&found, "allreduce", 1, 9));
}

TEST(random_traffic_is_none)
{
	static const int sizes[] = { 7, 8, 16, 27 };

	for (uint64_t trial = 0; trial < 600; trial++) {
		uint64_t seed = trial;
		int size = sizes[trial % 4], count = size << (1 + random_below(&seed, 5));
		int repeats = 1 + (int)random_below(&seed, 3), kind = (int)random_below(&seed, 3);

		for (int i = 0; i < count; i++) {
			int from = trial % 8 < 4 ? i % size : (int)random_below(&seed, size);
			int to = (from + 1 + (int)random_below(&seed, size - 1)) % size;
			const uint64_t bytes[] = { 2048, 8 << random_below(&seed, 14),
						   1 + random_below(&seed, 100000) };

			for (int repeat = 0; repeat < repeats; repeat++)
				record(from, to, bytes[kind]);
		}
		EXPECT_EQ(0, advise(size).count)
		TH_LOG("trial %" PRIu64, trial);
	}
}

TEST_HARNESS_MAIN
