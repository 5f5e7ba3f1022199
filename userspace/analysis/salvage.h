/* SPDX-License-Identifier: MIT */
/*
 * Keeping a salvaged dump known as one. Damage can take whole streams and leave the
 * rest intact, so a file written from what remains would pass for complete.
 */
#ifndef ANALYSIS_SALVAGE_H
#define ANALYSIS_SALVAGE_H

#include "core/dump.h"

/* If reading @dump passed over damage, give each job an empty stream that says so. */
int salvage_mark(struct dump *dump, struct error *error);

bool salvage_is_mark(const Vernier__Header *header);

#endif
