/* SPDX-License-Identifier: MIT */
/* What the sampling thread reads, a file each. Only that thread calls these. */
#ifndef DAEMON_ADAPTERS_PARTS_H
#define DAEMON_ADAPTERS_PARTS_H

#include "daemon/adapters.h"
#include "daemon/adapters_counters.h"
#include "daemon/adapters_netlink.h"
#include "core/attribute.h"

/* A port, and what is remembered of it between samples. */
struct adapter_port {
	struct port_sample last; /* without counters */
	char *directory;
	uint64_t described_ns; /* when the attributes that seldom change were read, or 0 */
	uint32_t gids_end; /* past the last entry found in use; 0 before the first reading */
	struct kept_attribute state_file;
	struct kept_attribute gid_files[8]; /* the first few */
	struct counter_set counters;
};

/* A wanted device. One that goes is remembered, so that its totals go on if it returns. */
struct adapter {
	char name[VERNIER_DEVICE_NAME_SIZE];
	char *directory;
	uint64_t inode; /* tells it from an earlier device of that name */
	bool present;
	bool index_known;
	uint32_t index; /* in RDMA netlink */
	bool has_queue_pairs; /* at the last listing */
	uint64_t ports_found_ns; /* or 0 */
	VECTOR(struct adapter_port) ports;
};

/* adapters_ports.c: append the ports of @adapter to @sample. Returns 0 or a negative errno. */
int adapter_read_ports(struct adapter *adapter, bool with_counters, struct adapter_sample *sample);

/* Close the files of a device that has gone. Its totals stay. */
void adapter_release(struct adapter *adapter);
void adapter_free(struct adapter *adapter);

/*
 * adapters_queue_pairs.c: append the queue pairs of @adapter, whose index is known.
 * Returns 0 if they are all there, and -EAGAIN if the list would not hold still.
 */
int adapter_list_queue_pairs(struct adapter *adapter, struct nl_sock *socket,
			     struct adapter_sample *sample);

/* adapters_bound.c: append its bound counters. Returns 0 or a negative errno. */
int adapter_read_bound(const struct adapter *adapter, struct nl_sock *socket,
		       struct adapter_sample *sample);

#endif
