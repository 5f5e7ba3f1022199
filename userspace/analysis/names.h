/* SPDX-License-Identifier: MIT */
/* Strings by number, so that they outlive their snapshot and can be part of a key. */
#ifndef ANALYSIS_NAMES_H
#define ANALYSIS_NAMES_H

#include "core/arena.h"
#include "core/map.h"
#include "core/vector.h"

/* 0 is the empty string. */
typedef uint32_t name_id;

/* All zero is empty. */
struct names {
	struct map ids;
	VECTOR(const char *) texts;
	struct arena arena;
	bool failed; /* out of memory: some name was given 0 */
};

name_id names_add(struct names *names, const char *text);
name_id names_find(const struct names *names, const char *text); /* 0 where it was never added */
const char *names_text(const struct names *names, name_id id);

/* Order as people count: "node9" before "node10". */
int names_compare(const struct names *names, name_id a, name_id b);

void names_free(struct names *names);

#endif
