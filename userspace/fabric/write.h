/* SPDX-License-Identifier: MIT */
/* Writing a fabric as other tools read it. The caller checks the stream for errors. */
#ifndef FABRIC_WRITE_H
#define FABRIC_WRITE_H

#include <stdio.h>

#include "fabric/fabric.h"

/* As ibnetdiscover does, for ibsim. Fails for one-way links. */
int fabric_write_topology(const struct fabric *fabric, FILE *stream, struct error *error);

/* As opensm-lfts.dump, for "opensm -R file". A table that was cut short stays so. Fails for none. */
int fabric_write_tables(const struct fabric *fabric, FILE *stream, struct error *error);

#endif
