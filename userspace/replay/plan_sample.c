// SPDX-License-Identifier: MIT
/*
 * Another size. Every rank takes its partners from one list of offsets, which come in opposite
 * pairs, so a regular exchange stays regular. Draws are stratified: the seed decides who gets
 * what, and hardly how much there is of each.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "core/map.h"
#include "replay/plan.h"

/* With fewer ranks than this, a phase is drawn several times, to cover its histograms. */
#define MIN_DRAWS 64
/* A partner that gets several messages in an instance gets up to this many classes of size. */
#define MAX_LAYERS 8
#define MAX_LINES (UINT64_C(1) << 25)
#define FRACTION_ONE (UINT64_C(1) << 32)

/* One phase of the workload, as distributions. */
struct shape {
	const struct tally *first;
	const struct tally *end;
	uint64_t rounds;
	const struct histogram *partners;
	const struct histogram *distances;
	struct histogram own_partners; /* from the pairs, where no pattern gives them */
	struct histogram own_distances;
	struct histogram sizes[TRANSFER_COLLECTIVE];
	double meetings; /* of a rank with a partner, over all instances */
};

struct sampler {
	struct plan *plan;
	const struct workload *workload;
	uint64_t state;
	uint32_t first_phase;
	uint32_t variants;
	rank_list degrees; /* by variant and rank */
	rank_list offsets;
	rank_list order; /* of the offsets, as they are given sizes */
	cell_list cells;
	uint32_t *first_copies; /* by the workload's group: its first in the plan, or 0 */
};

static uint64_t draw_below(struct sampler *sampler, uint64_t limit)
{
	sampler->state += UINT64_C(0x9e3779b97f4a7c15);
	return scale_u64(map_mix(map_mix(map_mix(0, sampler->state), 1), 2) >> 1, limit,
			 UINT64_C(1) << 63);
}

static void shuffle(struct sampler *sampler, uint32_t *items, size_t count)
{
	for (size_t i = count; i > 1; i--) {
		size_t other = draw_below(sampler, i);
		uint32_t item = items[other];

		items[other] = items[i - 1];
		items[i - 1] = item;
	}
}

/* A value from slice @index of @count equal slices of @pool; 1 where it is empty. */
static uint64_t draw_stratum(struct sampler *sampler, const struct histogram *pool, uint64_t index,
			     uint64_t count)
{
	uint64_t total = histogram_total(pool).count;
	uint64_t place = scale_u64(total, index * FRACTION_ONE + draw_below(sampler, FRACTION_ONE),
				   count * FRACTION_ONE);
	const struct bucket *cell = pool->items;

	if (!total)
		return 1;
	for (; place >= cell->count; cell++)
		place -= cell->count;
	return even_part(cell->sum, draw_below(sampler, cell->count), cell->count);
}

/* The shares of an irregular collective count among a pattern's partners, so as messages too. */
static bool tally_is_message(const struct tally *tally)
{
	return tally->key.transfer != TRANSFER_COLLECTIVE;
}

struct pair {
	uint64_t key;
	uint64_t messages;
};

static int pairs_collect(const struct shape *shape, struct map *pairs)
{
	for (const struct tally *tally = shape->first; tally < shape->end; tally++) {
		uint64_t key = (uint64_t)tally->key.source << 32 | tally->key.destination;
		struct pair *pair;

		if (!tally_is_message(tally))
			continue;
		pair = map_insert(pairs, &key, NULL);
		if (!pair)
			return -ENOMEM;
		pair->messages += tally->cell.count;
	}
	return 0;
}

/* Outside a pattern, a rank's partners are all that it ever sent to, met in every round. */
static int shape_derive(struct shape *shape, const struct workload *workload)
{
	uint32_t *degrees = calloc(workload->ranks, sizeof(*degrees)), silent;
	struct map pairs = MAP_OF(struct pair);
	int status = degrees ? pairs_collect(shape, &pairs) : -ENOMEM;
	uint64_t messages = 0;

	map_for_each(struct pair, pair, &pairs) {
		int64_t source = pair->key >> 32, destination = (uint32_t)pair->key;

		if (status || destination == NO_RANK)
			continue;
		degrees[source]++;
		messages += pair->messages;
		status = pool_add(&shape->own_distances,
				  (struct bucket){ 1, llabs(source - destination) });
	}
	silent = workload->recorded_ranks;
	for (uint32_t rank = 0; !status && rank < workload->ranks; rank++) {
		if (degrees[rank])
			status =
				pool_add(&shape->own_partners, (struct bucket){ 1, degrees[rank] });
		silent -= degrees[rank] && silent;
	}
	if (!status && silent)
		status = pool_add(&shape->own_partners, (struct bucket){ silent, 0 });
	shape->partners = &shape->own_partners;
	shape->distances = &shape->own_distances;
	shape->meetings = (double)histogram_total(shape->partners).sum;
	shape->rounds = messages ? (uint64_t)round((double)messages / shape->meetings) : 1;
	shape->meetings *= (double)shape->rounds;
	map_free(&pairs);
	free(degrees);
	return status;
}

static int shape_build(struct shape *shape, const struct workload *workload)
{
	const struct workload_phase *phase = &workload->phases.items[shape->first->key.phase];

	for (const struct tally *tally = shape->first; tally < shape->end; tally++) {
		uint32_t transfer = tally->key.call ? TRANSFER_SEND : tally->key.transfer;

		if (tally_is_message(tally) && pool_add(&shape->sizes[transfer], tally->cell))
			return -ENOMEM;
	}
	shape->meetings = (double)histogram_total(&phase->partners).sum;
	if (!phase->instances || shape->meetings <= 0)
		return shape_derive(shape, workload);
	shape->rounds = phase->instances;
	shape->partners = &phase->partners;
	shape->distances = &phase->distances;
	return 0;
}

static void shape_free(struct shape *shape)
{
	histogram_free(&shape->own_partners);
	histogram_free(&shape->own_distances);
	for (size_t i = 0; i < ARRAY_SIZE(shape->sizes); i++)
		histogram_free(&shape->sizes[i]);
}

/* Leaves the greatest in @most. */
static int degrees_draw(struct sampler *sampler, const struct shape *shape, uint32_t *most)
{
	uint64_t ranks = sampler->plan->ranks, count = sampler->variants * ranks;

	sampler->degrees.count = *most = 0;
	for (uint64_t i = 0; i < count; i++) {
		uint32_t degree = min_u64(draw_stratum(sampler, shape->partners, i, count),
					  max_u64(ranks - 1, 1));

		*most = max_u64(*most, degree);
		if (vector_push(&sampler->degrees, degree))
			return -ENOMEM;
	}
	shuffle(sampler, sampler->degrees.items, count);
	return 0;
}

/* A grid's strides of 1, n and n * n are powers of its size, and stay so at another size. */
static uint32_t distance_stretch(const struct sampler *sampler, uint64_t distance)
{
	uint32_t from = max_u64(sampler->workload->ranks, 2), to = sampler->plan->ranks;
	double stretched = pow((double)min_u64(distance, from), log(to) / log(from));

	return max_u64(min_u64((uint64_t)round(stretched), to - 1), 1) % to;
}

static int offset_add(struct sampler *sampler, bool *used, uint32_t offset)
{
	if (used[offset])
		return 0;
	used[offset] = true;
	return vector_push(&sampler->order, (uint32_t)sampler->offsets.count) ?:
		       vector_push(&sampler->offsets, offset);
}

static int offsets_draw(struct sampler *sampler, const struct shape *shape, uint32_t count)
{
	uint32_t ranks = sampler->plan->ranks, pairs = (count + 1) / 2;
	bool *used = calloc(ranks, sizeof(*used));
	rank_list strata = { 0 };
	int status = used ? 0 : -ENOMEM;

	sampler->offsets.count = sampler->order.count = 0;
	for (uint32_t i = 0; !status && i < pairs; i++)
		status = vector_push(&strata, i);
	shuffle(sampler, strata.items, strata.count);
	for (uint32_t i = 0; !status && sampler->offsets.count < count; i++) {
		uint32_t stratum = i < strata.count ? strata.items[i] : 0;
		uint32_t offset = distance_stretch(sampler, draw_stratum(sampler, shape->distances,
									 stratum, pairs));

		while (used[offset])
			offset = offset + 1 < ranks ? offset + 1 : 1;
		status = offset_add(sampler, used, offset);
		if (!status && sampler->offsets.count < count)
			status = offset_add(sampler, used, (ranks - offset) % ranks);
	}
	shuffle(sampler, sampler->order.items, sampler->order.count);
	vector_free(&strata);
	free(used);
	return status;
}

static uint64_t variant_rounds(const struct sampler *sampler, uint32_t variant)
{
	return sampler->plan->phases.items[sampler->first_phase + variant].rounds;
}

/* @pool in the same proportions, as @total messages. */
static int cells_scale(struct sampler *sampler, const struct histogram *pool, uint64_t total)
{
	uint64_t recorded = histogram_total(pool).count, below = 0, given = 0;

	sampler->cells.count = 0;
	for (const struct bucket *cell = pool->items; cell < pool->items + pool->length; cell++) {
		uint64_t count;

		below += cell->count;
		count = (scale_u64(below, 2 * total, recorded) + 1) / 2 - given;
		given += count;
		if (count && (double)cell->sum / (double)cell->count * (double)count > MAX_BYTES)
			return -E2BIG;
		if (count && vector_push(&sampler->cells,
					 ((struct bucket){ count, scale_u64(cell->sum, count,
									    cell->count) })))
			return -ENOMEM;
	}
	return 0;
}

/* Messages are dealt in proportion to the meetings so far, so no rounding adds up. */
struct deal {
	struct dealer dealer;
	uint64_t messages;
	uint64_t meetings;
	uint64_t met;
};

static int offset_add_lines(struct sampler *sampler, struct deal *deal, struct line line,
			    uint32_t index)
{
	struct plan *plan = sampler->plan;

	for (size_t i = 0; i < sampler->degrees.count; i++) {
		uint32_t variant = i / plan->ranks;
		uint64_t before = scale_u64(deal->messages, deal->met, deal->meetings);

		if (sampler->degrees.items[i] <= index)
			continue;
		if (plan->lines.count >= MAX_LINES)
			return -E2BIG;
		deal->met += variant_rounds(sampler, variant);
		line.phase = sampler->first_phase + variant;
		line.source = i % plan->ranks;
		line.destination = (line.source + sampler->offsets.items[index]) % plan->ranks;
		if (plan_add(plan, &plan->lines, line, &deal->dealer,
			     scale_u64(deal->messages, deal->met, deal->meetings) - before))
			return -ENOMEM;
	}
	return 0;
}

/* Sizes rise along the offsets, so that all ranks send much the same in one direction. */
static int messages_add(struct sampler *sampler, const struct shape *shape, enum transfer transfer)
{
	struct bucket recorded = histogram_total(&shape->sizes[transfer]);
	struct line line = { .transfer = transfer };
	double meetings = 0, rate;
	struct deal deal = { 0 };
	uint32_t layers;
	int status;

	if (shape->meetings <= 0)
		bucket_add(&sampler->plan->omitted[OMITTED_PEER], recorded);
	for (size_t i = 0; i < sampler->degrees.count; i++)
		meetings += (double)sampler->degrees.items[i] *
			    (double)variant_rounds(sampler, i / sampler->plan->ranks);
	if (!recorded.count || shape->meetings <= 0 || meetings <= 0)
		return 0;
	rate = (double)recorded.count / shape->meetings;
	if (fmax(rate, 1) * meetings > MAX_MESSAGES)
		return -E2BIG;
	layers = (uint32_t)fmin(fmax(floor(rate), 1), MAX_LAYERS);
	deal.messages = (uint64_t)round(rate * meetings);
	deal.meetings = (uint64_t)meetings * layers;
	status = cells_scale(sampler, &shape->sizes[transfer], deal.messages);
	if (status || !sampler->cells.count)
		return status;
	deal.dealer = (struct dealer){ sampler->cells.items,
				       sampler->cells.items + sampler->cells.count };
	for (; line.position < layers; line.position++)
		vector_for_each(index, &sampler->order)
			status = status ?: offset_add_lines(sampler, &deal, line, *index);
	return status;
}

static uint32_t group_copies(const struct sampler *sampler, uint32_t number)
{
	uint32_t recorded = sampler->workload->ranks;

	if (sampler->workload->groups.items[number].size == recorded)
		return 1;
	return (sampler->plan->ranks + recorded - 1) / recorded;
}

/* A group of all ranks stays one. Any other is repeated for each stretch of the recorded size. */
static int group_copy(struct sampler *sampler, uint32_t number)
{
	const struct workload *workload = sampler->workload;
	const struct group *from = &workload->groups.items[number];
	bool whole = from->size == workload->ranks;
	struct plan *plan = sampler->plan;

	sampler->first_copies[number] = plan->groups.count;
	for (uint32_t copy = 0; copy < group_copies(sampler, number); copy++) {
		struct group group = { plan->members.count, 0 };

		for (uint32_t i = 0; i < (whole ? plan->ranks : from->size); i++) {
			uint32_t rank = whole ? i :
						workload->members.items[from->first_member + i] +
							copy * workload->ranks;

			if (rank < plan->ranks && vector_push(&plan->members, rank))
				return -ENOMEM;
		}
		group.size = plan->members.count - group.first_member;
		if (vector_push(&plan->groups, group))
			return -ENOMEM;
	}
	return plan->members.count > MAX_LINES ? -E2BIG : 0;
}

static uint32_t root_seat(const struct workload *workload, const struct flow_key *key)
{
	const struct group *group = &workload->groups.items[key->group];

	for (uint32_t i = 0; call_has(key->call, CALL_ROOTED) && i < group->size; i++)
		if (workload->members.items[group->first_member + i] == key->root)
			return i;
	return 0;
}

static int collective_add_copy(struct sampler *sampler, struct line line, const struct tally *first,
			       const struct tally *end)
{
	uint64_t calls = tallies_total(first, end).count;
	struct plan *plan = sampler->plan;
	struct dealer dealer;

	sampler->cells.count = 0;
	for (; first < end; first++)
		if (vector_push(&sampler->cells, first->cell))
			return -ENOMEM;
	dealer = (struct dealer){ sampler->cells.items,
				  sampler->cells.items + sampler->cells.count };
	for (uint32_t variant = 0; variant < sampler->variants; variant++) {
		line.phase = sampler->first_phase + variant;
		if (plan_add(plan, &plan->lines, line, &dealer,
			     even_part(calls, variant, sampler->variants)))
			return -ENOMEM;
	}
	return plan->lines.count > MAX_LINES ? -E2BIG : 0;
}

/* Each member's block keeps its size. */
static int collective_add(struct sampler *sampler, const struct tally *first,
			  const struct tally *end)
{
	const struct workload *workload = sampler->workload;
	const struct tally *witness = collective_witness(workload, first, end);
	uint32_t number = first->key.group, root = root_seat(workload, &first->key);
	struct line line = { .transfer = TRANSFER_COLLECTIVE, .call = first->key.call };
	int status = sampler->first_copies[number] ? 0 : group_copy(sampler, number);

	if (!witness)
		plan_omit_collective(sampler->plan, first, end);
	for (uint32_t copy = 0; witness && !status && copy < group_copies(sampler, number);
	     copy++) {
		uint32_t size;

		line.group = sampler->first_copies[number] + copy;
		size = sampler->plan->groups.items[line.group].size;
		if (!size)
			continue;
		line.source = root % size;
		status = collective_add_copy(sampler, line, witness,
					     workload_flow_end(workload, witness));
	}
	return status;
}

static int collectives_add(struct sampler *sampler, const struct shape *shape)
{
	int status = 0;

	for (const struct tally *first = shape->first, *end; !status && first < shape->end;
	     first = end) {
		end = workload_collective_end(sampler->workload, first);
		if (first->key.call && !call_has(first->key.call, CALL_IRREGULAR))
			status = collective_add(sampler, first, end);
	}
	return status;
}

static int variants_add(struct sampler *sampler, const struct shape *shape)
{
	struct plan *plan = sampler->plan;
	uint32_t cells = 0;

	for (uint32_t i = 0; i < shape->partners->length; i++)
		cells += !!shape->partners->items[i].count;
	sampler->first_phase = plan->phases.count;
	sampler->variants =
		cells > 1 ? min_u64((MIN_DRAWS + plan->ranks - 1) / plan->ranks, shape->rounds) : 1;
	for (uint32_t i = 0; i < sampler->variants; i++) {
		struct phase phase = { .rounds = even_part(shape->rounds, i, sampler->variants) };

		if (vector_push(&plan->phases, phase))
			return -ENOMEM;
	}
	return 0;
}

static int phase_add(struct sampler *sampler, const struct tally *first, const struct tally *end)
{
	struct shape shape = { .first = first, .end = end };
	int status = shape_build(&shape, sampler->workload);
	uint32_t most = 0;

	status = status ?: variants_add(sampler, &shape);
	status = status ?: degrees_draw(sampler, &shape, &most);
	status = status ?: offsets_draw(sampler, &shape, most);
	for (enum transfer transfer = TRANSFER_SEND; transfer < TRANSFER_COLLECTIVE; transfer++)
		status = status ?: messages_add(sampler, &shape, transfer);
	status = status ?: collectives_add(sampler, &shape);
	shape_free(&shape);
	return status;
}

int plan_sample(struct plan *plan, const struct workload *workload, uint32_t ranks, uint64_t seed,
		struct error *error)
{
	struct sampler sampler = { .plan = plan,
				   .workload = workload,
				   .state = map_mix(map_mix(1, seed), 0),
				   .first_copies =
					   calloc(workload->groups.count, sizeof(uint32_t)) };
	const struct tally *first = workload->tallies.items, *end = first;
	int status;

	*plan = (struct plan){ .ranks = ranks };
	memcpy(plan->omitted, workload->omitted, sizeof(plan->omitted));
	status = sampler.first_copies ? vector_push(&plan->groups, (struct group){ 0 }) : -ENOMEM;
	for (; !status && first < workload_end(workload); first = end) {
		while (end < workload_end(workload) && end->key.phase == first->key.phase)
			end++;
		status = phase_add(&sampler, first, end);
	}
	status = status ?: plan_finish(plan);
	vector_free(&sampler.degrees);
	vector_free(&sampler.offsets);
	vector_free(&sampler.order);
	vector_free(&sampler.cells);
	free(sampler.first_copies);
	if (status == -E2BIG)
		return error_set(error, status,
				 "on %u ranks it has over 2^25 pairs, 2^48 messages or 2^62 bytes; "
				 "choose a --pattern",
				 ranks);
	return status ? error_no_memory(error) : 0;
}
