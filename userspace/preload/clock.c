// SPDX-License-Identifier: MIT
#include "preload/clock.h"

#include <string.h>

#include "core/attribute.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"
#define READINGS 5

uint64_t clock_cycle_fraction;

struct moment {
	uint64_t cycles;
	uint64_t ns;
};

uint64_t clock_monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* The kernel withdraws the counter from this list once it sees it drift, jump or stop. */
static bool cycles_stable(void)
{
	char sources[256];

	return CLOCK_HAS_CYCLES && !attribute_read(sources, sizeof(sources), CLOCK_SOURCES) &&
	       strstr(sources, "tsc ");
}

/* The tightest of a few readings, since any one of them may be interrupted. */
static struct moment moment_read(void)
{
	struct moment best = { 0 };
	uint64_t best_width = UINT64_MAX;

	for (int i = 0; i < READINGS; i++) {
		uint64_t before = clock_cycles(), ns = clock_ns(CLOCK_MONOTONIC_RAW);
		uint64_t width = clock_cycles() - before;

		if (width < best_width) {
			best_width = width;
			best = (struct moment){ before + width / 2, ns };
		}
	}
	return best;
}

void clock_calibrate(void)
{
	struct moment first, last;

	if (!cycles_stable())
		return;
	first = moment_read();
	do {
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
		last = moment_read();
	} while (last.ns - first.ns < NS_PER_MS);
	if (last.cycles > first.cycles && last.cycles - first.cycles > last.ns - first.ns)
		clock_cycle_fraction = ((unsigned __int128)(last.ns - first.ns) << 64) /
				       (last.cycles - first.cycles);
}
