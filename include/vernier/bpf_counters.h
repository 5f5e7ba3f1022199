/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/* What every BPF object counts on each CPU, and the daemon sums. */
#ifndef VERNIER_BPF_COUNTERS_H
#define VERNIER_BPF_COUNTERS_H

#include <linux/types.h>

struct ring_counters {
	__u64 messages_made;
	__u64 messages_dropped; /* the ring was full */
	__u64 events_made;
	__u64 events_dropped;
};

#endif
