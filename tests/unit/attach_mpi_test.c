// SPDX-License-Identifier: MIT
/* The table of calls, the following of arguments through code, and MPI records in a job. */
#include <kselftest_harness.h>

#include "daemon/attach_mpi_arguments.h"
#include "daemon/attach_mpi_job.h"
#include "unit/support/random.h"
#include "unit/support/stage.h"

static uint16_t call_named(const char *name)
{
	uint16_t call = 0;

	while (mpi_function(call) && strcmp(mpi_function_name(mpi_function(call)), name) != 0)
		call++;
	return call;
}

TEST(each_form_has_its_name_and_its_request)
{
	const struct mpi_call *send = &mpi_function(call_named("MPI_Ssend_init"))->call;
	const struct mpi_function *wide = mpi_function(call_named("MPI_Alltoallw_init_c"));

	EXPECT_EQ(7, send->requests);
	EXPECT_EQ(CALL_PERSISTENT, send->flags);
	EXPECT_STREQ("alltoallw_init_c", wide->series);
	EXPECT_EQ(11, wide->call.requests);
	EXPECT_EQ(CALL_JOINT | CALL_PERSISTENT | CALL_LARGE, wide->call.flags);
	EXPECT_EQ(0, mpi_function(call_named("MPI_Irecv"))->call.flags);
	for (uint16_t call = 0; mpi_function(call); call++) {
		EXPECT_EQ(call, call_named(mpi_function_name(mpi_function(call))));
		EXPECT_GT(MPI_ARGUMENT_LIMIT, mpi_function(call)->call.argument_count);
	}
}

#define SAVE_BX "\x53" /* push %rbx */
#define FIRST_TO_BX "\x89\xfb" /* mov %edi,%ebx */
#define SECOND_TO_STACK "\x48\x83\xec\x10\x48\x89\x74\x24\x08" /* sub $16,%rsp; mov %rsi,8(%rsp) */
#define CALL "\xe8\x00\x10\x00\x00"
#define RETURN "\xc3"
#define PROLOGUE SAVE_BX FIRST_TO_BX SECOND_TO_STACK

/* The places after @head, where @tail follows. */
#define locate(places, head, tail)                                                \
	mpi_arguments_locate((const uint8_t *)(head tail), sizeof(head tail) - 1, \
			     sizeof(head) - 1, places)

TEST(arguments_are_followed_into_registers_and_the_frame)
{
	struct argument_place places[MPI_ARGUMENT_LIMIT];

	locate(places, PROLOGUE CALL, RETURN);
	EXPECT_EQ(PLACE_REGISTER, places[1].kind);
	EXPECT_EQ(X86_BX, places[1].where);
	EXPECT_EQ(4, places[1].bytes);
	EXPECT_EQ(PLACE_STACK, places[2].kind);
	EXPECT_EQ(-16, places[2].where);
	EXPECT_EQ(8, places[2].bytes);
	EXPECT_EQ(PLACE_LOST, places[3].kind);
	EXPECT_EQ(8, places[7].where);
}

TEST(a_place_that_any_path_changes_is_lost)
{
	struct argument_place places[MPI_ARGUMENT_LIMIT];

	/* je over "mov $1,%bh" */
	locate(places, PROLOGUE "\x74\x02\xb7\x01" CALL, RETURN);
	EXPECT_EQ(PLACE_LOST, places[1].kind);
	EXPECT_EQ(PLACE_STACK, places[2].kind);
	/* After the call: inc %ebx, and round again. */
	locate(places, PROLOGUE CALL, "\xff\xc3\x75\xf7" RETURN);
	EXPECT_EQ(PLACE_LOST, places[1].kind);
	/* movups %xmm0,(%rsp), whose upper half is the slot */
	locate(places, PROLOGUE "\x0f\x11\x04\x24" CALL, RETURN);
	EXPECT_EQ(PLACE_REGISTER, places[1].kind);
	EXPECT_EQ(PLACE_LOST, places[2].kind);
	/* lea 8(%rsp),%rdi */
	locate(places, PROLOGUE "\x48\x8d\x7c\x24\x08" CALL, RETURN);
	EXPECT_EQ(PLACE_LOST, places[2].kind);
}

TEST(code_that_is_not_understood_loses_all)
{
	struct argument_place places[MPI_ARGUMENT_LIMIT];

	/* vzeroupper, and a jump through a table */
	locate(places, PROLOGUE CALL, "\xc5\xf8\x77" RETURN);
	EXPECT_EQ(PLACE_LOST, places[1].kind);
	locate(places, PROLOGUE CALL, "\xff\xe0");
	EXPECT_EQ(PLACE_LOST, places[1].kind);
}

TEST(any_bytes_give_places_within_bounds)
{
	static const uint8_t sound[] = PROLOGUE "\x74\x02\xb7\x01" CALL "\xff\xc3\x75\xf7" RETURN;
	struct argument_place places[MPI_ARGUMENT_LIMIT];
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		size_t size = 1 + random_below(&seed, sizeof(sound));
		uint8_t *code = memcpy(malloc(size), sound, size);

		for (uint64_t changes = random_below(&seed, 6); changes; changes--)
			code[random_below(&seed, size)] = (uint8_t)random_next(&seed);
		mpi_arguments_locate(code, size, random_below(&seed, size + 1), places);
		for (int i = 0; i < MPI_ARGUMENT_LIMIT; i++)
			ASSERT_TRUE(places[i].kind != PLACE_REGISTER ||
				    X86_PRESERVED & 1U << places[i].where);
		free(code);
	}
}

#define SERIAL 7

FIXTURE(rank)
{
	struct stage stage;
	struct mpi_counts counts;
};

FIXTURE_SETUP(rank)
{
	const struct vernier_event owner = { .flags = VERNIER_EVENT_HAS_OWNER, .pid = 100 };

	stage_open(&self->stage, "[filter]\nmax_size = 1MiB\n");
	job_mpi_begin(&self->stage.monitor, SERIAL, &owner);
}

FIXTURE_TEARDOWN(rank)
{
	stage_close(&self->stage);
}

static void record_send(FIXTURE_DATA(rank) * self, int kind, const char *name, int32_t peer,
			uint64_t bytes)
{
	const struct mpi_record record = { kind, call_named(name),	   SERIAL, peer,
					   true, stage_time(&self->stage), bytes };

	job_mpi_record(&self->stage.monitor, &record, &self->counts);
}

static struct mpi_report *report_send(FIXTURE_DATA(rank) * self)
{
	struct mpi_report *report = calloc(1, sizeof(*report));

	report->since_ns = report->progress_ns = stage_time(&self->stage);
	report->world_rank = 2;
	report->world_size = 4;
	job_mpi_report(&self->stage.monitor, SERIAL, report);
	return report;
}

TEST_F(rank, what_is_unknown_is_neither_zero_nor_a_rank)
{
	const Vernier__Snapshot *snapshot;

	report_send(self);
	record_send(self, MPI_RECORD_MESSAGE, "MPI_Send", MPI_PEER_UNKNOWN, 8);
	record_send(self, MPI_RECORD_MESSAGE, "MPI_Send", 0, 2 << 20);
	record_send(self, MPI_RECORD_UNKNOWN_SIZE, "MPI_Send", 0, 0);
	record_send(self, MPI_RECORD_UNKNOWN_REQUEST, "MPI_Send", 0, 0);
	job_mpi_losses(&self->stage.monitor, SERIAL, 3);
	job_mpi_losses(&self->stage.monitor, SERIAL, 5);
	snapshot = stage_snapshot(&self->stage, 0);
	ASSERT_EQ(1, snapshot->n_series);
	EXPECT_EQ(0, snapshot->series[0]->peer);
	EXPECT_EQ(8, snapshot_total(snapshot).sum);
	EXPECT_EQ(1, snapshot->header->filtered_messages);
	EXPECT_EQ(3, snapshot->header->n_blind_spots);
	ASSERT_EQ(1, snapshot->header->n_sources);
	EXPECT_EQ(VERNIER__LAYER__LAYER_MPI, snapshot->header->sources[0]->layer);
	EXPECT_EQ(7, snapshot->header->sources[0]->dropped);
	ASSERT_EQ(1, snapshot->header->n_gaps);
	EXPECT_EQ(VERNIER__GAP_CAUSE__GAP_CAUSE_LATE_START, snapshot->header->gaps[0]->cause);
}

TEST_F(rank, peers_past_the_bound_become_other)
{
	const Vernier__Snapshot *snapshot;

	self->stage.monitor.jobs.items[0]->profile.limit = 4;
	for (int peer = 0; peer < 10; peer++)
		record_send(self, MPI_RECORD_MESSAGE, "MPI_Isend", peer, 100);
	snapshot = stage_snapshot(&self->stage, 0);
	EXPECT_EQ(5, snapshot->n_series);
	EXPECT_EQ(6, snapshot->header->overflow_messages);
	EXPECT_EQ(1000, snapshot_total(snapshot).sum);
}

TEST_F(rank, a_call_is_shown_only_while_somebody_looks)
{
	struct mpi_wait wait = { .call = call_named("MPI_Bcast"),
				 .peer = 3,
				 .members = { 1, { { 3, 2, -1 } } } };
	struct mpi_report *report = report_send(self);
	const Vernier__Snapshot *snapshot;
	const Vernier__Process *process;

	ASSERT_EQ(0, vector_push(&report->waits, wait) || vector_push(&report->waits, wait));
	snapshot = stage_snapshot(&self->stage, 0);
	process = snapshot->processes[0];
	EXPECT_EQ(2, process->rank);
	EXPECT_NE(0, process->progress_ns);
	EXPECT_EQ(1, process->n_other_calls);
	EXPECT_STREQ("MPI_Bcast", process->call->name);
	EXPECT_TRUE(process->call->collective);
	EXPECT_EQ(3, snapshot->peers[process->call->peer - 1]->rank);
	EXPECT_EQ(-1, snapshot->communicators[process->call->communicator - 1]->members[0]->stride);

	job_mpi_end(&self->stage.monitor, SERIAL, false);
	record_send(self, MPI_RECORD_MESSAGE, "MPI_Send", 0, 8);
	snapshot = stage_snapshot(&self->stage, 0);
	EXPECT_EQ(1, self->counts.untracked);
	EXPECT_EQ(NULL, snapshot->processes[0]->call);
	EXPECT_EQ(0, snapshot->processes[0]->progress_ns);
	ASSERT_EQ(2, snapshot->header->n_gaps);
	EXPECT_EQ(VERNIER__GAP_CAUSE__GAP_CAUSE_RECORDER_STOPPED, snapshot->header->gaps[1]->cause);
}

TEST_HARNESS_MAIN
