// SPDX-License-Identifier: MIT
/* Links that are slower than most of their peers. */
#include <errno.h>

#include "fabric/check_private.h"

/* Links to hosts and links between switches are often of different generations. */
static enum node_kind link_class(const struct fabric *fabric, const struct fabric_link *link)
{
	return fabric_owner(fabric, link->ends[1])->kind;
}

/* 1 where @a is faster, 0 where it is not, and -1 where that is unknown. */
static int link_is_faster(const struct fabric_link *a, const struct fabric_link *b)
{
	if (a->bits_per_second && b->bits_per_second)
		return a->bits_per_second > b->bits_per_second;
	return a->width && b->width ? a->width > b->width : -1;
}

struct poll {
	uint32_t peers;
	uint32_t faster;
	const struct fabric_link *example; /* the slowest of those */
};

static void poll_add(struct poll *poll, const struct fabric_link *link,
		     const struct fabric_link *peer, uint32_t count)
{
	int faster = link_is_faster(peer, link);

	poll->peers += faster < 0 ? 0 : count;
	if (faster <= 0)
		return;
	poll->faster += count;
	if (!poll->example || link_is_faster(poll->example, peer) > 0)
		poll->example = peer;
}

static struct poll poll_switch(const struct fabric *fabric, const struct fabric_link *link,
			       const struct fabric_node *node)
{
	struct poll poll = { 0 };

	for (uint32_t number = 1; node->kind == NODE_SWITCH && number <= node->port_count;
	     number++) {
		const struct fabric_port *port = fabric_port(fabric, node->first_port + number);
		const struct fabric_link *peer;

		if (port->peer == FABRIC_NONE)
			continue;
		peer = &fabric->links.items[port->link];
		if (peer != link && link_class(fabric, peer) == link_class(fabric, link))
			poll_add(&poll, link, peer, 1);
	}
	return poll;
}

/* The links of one subnet, class and rate. */
struct rate_group {
	struct {
		uint64_t bits_per_second;
		uint32_t subnet;
		uint16_t class;
		uint16_t width;
	} key;
	const struct fabric_link *example;
	uint32_t count;
};

static struct rate_group link_group(const struct fabric *fabric, const struct fabric_link *link)
{
	return (struct rate_group){ .key = { link->bits_per_second,
					     fabric_port(fabric, link->ends[0])->subnet,
					     link_class(fabric, link), link->width } };
}

static struct poll poll_subnet(const struct fabric *fabric, const struct fabric_link *link,
			       const struct map *groups)
{
	struct rate_group own = link_group(fabric, link);
	struct poll poll = { 0 };

	map_for_each(struct rate_group, group, groups)
		if (group->key.subnet == own.key.subnet && group->key.class == own.key.class)
			poll_add(&poll, link, group->example,
				 group->count - !memcmp(&group->key, &own.key, sizeof(own.key)));
	return poll;
}

static void judge_link(struct checking *checking, const struct fabric_link *link,
		       const struct map *groups)
{
	const struct fabric *fabric = checking->fabric;
	struct findings *findings = checking->findings;
	const struct fabric_node *place = fabric_owner(fabric, link->ends[0]);
	struct poll poll = poll_switch(fabric, link, place);
	bool trunk = link_class(fabric, link) == NODE_SWITCH;
	struct finding *finding;
	const char *where;

	if (2 * poll.faster <= poll.peers && trunk) {
		place = fabric_owner(fabric, link->ends[1]);
		poll = poll_switch(fabric, link, place);
	} else if (!poll.peers) {
		place = NULL;
		poll = poll_subnet(fabric, link, groups);
	}
	if (2 * poll.faster <= poll.peers)
		return;
	where = place ? findings_text(findings, "on %s", trunk ? place->name : "that switch") :
			"in the subnet";
	finding = checking_add(checking, SEVERITY_WARNING,
			       "%s runs at %s, below the %s of its peers %s (%u of %u)",
			       findings_cable(findings, fabric, link->ends[0]),
			       findings_rate(findings, link), findings_rate(findings, poll.example),
			       where, poll.faster, poll.peers);
	/* A link between switches slows many hosts. */
	finding->weight = ((uint64_t)trunk << 32) + 100 * poll.example->bits_per_second /
							    (link->bits_per_second ?: UINT64_MAX);
	finding->advice =
		"Unless an end or the cable is an older model, reseat the cable and reset "
		"the port; replace the cable if it stays slow.";
	findings_link(findings, link->ends[0], -1);
}

int check_degraded_links(struct checking *checking)
{
	const struct fabric *fabric = checking->fabric;
	struct map groups = MAP_OF(struct rate_group);
	uint64_t unknown = 0;

	vector_for_each(link, &fabric->links) {
		struct rate_group wanted = link_group(fabric, link);
		struct rate_group *group = map_insert(&groups, &wanted.key, NULL);

		if (!group) {
			map_free(&groups);
			return -ENOMEM;
		}
		group->example = link;
		group->count++;
		unknown += !link->bits_per_second && !link->width;
	}
	vector_for_each(link, &fabric->links)
		if (link_class(fabric, link) != NODE_AGGREGATOR)
			judge_link(checking, link, &groups);
	map_free(&groups);
	if (unknown == fabric->links.count)
		return checking_skip(checking, "no link's rate is known");
	if (unknown)
		checking->result->remark =
			findings_text(checking->findings, "%s of unknown rate",
				      findings_count(checking->findings, unknown, "link"));
	return 0;
}
