// SPDX-License-Identifier: MIT
/* A segment's flows as series, and its cells as their histograms and those of the profiles. */
#include "segment/reader.h"

#define DIRECTIONS 3

/* One record's key, with rows for references. Spilled messages make a flow with no entry. */
struct flow {
	struct segment_key key;
	struct entry *entry;
	struct bucket spilled;
};

/* Series are numbered from 1, and the profiles after them. */
struct cell {
	uint32_t owner;
	uint16_t histogram;
	uint16_t bucket;
	struct bucket total;
};

struct series_table {
	VECTOR(struct flow) flows;
	VECTOR(struct segment_key) keys; /* of each series */
	VECTOR(struct cell) cells;
};

static bool key_resolve(struct reader *reader, struct segment_key *key)
{
	if (!layer_valid(key->layer) || key->op >= SEGMENT_OPS || key->direction >= DIRECTIONS ||
	    key->per_peer > 1)
		return reader_damage(reader);
	key->call &= SEGMENT_CALL_ID;
	return (!key->call || call_name_find(reader, key->call)) &&
	       peer_resolve(reader, &key->peer) &&
	       reader_row(reader, SEGMENT_PATTERN, key->pattern, &key->pattern) &&
	       reader_row(reader, SEGMENT_COMMUNICATOR, key->communicator, &key->communicator) &&
	       reader_row(reader, SEGMENT_PORT, key->port, &key->port);
}

static void spilled_collect(struct reader *reader, struct series_table *table,
			    const struct segment_thread *thread, uint8_t layer)
{
	for (uint8_t slot = 0; slot < SEGMENT_OPS * 2; slot++) {
		uint8_t op = slot / 2, inbound = slot % 2;
		struct flow flow = {
			.key = { .peer = SEGMENT_PEER_OTHER, .layer = layer, .op = op },
			.spilled = thread->spilled[layer][op][inbound]
		};

		flow.key.direction = inbound ? VERNIER__DIRECTION__DIRECTION_INBOUND :
					       VERNIER__DIRECTION__DIRECTION_OUTBOUND;
		if (flow.spilled.count)
			reader_push(reader, &table->flows, flow);
	}
}

static void flows_collect(struct reader *reader, struct series_table *table)
{
	vector_for_each(entry, &reader->entries[SEGMENT_FLOW]) {
		struct flow flow = { .key = ((const struct segment_flow *)entry->record)->key,
				     .entry = entry };

		if (key_resolve(reader, &flow.key))
			reader_push(reader, &table->flows, flow);
	}
	vector_for_each(entry, &reader->entries[SEGMENT_THREAD])
		for (uint8_t layer = 1; layer < SEGMENT_LAYERS; layer++)
			spilled_collect(reader, table, entry->record, layer);
}

/* The peer comes last, so that rows which differ least are neighbours, and compress. */
static int flow_compare(const void *left, const void *right)
{
	const struct segment_key *a = &((const struct flow *)left)->key;
	const struct segment_key *b = &((const struct flow *)right)->key;
	const uint32_t members[][2] = {
		{ a->layer, b->layer },
		{ a->pattern, b->pattern },
		{ a->op, b->op },
		{ a->direction, b->direction },
		{ a->communicator, b->communicator },
		{ a->call, b->call },
		{ a->per_peer, b->per_peer },
		{ a->port, b->port },
		{ a->peer, b->peer },
	};

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if (members[i][0] != members[i][1])
			return order_of(members[i][0], members[i][1]);
	return 0;
}

/* Their sizes are lost but for the sum, so they all count in the bucket of the mean. */
static void spilled_add(struct reader *reader, struct series_table *table, struct bucket total)
{
	uint64_t mean = total.sum / total.count + (total.sum % total.count != 0);
	struct cell cell = { (uint32_t)table->keys.count, SEGMENT_SIZES,
			     (uint16_t)buckets_find(&reader->header.size_buckets, mean), total };

	reader->snapshot->header->overflow_messages += total.count;
	reader_push(reader, &table->cells, cell);
}

static void flows_merge(struct reader *reader, struct series_table *table)
{
	reader_sort(table->flows.items, table->flows.count, sizeof(struct flow), flow_compare);
	vector_for_each(flow, &table->flows) {
		if (flow == table->flows.items || flow_compare(flow - 1, flow))
			reader_push(reader, &table->keys, flow->key);
		if (flow->entry)
			flow->entry->row = (uint32_t)table->keys.count;
		else
			spilled_add(reader, table, flow->spilled);
	}
}

/* The type of record that a cell's reference leads to, if it is sound. */
static enum segment_type owner_type(const struct reader *reader, const struct segment_cell *cell)
{
	const char *data = reader->copy->data;

	if (cell->histogram != SEGMENT_DURATIONS)
		return cell->histogram <= SEGMENT_GAPS ? SEGMENT_FLOW : SEGMENT_PROFILE;
	if (cell->owner % sizeof(uint64_t) == 0 &&
	    cell->owner + sizeof(struct segment_record) <= reader->copy->bytes &&
	    ((const struct segment_record *)(data + cell->owner))->type == SEGMENT_PROFILE)
		return SEGMENT_PROFILE;
	return SEGMENT_FLOW;
}

static bool bucket_valid(const struct reader *reader, const struct cell *cell, uint32_t pattern)
{
	bool time = cell->histogram == SEGMENT_DURATIONS || cell->histogram == SEGMENT_GAPS;

	return cell->histogram < SEGMENT_HISTOGRAMS &&
	       cell->bucket < buckets_count(time ? &reader->header.time_buckets :
						   pattern_size_buckets(reader, pattern));
}

static void cell_collect(struct reader *reader, struct series_table *table,
			 const struct segment_cell *record)
{
	enum segment_type type = owner_type(reader, record);
	const struct entry *owner = reader_find(reader, type, record->owner);
	struct cell cell = { 0, record->histogram, record->bucket, record->total };
	uint32_t pattern;

	if (!owner || !owner->row || !cell.total.count ||
	    (type == SEGMENT_FLOW && !table->keys.items))
		return;
	cell.owner = owner->row + (type == SEGMENT_FLOW ? 0 : (uint32_t)table->keys.count);
	pattern = type == SEGMENT_FLOW ?
			  table->keys.items[owner->row - 1].pattern :
			  reader->snapshot->pattern_profiles[owner->row - 1]->pattern;
	if (!bucket_valid(reader, &cell, pattern)) {
		reader_damage(reader);
		return;
	}
	if (!cell.bucket)
		cell.total.sum = 0;
	if (cell.histogram == SEGMENT_SIZES) {
		const struct segment_flow *flow = owner->record;

		if (flow->overflow && !flow->key.per_peer)
			reader->snapshot->header->overflow_messages += cell.total.count;
	}
	reader_push(reader, &table->cells, cell);
}

static void dense_collect(struct reader *reader, struct series_table *table,
			  const struct segment_dense *dense)
{
	for (uint32_t i = 0; i < segment_dense_cell_count(dense) && !reader->failed; i++) {
		struct segment_cell cell = segment_dense_cell(dense, i);

		if (cell.total.count)
			cell_collect(reader, table, &cell);
	}
}

static uint64_t cell_place(const struct cell *cell)
{
	return (uint64_t)cell->owner << 32 | (uint32_t)cell->histogram << 16 | cell->bucket;
}

static int cell_compare(const void *a, const void *b)
{
	return order_of(cell_place(a), cell_place(b));
}

static void cells_merge(struct reader *reader, struct series_table *table)
{
	struct cell *cells = table->cells.items;
	size_t kept = 0;

	reader_sort(cells, table->cells.count, sizeof(*cells), cell_compare);
	vector_for_each(cell, &table->cells) {
		struct bucket *total;

		if (!kept || cell_compare(&cells[kept - 1], cell)) {
			cells[kept++] = *cell;
			continue;
		}
		total = &cells[kept - 1].total;
		total->sum += cell->total.sum;
		if (__builtin_add_overflow(total->count, cell->total.count, &total->count)) {
			total->count = UINT64_MAX;
			reader_damage(reader);
		}
	}
	reader->bucket_count = table->cells.count = kept;
}

/* Returns the sum of the counts. */
static uint64_t histogram_build(struct reader *reader, const struct cell *cells, size_t count,
				Vernier__Histogram **field)
{
	Vernier__Histogram *message = builder_new(reader->arena, &vernier__histogram__descriptor);
	uint64_t total = 0;

	if (!message)
		return 0;
	message->buckets = arena_array(reader->arena, count, sizeof(uint32_t));
	message->counts = arena_array(reader->arena, count, sizeof(uint64_t));
	message->sums = arena_array(reader->arena, count, sizeof(uint64_t));
	if (!message->buckets || !message->counts || !message->sums)
		return 0;
	message->n_buckets = message->n_counts = message->n_sums = count;
	for (size_t i = 0; i < count; i++) {
		message->buckets[i] = cells[i].bucket;
		message->counts[i] = cells[i].total.count;
		message->sums[i] = cells[i].total.sum;
		total += cells[i].total.count;
	}
	*field = message;
	return total;
}

static void series_fill(struct reader *reader, Vernier__Series *series, const struct cell *cells,
			size_t count)
{
	Vernier__Histogram **fields[] = {
		[SEGMENT_SIZES] = &series->sizes,
		[SEGMENT_DURATIONS] = &series->durations,
		[SEGMENT_GAPS] = &series->gaps,
	};
	uint64_t total = histogram_build(reader, cells, count, fields[cells->histogram]);

	if (cells->histogram == SEGMENT_SIZES && !series->per_peer)
		reader->folded[series->layer] += total;
	/* A pattern can be timed in a process that is not. */
	if (cells->histogram != SEGMENT_SIZES)
		reader->snapshot->header->timing = true;
}

static void profile_fill(struct reader *reader, Vernier__PatternProfile *profile,
			 const struct cell *cells, size_t count)
{
	Vernier__Histogram **fields[] = {
		[SEGMENT_DURATIONS] = &profile->durations,
		[SEGMENT_PARTNERS] = &profile->partners,
		[SEGMENT_FAN_IN] = &profile->fan_in,
		[SEGMENT_BYTES] = &profile->bytes,
		[SEGMENT_RANK_DISTANCES] = &profile->rank_distances,
		[SEGMENT_BLOCK_BYTES] = &profile->block_bytes,
		[SEGMENT_STRIDE_BYTES] = &profile->stride_bytes,
	};
	uint64_t total = histogram_build(reader, cells, count, fields[cells->histogram]);

	if (cells->histogram == SEGMENT_DURATIONS)
		profile->instances = total;
}

static Vernier__Series *series_add(struct reader *reader, const struct segment_key *key)
{
	Vernier__Series *series = builder_new(reader->arena, &vernier__series__descriptor);

	if (!series)
		return NULL;
	series->process = reader->process;
	series->layer = key->layer;
	series->pattern = key->pattern;
	series->op = key->op;
	series->direction = key->direction;
	series->port = key->port;
	series->communicator = key->communicator;
	series->per_peer = key->per_peer;
	if (key->call)
		series->call = call_name_find(reader, key->call)->word;
	peer_use(reader, key->peer, &series->peer);
	reader->snapshot->series[reader->snapshot->n_series++] = series;
	return series;
}

/* A flow without a message makes no series. */
static void histograms_build(struct reader *reader, const struct series_table *table)
{
	const struct cell *cells = table->cells.items;
	Vernier__Snapshot *snapshot = reader->snapshot;
	Vernier__Series *series = NULL;

	snapshot->series = arena_array(reader->arena, table->keys.count, sizeof(void *));
	for (size_t first = 0, end = 0; snapshot->series && first < table->cells.count;
	     first = end) {
		uint32_t owner = cells[first].owner;

		while (end < table->cells.count && cells[end].owner == owner &&
		       cells[end].histogram == cells[first].histogram)
			end++;
		if (owner > table->keys.count) {
			profile_fill(reader,
				     snapshot->pattern_profiles[owner - table->keys.count - 1],
				     cells + first, end - first);
			continue;
		}
		if (!first || cells[first - 1].owner != owner)
			series = series_add(reader, &table->keys.items[owner - 1]);
		if (series)
			series_fill(reader, series, cells + first, end - first);
	}
}

void series_build(struct reader *reader)
{
	struct series_table table = { 0 };

	flows_collect(reader, &table);
	flows_merge(reader, &table);
	vector_free(&table.flows);
	vector_for_each(entry, &reader->entries[SEGMENT_CELL])
		if (!reader->failed)
			cell_collect(reader, &table, entry->record);
	vector_for_each(entry, &reader->entries[SEGMENT_DENSE])
		dense_collect(reader, &table, entry->record);
	cells_merge(reader, &table);
	if (!reader->failed)
		histograms_build(reader, &table);
	vector_free(&table.keys);
	vector_free(&table.cells);
}
