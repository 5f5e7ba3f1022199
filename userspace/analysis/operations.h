/* SPDX-License-Identifier: MIT */
/* One layer's series added up as they were recorded: by operation, and collectives more finely. */
#ifndef ANALYSIS_OPERATIONS_H
#define ANALYSIS_OPERATIONS_H

#include "analysis/patterns.h"

struct operation_key {
	uint16_t op; /* Vernier__Op; OP_ANY where the recorder left it out */
	uint16_t inbound;
	name_id call; /* of a collective */
	union {
		struct { /* for sizes in a pattern's own buckets */
			name_id pattern;
			scale_id scale;
		};
		struct { /* for a collective */
			communicator_id communicator;
			party_id root;
		};
	};
};

/* One message can be a send in one of these and a receive in another. */
struct operation {
	struct operation_key key;
	struct bucket total;
	struct bucket duration; /* of those messages that were timed */
	struct histogram sizes;
	struct histogram durations;
	struct histogram gaps;
};

/* All zero is empty. */
struct operations {
	struct operation *items;
	size_t count;
	size_t capacity;
	struct map positions;
};

/* Count @series under @key. The result is valid until the next call; NULL when out of memory. */
struct operation *operations_count(struct operations *operations, struct operation_key key,
				   const Vernier__Series *series);

/* Either ends the adding. */
void operations_sort_by_name(struct operations *operations, const struct catalog *catalog);
void operations_sort_by_amount(struct operations *operations, const struct catalog *catalog);

void operations_free(struct operations *operations);

#endif
