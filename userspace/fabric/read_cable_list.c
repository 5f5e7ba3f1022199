// SPDX-License-Identifier: MIT
/* The cable list of an Ethernet fabric: a CSV row for each cable, with hosts as HOST/DEVICE. */
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "fabric/columns.h"
#include "fabric/format.h"

#define BITS_PER_GIGABIT UINT64_C(1000000000)
/* A bare number above this is more likely in Mb/s, as ethtool gives it. */
#define MAX_BARE_GIGABITS 999

enum { NAME, PORT, ADDRESS, END_COLUMNS, SPEED = 2 * END_COLUMNS };

static const struct csv_column columns[] = {
	{ "a", false },	     { "a_port", false },   { "a_address", true }, { "b", false },
	{ "b_port", false }, { "b_address", true }, { "speed", true },
};

struct address_owner {
	uint8_t key[16];
	struct draft_end end;
};

struct cable_list {
	struct reading *reading;
	struct csv csv;
	struct map owners;
	bool has_hosts;
};

static bool cable_list_begins(const char *line)
{
	/* One port column will do, so that a slip in another gets the CSV reader's message. */
	return csv_is_header(line, columns, 2) || csv_is_header(line, columns + END_COLUMNS, 2);
}

static int node_read(struct cable_list *list, const char *name, struct error *error)
{
	struct draft *draft = &list->reading->draft;
	size_t host_length = strcspn(name, "/");
	struct draft_node *node;
	char *host;
	int number;

	if (!name[host_length])
		return draft_named_node(draft, NODE_SWITCH, name, error);
	if (!host_length || !name[host_length + 1] || strpbrk(name, " \t"))
		return error_set(error, -EINVAL, "\"%.64s\" is not HOST/DEVICE", name);
	number = draft_named_node(draft, NODE_ADAPTER, name, error);
	if (number < 0 || draft->nodes.items[number].host)
		return number;
	node = &draft->nodes.items[number];
	host = arena_string(&draft->fabric->arena, node->description);
	if (!host)
		return error_no_memory(error);
	node->host = strsep(&host, "/");
	node->device = host;
	list->has_hosts = true;
	return number;
}

static int address_add(struct cable_list *list, const char *text, int length, struct draft_end end,
		       struct error *error)
{
	struct draft *draft = &list->reading->draft;
	struct draft_address address = { .end = end };
	struct address_owner *owner;
	uint32_t bits;
	bool added;

	if (!column_address(text, length, address.gid, &bits))
		return error_set(error, -EINVAL, "\"%.*s\" is not an IPv4 or IPv6 address", length,
				 text);
	owner = map_insert(&list->owners, address.gid, &added);
	if (!owner || (added && vector_push(&draft->addresses, address)))
		return error_no_memory(error);
	if (!added && memcmp(&owner->end, &end, sizeof(end)) != 0)
		return error_set(error, -EINVAL, "%.*s is already the address of %s", length, text,
				 draft_end_string(draft, owner->end));
	owner->end = end;
	return 0;
}

static bool number_is_free(const struct draft_node *node, uint64_t number)
{
	return number && (number >= node->ports.count || !node->ports.items[number].name);
}

/* A new name gets the number that it ends in, or where that is taken the first that is free. */
static int named_port_read(struct draft *draft, const char *name, struct draft_end *end,
			   struct error *error)
{
	const struct draft_node *node = &draft->nodes.items[end->node];
	const char *digits = name + strlen(name);
	uint64_t number;

	for (end->number = 1; end->number < node->ports.count; end->number++)
		if (!strcasecmp(draft_port(draft, *end)->name ?: "", name))
			return 0;
	while (digits > name && isdigit((unsigned char)digits[-1]))
		digits--;
	number = strtoull(digits, NULL, 10);
	if (number >= TABLE_NO_ROUTE || !number_is_free(node, number))
		for (number = 1; !number_is_free(node, number); number++)
			continue;
	if (number > FABRIC_MAX_PORTS)
		return error_set(error, -EINVAL, "\"%s\" has more than 255 ports",
				 node->description);
	end->number = (uint32_t)number;
	return draft_name_port(draft, *end, name, error);
}

/* A host's port is the number that its RDMA device gives it. Only a switch's has a name. */
static int port_read(struct cable_list *list, size_t column, struct draft_end *end)
{
	struct reading *reading = list->reading;
	const struct draft_node *node = &reading->draft.nodes.items[end->node];
	const char *text = list->csv.values[column];
	bool named = node->kind == NODE_SWITCH && draft_is_port_name(text);
	int status = named ? 0 : column_port(&list->csv, column, &end->number, reading->error);

	if (!status && node->ports.count > 1 && named != node->names_ports)
		return lines_error(reading->lines, reading->error,
				   "%s: the other ports of \"%s\" have %s, unlike \"%s\"; write "
				   "them all one way",
				   columns[column].name, node->description,
				   named ? "numbers" : "names", text);
	if (!named)
		return status ?:
				reading_blame(reading,
					      draft_reach(&reading->draft, *end, reading->error));
	return reading_blame(reading, named_port_read(&reading->draft, text, end, reading->error));
}

static int end_read(struct cable_list *list, size_t first, struct draft_end *end)
{
	const char *addresses = list->csv.values[first + ADDRESS];
	struct error *error = list->reading->error;
	int status = node_read(list, list->csv.values[first + NAME], error);

	if (status < 0)
		return reading_blame(list->reading, status);
	end->node = status;
	status = port_read(list, first + PORT, end);
	if (status)
		return status;
	while (!status && *(addresses += strspn(addresses, " ,;"))) {
		int length = (int)strcspn(addresses, " ,;");

		status = address_add(list, addresses, length, *end, error);
		addresses += length;
	}
	return reading_blame(list->reading, status);
}

/* "100", "100G", "2.5 Gb/s", "25GbE", "100000Mb/s" or "4xEDR". */
static bool speed_parse(const char *at, struct link_rate *rate)
{
	static const char *const tails[] = { "bit/s", "b/s", "bps", "be", "bit", "b" };
	uint64_t unit = BITS_PER_GIGABIT;
	uint32_t whole, tenths = 0;

	*rate = link_rate_scan(at);
	if (!*at || rate->speed)
		return true;
	if (!scan_decimal(&at, &whole))
		return false;
	if ((*at == '.' || *at == ',') && at[1] >= '0' && at[1] <= '9') {
		tenths = at[1] - '0';
		at += at[2] == '0' ? 3 : 2;
	}
	if (scan_words(&at, "m"))
		unit /= 1000;
	else if (!scan_words(&at, "g") && (*at || whole > MAX_BARE_GIGABITS))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tails) && !scan_words(&at, tails[i]); i++)
		continue;
	*rate = (struct link_rate){ .bits_per_second = whole * unit + tenths * unit / 10 };
	return rate->bits_per_second && !*at;
}

static int cable_read(struct cable_list *list)
{
	struct reading *reading = list->reading;
	struct draft_end a = { 0 }, b = { 0 };
	struct link_rate rate;
	int status = end_read(list, 0, &a) ?: end_read(list, END_COLUMNS, &b);

	if (status)
		return status;
	if (!speed_parse(list->csv.values[SPEED], &rate))
		return lines_error(reading->lines, reading->error,
				   "\"%.64s\" is not a speed; write 100G, 100000M or 4xEDR",
				   list->csv.values[SPEED]);
	return reading_blame(reading, draft_cable(&reading->draft, a, b, rate, reading->error));
}

static int cable_list_read(struct reading *reading)
{
	struct cable_list list = { .reading = reading, .owners = MAP_OF(struct address_owner) };
	int status =
		csv_begin(&list.csv, reading->lines, columns, ARRAY_SIZE(columns), reading->error);

	while (!status && (status = csv_next(&list.csv, reading->error)) > 0)
		status = cable_read(&list);
	if (!status && !list.has_hosts)
		fabric_warn(reading->fabric,
			    "%s: every end is a switch; write hosts as HOST/DEVICE",
			    reading->lines->name);
	reading->lacks_lids = true;
	csv_free(&list.csv);
	map_free(&list.owners);
	return status;
}

const struct format format_cable_list = {
	.name = "a cable list",
	.begins = cable_list_begins,
	.read = cable_list_read,
};
