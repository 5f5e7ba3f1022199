// SPDX-License-Identifier: MIT
/*
 * A collective in the switches. They copy a multicast as it passes. To reduce, each has a combiner
 * that sends a packet towards rank 0's switch once it has that packet from all that are below it.
 */
#include <errno.h>

#include "sim/collective_private.h"

struct combiner {
	uint32_t inputs; /* ranks and switches */
	uint32_t *counts; /* by packet: the inputs that have come */
	struct sim_tree onward;
	struct sim_tree entry; /* from a host of this switch */
};

struct run {
	const struct sim_job *job;
	struct sim_network *network;
	struct sim *sim;
	struct sim_size size;
	struct combiner *combiners; /* by switch */
	uint64_t *packets; /* by host: how many have come */
	uint64_t *free_at; /* by host: when its adapter has taken in all whole messages */
	uint64_t finished;
};

static uint32_t combiner_terminal(const struct run *run, uint32_t at)
{
	return run->network->host_count + at;
}

static void combiner_receive(struct run *run, const struct sim_arrival *arrival)
{
	struct combiner *combiner = &run->combiners[arrival->terminal - run->network->host_count];
	/* A rank sends its packets as one transfer, and a combiner each as its own. */
	uint64_t packet = arrival->tag + arrival->index;

	if (++combiner->counts[packet] == combiner->inputs)
		sim_send(run->sim, &(struct sim_transfer){ .source = arrival->terminal,
							   .tree = combiner->onward,
							   .size = { 1, arrival->flits },
							   .tag = packet });
}

static void packet_arrived(void *context, const struct sim_arrival *arrival)
{
	struct run *run = context;
	uint32_t host = arrival->terminal;

	if (host >= run->network->host_count) {
		combiner_receive(run, arrival);
	} else if (++run->packets[host] % run->size.packets == 0) {
		run->free_at[host] = max_u64(run->free_at[host], sim_now(run->sim)) +
				     sim_cycles(run->network, run->network->model.adapter_ns);
		run->finished = max_u64(run->finished, run->free_at[host]);
	}
}

/* Reach the host of each rank below @ranks, but for @skipped. */
static int tree_span(struct run *run, struct sim_tree *tree, uint32_t source, uint32_t ranks,
		     uint32_t skipped)
{
	uint32_t last = SIM_NONE;
	int status = 0;

	for (uint32_t rank = 0; !status && rank < ranks; rank++) {
		if (rank == skipped || run->job->hosts[rank] == last)
			continue;
		last = run->job->hosts[rank];
		status = sim_tree_reach(tree, run->network, source, last);
	}
	return status;
}

static int multicast_start(struct run *run, uint32_t rank)
{
	struct sim_transfer transfer = { .source = run->job->hosts[rank],
					 .gives_tree = true,
					 .size = run->size };
	int status =
		tree_span(run, &transfer.tree, transfer.source, run->job->collective.ranks, rank);

	if (status)
		sim_tree_free(&transfer.tree);
	else
		sim_send(run->sim, &transfer);
	return status;
}

/* The first way nearer, so that branches join early. */
static port_id parent_channel(const struct run *run, const uint16_t *distances, uint32_t at)
{
	port_id channel = sim_switch(run->network, at)->first_port + 1;

	while (!router_leads_nearer(run->network->router, distances, at, channel))
		channel++;
	return channel;
}

/* Give switch @at one more input, and join it to the tree if that is its first. */
static int combiner_join(struct run *run, const uint16_t *distances, uint32_t at)
{
	while (!run->combiners[at].inputs++) {
		struct combiner *combiner = &run->combiners[at];
		struct sim_hop hop = { 0 };
		uint32_t step;

		combiner->counts = calloc(run->size.packets, sizeof(*combiner->counts));
		if (!combiner->counts || sim_tree_exit(&combiner->entry, SIM_TREE_ROOT,
						       combiner_terminal(run, at)) == SIM_NONE)
			return -ENOMEM;
		if (!distances[at])
			break;
		hop.channel = parent_channel(run, distances, at);
		at = sim_channel(run->network, hop.channel)->to;
		step = sim_tree_hop(&combiner->onward, SIM_TREE_ROOT, hop);
		if (sim_tree_exit(&combiner->onward, step, combiner_terminal(run, at)) == SIM_NONE)
			return -ENOMEM;
	}
	return 0;
}

static int reduction_start(struct run *run, uint32_t receivers)
{
	struct router *router = run->network->router;
	uint32_t root = sim_terminal(run->network, run->job->hosts[0])->at;
	const uint16_t *distances = router_distances(router, router->switches[root]);

	if (!distances)
		return -ENOMEM;
	for (uint32_t rank = 0; rank < run->job->collective.ranks; rank++) {
		uint32_t host = run->job->hosts[rank], at = sim_terminal(run->network, host)->at;

		if (distances[at] == DISTANCE_NONE)
			return -EHOSTUNREACH;
		if (combiner_join(run, distances, at))
			return -ENOMEM;
		sim_send(run->sim, &(struct sim_transfer){ .source = host,
							   .tree = run->combiners[at].entry,
							   .size = run->size });
	}
	return tree_span(run, &run->combiners[root].onward, combiner_terminal(run, root), receivers,
			 SIM_NONE);
}

static int collective_start(struct run *run, struct sim_estimate *estimate)
{
	const struct sim_collective *collective = &run->job->collective;
	int status = 0;

	switch (collective->kind) {
	case SIM_REDUCE:
		estimate->algorithm = "combining tree";
		return reduction_start(run, 1);
	case SIM_ALLREDUCE:
		estimate->algorithm = "combining tree and multicast";
		return reduction_start(run, collective->ranks);
	case SIM_ALLGATHER:
		estimate->algorithm = "a multicast from each rank";
		for (uint32_t rank = 0; !status && rank < collective->ranks; rank++)
			status = multicast_start(run, rank);
		return status;
	default:
		estimate->algorithm = "multicast";
		return multicast_start(run, 0);
	}
}

static int run_measure(struct run *run, struct sim_estimate *estimate, struct error *error)
{
	const struct sim_model *model = &run->network->model;
	int status;

	run->sim = sim_create(run->network, &(struct sim_client){ run, packet_arrived, NULL, NULL },
			      error);
	if (!run->sim)
		return -ENOMEM;
	sim_fail(run->sim, collective_start(run, estimate));
	status = sim_run(run->sim, UINT64_MAX, error);
	/* The hosts start the adapters, which send; at the end the hosts hear of it. */
	estimate->ns = (double)run->finished * run->network->cycle_ns + model->adapter_ns +
		       2.0 * model->host_ns;
	return sim_estimate_settle(estimate, run->sim, status, error);
}

static bool job_fits(const struct sim_job *job)
{
	const struct sim_collective *collective = &job->collective;
	double flits =
		sim_message_flits(&job->network->model, collective->bytes) * collective->ranks;

	/* Every rank's tree is in memory at once, which weighs more than a few flits. */
	if (collective->kind == SIM_ALLGATHER)
		flits = (flits + 2.0 * collective->ranks) * collective->ranks;
	return flits <= (double)collective->max_flits;
}

int sim_collective_by_switches(const struct sim_job *job, struct sim_estimate *estimate,
			       struct error *error)
{
	struct sim_network *network = job->network;
	struct run run = { .job = job,
			   .network = network,
			   .size = sim_size_of(&network->model, job->collective.bytes) };
	int status;

	if (!job_fits(job))
		return 0;
	run.combiners = calloc(network->switch_count, sizeof(*run.combiners));
	run.packets = calloc(network->host_count, sizeof(*run.packets));
	run.free_at = calloc(network->host_count, sizeof(*run.free_at));
	if (run.combiners && run.packets && run.free_at)
		status = run_measure(&run, estimate, error);
	else
		status = error_no_memory(error);
	sim_destroy(run.sim);
	for (uint32_t at = 0; run.combiners && at < network->switch_count; at++) {
		free(run.combiners[at].counts);
		sim_tree_free(&run.combiners[at].onward);
		sim_tree_free(&run.combiners[at].entry);
	}
	free(run.combiners);
	free(run.packets);
	free(run.free_at);
	return status;
}
