/* SPDX-License-Identifier: MIT */
/* A roll call: which ranks of a run have no dump yet, and where they are. */
#ifndef CTL_RUN_ROLL_H
#define CTL_RUN_ROLL_H

#include "ctl/printer.h"
#include "ctl/run_parts.h"

struct roll {
	size_t running; /* they are in the dump, as far as they have got */
	size_t awaited; /* they began to record, and are not in it */
	walk_names hosts; /* of those, each once */
	size_t unheard; /* they never reached the directory */
};

/* Free @roll even after a failure. */
int roll_call(struct roll *roll, const struct dump *dump, const struct parts_listing *listing,
	      struct error *error);
void roll_free(struct roll *roll);

/* Text alone: why ranks are missing, and what to do about it. */
void roll_print(const struct roll *roll, const struct parts *parts, struct printer *printer);

#endif
