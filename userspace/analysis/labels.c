// SPDX-License-Identifier: MIT
#include "analysis/labels.h"

#include <string.h>

#include "analysis/salvage.h"

static int label_compare(const Vernier__Label *a, const Vernier__Label *b)
{
	return strcmp(a->key, b->key) ?: strcmp(a->value, b->value);
}

static void labels_add(struct labels *labels, const Vernier__Label *label)
{
	size_t low = 0;

	for (size_t high = labels->count; low < high;) {
		size_t middle = (low + high) / 2;
		int order = label_compare(labels->items[middle], label);

		if (!order)
			return;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	labels->more |= labels->count == LABELS_MAX;
	if (low == LABELS_MAX)
		return;
	labels->count += labels->count < LABELS_MAX;
	for (size_t i = labels->count - 1; i > low; i--)
		labels->items[i] = labels->items[i - 1];
	labels->items[low] = label;
}

void labels_gather(struct labels *labels, const struct dump *dump)
{
	labels->count = 0;
	labels->more = false;
	for (size_t i = 0; i < dump_stream_count(dump); i++) {
		const Vernier__Header *header = dump_header(dump, i);

		for (size_t j = 0; j < header->n_labels && !salvage_is_mark(header); j++)
			labels_add(labels, header->labels[j]);
	}
}
