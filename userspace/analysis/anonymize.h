/* SPDX-License-Identifier: MIT */
/* A copy of a dump with only the fields of an allow-list, and no name of its own. */
#ifndef ANALYSIS_ANONYMIZE_H
#define ANALYSIS_ANONYMIZE_H

#include "core/dump.h"

/* Add a copy of each stream of @dump to @anonymous, under a new and random id. */
int anonymize_dump(struct dump *anonymous, const struct dump *dump, struct error *error);

#endif
