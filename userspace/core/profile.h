/* SPDX-License-Identifier: MIT */
/*
 * What a recorder accumulates: series of histograms, and the peers that they name.
 * Its memory is bounded: past the bound new peers fold into "other", and totals
 * stay exact. Processes and ports are references into the recorder's own tables.
 */
#ifndef CORE_PROFILE_H
#define CORE_PROFILE_H

#include "core/config.h"
#include "core/map.h"

struct peer_key {
	uint8_t gid[16];
	uint32_t lid;
	uint32_t qp_number;
};

struct series_key {
	uint32_t process;
	uint32_t port;
	uint32_t peer;
	uint8_t layer;
	uint8_t op;
	uint8_t direction;
	uint8_t padding;
};

struct series_timing {
	struct histogram durations;
	struct histogram gaps;
	uint64_t last_ns;
};

struct series {
	struct series_key key;
	struct histogram sizes;
	struct series_timing *timing;
};

/* Settings are copied from the configuration, so that a reload cannot change a stream midway. */
struct profile {
	struct buckets size_buckets;
	struct buckets time_buckets;
	unsigned int dimensions;
	bool timing;
	size_t limit;

	struct map series;
	struct map peers;
	uint32_t other_peer; /* a reference, once the bound was met */
	uint64_t overflow_messages;
};

void profile_init(struct profile *profile, const struct config *config);
void profile_free(struct profile *profile);

/* A reference to @peer, or to "other". 0 for a key that is all zero. */
uint32_t profile_peer(struct profile *profile, const struct peer_key *peer);

/* The same past the bound too, for a caller that bounds its own use, as faults do. */
uint32_t profile_exact_peer(struct profile *profile, const struct peer_key *peer);

/* Record one message. @duration_ns is 0 where not measured. Returns false when out of memory. */
bool profile_add(struct profile *profile, struct series_key key, uint64_t bytes, uint64_t time_ns,
		 uint64_t duration_ns);

/* Move the messages of @sizes in, and leave it empty. Returns how many found no memory. */
uint64_t profile_absorb(struct profile *profile, struct series_key key, struct histogram *sizes);

/* Fill the peers and series of @snapshot and their part of its header. Check @arena afterwards. */
void profile_encode(const struct profile *profile, Vernier__Snapshot *snapshot,
		    struct arena *arena);

/* The header's part alone. */
void profile_encode_settings(const struct profile *profile, Vernier__Header *header,
			     struct arena *arena);

#endif
