// SPDX-License-Identifier: MIT
#include "discover/sweep.h"
#include "fabric/draft.h"

#define HAS_EXTENDED_SPEEDS (1 << 14) /* in a port's capabilities */
#define LINK_UP 5 /* a port's physical state */

/* The fields have a bit for each value. */
static struct link_rate rate_of(ibnd_port_t *port)
{
	static const char *const extended[] = { "FDR", "EDR", "HDR", "NDR" };
	static const char *const plain[] = { "SDR", "DDR", "QDR" };
	static const uint8_t widths[] = { 1, 4, 8, 12, 2 };
	ibnd_port_t *able = port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;
	uint32_t width =
		__builtin_ffs(mad_get_field(port->info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F)) - 1;
	uint32_t speed =
		__builtin_ffs(mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_ACTIVE_F)) - 1;
	uint32_t faster =
		__builtin_ffs(mad_get_field(port->info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F)) - 1;
	const char *name = "";

	if (able && mad_get_field(able->info, 0, IB_PORT_CAPMASK_F) & HAS_EXTENDED_SPEEDS &&
	    faster < ARRAY_SIZE(extended))
		name = extended[faster];
	else if (mad_get_field(port->ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1)
		name = "FDR10";
	else if (able && speed < ARRAY_SIZE(plain))
		name = plain[speed];
	return link_rate_make(width < ARRAY_SIZE(widths) ? widths[width] : 0, name, strlen(name));
}

static int node_add(struct draft *draft, const ibnd_node_t *node, struct error *error)
{
	enum node_kind kind = node->type == IB_NODE_SWITCH ? NODE_SWITCH :
			      node->type == IB_NODE_CA	   ? NODE_ADAPTER :
							     NODE_ROUTER;
	int number = draft_node(draft, kind, node->guid, node->nodedesc, error);

	return number < 0 ? number :
			    draft_reach(draft, (struct draft_end){ number, node->numports }, error);
}

static struct draft_end end_of(const struct draft *draft, const ibnd_port_t *port)
{
	return (struct draft_end){ draft_find(draft, port->node->guid), port->portnum };
}

static int port_add(struct draft *draft, ibnd_port_t *port, struct error *error)
{
	struct draft_end end = end_of(draft, port);
	int status = draft_identify(draft, end, port->guid, port->base_lid, port->lmc, error);

	if (!status && port->remoteport)
		return draft_cable(draft, end, end_of(draft, port->remoteport), rate_of(port),
				   error);
	if (port->portnum && mad_get_field(port->info, 0, IB_PORT_PHYS_STATE_F) == LINK_UP)
		fabric_warn(draft->fabric,
			    "port %d of \"%s\" is up, but its far end does not answer",
			    port->portnum, draft->nodes.items[end.node].description);
	return status;
}

int sweep_topology(struct sweep *sweep)
{
	struct draft draft;
	int status = 0;

	draft_init(&draft, sweep->fabric);
	for (ibnd_node_t *node = sweep->found->nodes; !status && node; node = node->next)
		status = node_add(&draft, node, sweep->error);
	for (ibnd_node_t *node = sweep->found->nodes; !status && node; node = node->next)
		for (int i = 0; !status && i <= node->numports; i++)
			if (node->ports[i])
				status = port_add(&draft, node->ports[i], sweep->error);
	status = status ?: draft_finish(&draft, sweep->error);
	draft_free(&draft);
	return status;
}
