/* SPDX-License-Identifier: MIT */
/* The environment that makes a command, and the ranks that it starts anywhere, load the library. */
#ifndef CTL_RUN_ENVIRONMENT_H
#define CTL_RUN_ENVIRONMENT_H

#include "core/error.h"

/* All of these change the caller's own environment. */
int environment_set(const char *name, const char *value, struct error *error);

/* Find the library that belongs to this program, and put it before what is preloaded already. */
int environment_preload(struct error *error);
int environment_unload(struct error *error);

/* Add @count labels, each KEY=VALUE, to those that are set. */
int environment_add_labels(const char *const *labels, size_t count, struct error *error);

/* Ask the launchers that would not do so to give those variables to ranks on other hosts. */
int environment_forward(struct error *error);

#endif
