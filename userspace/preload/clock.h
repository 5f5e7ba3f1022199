/* SPDX-License-Identifier: MIT */
/* The process's clock: the cycle counter where it is stable, and else CLOCK_MONOTONIC. */
#ifndef PRELOAD_CLOCK_H
#define PRELOAD_CLOCK_H

#include <stdbool.h>

#include "core/util.h"

/* Nanoseconds for each cycle, times 2^64; 0 where the counter is not used. */
extern uint64_t clock_cycle_fraction __attribute__((visibility("hidden")));

/* Takes a millisecond. */
void clock_calibrate(void);

uint64_t clock_monotonic_ns(void);

#ifdef __x86_64__
#define CLOCK_HAS_CYCLES true
#define clock_cycles() __builtin_ia32_rdtsc()
#else
/* The vDSO reads the same counters there, and they tick more slowly than 1 GHz. */
#define CLOCK_HAS_CYCLES false
#define clock_cycles() UINT64_C(0)
#endif

/* clock_now_ns() for a caller who knows that the counter is used. */
static inline uint64_t clock_cycles_ns(void)
{
	return (uint64_t)((unsigned __int128)clock_cycles() * clock_cycle_fraction >> 64);
}

/* Nanoseconds since some moment long ago, so never 0. */
static inline uint64_t clock_now_ns(void)
{
	if (!CLOCK_HAS_CYCLES || unlikely(!clock_cycle_fraction))
		return clock_monotonic_ns();
	return clock_cycles_ns();
}

#endif
