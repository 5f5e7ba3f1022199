// SPDX-License-Identifier: MIT
#include "analysis/traffic.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/order.h"

#define PATTERN_MAX_DEPTH 32
#define PATTERN_PATH_SIZE (PATTERN_MAX_DEPTH * 256)

struct operation_position {
	struct operation_key key;
	size_t position;
};

struct stream_pattern {
	name_id path;
	bool selected;
	const Vernier__Buckets *size_buckets; /* where they are finer than the header's */
};

/* What the series of one stream have in common. */
struct recording {
	const struct stream *stream;
	const struct stream_peers *peers;
	struct stream_pattern *patterns; /* by reference */
	struct buckets size_buckets;
	struct buckets time_buckets;
};

/* Returns whether @message clashes with @buckets. */
static bool buckets_take_in(struct buckets *buckets, const Vernier__Buckets *message, bool first)
{
	struct buckets other;

	if (first)
		return buckets_decode(buckets, message);
	return buckets_decode(&other, message) || buckets_unify(buckets, &other);
}

void traffic_init(struct traffic *traffic, struct catalog *catalog)
{
	*traffic = (struct traffic){ .catalog = catalog };
	for (size_t i = 0; i < LAYER_COUNT; i++) {
		struct layer_traffic *layer = &traffic->layers[i];

		layer->operation_positions = MAP_OF(struct operation_position);
		layer->ports = layer->patterns = MAP_OF(struct tally);
	}
	for (size_t i = 0, timed = 0; i < dump_stream_count(catalog->dump); i++) {
		const Vernier__Header *header = dump_header(catalog->dump, i);

		traffic->sizes_clash |=
			buckets_take_in(&traffic->size_buckets, header->size_buckets, !i);
		if (header->timing)
			traffic->times_clash |= buckets_take_in(&traffic->time_buckets,
								header->time_buckets, !timed++);
	}
}

static struct stream_pattern pattern_describe(struct catalog *catalog,
					      const Vernier__Snapshot *snapshot, uint32_t reference)
{
	const char *names[PATTERN_MAX_DEPTH], *wanted = catalog->selection.pattern;
	char path[PATTERN_PATH_SIZE + 1] = "";
	bool selected = !wanted;
	size_t depth = 0;
	int length = 0;

	for (; reference && depth < PATTERN_MAX_DEPTH; depth++) {
		names[depth] = snapshot->patterns[reference - 1]->name;
		reference = snapshot->patterns[reference - 1]->parent;
	}
	while (depth--) {
		length += sprintf(path + length, "%s%.255s", length ? "/" : "", names[depth]);
		selected = selected || !strcmp(wanted, names[depth]) || !strcmp(wanted, path);
	}
	return (struct stream_pattern){ names_add(&catalog->names, path), selected, NULL };
}

static int recording_open(struct recording *recording, struct traffic *traffic)
{
	const struct stream *stream = recording->stream;
	const Vernier__Snapshot *snapshot = stream->snapshot;

	recording->patterns =
		arena_array(stream->arena, snapshot->n_patterns + 1, sizeof(struct stream_pattern));
	if (!recording->patterns)
		return -ENOMEM;
	for (uint32_t i = 0; i <= snapshot->n_patterns; i++) {
		recording->patterns[i] = pattern_describe(traffic->catalog, snapshot, i);
		traffic->pattern_found |= recording->patterns[i].selected;
	}
	for (size_t i = 0; i < snapshot->n_pattern_profiles; i++) {
		const Vernier__PatternProfile *profile = snapshot->pattern_profiles[i];

		if (profile->size_buckets)
			recording->patterns[profile->pattern].size_buckets = profile->size_buckets;
	}
	traffic->sizes_clash |=
		!!buckets_decode(&recording->size_buckets, stream->header->size_buckets);
	traffic->times_clash |=
		!!buckets_decode(&recording->time_buckets, stream->header->time_buckets);
	return 0;
}

static struct operation *operation_get(struct layer_traffic *layer, struct operation_key key)
{
	struct operation_position *entry = map_insert(&layer->operation_positions, &key, NULL);

	if (entry && !entry->position &&
	    !vector_push(&layer->operations, (struct operation){ .key = key }))
		entry->position = layer->operations.count;
	return entry && entry->position ? &layer->operations.items[entry->position - 1] : NULL;
}

/* Whether a histogram in @from can be added to one in @to. */
static bool buckets_fit(const struct buckets *from, const struct buckets *to)
{
	return from->scale >= to->scale && from->edge_count == to->edge_count &&
	       !memcmp(from->edges, to->edges, to->edge_count * sizeof(uint64_t));
}

static int operation_add_histograms(struct operation *operation, struct traffic *traffic,
				    const struct recording *recording,
				    const Vernier__Series *series)
{
	const Vernier__Buckets *finer = recording->patterns[series->pattern].size_buckets;
	const struct buckets *sizes = &recording->size_buckets, *times = &recording->time_buckets;
	struct buckets own;

	if (finer) {
		traffic->sizes_clash |= buckets_decode(&own, finer) ||
					!buckets_fit(&own, &traffic->size_buckets);
		sizes = &own;
	}
	if (!traffic->sizes_clash &&
	    histogram_merge(&operation->sizes, &traffic->size_buckets, series->sizes, sizes))
		return -ENOMEM;
	if (traffic->times_clash || !recording->stream->header->timing)
		return 0;
	if (histogram_merge(&operation->durations, &traffic->time_buckets, series->durations,
			    times))
		return -ENOMEM;
	return histogram_merge(&operation->gaps, &traffic->time_buckets, series->gaps, times);
}

static int tally_add(struct map *tallies, uint64_t key, bool inbound, struct bucket amount)
{
	struct tally *tally = map_insert(tallies, &key, NULL);

	if (!tally)
		return -ENOMEM;
	bucket_add(inbound ? &tally->received : &tally->sent, amount);
	return 0;
}

static int flow_add(struct flows *flows, party_id self, party_id peer, bool inbound,
		    struct bucket amount)
{
	struct flow *flow = inbound ? flows_get(flows, peer, self) : flows_get(flows, self, peer);

	if (!flow)
		return -ENOMEM;
	bucket_add(inbound ? &flow->received : &flow->sent, amount);
	return 0;
}

static struct bucket series_total(const Vernier__Series *series)
{
	struct bucket total = { 0 };

	for (size_t i = 0; series->sizes && i < series->sizes->n_buckets; i++)
		bucket_add(&total,
			   (struct bucket){ series->sizes->counts[i], series->sizes->sums[i] });
	return total;
}

static int traffic_add_series(struct traffic *traffic, const struct recording *recording,
			      const Vernier__Series *series)
{
	struct layer_traffic *layer = &traffic->layers[enum_known(series->layer, LAYER_COUNT)];
	const struct stream *stream = recording->stream;
	struct catalog *catalog = traffic->catalog;
	bool whole = series->op == VERNIER__OP__OP_COLLECTIVE && !series->per_peer;
	bool inbound = series->direction == VERNIER__DIRECTION__DIRECTION_INBOUND ||
		       series->op == VERNIER__OP__OP_RECV;
	party_id self = catalog_process_party(catalog, stream->processes[series->process]);
	party_id peer = whole ? catalog_party(catalog, (struct party){ .kind = PARTY_COLLECTIVE }) :
				resolve_series(catalog, stream, recording->peers, series);
	struct operation_key key = { enum_known(series->op, OP_COUNT), inbound,
				     whole ? names_add(&catalog->names, series->call) : 0 };
	struct bucket amount = series_total(series);
	struct operation *operation;

	if (series->per_peer)
		return flow_add(&layer->shares, self, peer, inbound, amount);
	operation = operation_get(layer, key);
	if (!operation || operation_add_histograms(operation, traffic, recording, series))
		return -ENOMEM;
	bucket_add(&operation->total, amount);
	if (tally_add(&layer->ports, stream->ports[series->port], inbound, amount) ||
	    tally_add(&layer->patterns, recording->patterns[series->pattern].path, inbound, amount))
		return -ENOMEM;
	return flow_add(&layer->flows, self, peer, inbound, amount);
}

static bool layer_is_selected(const struct traffic *traffic, Vernier__Layer layer)
{
	return !traffic->catalog->selection.layer || traffic->catalog->selection.layer == layer;
}

/* A queue pair whose messages were missed still shows who talks to whom. */
static int traffic_add_queue_pair(struct traffic *traffic, const struct stream *stream,
				  const Vernier__QueuePair *message, const struct far_end *end)
{
	struct layer_traffic *layer = &traffic->layers[VERNIER__LAYER__LAYER_VERBS];
	unsigned int coverage = enum_known(message->coverage, VERNIER__COVERAGE__COVERAGE_FULL + 1);
	process_id process = stream->processes[message->process];
	uint64_t port = stream->ports[message->port];
	struct tally *tally;
	struct flow *flow;

	if (!traffic->catalog->processes.items[process].selected)
		return 0;
	layer->present = true;
	layer->observed |= coverage != VERNIER__COVERAGE__COVERAGE_NONE;
	if (message->port && !header_omits(stream->header, "port")) {
		tally = map_insert(&layer->ports, &port, NULL);
		if (!tally)
			return -ENOMEM;
		tally->coverage |= 1U << coverage;
	}
	if (coverage == VERNIER__COVERAGE__COVERAGE_FULL || !end->party)
		return 0;
	flow = flows_get(&layer->flows, catalog_process_party(traffic->catalog, process),
			 end->party);
	if (!flow)
		return -ENOMEM;
	flow->coverage |= 1U << coverage;
	return 0;
}

int traffic_add(struct traffic *traffic, const struct stream *stream,
		const struct stream_peers *peers)
{
	const Vernier__Snapshot *snapshot = stream->snapshot;
	const struct catalog *catalog = traffic->catalog;
	struct recording recording;
	int status;

	recording.stream = stream;
	recording.peers = peers;
	status = recording_open(&recording, traffic);
	for (size_t i = 0; !status && i < snapshot->n_series; i++) {
		const Vernier__Series *series = snapshot->series[i];
		struct layer_traffic *layer =
			&traffic->layers[enum_known(series->layer, LAYER_COUNT)];

		if (!layer_is_selected(traffic, series->layer) ||
		    !catalog->processes.items[stream->processes[series->process]].selected)
			continue;
		layer->present = layer->observed = true;
		if (recording.patterns[series->pattern].selected &&
		    (!catalog->selection.op || catalog->selection.op == series->op))
			status = traffic_add_series(traffic, &recording, series);
	}
	if (!layer_is_selected(traffic, VERNIER__LAYER__LAYER_VERBS))
		return status;
	for (size_t i = 0; !status && i < snapshot->n_queue_pairs; i++)
		status = traffic_add_queue_pair(traffic, stream, snapshot->queue_pairs[i],
						&peers->far_ends[i]);
	return status;
}

static int operation_compare(const void *left, const void *right, void *names)
{
	const struct operation_key *a = left, *b = right;

	return compare_u64(a->op, b->op)		   ?:
		       compare_u64(a->inbound, b->inbound) ?:
							     names_compare(names, a->call, b->call);
}

int traffic_finish(struct traffic *traffic)
{
	for (size_t i = 0; i < LAYER_COUNT; i++) {
		struct layer_traffic *layer = &traffic->layers[i];

		if (flows_settle(&layer->flows, traffic->catalog) ||
		    flows_settle(&layer->shares, traffic->catalog))
			return -ENOMEM;
		vector_for_each(flow, &layer->flows.list)
			bucket_add(&layer->total, flow->sent);
		map_free(&layer->operation_positions);
		vector_sort(&layer->operations, operation_compare, &traffic->catalog->names);
		vector_for_each(operation, &layer->operations) {
			if (traffic->sizes_clash)
				histogram_free(&operation->sizes);
			if (traffic->times_clash) {
				histogram_free(&operation->durations);
				histogram_free(&operation->gaps);
			}
		}
	}
	return 0;
}

void traffic_free(struct traffic *traffic)
{
	for (size_t i = 0; i < LAYER_COUNT; i++) {
		struct layer_traffic *layer = &traffic->layers[i];

		vector_for_each(operation, &layer->operations) {
			histogram_free(&operation->sizes);
			histogram_free(&operation->durations);
			histogram_free(&operation->gaps);
		}
		vector_free(&layer->operations);
		map_free(&layer->operation_positions);
		flows_free(&layer->flows);
		flows_free(&layer->shares);
		map_free(&layer->ports);
		map_free(&layer->patterns);
	}
}

Vernier__Layer traffic_main_layer(const struct traffic *traffic)
{
	for (size_t i = VERNIER__LAYER__LAYER_VERBS; i < LAYER_COUNT; i++)
		if (traffic->layers[i].observed)
			return (Vernier__Layer)i;
	return traffic->catalog->selection.layer ?: VERNIER__LAYER__LAYER_VERBS;
}
