// SPDX-License-Identifier: MIT
#include "analysis/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#define LAST_UNICAST_LID 0xbfff

struct address_entry {
	struct address_key key;
	address_id id;
};

static const struct address no_address;

static address_id addresses_add(struct addresses *addresses, const struct address *address)
{
	struct address_entry *entry;

	if (!memcmp(&address->key, &no_address.key, sizeof(address->key)))
		return 0;
	if (!addresses->ids.key_size)
		addresses->ids = MAP_OF(struct address_entry);
	entry = map_insert(&addresses->ids, &address->key, NULL);
	if (entry && !entry->id && !vector_push(&addresses->table, *address))
		entry->id = (address_id)addresses->table.count;
	addresses->failed |= !entry || !entry->id;
	return entry ? entry->id : 0;
}

address_id addresses_add_gid(struct addresses *addresses, ProtobufCBinaryData gid)
{
	struct address address = no_address;

	if (gid.len == sizeof(address.key.gid))
		memcpy(address.key.gid, gid.data, gid.len);
	return addresses_add(addresses, &address);
}

address_id addresses_add_lid(struct addresses *addresses, uint64_t subnet_prefix, uint32_t lid)
{
	struct address address = { .key = { .subnet_prefix = subnet_prefix, .lid = lid } };

	return lid && lid <= LAST_UNICAST_LID ? addresses_add(addresses, &address) : 0;
}

const struct address *addresses_get(const struct addresses *addresses, address_id id)
{
	return id ? &addresses->table.items[id - 1] : &no_address;
}

bool address_owned_by(const struct address *address, port_id port)
{
	for (uint32_t i = 0; i < address->owner_count; i++)
		if (address->owners[i] == port)
			return true;
	return false;
}

void addresses_claim(struct addresses *addresses, address_id id, port_id port)
{
	struct address *address = id ? &addresses->table.items[id - 1] : NULL;

	if (!address || address_owned_by(address, port))
		return;
	if (address->owner_count < ADDRESS_MAX_OWNERS)
		address->owners[address->owner_count++] = port;
	else
		address->common = true;
}

const char *addresses_format(const struct addresses *addresses, address_id id,
			     char text[ADDRESS_TEXT_SIZE])
{
	static const uint8_t ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };
	const struct address_key *key = &addresses_get(addresses, id)->key;

	if (!id)
		text[0] = '\0';
	else if (key->lid)
		snprintf(text, ADDRESS_TEXT_SIZE, "lid %u", (unsigned int)key->lid);
	else if (!memcmp(key->gid, ipv4_prefix, sizeof(ipv4_prefix)))
		inet_ntop(AF_INET, key->gid + sizeof(ipv4_prefix), text, ADDRESS_TEXT_SIZE);
	else
		inet_ntop(AF_INET6, key->gid, text, ADDRESS_TEXT_SIZE);
	return text;
}

void addresses_free(struct addresses *addresses)
{
	map_free(&addresses->ids);
	vector_free(&addresses->table);
}
