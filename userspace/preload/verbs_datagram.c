// SPDX-License-Identifier: MIT
/* The far ends of datagrams: address handles, and each lane's peers. */
#include <stdlib.h>

#include "preload/verbs_lane.h"

#define QP_NUMBER_MASK 0xffffff
#define KEY_INBOUND (UINT64_C(1) << 24)
#define KEY_OUTBOUND (UINT64_C(1) << 25)

/* The start of struct ibv_pd. */
struct domain {
	struct verbs_context_head *context;
};

EXPORT void *ibv_create_ah(struct domain *domain, struct verbs_ah_attr *path);
EXPORT void *ibv_create_ah_from_wc(struct domain *domain, struct verbs_wc *completion, void *header,
				   uint8_t port);
EXPORT int ibv_destroy_ah(void *handle);
/* Not wrapped: declared for its type. */
int ibv_init_ah_from_wc(struct verbs_context_head *context, uint8_t port,
			struct verbs_wc *completion, void *header, struct verbs_ah_attr *path);

/* Shared by every handle to one place, so that a handle's end outdates no lane. */
struct address {
	struct address_key {
		uint8_t gid[VERNIER_GID_SIZE];
		uint64_t lid;
	} key;
	uint32_t index; /* from 1 */
};

struct address_entry {
	struct address_key key;
	struct address *address;
};

struct datagram_peer {
	uint64_t key;
	uint32_t peer;
	struct flow *flow;
};

static struct map addresses = { .key_size = sizeof(struct address_key),
				.entry_size = sizeof(struct address_entry) };

uint64_t verbs_handles_generation = 1;

/* Needs verbs_lock. A program that passes a handle to another thread orders this for it too. */
static void destinations_expire(void)
{
	__atomic_store_n(&verbs_handles_generation, verbs_handles_generation + 1, __ATOMIC_RELAXED);
}

static struct address *address_get(const struct verbs_ah_attr *path)
{
	struct address_key key = { .lid = path->lid };
	struct address_entry *entry;

	if (path->is_global)
		memcpy(key.gid, path->gid, sizeof(key.gid));
	entry = map_insert(&addresses, &key, NULL);
	if (!entry || entry->address)
		return entry ? entry->address : NULL;
	entry->address = malloc(sizeof(*entry->address));
	if (entry->address)
		*entry->address = (struct address){ key, addresses.count };
	return entry->address;
}

static void handle_add(void *handle, const struct domain *domain, const struct verbs_ah_attr *path)
{
	if (!handle || !verbs_context_get(domain->context))
		return;
	lock_take(&verbs_lock);
	verbs_table_set((uintptr_t)handle, address_get(path));
	destinations_expire();
	lock_release(&verbs_lock);
}

void *ibv_create_ah(struct domain *domain, struct verbs_ah_attr *path)
{
	typeof(ibv_create_ah) *next = VERBS_NEXT(ibv_create_ah);
	void *handle = next ? next(domain, path) : verbs_absent();

	handle_add(handle, domain, path);
	return handle;
}

/* This calls the wrapper above, unless libibverbs was linked with -Bsymbolic. */
void *ibv_create_ah_from_wc(struct domain *domain, struct verbs_wc *completion, void *header,
			    uint8_t port)
{
	typeof(ibv_create_ah_from_wc) *next = VERBS_NEXT(ibv_create_ah_from_wc);
	typeof(ibv_init_ah_from_wc) *describe = VERBS_NEXT(ibv_init_ah_from_wc);
	void *handle = next ? next(domain, completion, header, port) : verbs_absent();
	_Alignas(uint64_t) struct verbs_ah_attr path;

	if (handle && describe && !process_disabled() && !verbs_table_get((uintptr_t)handle) &&
	    !describe(domain->context, port, completion, header, &path))
		handle_add(handle, domain, &path);
	return handle;
}

int ibv_destroy_ah(void *handle)
{
	typeof(ibv_destroy_ah) *next = VERBS_NEXT(ibv_destroy_ah);

	if (handle && verbs_table_get((uintptr_t)handle)) {
		lock_take(&verbs_lock);
		verbs_table_remove((uintptr_t)handle);
		destinations_expire();
		lock_release(&verbs_lock);
	}
	return next ? next(handle) : ENOSYS;
}

static __attribute__((noinline)) void peer_add(struct verbs_lane *lane,
					       struct verbs_request *request, uint64_t key,
					       const struct address *address)
{
	struct segment_peer far_end = { .qp_number = key & QP_NUMBER_MASK,
					.lid = key & KEY_INBOUND ? key >> 32 : 0,
					.rank = SEGMENT_PEER_NONE };
	struct map *peers = &lane->datagram_peers;
	int saved_errno = errno;
	struct datagram_peer *entry;

	if (address) {
		memcpy(far_end.gid, address->key.gid, sizeof(far_end.gid));
		far_end.lid = address->key.lid;
	}
	if (!peers->count)
		*peers = MAP_OF(struct datagram_peer);
	entry = peers->count < process_config()->max_series ? map_insert(peers, &key, NULL) : NULL;
	errno = saved_errno;
	request->flow = NULL;
	request->peer = entry ? verbs_peer_add(&far_end) : SEGMENT_PEER_OTHER;
	if (entry)
		entry->peer = request->peer;
}

static inline void peer_find(struct verbs_lane *lane, struct verbs_request *request, uint64_t key,
			     const struct address *address)
{
	struct map *peers = &lane->datagram_peers;
	struct datagram_peer *entry = peers->count ? map_word_find(peers, key, sizeof(*entry)) :
						     NULL;

	if (unlikely(!entry)) {
		peer_add(lane, request, key, address);
		return;
	}
	/* A datagram can only be sent or received, so each key has one flow. */
	if (unlikely(!entry->flow) && !(recorder_mode(lane->recorder) & ~RECORDER_TIMED)) {
		struct segment_key flow_key =
			verbs_key(lane->port, entry->peer,
				  key & KEY_INBOUND ? VERNIER__OP__OP_RECV : VERNIER__OP__OP_SEND);

		entry->flow = recorder_flow(lane->recorder, &flow_key);
	}
	request->peer = entry->peer;
	request->flow = entry->flow;
}

static void destination_keep(struct verbs_lane *lane, struct verbs_destination destination)
{
	if (unlikely(!lane->destinations)) {
		int saved_errno = errno;

		lane->destinations = calloc(1 << VERBS_DESTINATION_BITS, sizeof(destination));
		errno = saved_errno;
		if (!lane->destinations)
			return;
	}
	*verbs_destination_slot(lane, destination.handle, destination.qp_number) = destination;
}

void verbs_datagram_to(struct verbs_lane *lane, struct verbs_request *request, uint64_t handle,
		       uint32_t qp_number)
{
	uint64_t generation = __atomic_load_n(&verbs_handles_generation, __ATOMIC_RELAXED);
	const struct address *address = handle ? verbs_table_get(handle) : NULL;
	uint64_t index = address ? address->index : 0;

	peer_find(lane, request, index << 32 | KEY_OUTBOUND | (qp_number & QP_NUMBER_MASK),
		  address);
	if (request->flow)
		destination_keep(lane,
				 (struct verbs_destination){ handle, generation, request->flow,
							     qp_number, request->peer });
}

void verbs_datagram_from(struct verbs_lane *lane, struct verbs_request *request, uint16_t lid,
			 uint32_t qp_number)
{
	peer_find(lane, request, (uint64_t)lid << 32 | KEY_INBOUND | (qp_number & QP_NUMBER_MASK),
		  NULL);
}
