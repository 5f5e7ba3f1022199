// SPDX-License-Identifier: MIT
#include "unit/support/fabric_rig.h"

#include <stdio.h>

#include "fabric/draft.h"
#include "fabric/part.h"
#include "fabric/shape.h"

static struct error error;

static int must(int status)
{
	if (status < 0) {
		fprintf(stderr, "fabric rig: %s\n", error.text);
		abort();
	}
	return status;
}

void rig_shape(struct fabric *fabric, const char *shape)
{
	fabric_init(fabric);
	must(shape_build(shape, fabric, &error));
}

static struct draft_end end_take(struct draft *draft, char **text)
{
	const char *name = strsep(text, ":");
	int node = draft_named_node(draft, *name == 'h' ? NODE_ADAPTER : NODE_SWITCH, name, &error);

	if (!*text)
		abort();
	return (struct draft_end){ must(node), strtoul(*text, text, 10) };
}

void rig_cables(struct fabric *fabric, const char *cables)
{
	char *copy = strdup(cables), *rest = NULL;
	struct draft draft;

	fabric_init(fabric);
	draft_init(&draft, fabric);
	for (char *at = strtok_r(copy, " ", &rest); at; at = strtok_r(NULL, " ", &rest)) {
		struct link_rate rate = link_rate_make(4, "QDR", 3);
		struct draft_end a = end_take(&draft, &at), b;

		at++;
		b = end_take(&draft, &at);
		if (*at == '/') {
			uint64_t width = strtoul(at + 1, &at, 10);

			rate = link_rate_make(width, at + 1, strlen(at + 1));
		}
		must(draft_cable(&draft, a, b, rate, &error));
	}
	must(draft_assign_lids(&draft, &error));
	must(draft_finish(&draft, &error));
	draft_free(&draft);
	free(copy);
}

void rig_route(struct fabric *fabric, const char *at, const char *host, uint8_t number)
{
	struct forwarding_table *table = fabric_make_table(fabric, rig_node(fabric, at));

	table->ports[fabric_port(fabric, rig_port(fabric, host))->lid] = number;
}

node_id rig_node(const struct fabric *fabric, const char *text)
{
	struct part part;

	must(part_find(fabric, text, &part, &error));
	return part.node;
}

port_id rig_port(const struct fabric *fabric, const char *text)
{
	struct part part;

	must(part_find(fabric, text, &part, &error));
	return part.port != FABRIC_NONE ? part.port : part_endpoint(fabric, &part, FABRIC_NONE);
}

link_id rig_link(const struct fabric *fabric, const char *part)
{
	return fabric_port(fabric, rig_port(fabric, part))->link;
}
