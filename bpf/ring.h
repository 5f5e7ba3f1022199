/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Handing records to the daemon, whose side is userspace/daemon/bpf_support.h.
 * A full ring drops and counts. The daemon tells the two kinds of record apart
 * by size, so an object may put both in one ring; it has at most one ring that
 * carries messages.
 */
#ifndef BPF_RING_H
#define BPF_RING_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <vernier/bpf_counters.h>
#include <vernier/event.h>

/* The daemon is woken this often while a ring's worth of messages is written. */
#define RING_WAKEUPS_PER_LAP 8

/* The daemon may change the size before loading, with bpf_ring_resize(). */
#define RING_DEFINE(name, size_bytes)               \
	struct {                                    \
		__uint(type, BPF_MAP_TYPE_RINGBUF); \
		__uint(max_entries, size_bytes);    \
	} name SEC(".maps")

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct ring_counters);
} ring_counters SEC(".maps");

/* CPUs race for this, which at worst wakes the daemon twice. */
__u64 ring_next_wakeup;

/* Never NULL, though the verifier wants a check. Add atomically: programs interrupt each other. */
static __always_inline struct ring_counters *ring_counters_get(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&ring_counters, &key);
}

/*
 * Returns whether @event went in. The daemon must see a process while it lives,
 * so it is woken at once. With @wakeup 0 that happens only if it had emptied the
 * ring, which batches a burst; a ring shared with messages needs BPF_RB_FORCE_WAKEUP.
 */
static __always_inline bool ring_emit_event(void *ring, struct vernier_event *event, __u64 wakeup)
{
	struct ring_counters *counters = ring_counters_get();

	if (!counters)
		return false;
	__sync_fetch_and_add(&counters->events_made, 1);
	if (!bpf_ringbuf_output(ring, event, sizeof(*event), wakeup))
		return true;
	__sync_fetch_and_add(&counters->events_dropped, 1);
	return false;
}

/* A wake-up costs as much as dozens of messages, so most wait for a later one or for a timer. */
static __always_inline __u64 ring_wakeup(void *ring)
{
	__u64 position = bpf_ringbuf_query(ring, BPF_RB_PROD_POS);

	if (position < ring_next_wakeup)
		return BPF_RB_NO_WAKEUP;
	ring_next_wakeup =
		position + bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / RING_WAKEUPS_PER_LAP;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline void ring_emit_message(void *ring, struct vernier_message *message)
{
	struct ring_counters *counters = ring_counters_get();

	if (!counters)
		return;
	__sync_fetch_and_add(&counters->messages_made, 1);
	if (bpf_ringbuf_output(ring, message, sizeof(*message), ring_wakeup(ring)))
		__sync_fetch_and_add(&counters->messages_dropped, 1);
}

/* Account for @count messages that were made but could not be read or described. */
static __always_inline void ring_drop_messages(__u64 count)
{
	struct ring_counters *counters = ring_counters_get();

	if (!counters)
		return;
	__sync_fetch_and_add(&counters->messages_made, count);
	__sync_fetch_and_add(&counters->messages_dropped, count);
}

#endif
