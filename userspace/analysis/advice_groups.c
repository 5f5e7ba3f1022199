// SPDX-License-Identifier: MIT
/* From a scope's cells to the connected groups of ranks in which shapes are looked for. */
#include <errno.h>

#include "analysis/advice_private.h"

struct group_member {
	uint32_t rank;
	uint32_t leader; /* a member of its group with a lower rank, or itself */
	uint32_t size; /* of a leader: its group's */
	uint32_t number; /* in its group */
};

struct grouping {
	struct hand_search *search;
	VECTOR(struct hand_edge) edges;
	VECTOR(struct group_member) members; /* by rank */
	bool accompanied;
	struct arena arena;
};

static bool search_takes(const struct hand_search *search, const struct advice_cell *cell)
{
	if (!cell->amount.sum || !cell_is_remote(cell))
		return false;
	if (search->size_class == CLASS_PAYLOAD)
		return !cell->shared || cell_size(cell) > SIGNAL_BYTES;
	return search->size_class == CLASS_ALL || search->size_class == cell_class(cell);
}

/* Leaves no edges where they have three different counts, as no shape does. */
static int edges_gather(struct grouping *grouping)
{
	const struct hand_search *search = grouping->search;
	bool pulled = search->scope->key.op == VERNIER__OP__OP_READ;
	uint64_t counts[2] = { 0 };

	grouping->accompanied = search->size_class != CLASS_ALL;
	for (size_t first = 0, end; first < search->cells->count; first = end) {
		const struct advice_cell *cell = &search->cells->items[first];
		struct hand_edge edge = { .source = pulled ? cell->peer : cell->rank,
					  .destination = pulled ? cell->rank : cell->peer };
		struct bucket all, taken = { 0 };
		uint64_t *count;

		end = cells_pair(search->cells, first, &all);
		for (size_t i = first; i < end; i++)
			if (search_takes(search, &search->cells->items[i]))
				bucket_add(&taken, search->cells->items[i].amount);
		if (!taken.count)
			continue;
		count = &counts[counts[0] && counts[0] != taken.count];
		if (*count && *count != taken.count) {
			grouping->edges.count = 0;
			break;
		}
		edge.count = *count = taken.count;
		edge.size = (double)taken.sum / (double)taken.count;
		grouping->accompanied &= all.sum - taken.sum >
					 SIGNAL_BYTES * (all.count - taken.count);
		if (vector_push(&grouping->edges, edge))
			return -ENOMEM;
	}
	return 0;
}

static int member_add(struct grouping *grouping, uint32_t rank)
{
	uint32_t *number = &grouping->search->survey->numbers[rank];

	if (!*number && vector_push(&grouping->members, (struct group_member){ .rank = rank }))
		return -ENOMEM;
	*number = 1;
	return 0;
}

static int member_compare(const void *left, const void *right, void *unused)
{
	const struct group_member *a = left, *b = right;

	return compare_u64(a->rank, b->rank);
}

/* List the ranks, and have the edges name their positions. */
static int members_gather(struct grouping *grouping)
{
	uint32_t *numbers = grouping->search->survey->numbers;
	int status = 0;

	vector_for_each(edge, &grouping->edges) {
		status = status ?: member_add(grouping, edge->source);
		status = status ?: member_add(grouping, edge->destination);
	}
	vector_sort(&grouping->members, member_compare, NULL);
	vector_for_each(member, &grouping->members)
		numbers[member->rank] = member->leader =
			(uint32_t)(member - grouping->members.items);
	vector_for_each(edge, &grouping->edges) {
		edge->source = numbers[edge->source];
		edge->destination = numbers[edge->destination];
	}
	vector_for_each(member, &grouping->members)
		numbers[member->rank] = 0;
	return status;
}

static uint32_t leader_find(struct group_member *members, uint32_t at)
{
	while (members[at].leader != at)
		at = members[at].leader = members[members[at].leader].leader;
	return at;
}

/* Returns how many groups there are. */
static uint32_t members_join(struct grouping *grouping)
{
	struct group_member *members = grouping->members.items;
	uint32_t groups = 0;

	vector_for_each(edge, &grouping->edges) {
		uint32_t a = leader_find(members, edge->source);
		uint32_t b = leader_find(members, edge->destination);

		members[max_u64(a, b)].leader = (uint32_t)min_u64(a, b);
	}
	for (uint32_t i = 0; i < grouping->members.count; i++) {
		members[i].leader = leader_find(members, i);
		members[i].number = members[members[i].leader].size++;
		groups += members[i].leader == i;
	}
	return groups;
}

static int edge_compare_groups(const void *left, const void *right, void *context)
{
	const struct hand_edge *a = left, *b = right;
	const struct group_member *members = context;

	return compare_u64(members[a->source].leader, members[b->source].leader);
}

/* Fill @group with the edges from @first on that are of one group. */
static int group_open(struct hand_group *group, struct grouping *grouping, size_t first)
{
	const struct hand_search *search = grouping->search;
	const struct group_member *members = grouping->members.items;
	struct hand_edge *edges = &grouping->edges.items[first];
	uint32_t leader = members[edges->source].leader, size = members[leader].size;
	uint32_t *ranks = arena_array(&grouping->arena, size, sizeof(*ranks));

	*group = (struct hand_group){
		.edges = edges,
		.size = size,
		.ranks = ranks,
		.instances = search->instances,
		.whole_world = size == scope_world(search->survey, search->scope)->size,
		.pulled = search->scope->key.op == VERNIER__OP__OP_READ,
		.combined = search->scope->key.op == VERNIER__OP__OP_ATOMIC,
		.picked = search->size_class >= 0,
		.accompanied = grouping->accompanied,
		.arena = &grouping->arena,
	};
	/* The order is that of all the scope's messages. */
	if (!group->picked)
		group->order = search->scope->order;
	for (; ranks && first + group->edge_count < grouping->edges.count; group->edge_count++) {
		struct hand_edge *edge = &edges[group->edge_count];
		const struct group_member *from = &members[edge->source];
		const struct group_member *to = &members[edge->destination];

		if (from->leader != leader)
			break;
		edge->source = from->number;
		edge->destination = to->number;
		ranks[from->number] = from->rank;
		ranks[to->number] = to->rank;
	}
	return ranks ? 0 : -ENOMEM;
}

/* Take @shapes, those of one more group, in. Returns false where they are not the others'. */
static bool search_agrees(struct hand_search *search, const struct hand_shape *shapes, size_t count)
{
	if (!search->shape_count) {
		memcpy(search->shapes, shapes, count * sizeof(*shapes));
		search->shape_count = count;
		return count;
	}
	for (size_t i = 0; i < count && count == search->shape_count; i++) {
		struct hand_shape *known = &search->shapes[i];

		if (known->form != shapes[i].form || known->ranks != shapes[i].ranks ||
		    known->readings->collective != shapes[i].readings->collective)
			return false;
		known->groups++;
	}
	return count == search->shape_count;
}

static int groups_match(struct grouping *grouping)
{
	struct hand_search *search = grouping->search;
	struct hand_group group;

	if (members_join(grouping) > 1)
		vector_sort(&grouping->edges, edge_compare_groups, grouping->members.items);
	for (size_t first = 0; first < grouping->edges.count; first += group.edge_count) {
		struct hand_shape shapes[SHAPES_MAX];
		size_t count;

		arena_free(&grouping->arena);
		if (group_open(&group, grouping, first))
			return -ENOMEM;
		count = shapes_match(&group, shapes);
		if (grouping->arena.failed)
			return -ENOMEM;
		if (group.undecided)
			advice_note(search->survey, NOTE_FULL_GRID);
		/* One axis of a halo, picked by its size, falls apart into rings and cubes. */
		if ((count && group.picked && !group.whole_world && shapes->root == ROOT_NONE) ||
		    !search_agrees(search, shapes, count)) {
			search->shape_count = 0;
			break;
		}
	}
	return 0;
}

int hand_search_run(struct hand_search *search)
{
	uint32_t world_size = scope_world(search->survey, search->scope)->size;
	struct grouping grouping = { .search = search };
	int status = edges_gather(&grouping) ?: members_gather(&grouping);

	search->shape_count = 0;
	/* Some few ranks make a shape by chance, if one may pick their messages. */
	if (!status && grouping.members.count &&
	    (search->size_class < 0 || grouping.members.count >= world_size))
		status = groups_match(&grouping);
	vector_free(&grouping.edges);
	vector_free(&grouping.members);
	arena_free(&grouping.arena);
	return status;
}
