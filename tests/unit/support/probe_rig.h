/* SPDX-License-Identifier: MIT */
/* Probes over a fabric whose channels lose and delay as a test says, and their diagnosis. */
#ifndef TESTS_PROBE_RIG_H
#define TESTS_PROBE_RIG_H

#include "unit/support/fabric_rig.h"
#include "unit/support/loss_trials.h"

#define PROBED_PORTS 1024
#define PROBED_HOP_NS 1000
#define PROBED_REPLY_NS 2000

/* As tests/lab/fabric.sh builds it. */
#define LAB_CABLES                                                               \
	"h0:1-l0:1 h1:1-l1:1 h2:1-l2:1 h3:1-l3:1 l0:2-s0:1 l1:2-s0:2 l2:2-s0:3 " \
	"l3:2-s0:4 l0:3-s1:1 l1:3-s1:2 l2:3-s1:3 l3:3-s1:4"

/* What flows do where a route is a set of paths. */
enum flow_kind { FLOWS_TRACED, FLOWS_PINNED, FLOWS_SPRAYED };

struct probed {
	struct fabric fabric;
	struct evidence evidence;
	struct diagnosis_options options;
	struct diagnosis diagnosis;
	uint64_t seed;
	enum flow_kind flows;
	double jitter; /* a path's latency is up to this share longer, at random */
	/* By the port that packets leave. */
	double loss[PROBED_PORTS];
	double delay_ns[PROBED_PORTS];
	double queue_ns[PROBED_PORTS]; /* which the luckiest packets are spared */
	uint64_t late_ns[PROBED_PORTS]; /* of its host's replies */
};

struct probed_trip {
	double survival;
	double fastest_ns;
	double queue_ns;
};

static inline void probed_forget(struct probed *probed)
{
	diagnosis_free(&probed->diagnosis);
	evidence_free(&probed->evidence);
	if (probed->fabric.ports.count > PROBED_PORTS ||
	    evidence_init(&probed->evidence, &probed->fabric))
		abort();
}

static inline void probed_free(struct probed *probed)
{
	diagnosis_free(&probed->diagnosis);
	evidence_free(&probed->evidence);
	fabric_free(&probed->fabric);
}

/* Set both directions of the cable at @part in @values. */
static inline link_id probed_set(struct probed *probed, double *values, const char *part,
				 double value)
{
	port_id port = rig_port(&probed->fabric, part);

	values[port] = values[fabric_port(&probed->fabric, port)->peer] = value;
	return fabric_port(&probed->fabric, port)->link;
}

/* One of the paths of @route, as a hash would choose it. Returns its length. */
static inline size_t probed_choose(struct probed *probed, const struct route *route, port_id *path)
{
	const struct fabric *fabric = &probed->fabric;
	node_id at = fabric_port(fabric, route->hops.items[0].channel)->node;

	for (size_t step = 0; step < route->length; step++) {
		uint64_t seen = 0;

		path[step] = route->hops.items[0].channel;
		vector_for_each(hop, &route->hops)
			if (fabric_port(fabric, hop->channel)->node == at &&
			    !random_below(&probed->seed, ++seen))
				path[step] = hop->channel;
		at = fabric_port(fabric, fabric_port(fabric, path[step])->peer)->node;
	}
	return route->length;
}

static inline void probed_cross(const struct probed *probed, struct probed_trip *trip,
				port_id channel, double share)
{
	trip->survival *= 1 - share * probed->loss[channel];
	trip->fastest_ns += share * (PROBED_HOP_NS + probed->delay_ns[channel]);
	trip->queue_ns += share * probed->queue_ns[channel];
}

static inline void probed_travel(struct probed *probed, const struct route *route,
				 struct probed_trip *trip, struct span *trace)
{
	port_id path[EVIDENCE_MAX_HOPS];
	size_t length;

	if (probed->flows == FLOWS_SPRAYED) {
		vector_for_each(hop, &route->hops)
			probed_cross(probed, trip, hop->channel, hop->share);
		return;
	}
	length = probed_choose(probed, route, path);
	for (size_t i = 0; i < length; i++)
		probed_cross(probed, trip, path[i], 1);
	if (probed->flows == FLOWS_TRACED && route->spread &&
	    evidence_keep_path(&probed->evidence, path, length, trace))
		abort();
}

/* Add @flows flows of @sent probes each, from every host to every other. */
static inline void probed_send(struct probed *probed, size_t flows, uint64_t sent)
{
	const port_id *hosts = probed->fabric.endpoints.items;
	size_t count = probed->fabric.endpoints.count;
	struct route route = { 0 };
	struct router router;

	if (router_init(&router, &probed->fabric))
		abort();
	for (size_t i = 0; i < count * count * flows; i++) {
		struct observation flow = { hosts[i % count], hosts[i / count % count], sent,
					    .witness = WITNESS_DAEMON };
		struct probed_trip trip = { .survival = 1 };

		if (flow.source == flow.destination)
			continue;
		if (route_trace(&router, flow.source, flow.destination, &route))
			abort();
		probed_travel(probed, &route, &trip, &flow.there);
		if (route_trace(&router, flow.destination, flow.source, &route))
			abort();
		probed_travel(probed, &route, &trip, &flow.back);
		flow.failed = random_binomial(&probed->seed, sent, 1 - trip.survival);
		flow.timed = sent - flow.failed;
		if (flow.timed) {
			double usual_ns = 1.1 * trip.fastest_ns + trip.queue_ns;

			flow.fastest_ns = (uint64_t)trip.fastest_ns;
			flow.reply_ns = PROBED_REPLY_NS + probed->late_ns[flow.destination];
			flow.latency_ns = flow.reply_ns +
					  (uint64_t)(usual_ns *
						     (1 + probed->jitter * random_inside_unit(
										   &probed->seed)));
		}
		if (evidence_add(&probed->evidence, &flow))
			abort();
	}
	route_free(&route);
	router_free(&router);
}

/* The number of suspects. */
static inline size_t probed_diagnose(struct probed *probed)
{
	diagnosis_free(&probed->diagnosis);
	if (diagnosis_build(&probed->diagnosis, &probed->evidence, &probed->options))
		abort();
	return probed->diagnosis.suspects.count;
}

/* Whether the diagnosis is one suspect of @kind, with @link alone. */
static inline bool probed_names(struct probed *probed, enum suspect_kind kind, link_id link)
{
	const struct suspect *suspect;

	if (probed_diagnose(probed) != 1)
		return false;
	suspect = probed->diagnosis.suspects.items;
	return suspect->kind == kind && suspect->links.count == 1 &&
	       suspect->links.items[0] == link;
}

/* For a test that has included kselftest_harness.h. */
#define PROBED_FIXTURE(name, build)                       \
	FIXTURE(name)                                     \
	{                                                 \
		struct probed rig;                        \
	};                                                \
	FIXTURE_SETUP(name)                               \
	{                                                 \
		self->rig = (struct probed){ .seed = 1 }; \
		build(&self->rig.fabric);                 \
		probed_forget(&self->rig);                \
	}                                                 \
	FIXTURE_TEARDOWN(name)                            \
	{                                                 \
		probed_free(&self->rig);                  \
	}

#endif
