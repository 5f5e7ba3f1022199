// SPDX-License-Identifier: MIT
/* What the ports counted while a job ran, and whether that was when its traffic fell. */
#include <errno.h>

#include "analysis/explain.h"
#include "analysis/symptoms.h"

/* Healthy ports count a few of either, so it takes this many, and this share of the packets. */
#define LEAST_EVENTS 10
#define LEAST_SHARE 1e-4
#define HEAVY_SHARE 1e-3
/* Congestion is notable at this many times the baseline's rate. */
#define MORE_CONGESTION 4
/* A slump is a run of windows with under this share of a busy window's bytes. */
#define SLUMP_SHARE 0.25
#define SLUMP_WINDOWS 3

/* The counter of each symptom that rose most. */
struct port_symptoms {
	uint64_t rises[SYMPTOMS];
	name_id names[SYMPTOMS];
};

struct slump {
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t events_within;
	uint64_t events;
	uint64_t windows_within;
	uint64_t windows;
};

/* By the catalog's port. */
static struct port_symptoms *symptoms_build(const struct summary *summary)
{
	struct port_symptoms *ports = calloc(summary->catalog.ports.count + 1, sizeof(*ports));

	vector_for_each(counter, &summary->details.counters) {
		enum symptom symptom =
			counter_symptom(catalog_text(&summary->catalog, counter->key.name));

		if (!ports || counter->increase < ports[counter->key.port].rises[symptom])
			continue;
		ports[counter->key.port].rises[symptom] = counter->increase;
		ports[counter->key.port].names[symptom] = counter->key.name;
	}
	return ports;
}

static bool rise_reaches(uint64_t rise, uint64_t packets, double share)
{
	return rise >= LEAST_EVENTS && (double)rise >= share * (double)packets;
}

/* The port where @symptom rose most, of those where it reaches @share of the packets. */
static struct reason worst_port(const struct summary *summary, const struct port_symptoms *ports,
				enum symptom symptom, double share)
{
	struct reason reason = { .blame = BLAME_NETWORK };

	for (size_t i = 0; i < summary->catalog.ports.count; i++) {
		uint64_t rise = ports[i].rises[symptom], packets = ports[i].rises[SYMPTOM_PACKETS];

		if (!rise_reaches(rise, packets, share))
			continue;
		reason.count++;
		if (rise <= reason.value)
			continue;
		reason.value = rise;
		reason.usual = packets;
		reason.host = summary->catalog.ports.items[i].host;
		reason.counter = ports[i].names[symptom];
	}
	return reason;
}

static void explain_loss(struct explanation *explanation, struct reason reason,
			 enum reason_kind kind, bool network_matters)
{
	bool heavy = reason.usual && rise_reaches(reason.value, reason.usual, HEAVY_SHARE);

	reason.kind = kind;
	reason.weight = !network_matters ? WEIGHT_NONE : heavy ? WEIGHT_LOSS : WEIGHT_HINT;
	if (reason.count)
		explanation_add(explanation, reason);
}

/* Every busy port waits, so only a baseline makes it mean something. */
static int explain_congestion(struct explanation *explanation, const struct summary *summary,
			      const struct port_symptoms *ports, const struct summary *baseline,
			      bool network_matters)
{
	struct reason reason = worst_port(summary, ports, SYMPTOM_CONGESTION, 0);
	struct port_symptoms *usual = symptoms_build(baseline);
	double longer =
		(double)summary_duration_ns(summary) / (double)(summary_duration_ns(baseline) ?: 1);
	bool known = false;
	double expected;

	if (!usual)
		return -ENOMEM;
	for (size_t i = 0; i < baseline->catalog.ports.count; i++)
		known |= !!usual[i].names[SYMPTOM_CONGESTION];
	expected = longer * (double)worst_port(baseline, usual, SYMPTOM_CONGESTION, 0).value;
	free(usual);
	if (!known || !reason.count || (double)reason.value <= MORE_CONGESTION * expected)
		return 0;
	reason.kind = REASON_CONGESTION;
	reason.usual = (uint64_t)expected;
	reason.weight = network_matters && longer > 1.1 ? WEIGHT_BASELINE : WEIGHT_NONE;
	explanation_add(explanation, reason);
	return 0;
}

static int compare_bytes(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The longest, between two busy windows: a job is quiet as it starts and as it ends. */
static struct slump slump_find(const struct activity *activity)
{
	uint64_t bytes[TIMELINE_WINDOWS];
	size_t busy = activity->count - 1 - activity->count / 8; /* by rank */
	size_t after_busy = 0, longest = SLUMP_WINDOWS - 1;
	struct slump slump = { 0 };
	double limit;

	if (!activity->count)
		return slump;
	for (size_t i = 0; i < activity->count; i++)
		bytes[i] = activity->windows[i].sum;
	qsort(bytes, activity->count, sizeof(*bytes), compare_bytes);
	limit = SLUMP_SHARE * (double)bytes[busy];
	for (size_t i = 0; i < activity->count; i++) {
		if ((double)activity->windows[i].sum <= limit)
			continue;
		if (after_busy && i - after_busy > longest) {
			longest = i - after_busy;
			slump.start_ns = (activity->first + after_busy) * activity->width_ns;
			slump.end_ns = (activity->first + i) * activity->width_ns;
		}
		after_busy = i + 1;
	}
	return slump;
}

static int slump_count_events(void *context, const struct stream *stream)
{
	struct slump *slump = context;

	for (size_t i = 0; stream->selected && i < stream->snapshot->n_counters; i++) {
		const Vernier__Counter *counter = stream->snapshot->counters[i];
		const Vernier__Timeline *timeline = counter->timeline;
		enum symptom symptom = counter_symptom(counter->name);

		if (!timeline || (symptom != SYMPTOM_RESENDS && symptom != SYMPTOM_ERRORS))
			continue;
		for (size_t window = 0; window < timeline->n_values; window++) {
			uint64_t start_ns = timeline->start_ns + window * timeline->width_ns;

			slump->events += timeline->values[window];
			slump->windows++;
			/* A counter is read some time after it rose. */
			if (start_ns + timeline->width_ns < slump->start_ns ||
			    start_ns > slump->end_ns)
				continue;
			slump->events_within += timeline->values[window];
			slump->windows_within++;
		}
	}
	return 0;
}

static int explain_slump(struct explanation *explanation, struct summary *summary,
			 struct error *error)
{
	struct slump slump =
		slump_find(&summary->details.timelines[traffic_main_layer(&summary->traffic)]);
	uint64_t length_ns = slump.end_ns - slump.start_ns;
	bool together;
	double share;
	int status;

	if (length_ns <= summary_duration_ns(summary) / 10)
		return 0;
	status = catalog_walk(&summary->catalog, slump_count_events, &slump, error);
	/* Of events that are spread evenly, this share would be within it too. */
	share = (double)slump.windows_within / (double)(slump.windows ?: 1);
	together = slump.events_within >= LEAST_EVENTS &&
		   (double)slump.events_within > (1 + share) / 2 * (double)slump.events;
	explanation_add(explanation,
			(struct reason){ .kind = REASON_SLUMP,
					 .blame = together ? BLAME_NETWORK : BLAME_UNKNOWN,
					 .weight = together ? WEIGHT_LOSS : WEIGHT_NONE,
					 .value = length_ns,
					 .usual = together ? slump.events_within : 0,
					 .time_ns = slump.start_ns });
	return status;
}

int explain_counters(struct explanation *explanation, struct summary *summary,
		     const struct summary *baseline, bool network_matters, struct error *error)
{
	struct port_symptoms *ports = symptoms_build(summary);
	int status = 0;

	if (!ports)
		return error_no_memory(error);
	for (size_t i = 0; i < summary->catalog.ports.count; i++)
		explanation->has_counters |= !!ports[i].names[SYMPTOM_RESENDS];
	explain_loss(explanation, worst_port(summary, ports, SYMPTOM_RESENDS, LEAST_SHARE),
		     REASON_RESENDS, network_matters);
	explain_loss(explanation, worst_port(summary, ports, SYMPTOM_ERRORS, 0), REASON_LINK_ERRORS,
		     network_matters);
	if (baseline && explain_congestion(explanation, summary, ports, baseline, network_matters))
		status = error_no_memory(error);
	free(ports);
	return status ?: explain_slump(explanation, summary, error);
}
