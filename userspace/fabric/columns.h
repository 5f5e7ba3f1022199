/* SPDX-License-Identifier: MIT */
/* The values that the cable list and the static routes share. Messages name file and line. */
#ifndef FABRIC_COLUMNS_H
#define FABRIC_COLUMNS_H

#include "core/csv.h"

/* "7", or a name that ends in its one number, as "swp7" does. */
int column_port(const struct csv *csv, size_t column, uint32_t *number, struct error *error);

/* The @length bytes of @text as an address, with the bits of its prefix, of 128, in @bits. */
bool column_address(const char *text, size_t length, uint8_t gid[16], uint32_t *bits);

#endif
