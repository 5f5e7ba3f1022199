// SPDX-License-Identifier: MIT
#include "preload/query_select.h"

#define QUERY_FIRST_SIZE (offsetof(struct vernier_query, pattern) + sizeof(const char *))
#define QUERY_MAX_SIZE 4096
#define QUERY_FLAGS (VERNIER_NESTED | VERNIER_PARTIAL)

#define SAME(public, private) _Static_assert((int)(public) == (int)(private), #public)
SAME(VERNIER_LAYER_VERBS, VERNIER__LAYER__LAYER_VERBS);
SAME(VERNIER_LAYER_MPI, VERNIER__LAYER__LAYER_MPI);
SAME(VERNIER_LAYER_SHMEM, VERNIER__LAYER__LAYER_SHMEM);
SAME(VERNIER_OP_SEND, VERNIER__OP__OP_SEND);
SAME(VERNIER_OP_WRITE, VERNIER__OP__OP_WRITE);
SAME(VERNIER_OP_READ, VERNIER__OP__OP_READ);
SAME(VERNIER_OP_ATOMIC, VERNIER__OP__OP_ATOMIC);
SAME(VERNIER_OP_RECV, VERNIER__OP__OP_RECV);
SAME(VERNIER_OP_COLLECTIVE, VERNIER__OP__OP_COLLECTIVE);

static const enum segment_histogram histograms[] = {
	[VERNIER_SIZES] = SEGMENT_SIZES,
	[VERNIER_DURATIONS] = SEGMENT_DURATIONS,
	[VERNIER_GAPS] = SEGMENT_GAPS,
	[VERNIER_INSTANCE_DURATIONS] = SEGMENT_DURATIONS,
	[VERNIER_INSTANCE_BYTES] = SEGMENT_BYTES,
	[VERNIER_PARTNERS] = SEGMENT_PARTNERS,
	[VERNIER_FAN_IN] = SEGMENT_FAN_IN,
	[VERNIER_RANK_DISTANCES] = SEGMENT_RANK_DISTANCES,
	[VERNIER_BLOCK_BYTES] = SEGMENT_BLOCK_BYTES,
	[VERNIER_STRIDE_BYTES] = SEGMENT_STRIDE_BYTES,
};

/* A member that a later header adds asks for nothing new while it is zero. */
static int query_copy(struct vernier_query *copy, const struct vernier_query *query)
{
	if (!query || query->size < QUERY_FIRST_SIZE || query->size > QUERY_MAX_SIZE)
		return VERNIER_INVALID;
	for (size_t i = sizeof(*copy); i < query->size; i++)
		if (((const char *)query)[i])
			return VERNIER_UNSUPPORTED;
	memcpy(copy, query, min_u64(query->size, sizeof(*copy)));
	if (copy->histogram < 0 || copy->layer < 0 || copy->op < 0 || copy->peer < VERNIER_ANY_PEER)
		return VERNIER_INVALID;
	if (copy->histogram >= (int)ARRAY_SIZE(histograms) || copy->layer >= SEGMENT_LAYERS ||
	    copy->op >= SEGMENT_OPS || copy->flags & ~QUERY_FLAGS)
		return VERNIER_UNSUPPORTED;
	return 0;
}

static const struct segment_pattern *pattern_at(uint32_t reference)
{
	return reference ? process_record(reference) : NULL;
}

/* Whether @path spells @pattern, after as many of its ancestors as it likes. */
static bool path_names(const char *path, const struct segment_pattern *pattern)
{
	size_t left = strlen(path);

	for (; pattern; pattern = pattern_at(pattern->parent)) {
		size_t length = strlen(pattern->name);

		if (length > left || memcmp(path + left - length, pattern->name, length) != 0)
			return false;
		left -= length;
		if (!left)
			return true;
		if (path[--left] != '/')
			return false;
		if (!left)
			return !pattern->parent;
	}
	return false;
}

static bool pattern_selected(const struct vernier_query *query, uint32_t reference)
{
	const struct segment_pattern *pattern = pattern_at(reference);
	bool nested = query->flags & VERNIER_NESTED;

	if (!query->pattern)
		return true;
	if (!*query->pattern)
		return !pattern || nested;
	for (; pattern; pattern = nested ? pattern_at(pattern->parent) : NULL)
		if (path_names(query->pattern, pattern))
			return true;
	return false;
}

static bool needs_timing(const struct selection *selection)
{
	const struct vernier_query *query = &selection->query;

	return query->histogram == VERNIER_DURATIONS || query->histogram == VERNIER_GAPS ||
	       (query->op == VERNIER_OP_RECV && query->layer == VERNIER_LAYER_MPI);
}

static bool pattern_told_apart(const char *name)
{
	const struct config_pattern *section = config_find_pattern(process_config(), name);

	return (section ? section->dimensions : process_config()->dimensions) & DIMENSION_PATTERN;
}

/* Whether the settings for the pattern @name, or for "" outside any, leave a part out. */
static bool settings_omit(const struct selection *selection, const char *name)
{
	const struct config *config = process_config();
	const struct config_pattern *section = *name ? config_find_pattern(config, name) : NULL;

	if (section && !section->record)
		return true;
	if (*name && selection->query.pattern && !selection->of_profiles &&
	    !pattern_told_apart(name))
		return true;
	return needs_timing(selection) && !(section ? section->timing : config->timing);
}

/* What was never recorded leaves no record to be found by, so the settings must tell. */
static bool query_omitted(const struct selection *selection)
{
	const struct vernier_query *query = &selection->query;
	const char *path = query->pattern ? query->pattern : "";
	const char *slash = strrchr(path, '/');

	if (!selection->of_profiles &&
	    !(__atomic_load_n(&process_segment->layers, __ATOMIC_RELAXED) & 1U << query->layer))
		return true;
	if (query->op && !(process_config()->ops & 1U << query->op))
		return true;
	return settings_omit(selection, slash ? slash + 1 : path);
}

static int layer_top(void)
{
	uint32_t layers = __atomic_load_n(&process_segment->layers, __ATOMIC_RELAXED);

	return layers ? 31 - __builtin_clz(layers) : VERNIER_LAYER_MPI;
}

int selection_init(struct selection *selection, const struct vernier_query *query, bool by_peer)
{
	struct vernier_query *copy = &selection->query;
	int status;

	*selection = (struct selection){ 0 };
	status = query_copy(copy, query);
	if (status)
		return status;
	if (copy->layer == VERNIER_LAYER_TOP)
		copy->layer = layer_top();
	selection->histogram = histograms[copy->histogram];
	selection->of_profiles = copy->histogram > VERNIER_GAPS;
	selection->by_peer = by_peer || copy->peer != VERNIER_ANY_PEER;
	if (selection->of_profiles && (selection->by_peer || copy->op))
		return VERNIER_INVALID;
	selection->partial = query_omitted(selection);
	return 0;
}

/* Whether @key has the peer that is asked for. A collective reaches peers by its shares alone. */
static bool peer_selected(struct selection *selection, const struct segment_key *key)
{
	int32_t peer = selection->query.peer;

	if (!selection->by_peer)
		return !key->per_peer;
	if (key->op == VERNIER__OP__OP_COLLECTIVE && !key->per_peer)
		return false;
	if (key->peer < SEGMENT_MAX_RANKS)
		return peer == VERNIER_ANY_PEER || key->peer == (uint32_t)peer;
	/* A rank of another launch is no world rank, but a queue pair may lead to one. */
	if (key->peer >= SEGMENT_PEER_ANY || key->layer == VERNIER__LAYER__LAYER_VERBS)
		selection->partial = true;
	return false;
}

static bool flow_selected(struct selection *selection, const struct segment_flow *flow)
{
	const struct vernier_query *query = &selection->query;
	const struct segment_key *key = &flow->key;
	bool inbound = key->direction == VERNIER__DIRECTION__DIRECTION_INBOUND;

	if (key->layer != query->layer || inbound != (query->op == VERNIER_OP_RECV))
		return false;
	if (query->op && key->op && key->op != query->op)
		return false;
	if (flow->overflow && query->pattern)
		selection->partial = true;
	if (!pattern_selected(query, key->pattern))
		return false;
	if (query->op && !key->op && !inbound) {
		selection->partial = true;
		return false;
	}
	return peer_selected(selection, key);
}

/* An instance without any message is one of whichever layer is asked for. */
static bool profile_selected(struct selection *selection, const struct segment_profile *profile)
{
	return (!profile->layer || profile->layer == (uint32_t)selection->query.layer) &&
	       pattern_selected(&selection->query, profile->pattern);
}

bool selection_takes(struct selection *selection, const struct segment_record *owner)
{
	if (owner->type == SEGMENT_FLOW)
		return !selection->of_profiles && flow_selected(selection, (const void *)owner);
	return selection->of_profiles && profile_selected(selection, (const void *)owner);
}

void selection_note_thread(struct selection *selection, const struct segment_thread *thread)
{
	const struct vernier_query *query = &selection->query;
	bool inbound = query->op == VERNIER_OP_RECV;

	for (int op = 0; op < SEGMENT_OPS; op++)
		if ((!query->op || !op || op == query->op) &&
		    __atomic_load_n(&thread->spilled[query->layer][op][inbound].count,
				    __ATOMIC_RELAXED))
			selection->partial = true;
}

void selection_note_pattern(struct selection *selection, uint32_t reference)
{
	const struct segment_pattern *pattern = process_record(reference);
	const char *name = pattern->name, *path = selection->query.pattern;

	if (selection->of_profiles)
		return;
	if (pattern_selected(&selection->query, reference) && settings_omit(selection, name))
		selection->partial = true;
	/* Its messages then lie among those outside every pattern. */
	if (path && !*path && !pattern_told_apart(name))
		selection->partial = true;
}

/* A blind spot of no layer is a limit on patterns. */
void selection_note_text(struct selection *selection, const struct segment_text *text)
{
	if (text->kind == SEGMENT_TEXT_BLIND_SPOT &&
	    (text->layer ? text->layer == selection->query.layer : !!selection->query.pattern))
		selection->partial = true;
}
