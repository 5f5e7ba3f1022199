/* SPDX-License-Identifier: MIT */
/* GIDs and LIDs by number, each with the ports that claim it. */
#ifndef ANALYSIS_ADDRESS_H
#define ANALYSIS_ADDRESS_H

#include "core/map.h"
#include "core/vector.h"
#include "core/vernier.pb-c.h"

#define ADDRESS_TEXT_SIZE 48
#define ADDRESS_MAX_OWNERS 4

/* 0 is none. */
typedef uint32_t address_id;
typedef uint32_t port_id;

struct address_key {
	uint8_t gid[16];
	uint64_t subnet_prefix; /* a LID means something in its subnet alone */
	uint64_t lid;
};

/* An address has several owners where rails or clusters repeat it, or where it moved. */
struct address {
	struct address_key key;
	port_id owners[ADDRESS_MAX_OWNERS];
	uint32_t owner_count;
	bool common; /* it has more owners still, and so says nothing */
};

/* All zero is empty. */
struct addresses {
	struct map ids;
	VECTOR(struct address) table;
	bool failed; /* out of memory: some address was given 0 */
};

/* These give 0 for an empty or zero GID, and for a LID that is not unicast. */
address_id addresses_add_gid(struct addresses *addresses, ProtobufCBinaryData gid);
address_id addresses_add_lid(struct addresses *addresses, uint64_t subnet_prefix, uint32_t lid);

/* Valid until the next is added. For 0, an address with no owner. */
const struct address *addresses_get(const struct addresses *addresses, address_id id);

void addresses_claim(struct addresses *addresses, address_id id, port_id port);
bool address_owned_by(const struct address *address, port_id port);

/* "10.0.1.2", "fe80::1" or "lid 7"; "" for 0. Returns @text. */
const char *addresses_format(const struct addresses *addresses, address_id id,
			     char text[ADDRESS_TEXT_SIZE]);

void addresses_free(struct addresses *addresses);

#endif
