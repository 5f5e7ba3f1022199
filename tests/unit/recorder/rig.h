/* SPDX-License-Identifier: MIT */
/* A recorded process with given settings, and its segment read back. One for each test process. */
#ifndef TESTS_UNIT_RECORDER_RIG_H
#define TESTS_UNIT_RECORDER_RIG_H

#include "preload/pattern.h"
#include "preload/recorder.h"
#include "segment/snapshot.h"

#define RIG_RANK 10
#define RIG_ALL UINT32_MAX

/* Start recording as rank RIG_RANK, under the configuration @text. */
struct recorder *rig_start(const char *text);

/* The segment as it is now. It stays valid until the next call. */
const Vernier__Snapshot *rig_read(void);

struct message rig_message(Vernier__Op op, uint32_t peer, uint64_t bytes);

/* As a front end does it: inline where the mode allows. */
void rig_send(uint32_t peer, uint64_t bytes);

void rig_begin(const char *name);

struct bucket rig_total(const Vernier__Histogram *histogram);

/* Over the series of @op to @rank, or RIG_ALL, in the pattern @name, or with NULL in any or none. */
struct bucket rig_sizes(const Vernier__Snapshot *snapshot, Vernier__Op op, uint32_t rank,
			const char *name);

const Vernier__PatternProfile *rig_profile(const Vernier__Snapshot *snapshot, const char *name);

#define EXPECT_TOTAL(wanted_count, wanted_sum, total)  \
	do {                                           \
		struct bucket _total = total;          \
		EXPECT_EQ(wanted_count, _total.count); \
		EXPECT_EQ(wanted_sum, _total.sum);     \
	} while (0)

#endif
