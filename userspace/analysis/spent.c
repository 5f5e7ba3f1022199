// SPDX-License-Identifier: MIT
#include "analysis/spent.h"

#include <errno.h>

#include "analysis/waits.h"

static double spent_share(struct spent spent)
{
	return (double)spent.communication_ns / (double)spent.elapsed_ns;
}

/* For how long @stream recorded @process. */
static uint64_t recording_length(const struct stream *stream, const struct process *process)
{
	const Vernier__Gap *death =
		header_gap(stream->header, VERNIER__GAP_CAUSE__GAP_CAUSE_PROCESS_KILLED);
	uint64_t start_ns = stream->header->start_ns, end_ns = stream->header->end_ns;

	/* Nobody knows for how long it had been dead when it was found. */
	if (death && !death->end_ns)
		end_ns = death->start_ns;
	if (!stream->library) {
		start_ns = max_u64(start_ns, process->start_ns);
		end_ns = min_u64(end_ns, process->end_ns ?: end_ns);
	}
	return start_ns && end_ns > start_ns ? end_ns - start_ns : 0;
}

/* Timelines have only the calls that returned, and in a hung job the last is most of the time. */
static uint64_t unfinished_call_length(const struct stream *stream, const Vernier__Process *message,
				       Vernier__Layer layer)
{
	uint64_t since_ns = message->call ? process_still_since(stream, message) : 0;
	uint64_t end_ns = message->end_ns ?: stream->header->end_ns;
	const char *word = layer_words[layer];

	if (!since_ns || since_ns > end_ns ||
	    strncasecmp(message->call->name, word, strlen(word)) != 0)
		return 0;
	return end_ns - since_ns;
}

static int layer_spent_note(struct layer_spent *layer_spent, struct party_spent entry)
{
	bool first = !layer_spent->parties.count;

	if (first || spent_share(entry.spent) < spent_share(layer_spent->least.spent))
		layer_spent->least = entry;
	if (first || spent_share(entry.spent) > spent_share(layer_spent->most.spent))
		layer_spent->most = entry;
	spent_add(&layer_spent->total, entry.spent);
	return vector_push(&layer_spent->parties, entry);
}

int layer_spent_add(struct layer_spent *layer_spent, const struct catalog *catalog,
		    const struct stream *stream, Vernier__Layer layer)
{
	const Vernier__Snapshot *snapshot = stream->snapshot;
	struct spent *own = arena_array(stream->arena, snapshot->n_processes + 1, sizeof(*own));

	if (!own)
		return -ENOMEM;
	/* A process can have a timeline for each thread. */
	for (size_t i = 0; i < snapshot->n_timelines; i++) {
		const Vernier__Timeline *timeline = snapshot->timelines[i];
		uint32_t reference = timeline->process ?: stream->library && snapshot->n_processes;

		if (timeline->layer != layer || !timeline->n_communication_ns || !reference)
			continue;
		own[reference].elapsed_ns = recording_length(
			stream, &catalog->processes.items[stream->processes[reference]]);
		for (size_t window = 0; window < timeline->n_communication_ns; window++)
			own[reference].communication_ns += timeline->communication_ns[window];
	}
	for (size_t i = 1; i <= snapshot->n_processes; i++) {
		process_id process = stream->processes[i];

		if (!own[i].elapsed_ns || !catalog->processes.items[process].selected)
			continue;
		own[i].communication_ns +=
			unfinished_call_length(stream, snapshot->processes[i - 1], layer);
		layer_spent->estimated |= !stream->header->timing;
		if (layer_spent_note(layer_spent,
				     (struct party_spent){ catalog_process_party(catalog, process),
							   own[i] }))
			return -ENOMEM;
	}
	return 0;
}
