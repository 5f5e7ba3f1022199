// SPDX-License-Identifier: MIT
/* Ranks that stand out: by how many address them, by what they move, or by how little they wait. */
#include <errno.h>

#include "analysis/advice_private.h"

#define FAN_IN_LEAST_PEERS 12
#define FAN_IN_FACTOR 4
#define FAN_IN_LEAST_MESSAGES 100
#define VOLUME_FACTOR 2
#define VOLUME_LEAST_BYTES (1 << 20)
#define WAITING_LEAST_SHARE 0.1
#define WAITING_LEAST_NS (100 * NS_PER_MS)

struct rank_tally {
	uint32_t rank;
	uint64_t peers; /* that address it */
	struct bucket addressed;
	struct bucket started;
};

typedef VECTOR(struct rank_tally) rank_tallies;

static struct rank_tally *tally_get(rank_tallies *tallies, uint32_t *numbers, uint32_t rank)
{
	if (!numbers[rank] && !vector_push(tallies, (struct rank_tally){ .rank = rank }))
		numbers[rank] = (uint32_t)tallies->count;
	return numbers[rank] && tallies->items ? &tallies->items[numbers[rank] - 1] : NULL;
}

static int tallies_add(rank_tallies *tallies, uint32_t *numbers, const struct advice_cell *cell,
		       struct bucket amount)
{
	struct rank_tally *tally = tally_get(tallies, numbers, cell->rank);

	if (!tally)
		return -ENOMEM;
	bucket_add(&tally->started, amount);
	if (cell->peer == PEER_UNKNOWN)
		return 0;
	tally = tally_get(tallies, numbers, cell->peer);
	if (!tally)
		return -ENOMEM;
	tally->peers++;
	bucket_add(&tally->addressed, amount);
	return 0;
}

static int tally_compare(const void *left, const void *right, void *unused)
{
	const struct rank_tally *a = left, *b = right;
	int order = compare_u64(b->peers, a->peers) ?: amount_compare(a->addressed, b->addressed);

	return order ?: compare_u64(a->rank, b->rank);
}

/* The ranks that take part in @scope, those with the most peers first. */
static int tallies_gather(rank_tallies *tallies, uint32_t *numbers,
			  const struct advice_scope *scope)
{
	int status = 0;

	for (size_t first = 0, end; !status && first < scope->cells.count; first = end) {
		const struct advice_cell *cell = &scope->cells.items[first];
		struct bucket amount;

		end = cells_pair(&scope->cells, first, &amount);
		if (cell->peer != cell->rank)
			status = tallies_add(tallies, numbers, cell, amount);
	}
	vector_for_each(tally, tallies)
		numbers[tally->rank] = 0;
	vector_sort(tallies, tally_compare, NULL);
	return status;
}

static int fan_in_check(struct advice_survey *survey, const struct advice_scope *scope,
			const rank_tallies *tallies)
{
	const struct rank_tally *most = tallies->items;
	struct advice_finding finding = {
		.kind = ADVICE_FAN_IN,
		.fan_in = { most->rank, most->peers, most[tallies->count / 2].peers,
			    most->addressed },
	};
	double messages = (double)most->addressed.count, bytes = (double)most->addressed.sum;

	if (most->peers < FAN_IN_LEAST_PEERS ||
	    most->peers < FAN_IN_FACTOR * finding.fan_in.median_peers ||
	    (most->addressed.count < FAN_IN_LEAST_MESSAGES && bytes < VOLUME_LEAST_BYTES))
		return 0;
	vector_for_each(tally, tallies) {
		messages -= (double)tally->addressed.count / (double)tallies->count;
		bytes -= (double)tally->addressed.sum / (double)tallies->count;
	}
	finding.gain_ns = fmax(machine_busy_ns(&survey->advice->machine, messages, bytes), 0);
	return advice_add(survey, scope->key, finding);
}

static int volume_check(struct advice_survey *survey, const struct advice_scope *scope,
			const rank_tallies *tallies)
{
	struct advice_finding finding = { .kind = ADVICE_VOLUME };
	struct imbalance_evidence *volume = &finding.imbalance;
	uint64_t total = 0;

	vector_for_each(tally, tallies) {
		/* What a rank that was not recorded sent is unknown, not nothing. */
		if (scope_world(survey, scope)->lacks_ranks && !tally->started.count)
			continue;
		volume->ranks++;
		total += tally->started.sum;
		if (tally->started.sum > volume->own) {
			volume->own = tally->started.sum;
			volume->rank = tally->rank;
		}
	}
	volume->mean = total / (volume->ranks ?: 1);
	if (volume->ranks < SHAPE_MIN_RANKS || volume->own / VOLUME_FACTOR < volume->mean ||
	    volume->own - volume->mean < VOLUME_LEAST_BYTES)
		return 0;
	finding.gain_ns =
		machine_busy_ns(&survey->advice->machine, 0, (double)(volume->own - volume->mean));
	return advice_add(survey, scope->key, finding);
}

int advise_balance(struct advice_survey *survey, const struct advice_scope *scope)
{
	rank_tallies tallies = { 0 };
	int status = tallies_gather(&tallies, survey->numbers, scope);

	if (!status && tallies.count)
		status = fan_in_check(survey, scope, &tallies);
	/* A root sends the most by design. */
	if (!status && !scope->collective)
		status = volume_check(survey, scope, &tallies);
	vector_free(&tallies);
	return status;
}

/* One world's time in communication, at one layer. */
struct waiting {
	struct imbalance_evidence least;
	struct spent total;
	bool threaded; /* some rank's threads add up to more than its run */
};

static void waiting_add(struct waiting *waiting, uint32_t rank, struct spent spent)
{
	struct imbalance_evidence *least = &waiting->least;

	if (!least->ranks++ || spent.communication_ns < least->own ||
	    (spent.communication_ns == least->own && rank < least->rank)) {
		least->own = spent.communication_ns;
		least->rank = rank;
	}
	waiting->threaded |= spent.communication_ns > spent.elapsed_ns;
	spent_add(&waiting->total, spent);
}

/* The others wait for the rank that waits least, and would not if it had no more work. */
static int waiting_check(struct advice_survey *survey, struct scope_key key,
			 const struct waiting *waiting)
{
	struct advice_finding finding = { .kind = ADVICE_WAITING, .imbalance = waiting->least };
	struct imbalance_evidence *least = &finding.imbalance;
	double elapsed_ns, excess_ns;

	if (least->ranks < 2)
		return 0;
	least->mean = waiting->total.communication_ns / least->ranks;
	elapsed_ns = (double)waiting->total.elapsed_ns / (double)least->ranks;
	excess_ns = (double)least->mean - (double)least->own;
	if (excess_ns < WAITING_LEAST_NS || excess_ns < WAITING_LEAST_SHARE * elapsed_ns)
		return 0;
	finding.gain_ns = waiting->threaded ? NAN : excess_ns;
	survey->worlds.items[key.world].elapsed_ns =
		max_u64(survey->worlds.items[key.world].elapsed_ns, (uint64_t)elapsed_ns);
	return advice_add(survey, key, finding);
}

static int waiting_check_layer(struct advice_survey *survey, Vernier__Layer layer)
{
	const struct summary *summary = &survey->advice->summary;
	struct waiting *worlds = calloc(survey->worlds.count + 1, sizeof(*worlds));
	int status = 0;

	if (!worlds)
		return -ENOMEM;
	vector_for_each(entry, &summary->traffic.layers[layer].spent.parties) {
		const struct party *party = &summary->catalog.parties.items[entry->party];
		uint32_t world = survey_find_world(survey, party->job, party->world);

		if (party->kind == PARTY_RANK && world != UINT32_MAX)
			waiting_add(&worlds[world], party->number, entry->spent);
	}
	for (uint32_t i = 0; !status && i < survey->worlds.count; i++)
		status = waiting_check(survey, (struct scope_key){ .world = i, .layer = layer },
				       &worlds[i]);
	free(worlds);
	return status;
}

int advise_waiting(struct advice_survey *survey)
{
	return waiting_check_layer(survey, VERNIER__LAYER__LAYER_MPI) ?:
		       waiting_check_layer(survey, VERNIER__LAYER__LAYER_SHMEM);
}
