// SPDX-License-Identifier: MIT
/* A fabric's ports and links, for people and as JSON. */
#include <inttypes.h>

#include "ctl/fabric_options.h"

const char *guid_format(uint64_t guid, char text[FABRIC_TEXT_SIZE])
{
	snprintf(text, FABRIC_TEXT_SIZE, "0x%016" PRIx64, guid);
	return text;
}

const char *port_format(const struct fabric *fabric, port_id port, char text[FABRIC_TEXT_SIZE])
{
	snprintf(text, FABRIC_TEXT_SIZE, "%s:%s", fabric_owner(fabric, port)->name,
		 fabric_port_label(fabric, port));
	return text;
}

const char *link_format(const struct fabric *fabric, link_id id, char text[FABRIC_TEXT_SIZE])
{
	const struct fabric_link *link = &fabric->links.items[id];

	snprintf(text, FABRIC_TEXT_SIZE, "%.350s %s %.350s", port_string(fabric, link->ends[0]),
		 link->one_way ? "->" : "-", port_string(fabric, link->ends[1]));
	return text;
}

const char *rate_format(const struct fabric_link *link, char text[FABRIC_TEXT_SIZE])
{
	*text = '\0';
	if (link->width)
		snprintf(text, FABRIC_TEXT_SIZE, "%ux%s%s", link->width, link->speed ? " " : "",
			 link->speed ?: "");
	else if (link->bits_per_second)
		snprintf(text, FABRIC_TEXT_SIZE, "%g Gb/s", (double)link->bits_per_second / 1e9);
	return text;
}

void print_port(struct printer *printer, const char *key, const struct fabric *fabric, port_id port)
{
	const struct fabric_node *node = fabric_owner(fabric, port);

	print_object(printer, key, NULL);
	print_field(printer, "guid", NULL, value_text(guid_string(node->guid)));
	print_field(printer, "port", NULL, value_number(fabric_port(fabric, port)->number));
	print_field(printer, "port_name", NULL, value_text(fabric_port_name(fabric, port)));
	print_field(printer, "name", NULL, value_text(node->name));
	print_end(printer);
}

void print_link(struct printer *printer, const char *key, const struct fabric *fabric, link_id link)
{
	print_object(printer, key, NULL);
	print_port(printer, "a", fabric, fabric->links.items[link].ends[0]);
	print_port(printer, "b", fabric, fabric->links.items[link].ends[1]);
	print_end(printer);
}
