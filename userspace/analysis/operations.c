// SPDX-License-Identifier: MIT
#include "analysis/operations.h"

#include <errno.h>

#include "analysis/flows.h"
#include "analysis/order.h"
#include "analysis/party.h"

struct operation_position {
	struct operation_key key;
	size_t position; /* from 1 */
};

struct operation *operations_count(struct operations *operations, struct operation_key key,
				   const Vernier__Series *series)
{
	struct operation_position *entry;
	struct operation *operation;

	if (!operations->positions.key_size)
		operations->positions = MAP_OF(struct operation_position);
	entry = map_insert(&operations->positions, &key, NULL);
	if (entry && !entry->position && !vector_push(operations, (struct operation){ .key = key }))
		entry->position = operations->count;
	if (!entry || !entry->position)
		return NULL;
	operation = &operations->items[entry->position - 1];
	bucket_add(&operation->total, message_total(series->sizes));
	bucket_add(&operation->duration, message_total(series->durations));
	return operation;
}

static int name_compare(const void *left, const void *right, void *context)
{
	const struct operation_key *a = left, *b = right;
	const struct catalog *catalog = context;
	int order = names_compare(&catalog->names, a->pattern, b->pattern);

	order = order ?: compare_u64(a->op, b->op) ?: compare_u64(a->inbound, b->inbound);
	order = order ?: names_compare(&catalog->names, a->call, b->call);
	return order ?: compare_u64(a->scale, b->scale);
}

void operations_sort_by_name(struct operations *operations, const struct catalog *catalog)
{
	map_free(&operations->positions);
	vector_sort(operations, name_compare, catalog);
}

static int communicator_compare(const struct catalog *catalog, communicator_id left,
				communicator_id right)
{
	const struct communicator *a = communicators_get(&catalog->communicators, left);
	const struct communicator *b = communicators_get(&catalog->communicators, right);
	int order = compare_u64(a->job, b->job);

	order = order ?: names_compare(&catalog->names, a->world, b->world);
	order = order ?: compare_u64(b->size, a->size);
	if (!order && a->run_count && b->run_count)
		order = compare_u64(a->runs[0].first, b->runs[0].first);
	order = order ?: names_compare(&catalog->names, a->name, b->name);
	return order ?: compare_u64(left, right);
}

static int collective_compare(const void *left, const void *right, void *context)
{
	const struct operation *a = left, *b = right;
	const struct catalog *catalog = context;
	int order = amount_compare(a->total, b->total);

	order = order ?: names_compare(&catalog->names, a->key.call, b->key.call);
	order = order ?: communicator_compare(catalog, a->key.communicator, b->key.communicator);
	return order ?: party_compare(catalog, a->key.root, b->key.root);
}

void operations_sort_by_amount(struct operations *operations, const struct catalog *catalog)
{
	map_free(&operations->positions);
	vector_sort(operations, collective_compare, catalog);
}

void operations_free(struct operations *operations)
{
	vector_for_each(operation, operations) {
		histogram_free(&operation->sizes);
		histogram_free(&operation->durations);
		histogram_free(&operation->gaps);
	}
	vector_free(operations);
	map_free(&operations->positions);
}
