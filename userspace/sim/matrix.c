// SPDX-License-Identifier: MIT
#include "sim/matrix.h"

#include <errno.h>
#include <math.h>

#include "core/random.h"

static int order_of(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int flow_order(const void *a, const void *b)
{
	const struct sim_flow *left = a, *right = b;

	return order_of(left->source, right->source)		       ?:
		       order_of(left->destination, right->destination) ?:
		       order_of(left->bytes, right->bytes)	       ?:
		       order_of(left->messages, right->messages);
}

int sim_matrix_settle(struct sim_matrix *matrix, const struct sim_network *network)
{
	size_t next = 0;

	matrix->starts = calloc(network->host_count + 1, sizeof(*matrix->starts));
	if (!matrix->starts)
		return -ENOMEM;
	if (matrix->flows.count)
		qsort(matrix->flows.items, matrix->flows.count, sizeof(struct sim_flow),
		      flow_order);
	for (uint32_t host = 0; host < network->host_count; host++) {
		double flits = 0;

		for (; next < matrix->flows.count && matrix->flows.items[next].source == host;
		     next++) {
			struct sim_flow *flow = &matrix->flows.items[next];

			flits += (double)flow->messages *
				 sim_message_flits(&network->model, flow->bytes / flow->messages);
			flow->flits_so_far = flits;
		}
		matrix->starts[host + 1] = next;
		matrix->flits += flits;
		matrix->most_flits = fmax(matrix->most_flits, flits);
	}
	return 0;
}

void sim_matrix_free(struct sim_matrix *matrix)
{
	vector_free(&matrix->flows);
	free(matrix->starts);
	*matrix = (struct sim_matrix){ 0 };
}

double sim_matrix_flits_from(const struct sim_matrix *matrix, uint32_t source)
{
	size_t end = matrix->starts[source + 1];

	return end > matrix->starts[source] ? matrix->flows.items[end - 1].flits_so_far : 0;
}

uint32_t sim_matrix_draw(const struct sim_matrix *matrix, uint32_t source, uint64_t *random)
{
	double drawn = random_unit(random) * sim_matrix_flits_from(matrix, source);
	size_t low = matrix->starts[source], high = matrix->starts[source + 1] - 1;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (matrix->flows.items[middle].flits_so_far > drawn)
			high = middle;
		else
			low = middle + 1;
	}
	return matrix->flows.items[low].destination;
}
