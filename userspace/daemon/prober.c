// SPDX-License-Identifier: MIT
#include "daemon/prober.h"

#include <math.h>

#define MARGIN_DEVIATIONS 3
#define STALE_IN_A_ROW 15
#define STEP_NS (100 * NS_PER_MS)
/* After a delay, the probes that were due this long ago are still sent. */
#define CATCH_UP_NS (50 * NS_PER_MS)

#define MAX_SENDERS 4096
/* A probe that this many have overtaken has timed out. */
#define SENDER_WINDOW 1024

_Static_assert(SENDER_WINDOW >= PROBE_MAX_RATE, "a probe that is awaited is in the window");

struct sender {
	uint64_t key; /* its instance */
	uint64_t next_sequence;
	uint64_t seen[SENDER_WINDOW / 64]; /* a bit for each sequence, in a ring */
};

static uint64_t prober_now(const struct prober *prober)
{
	return prober->transport->now_ns(prober->transport);
}

void prober_init(struct prober *prober, struct probe_transport *transport, const struct secret *key,
		 unsigned int rate)
{
	*prober = (struct prober){ .transport = transport,
				   .key = *key,
				   .senders = MAP_OF(struct sender),
				   .interval_ns = (NS_PER_SECOND + rate - 1) / rate };
	prober->attended_ns = prober_now(prober);
}

void prober_free(struct prober *prober)
{
	vector_free(&prober->paths);
	map_free(&prober->senders);
	explicit_bzero(&prober->key, sizeof(prober->key));
}

static bool path_leads_to(const struct probe_path *path, const struct probe_path *wanted)
{
	return path->lane == wanted->lane && path->target.lid == wanted->target.lid &&
	       !memcmp(path->target.gid, wanted->target.gid, GID_SIZE);
}

bool prober_lease(struct prober *prober, const struct probe_path *wanted)
{
	size_t index = 0;
	struct probe_path *path;

	while (index < prober->paths.count && !path_leads_to(&prober->paths.items[index], wanted))
		index++;
	if (index == prober->paths.count &&
	    (index == PROBE_MAX_PATHS || vector_push(&prober->paths, (struct probe_path){ 0 })))
		return false;
	path = &prober->paths.items[index];
	if (!path->epoch || memcmp(&path->target, &wanted->target, sizeof(path->target)) != 0)
		*path = (struct probe_path){ .lane = wanted->lane,
					     .target = wanted->target,
					     .epoch = ++prober->epochs };
	path->label = wanted->label;
	path->switches = wanted->switches;
	path->lease_ends_ns = prober_now(prober) + PROBE_LEASE_NS;
	return true;
}

static struct probe_flight *flight_of(struct prober *prober, uint64_t sequence)
{
	return &prober->flights[sequence % ARRAY_SIZE(prober->flights)];
}

/* Returns its path, or NULL where it was settled before or the path has gone. */
static struct probe_path *flight_settle(struct prober *prober, struct probe_flight *flight)
{
	bool open = flight->sent_ns && flight->path < prober->paths.count &&
		    prober->paths.items[flight->path].epoch == flight->epoch;

	flight->sent_ns = 0;
	if (!open)
		return NULL;
	prober->counts.sent++;
	prober->paths.items[flight->path].sent++;
	return &prober->paths.items[flight->path];
}

/* While nobody looked, the receive queues may have overflowed: what is out proves nothing. */
void prober_check_lapse(struct prober *prober)
{
	if (prober_now(prober) < prober->attended_ns + PROBE_LAPSE_NS)
		return;
	prober->counts.lapses++;
	prober->oldest_sequence = prober->next_sequence;
}

static bool prober_send(struct prober *prober, size_t lane, const struct probe_address *to,
			struct probe probe)
{
	struct probe_transport *transport = prober->transport;
	uint8_t packet[PROBE_PACKET_SIZE];

	probe.sender = transport->lanes[lane].address;
	probe.receiver_instance = to->instance;
	return probe_seal(&probe, &prober->key, packet) &&
	       transport->send(transport, lane, to, packet);
}

/*
 * Otherwise one recorded probe, sent again and again, would use up the replies and void every
 * loss on the way here. Only the key makes a new sender, so forgetting them all is rare.
 */
static bool prober_has_seen(struct prober *prober, const struct probe *probe)
{
	uint64_t sequence = probe->sequence, bit = UINT64_C(1) << sequence % 64, *word;
	struct sender *sender;

	if (prober->senders.count > MAX_SENDERS)
		map_free(&prober->senders);
	sender = map_insert(&prober->senders, &probe->sender.instance, NULL);
	if (!sender)
		return false;
	if (sequence + SENDER_WINDOW < sender->next_sequence)
		return true;
	if (sequence >= sender->next_sequence) {
		for (uint64_t i = min_u64(sequence - sender->next_sequence + 1, SENDER_WINDOW);
		     i--;)
			sender->seen[(sequence - i) % SENDER_WINDOW / 64] &=
				~(UINT64_C(1) << (sequence - i) % 64);
		sender->next_sequence = sequence + 1;
	}
	word = &sender->seen[sequence % SENDER_WINDOW / 64];
	if (*word & bit)
		return true;
	*word |= bit;
	return false;
}

static bool prober_answer(struct prober *prober, size_t lane, const struct probe *probe,
			  uint64_t arrived_ns)
{
	uint64_t debt_ns = max_u64(prober->reply_debt_ns, arrived_ns);
	struct probe reply = { .reply = true, .sequence = probe->sequence };

	if (debt_ns >= arrived_ns + NS_PER_SECOND)
		return false;
	prober->reply_debt_ns = debt_ns + prober->interval_ns / PROBE_REPLY_FACTOR;
	if (!prober->transport->resolve(prober->transport, lane, &probe->sender))
		return false;
	reply.held_ns = prober_now(prober) - arrived_ns;
	return prober_send(prober, lane, &probe->sender, reply);
}

static void prober_take_reply(struct prober *prober, const struct probe *reply, uint64_t arrived_ns)
{
	struct probe_flight *flight = flight_of(prober, reply->sequence);
	uint64_t round_trip_ns = arrived_ns - min_u64(flight->sent_ns, arrived_ns);
	uint64_t held_ns = min_u64(reply->held_ns, round_trip_ns);
	struct probe_path *path;
	size_t slot;

	if (reply->sequence < prober->oldest_sequence || reply->sequence >= prober->next_sequence)
		return;
	path = flight_settle(prober, flight);
	if (!path)
		return;
	path->lost_in_a_row = 0;
	slot = path->samples++ % PROBE_SAMPLES;
	path->network_ns[slot] = (uint32_t)min_u64(round_trip_ns - held_ns, UINT32_MAX);
	path->held_ns[slot] = (uint32_t)min_u64(reply->held_ns, UINT32_MAX);
}

void prober_receive(struct prober *prober, size_t lane, const uint8_t *packet, size_t size,
		    uint64_t arrived_ns)
{
	struct probe probe;

	if (!probe_unseal(&probe, &prober->key, packet, size)) {
		prober->counts.rejected++;
		return;
	}
	if (probe.receiver_instance != prober->transport->lanes[lane].address.instance)
		return;
	if (probe.reply)
		prober_take_reply(prober, &probe, arrived_ns);
	else if (prober_has_seen(prober, &probe))
		prober->counts.repeated++;
	else if (prober_answer(prober, lane, &probe, arrived_ns))
		prober->counts.answered++;
	else
		prober->counts.lapses++;
}

static void prober_expire(struct prober *prober, uint64_t now_ns)
{
	for (; prober->oldest_sequence < prober->next_sequence; prober->oldest_sequence++) {
		struct probe_flight *flight = flight_of(prober, prober->oldest_sequence);
		struct probe_path *path;

		if (flight->sent_ns && now_ns < flight->sent_ns + PROBE_TIMEOUT_NS)
			break;
		path = flight_settle(prober, flight);
		if (!path)
			continue;
		prober->counts.lost++;
		path->lost++;
		/* The times of a path that has stopped answering are stale. */
		if (++path->lost_in_a_row >= STALE_IN_A_ROW)
			path->samples = 0;
	}
}

static void prober_send_next(struct prober *prober)
{
	size_t index = prober->next_path++ % prober->paths.count;
	const struct probe_path *path = &prober->paths.items[index];
	struct probe_flight flight = { .epoch = path->epoch, .path = (uint32_t)index };

	if (prober_now(prober) >= path->lease_ends_ns) {
		vector_remove(&prober->paths, index);
		return;
	}
	prober->send_due_ns += prober->interval_ns;
	if (prober->transport->resolve(prober->transport, path->lane, &path->target)) {
		flight.sent_ns = prober_now(prober);
		if (prober_send(prober, path->lane, &path->target,
				(struct probe){ .sequence = prober->next_sequence })) {
			*flight_of(prober, prober->next_sequence++) = flight;
			return;
		}
	}
	prober->counts.unsent++;
}

_Static_assert(PROBE_TIMEOUT_NS + CATCH_UP_NS < NS_PER_SECOND, "flights hold a second of probes");

uint64_t prober_step(struct prober *prober)
{
	uint64_t now_ns;

	prober_check_lapse(prober);
	now_ns = prober_now(prober);
	prober->attended_ns = now_ns;
	prober_expire(prober, now_ns);
	if (prober->send_due_ns + CATCH_UP_NS < now_ns)
		prober->send_due_ns = now_ns - CATCH_UP_NS;
	/* One at a time: a reply must not wait, and be timed, behind the next probe. */
	if (prober->paths.count && prober->send_due_ns <= now_ns)
		prober_send_next(prober);
	return min_u64(now_ns + STEP_NS, prober->paths.count ? prober->send_due_ns : UINT64_MAX);
}

static int time_compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

struct probe_latency probe_path_latency(const struct probe_path *path)
{
	uint32_t count = (uint32_t)min_u64(path->samples, PROBE_SAMPLES);
	struct probe_path sorted = *path;
	uint64_t fastest_ns = UINT64_MAX, lowest;

	if (!count)
		return (struct probe_latency){ 0 };
	/* Of the newer half, so that a new delay moves it with the median, and is no queue. */
	for (uint32_t age = 0; age < (count + 1) / 2; age++)
		fastest_ns = min_u64(fastest_ns,
				     path->network_ns[(path->samples - 1 - age) % PROBE_SAMPLES]);
	qsort(sorted.network_ns, count, sizeof(uint32_t), time_compare);
	qsort(sorted.held_ns, count, sizeof(uint32_t), time_compare);
	/* The true median's rank in a sample is binomial, with a deviation of sqrt(count) / 2. */
	lowest = count / 2 - min_u64(count / 2, (uint64_t)(MARGIN_DEVIATIONS * sqrt(count) / 2));
	return (struct probe_latency){
		.timed = count,
		.median_ns = sorted.network_ns[count / 2],
		.margin_ns = sorted.network_ns[count / 2] - sorted.network_ns[lowest],
		.fastest_ns = fastest_ns,
		.reply_ns = sorted.held_ns[count / 2],
	};
}
