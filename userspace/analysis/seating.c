// SPDX-License-Identifier: MIT
#include "analysis/seating.h"

#include <ctype.h>
#include <errno.h>

#include "analysis/locate.h"
#include "core/hostlist.h"

struct recorded_host {
	port_id first; /* its first port in the fabric, or FABRIC_NONE */
	uint32_t ranks;
};

struct usher {
	struct seating *seating;
	const struct rank_traffic *traffic;
	struct router *router;
	struct locator locator;
	struct recorded_host *recorded; /* by name */
	uint32_t most_ranks; /* on one recorded host */
	bool all_located;
	port_id *chosen; /* by a host's first port: the one in use, FABRIC_NONE, or 0 if unseen */
};

bool seating_name_is_plain(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
			return false;
	return *name && *name != '-';
}

static void recorded_locate(struct usher *usher)
{
	const struct rank_traffic *traffic = usher->traffic;

	usher->all_located = true;
	for (uint32_t rank = 0; rank < traffic->rank_count; rank++) {
		struct recorded_host *host = &usher->recorded[traffic->hosts[rank]];
		const char *name = catalog_text(traffic->catalog, traffic->hosts[rank]);
		const port_id *ports;

		if (!host->ranks++)
			host->first = *name && locate_host(&usher->locator, name, &ports) ?
					      ports[0] :
					      FABRIC_NONE;
		usher->all_located &= host->first != FABRIC_NONE;
		if (!*name)
			continue;
		usher->most_ranks = (uint32_t)max_u64(usher->most_ranks, host->ranks);
		if (host->first == FABRIC_NONE && !usher->seating->stranger)
			usher->seating->stranger = name;
	}
}

static int host_add(void *context, const char *name, struct error *error)
{
	struct usher *usher = context;
	struct seating *seating = usher->seating;
	const port_id *ports;
	size_t count = locate_host(&usher->locator, name, &ports), i = 0;

	if (!count)
		return error_set(error, -ENOENT,
				 "the fabric has no host \"%s\"; "
				 "\"vernierctl fabric show --list nodes\" lists them",
				 name);
	if (usher->chosen[ports[0]])
		return 0;
	while (i < count && router_next_switch(usher->router, ports[i]) == FABRIC_NONE)
		i++;
	usher->chosen[ports[0]] = i < count ? ports[i] : FABRIC_NONE;
	seating->lost_hosts += i == count;
	if (i == count)
		return 0;
	name = arena_string(&seating->arena, name);
	if (!name || vector_push(&seating->ports, ports[i]) || vector_push(&seating->names, name))
		return error_no_memory(error);
	return 0;
}

static int hosts_list(struct usher *usher, const char *list, struct error *error)
{
	const struct rank_traffic *traffic = usher->traffic;
	const struct fabric *fabric = usher->router->fabric;
	bool recorded = !list && usher->all_located;
	int status = 0;

	if (list && strcmp(list, "all") != 0) {
		status = hostlist_expand(list, host_add, usher, error);
		return status ? error_prefix(error, status, "--hosts") : 0;
	}
	for (uint32_t rank = 0; recorded && !status && rank < traffic->rank_count; rank++)
		if (!usher->chosen[usher->recorded[traffic->hosts[rank]].first])
			status = host_add(
				usher, catalog_text(traffic->catalog, traffic->hosts[rank]), error);
	vector_for_each(port, &fabric->endpoints)
		if (!recorded && !status && fabric_owner(fabric, *port)->kind == NODE_ADAPTER)
			status = host_add(usher, locate_host_name(fabric, *port), error);
	return status;
}

/* Keep the hosts that can reach the switch which most of them can. */
static int hosts_keep_connected(struct seating *seating, struct router *router)
{
	bool *seen = calloc(seating->ports.count + 1, sizeof(*seen));
	const port_id *ports = seating->ports.items;
	const uint16_t *best = NULL;
	size_t most = 0, kept = 0;

	for (size_t i = 0; seen && i < seating->ports.count; i++) {
		const uint16_t *distances;
		size_t reached = 0;

		if (seen[i])
			continue;
		distances = router_distances(
			router, router->switches[router_next_switch(router, ports[i])]);
		for (size_t j = 0; distances && j < seating->ports.count; j++) {
			bool near = distances[router_next_switch(router, ports[j])] !=
				    DISTANCE_NONE;

			reached += near;
			seen[j] |= near;
		}
		if (reached > most) {
			most = reached;
			best = distances;
		}
	}
	free(seen);
	if (!best)
		return seating->ports.count ? -ENOMEM : 0;
	for (size_t i = 0; i < seating->ports.count; i++) {
		if (best[router_next_switch(router, ports[i])] == DISTANCE_NONE)
			continue;
		seating->names.items[kept] = seating->names.items[i];
		seating->ports.items[kept++] = ports[i];
	}
	seating->lost_hosts += seating->ports.count - kept;
	seating->ports.count = seating->names.count = kept;
	return 0;
}

static int slots_choose(struct usher *usher, uint32_t wanted, struct error *error)
{
	struct seating *seating = usher->seating;
	size_t hosts = seating->ports.count, ranks = usher->traffic->rank_count;

	if (!hosts)
		return error_set(error, -ENOENT, "no such host has a working cable to a switch");
	seating->slots = wanted ?: usher->most_ranks;
	seating->slots = (uint32_t)min_u64(seating->slots ?: (ranks + hosts - 1) / hosts, ranks);
	if (hosts * seating->slots >= ranks)
		return 0;
	return error_set(error, -ENOSPC,
			 "%zu ranks do not fit on %zu working host%s with %u on each; "
			 "give other --hosts or more --ranks-per-host",
			 ranks, hosts, hosts == 1 ? "" : "s", seating->slots);
}

static int seats_fill(struct usher *usher)
{
	const struct rank_traffic *traffic = usher->traffic;
	struct seating *seating = usher->seating;
	uint32_t *hosts = calloc(usher->router->fabric->ports.count, sizeof(*hosts)); /* from 1 */
	uint32_t *taken = calloc(seating->ports.count, sizeof(*taken));
	int status;

	seating->seats = calloc(traffic->rank_count, sizeof(*seating->seats));
	status = hosts && taken && seating->seats ? 0 : -ENOMEM;
	for (size_t i = 0; !status && i < seating->ports.count; i++)
		hosts[seating->ports.items[i]] = (uint32_t)i + 1;
	seating->recorded = usher->all_located;
	for (uint32_t rank = 0; !status && seating->recorded && rank < traffic->rank_count;
	     rank++) {
		port_id port = usher->chosen[usher->recorded[traffic->hosts[rank]].first];
		uint32_t host = port == FABRIC_NONE ? 0 : hosts[port];

		seating->recorded = host && taken[host - 1]++ < seating->slots;
		seating->seats[rank] = host - 1;
	}
	for (uint32_t rank = 0; !status && !seating->recorded && rank < traffic->rank_count; rank++)
		seating->seats[rank] = rank / seating->slots;
	free(hosts);
	free(taken);
	return status;
}

static int usher_run(struct usher *usher, struct seating_request request, struct error *error)
{
	int status;

	recorded_locate(usher);
	status = hosts_list(usher, request.hosts, error);
	if (!status && hosts_keep_connected(usher->seating, usher->router))
		return error_no_memory(error);
	status = status ?: slots_choose(usher, request.slots, error);
	return status ?: seats_fill(usher) ? error_no_memory(error) : 0;
}

int seating_build(struct seating *seating, const struct rank_traffic *traffic,
		  struct router *router, struct seating_request request, struct error *error)
{
	struct usher usher = {
		.seating = seating,
		.traffic = traffic,
		.router = router,
		.recorded =
			calloc(traffic->catalog->names.texts.count + 1, sizeof(*usher.recorded)),
		.chosen = calloc(router->fabric->ports.count + 1, sizeof(*usher.chosen)),
	};
	int status;

	*seating = (struct seating){ 0 };
	if (locator_init(&usher.locator, router->fabric) || !usher.recorded || !usher.chosen)
		status = error_no_memory(error);
	else
		status = usher_run(&usher, request, error);
	locator_free(&usher.locator);
	free(usher.recorded);
	free(usher.chosen);
	return status;
}

void seating_free(struct seating *seating)
{
	vector_free(&seating->ports);
	vector_free(&seating->names);
	free(seating->seats);
	arena_free(&seating->arena);
}
