/* SPDX-License-Identifier: MIT */
/*
 * The probes' protocol and schedule: whom to send to and when, what to answer, and what came of
 * it. It has no thread, clock or device of its own, and the caller serialises every call.
 */
#ifndef DAEMON_PROBER_H
#define DAEMON_PROBER_H

#include "core/map.h"
#include "core/vector.h"
#include "daemon/probe_packet.h"

#define PROBE_MAX_RATE 1000
#define PROBE_LEASE_NS (30 * NS_PER_SECOND)
#define PROBE_SAMPLES 47
/* A daemon answers this many times as many probes as it may send. */
#define PROBE_REPLY_FACTOR 4

struct probe_lane {
	char device[64];
	uint32_t port;
	uint32_t index; /* among its port's */
	struct probe_address address;
	uint16_t udp_source_port; /* 0 where there is none, or it is not known */
};

struct probe_transport {
	const struct probe_lane *lanes; /* all of one instance */
	size_t lane_count;
	uint64_t (*now_ns)(struct probe_transport *transport);
	/* Get ready to send there, which may take time. Both return false where they cannot. */
	bool (*resolve)(struct probe_transport *transport, size_t lane,
			const struct probe_address *to);
	bool (*send)(struct probe_transport *transport, size_t lane, const struct probe_address *to,
		     const uint8_t packet[PROBE_PACKET_SIZE]);
};

struct probe_path {
	uint32_t lane;
	struct probe_address target;
	uint32_t label;
	uint32_t switches;
	uint64_t epoch;
	uint64_t lease_ends_ns;
	uint64_t sent; /* and answered or timed out */
	uint64_t lost;
	uint32_t lost_in_a_row;
	uint64_t samples; /* the latest are in the rings */
	uint32_t network_ns[PROBE_SAMPLES];
	uint32_t held_ns[PROBE_SAMPLES];
};

struct probe_counts {
	uint64_t sent;
	uint64_t lost;
	uint64_t answered;
	uint64_t rejected; /* not signed with this key */
	uint64_t repeated;
	uint64_t unsent; /* the device would not take them */
	uint64_t lapses;
};

struct probe_flight {
	uint64_t sent_ns; /* 0 once it is settled */
	uint64_t epoch;
	uint32_t path;
};

struct prober {
	struct probe_transport *transport;
	struct secret key;
	uint64_t interval_ns;
	VECTOR(struct probe_path) paths;
	struct probe_counts counts;

	struct map senders; /* which of each one's probes have come */
	size_t next_path;
	uint64_t epochs;
	uint64_t send_due_ns;
	uint64_t reply_debt_ns; /* when the replies so far will have been paid for */
	uint64_t attended_ns;
	uint64_t oldest_sequence;
	uint64_t next_sequence;
	struct probe_flight flights[PROBE_MAX_RATE]; /* by sequence */
};

struct probe_latency {
	uint32_t timed;
	uint64_t median_ns;
	uint64_t margin_ns; /* by how much chance may have raised it */
	uint64_t fastest_ns;
	uint64_t reply_ns;
};

/* @rate is in probes a second, over all paths. */
void prober_init(struct prober *prober, struct probe_transport *transport, const struct secret *key,
		 unsigned int rate);
void prober_free(struct prober *prober);

/* Begin to probe the lane, target, label and switches of @wanted, or go on. False at the bound. */
bool prober_lease(struct prober *prober, const struct probe_path *wanted);

/* A datagram that reached this host at @arrived_ns. */
void prober_receive(struct prober *prober, size_t lane, const uint8_t *packet, size_t size,
		    uint64_t arrived_ns);

/* Once all that has arrived is in: settle and send. Returns when to call again. */
uint64_t prober_step(struct prober *prober);

/* Count a lapse if the last step is too long ago, as a report must before it tells them. */
void prober_check_lapse(struct prober *prober);

struct probe_latency probe_path_latency(const struct probe_path *path);

#endif
