// SPDX-License-Identifier: MIT
#include "sim/messages.h"

#include <errno.h>

/* What is sent next, or is under way. */
enum stage { STAGE_REQUEST, STAGE_ANSWER, STAGE_DATA, STAGE_RECEIVED };

const char *const sim_protocol_names[SIM_PROTOCOLS] = { "short", "eager", "rendezvous" };

enum sim_protocol sim_protocol_of(const struct sim_model *model, uint64_t bytes)
{
	if (bytes <= sim_packet_payload(model))
		return SIM_SHORT;
	return bytes <= model->eager_bytes ? SIM_EAGER : SIM_RENDEZVOUS;
}

int sim_messages_reach(struct sim_network *network, uint32_t source, uint32_t destination,
		       uint64_t bytes)
{
	struct sim_header header;
	int status = sim_address(network, source, destination, &header);
	uint32_t asked = destination, asker = source;

	if (status || sim_protocol_of(&network->model, bytes) != SIM_RENDEZVOUS)
		return status;
	return sim_address(network, asked, asker, &header);
}

static uint32_t rank_host(const struct sim_messages *messages, uint32_t rank)
{
	return messages->setup.hosts ? messages->setup.hosts[rank] : rank;
}

static bool is_local(const struct sim_messages *messages, const struct sim_message *message)
{
	return rank_host(messages, message->source) == rank_host(messages, message->destination);
}

static bool is_large(const struct sim_messages *messages, const struct sim_message *message)
{
	return sim_protocol_of(&messages->network->model, message->bytes) == SIM_RENDEZVOUS;
}

/* Have @rank's processor handle envelope @id, going @passes times over its data. */
static void processor_work(struct sim_messages *messages, uint32_t rank, uint32_t id,
			   unsigned int passes)
{
	const struct sim_model *model = &messages->network->model;
	bool offloaded = messages->setup.offloaded;
	uint64_t *free_at = &messages->free_at[offloaded ? rank_host(messages, rank) : rank];
	double bytes = (double)messages->envelopes.items[id].message.bytes * passes;
	double ns = (offloaded ? model->adapter_ns : model->host_ns) +
		    bytes * 8000 / model->memory_mbps;

	*free_at = max_u64(*free_at, sim_now(messages->sim)) + sim_cycles(messages->network, ns);
	sim_wake(messages->sim, *free_at, id);
}

static void data_take(struct sim_messages *messages, uint32_t id)
{
	struct sim_envelope *envelope = &messages->envelopes.items[id];
	const struct sim_message *message = &envelope->message;
	bool by_host = !messages->setup.offloaded;
	bool copied = is_local(messages, message) || (by_host && !is_large(messages, message));

	envelope->stage = STAGE_RECEIVED;
	processor_work(messages, message->destination, id, copied + (by_host && message->combined));
}

static void transfer_arrived(void *context, const struct sim_arrival *arrival)
{
	struct sim_messages *messages = context;
	struct sim_envelope *envelope = &messages->envelopes.items[arrival->tag];

	if (!arrival->completes)
		return;
	if (envelope->stage == STAGE_DATA)
		data_take(messages, arrival->tag);
	else if (envelope->stage++ == STAGE_REQUEST)
		processor_work(messages, envelope->message.destination, arrival->tag, 0);
	else
		processor_work(messages, envelope->message.source, arrival->tag, 0);
}

static void transfer_left(void *context, uint64_t id)
{
	struct sim_messages *messages = context;
	struct sim_envelope envelope = messages->envelopes.items[id];

	if (envelope.stage == STAGE_DATA && messages->setup.left)
		messages->setup.left(messages->setup.context, &envelope.message);
}

static void envelope_transmit(struct sim_messages *messages, uint32_t id)
{
	const struct sim_envelope *envelope = &messages->envelopes.items[id];
	const struct sim_message *message = &envelope->message;
	bool back = envelope->stage == STAGE_ANSWER, data = envelope->stage == STAGE_DATA;
	struct sim_transfer transfer = {
		.source = rank_host(messages, back ? message->destination : message->source),
		.destination = rank_host(messages, back ? message->source : message->destination),
		.by_rule = !data || !is_large(messages, message),
		.size = sim_size_of(&messages->network->model, data ? message->bytes : 0),
		.tag = id,
	};

	if (!sim_send(messages->sim, &transfer))
		sim_fail(messages->sim, -EHOSTUNREACH);
}

static void processor_done(void *context, uint64_t id)
{
	struct sim_messages *messages = context;
	struct sim_envelope envelope = messages->envelopes.items[id];

	if (envelope.stage == STAGE_RECEIVED) {
		pool_remove(&messages->envelopes, id);
		messages->setup.received(messages->setup.context, &envelope.message);
	} else if (is_local(messages, &envelope.message)) {
		transfer_left(messages, id);
		data_take(messages, id);
	} else {
		envelope_transmit(messages, id);
	}
}

void sim_messages_send(struct sim_messages *messages, struct sim_message message)
{
	bool asks = is_large(messages, &message) && !messages->setup.offloaded &&
		    !is_local(messages, &message);
	struct sim_envelope envelope = { 0, asks ? STAGE_REQUEST : STAGE_DATA, message };
	uint32_t id;

	envelope.message.started = sim_now(messages->sim);
	id = pool_add(&messages->envelopes, envelope);
	if (id == SIM_NONE)
		sim_fail(messages->sim, -ENOMEM);
	else
		processor_work(messages, message.source, id, 0);
}

int sim_messages_init(struct sim_messages *messages, struct sim_network *network,
		      const struct sim_messages_setup *setup, struct error *error)
{
	struct sim_client client = { messages, transfer_arrived, processor_done, transfer_left };

	*messages = (struct sim_messages){ .network = network, .setup = *setup };
	messages->free_at =
		calloc(max_u64(setup->rank_count, network->host_count), sizeof(*messages->free_at));
	if (!messages->free_at)
		return error_no_memory(error);
	messages->sim = sim_create(network, &client, error);
	return messages->sim ? 0 : -ENOMEM;
}

void sim_messages_free(struct sim_messages *messages)
{
	sim_destroy(messages->sim);
	free(messages->free_at);
	vector_free(&messages->envelopes);
	*messages = (struct sim_messages){ 0 };
}
