// SPDX-License-Identifier: MIT
/* A switch's tables, which are asked for along the path that found it, and its counters. */
#include <endian.h>

#include "discover/sweep.h"

#define LIDS_IN_BLOCK IB_SMP_DATA_SIZE
#define GROUPS_IN_BLOCK (IB_SMP_DATA_SIZE / 2)
#define PORTS_IN_MASK 16
#define MASK_POSITION_SHIFT 28
#define HAS_TRANSMIT_WAIT (1 << 12) /* in the performance agent's capabilities */

static const struct {
	enum MAD_FIELDS field;
	unsigned int bits;
} counter_fields[PORT_COUNTERS] = {
	[COUNTER_SYMBOL_ERRORS] = { IB_PC_ERR_SYM_F, 16 },
	[COUNTER_LINK_RECOVERIES] = { IB_PC_LINK_RECOVERS_F, 8 },
	[COUNTER_LINK_DOWNS] = { IB_PC_LINK_DOWNED_F, 8 },
	[COUNTER_RECEIVE_ERRORS] = { IB_PC_ERR_RCV_F, 16 },
	[COUNTER_REMOTE_PHYSICAL_ERRORS] = { IB_PC_ERR_PHYSRCV_F, 16 },
	[COUNTER_RELAY_ERRORS] = { IB_PC_ERR_SWITCH_REL_F, 16 },
	[COUNTER_TRANSMIT_DISCARDS] = { IB_PC_XMT_DISCARDS_F, 16 },
	[COUNTER_INTEGRITY_ERRORS] = { IB_PC_ERR_LOCALINTEG_F, 4 },
	[COUNTER_BUFFER_OVERRUNS] = { IB_PC_ERR_EXCESS_OVR_F, 4 },
	[COUNTER_TRANSMIT_WAIT] = { IB_PC_XMT_WAIT_F, 32 },
};

static int silence_note(struct sweep *sweep, node_id node, const char *what)
{
	fabric_warn(sweep->fabric, "\"%s\" does not answer for its %s",
		    fabric_node(sweep->fabric, node)->name, what);
	return 0;
}

static bool block_read(struct sweep *sweep, ibnd_node_t *found, unsigned int attribute,
		       unsigned int block, void *data)
{
	memset(data, 0, IB_SMP_DATA_SIZE);
	return smp_query_via(data, &found->path_portid, attribute, block, 0, sweep->port);
}

int sweep_unicast(struct sweep *sweep, ibnd_node_t *found, node_id node)
{
	uint32_t top = mad_get_field(found->switchinfo, 0, IB_SW_LINEAR_FDB_TOP_F), end;
	struct forwarding_table *table;
	uint8_t block[LIDS_IN_BLOCK];

	/* Without an answer to SwitchInfo its top would pass for that of an empty table. */
	if (!mad_get_field(found->switchinfo, 0, IB_SW_LINEAR_FDB_CAP_F))
		return silence_note(sweep, node, "forwarding table");
	table = fabric_make_table(sweep->fabric, node);
	if (!table)
		return error_no_memory(sweep->error);
	table->origin = "--live";
	table->announced_to = min_u64(top, FABRIC_MAX_LID);
	end = min_u64(top + 1, table->length);
	for (uint32_t lid = 1; lid < end; lid++) {
		if ((lid == 1 || lid % LIDS_IN_BLOCK == 0) &&
		    !block_read(sweep, found, IB_ATTR_LINEARFORWTBL, lid / LIDS_IN_BLOCK, block)) {
			table->known_to = lid - 1;
			return silence_note(sweep, node, "forwarding table");
		}
		if (block[lid % LIDS_IN_BLOCK] <= found->numports)
			table->ports[lid] = block[lid % LIDS_IN_BLOCK];
	}
	return 0;
}

static bool groups_read(struct sweep *sweep, ibnd_node_t *found, uint32_t block,
			struct multicast_entry entries[GROUPS_IN_BLOCK])
{
	for (uint32_t first = 0; first <= (uint32_t)found->numports; first += PORTS_IN_MASK) {
		uint16_t masks[GROUPS_IN_BLOCK];

		if (!block_read(sweep, found, IB_ATTR_MULTICASTFORWTBL,
				first / PORTS_IN_MASK << MASK_POSITION_SHIFT | block, masks))
			return false;
		for (size_t i = 0; i < GROUPS_IN_BLOCK; i++)
			entries[i].ports[first / 64] |= (uint64_t)be16toh(masks[i]) << first % 64;
	}
	return true;
}

int sweep_multicast(struct sweep *sweep, ibnd_node_t *found, node_id node)
{
	uint32_t room = mad_get_field(found->switchinfo, 0, IB_SW_MCAST_FDB_CAP_F);
	uint32_t top = mad_get_field(found->switchinfo, 0, IB_SW_MCAST_FDB_TOP_F);
	/* A top of 0 says that the switch keeps none. */
	uint32_t end =
		min_u64(IB_MIN_MCAST_LID + room, min_u64(top ?: UINT16_MAX, IB_MAX_MCAST_LID) + 1);

	for (uint32_t first = IB_MIN_MCAST_LID; first < end; first += GROUPS_IN_BLOCK) {
		struct multicast_entry entries[GROUPS_IN_BLOCK] = { 0 }, *entry = entries;

		if (!groups_read(sweep, found, (first - IB_MIN_MCAST_LID) / GROUPS_IN_BLOCK,
				 entries))
			return silence_note(sweep, node, "multicast table");
		for (uint32_t lid = first; lid < end && lid < first + GROUPS_IN_BLOCK;
		     lid++, entry++) {
			entry->node = node;
			entry->lid = lid;
			if (fabric_add_multicast(sweep->fabric, entry))
				return error_no_memory(sweep->error);
		}
	}
	return 0;
}

static void counters_decode(uint8_t *data, bool has_wait, struct port_counters *counters)
{
	for (enum port_counter i = 0; i < PORT_COUNTERS; i++) {
		if (i == COUNTER_TRANSMIT_WAIT && !has_wait)
			continue;
		counters->values[i] = mad_get_field(data, 0, counter_fields[i].field);
		counters->known |= 1 << i;
		if (counters->values[i] == (UINT64_C(1) << counter_fields[i].bits) - 1)
			counters->saturated |= 1 << i;
	}
}

/* These queries are routed by LID, so they need a subnet manager to have run. */
int sweep_counters(struct sweep *sweep, ibnd_node_t *found, node_id node)
{
	port_id first = fabric_node(sweep->fabric, node)->first_port;
	uint16_t lid = fabric_port(sweep->fabric, first)->lid;
	uint8_t data[IB_MAD_SIZE] = { 0 };
	ib_portid_t address = { .lid = lid };
	bool has_wait;

	if (!lid || !pma_query_via(data, &address, 0, 0, CLASS_PORT_INFO, sweep->port))
		return silence_note(sweep, node, "counters");
	has_wait = mad_get_field(data, 0, IB_CPI_CAPMASK_F) & HAS_TRANSMIT_WAIT;
	for (int number = 1; number <= found->numports; number++) {
		struct port_counters *counters;

		if (fabric_port(sweep->fabric, first + number)->peer == FABRIC_NONE)
			continue;
		memset(data, 0, sizeof(data));
		if (!pma_query_via(data, &address, number, 0, IB_GSI_PORT_COUNTERS, sweep->port))
			return silence_note(sweep, node, "counters");
		counters = fabric_make_counters(sweep->fabric, first + number);
		if (!counters)
			return error_no_memory(sweep->error);
		counters_decode(data, has_wait, counters);
	}
	return 0;
}
