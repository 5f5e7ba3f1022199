// SPDX-License-Identifier: MIT
/* A recorder outlives its thread and passes to the next, so short-lived threads cost no memory. */
#include <stdlib.h>

#include "preload/lock.h"
#include "preload/process_private.h"
#include "preload/recorder_private.h"

static struct segment_thread idle_thread;
static struct recorder idle = { .mode.idle = 1, .thread = &idle_thread };

__thread struct recorder *recorder_self = &idle;

static struct {
	struct lock lock;
	struct recorder_state *first;
	uint64_t count;
	bool paused;
	bool exhausted; /* so that a thread without a recorder does not lock for each message */
	bool key_made;
	pthread_key_t key;
	const struct recorder_listener *listener;
} recorders = { .lock = LOCK_INITIALIZER };

static void listener_tell(void)
{
	const struct recorder_listener *listener =
		__atomic_load_n(&recorders.listener, __ATOMIC_ACQUIRE);

	if (listener)
		listener->thread_changed();
}

void recorder_listen(const struct recorder_listener *listener)
{
	lock_take(&recorders.lock);
	__atomic_store_n(&recorders.listener, listener, __ATOMIC_RELEASE);
	listener->pause_changed(recorders.paused);
	lock_release(&recorders.lock);
}

void recorder_forget(void)
{
	recorder_self = &idle;
	listener_tell();
}

void recorder_set_pattern(struct recorder *recorder, struct pattern *pattern)
{
	recorder->pattern = pattern;
	__atomic_store_n(&recorder->mode.in_pattern, pattern != NULL, __ATOMIC_RELAXED);
	__atomic_store_n(&recorder->mode.timed,
			 pattern ? pattern->timing : process_config()->timing, __ATOMIC_RELAXED);
	listener_tell();
}

static void recorder_release(void *argument)
{
	struct recorder_state *state = argument;

	if (!process_recording())
		return;
	while (state->depth)
		pattern_end();
	recorder_pace(&state->recorder);
	state->recorder.thread->call.id = 0;
	recorder_forget();
	lock_take(&recorders.lock);
	state->taken = false;
	__atomic_store_n(&recorders.exhausted, false, __ATOMIC_RELAXED);
	lock_release(&recorders.lock);
}

static struct recorder_state *recorder_new(void)
{
	struct recorder_state *state = calloc(1, sizeof(*state));
	struct recorder *recorder;

	if (!state)
		return NULL;
	if (flows_init(state))
		state->thread_reference =
			area_append(&state->area, SEGMENT_THREAD, &(struct segment_record){ 0 },
				    sizeof(struct segment_record), sizeof(struct segment_thread));
	if (!state->thread_reference) {
		free(state->lost);
		free(state);
		return NULL;
	}
	recorder = &state->recorder;
	recorder->base = (char *)process_segment;
	recorder->thread = process_record(state->thread_reference);
	recorder->mode.filtered = process_config()->message_filters.count > 0;
	recorder->mode.idle = recorders.paused;
	recorder_set_pattern(recorder, NULL);
	state->last_instance = ++recorders.count << INSTANCE_ID_BITS;
	pace_init(state);
	phases_init(state);
	instances_init(state);
	state->next = recorders.first;
	recorders.first = state;
	return state;
}

static struct recorder_state *recorder_take(void)
{
	struct recorder_state *state = recorders.first;

	while (state && state->taken)
		state = state->next;
	state = state ?: recorder_new();
	if (!state) {
		__atomic_store_n(&recorders.exhausted, true, __ATOMIC_RELAXED);
		return NULL;
	}
	state->taken = true;
	recorders.key_made = recorders.key_made ||
			     !pthread_key_create(&recorders.key, recorder_release);
	if (recorders.key_made)
		pthread_setspecific(recorders.key, state);
	return state;
}

struct recorder *recorder_ready(void)
{
	struct recorder_state *state;

	if (likely(recorder_self != &idle))
		return recorder_self;
	if (!process_start() || __atomic_load_n(&recorders.exhausted, __ATOMIC_RELAXED))
		return NULL;
	lock_take(&recorders.lock);
	state = recorder_take();
	lock_release(&recorders.lock);
	if (!state)
		return NULL;
	recorder_self = &state->recorder;
	return recorder_self;
}

void *recorder_front(struct recorder *recorder, Vernier__Layer layer, size_t bytes)
{
	if (likely(recorder->fronts[layer]))
		return recorder->fronts[layer];
	lock_take(&recorders.lock);
	recorder->fronts[layer] = calloc(1, bytes);
	lock_release(&recorders.lock);
	return recorder->fronts[layer];
}

void recorder_visit_fronts(Vernier__Layer layer, void (*visit)(void *front, void *context),
			   void *context)
{
	if (!process_recording())
		return;
	lock_take(&recorders.lock);
	for (struct recorder_state *state = recorders.first; state; state = state->next)
		if (state->recorder.fronts[layer])
			visit(state->recorder.fronts[layer], context);
	lock_release(&recorders.lock);
}

void recorder_pause_all(bool paused)
{
	lock_take(&recorders.lock);
	recorders.paused = paused;
	for (struct recorder_state *state = recorders.first; state; state = state->next)
		__atomic_store_n(&state->recorder.mode.idle, paused, __ATOMIC_RELAXED);
	if (recorders.listener)
		recorders.listener->pause_changed(paused);
	lock_release(&recorders.lock);
}
