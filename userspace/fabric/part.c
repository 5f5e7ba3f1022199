// SPDX-License-Identifier: MIT
#include "fabric/part.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "core/text.h"
#include "fabric/names.h"

#define PART_SIZE 512

bool guid_parse(const char *text, uint64_t *guid)
{
	bool prefixed = !strncasecmp(text, "0x", 2);
	size_t digits = 0;

	*guid = 0;
	for (text += prefixed ? 2 : 0; isxdigit((unsigned char)*text); text++) {
		*guid = *guid << 4 | (*text <= '9' ? *text - '0' : (*text | 0x20) - 'a' + 10);
		if (++digits % 4 == 0 && digits < 16 && !prefixed && text[1] == ':')
			text++;
	}
	return !*text && digits <= 16 && digits >= (prefixed ? 1 : 16);
}

static struct part part_of_node(node_id node)
{
	return (struct part){ .node = node, .node_count = 1, .port = FABRIC_NONE };
}

static bool number_find(const struct fabric *fabric, const char *text, struct part *part)
{
	port_id port = FABRIC_NONE;
	uint8_t gid[16];
	uint64_t guid;

	if (guid_parse(text, &guid)) {
		*part = part_of_node(fabric_node_by_guid(fabric, guid));
		port = fabric_port_by_guid(fabric, guid);
		if (part->node != FABRIC_NONE &&
		    (port == FABRIC_NONE || fabric_port(fabric, port)->node != part->node))
			return true;
	} else if (fabric_gid_parse(text, gid)) {
		port = fabric_port_by_gid(fabric, gid);
	}
	if (port == FABRIC_NONE)
		return false;
	*part = part_of_node(fabric_port(fabric, port)->node);
	if (fabric_port(fabric, port)->number)
		part->port = port;
	return true;
}

static bool host_find(const struct fabric *fabric, const char *text, struct part *part)
{
	size_t length = strcspn(text, "/"), count;
	const node_id *adapters;
	char host[PART_SIZE];

	memcpy(host, text, length);
	host[length] = '\0';
	adapters = fabric_host_adapters(fabric, host, &count);
	if (count && !text[length]) {
		*part = (struct part){ *adapters, count > 1 ? adapters : NULL, count, FABRIC_NONE };
		return true;
	}
	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(fabric_node(fabric, adapters[i])->device ?: "/",
				text + length + 1)) {
			*part = part_of_node(adapters[i]);
			return true;
		}
	}
	return false;
}

static bool has_word(const char *name, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = name; length && (at = strcasestr(at, word)); at++)
		if ((at == name || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* How well @text names @node; 0 for not at all. */
static int name_fit(const struct fabric_node *node, const char *text)
{
	if (!strcmp(node->name, text))
		return 3;
	if (!strcasecmp(node->name, text) || !strcasecmp(node->description, text))
		return 2;
	return node->kind == NODE_SWITCH && has_word(node->name, text);
}

static int whole_find(const struct fabric *fabric, const char *text, struct part *part,
		      struct error *error)
{
	node_id other = FABRIC_NONE;
	int best = 0;

	if (number_find(fabric, text, part) || host_find(fabric, text, part))
		return 0;
	for (node_id i = 0; i < fabric->nodes.count; i++) {
		int fit = name_fit(fabric_node(fabric, i), text);

		if (fit > best) {
			*part = part_of_node(i);
			other = FABRIC_NONE;
			best = fit;
		} else if (fit && fit == best && other == FABRIC_NONE) {
			other = i;
		}
	}
	if (other != FABRIC_NONE)
		return error_set(error, -EINVAL, "\"%s\" could be \"%s\" or \"%s\"; give a GUID",
				 text, fabric_node(fabric, part->node)->name,
				 fabric_node(fabric, other)->name);
	return best ? 0 : -ENOENT;
}

/* Where ports have names their numbers are arbitrary, and so choose none. */
static port_id port_find(const struct fabric *fabric, node_id id, const char *text)
{
	const struct fabric_node *node = fabric_node(fabric, id);
	uint64_t number;

	if (node->port_names)
		return fabric_port_by_name(fabric, id, text);
	if (text_parse_number(text, &number, NULL) || number > node->port_count)
		return FABRIC_NONE;
	return node->first_port + number;
}

static int port_choose(const struct fabric *fabric, const char *name, const char *port,
		       struct part *part, struct error *error)
{
	const struct fabric_node *node = fabric_node(fabric, part->node);

	if (part->node_count > 1)
		return error_set(error, -EINVAL,
				 "\"%s\" has %zu adapters; name one, as in \"%s:1\"", name,
				 part->node_count, node->name);
	part->port = port_find(fabric, part->node, port);
	if (part->port != FABRIC_NONE && fabric_port(fabric, part->port)->peer != FABRIC_NONE)
		return 0;
	return error_set(error, -ENOENT,
			 "\"%s\" has no cable on port %.64s; \"vernierctl fabric show --list "
			 "links\" gives the ports",
			 node->name, port);
}

int part_find(const struct fabric *fabric, const char *text, struct part *part, struct error *error)
{
	size_t length = strlen(text);
	int status = -ENOENT;
	char name[PART_SIZE];
	char *colon;

	if (length && length < sizeof(name)) {
		status = whole_find(fabric, text, part, error);
		memcpy(name, text, length + 1);
		/* Both a node's name and a port's can hold colons. */
		while (status == -ENOENT && (colon = strrchr(name, ':')) && colon > name) {
			*colon = '\0';
			status = whole_find(fabric, name, part, error);
			if (!status)
				return port_choose(fabric, name, text + (colon + 1 - name), part,
						   error);
		}
	}
	if (status == -ENOENT)
		error_set(error, status,
			  "the fabric has no switch or host \"%.128s\"; \"vernierctl fabric show "
			  "--list nodes\" gives the names",
			  text);
	return status;
}

bool part_has_port(const struct fabric *fabric, const struct part *part, port_id port)
{
	if (part->port != FABRIC_NONE)
		return port == part->port;
	for (size_t i = 0; i < part->node_count; i++)
		if (part_node(part, i) == fabric_port(fabric, port)->node)
			return true;
	return false;
}

port_id part_endpoint(const struct fabric *fabric, const struct part *part, uint32_t subnet)
{
	for (size_t i = 0; i < part->node_count; i++) {
		const struct fabric_node *node = fabric_node(fabric, part_node(part, i));

		for (port_id id = node->first_port; id <= node->first_port + node->port_count;
		     id++) {
			const struct fabric_port *port = fabric_port(fabric, id);

			if (port->peer == FABRIC_NONE ||
			    (part->port != FABRIC_NONE && part->port != id) ||
			    (subnet != FABRIC_NONE && subnet != port->subnet))
				continue;
			if (node->kind == NODE_ADAPTER)
				return id;
			if (fabric->links.items[port->link].internal)
				return port->peer;
		}
	}
	return FABRIC_NONE;
}
