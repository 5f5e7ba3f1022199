// SPDX-License-Identifier: MIT
#include "replay/batch.h"

#include <errno.h>

#include "analysis/order.h"

#define BUFFER_ALIGNMENT 64

struct event {
	uint64_t round;
	uint64_t number;
	uint32_t line;
};

typedef VECTOR(struct event) event_list;

/* The buffers that the open burst has taken. */
struct usage {
	uint64_t sent;
	uint64_t received;
};

static size_t part_find_phase(const struct part *part, uint64_t phase)
{
	size_t low = 0, high = part->lines.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (part->lines.items[middle].phase < phase)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int event_compare(const void *left, const void *right, void *unused)
{
	const struct event *a = left, *b = right;
	int order = compare_u64(a->round, b->round);

	order = order ?: compare_u64(a->line, b->line);
	return order ?: compare_u64(a->number, b->number);
}

static int events_list(const struct batch *batch, event_list *events)
{
	for (size_t i = batch->first_line; i < batch->end_line; i++) {
		const struct line *line = &batch->part->lines.items[i];
		uint64_t number = line_before(line, batch->rounds, batch->first_round);
		uint64_t end = line_before(line, batch->rounds, batch->end_round);

		for (; line->transfer != TRANSFER_SHARE && number < end; number++) {
			struct event event = { line_round(line, batch->rounds, number), number, i };

			if (vector_push(events, event))
				return -ENOMEM;
		}
	}
	vector_sort(events, event_compare, NULL);
	return 0;
}

static enum burst_kind line_kind(const struct line *line)
{
	if (line->transfer == TRANSFER_SEND)
		return BURST_MESSAGES;
	return line->transfer == TRANSFER_COLLECTIVE ? BURST_COLLECTIVE : BURST_ONE_SIDED;
}

/* A rank may cut a stage wherever it likes, since its bursts still follow the common order. */
static bool burst_takes(const struct batch *batch, const struct burst *open,
			const struct burst *next, uint64_t bytes)
{
	if (open->round != next->round || open->stage != next->stage || open->kind != next->kind ||
	    open->kind == BURST_COLLECTIVE)
		return false;
	if (open->kind == BURST_MESSAGES && !batch->burst_bytes)
		return true;
	return open->count + 2 <= BURST_CALLS && bytes <= (batch->burst_bytes ?: BURST_BYTES);
}

static int action_add(struct batch *batch, struct usage *usage, struct action action)
{
	struct burst *burst = &batch->bursts.items[batch->bursts.count - 1];
	bool inward = action.transfer == TRANSFER_RECEIVE || action.transfer == TRANSFER_READ;
	uint64_t *used = inward ? &usage->received : &usage->sent;
	uint64_t *needed = inward ? &batch->receive_bytes : &batch->send_bytes;

	burst->count++;
	burst->receives_in_turn &= action.transfer == TRANSFER_RECEIVE && action.mode;
	if (burst->kind == BURST_COLLECTIVE)
		return vector_push(&batch->actions, action);
	action.offset = *used;
	*needed = max_u64(*needed, *used + action.bytes);
	if (burst->kind == BURST_ONE_SIDED)
		batch->window_bytes =
			max_u64(batch->window_bytes, max_u64(*used + action.bytes, 1));
	/* A blocking send is done with its buffer when it returns. */
	if (action.transfer != TRANSFER_SEND || action.mode == MODE_IMMEDIATE ||
	    !batch->burst_bytes)
		*used +=
			(action.bytes + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
	return vector_push(&batch->actions, action);
}

static int event_add(struct batch *batch, struct usage *usage, const struct event *event)
{
	const struct line *line = &batch->part->lines.items[event->line];
	struct burst burst = { .round = event->round,
			       .stage = line->stage,
			       .first = batch->actions.count,
			       .kind = line_kind(line),
			       .receives_in_turn = true };
	struct action action = { .bytes = line_bytes(line, batch->part->cells.items, event->number),
				 .number = event->number,
				 .line = event->line,
				 .peer = (int)line->source,
				 .transfer = TRANSFER_RECEIVE,
				 .mode = line->blocking_receive ? MODE_BLOCKING : MODE_IMMEDIATE };

	if (!batch->bursts.count ||
	    !burst_takes(batch, &batch->bursts.items[batch->bursts.count - 1], &burst,
			 max_u64(usage->sent, usage->received) + action.bytes)) {
		*usage = (struct usage){ 0 };
		if (vector_push(&batch->bursts, burst))
			return -ENOMEM;
	}
	if (burst.kind == BURST_MESSAGES && line->destination == batch->rank &&
	    action_add(batch, usage, action))
		return -ENOMEM;
	if (burst.kind == BURST_MESSAGES && line->source != batch->rank)
		return 0;
	action.peer = (int)line->destination;
	action.transfer = line->transfer;
	action.mode = line->mode;
	return action_add(batch, usage, action);
}

int batch_build(struct batch *batch)
{
	struct usage usage = { 0 };
	event_list events = { 0 };
	int status;

	batch->first_line = part_find_phase(batch->part, batch->phase);
	batch->end_line = part_find_phase(batch->part, batch->phase + UINT64_C(1));
	batch->actions.count = batch->bursts.count = 0;
	batch->send_bytes = batch->receive_bytes = batch->window_bytes = 0;
	status = events_list(batch, &events);
	for (size_t i = 0; !status && i < events.count; i++)
		status = event_add(batch, &usage, &events.items[i]);
	vector_free(&events);
	return status;
}

void batch_free(struct batch *batch)
{
	vector_free(&batch->actions);
	vector_free(&batch->bursts);
}
