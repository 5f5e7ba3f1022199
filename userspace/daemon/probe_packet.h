/* SPDX-License-Identifier: MIT */
/* A probe and its reply on the wire. Both have one size, so a reply amplifies nothing. */
#ifndef DAEMON_PROBE_PACKET_H
#define DAEMON_PROBE_PACKET_H

#include <stdbool.h>

#include "core/probe_limits.h"
#include "core/secret.h"

#define PROBE_PACKET_SIZE 96

/* One lane of one daemon. It has no padding, so that it can be a key. */
struct probe_address {
	uint8_t gid[GID_SIZE];
	uint32_t lid;
	uint32_t qp_number;
	uint64_t instance;
};

struct probe {
	bool reply;
	struct probe_address sender; /* a reply goes here, whoever resent the packet */
	uint64_t receiver_instance;
	uint64_t sequence; /* the prober's */
	uint64_t held_ns; /* of a reply: since the probe reached its host */
};

/* Encode, and sign with HMAC-SHA-256. False where the library refuses. */
bool probe_seal(const struct probe *probe, const struct secret *key,
		uint8_t packet[PROBE_PACKET_SIZE]);

/* False unless it has the right size, signature and version. */
bool probe_unseal(struct probe *probe, const struct secret *key, const uint8_t *packet,
		  size_t size);

/* Never 0. It gives away no more of the key than a probe does. */
uint64_t probe_key_fingerprint(const struct secret *key);

#endif
