// SPDX-License-Identifier: MIT
/* What a pattern's ordered sample tells that its histograms cannot. */
#include <errno.h>

#include "analysis/advice_private.h"

/* Of all patterns together. Past it, samples still give their order. */
#define MAX_SAMPLED_STEPS (1U << 22)

/* One rank's calls of one operation in one instance. */
struct call_walk {
	uint32_t rank;
	uint32_t steps;
	uint32_t last_peer;
	uint64_t last_bytes;
	uint64_t first_receipt_ns; /* UINT64_MAX where there is none */
	uint64_t grid_hash;
};

uint32_t stream_peer_rank(const struct catalog *catalog, const struct stream *stream,
			  uint32_t process, uint32_t reference)
{
	const Vernier__Peer *peer = stream_peer(stream, reference);
	name_id world = catalog->processes.items[stream->processes[process]].world;

	if (!peer || peer->other || !peer->rank_known || peer->rank >= RANKS_MAX ||
	    (*peer->world && strcmp(peer->world, catalog_text(catalog, world)) != 0))
		return PEER_UNKNOWN;
	return peer->rank;
}

/* The step from @rank to @peer in a periodic grid that is three wide. */
static uint64_t grid_step(uint32_t rank, uint32_t peer)
{
	uint64_t step = 0;

	for (uint64_t unit = 1; rank || peer; rank /= 3, peer /= 3, unit *= 3)
		step += (peer % 3 + 3 - rank % 3) % 3 * unit;
	return step;
}

static uint64_t first_receipt_ns(const Vernier__Instance *instance)
{
	uint64_t first = UINT64_MAX;

	for (size_t i = 0; i < instance->n_steps; i++) {
		const Vernier__Step *step = instance->steps[i];

		if (step->op == VERNIER__OP__OP_RECV)
			first = min_u64(first, step->offset_ns + step->duration_ns);
	}
	return first;
}

static void order_add_step(struct call_order *order, struct call_walk *walk,
			   const Vernier__Step *step, uint32_t peer)
{
	bool again = walk->steps && peer == walk->last_peer;

	/* A flag that follows its data. */
	if (again && step->bytes <= SIGNAL_BYTES && step->bytes < walk->last_bytes)
		return;
	order->turns |= again;
	if (walk->steps == 1)
		order->falls |= step->bytes < walk->last_bytes;
	if (walk->steps == 1 && step->op == VERNIER__OP__OP_SEND) {
		order->doubled |= again && step->bytes == walk->last_bytes;
		order->overlapped |= !again && walk->first_receipt_ns != UINT64_MAX &&
				     step->offset_ns < walk->first_receipt_ns;
	}
	walk->steps++;
	walk->last_peer = peer;
	walk->last_bytes = step->bytes;
	walk->grid_hash = map_mix(walk->grid_hash, grid_step(walk->rank, peer));
}

static void order_add_walk(struct call_order *order, const struct call_walk *walk)
{
	if (!walk->steps)
		return;
	order->grid_varies |= order->known && order->grid_hash != walk->grid_hash;
	order->grid_hash = walk->grid_hash;
	order->most_steps = (uint32_t)max_u64(order->most_steps, walk->steps);
	order->known = true;
}

int scope_add_sample(struct advice_survey *survey, struct advice_scope *scope,
		     const struct stream *stream, const Vernier__PatternProfile *profile)
{
	const struct catalog *catalog = &survey->advice->summary.catalog;
	uint32_t rank = catalog->processes.items[stream->processes[profile->process]].rank;

	for (size_t i = 0; i < profile->n_sample && i < SCOPE_INSTANCES; i++) {
		const Vernier__Instance *instance = profile->sample[i];
		struct call_walk walk = { .rank = rank,
					  .first_receipt_ns = first_receipt_ns(instance) };

		scope->sample_cut |= instance->truncated ||
				     survey->sampled_steps > MAX_SAMPLED_STEPS;
		for (size_t at = 0; at < instance->n_steps; at++) {
			const Vernier__Step *step = instance->steps[at];
			struct advice_cell cell = {
				.rank = rank,
				.peer = stream_peer_rank(catalog, stream, profile->process,
							 step->peer),
				.amount = { 1, step->bytes },
			};

			if (step->op != scope->key.op || !step->bytes || !cell_is_remote(&cell))
				continue;
			order_add_step(&scope->order, &walk, step, cell.peer);
			survey->sampled_steps += !scope->sample_cut;
			if (!scope->sample_cut && vector_push(&scope->sample[i], cell))
				return -ENOMEM;
		}
		order_add_walk(&scope->order, &walk);
	}
	return 0;
}
