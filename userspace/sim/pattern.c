// SPDX-License-Identifier: MIT
#include "sim/pattern.h"

#include <errno.h>
#include <math.h>

#include "core/random.h"

#define HOTSPOT_ONE_IN 10

const char *const sim_pattern_names[SIM_PATTERNS] = { "uniform",    "hotspot", "permutation",
						      "neighbour",  "tornado", "transpose",
						      "complement", "reverse", "shuffle" };

/* Along every dimension of a grid. Other fabrics' hosts are taken as one ring. */
static uint32_t host_shift(const struct sim_network *network, uint32_t host, bool far)
{
	const struct shape *shape = &network->grid.shape;
	uint32_t partner = 0, stride = 1;

	for (uint32_t d = shape->count ?: 1; d--;) {
		uint32_t side = shape->count ? shape->numbers[d] : network->host_count;

		partner += (host / stride + (far ? (side - 1) / 2 : 1)) % side * stride;
		stride *= side;
	}
	return partner;
}

/* The hosts fill the rows of the squarest matrix, and send to their place in its transpose. */
static uint32_t host_transpose(uint32_t count, uint32_t host)
{
	uint32_t rows = (uint32_t)sqrt(count), columns;

	while (count % rows)
		rows--;
	columns = count / rows;
	return host % columns * rows + host / columns;
}

static uint32_t bits_reverse(uint32_t count, uint32_t host)
{
	uint32_t partner = 0;

	for (; count > 1; count /= 2, host /= 2)
		partner = 2 * partner + host % 2;
	return partner;
}

static uint32_t partner_of(const struct sim_network *network, enum sim_pattern_kind kind,
			   uint32_t host)
{
	uint32_t count = network->host_count;

	switch (kind) {
	case SIM_NEIGHBOUR:
	case SIM_TORNADO:
		return host_shift(network, host, kind == SIM_TORNADO);
	case SIM_TRANSPOSE:
		return host_transpose(count, host);
	case SIM_COMPLEMENT:
		return count - 1 - host;
	case SIM_REVERSE:
		return bits_reverse(count, host);
	case SIM_SHUFFLE:
		return 2 * host % count + 2 * host / count;
	default:
		return host;
	}
}

/* Sattolo's shuffle, which leaves no host with itself. */
static void partners_shuffle(struct sim_pattern *pattern, uint64_t *random)
{
	for (uint32_t i = pattern->hosts.count; i > 1; i--) {
		uint32_t *a = &pattern->partners[pattern->hosts.items[i - 1]], kept = *a;
		uint32_t *b =
			&pattern->partners[pattern->hosts.items[random_scaled(random, i - 1)]];

		*a = *b;
		*b = kept;
	}
}

static int partners_make(struct sim_pattern *pattern, const struct sim_network *network,
			 uint64_t *random, struct error *error)
{
	uint32_t count = network->host_count, senders = 0;

	if ((pattern->kind == SIM_REVERSE || pattern->kind == SIM_SHUFFLE) && count & (count - 1))
		return error_set(error, -EINVAL,
				 "%s traffic needs a power of two of hosts, and there are %u",
				 sim_pattern_names[pattern->kind], count);
	pattern->partners = calloc(count, sizeof(*pattern->partners));
	if (!pattern->partners)
		return error_no_memory(error);
	for (uint32_t host = 0; host < count; host++)
		pattern->partners[host] = partner_of(network, pattern->kind, host);
	if (pattern->kind == SIM_PERMUTATION)
		partners_shuffle(pattern, random);
	vector_for_each(host, &pattern->hosts) {
		uint32_t *partner = &pattern->partners[*host];

		if (*partner == *host || !sim_host_is_up(network, *partner))
			*partner = SIM_NONE;
		senders += *partner != SIM_NONE;
	}
	if (!senders)
		return error_set(error, -EINVAL,
				 "in %s traffic no host of this fabric has a partner",
				 sim_pattern_names[pattern->kind]);
	return 0;
}

int sim_pattern_init(struct sim_pattern *pattern, const struct sim_network *network,
		     enum sim_pattern_kind kind, const struct sim_matrix *matrix, uint64_t *random,
		     struct error *error)
{
	*pattern = (struct sim_pattern){ .kind = kind, .matrix = matrix };
	for (uint32_t host = 0; host < network->host_count; host++)
		if (sim_host_is_up(network, host) && vector_push(&pattern->hosts, host))
			return error_no_memory(error);
	if (pattern->hosts.count < 2)
		return error_set(error, -EINVAL, "traffic needs two hosts that are up");
	if (matrix || kind == SIM_UNIFORM || kind == SIM_HOTSPOT)
		return 0;
	return partners_make(pattern, network, random, error);
}

void sim_pattern_free(struct sim_pattern *pattern)
{
	vector_free(&pattern->hosts);
	free(pattern->partners);
	pattern->partners = NULL;
}

double sim_pattern_weight(const struct sim_pattern *pattern, uint32_t source)
{
	if (pattern->matrix)
		return sim_matrix_flits_from(pattern->matrix, source) /
		       fmax(pattern->matrix->most_flits, 1);
	return !pattern->partners || pattern->partners[source] != SIM_NONE;
}

uint32_t sim_pattern_draw(const struct sim_pattern *pattern, uint32_t source, uint64_t *random)
{
	const uint32_t *hosts = pattern->hosts.items;
	uint32_t drawn;

	if (pattern->matrix)
		return sim_matrix_draw(pattern->matrix, source, random);
	if (pattern->partners)
		return pattern->partners[source];
	if (pattern->kind == SIM_HOTSPOT && source != hosts[0] &&
	    !random_scaled(random, HOTSPOT_ONE_IN))
		return hosts[0];
	drawn = hosts[random_scaled(random, pattern->hosts.count - 1)];
	return drawn == source ? hosts[pattern->hosts.count - 1] : drawn;
}
