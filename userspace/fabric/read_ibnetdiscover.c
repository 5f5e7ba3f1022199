// SPDX-License-Identifier: MIT
/*
 * ibnetdiscover, plain or grouped (-g), has a line for each node and under it one for each cable:
 *
 *   Switch 36 "S-0002c90300001000"   # "leaf1" enhanced port 0 lid 3 lmc 0
 *   [1][ext 4] "H-0002c90300002000"[1](2c90300002001)   # "node1 HCA-1" lid 7 4xEDR
 *   Ca 2 "H-0002c90300002000"   # "node1 HCA-1"
 *   [1](2c90300002001) "S-0002c90300001000"[1]   # lid 7 lmc 0 "leaf1" lid 3 4xEDR
 *
 * With -p it has a line for each port, which gives an adapter's port GUID and not its node's:
 *
 *   CA 7 1 0x0002c90300002001 4x EDR - SW 3 1 0x0002c90300001000 ( 'node1 HCA-1' - 'leaf1' )
 */
#include <errno.h>

#include "fabric/format.h"

/* One end of a cable, as a line gives it. */
struct side {
	enum node_kind kind;
	uint64_t node_guid;
	uint64_t port_guid;
	uint32_t number;
	uint32_t lid;
	uint32_t lmc;
	char description[SCAN_TEXT_SIZE];
};

/* An adapter of the port list, by what its ports have in common. */
struct adapter {
	uint64_t key;
	uint32_t node;
};

struct discovery {
	struct reading *reading;
	int node; /* whose cables follow; -1 for none */
	size_t own_count; /* of the ports of cables that the file gave from their own side */
	struct map seen; /* struct mention */
	struct map adapters;
};

/* A port that the file has spoken of. Each cable comes twice in a whole file. */
struct mention {
	struct draft_end key;
	bool own;
};

static bool kind_scan(const char **at, const char *const words[3], enum node_kind *kind)
{
	static const enum node_kind kinds[] = { NODE_SWITCH, NODE_ADAPTER, NODE_ROUTER };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (scan_words(at, words[i])) {
			*kind = kinds[i];
			return true;
		}
	}
	return false;
}

static bool id_scan(const char **at, struct side *side)
{
	static const char *const words[] = { "\"s-", "\"h-", "\"r-" };

	return kind_scan(at, words, &side->kind) && scan_hex(at, &side->node_guid) &&
	       scan_words(at, "\"");
}

/* "[1]", then perhaps the number on the chassis and the port's GUID. */
static bool port_scan(const char **at, struct side *side)
{
	uint32_t outside;

	if (!scan_words(at, "[") || !scan_decimal(at, &side->number) || !scan_words(at, "]"))
		return false;
	if (scan_words(at, "[ext") && !(scan_decimal(at, &outside) && scan_words(at, "]")))
		return false;
	return !scan_words(at, "(") || (scan_hex(at, &side->port_guid) && scan_words(at, ")"));
}

static void lid_scan(const char **at, struct side *side)
{
	if (scan_words(at, "lid") && scan_decimal(at, &side->lid) && scan_words(at, "lmc"))
		scan_decimal(at, &side->lmc);
}

static bool node_begins(const char **at, struct side *side)
{
	static const char *const words[] = { "switch", "ca", "rt" };

	return kind_scan(at, words, &side->kind) && scan_decimal(at, &side->number) &&
	       scan_begins(*at, "\"");
}

static bool cable_begins(const char *at)
{
	uint32_t number;

	/* A shell reports its jobs as "[1] 4711" and "[1]+ Done". */
	return scan_words(&at, "[") && scan_decimal(&at, &number) && scan_words(&at, "]") &&
	       strchr("[(\"", *scan_skip(at));
}

static bool listed_begins(const char **at, struct side *side)
{
	static const char *const words[] = { "sw", "ca", "rt" };

	return kind_scan(at, words, &side->kind) && scan_decimal(at, &side->lid);
}

static bool listed_scan(const char **at, struct side *side)
{
	return listed_begins(at, side) && scan_decimal(at, &side->number) &&
	       scan_0x(at, &side->port_guid) && scan_at_blank(*at);
}

static bool ibnetdiscover_begins(const char *line)
{
	const char *at = line, *list = line;
	struct side side;

	return node_begins(&at, &side) || listed_scan(&list, &side) ||
	       (scan_begins(line, "dr path") && strstr(line, "-> new "));
}

static int side_identify(struct reading *reading, int node, const struct side *side)
{
	if (node < 0)
		return node;
	return draft_identify(&reading->draft, (struct draft_end){ node, side->number },
			      side->port_guid, side->lid, side->lmc, reading->error);
}

static int cable_add(struct discovery *discovery, const int nodes[2], const struct side sides[2],
		     struct link_rate rate)
{
	struct draft_end near = { nodes[0], sides[0].number }, far = { nodes[1], sides[1].number };
	struct reading *reading = discovery->reading;
	struct mention *mention;
	int status = side_identify(reading, nodes[0], &sides[0]);

	status = status ?: side_identify(reading, nodes[1], &sides[1]);
	status = status ?: draft_cable(&reading->draft, near, far, rate, reading->error);
	if (status)
		return reading_blame(reading, status);
	if (!map_insert(&discovery->seen, &far, NULL) ||
	    !(mention = map_insert(&discovery->seen, &near, NULL)))
		return error_no_memory(reading->error);
	discovery->own_count += !mention->own;
	mention->own = true;
	return 0;
}

static int node_read(struct discovery *discovery, const char *at, struct side *side)
{
	struct reading *reading = discovery->reading;
	struct draft *draft = &reading->draft;
	enum node_kind kind = side->kind;
	int node;

	if (!id_scan(&at, side) || side->kind != kind)
		return reading_refuse(reading, "a node with its GUID");
	if (scan_quoted(&at, '"', side->description) && scan_past(&at, "port 0"))
		lid_scan(&at, side);
	node = draft_node(draft, side->kind, side->node_guid, "", reading->error);
	if (node >= 0 && *side->description) {
		/* What its neighbours' lines called it yields to this. */
		draft->nodes.items[node].description = "";
		node = draft_node(draft, side->kind, side->node_guid, side->description,
				  reading->error);
	}
	discovery->node = node;
	return reading_blame(reading, side_identify(reading, node, side));
}

static int cable_read(struct discovery *discovery, const char *at)
{
	struct reading *reading = discovery->reading;
	struct side sides[2] = { 0 };
	int nodes[2] = { discovery->node };

	if (!port_scan(&at, &sides[0]) || !id_scan(&at, &sides[1]) || !port_scan(&at, &sides[1]))
		return reading_refuse(reading, "a cable");
	if (discovery->node < 0)
		return lines_error(reading->lines, reading->error,
				   "this cable follows no Switch or Ca line; one has been lost");
	scan_words(&at, "#");
	lid_scan(&at, &sides[0]);
	scan_quoted(&at, '"', sides[1].description);
	lid_scan(&at, &sides[1]);
	/* Only a rate after it shows that the LID is whole. */
	if (reading->lines->unended && scan_at_end(at))
		sides[0].lid = sides[1].lid = 0;
	nodes[1] = draft_node(&reading->draft, sides[1].kind, sides[1].node_guid,
			      sides[1].description, reading->error);
	return cable_add(discovery, nodes, sides, link_rate_scan(at));
}

/*
 * Vendors number an adapter's ports in a row, so ports with one description, whose GUIDs
 * differ as their numbers do, are of one adapter. It takes the lowest of their GUIDs.
 */
static int listed_node(struct discovery *discovery, const struct side *side)
{
	struct reading *reading = discovery->reading;
	struct adapter *adapter;
	uint64_t key = map_hash_bytes(side->port_guid - side->number, side->description,
				      strlen(side->description));
	int node;

	adapter = side->kind == NODE_SWITCH ? NULL : map_find(&discovery->adapters, &key);
	if (adapter)
		return (int)adapter->node;
	node = draft_node(&reading->draft, side->kind, side->port_guid, side->description,
			  reading->error);
	if (node < 0 || side->kind == NODE_SWITCH)
		return node;
	adapter = map_insert(&discovery->adapters, &key, NULL);
	if (!adapter)
		return error_no_memory(reading->error);
	adapter->node = node;
	return node;
}

static int adapter_settle(struct reading *reading, uint32_t number)
{
	const struct draft_node *node = &reading->draft.nodes.items[number];
	uint64_t lowest = node->guid;

	vector_for_each(port, &node->ports)
		lowest = min_u64(lowest, port->guid ?: lowest);
	return draft_change_guid(&reading->draft, number, lowest, reading->error);
}

/* "( 'near' - 'far' )" */
static bool descriptions_scan(const char *at, struct side sides[2])
{
	const char *close = strrchr(at, '\'');

	if (!scan_words(&at, "( '"))
		return false;
	for (const char *end = at; (end = strchr(end, '\'')); end++) {
		const char *far = end;

		if (!scan_words(&far, "' - '") || far > close)
			continue;
		scan_copy(sides[0].description, at, end);
		scan_copy(sides[1].description, far, close);
		return scan_begins(close, "' )");
	}
	return false;
}

static int listed_read(struct discovery *discovery, const char *at)
{
	struct reading *reading = discovery->reading;
	struct side sides[2] = { 0 };
	struct link_rate rate;
	int nodes[2];

	if (!listed_scan(&at, &sides[0]))
		return reading_refuse(reading, "a port");
	rate = link_rate_scan(at);
	at += strcspn(at, "-'");
	if (*at == '\'' && scan_quoted(&at, '\'', sides[0].description))
		return reading_blame(reading,
				     side_identify(reading, listed_node(discovery, sides), sides));
	if (!scan_words(&at, "-") || !listed_scan(&at, &sides[1]) || !descriptions_scan(at, sides))
		return reading_refuse(reading, "a port");
	nodes[0] = listed_node(discovery, &sides[0]);
	nodes[1] = nodes[0] < 0 ? nodes[0] : listed_node(discovery, &sides[1]);
	return cable_add(discovery, nodes, sides, rate);
}

static int line_read(struct discovery *discovery, const char *line)
{
	const char *at = line, *list = line;
	struct side side = { 0 };

	if (cable_begins(line))
		return cable_read(discovery, line);
	if (node_begins(&at, &side))
		return node_read(discovery, at, &side);
	if (listed_begins(&list, &side))
		return listed_read(discovery, line);
	if (scan_begins(line, "vendid="))
		discovery->node = -1;
	return 0;
}

static int ibnetdiscover_read(struct reading *reading)
{
	struct discovery discovery = { .reading = reading,
				       .node = -1,
				       .seen = MAP_OF(struct mention),
				       .adapters = MAP_OF(struct adapter) };
	const char *line;
	int status;

	while ((status = reading_next(reading, &line)) > 0 &&
	       !(status = line_read(&discovery, line)))
		continue;
	map_for_each(struct adapter, adapter, &discovery.adapters)
		status = status ?: reading_blame(reading, adapter_settle(reading, adapter->node));
	if (!status && discovery.own_count < discovery.seen.count)
		reading_warn(reading,
			     "%zu cables are listed from one end only; if the file was cut short, "
			     "others are missing",
			     discovery.seen.count - discovery.own_count);
	map_free(&discovery.seen);
	map_free(&discovery.adapters);
	return status;
}

const struct format format_ibnetdiscover = {
	.name = "the output of ibnetdiscover",
	.begins = ibnetdiscover_begins,
	.read = ibnetdiscover_read,
};
