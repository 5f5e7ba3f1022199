// SPDX-License-Identifier: MIT
#include <kselftest_harness.h>

#include "unit/support/analysed.h"
#include "unit/support/random.h"

#define RANKS 6

/* Scenes end at 2000s. Peer n + 1 is rank n, communicator 1 is the world, and 2 its even half. */
#define RUNNING "state running"
#define KILLED(last, found)                                                               \
	"state interrupted end_ns " #found " gaps { cause process_killed start_ns " #last \
	" end_ns " #found " }"
#define STILL "progress_ns 1900s "
#define BUSY "progress_ns 1999s "
#define RECV(peer) STILL "call { name MPI_Recv peer " #peer " } "
#define BARRIER(communicator) \
	STILL "call { name MPI_Barrier collective 1 communicator " #communicator " } "

ANALYSED_FIXTURE(hangs)

static void rank_add(struct analysed *analysed, int rank, int size, const char *header,
		     const char *process)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	fprintf(stream,
		"header { host n%d sources { source library layer mpi } %s } "
		"processes { pid 7 rank_known 1 rank %d world_size %d %s } "
		"communicators { members { count %d stride 1 } } "
		"communicators { members { count %d stride 2 } }",
		rank, header, rank, size, process, size, (size + 1) / 2);
	for (int peer = 0; peer < size; peer++)
		fprintf(stream, " peers { rank_known 1 rank %d }", peer);
	fclose(stream);
	analysed->dump = analysed->dump ?: dump_new();
	if (scene_add(analysed->dump, text, NULL))
		abort();
	free(text);
}

/* "STATE CAUSE:RANKS ..." */
static const char *diagnosis(struct analysed *analysed)
{
	static const char *const states[] = { "not-observed", "ended",	 "unknown", "quiet",
					      "moving",	      "stalled", "hung" };
	static const char *const causes[] = { "",	 "deadlock", "dead",	"finished",
					      "outside", "cycle",    "in-call", "not-recorded" };
	const struct hangs *hangs = &analyse(analysed, NULL)->hangs;
	char *next = stpcpy(analysed->text, states[hangs->progress]);
	struct arena arena = { 0 };

	vector_for_each(culprits, &hangs->culprits)
		next += sprintf(next, " %s:%s", causes[culprits->cause],
				ranges_format(&culprits->ranks, &arena));
	arena_free(&arena);
	return analysed->text;
}

/* Ranks that run, each as its fields say; or for NULL, unrecorded. */
static const char *world_diagnose(struct analysed *analysed, const char *const *ranks, int size)
{
	struct selection selection = analysed->selection;

	analysed_free(analysed);
	analysed->selection = selection;
	for (int rank = 0; rank < size; rank++)
		if (ranks[rank])
			rank_add(analysed, rank, size, RUNNING, ranks[rank]);
	return diagnosis(analysed);
}

#define EXPECT_WORLD(expected, ...)                                                        \
	do {                                                                               \
		const char *_ranks[] = { __VA_ARGS__ };                                    \
		const char *_text = world_diagnose(&self->it, _ranks, ARRAY_SIZE(_ranks)); \
		EXPECT_STREQ(expected, _text);                                             \
	} while (0)

#define EXPECT_DIAGNOSIS(expected)                        \
	do {                                              \
		const char *_text = diagnosis(&self->it); \
		EXPECT_STREQ(expected, _text);            \
	} while (0)

TEST_F(hangs, a_cycle_is_blamed_and_those_behind_it_are_not)
{
	EXPECT_WORLD("hung deadlock:1-2", RECV(2), RECV(3), RECV(2), BUSY);
	EXPECT_WORLD("hung deadlock:0", RECV(1));
	EXPECT_WORLD("hung deadlock:0,2", BARRIER(1), BARRIER(1), RECV(1));
	EXPECT_WORLD("hung deadlock:0-1", BARRIER(1),
		     STILL "call { name MPI_Bcast collective 1 communicator 1 peer 1 }");
}

TEST_F(hangs, a_collective_waits_for_the_members_that_are_not_in_it)
{
	EXPECT_WORLD("stalled outside:2", BARRIER(1), BARRIER(1), STILL);
	EXPECT_WORLD("stalled outside:2", BARRIER(2), STILL, STILL, BUSY);
	EXPECT_WORLD("stalled not-recorded:1-2", BARRIER(1), NULL, NULL);
	EXPECT_WORLD("stalled outside:1", BARRIER(0), STILL);
	EXPECT_WORLD("hung finished:1", BARRIER(1), "finalized 1");
	EXPECT_WORLD("stalled in-call:0-1", BARRIER(1), BARRIER(1));
	EXPECT_WORLD("stalled in-call:0-1",
		     STILL "call { name MPI_Wait collective 1 communicator 1 }",
		     STILL "call { name MPI_Waitall collective 1 communicator 1 }");
}

TEST_F(hangs, a_busy_job_is_not_hung)
{
	EXPECT_WORLD("moving", BUSY, RECV(1), RECV(2));
	EXPECT_WORLD("moving", BARRIER(1), BARRIER(1), BUSY);
	EXPECT_WORLD("moving", BARRIER(1),
		     BUSY "call { name MPI_Barrier collective 1 communicator 1 }");
	EXPECT_WORLD("moving", RECV(2), BUSY "call { name MPI_Recv peer 1 }");
	EXPECT_WORLD("quiet", STILL, STILL);
	EXPECT_WORLD("quiet", STILL,
		     STILL "call { name MPI_Finalize collective 1 communicator 1 }");
	EXPECT_WORLD("unknown", "call { name MPI_Recv peer 2 }", "call { name MPI_Recv peer 1 }");
	EXPECT_WORLD("unknown", "threads 2 call { name MPI_Recv peer 1 since_ns 1100s }");
}

TEST_F(hangs, a_cycle_that_may_yet_be_broken_is_no_deadlock)
{
	EXPECT_WORLD("stalled cycle:0-1", STILL "call { name MPI_Send peer 2 }", RECV(1));
	EXPECT_WORLD("stalled cycle:0-1", RECV(2) "threads 2", RECV(1));
	EXPECT_WORLD("hung deadlock:0-1", STILL "call { name MPI_Send peer 2 }",
		     STILL "call { name MPI_Send peer 1 }");
	/* The requests for ranks 0 and 1 may be complete. */
	EXPECT_WORLD("stalled outside:2", STILL "call { name MPI_Waitall awaited 2 }",
		     STILL "call { name MPI_Waitall awaited 1 awaited 3 }", STILL);
	EXPECT_WORLD("moving", RECV(2) "other_calls { name MPI_Recv peer 3 }", RECV(1), BUSY);
}

TEST_F(hangs, any_source_waits_for_every_member)
{
#define ANY STILL "call { name MPI_Recv any_source 1 communicator 1 }"
	EXPECT_WORLD("moving", ANY, ANY, BUSY);
	EXPECT_WORLD("hung deadlock:0-2", ANY, ANY, RECV(1));
	EXPECT_WORLD("hung finished:1", ANY, "finalized 1");
	EXPECT_WORLD("stalled in-call:1", RECV(2), STILL "call { name MPI_Waitall }");
}

TEST_F(hangs, the_threshold_decides)
{
	self->it.selection.stalled_ns = 101 * NS_PER_SECOND;
	EXPECT_WORLD("moving", RECV(2), RECV(1));
	self->it.selection.stalled_ns = 1;
	EXPECT_WORLD("hung deadlock:0", "call { name MPI_Recv peer 1 }");
}

TEST_F(hangs, a_rank_that_died_early_is_blamed)
{
	rank_add(&self->it, 0, 2, KILLED(1900s, 2000s), RECV(2));
	rank_add(&self->it, 1, 2, KILLED(1899s, 1900s), RECV(1));
	EXPECT_DIAGNOSIS("hung dead:1");
}

TEST_F(hangs, a_death_of_unknown_time_came_neither_early_nor_late)
{
	rank_add(&self->it, 0, 2, KILLED(1900s, 2000s), RECV(2));
	rank_add(&self->it, 1, 2,
		 "state interrupted end_ns 1100s gaps { cause process_killed start_ns 1100s }", "");
	EXPECT_DIAGNOSIS("stalled outside:1");
}

TEST_F(hangs, a_rank_that_aborts_waits_for_nobody)
{
	rank_add(&self->it, 0, 2, KILLED(1900s, 2000s), RECV(2));
	rank_add(&self->it, 1, 2, KILLED(1900s, 2000s), RECV(1) "other_calls { name MPI_Abort }");
	EXPECT_DIAGNOSIS("hung dead:1");
}

TEST_F(hangs, ranks_killed_together_are_judged_by_their_last_signs_of_life)
{
	const char *ends[] = { KILLED(1900s, 2000s), KILLED(1999s, 2000s),
			       "state interrupted gaps { cause process_killed start_ns 1100s }" };

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		analysed_free(&self->it);
		rank_add(&self->it, 0, 2, ends[i], "call { name MPI_Recv peer 2 }");
		rank_add(&self->it, 1, 2, ends[i], "call { name MPI_Recv peer 1 }");
		EXPECT_DIAGNOSIS(i ? "ended" : "hung deadlock:0-1");
	}
}

TEST_F(hangs, old_records_prove_no_deadlock)
{
	const char *headers[] = { RUNNING " end_ns 1890s", RUNNING " end_ns 1500s",
				  RUNNING " gaps { cause paused start_ns 1200s }" };

	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		analysed_free(&self->it);
		rank_add(&self->it, 0, 2, RUNNING, RECV(2));
		rank_add(&self->it, 1, 2, headers[i],
			 "progress_ns 1100s call { name MPI_Recv peer 1 }");
		EXPECT_DIAGNOSIS(i ? "stalled not-recorded:1" : "moving");
	}
}

TEST_F(hangs, a_daemon_speaks_only_for_the_ranks_that_it_attached_to)
{
	analyse(&self->it,
		"header { state running sources { source attach layer mpi } } "
		"processes { pid 7 rank_known 1 rank 0 " RECV(
			1) " } "
			   "processes { pid 8 rank_known 1 rank 1 } peers { rank_known 1 rank 1 }");
	EXPECT_DIAGNOSIS("stalled not-recorded:1");
}

TEST(a_call_may_not_await_a_missing_peer)
{
	const char *calls[] = { "call { awaited 2 }", "other_calls { peer 2 }" };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct dump *dump = dump_new();
		struct arena arena = { 0 };
		Vernier__Snapshot *snapshot;
		char text[100];

		snprintf(text, sizeof(text), "header { } peers { } processes { %s }", calls[i]);
		ASSERT_EQ(0, scene_add(dump, text, NULL));
		EXPECT_EQ(-EBADMSG, dump_decode(dump, 0, &arena, &snapshot, NULL));
		arena_free(&arena);
		dump_free(dump);
	}
}

/* Sets of ranks as bits. Returns those that are deadlocked, by the definition. */
static unsigned int knots_by_definition(unsigned int awaits[RANKS])
{
	unsigned int knots = 0;

	for (int via = 0; via < RANKS; via++)
		for (int rank = 0; rank < RANKS; rank++)
			awaits[rank] |= awaits[rank] >> via & 1 ? awaits[via] : 0;
	for (int rank = 0; rank < RANKS; rank++) {
		bool all_lead_back = awaits[rank];

		for (int other = 0; other < RANKS; other++)
			all_lead_back &= !(awaits[rank] >> other & 1) || awaits[other] >> rank & 1;
		knots |= (unsigned int)all_lead_back << rank;
	}
	return knots;
}

TEST_F(hangs, deadlocks_are_the_cycles_with_no_way_out)
{
	uint64_t seed = 11;
	int hung = 0;

	for (int round = 0; round < 300; round++) {
		unsigned int awaits[RANKS] = { 0 }, named = 0, expected;
		const struct hangs *hangs;

		analysed_free(&self->it);
		for (int rank = 0; rank < RANKS; rank++) {
			int first = random_below(&seed, RANKS),
			    second = random_below(&seed, 3 * RANKS);
			char fields[100] = BUSY;

			second = second < RANKS ? second : first;
			if (random_below(&seed, 4)) {
				awaits[rank] = 1U << first | 1U << second;
				snprintf(fields, sizeof(fields),
					 STILL "call { name MPI_Waitall awaited %d awaited %d }",
					 first + 1, second + 1);
			}
			rank_add(&self->it, rank, RANKS, RUNNING, fields);
		}
		hangs = &analyse(&self->it, NULL)->hangs;
		vector_for_each(culprits, &hangs->culprits)
			vector_for_each(range, &culprits->ranks)
				named |= (2U << range->last) - (1U << range->first);
		expected = knots_by_definition(awaits);
		ASSERT_EQ(expected, named);
		ASSERT_EQ(expected != 0, hangs->progress == PROGRESS_HUNG);
		hung += expected != 0;
	}
	EXPECT_LT(50, hung);
	EXPECT_GT(250, hung);
}

TEST_HARNESS_MAIN
