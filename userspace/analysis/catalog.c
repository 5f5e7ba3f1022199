// SPDX-License-Identifier: MIT
#include "analysis/catalog.h"

#include <errno.h>

#include "analysis/order.h"
#include "analysis/queue_pairs.h"
#include "core/spool.h"

#define MAX_LMC 7

enum id_table { TABLE_PROCESS, TABLE_PORT, TABLE_PARTY, TABLE_FIRST_WORLD };

struct id_key {
	uint32_t words[10]; /* the table, then what identifies an entry of it */
};

struct id_entry {
	struct id_key key;
	uint32_t id;
};

/* The id that @key has, or else @next, which it has from now on; 0 when out of memory. */
static uint32_t catalog_id(struct catalog *catalog, struct id_key key, size_t next)
{
	struct id_entry *entry = map_insert(&catalog->ids, &key, NULL);

	catalog->failed |= !entry;
	if (entry && !entry->id)
		entry->id = (uint32_t)next;
	return entry ? entry->id : 0;
}

/* The id in @table of what the further arguments identify. If that is new, it is @value. */
#define catalog_intern(catalog, table, value, ...)                                    \
	({                                                                            \
		uint32_t _id = 0;                                                     \
		if (vector_reserve(table, (table)->count + 1))                        \
			(catalog)->failed = true;                                     \
		else                                                                  \
			_id = catalog_id(catalog, (struct id_key){ { __VA_ARGS__ } }, \
					 (table)->count);                             \
		if (_id == (table)->count)                                            \
			(table)->items[(table)->count++] = (value);                   \
		_id;                                                                  \
	})

party_id catalog_party(struct catalog *catalog, struct party party)
{
	return catalog_intern(catalog, &catalog->parties, party, TABLE_PARTY, party.kind,
			      party.vague, party.job, party.world, party.number,
			      party.kind == PARTY_RANK ? 0 : party.host);
}

void catalog_note_watched(struct catalog *catalog, process_id process, unsigned int layers)
{
	struct process *entry = &catalog->processes.items[process];

	if ((entry->watched & layers) == layers)
		return;
	entry->watched |= layers;
	catalog->parties.items[entry->party].watched |= layers;
	catalog->parties.items[catalog_counted_party(catalog, entry->party)].watched |= layers;
}

void catalog_note_abort(struct catalog *catalog, const struct stream *stream)
{
	struct process *process =
		&catalog->processes.items[catalog->library_processes[stream->index]];

	if (process->fate == FATE_KILLED && process_is_aborting(stream->snapshot->processes[0]))
		process->fate = FATE_ABORTED;
}

name_id stream_world(const struct catalog *catalog, const struct stream *stream, uint32_t process)
{
	/* Where a record names no process, the stream's first gives the world. */
	uint32_t reference = process ?: stream->snapshot->n_processes > 0;
	const struct process *entry = &catalog->processes.items[stream->processes[reference]];

	return entry->world ?: entry->step;
}

communicator_id catalog_communicator(struct catalog *catalog, const struct stream *stream,
				     uint32_t process, uint32_t communicator)
{
	if (communicator && !stream->communicators[communicator])
		stream->communicators[communicator] =
			communicators_add(&catalog->communicators, &catalog->names, stream->job,
					  stream_world(catalog, stream, process),
					  stream->snapshot->communicators[communicator - 1]);
	return stream->communicators[communicator];
}

address_id catalog_peer_address(struct catalog *catalog, port_id port, const Vernier__Peer *peer)
{
	if (!peer)
		return 0;
	return addresses_add_gid(&catalog->addresses, peer->gid) ?:
		       addresses_add_lid(&catalog->addresses,
					 catalog->ports.items[port].subnet_prefix, peer->lid);
}

static void catalog_note_world(struct catalog *catalog, uint32_t job, name_id world)
{
	struct id_key key = { { TABLE_FIRST_WORLD, job } };

	catalog->several_worlds |= catalog_id(catalog, key, world + 1) != world + 1;
}

static party_id process_find_party(struct catalog *catalog, process_id id)
{
	const struct process *process = &catalog->processes.items[id];
	struct party party = { .kind = PARTY_JOB_ON_HOST,
			       .job = process->job,
			       .host = process->host };

	party.home = catalog_party(catalog, party);
	if (process->anonymous)
		return party.home;
	party.kind = process->rank_known ? PARTY_RANK : PARTY_PROCESS;
	party.number = process->rank_known ? process->rank : id;
	party.process = id;
	if (process->rank_known) {
		party.world = process->world ?: process->step;
		catalog_note_world(catalog, process->job, party.world);
	}
	return catalog_party(catalog, party);
}

static void process_select(struct process *process, const struct selection *selection,
			   const struct stream *stream, const Vernier__Process *message)
{
	const char *step = selection->job ? job_spelling_step(selection->job, stream->header->job) :
					    NULL;

	if (!stream->selected || (step && strcmp(step, message->step) != 0))
		return;
	process->in_scope = true;
	process->selected = !selection->rank_known ||
			    (message->rank_known && message->rank == selection->rank);
}

/* NULL adds the anonymous process. */
static process_id catalog_add_process(struct catalog *catalog, const struct stream *stream,
				      const Vernier__Process *named)
{
	static const Vernier__Process nobody = VERNIER__PROCESS__INIT;
	const Vernier__Process *message = named ?: &nobody;
	struct names *names = &catalog->names;
	struct process process = {
		.job = stream->job,
		.host = names_add(names, *message->host ? message->host : stream->header->host),
		.boot = names_add(names, stream->header->boot_id),
		.pid = message->pid,
		.uid = message->uid,
		.name = names_add(names, message->name),
		.step = names_add(names, message->step),
		.world = names_add(names, message->world),
		.rank_known = message->rank_known,
		.rank = message->rank_known ? message->rank : 0,
		.anonymous = !named,
		.start_ns = message->start_ns,
	};
	/* Not by start time, which two recorders round differently. A kernel user has no pid. */
	process_id id = catalog_intern(catalog, &catalog->processes, process, TABLE_PROCESS,
				       process.job, process.host, process.pid,
				       process.pid ? process.step : process.name, process.world,
				       process.rank, process.rank_known, process.anonymous,
				       process.boot);
	struct process *entry = &catalog->processes.items[id];

	entry->party = entry->party ?: process_find_party(catalog, id);
	entry->end_ns = max_u64(entry->end_ns, message->end_ns);
	entry->world_size = (uint32_t)max_u64(entry->world_size, message->world_size);
	process_select(entry, &catalog->selection, stream, message);
	if (named && header_omits(stream->header, "process"))
		catalog->parties.items[entry->party].folded = true;
	return id;
}

static void port_claim(struct catalog *catalog, port_id port, address_id address)
{
	addresses_claim(&catalog->addresses, address, port);
	if (address)
		catalog->ports.items[port].address = address;
}

/* NULL adds the unnamed port. */
static port_id catalog_add_port(struct catalog *catalog, const struct stream *stream,
				const Vernier__Port *message)
{
	struct port port = { .host = names_add(&catalog->names, stream->header->host) };
	port_id id;

	if (message) {
		port.device = names_add(&catalog->names, message->device);
		port.number = message->number;
	}
	id = catalog_intern(catalog, &catalog->ports, port, TABLE_PORT, port.host, port.device,
			    port.number);
	/* A short job can end before its port is first read. */
	if (message && message->subnet_prefix)
		catalog->ports.items[id].subnet_prefix = message->subnet_prefix;
	return id;
}

static int stream_open(struct catalog *catalog, struct stream *stream)
{
	const Vernier__Snapshot *snapshot = stream->snapshot;
	process_id *processes =
		arena_array(stream->arena, snapshot->n_processes + 1, sizeof(*processes));
	port_id *ports = arena_array(stream->arena, snapshot->n_ports + 1, sizeof(*ports));
	struct spool_query query = { .job = catalog->selection.job };

	stream->communicators =
		arena_array(stream->arena, snapshot->n_communicators + 1, sizeof(communicator_id));
	if (!processes || !ports || !stream->communicators)
		return -ENOMEM;
	stream->library = header_is_library(stream->header);
	stream->job = catalog->jobs.job_of_stream[stream->index];
	stream->selected = spool_query_matches(&query, stream->header);
	for (size_t i = 0; i <= snapshot->n_processes; i++)
		processes[i] =
			catalog_add_process(catalog, stream, i ? snapshot->processes[i - 1] : NULL);
	for (size_t i = 0; i <= snapshot->n_ports; i++)
		ports[i] = catalog_add_port(catalog, stream, i ? snapshot->ports[i - 1] : NULL);
	stream->processes = processes;
	stream->ports = ports;
	return 0;
}

static bool catalog_failed(const struct catalog *catalog)
{
	return catalog->failed || catalog->names.failed || catalog->addresses.failed ||
	       catalog->communicators.failed || catalog->scales.failed;
}

static int catalog_walk_by(struct catalog *catalog, typeof(dump_decode) *decode,
			   catalog_visit *visit, void *context, struct error *error)
{
	int status = 0;

	/* Host by host, since the ranks of one tend to have the same peers, then still in the cache. */
	for (size_t turn = 0; !status && turn < dump_stream_count(catalog->dump); turn++) {
		size_t i = catalog->jobs.streams[turn];
		struct arena arena = { 0 };
		struct stream stream = { .index = i,
					 .header = dump_header(catalog->dump, i),
					 .arena = &arena };
		Vernier__Snapshot *snapshot = NULL;

		status = decode(catalog->dump, i, &arena, &snapshot, error);
		stream.snapshot = snapshot;
		if (!status && (stream_open(catalog, &stream) || catalog_failed(catalog) ||
				visit(context, &stream) || catalog_failed(catalog)))
			status = error_no_memory(error);
		arena_free(&arena);
	}
	return status;
}

int catalog_walk(struct catalog *catalog, catalog_visit *visit, void *context, struct error *error)
{
	return catalog_walk_by(catalog, dump_decode, visit, context, error);
}

static void port_claim_all(struct catalog *catalog, port_id port, const Vernier__Port *message)
{
	struct addresses *addresses = &catalog->addresses;

	for (size_t i = 0; i < message->n_gids; i++)
		port_claim(catalog, port, addresses_add_gid(addresses, message->gids[i]));
	/* Downwards, so that the base LID is the one that names the port. */
	for (uint32_t i = message->lid ? 1U << min_u64(message->lmc, MAX_LMC) : 0; i--;)
		port_claim(catalog, port,
			   addresses_add_lid(addresses, message->subnet_prefix, message->lid + i));
}

/* Where daemons share a node, each with its own device, one rank is in several hosts' streams. */
static void party_follow_traffic(struct catalog *catalog, process_id id, uint64_t messages)
{
	const struct process *process = &catalog->processes.items[id];
	struct party home = { .kind = PARTY_JOB_ON_HOST,
			      .job = process->job,
			      .host = process->host };
	struct party *party = &catalog->parties.items[process->party];
	party_id home_id;

	if (party->kind != PARTY_RANK || messages <= party->busiest)
		return;
	party->busiest = messages;
	if (party->process == id)
		return;
	home_id = catalog_party(catalog, home);
	party = &catalog->parties.items[process->party];
	party->process = id;
	party->host = process->host;
	party->home = home_id;
}

static enum fate library_fate(const Vernier__Header *header)
{
	const Vernier__Gap *death =
		header_gap(header, VERNIER__GAP_CAUSE__GAP_CAUSE_PROCESS_KILLED);

	/* It lasts from the last sign of life until the process was found dead. An exit is both. */
	if (death)
		return death->end_ns && death->start_ns == death->end_ns ? FATE_ABORTED :
									   FATE_KILLED;
	if (header->state == VERNIER__STREAM_STATE__STREAM_STATE_RUNNING)
		return FATE_RUNNING;
	return header->state == VERNIER__STREAM_STATE__STREAM_STATE_ENDED ? FATE_EXITED :
									    FATE_UNKNOWN;
}

static void catalog_add_library_process(struct catalog *catalog, const struct stream *stream)
{
	process_id id = stream->processes[1];
	struct process *process = &catalog->processes.items[id];
	struct party *party = &catalog->parties.items[process->party];

	catalog->library_processes[stream->index] = id;
	catalog->library_layers |= header_layers(stream->header);
	process->fate = library_fate(stream->header);
	process->paused |= !!header_gap(stream->header, VERNIER__GAP_CAUSE__GAP_CAUSE_PAUSED);
	/* A rank is the process that communicates, not a script around it with the same variables. */
	if (!party->watched && party->host == process->host)
		party->process = id;
	catalog_note_watched(catalog, id, header_layers(stream->header));
}

static int catalog_add_stream(void *context, const struct stream *stream)
{
	const Vernier__Snapshot *snapshot = stream->snapshot;
	struct catalog *catalog = context;

	catalog->queue_pairs_missing |= stream->header->overflow_queue_pairs ||
					!dump_stream_whole(catalog->dump, stream->index);
	if (stream->library && snapshot->n_processes)
		catalog_add_library_process(catalog, stream);
	/* A matrix speaks for each of its ranks, also for those that sent nothing. */
	for (size_t i = 0; header_is_import(stream->header) && i < snapshot->n_processes; i++)
		catalog_note_watched(catalog, stream->processes[i + 1],
				     header_layers(stream->header));
	for (size_t i = 0; i < snapshot->n_queue_pairs; i++) {
		const Vernier__QueuePair *message = snapshot->queue_pairs[i];
		struct queue_pair queue_pair = queue_pair_describe(catalog, stream, message);

		port_claim(catalog, queue_pair.port,
			   addresses_add_gid(&catalog->addresses, message->gid));
		party_follow_traffic(catalog, stream->processes[message->process],
				     message->messages);
		if (vector_push(&catalog->queue_pairs, queue_pair))
			return -ENOMEM;
	}
	for (size_t i = 0; i < snapshot->n_ports; i++)
		port_claim_all(catalog, stream->ports[i + 1], snapshot->ports[i]);
	return 0;
}

int catalog_build(struct catalog *catalog, const struct dump *dump,
		  const struct selection *selection, struct error *error)
{
	int status;

	*catalog = (struct catalog){ .dump = dump,
				     .selection = *selection,
				     .ids = MAP_OF(struct id_entry) };
	catalog->library_processes = calloc(dump_stream_count(dump) + 1, sizeof(process_id));
	catalog->recent_rank_count = dump_stream_count(dump) + 1;
	catalog->recent_ranks = calloc(catalog->recent_rank_count, sizeof(party_id));
	if (!catalog->library_processes || !catalog->recent_ranks ||
	    job_list_build(&catalog->jobs, dump) ||
	    vector_push(&catalog->processes, (struct process){ .anonymous = true }) ||
	    vector_push(&catalog->ports, (struct port){ 0 }) ||
	    vector_push(&catalog->parties, (struct party){ .vague = true }))
		return error_no_memory(error);
	status = catalog_walk_by(catalog, dump_decode_outline, catalog_add_stream, catalog, error);
	if (!status)
		queue_pairs_index(catalog);
	return status;
}

void catalog_free(struct catalog *catalog)
{
	job_list_free(&catalog->jobs);
	names_free(&catalog->names);
	addresses_free(&catalog->addresses);
	communicators_free(&catalog->communicators);
	vector_free(&catalog->scales.table);
	free(catalog->library_processes);
	free(catalog->recent_ranks);
	catalog->library_processes = catalog->recent_ranks = NULL;
	vector_free(&catalog->processes);
	vector_free(&catalog->ports);
	vector_free(&catalog->parties);
	vector_free(&catalog->queue_pairs);
	vector_free(&catalog->connections);
	map_free(&catalog->ids);
}
