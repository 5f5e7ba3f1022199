// SPDX-License-Identifier: MIT
/* Which function each slot holds. */
#include "preload/lock.h"
#include "preload/mpi_fast.h"

#define GENERAL_SLOT(name, ...) [INDEX_##name] = (mpi_function *)mpi_general_##name,
mpi_function *mpi_slots[MPI_CALL_COUNT] = { MPI_TABLE(MPI_NOTHING, GENERAL_SLOT) };
mpi_function *mpi_profiling_slots[MPI_CALL_COUNT];
bool mpi_tracking;

static struct {
	struct lock lock;
	bool recording;
	bool timed;
	bool passing;
	bool withdrawn;
	bool paused;
	bool tracking;
} slots = { .lock = LOCK_INITIALIZER };

/* NULL where only the handler will do. */
static mpi_function *slot_choose(const struct mpi_fast_row *row)
{
	mpi_function *next = mpi_library.next[false][row->index];
	bool timed = slots.timed || (slots.tracking && row->handler == mpi_complete);

	if (slots.withdrawn || !next)
		return NULL;
	if (slots.passing)
		return next;
	if (!slots.recording || slots.paused || next != mpi_library.next[true][row->index])
		return NULL;
	if (timed && CLOCK_HAS_CYCLES && !clock_cycle_fraction)
		return NULL;
	return row->wrappers[mpi_library.abi->mpich][timed];
}

static void slots_refill(bool *reason, bool holds)
{
	lock_take(&slots.lock);
	*reason = holds;
	for (const struct mpi_fast_row *row = mpi_fast_rows; row->handler; row++) {
		mpi_function *chosen = slot_choose(row);

		__atomic_store_n(&mpi_slots[row->index], chosen ?: row->general, __ATOMIC_RELEASE);
		__atomic_store_n(&mpi_profiling_slots[row->index], slots.passing ? NULL : chosen,
				 __ATOMIC_RELEASE);
	}
	__atomic_store_n(&mpi_tracking, slots.tracking || slots.timed, __ATOMIC_RELEASE);
	lock_release(&slots.lock);
}

void mpi_fast_install(void)
{
	slots.timed = process_config()->timing;
	slots_refill(&slots.recording, true);
}

void mpi_fast_pass(void)
{
	slots_refill(&slots.passing, true);
}

void mpi_fast_withdraw(void)
{
	slots_refill(&slots.withdrawn, true);
}

void mpi_fast_pause(bool paused)
{
	slots_refill(&slots.paused, paused);
}

void mpi_fast_start_tracking(void)
{
	slots_refill(&slots.tracking, true);
}
