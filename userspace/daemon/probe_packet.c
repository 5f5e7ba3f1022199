// SPDX-License-Identifier: MIT
#include "daemon/probe_packet.h"

#include <endian.h>
#include <gnutls/crypto.h>
#include <string.h>

#define PROBE_MAGIC 0x56524e31 /* "VRN1" */
#define SIGNATURE_SIZE 32

/* Numbers are big-endian. */
struct layout {
	uint32_t magic;
	uint32_t reply;
	uint8_t gid[GID_SIZE];
	uint32_t lid;
	uint32_t qp_number;
	uint64_t instance;
	uint64_t receiver_instance;
	uint64_t sequence;
	uint64_t held_ns;
	uint8_t signature[SIGNATURE_SIZE];
};

_Static_assert(sizeof(struct layout) == PROBE_PACKET_SIZE, "a probe has no padding");

static bool layout_sign(const struct layout *layout, const struct secret *key, uint8_t *signature)
{
	return !gnutls_hmac_fast(GNUTLS_MAC_SHA256, key->text, strlen(key->text), layout,
				 offsetof(struct layout, signature), signature);
}

bool probe_seal(const struct probe *probe, const struct secret *key,
		uint8_t packet[PROBE_PACKET_SIZE])
{
	struct layout layout = {
		.magic = htobe32(PROBE_MAGIC),
		.reply = htobe32(probe->reply),
		.lid = htobe32(probe->sender.lid),
		.qp_number = htobe32(probe->sender.qp_number),
		.instance = htobe64(probe->sender.instance),
		.receiver_instance = htobe64(probe->receiver_instance),
		.sequence = htobe64(probe->sequence),
		.held_ns = htobe64(probe->held_ns),
	};

	memcpy(layout.gid, probe->sender.gid, GID_SIZE);
	memcpy(packet, &layout, sizeof(layout));
	return layout_sign(&layout, key, packet + offsetof(struct layout, signature));
}

bool probe_unseal(struct probe *probe, const struct secret *key, const uint8_t *packet, size_t size)
{
	uint8_t signature[SIGNATURE_SIZE];
	struct layout layout;

	if (size != sizeof(layout))
		return false;
	memcpy(&layout, packet, size);
	if (be32toh(layout.magic) != PROBE_MAGIC || !layout_sign(&layout, key, signature) ||
	    gnutls_memcmp(signature, layout.signature, sizeof(signature)))
		return false;
	*probe = (struct probe){
		.reply = layout.reply,
		.sender = { .lid = be32toh(layout.lid),
			    .qp_number = be32toh(layout.qp_number),
			    .instance = be64toh(layout.instance) },
		.receiver_instance = be64toh(layout.receiver_instance),
		.sequence = be64toh(layout.sequence),
		.held_ns = be64toh(layout.held_ns),
	};
	memcpy(probe->sender.gid, layout.gid, GID_SIZE);
	return true;
}

/* From the signature of a packet that has no magic, and so is none. */
uint64_t probe_key_fingerprint(const struct secret *key)
{
	uint64_t signature[SIGNATURE_SIZE / sizeof(uint64_t)] = { 0 };

	layout_sign(&(struct layout){ 0 }, key, (uint8_t *)signature);
	return be64toh(signature[0]) | 1;
}
