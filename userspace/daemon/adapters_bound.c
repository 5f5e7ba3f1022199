// SPDX-License-Identifier: MIT
/*
 * Counters bound to queue pairs. They are only read: binding is a mode of the
 * whole port that uses up the adapter's counter sets, and so the administrator's.
 */
#include <errno.h>
#include <string.h>

#include "daemon/adapters_parts.h"

struct reading {
	const struct adapter *adapter;
	struct adapter_sample *sample;
};

static int visit_member(void *context, nldev_fields fields)
{
	struct bound_counters *set = context;

	return vector_push(&set->qp_numbers, nldev_number(fields, RDMA_NLDEV_ATTR_RES_LQPN));
}

static int visit_counter(void *context, nldev_fields fields)
{
	struct bound_counters *set = context;
	struct port_counter counter = {
		.total = nldev_number(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE),
	};

	nldev_text(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, counter.name,
		   sizeof(counter.name));
	return counter_name_counts(counter.name) ? vector_push(&set->counters, counter) : 0;
}

static int visit_set(void *context, nldev_fields fields)
{
	const struct reading *reading = context;
	struct adapter_sample *sample = reading->sample;
	struct bound_counters *set, added = {
		.port = nldev_number(fields, RDMA_NLDEV_ATTR_PORT_INDEX),
		.id = nldev_number(fields, RDMA_NLDEV_ATTR_STAT_COUNTER_ID),
		.pid = nldev_number(fields, RDMA_NLDEV_ATTR_RES_PID),
	};

	memcpy(added.device, reading->adapter->name, sizeof(added.device));
	if (vector_push(&sample->bound, added))
		return -ENOMEM;
	set = &sample->bound.items[sample->bound.count - 1];
	return nldev_walk(fields[RDMA_NLDEV_ATTR_RES_QP], visit_member, set) ?:
		       nldev_walk(fields[RDMA_NLDEV_ATTR_STAT_HWCOUNTERS], visit_counter, set);
}

int adapter_read_bound(const struct adapter *adapter, struct nl_sock *socket,
		       struct adapter_sample *sample)
{
	struct reading reading = { adapter, sample };
	struct nldev_request request = {
		.command = RDMA_NLDEV_CMD_STAT_GET,
		.arguments = { { RDMA_NLDEV_ATTR_DEV_INDEX, adapter->index },
			       { RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP } },
		.table = RDMA_NLDEV_ATTR_STAT_COUNTER,
		.visit = visit_set,
		.context = &reading,
	};

	return nldev_ask(socket, &request);
}
