/* SPDX-License-Identifier: MIT */
/*
 * The one way out for management packets, whichever library made them. It keeps them
 * to a rate, and lets nothing but a Get through, so the fabric cannot be changed.
 */
#ifndef DISCOVER_GATE_H
#define DISCOVER_GATE_H

#include <stdint.h>

void gate_set_rate(uint64_t per_second);

/* How many have been sent. */
uint64_t gate_count(void);

#endif
