/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * Both ends of the ring that module.h specifies. The same code builds in the
 * kernel and in user space, where sanitizers can reach it. A ring has one writer
 * and one reader at a time.
 */
#ifndef VERNIER_RING_H
#define VERNIER_RING_H

#include <vernier/module.h>

#ifdef __KERNEL__
#include <asm/barrier.h>
/* Pairs with the other end's vernier_ring_store(). */
#define vernier_ring_load(pointer) smp_load_acquire(pointer)
/* Pairs with the other end's vernier_ring_load(). */
#define vernier_ring_store(pointer, value) smp_store_release(pointer, value)
#else
#include <stdbool.h>
#include <stddef.h>
#define vernier_ring_load(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define vernier_ring_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#endif

/* A slow reader frees its slots in steps of at most this many. */
#define VERNIER_RING_BATCH 1024U

/* One end's private view. Only @shared is seen, and can be spoilt, by the other end. */
struct vernier_ring_end {
	struct vernier_ring *shared;
	__u32 capacity; /* a power of two */
	__u32 record_size;
	__u32 position; /* the writer's head, or the reader's tail */
};

static inline size_t vernier_ring_bytes(__u32 capacity, __u32 record_size)
{
	return sizeof(struct vernier_ring) + (size_t)capacity * record_size;
}

static inline void *vernier_ring_slot(const struct vernier_ring_end *end)
{
	size_t slot = end->position & (end->capacity - 1);

	return (char *)(end->shared + 1) + slot * end->record_size;
}

/* Records that wait. More than the capacity if the reader has written nonsense. */
static inline __u32 vernier_ring_backlog(const struct vernier_ring_end *writer)
{
	return writer->position - vernier_ring_load(&writer->shared->tail);
}

/* Whether enough messages wait to be worth waking the reader. */
static inline bool vernier_ring_due(const struct vernier_ring_end *writer)
{
	return vernier_ring_backlog(writer) >= writer->capacity / 4;
}

/* The slot to fill before vernier_ring_commit(), or NULL if the ring is full. */
static inline void *vernier_ring_reserve(const struct vernier_ring_end *writer)
{
	return vernier_ring_backlog(writer) < writer->capacity ? vernier_ring_slot(writer) : NULL;
}

static inline void vernier_ring_commit(struct vernier_ring_end *writer)
{
	writer->position++;
	vernier_ring_store(&writer->shared->head, writer->position);
}

/* How far the ring reaches now, for vernier_ring_drain(). */
static inline __u32 vernier_ring_mark(const struct vernier_ring_end *reader)
{
	return vernier_ring_load(&reader->shared->head);
}

/*
 * Hand the records before @mark to @deliver, in place and in order, and free
 * their slots. A mark that was already passed delivers nothing.
 */
static inline void
vernier_ring_drain(struct vernier_ring_end *reader, __u32 mark,
		   void (*deliver)(void *context, const void *records, size_t count), void *context)
{
	__u32 left = mark - reader->position;

	if (left > reader->capacity)
		return;
	while (left) {
		__u32 count = reader->capacity - (reader->position & (reader->capacity - 1));

		if (count > left)
			count = left;
		if (count > VERNIER_RING_BATCH)
			count = VERNIER_RING_BATCH;
		deliver(context, vernier_ring_slot(reader), count);
		reader->position += count;
		vernier_ring_store(&reader->shared->tail, reader->position);
		left -= count;
	}
}

#endif
