// SPDX-License-Identifier: MIT
#include "daemon/tracer.h"

#include <stdlib.h>

#include "core/map.h"
#include "core/thread.h"

#define MAX_FLOWS 4096
#define WAIT_MS 200
#define REFRESH_NS (60 * NS_PER_SECOND)
#define RETRY_NS (5 * NS_PER_SECOND)
#define FORGET_NS (60 * NS_PER_SECOND)

struct traced_flow {
	struct trace_flow key;
	struct trace trace;
	uint32_t switches;
	uint32_t failures; /* in a row */
	uint64_t asked_ns;
	uint64_t traced_ns;
	uint64_t due_ns;
};

struct tracer {
	pthread_t thread;
	uint64_t datagram_ns;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct map flows;
	bool closing;
};

/* Forgets those that nobody asks about. New flows of a known length go first: they take no wait. */
static struct traced_flow *tracer_soonest(struct tracer *tracer, uint64_t now_ns)
{
	struct traced_flow *flow = map_next(&tracer->flows, NULL), *soonest = NULL;

	while (flow)
		flow = now_ns > flow->asked_ns + FORGET_NS ? map_remove_next(&tracer->flows, flow) :
							     map_next(&tracer->flows, flow);
	map_for_each(struct traced_flow, other, &tracer->flows)
		if (!soonest || other->due_ns < soonest->due_ns)
			soonest = other;
	return soonest;
}

static void flow_update(struct traced_flow *flow, const struct trace *trace, uint64_t now_ns)
{
	bool cut_short =
		trace->hop_count < flow->trace.hop_count &&
		!memcmp(trace->hops, flow->trace.hops, (size_t)trace->hop_count * GID_SIZE);

	if (!cut_short)
		flow->trace = *trace;
	flow->failures = cut_short || trace->hop_count < flow->switches ? flow->failures + 1 : 0;
	flow->traced_ns = now_ns;
	flow->due_ns = now_ns + REFRESH_NS;
	if (flow->failures && flow->failures < 6)
		flow->due_ns = now_ns + (NS_PER_SECOND << flow->failures) / 2;
}

/* Called with the lock held, which it drops meanwhile. Returns the datagrams to pay for. */
static uint32_t tracer_trace(struct tracer *tracer, struct traced_flow wanted)
{
	struct traced_flow *flow;
	struct trace trace;

	pthread_mutex_unlock(&tracer->lock);
	/* A port that is taken, or an address that has gone, leaves the flow untraced. */
	trace_run(&wanted.key, wanted.switches, WAIT_MS, &trace);
	pthread_mutex_lock(&tracer->lock);
	flow = map_find(&tracer->flows, &wanted.key);
	if (flow)
		flow_update(flow, &trace, clock_ns(CLOCK_MONOTONIC));
	return trace.datagrams ?: 1;
}

static void *tracer_run(void *context)
{
	struct tracer *tracer = context;
	uint64_t paid_ns = 0;

	pthread_mutex_lock(&tracer->lock);
	while (!tracer->closing) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		const struct traced_flow *flow = tracer_soonest(tracer, now_ns);
		uint64_t due_ns = flow ? max_u64(flow->due_ns, paid_ns) : now_ns + REFRESH_NS;
		const struct timespec due = { (time_t)(due_ns / NS_PER_SECOND),
					      (long)(due_ns % NS_PER_SECOND) };

		if (flow && due_ns <= now_ns)
			paid_ns = now_ns + tracer_trace(tracer, *flow) * tracer->datagram_ns;
		else
			pthread_cond_clockwait(&tracer->changed, &tracer->lock, CLOCK_MONOTONIC,
					       &due);
	}
	pthread_mutex_unlock(&tracer->lock);
	return NULL;
}

struct tracer *tracer_open(unsigned int rate)
{
	struct tracer *tracer = malloc(sizeof(*tracer));

	if (!tracer)
		return NULL;
	*tracer = (struct tracer){ .datagram_ns = NS_PER_SECOND / rate,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER,
				   .flows = MAP_OF(struct traced_flow) };
	if (!thread_start(&tracer->thread, tracer_run, tracer))
		return tracer;
	free(tracer);
	return NULL;
}

void tracer_close(struct tracer *tracer)
{
	pthread_mutex_lock(&tracer->lock);
	tracer->closing = true;
	pthread_cond_signal(&tracer->changed);
	pthread_mutex_unlock(&tracer->lock);
	pthread_join(tracer->thread, NULL);
	map_free(&tracer->flows);
	free(tracer);
}

struct trace tracer_look_up(struct tracer *tracer, const struct trace_wish *wish)
{
	struct trace trace = { 0 };
	struct traced_flow *flow;
	bool added = false;

	pthread_mutex_lock(&tracer->lock);
	flow = tracer->flows.count < MAX_FLOWS ? map_insert(&tracer->flows, &wish->flow, &added) :
						 map_find(&tracer->flows, &wish->flow);
	if (flow) {
		flow->asked_ns = clock_ns(CLOCK_MONOTONIC);
		flow->switches = wish->switches;
		if (added)
			flow->due_ns = !wish->switches;
		else if (wish->urgent)
			flow->due_ns = min_u64(flow->due_ns, flow->traced_ns + RETRY_NS);
		if (added || wish->urgent)
			pthread_cond_signal(&tracer->changed);
		trace = flow->trace;
	}
	pthread_mutex_unlock(&tracer->lock);
	return trace;
}

void tracer_count(struct tracer *tracer, uint64_t *flows, uint64_t *traced)
{
	pthread_mutex_lock(&tracer->lock);
	*flows = tracer->flows.count;
	*traced = 0;
	map_for_each(const struct traced_flow, flow, &tracer->flows)
		*traced += flow->trace.hop_count && flow->trace.hop_count >= flow->switches;
	pthread_mutex_unlock(&tracer->lock);
}
