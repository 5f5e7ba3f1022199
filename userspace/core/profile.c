// SPDX-License-Identifier: MIT
#include "core/profile.h"

#include "core/builder.h"

struct peer_entry {
	struct peer_key key;
	uint32_t reference;
};

void profile_init(struct profile *profile, const struct config *config)
{
	*profile = (struct profile){
		.size_buckets = config->size_buckets,
		.time_buckets = config->time_buckets,
		.dimensions = config->dimensions,
		.timing = config->timing,
		.limit = config->max_series,
		.series = MAP_OF(struct series),
		.peers = MAP_OF(struct peer_entry),
	};
}

void profile_free(struct profile *profile)
{
	map_for_each(struct series, series, &profile->series) {
		histogram_free(&series->sizes);
		if (series->timing) {
			histogram_free(&series->timing->durations);
			histogram_free(&series->timing->gaps);
			free(series->timing);
		}
	}
	map_free(&profile->series);
	map_free(&profile->peers);
}

static uint32_t profile_peer_count(const struct profile *profile)
{
	return (uint32_t)profile->peers.count + (profile->other_peer != 0);
}

static uint32_t profile_other_peer(struct profile *profile)
{
	if (!profile->other_peer)
		profile->other_peer = profile_peer_count(profile) + 1;
	return profile->other_peer;
}

static uint32_t profile_find_peer(struct profile *profile, const struct peer_key *peer,
				  size_t limit)
{
	static const struct peer_key unknown;
	struct peer_entry *entry = map_find(&profile->peers, peer);

	if (entry)
		return entry->reference;
	if (!memcmp(peer, &unknown, sizeof(unknown)))
		return 0;
	if (profile->peers.count < limit)
		entry = map_insert(&profile->peers, peer, NULL);
	if (!entry)
		return profile_other_peer(profile);
	entry->reference = profile_peer_count(profile);
	return entry->reference;
}

uint32_t profile_peer(struct profile *profile, const struct peer_key *peer)
{
	return profile_find_peer(profile, peer, profile->limit);
}

uint32_t profile_exact_peer(struct profile *profile, const struct peer_key *peer)
{
	return profile_find_peer(profile, peer, SIZE_MAX);
}

/* The series that takes @count messages of @key, or NULL when out of memory. */
static struct series *profile_series(struct profile *profile, struct series_key key, uint64_t count)
{
	struct series *series;

	key.process = profile->dimensions & DIMENSION_PROCESS ? key.process : 0;
	key.op = profile->dimensions & DIMENSION_OP ? key.op : VERNIER__OP__OP_ANY;
	key.port = profile->dimensions & DIMENSION_PORT ? key.port : 0;
	key.peer = profile->dimensions & DIMENSION_PEER ? key.peer : 0;

	series = map_find(&profile->series, &key);
	if (!series && profile->series.count >= profile->limit && key.peer)
		key.peer = profile_other_peer(profile);
	if (!series)
		series = map_insert(&profile->series, &key, NULL);
	if (series && key.peer && key.peer == profile->other_peer)
		profile->overflow_messages += count;
	return series;
}

/* Timing is best effort: without memory for it, the message still counts. */
static void series_time(struct series *series, const struct buckets *buckets, uint64_t time_ns,
			uint64_t duration_ns)
{
	struct series_timing *timing = series->timing;

	if (!timing)
		timing = series->timing = calloc(1, sizeof(*timing));
	if (!timing)
		return;
	if (duration_ns)
		histogram_add(&timing->durations, buckets_find(buckets, duration_ns), 1,
			      duration_ns);
	/* A message that another CPU's ring overtook has no gap that can be known. */
	if (timing->last_ns && time_ns >= timing->last_ns) {
		uint64_t gap_ns = time_ns - timing->last_ns;

		histogram_add(&timing->gaps, buckets_find(buckets, gap_ns), 1, gap_ns);
	}
	timing->last_ns = max_u64(timing->last_ns, time_ns);
}

bool profile_add(struct profile *profile, struct series_key key, uint64_t bytes, uint64_t time_ns,
		 uint64_t duration_ns)
{
	struct series *series = profile_series(profile, key, 1);

	if (!series ||
	    !histogram_add(&series->sizes, buckets_find(&profile->size_buckets, bytes), 1, bytes))
		return false;
	if (profile->timing)
		series_time(series, &profile->time_buckets, time_ns, duration_ns);
	return true;
}

uint64_t profile_absorb(struct profile *profile, struct series_key key, struct histogram *sizes)
{
	uint64_t count = histogram_total(sizes).count, lost = 0;
	struct series *series = count ? profile_series(profile, key, count) : NULL;

	if (series && !series->sizes.length) {
		series->sizes = *sizes;
		*sizes = (struct histogram){ 0 };
	}
	for (uint32_t i = 0; i < sizes->length; i++) {
		const struct bucket *item = &sizes->items[i];

		if (!series ||
		    !histogram_add(&series->sizes, sizes->first + i, item->count, item->sum))
			lost += item->count;
	}
	histogram_free(sizes);
	return lost;
}

static void peers_encode(const struct profile *profile, Vernier__Snapshot *snapshot,
			 struct arena *arena)
{
	snapshot->peers = builder_list(arena, &vernier__peer__descriptor,
				       profile_peer_count(profile), &snapshot->n_peers);
	if (!snapshot->peers)
		return;
	map_for_each(const struct peer_entry, entry, &profile->peers) {
		Vernier__Peer *peer = snapshot->peers[entry->reference - 1];

		peer->gid = builder_address(arena, entry->key.gid, sizeof(entry->key.gid));
		peer->lid = entry->key.lid;
		peer->qp_number = entry->key.qp_number;
	}
	if (profile->other_peer)
		snapshot->peers[profile->other_peer - 1]->other = true;
}

static void series_encode(const struct series *series, Vernier__Series *message,
			  struct arena *arena)
{
	message->process = series->key.process;
	message->port = series->key.port;
	message->peer = series->key.peer;
	message->layer = series->key.layer;
	message->op = series->key.op;
	message->direction = series->key.direction;
	message->sizes = histogram_encode(&series->sizes, arena);
	if (series->timing) {
		message->durations = histogram_encode(&series->timing->durations, arena);
		message->gaps = histogram_encode(&series->timing->gaps, arena);
	}
}

void profile_encode_settings(const struct profile *profile, Vernier__Header *header,
			     struct arena *arena)
{
	header->size_buckets = buckets_encode(&profile->size_buckets, arena);
	header->time_buckets = buckets_encode(&profile->time_buckets, arena);
	header->timing = profile->timing;
	header->overflow_messages = profile->overflow_messages;
	header->omitted_dimensions =
		arena_array(arena, __builtin_popcount(DIMENSION_ALL), sizeof(char *));
	for (unsigned int bit = 1; header->omitted_dimensions && bit < DIMENSION_ALL; bit <<= 1)
		if (!(profile->dimensions & bit))
			header->omitted_dimensions[header->n_omitted_dimensions++] =
				arena_string(arena, config_dimension_name(bit));
}

void profile_encode(const struct profile *profile, Vernier__Snapshot *snapshot, struct arena *arena)
{
	size_t index = 0;

	profile_encode_settings(profile, snapshot->header, arena);
	peers_encode(profile, snapshot, arena);
	snapshot->series = builder_list(arena, &vernier__series__descriptor, profile->series.count,
					&snapshot->n_series);
	if (!snapshot->series)
		return;
	map_for_each(const struct series, series, &profile->series)
		series_encode(series, snapshot->series[index++], arena);
}
