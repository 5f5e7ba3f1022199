// SPDX-License-Identifier: MIT
/* A layer's patterns in the order of a tree: each before those within it, siblings by bytes. */
#include <errno.h>

#include "analysis/order.h"
#include "analysis/rows.h"

struct tree {
	const struct patterns *patterns;
	struct map tallies;
};

/* The row above that of @path, or NULL. A pattern that was not selected has none. */
static struct tally *tree_parent(const struct tree *tree, uint64_t path)
{
	const struct pattern_node *node = patterns_node(tree->patterns, path);
	uint64_t parent = node ? node->parent : 0;

	return parent ? map_find(&tree->tallies, &parent) : NULL;
}

/* The row of @path, after making those of its selected ancestors; NULL when out of memory. */
static struct tally *tree_get(struct tree *tree, uint64_t path)
{
	const struct pattern_node *node = patterns_node(tree->patterns, path);

	while (node && (node = patterns_node(tree->patterns, node->parent)) && node->selected)
		if (!map_insert(&tree->tallies, &node->key, NULL))
			return NULL;
	return map_insert(&tree->tallies, &path, NULL);
}

static bool pattern_has_messages(const struct traffic *traffic, uint64_t path)
{
	for (size_t i = 0; i < LAYER_COUNT; i++)
		if (map_find(&traffic->layers[i].patterns, &path))
			return true;
	return false;
}

/* Instances without any message count in each layer of their pattern, or else in the main one. */
static int tree_add_profile(struct tree *tree, const struct traffic *traffic, Vernier__Layer layer,
			    const struct pattern_profile *profile)
{
	uint64_t path = profile->key.path;
	struct tally *tally = map_find(&tree->tallies, &path);

	if (profile->key.layer && profile->key.layer != layer)
		return 0;
	if (!tally && !profile->key.layer &&
	    (layer != traffic_main_layer(traffic) || pattern_has_messages(traffic, path)))
		return 0;
	if (!tally && traffic->catalog->selection.op)
		return 0;
	tally = tree_get(tree, path);
	if (!tally)
		return -ENOMEM;
	tally->instances += profile->instances;
	bucket_add(&tally->duration, profile->duration);
	return 0;
}

static int tree_fill(struct tree *tree, const struct traffic *traffic, Vernier__Layer layer)
{
	map_for_each(struct tally, own, &traffic->layers[layer].patterns) {
		struct tally *tally = tree_get(tree, own->key);

		if (!tally)
			return -ENOMEM;
		*tally = *own;
	}
	vector_for_each(profile, &tree->patterns->profiles)
		if (layer && tree_add_profile(tree, traffic, layer, profile))
			return -ENOMEM;
	map_for_each(struct tally, tally, &tree->tallies) {
		bucket_add(&tally->nested, tally->sent);
		for (struct tally *above = tree_parent(tree, tally->key); above;
		     above = tree_parent(tree, above->key)) {
			bucket_add(&above->nested, tally->sent);
			tally->depth++;
		}
	}
	return 0;
}

static int tree_compare(const void *left, const void *right, void *context)
{
	const struct tally *a = left, *b = right;
	int order = compare_u64(a->depth, b->depth);
	const struct tree *tree = context;

	while (a->depth > b->depth)
		a = tree_parent(tree, a->key);
	while (b->depth > a->depth)
		b = tree_parent(tree, b->key);
	if (a->key == b->key)
		return order;
	while (tree_parent(tree, a->key) != tree_parent(tree, b->key)) {
		a = tree_parent(tree, a->key);
		b = tree_parent(tree, b->key);
	}
	order = amount_compare(a->nested, b->nested) ?: amount_compare(a->received, b->received);
	return order ?: names_compare(&tree->patterns->catalog->names, a->key, b->key);
}

int rows_by_pattern(tally_rows *rows, const struct traffic *traffic, Vernier__Layer layer)
{
	struct tree tree = { &traffic->patterns, MAP_OF(struct tally) };
	int status = tree_fill(&tree, traffic, layer);

	map_for_each(struct tally, tally, &tree.tallies)
		status = status ?: vector_push(rows, *tally);
	if (!status)
		vector_sort(rows, tree_compare, &tree);
	map_free(&tree.tallies);
	return status;
}
