// SPDX-License-Identifier: MIT
/* The records that belong to the whole process, in an area of their own. */
#include <stdlib.h>

#include "preload/area.h"
#include "preload/launch.h"
#include "preload/lock.h"
#include "preload/process_private.h"
#include "preload/recorder_private.h"

struct interned {
	uint64_t key;
	uint32_t reference;
	uint32_t bytes;
};

static struct {
	struct lock lock;
	struct area area;
	struct map interned;
	bool paused;
	uint32_t pause; /* the record of the one that lasts */
} records = {
	.lock = LOCK_INITIALIZER,
	.interned = { .key_size = sizeof(uint64_t), .entry_size = sizeof(struct interned) },
};

/* Tables that grow with the program give way to the counts before the segment is full. */
static uint32_t record_append(enum segment_type type, const void *record, size_t bytes)
{
	bool essential = type == SEGMENT_FAULT || type == SEGMENT_TEXT || type == SEGMENT_CALLS ||
			 type == SEGMENT_PORT;

	if (type == SEGMENT_QUEUE_PAIR)
		process_keep();
	if (!essential && area_segment_tight())
		return 0;
	return area_append(&records.area, type, record, bytes, bytes);
}

uint32_t process_add(enum segment_type type, const void *record, size_t bytes)
{
	uint32_t reference;

	if (!process_recording())
		return 0;
	lock_take(&records.lock);
	reference = record_append(type, record, bytes);
	lock_release(&records.lock);
	return reference;
}

static uint32_t record_intern(enum segment_type type, const void *record, size_t bytes)
{
	const size_t head = sizeof(struct segment_record);
	const char *body = (const char *)record + head;
	uint64_t key = map_hash_bytes(type, body, bytes - head);
	struct interned *entry;
	uint32_t reference;

	for (; (entry = map_find(&records.interned, &key)); key++) {
		const struct segment_record *known = process_record(entry->reference);

		if (known->type == type && entry->bytes == bytes &&
		    !memcmp(known + 1, body, bytes - head))
			return entry->reference;
	}
	reference = record_append(type, record, bytes);
	entry = reference ? map_insert(&records.interned, &key, NULL) : NULL;
	if (entry)
		*entry = (struct interned){ key, reference, bytes };
	return reference;
}

uint32_t process_intern(enum segment_type type, const void *record, size_t bytes)
{
	uint32_t reference;

	if (!process_recording())
		return 0;
	lock_take(&records.lock);
	reference = record_intern(type, record, bytes);
	lock_release(&records.lock);
	return reference;
}

static uint32_t text_add(const struct segment_text *head, const void *data, size_t bytes)
{
	int saved_errno = errno;
	struct segment_text *text = malloc(sizeof(*head) + bytes);
	uint32_t reference = 0;

	if (text) {
		*text = *head;
		memcpy(text->text, data, bytes);
		reference = process_intern(SEGMENT_TEXT, text, sizeof(*head) + bytes);
	}
	free(text);
	errno = saved_errno;
	return reference;
}

void process_add_text(enum segment_text_kind kind, const char *text)
{
	text_add(&(struct segment_text){ .kind = kind }, text, strlen(text) + 1);
}

uint32_t process_add_buckets(const struct buckets *buckets)
{
	return text_add(&(struct segment_text){ .kind = SEGMENT_TEXT_BUCKETS }, buckets,
			offsetof(struct buckets, edges) + buckets->edge_count * sizeof(uint64_t));
}

void process_add_blind_spot(Vernier__Layer layer, Vernier__BlindSpotKind kind, const char *detail)
{
	struct segment_text head = { .kind = SEGMENT_TEXT_BLIND_SPOT,
				     .layer = layer,
				     .blind_spot = kind };

	if (text_add(&head, detail, strlen(detail) + 1))
		process_keep();
}

void process_describe(bool watched)
{
	launch_add_texts(watched);
	vector_for_each(filter, &process_config()->message_filters)
		process_add_text(SEGMENT_TEXT_FILTER, *filter);
}

void process_watch_layer(Vernier__Layer layer, const char *const *calls, size_t count)
{
	size_t bytes = sizeof(struct segment_calls);
	int saved_errno = errno;
	struct segment_calls *record;
	char *name;

	if (!process_recording())
		return;
	__atomic_fetch_or(&process_segment->layers, 1U << layer, __ATOMIC_RELAXED);
	for (size_t i = 0; i < count; i++)
		bytes += strlen(calls[i] ?: "") + 1;
	record = malloc(bytes);
	if (record) {
		*record = (struct segment_calls){ .layer = layer, .count = count };
		name = record->names;
		for (size_t i = 0; i < count; i++)
			name = stpcpy(name, calls[i] ?: "") + 1;
		process_intern(SEGMENT_CALLS, record, bytes);
	}
	free(record);
	errno = saved_errno;
}

void process_set_rank(uint32_t rank, uint32_t world_size)
{
	if (!process_recording())
		return;
	launch_settle_world(&process_segment->launch, world_size);
	process_segment->launch.rank = rank;
	process_segment->launch.world_size = world_size;
	__atomic_fetch_and(&process_segment->flags, ~SEGMENT_FINALIZED, __ATOMIC_RELAXED);
	__atomic_fetch_or(&process_segment->flags, SEGMENT_RANK_KNOWN | SEGMENT_INITIALIZED,
			  __ATOMIC_RELEASE);
	process_keep();
}

void process_set_finalized(void)
{
	if (process_recording())
		__atomic_fetch_or(&process_segment->flags, SEGMENT_FINALIZED, __ATOMIC_RELEASE);
}

void process_drop(uint64_t messages)
{
	if (!process_recording())
		return;
	__atomic_fetch_add(&process_segment->dropped, messages, __ATOMIC_RELAXED);
	process_keep();
}

/* A program may pause in every step, so past a few records the last one grows instead. */
static void pause_note(bool paused)
{
	static unsigned int count;
	struct segment_pause pause = { .start_ns = clock_ns(CLOCK_REALTIME) };
	uint32_t added = 0;

	if (paused && count < PROCESS_MAX_PAUSES)
		added = area_add(&records.area, SEGMENT_PAUSE, &pause);
	count += added != 0;
	records.pause = added ?: records.pause;
	if (records.pause)
		((struct segment_pause *)process_record(records.pause))->end_ns =
			paused ? 0 : pause.start_ns;
}

void process_pause(bool paused)
{
	if (!process_start())
		return;
	lock_take(&records.lock);
	if (records.paused != paused) {
		records.paused = paused;
		pause_note(paused);
		recorder_pause_all(paused);
	}
	lock_release(&records.lock);
}
