/* SPDX-License-Identifier: MIT */
/* The rules of vernier.proto that protobuf itself cannot state. */
#ifndef CORE_SNAPSHOT_CHECK_H
#define CORE_SNAPSHOT_CHECK_H

#include "core/error.h"
#include "core/vernier.pb-c.h"

/* Returns 0, -ENOMEM, or -EBADMSG with the table and row of the first breach. */
int snapshot_check(const Vernier__Snapshot *snapshot, struct error *error);

#endif
