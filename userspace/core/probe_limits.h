/* SPDX-License-Identifier: MIT */
/* What a daemon that probes and whoever reads its evidence must agree on. */
#ifndef CORE_PROBE_LIMITS_H
#define CORE_PROBE_LIMITS_H

#include "core/util.h"

#define GID_SIZE 16

#define PROBE_MAX_LANES 4 /* of a port */
#define PROBE_MAX_PATHS 1024 /* of a daemon */
#define TRACE_MAX_HOPS 8

/* What is older is no evidence. */
#define EVIDENCE_WINDOW_NS (30 * NS_PER_SECOND)
/* A probe that is not answered by then is lost. */
#define PROBE_TIMEOUT_NS (500 * NS_PER_MS)
/* A daemon that could not look at its probes for this long reports a lapse. */
#define PROBE_LAPSE_NS (250 * NS_PER_MS)

#endif
