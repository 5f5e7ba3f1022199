/* SPDX-License-Identifier: MIT */
/*
 * The order within a pattern's instance. Each sampled message gets a stage, which is later than
 * those of the messages that its sender had waited for. Whatever the samples say, both ends then
 * agree on the stage, so a wrong one costs time and never a deadlock.
 */
#ifndef REPLAY_STAGES_H
#define REPLAY_STAGES_H

#include "replay/workload.h"

/* A message or collective of one instance. A collective's source is its speaker. */
struct slot {
	struct flow_key key;
	uint64_t bytes;
	uint32_t position; /* in its sender's script */
	uint32_t stage;
	uint8_t mode;
	bool blocking_receive;
};

typedef VECTOR(struct slot) slot_list;

/* Leaves @slots by key and size. Returns 0 or -ENOMEM; free them either way. */
int stages_assign(slot_list *slots, const struct workload *workload);

/* The first slot with @key, and how many have it. */
const struct slot *slots_find(const slot_list *slots, const struct flow_key *key, size_t *count);

#endif
