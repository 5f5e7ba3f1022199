/* SPDX-License-Identifier: MIT */
/* Running a command as though nothing stood between it and whoever started the caller. */
#ifndef CTL_RUN_CHILD_H
#define CTL_RUN_CHILD_H

#include <stdbool.h>

#include "core/error.h"

struct child {
	int wait_status;
	bool started; /* if not, the status is a shell's: 127 or 126 */
};

/* From here on no signal ends the caller: one that comes early is kept for the command. */
void child_hold_signals(void);

typedef void child_tick(void *context);

/*
 * Run @argv to its end, with the signal mask and dispositions from before child_hold_signals().
 * Signals that a process sends are passed on; those of the terminal reach it by themselves.
 * Afterwards the keyboard can interrupt the caller again. Sets @error unless it started.
 * @tick, unless NULL, is called about once a second meanwhile.
 */
struct child child_run(char *const *argv, child_tick *tick, void *context, struct error *error);

/* End with the child's exit status, or by its signal. */
_Noreturn void child_exit_alike(const struct child *child);

#endif
