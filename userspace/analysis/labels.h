/* SPDX-License-Identifier: MIT */
/* What users have written on a dump's recordings, with "run --label" or VERNIER_LABELS. */
#ifndef ANALYSIS_LABELS_H
#define ANALYSIS_LABELS_H

#include "core/dump.h"

#define LABELS_MAX 256

/* Each once, by key and then value. It borrows from the dump. */
struct labels {
	const Vernier__Label *items[LABELS_MAX];
	size_t count;
	bool more; /* than there is room for: these are the first */
};

void labels_gather(struct labels *labels, const struct dump *dump);

#endif
