/* SPDX-License-Identifier: MIT */
/* Root touches what a user's file names with that user's rights alone. */
#ifndef CTL_COLLECT_RIGHTS_H
#define CTL_COLLECT_RIGHTS_H

#include <sys/types.h>

#include "core/error.h"

/* Act as @uid, with its groups, until rights_resume(). Does nothing unless the caller is root. */
int rights_assume(uid_t uid, struct error *error);
void rights_resume(void);

#endif
