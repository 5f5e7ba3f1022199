// SPDX-License-Identifier: MIT
#include "preload/query.h"

#include <errno.h>

#include "core/map.h"
#include "preload/query_select.h"
#include "segment/walk.h"

/* A range of values, or one rank, and what fell into it. */
struct span {
	struct {
		uint64_t lowest;
		uint64_t highest;
	} key;
	struct bucket total;
};

struct answer {
	struct selection selection;
	bool of_peers;
	struct map spans;
	VECTOR(struct span) sorted;
};

static const struct buckets *cell_buckets(const struct segment_cell *cell)
{
	const struct segment_flow *flow = process_record(cell->owner);
	const struct segment_profile *profile = process_record(cell->owner);
	uint32_t reference = flow->record.type == SEGMENT_FLOW ? flow->key.pattern :
								 profile->pattern;
	const struct segment_pattern *pattern = process_record(reference);
	const struct segment_text *text;

	if (cell->histogram == SEGMENT_DURATIONS || cell->histogram == SEGMENT_GAPS)
		return &process_segment->time_buckets;
	if (!reference || !pattern->size_buckets)
		return &process_segment->size_buckets;
	text = process_record(pattern->size_buckets);
	return (const void *)text->text;
}

static int cell_add(struct answer *answer, const struct segment_cell *cell)
{
	const struct segment_flow *owner = process_record(cell->owner);
	uint64_t count = __atomic_load_n(&cell->total.count, __ATOMIC_RELAXED);
	struct span found = { 0 }, *span;

	if (!count || cell->histogram != answer->selection.histogram ||
	    !selection_takes(&answer->selection, &owner->record))
		return 0;
	if (answer->of_peers) {
		found.key.lowest = found.key.highest = owner->key.peer;
	} else if (cell->bucket) {
		found.key.lowest = buckets_upper_edge(cell_buckets(cell), cell->bucket - 1) + 1;
		found.key.highest = buckets_upper_edge(cell_buckets(cell), cell->bucket);
	}
	span = map_insert(&answer->spans, &found.key, NULL);
	if (!span)
		return VERNIER_NO_MEMORY;
	span->total.count += count;
	if (cell->bucket)
		span->total.sum += __atomic_load_n(&cell->total.sum, __ATOMIC_RELAXED);
	return 0;
}

static int dense_cells_add(struct answer *answer, const struct segment_dense *dense)
{
	int status = 0;

	for (uint32_t i = 0; !status && i < segment_dense_cell_count(dense); i++) {
		struct segment_cell cell = segment_dense_cell(dense, i);

		status = cell_add(answer, &cell);
	}
	return status;
}

static int record_add(struct answer *answer, const struct segment_walk *walk)
{
	switch (walk->type) {
	case SEGMENT_CELL:
		return cell_add(answer, walk->record);
	case SEGMENT_DENSE:
		return dense_cells_add(answer, walk->record);
	case SEGMENT_PATTERN:
		selection_note_pattern(&answer->selection, walk->reference);
		return 0;
	case SEGMENT_THREAD:
		selection_note_thread(&answer->selection, walk->record);
		return 0;
	case SEGMENT_TEXT:
		selection_note_text(&answer->selection, walk->record);
		return 0;
	default:
		return 0;
	}
}

/* A writer publishes a record only after all that it refers to, so references need no check. */
static int records_add(struct answer *answer)
{
	uint32_t bytes = __atomic_load_n(&process_segment->used_bytes, __ATOMIC_ACQUIRE);
	struct segment_walk walk = segment_walk_begin(process_segment, bytes);
	int status = 0;

	while (!status && segment_walk_next(&walk))
		status = record_add(answer, &walk);
	return status;
}

static int span_compare(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->key.lowest > b->key.lowest) - (a->key.lowest < b->key.lowest);
}

/* Patterns may have buckets of their own. Joining those that overlap keeps every count true. */
static int spans_sort(struct answer *answer)
{
	struct span *last;

	map_for_each(const struct span, span, &answer->spans)
		if (vector_push(&answer->sorted, *span))
			return VERNIER_NO_MEMORY;
	last = answer->sorted.items;
	if (!last)
		return 0;
	qsort(last, answer->sorted.count, sizeof(*last), span_compare);
	for (size_t i = 1; i < answer->sorted.count; i++) {
		const struct span *span = &answer->sorted.items[i];

		if (span->key.lowest > last->key.highest) {
			*++last = *span;
			continue;
		}
		last->key.highest = max_u64(last->key.highest, span->key.highest);
		last->total.count += span->total.count;
		last->total.sum += span->total.sum;
	}
	answer->sorted.count = last - answer->sorted.items + 1;
	return 0;
}

static int answer_find(struct answer *answer, const struct vernier_query *query)
{
	struct selection *selection = &answer->selection;
	int status;

	if (!process_start())
		return VERNIER_INACTIVE;
	status = selection_init(selection, query, answer->of_peers);
	if (!status)
		status = records_add(answer);
	if (status)
		return status;
	if (__atomic_load_n(&process_segment->dropped, __ATOMIC_RELAXED))
		selection->partial = true;
	if (selection->partial && !(selection->query.flags & VERNIER_PARTIAL))
		return VERNIER_NOT_RECORDED;
	return spans_sort(answer);
}

static void span_store(const struct span *span, bool of_peers, void *results, int index)
{
	struct vernier_bucket *buckets = results;
	struct vernier_peer *peers = results;

	if (of_peers)
		peers[index] = (struct vernier_peer){ (int64_t)span->key.lowest, span->total.count,
						      span->total.sum };
	else
		buckets[index] = (struct vernier_bucket){ span->key.lowest, span->key.highest,
							  span->total.count, span->total.sum };
}

static int query_answer(const struct vernier_query *query, bool of_peers, void *results,
			int capacity)
{
	struct answer answer = { .of_peers = of_peers, .spans = MAP_OF(struct span) };
	int saved_errno = errno, status, count;

	if (capacity < 0 || (capacity && !results))
		return VERNIER_INVALID;
	status = answer_find(&answer, query);
	count = status ? status : (int)answer.sorted.count;
	for (int i = 0; i < count && i < capacity; i++)
		span_store(&answer.sorted.items[i], of_peers, results, i);
	map_free(&answer.spans);
	vector_free(&answer.sorted);
	errno = saved_errno;
	return count;
}

int query_buckets(const struct vernier_query *query, struct vernier_bucket *buckets, int capacity)
{
	return query_answer(query, false, buckets, capacity);
}

int query_peers(const struct vernier_query *query, struct vernier_peer *peers, int capacity)
{
	return query_answer(query, true, peers, capacity);
}
