// SPDX-License-Identifier: MIT
/* OpenSHMEM's start and end, and the other calls that change what the front end knows. */
#include <errno.h>
#include <unistd.h>

#include "preload/lookup.h"
#include "preload/shmem_front.h"

#define LAYER VERNIER__LAYER__LAYER_SHMEM
#define EXIT_SYMBOL_MISSING 127 /* as the dynamic linker's */

/* See WORDS() in shmem_table.h. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
typedef uintptr_t words_function(PARAMETERS);
#define PASS_ON(next) words_pass_on(next, (const uintptr_t[]){ a, b, c, d, e, f })

#define SHMEM_ROW(result, name, ...) EXPORT words_function name;
SHMEM_LIFE_TABLE
#undef SHMEM_ROW

/* One string, where pointers would be relocated in every process that has the library loaded. */
#define SHMEM_ROW(result, name, ...) #name "\0"
static const char names[] = "\0" SHMEM_TABLE SHMEM_LIFE_TABLE;
#undef SHMEM_ROW

static bool start_seen;
static bool ends_at_exit;

void *shmem_next_find(enum shmem_call call)
{
	const char *name = names;
	void *next;

	for (enum shmem_call before = SHMEM_NO_CALL; before < call; before++)
		name += strlen(name) + 1;
	next = lookup_next(name);
	if (next)
		return next;
	process_warn("the program called %s, which none of its libraries defines", name);
	_exit(EXIT_SYMBOL_MISSING);
}

static void calls_announce(void)
{
	const char **list = calloc(SHMEM_CALL_COUNT, sizeof(*list));
	const char *name = names;

	for (size_t i = 0; list && i < SHMEM_CALL_COUNT; i++, name += strlen(name) + 1)
		list[i] = name;
	process_watch_layer(LAYER, list, list ? SHMEM_CALL_COUNT : 0);
	free(list);
}

static bool library_is_openshmem(void)
{
	return lookup_next("shmem_my_pe") && lookup_next("shmem_n_pes") &&
	       lookup_next("shmem_barrier_all");
}

static void blind_spot_add(Vernier__BlindSpotKind kind, const char *detail)
{
	process_warn("%s; its OpenSHMEM calls are not counted", detail);
	process_add_blind_spot(LAYER, kind, detail);
}

/* To start now would mean asking a library that may be half started itself, which aborts. */
void shmem_note_bypass(void)
{
	if (__atomic_load_n(&start_seen, __ATOMIC_RELAXED) ||
	    __atomic_exchange_n(&start_seen, true, __ATOMIC_RELAXED))
		return;
	if (library_is_openshmem() && process_start())
		blind_spot_add(VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_BYPASSED,
			       "the program started OpenSHMEM past Vernier's shmem_init");
}

/* Runs just before the library's own handler, whose barriers are not the program's. */
static void exit_note(int status, void *unused)
{
	if (ends_at_exit && !status && !shmem_in_call())
		process_set_finalized();
	shmem_ignore_calls();
}

static void recording_start(void)
{
	int (*rank_get)(void) = lookup_next("shmem_my_pe");
	int (*size_get)(void) = lookup_next("shmem_n_pes");
	int rank = rank_get(), size = size_get();

	if (rank < 0 || rank >= size || (uint32_t)size > SEGMENT_MAX_RANKS) {
		blind_spot_add(VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_LIMIT,
			       "the job does not have 1 to 1048576 PEs");
		return;
	}
	calls_announce();
	process_set_rank(rank, size);
	shmem_world_start(rank, size);
	/* Open MPI finalizes at exit however it was started. */
	if (ends_at_exit || lookup_next("oshmem_shmem_init"))
		on_exit(exit_note, NULL);
}

static uintptr_t words_pass_on(words_function *next, const uintptr_t words[6])
{
	uintptr_t result = next(words[0], words[1], words[2], words[3], words[4], words[5]);

	shmem_call_end();
	return result;
}

static uintptr_t library_start(enum shmem_call call, PARAMETERS)
{
	bool first = !shmem_in_call() && !shmem_world.all.size;
	uintptr_t result;
	int saved_errno;

	__atomic_store_n(&start_seen, true, __ATOMIC_RELAXED);
	result = PASS_ON(shmem_silent_begin(call));
	saved_errno = errno;
	if (first && (call != CALL_shmem_init_thread || !(int)result) && library_is_openshmem() &&
	    process_start()) {
		ends_at_exit = call == CALL_start_pes;
		recording_start();
	}
	errno = saved_errno;
	return result;
}

uintptr_t shmem_init(PARAMETERS)
{
	return library_start(CALL_shmem_init, a, b, c, d, e, f);
}

uintptr_t shmem_init_thread(PARAMETERS)
{
	return library_start(CALL_shmem_init_thread, a, b, c, d, e, f);
}

uintptr_t start_pes(PARAMETERS)
{
	return library_start(CALL_start_pes, a, b, c, d, e, f);
}

uintptr_t shmem_finalize(PARAMETERS)
{
	bool by_program = !shmem_in_call() && shmem_world.all.size;
	uintptr_t result = PASS_ON(shmem_wait_begin(CALL_shmem_finalize, true));

	if (by_program)
		process_set_finalized();
	return result;
}

/* Level 2 also resumes, and higher ones mean whatever a tool likes. */
uintptr_t shmem_pcontrol(PARAMETERS)
{
	if (shmem_world.all.size && (unsigned int)a <= 2)
		process_pause(!(int)a);
	return PASS_ON(shmem_silent_begin(CALL_shmem_pcontrol));
}

uintptr_t shmem_team_create_ctx(PARAMETERS)
{
	uintptr_t result = PASS_ON(shmem_wait_begin(CALL_shmem_team_create_ctx, false));

	if (!(int)result && !shmem_in_call())
		__atomic_store_n(&shmem_world.has_team_contexts, true, __ATOMIC_RELAXED);
	return result;
}

uintptr_t shmem_team_destroy(PARAMETERS)
{
	shmem_groups_expire();
	return PASS_ON(shmem_wait_begin(CALL_shmem_team_destroy, false));
}

uintptr_t shmem_ctx_destroy(PARAMETERS)
{
	if (__atomic_load_n(&shmem_world.has_team_contexts, __ATOMIC_RELAXED))
		shmem_groups_expire();
	return PASS_ON(shmem_wait_begin(CALL_shmem_ctx_destroy, false));
}
