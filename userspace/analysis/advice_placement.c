// SPDX-License-Identifier: MIT
/* How far the bytes travel in a fabric, beside how far they must and would by chance. */
#include <errno.h>

#include "analysis/advice_private.h"
#include "analysis/locate.h"
#include "fabric/route.h"

#define SAMPLED_RANKS 256
#define MAX_HOPS 255
#define POOR_FACTOR 1.3

struct seat {
	uint64_t key; /* the name_id of a host */
	port_id port; /* FABRIC_NONE where it is on no switch of the fabric */
	uint32_t position; /* of that switch, in the router */
	uint32_t cables; /* to it, that count */
	uint32_t ranks; /* of the world at hand */
};

struct partner {
	uint32_t peer;
	struct bucket amount;
};

/* Bytes times hops, and what they are of. */
struct travel {
	double actual;
	double least;
	double random;
	double bytes;
	double messages;
	uint64_t ranks;
};

struct placing {
	struct advice_survey *survey;
	const struct fabric *fabric;
	struct locator locator;
	struct router router;
	struct map seats;
	VECTOR(struct partner) partners; /* of the rank at hand */
	double messages;
	double message_hops;
	uint64_t slowest_bits_per_second;
};

static void seat_locate(struct seat *seat, const struct placing *placing)
{
	const struct catalog *catalog = &placing->survey->advice->summary.catalog;
	const struct fabric_port *port;
	const port_id *ports;

	seat->port = FABRIC_NONE;
	if (!seat->key ||
	    !locate_host(&placing->locator, catalog_text(catalog, (name_id)seat->key), &ports))
		return;
	port = fabric_port(placing->fabric, *ports);
	seat->position = placing->router.positions[fabric_port(placing->fabric, port->peer)->node];
	seat->cables = !placing->fabric->links.items[port->link].internal;
	if (seat->position != FABRIC_NONE)
		seat->port = *ports;
}

static int seats_gather(struct placing *placing, uint32_t world)
{
	map_free(&placing->seats);
	vector_for_each(rank, &placing->survey->worlds.items[world].ranks) {
		uint64_t host = survey_host(placing->survey, world, *rank);
		bool added;
		struct seat *seat = map_insert(&placing->seats, &host, &added);

		if (!seat)
			return -ENOMEM;
		if (added)
			seat_locate(seat, placing);
		if (seat->port == FABRIC_NONE)
			advice_note(placing->survey, NOTE_NO_HOSTS);
		seat->ranks++;
	}
	return 0;
}

static const struct seat *seat_find(const struct placing *placing, uint32_t world, uint32_t rank)
{
	uint64_t host = survey_host(placing->survey, world, rank);
	const struct seat *seat = map_find(&placing->seats, &host);

	return seat && seat->port != FABRIC_NONE ? seat : NULL;
}

/* @distances lead to the switch of @own. Above MAX_HOPS where there is no way. */
static uint32_t seat_hops(const struct seat *own, const struct seat *seat,
			  const uint16_t *distances)
{
	if (!seat || seat->port == FABRIC_NONE || distances[seat->position] == DISTANCE_NONE)
		return MAX_HOPS + 1;
	if (seat == own)
		return 0;
	return (uint32_t)min_u64(distances[seat->position] + own->cables + seat->cables, MAX_HOPS);
}

static size_t cells_find_rank(const advice_cells *cells, uint32_t rank)
{
	size_t low = 0, high = cells->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (cells->items[middle].rank < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int partner_add(struct placing *placing, const struct advice_cell *cell)
{
	uint32_t *number = &placing->survey->numbers[cell->peer];

	if (!*number && vector_push(&placing->partners, (struct partner){ .peer = cell->peer }))
		return -ENOMEM;
	*number = *number ?: (uint32_t)placing->partners.count;
	bucket_add(&placing->partners.items[*number - 1].amount, cell->amount);
	return 0;
}

static int partner_compare(const void *left, const void *right, void *unused)
{
	const struct partner *a = left, *b = right;

	return amount_compare(a->amount, b->amount);
}

/* The peers of @rank in the scopes from @scope to @end, those that get the most first. */
static int partners_gather(struct placing *placing, const struct advice_scope *scope,
			   const struct advice_scope *end, uint32_t rank)
{
	int status = 0;

	placing->partners.count = 0;
	for (; scope < end; scope++) {
		const advice_cells *cells = &scope->cells;

		for (size_t i = cells_find_rank(cells, rank);
		     !status && i < cells->count && cells->items[i].rank == rank; i++)
			if (cell_is_remote(&cells->items[i]))
				status = partner_add(placing, &cells->items[i]);
	}
	vector_for_each(partner, &placing->partners)
		placing->survey->numbers[partner->peer] = 0;
	vector_sort(&placing->partners, partner_compare, NULL);
	return status;
}

/* Count the other ranks by their hops from @own. Returns their mean. */
static double places_count(const struct placing *placing, const struct seat *own,
			   const uint16_t *distances, uint64_t *places)
{
	double total = 0, count = 0;

	map_for_each(struct seat, seat, &placing->seats)
		places[seat_hops(own, seat, distances)] += seat->ranks - (seat == own);
	for (uint32_t hops = 0; hops <= MAX_HOPS; hops++) {
		total += (double)places[hops] * hops;
		count += (double)places[hops];
	}
	return total / fmax(count, 1);
}

static void placing_note_speed(struct placing *placing, const struct seat *seat)
{
	link_id link = fabric_port(placing->fabric, seat->port)->link;
	uint64_t rate = placing->fabric->links.items[link].bits_per_second;

	if (rate && (!placing->slowest_bits_per_second || rate < placing->slowest_bits_per_second))
		placing->slowest_bits_per_second = rate;
}

/* No placement does better for a rank than to give its heaviest partners the nearest places. */
static int travel_add(struct travel *travel, struct placing *placing, uint32_t world,
		      const struct seat *own)
{
	const uint16_t *distances =
		router_distances(&placing->router, placing->router.switches[own->position]);
	uint64_t places[MAX_HOPS + 2] = { 0 };
	uint32_t nearest = 0;
	double mean;

	if (!distances)
		return -ENOMEM;
	mean = places_count(placing, own, distances, places);
	travel->ranks++;
	vector_for_each(partner, &placing->partners) {
		const struct seat *seat = seat_find(placing, world, partner->peer);
		uint32_t hops = seat_hops(own, seat, distances);
		double bytes = (double)partner->amount.sum, count = (double)partner->amount.count;

		if (!seat || hops > MAX_HOPS)
			continue;
		while (nearest < MAX_HOPS && !places[nearest])
			nearest++;
		places[nearest]--;
		travel->actual += bytes * hops;
		travel->least += bytes * nearest;
		travel->random += bytes * mean;
		travel->bytes += bytes;
		travel->messages += count;
		placing->messages += count;
		placing->message_hops += count * distances[seat->position];
		if (seat != own)
			placing_note_speed(placing, own);
	}
	return 0;
}

struct world_travel {
	struct scope_key key;
	struct travel travel;
};

static int travel_measure(struct travel *travel, struct placing *placing,
			  const struct advice_scope *first, const struct advice_scope *end)
{
	const struct advice_world *world = scope_world(placing->survey, first);
	size_t count = world->ranks.count, sampled = min_u64(count, SAMPLED_RANKS);
	int status = seats_gather(placing, first->key.world);

	for (size_t i = 0; !status && i < sampled; i++) {
		/* An even stride could meet only one column of a grid. */
		size_t from = i * count / sampled, length = (i + 1) * count / sampled - from;
		uint32_t rank = world->ranks.items[from + map_mix(1, i) % length];
		const struct seat *own = seat_find(placing, first->key.world, rank);

		if (own)
			status = partners_gather(placing, first, end, rank) ?:
					 travel_add(travel, placing, first->key.world, own);
	}
	return status;
}

static void machine_take_fabric(struct advice_machine *machine, const struct placing *placing)
{
	double bytes_per_second = (double)placing->slowest_bits_per_second / 8;
	struct machine_figure *speed = &machine->bytes_per_second;

	machine->hops_known = placing->messages > 0;
	machine->hops = machine->hops_known ? placing->message_hops / placing->messages : 0;
	if (bytes_per_second > 0 &&
	    (speed->origin == ORIGIN_ASSUMED || bytes_per_second < speed->value))
		*speed = (struct machine_figure){ bytes_per_second, ORIGIN_FABRIC };
}

static int travel_check(struct advice_survey *survey, struct scope_key key,
			const struct travel *travel)
{
	const struct advice_machine *machine = &survey->advice->machine;
	struct advice_finding finding = { .kind = ADVICE_PLACEMENT };

	/* The bound may be out of reach, so a placement must also be nearer to chance than to it. */
	if (travel->actual <= POOR_FACTOR * travel->least ||
	    2 * travel->actual <= travel->least + travel->random)
		return 0;
	finding.placement = (struct placement_evidence){ travel->actual / travel->bytes,
							 travel->least / travel->bytes,
							 travel->random / travel->bytes,
							 travel->ranks };
	finding.gain_ns =
		machine->bytes_per_second.origin == ORIGIN_ASSUMED ?
			NAN :
			machine_busy_ns(machine, 0, travel->bytes / (double)travel->ranks) *
				(1 - travel->least / travel->actual);
	return advice_add(survey, key, finding);
}

static int placing_run(struct placing *placing)
{
	struct advice_survey *survey = placing->survey;
	VECTOR(struct world_travel) travels = { 0 };
	int status = 0;

	for (size_t first = 0, end; !status && first < survey->scopes.count; first = end) {
		const struct advice_scope *scopes = survey->scopes.items;
		struct world_travel own = { .key.world = scopes[first].key.world,
					    .key.layer = scopes[first].key.layer };

		end = first;
		while (end < survey->scopes.count && scopes[end].key.world == own.key.world &&
		       scopes[end].key.layer == own.key.layer)
			end++;
		status = travel_measure(&own.travel, placing, &scopes[first], &scopes[end]) ?:
				 vector_push(&travels, own);
	}
	machine_take_fabric(&survey->advice->machine, placing);
	vector_for_each(own, &travels)
		status = status ?: travel_check(survey, own->key, &own->travel);
	vector_free(&travels);
	return status;
}

int advise_placement(struct advice_survey *survey, const struct fabric *fabric)
{
	struct placing placing = { .survey = survey,
				   .fabric = fabric,
				   .seats = MAP_OF(struct seat) };
	int status = locator_init(&placing.locator, fabric) ?: router_init(&placing.router, fabric);

	status = status ?: placing_run(&placing);
	vector_free(&placing.partners);
	map_free(&placing.seats);
	router_free(&placing.router);
	locator_free(&placing.locator);
	return status;
}
