// SPDX-License-Identifier: MIT
/*
 * Routes for all pairs would grow with the square of the hosts. So the platform is the graph of
 * cables, on which SimGrid finds shortest paths, with a bypass for each pair that the traces use.
 */
#include <inttypes.h>

#include "analysis/simgrid.h"
#include "fabric/route_usable.h"

#define PLATFORM_HEAD                                                      \
	"<?xml version='1.0'?>\n"                                          \
	"<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n" \
	"<platform version=\"4.1\">\n"
#define HOST_SPEED "1Gf"

struct pair_entry {
	uint64_t key;
};

struct platform {
	FILE *stream;
	const struct seating *seating;
	struct router *router;
	struct simgrid_platform_notes *notes;
	VECTOR(uint32_t) hosts; /* those that have ranks */
	struct map pairs; /* of hosts that have their route, and of switches that have their edge */
	struct route route;
};

/* Other names would need quoting, which the host file lacks. */
static void host_write(FILE *stream, const char *before, const struct seating *seating,
		       uint32_t host)
{
	if (seating_name_is_plain(seating->names.items[host]))
		fprintf(stream, "%s%s", before, seating->names.items[host]);
	else
		fprintf(stream, "%sport@%u", before, seating->ports.items[host]);
}

static void channel_write(const struct platform *platform, port_id channel)
{
	const struct fabric *fabric = platform->router->fabric;
	link_id link = fabric_port(fabric, channel)->link;

	if (fabric->links.items[link].internal)
		fputs("<link_ctn id=\"free\"/>", platform->stream);
	else
		fprintf(platform->stream, "<link_ctn id=\"l%u\" direction=\"%s\"/>", link,
			fabric->links.items[link].ends[0] == channel ? "UP" : "DOWN");
}

static void parts_write(struct platform *platform, struct simgrid_links links)
{
	const struct router *router = platform->router;
	FILE *stream = platform->stream;

	vector_for_each(host, &platform->hosts) {
		host_write(stream, "<host id=\"", platform->seating, *host);
		fputs("\" speed=\"" HOST_SPEED "\"/>\n", stream);
	}
	for (uint32_t at = 0; at < router->switch_count; at++)
		fprintf(stream, "<router id=\"s@%u\"/>\n", at);
	fputs("<link id=\"free\" bandwidth=\"1EBps\" latency=\"0s\" sharing_policy=\"FATPIPE\"/>\n",
	      stream);
	for (link_id id = 0; id < router->fabric->links.count; id++) {
		const struct fabric_link *link = &router->fabric->links.items[id];

		if (link->internal || router->down[id])
			continue;
		platform->notes->guessed_rates |= !link->bits_per_second;
		fprintf(stream,
			"<link id=\"l%u\" bandwidth=\"%" PRIu64 "bps\" latency=\"%" PRIu64
			"ns\" sharing_policy=\"SPLITDUPLEX\"/>\n",
			id, link->bits_per_second ?: links.bits_per_second, links.latency_ns);
	}
}

/* Returns 1 for a pair that is new, 0, or -ENOMEM. */
static int pair_claim(struct platform *platform, uint32_t from, uint32_t to)
{
	uint64_t key = (uint64_t)from << 32 | to;
	bool added;

	return map_insert(&platform->pairs, &key, &added) ? added : -ENOMEM;
}

static void edge_finish(const struct platform *platform, port_id channel)
{
	fputs("\" symmetrical=\"NO\">", platform->stream);
	channel_write(platform, channel);
	fputs("</route>\n", platform->stream);
}

static int edges_write(struct platform *platform)
{
	const struct router *router = platform->router;
	FILE *stream = platform->stream;

	vector_for_each(host, &platform->hosts) {
		port_id port = platform->seating->ports.items[*host];

		host_write(stream, "<route src=\"", platform->seating, *host);
		fprintf(stream, "\" dst=\"s@%u", router_next_switch(router, port));
		edge_finish(platform, port);
		fprintf(stream, "<route src=\"s@%u", router_next_switch(router, port));
		host_write(stream, "\" dst=\"", platform->seating, *host);
		edge_finish(platform, fabric_port(router->fabric, port)->peer);
	}
	for (port_id port = 0; port < router->fabric->ports.count; port++) {
		uint32_t from = router->positions[fabric_port(router->fabric, port)->node];
		uint32_t to = router_next_switch(router, port);
		int added;

		if (from == FABRIC_NONE || to == FABRIC_NONE || from == to)
			continue;
		/* The graph takes only one of several parallel cables. */
		added = pair_claim(platform, from, to);
		if (added < 0)
			return added;
		if (!added)
			continue;
		fprintf(stream, "<route src=\"s@%u\" dst=\"s@%u", from, to);
		edge_finish(platform, port);
	}
	map_free(&platform->pairs);
	return 0;
}

/* Of a set of paths, the one that @hash picks, as ECMP would. Each node's hops lie together. */
static void path_write(const struct platform *platform, port_id source, uint64_t hash)
{
	const struct fabric *fabric = platform->router->fabric;
	const struct route_hop *hops = platform->route.hops.items;
	node_id at = fabric_port(fabric, source)->node;

	for (size_t i = 0, count = platform->route.hops.count; i < count; i++) {
		size_t ways = 0;
		port_id channel;

		while (i + ways < count && fabric_port(fabric, hops[i + ways].channel)->node == at)
			ways++;
		if (!ways)
			continue;
		hash = map_mix(hash, at);
		channel = hops[i + hash % ways].channel;
		channel_write(platform, channel);
		at = fabric_port(fabric, fabric_port(fabric, channel)->peer)->node;
		i += ways - 1;
	}
}

static int bypass_write(struct platform *platform, uint32_t from, uint32_t to)
{
	const port_id *ports = platform->seating->ports.items;
	int status = from == to ? 0 : pair_claim(platform, from, to);

	if (status <= 0)
		return status;
	status = route_usable(platform->router, ports[from], ports[to], &platform->route,
			      &platform->notes->guessed_routes);
	if (status)
		return status;
	host_write(platform->stream, "<bypassRoute src=\"", platform->seating, from);
	host_write(platform->stream, "\" dst=\"", platform->seating, to);
	fputs("\">", platform->stream);
	path_write(platform, ports[from], map_mix(map_mix(1, from), to));
	fputs("</bypassRoute>\n", platform->stream);
	return 0;
}

static int bypasses_write(struct platform *platform, const struct simgrid_traces *traces)
{
	const uint32_t *seats = platform->seating->seats;
	int status = 0;

	/* SimGrid puts acknowledgements on the way back. */
	vector_for_each(run, &traces->messages) {
		uint32_t from = seats[run->source], to = seats[run->destination];

		status = status ?: bypass_write(platform, from, to);
		status = status ?: bypass_write(platform, to, from);
	}
	platform->notes->open_routes = traces->collectives.count &&
				       platform->hosts.count > SIMGRID_ALL_PAIRS_HOSTS;
	if (!traces->collectives.count || platform->notes->open_routes)
		return status;
	vector_for_each(from, &platform->hosts)
		vector_for_each(to, &platform->hosts)
			status = status ?: bypass_write(platform, *from, *to);
	return status;
}

static int hosts_list(struct platform *platform, uint32_t rank_count)
{
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		uint32_t host = platform->seating->seats[rank];
		int added = pair_claim(platform, host, host);

		if (added < 0 || (added && vector_push(&platform->hosts, host)))
			return -ENOMEM;
	}
	map_free(&platform->pairs);
	return 0;
}

int simgrid_write_platform(FILE *stream, const struct simgrid_traces *traces,
			   const struct seating *seating, struct router *router,
			   struct simgrid_links links, struct simgrid_platform_notes *notes,
			   struct error *error)
{
	struct platform platform = { stream, seating, router, notes,
				     .pairs = MAP_OF(struct pair_entry) };
	int status = hosts_list(&platform, traces->rank_count);

	fputs(PLATFORM_HEAD "<zone id=\"fabric@\" routing=\"DijkstraCache\">\n", stream);
	parts_write(&platform, links);
	status = status ?: edges_write(&platform);
	status = status ?: bypasses_write(&platform, traces);
	fputs("</zone>\n</platform>\n", stream);
	vector_free(&platform.hosts);
	map_free(&platform.pairs);
	route_free(&platform.route);
	if (status == -EHOSTUNREACH)
		return error_set(error, status, "some of these hosts have no way to the others");
	return status ? error_no_memory(error) : 0;
}

void simgrid_write_hosts(FILE *stream, const struct seating *seating, uint32_t rank_count)
{
	for (uint32_t rank = 0; rank < rank_count; rank++) {
		host_write(stream, "", seating, seating->seats[rank]);
		fputc('\n', stream);
	}
}

void simgrid_write_star(FILE *stream, const struct rank_traffic *traffic,
			struct simgrid_links links)
{
	fprintf(stream,
		PLATFORM_HEAD "<cluster id=\"star\" prefix=\"host\" suffix=\"\" radical=\"0-%u\""
			      " speed=\"" HOST_SPEED "\" bw=\"%" PRIu64 "bps\" lat=\"%" PRIu64
			      "ns\" sharing_policy=\"SPLITDUPLEX\"\n"
			      " loopback_bw=\"10GBps\" loopback_lat=\"0s\"/>\n</platform>\n",
		traffic->rank_count - 1, links.bits_per_second, links.latency_ns);
}

/* A host is numbered after its first rank. */
int simgrid_write_star_hosts(FILE *stream, const struct rank_traffic *traffic)
{
	uint32_t *firsts = calloc(traffic->catalog->names.texts.count + 1, sizeof(*firsts));

	if (!firsts)
		return -ENOMEM;
	for (uint32_t rank = 0; rank < traffic->rank_count; rank++) {
		name_id host = traffic->hosts[rank];

		if (!host || !firsts[host])
			firsts[host] = rank + 1;
		fprintf(stream, "host%u\n", firsts[host] - 1);
	}
	free(firsts);
	return 0;
}
