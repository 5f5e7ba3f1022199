// SPDX-License-Identifier: MIT
#include "analysis/demand.h"

#include <errno.h>

#include "analysis/queue_pairs.h"

#define VERBS VERNIER__LAYER__LAYER_VERBS

struct pair_key {
	port_id source;
	port_id destination;
	uint32_t job;
	uint32_t layer;
};

/* A send can be recorded at both ends. A read is recorded where it was started. */
struct pair {
	struct pair_key key;
	struct bucket sent;
	struct bucket received;
	struct bucket read;
	bool unobserved;
};

struct gathering {
	struct demand *demand;
	struct catalog *catalog;
	struct map pairs;
	struct demand_job (*jobs)[LAYER_COUNT];
};

static int gather_ports(void *context, const struct stream *stream)
{
	struct demand *demand = context;
	const char *host = stream->header->host;

	/* The catalog makes no new port here, having seen every stream. */
	demand->ports[stream->ports[0]] =
		locate_port(&demand->locator, host,
			    stream->snapshot->n_ports == 1 ? stream->snapshot->ports[0] : NULL);
	for (size_t i = 0; i < stream->snapshot->n_ports; i++) {
		port_id *port = &demand->ports[stream->ports[i + 1]];

		if (*port == FABRIC_NONE)
			*port = locate_port(&demand->locator, host, stream->snapshot->ports[i]);
	}
	return 0;
}

port_id demand_far_port(const struct demand *demand, port_id local, const struct far_end *end)
{
	const struct address *address =
		addresses_get(&demand->summary.catalog.addresses, end->address);
	Vernier__Peer peer = VERNIER__PEER__INIT;

	if (end->port && demand->ports[end->port] != FABRIC_NONE)
		return demand->ports[end->port];
	if (!end->address)
		return FABRIC_NONE;
	peer.gid = (ProtobufCBinaryData){ sizeof(address->key.gid), (uint8_t *)address->key.gid };
	peer.lid = (uint32_t)address->key.lid;
	return locate_peer(&demand->locator, local, &peer);
}

static struct pair *gather_pair(struct gathering *gathering, struct pair_key key)
{
	return map_insert(&gathering->pairs, &key, NULL);
}

static port_id series_far_port(struct gathering *gathering, const struct stream *stream,
			       const struct stream_peers *peers, const Vernier__Series *series)
{
	struct demand *demand = gathering->demand;
	const Vernier__Peer *peer = stream_peer(stream, series->peer);
	port_id local = demand->ports[stream->ports[series->port]];
	port_id found = locate_peer(&demand->locator, local, peer);
	struct far_end end = { 0 };
	const struct address *address;

	if (found != FABRIC_NONE || !peer)
		return found;
	if (peers->first[series->peer])
		return demand_far_port(demand, local,
				       &peers->far_ends[peers->first[series->peer] - 1]);
	address = addresses_get(&gathering->catalog->addresses,
				catalog_peer_address(gathering->catalog,
						     stream->ports[series->port], peer));
	end.port = address->owner_count == 1 ? address->owners[0] : 0;
	return demand_far_port(demand, local, &end);
}

static int gather_series(struct gathering *gathering, const struct stream *stream,
			 const struct stream_peers *peers, const Vernier__Series *series)
{
	const struct process *process =
		&gathering->catalog->processes.items[stream->processes[series->process]];
	struct demand_job *job = &gathering->jobs[stream->job][VERBS];
	port_id near = gathering->demand->ports[stream->ports[series->port]], far;
	bool inbound = series->direction == VERNIER__DIRECTION__DIRECTION_INBOUND ||
		       series->op == VERNIER__OP__OP_RECV;
	bool read = series->op == VERNIER__OP__OP_READ;
	struct bucket amount = message_total(series->sizes);
	struct pair *pair;

	if (series->layer != VERBS || !process->selected || (inbound && read) ||
	    (process->verbs_by_library && !stream->library))
		return 0;
	far = series_far_port(gathering, stream, peers, series);
	if (near == FABRIC_NONE || far == FABRIC_NONE || near == far) {
		if (!inbound)
			bucket_add(near == far && far != FABRIC_NONE ? &job->local : &job->unplaced,
				   amount);
		return 0;
	}
	pair = gather_pair(gathering,
			   (struct pair_key){ inbound || read ? far : near,
					      inbound || read ? near : far, stream->job, VERBS });
	if (!pair)
		return -ENOMEM;
	bucket_add(read ? &pair->read : inbound ? &pair->received : &pair->sent, amount);
	return 0;
}

static int gather_queue_pair(struct gathering *gathering, const struct stream *stream,
			     const Vernier__QueuePair *message, const struct far_end *end)
{
	struct demand *demand = gathering->demand;
	port_id near = demand->ports[stream->ports[message->port]], far;
	struct pair *pair;

	if (!message->peer || message->coverage == VERNIER__COVERAGE__COVERAGE_FULL ||
	    !gathering->catalog->processes.items[stream->processes[message->process]].selected ||
	    queue_pair_is_second_record(gathering->catalog, stream, message))
		return 0;
	far = locate_peer(&demand->locator, near, stream_peer(stream, message->peer));
	if (far == FABRIC_NONE)
		far = demand_far_port(demand, near, end);
	if (near == FABRIC_NONE || far == FABRIC_NONE) {
		gathering->jobs[stream->job][VERBS].unplaced_queue_pairs++;
		return 0;
	}
	/* Both ways, since the far end may have no recorder. */
	for (int way = 0; way < 2 && near != far; way++) {
		pair = gather_pair(gathering, (struct pair_key){ way ? far : near, way ? near : far,
								 stream->job, VERBS });
		if (!pair)
			return -ENOMEM;
		pair->unobserved = true;
	}
	return 0;
}

static int gather_verbs(void *context, const struct stream *stream)
{
	const Vernier__Snapshot *snapshot = stream->snapshot;
	struct gathering *gathering = context;
	struct stream_peers peers;
	const port_id *ports;
	int status;

	if (!stream->selected)
		return 0;
	if (!locate_host(&gathering->demand->locator, stream->header->host, &ports) &&
	    gathering->demand->ports[stream->ports[snapshot->n_ports > 0]] == FABRIC_NONE)
		gathering->jobs[stream->job][VERBS].stranger = stream->header->host;
	status = resolve_stream(gathering->catalog, stream, &peers);
	for (size_t i = 0; !status && i < snapshot->n_series; i++)
		status = gather_series(gathering, stream, &peers, snapshot->series[i]);
	for (size_t i = 0; !status && i < snapshot->n_queue_pairs; i++)
		status = gather_queue_pair(gathering, stream, snapshot->queue_pairs[i],
					   &peers.far_ends[i]);
	return status;
}

struct host_ports {
	const port_id *ports;
	size_t count;
	bool sought;
};

/* By name. A host that the fabric names otherwise is found through a port of its dump. */
static struct host_ports *hosts_locate(const struct demand *demand)
{
	const struct catalog *catalog = &demand->summary.catalog;
	struct host_ports *places = calloc(catalog->names.texts.count + 1, sizeof(*places));

	if (!places)
		return NULL;
	vector_for_each(party, &catalog->parties) {
		struct host_ports *place = &places[party->host];

		if (party->host && !place->sought)
			place->count = locate_host(&demand->locator,
						   catalog_text(catalog, party->host),
						   &place->ports);
		place->sought = true;
	}
	for (size_t i = 1; i < catalog->ports.count; i++)
		if (demand->ports[i] != FABRIC_NONE && catalog->ports.items[i].host &&
		    !places[catalog->ports.items[i].host].count)
			places[catalog->ports.items[i].host] =
				(struct host_ports){ &demand->ports[i], 1, true };
	return places;
}

/* In a shape, an imported rank with no host is on the host of its own number. */
static struct host_ports party_ports(const struct demand *demand, const struct host_ports *places,
				     const struct party *party)
{
	const struct fabric *fabric = demand->locator.fabric;

	if (fabric->shape && party->kind == PARTY_RANK && party->process && !party->host &&
	    party->number < fabric->endpoints.count)
		return (struct host_ports){ &fabric->endpoints.items[party->number], 1, true };
	return places[party->host];
}

/* The far host's port for rail @rail: the first in @source's subnet, counting round from there. */
static port_id rail_partner(const struct fabric *fabric, port_id source, size_t rail,
			    struct host_ports far)
{
	for (size_t i = 0; i < far.count; i++) {
		port_id port = far.ports[(rail + i) % far.count];

		if (fabric_port(fabric, port)->subnet == fabric_port(fabric, source)->subnet)
			return port;
	}
	return FABRIC_NONE;
}

static uint64_t even_part(uint64_t whole, size_t index, size_t parts)
{
	return whole / parts + (index < whole % parts);
}

static int gather_rails(struct gathering *gathering, struct pair_key key, struct host_ports near,
			struct host_ports far, struct bucket amount)
{
	const struct fabric *fabric = gathering->demand->locator.fabric;
	struct demand_job *job = &gathering->jobs[key.job][key.layer];
	size_t rails = 0, done = 0;

	for (size_t i = 0; i < near.count; i++)
		rails += rail_partner(fabric, near.ports[i], i, far) != FABRIC_NONE;
	if (!rails)
		bucket_add(&job->unplaced, amount);
	job->split |= rails > 1 || (rails && far.count > 1);
	for (size_t i = 0; done < rails; i++) {
		struct pair *pair;

		key.source = near.ports[i];
		key.destination = rail_partner(fabric, key.source, i, far);
		if (key.destination == FABRIC_NONE)
			continue;
		pair = gather_pair(gathering, key);
		if (!pair)
			return -ENOMEM;
		bucket_add(&pair->sent, (struct bucket){ even_part(amount.count, done, rails),
							 even_part(amount.sum, done, rails) });
		done++;
	}
	return 0;
}

static int gather_ranks(struct gathering *gathering, const struct host_ports *places,
			Vernier__Layer layer, const struct flows *flows, bool shares)
{
	const struct party *parties = gathering->catalog->parties.items;

	vector_for_each(flow, &flows->list) {
		party_id from = flow->key.source, to = flow->key.destination;
		const struct party *owner = parties[from].kind ? &parties[from] : &parties[to];
		struct pair_key key = { .job = owner->job, .layer = layer };
		struct demand_job *job = &gathering->jobs[key.job][layer];
		struct host_ports near = party_ports(gathering->demand, places, &parties[from]);
		struct host_ports far = party_ports(gathering->demand, places, &parties[to]);
		name_id lost = parties[near.count ? to : from].host;

		if (!flow->sent.count)
			continue;
		/* A collective was counted whole as unplaced. Its shares say where it went. */
		if (shares) {
			job->unplaced.count -= min_u64(job->unplaced.count, flow->sent.count);
			job->unplaced.sum -= min_u64(job->unplaced.sum, flow->sent.sum);
		}
		if (from == to || (parties[from].host && parties[from].host == parties[to].host) ||
		    (near.count && near.ports == far.ports)) {
			bucket_add(&job->local, flow->sent);
			continue;
		}
		if (lost && !places[lost].count)
			job->stranger = catalog_text(gathering->catalog, lost);
		if (gather_rails(gathering, key, near, far, flow->sent))
			return -ENOMEM;
	}
	return 0;
}

static int gather_rank_layers(struct gathering *gathering)
{
	struct host_ports *places = hosts_locate(gathering->demand);
	int status = places ? 0 : -ENOMEM;

	for (Vernier__Layer i = VERBS + 1; !status && i < LAYER_COUNT; i++) {
		const struct layer_traffic *layer = &gathering->demand->summary.traffic.layers[i];

		status = gather_ranks(gathering, places, i, &layer->flows, false) ?:
				 gather_ranks(gathering, places, i, &layer->shares, true);
	}
	free(places);
	return status;
}

static struct bucket pair_amount(const struct pair *pair)
{
	struct bucket amount = bucket_larger(pair->sent, pair->received);

	bucket_add(&amount, pair->read);
	return amount;
}

static int flow_compare(const void *left, const void *right, void *unused)
{
	const struct demand_flow *a = left, *b = right;
	int order = compare_u64(a->job, b->job) ?: compare_u64(a->destination, b->destination);

	return order ?: compare_u64(a->source, b->source);
}

static struct demand_job job_choose_layer(const struct demand_job *layers, Vernier__Layer wanted)
{
	Vernier__Layer best = wanted ?: VERBS;
	struct demand_job job;

	for (Vernier__Layer i = best + 1; !wanted && i < LAYER_COUNT; i++) {
		int order = amount_compare(layers[i].placed, layers[best].placed) ?:
				    amount_compare(layers[i].unplaced, layers[best].unplaced);

		if ((order ?: amount_compare(layers[i].local, layers[best].local)) < 0)
			best = i;
	}
	job = layers[best];
	job.layer = best;
	return job;
}

static int gathering_finish(struct gathering *gathering)
{
	const struct catalog *catalog = gathering->catalog;
	struct demand *demand = gathering->demand;

	map_for_each(struct pair, pair, &gathering->pairs)
		bucket_add(&gathering->jobs[pair->key.job][pair->key.layer].placed,
			   pair_amount(pair));
	for (uint32_t i = 0; i < catalog->jobs.jobs.count; i++) {
		struct demand_job job = { 0 };

		if (gathering->jobs[i][0].layer)
			job = job_choose_layer(gathering->jobs[i], catalog->selection.layer);
		job.id = catalog_job_id(catalog, i);
		if (vector_push(&demand->jobs, job))
			return -ENOMEM;
	}
	map_for_each(struct pair, pair, &gathering->pairs) {
		struct demand_flow flow = { pair->key.source, pair->key.destination, pair->key.job,
					    pair->unobserved, pair_amount(pair) };

		if (demand->jobs.items[flow.job].layer == pair->key.layer &&
		    vector_push(&demand->flows, flow))
			return -ENOMEM;
	}
	vector_sort(&demand->flows, flow_compare, NULL);
	return 0;
}

static int demand_gather(struct gathering *gathering, struct error *error)
{
	struct catalog *catalog = gathering->catalog;
	int status = catalog_walk(catalog, gather_ports, gathering->demand, error);

	/* Layer 0 has no traffic, and marks the jobs that are selected. */
	vector_for_each(process, &catalog->processes)
		if (process->selected)
			gathering->jobs[process->job][0].layer = VERBS;
	if (!status && selection_has_layer(&catalog->selection, VERBS))
		status = catalog_walk(catalog, gather_verbs, gathering, error);
	if (!status && (gather_rank_layers(gathering) || gathering_finish(gathering)))
		return error_no_memory(error);
	return status;
}

int demand_build(struct demand *demand, const struct fabric *fabric, const struct dump *dump,
		 const struct selection *selection, unsigned int parts, struct error *error)
{
	struct catalog *catalog = &demand->summary.catalog;
	struct gathering gathering = { demand, catalog, MAP_OF(struct pair), NULL };
	int status;

	*demand = (struct demand){ 0 };
	status = summary_build(&demand->summary, dump, selection, parts | SUMMARY_TRAFFIC, error);
	if (status)
		return status;
	demand->ports = malloc(catalog->ports.count * sizeof(*demand->ports));
	gathering.jobs = calloc(catalog->jobs.jobs.count + 1, sizeof(*gathering.jobs));
	if (!demand->ports || !gathering.jobs || locator_init(&demand->locator, fabric)) {
		status = error_no_memory(error);
	} else {
		memset(demand->ports, 0xff, catalog->ports.count * sizeof(*demand->ports));
		status = demand_gather(&gathering, error);
	}
	free(gathering.jobs);
	map_free(&gathering.pairs);
	return status;
}

void demand_free(struct demand *demand)
{
	summary_free(&demand->summary);
	locator_free(&demand->locator);
	vector_free(&demand->flows);
	vector_free(&demand->jobs);
	free(demand->ports);
	demand->ports = NULL;
}
