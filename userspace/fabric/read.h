/* SPDX-License-Identifier: MIT */
/*
 * Reading the files that sites have; Documentation/fabric-files.md lists them. A format is
 * recognised by content. A @path is a file, "-", or a directory, whose files of a fitting
 * format are all read. After a failure the fabric can only be freed.
 */
#ifndef FABRIC_READ_H
#define FABRIC_READ_H

#include "core/lines.h"
#include "fabric/fabric.h"

/* Nodes and cables, into an empty @fabric. */
int fabric_read_topology(struct fabric *fabric, const char *path, struct error *error);

/* Forwarding tables, multicast tables, service levels and lanes. */
int fabric_read_routes(struct fabric *fabric, const char *path, struct error *error);

/* A node name map. */
int fabric_read_names(struct fabric *fabric, const char *path, struct error *error);

/* The same three, from one file that is open. */
int fabric_parse_topology(struct fabric *fabric, struct lines *lines, struct error *error);
int fabric_parse_routes(struct fabric *fabric, struct lines *lines, struct error *error);
int fabric_parse_names(struct fabric *fabric, struct lines *lines, struct error *error);

#endif
