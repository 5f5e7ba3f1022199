/* SPDX-License-Identifier: MIT */
/*
 * A channel is what one thread's MPI messages to one rank, or from it, add to under one pattern
 * or outside all. recorder_message() leaves one behind, so that the next such message need look
 * nothing else up. The results are the same by either way.
 */
#ifndef PRELOAD_CHANNEL_H
#define PRELOAD_CHANNEL_H

#include "preload/recorder.h"

#pragma GCC visibility push(hidden)

#define CHANNEL_LAYER VERNIER__LAYER__LAYER_MPI
#define CHANNEL_PATTERN_SHIFT 34
/* Each is a "channel_base" that no channel has. The first says that a sample wants messages. */
#define CHANNELS_CLOSED (UINT64_C(1) << CHANNEL_PATTERN_SHIFT)
#define CHANNELS_NONE (UINT64_C(2) << CHANNEL_PATTERN_SHIFT)

/* The cell that counted a value, for as long as the same value comes again. */
struct memo {
	uint64_t value;
	struct bucket *total;
};

/* Lasts as long as the process. */
struct channel {
	uint64_t key;
	struct channel *next;
	struct flow *flow; /* NULL for receives below the "timing" level */
	uint64_t *met; /* the latest instance that has met the peer in this direction */
	uint32_t depth; /* of its pattern */
	uint32_t distance; /* between the ranks */
	struct memo block, stride;
	struct bucket *distances[]; /* the cell of that in each pattern, outermost first */
};

/* A base is a pattern's reference twice over: shifted to be unique, and as it is for the hash. */
static inline uint64_t channel_key(uint64_t base, uint32_t peer, bool inbound)
{
	return base + 2 * (uint64_t)peer + inbound;
}

static inline struct channel **channel_chain(struct recorder *recorder, uint64_t key)
{
	return &recorder->channels[(uint32_t)key * 0x9e3779b1U >> (32 - CHANNEL_BITS)];
}

static inline struct channel *channel_of_key(struct recorder *recorder, uint64_t key)
{
	struct channel *channel = *channel_chain(recorder, key);

	while (likely(channel) && unlikely(channel->key != key))
		channel = channel->next;
	return channel;
}

/* Under the open pattern, or NULL. Not for a recorder that is paused or has filters. */
static inline struct channel *channel_find(struct recorder *recorder, uint32_t peer, bool inbound)
{
	return channel_of_key(recorder, channel_key(recorder->channel_base, peer, inbound));
}

/* The slow halves of what follows. */
void channel_meet_partner(struct recorder *recorder, struct channel *channel);
void channel_meet_source(struct recorder *recorder, struct channel *channel);
void channel_lay_out_slowly(struct recorder *recorder, struct channel *channel,
			    uint64_t block_bytes, uint64_t stride_bytes);

static inline void channel_send(struct recorder *recorder, struct channel *channel, uint64_t bytes)
{
	flow_send(recorder, channel->flow, CHANNEL_LAYER, bytes);
	if (*channel->met < recorder->instance)
		channel_meet_partner(recorder, channel);
}

/* A receive has been posted, or a blocking one is over. Its size and times are for the flow. */
static inline void channel_expect(struct recorder *recorder, struct channel *channel)
{
	if (*channel->met < recorder->instance)
		channel_meet_source(recorder, channel);
}

static inline void bucket_count(struct bucket *total, uint64_t value)
{
	total->count++;
	total->sum += value;
}

/* For a message of either direction whose datatype has gaps: @block_bytes is not 0. */
static inline void channel_lay_out(struct recorder *recorder, struct channel *channel,
				   uint64_t block_bytes, uint64_t stride_bytes)
{
	if (unlikely(channel->block.value != block_bytes ||
		     channel->stride.value != stride_bytes)) {
		channel_lay_out_slowly(recorder, channel, block_bytes, stride_bytes);
		return;
	}
	bucket_count(channel->block.total, block_bytes);
	bucket_count(channel->stride.total, stride_bytes);
}

#pragma GCC visibility pop

#endif
