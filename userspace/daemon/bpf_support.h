/* SPDX-License-Identifier: MIT */
/* What the BPF sources share: libbpf's errors, and the daemon's side of bpf/ring.h. */
#ifndef DAEMON_BPF_SUPPORT_H
#define DAEMON_BPF_SUPPORT_H

#include <bpf/libbpf.h>

#include "daemon/source.h"

/* The analyser takes it that a system header's function frees nothing, and so finds leaks. */
#ifdef __clang_analyzer__
void analyser_destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton analyser_destroy_skeleton
#endif

/* Call before libbpf: its warnings are then kept for bpf_failure(), and not printed. */
void bpf_capture_log(void);

/*
 * Say that @action, such as "load the process probes", failed with @code, a
 * negative errno: the way out where there is a known one, or else libbpf's
 * first warning since bpf_capture_log(). Returns @code.
 */
int bpf_failure(struct error *error, int code, const char *action);

/* Call after loading: gives back the megabytes in which libbpf read the kernel's types. */
void bpf_release_memory(void);

/* One mapped ring. All zero is closed. */
struct bpf_ring {
	unsigned long *consumer;
	const unsigned long *producer;
	const char *data;
	size_t size_bytes;
	unsigned long mark;
};

/* Before loading. @size_bytes is a power of two; less than a page means a page. */
int bpf_ring_resize(struct bpf_map *map, uint64_t size_bytes);

/*
 * Map a loaded ring and add it to @epoll_fd, the source's fd, which is then
 * readable from a wake-up until bpf_wakeups_clear().
 */
int bpf_ring_open(struct bpf_ring *ring, const struct bpf_map *map, int epoll_fd,
		  struct error *error);
void bpf_ring_close(struct bpf_ring *ring);

/* Call once a round, before bpf_ring_mark(). */
void bpf_wakeups_clear(int epoll_fd);

/* Note how far @ring reaches now. */
void bpf_ring_mark(struct bpf_ring *ring);

/*
 * Deliver the records up to the mark in order, messages in batches. Returns false
 * if a record that is still being written held up the rest.
 */
bool bpf_ring_drain(struct bpf_ring *ring, const struct sink *sink);

/*
 * Mark and drain a ring of events alone, which wakes the daemon only when it was
 * empty. Returns whether all that was in it at the call has been delivered.
 */
bool bpf_ring_drain_events(struct bpf_ring *ring, const struct sink *sink);

/* Add an object's "ring_counters" map, over all CPUs, to @counts. */
void bpf_counters_add(const struct bpf_map *map, struct source_counts *counts);

/* How often the kernel skipped a loaded program because it was running already. */
uint64_t bpf_program_misses(const struct bpf_program *program);
uint64_t bpf_program_fd_misses(int fd);

/* Hits skipped inside another kprobe's handler, which no program is charged. 0 before Linux 6.7. */
uint64_t bpf_kprobe_misses(const struct bpf_link *link);

/* Append a row to the "hooks" of describe(), making the list if need be. @reason may be NULL. */
void bpf_describe_hook(struct json_object *status, const char *name, const char *state,
		       const char *sees, const char *reason);

/* Set one count in the "dropped_by_cause" of describe(). */
void bpf_describe_drops(struct json_object *status, const char *cause, uint64_t count);

#endif
