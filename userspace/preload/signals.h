/* SPDX-License-Identifier: MIT */
/* Keeping out of the way of the program's signals. All of this may be called in a handler. */
#ifndef PRELOAD_SIGNALS_H
#define PRELOAD_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

struct signals_held {
	sigset_t ours;
	sigset_t before;
};

/* Between these two, a write by this thread fails without raising SIGPIPE or SIGXFSZ. */
void signals_hold(struct signals_held *held);
void signals_release(const struct signals_held *held);

/*
 * Whether this thread is in a signal handler, and so may hold the lock of the allocator or of
 * the dynamic linker. One that runs with no signal blocked is not noticed.
 */
bool signals_in_handler(void);

#endif
