/* SPDX-License-Identifier: MIT */
/*
 * The adapters' own view: ports and their counters from sysfs and ethtool, and
 * queue pairs from RDMA netlink. Reading can wait on firmware, so a thread does
 * it and the daemon only ever takes finished samples.
 */
#ifndef DAEMON_ADAPTERS_H
#define DAEMON_ADAPTERS_H

#include "daemon/source.h"

#define COUNTER_NAME_SIZE 64

/* Totals count from the first reading and never fall, whoever resets the hardware. */
struct port_counter {
	char name[COUNTER_NAME_SIZE];
	uint64_t total; /* data counters in bytes */
	uint32_t resets; /* how often the hardware's value fell */
	bool saturated;
	bool in_timeline; /* traffic, congestion or errors: worth keeping by window */
};

struct port_gid {
	uint8_t bytes[VERNIER_GID_SIZE];
};

struct port_sample {
	char device[VERNIER_DEVICE_NAME_SIZE];
	uint32_t number;
	bool active;
	bool ethernet;
	bool soft_roce;
	char interface[16];
	uint64_t guid;
	uint64_t subnet_prefix;
	uint32_t lid;
	uint32_t lmc;
	uint64_t bits_per_second;
	VECTOR(struct port_gid) gids; /* distinct, and not zero */
	VECTOR(struct port_counter) counters; /* the readable ones; none with counters = off */
};

/*
 * Counters that the administrator has had the driver bind to some queue pairs
 * ("rdma statistic qp"). Totals are the driver's own, from the binding on.
 */
struct bound_counters {
	char device[VERNIER_DEVICE_NAME_SIZE];
	uint32_t port;
	uint32_t id; /* on that device; reused once the set is freed */
	uint32_t pid; /* a thread of the one process that the set is for, or 0 */
	VECTOR(uint32_t) qp_numbers;
	VECTOR(struct port_counter) counters;
};

enum sample_part { SAMPLE_PORTS = 1 << 0, SAMPLE_QUEUE_PAIRS = 1 << 1 };

struct adapter_sample {
	unsigned int parts; /* those read in full; a queue pair absent from such a list is gone */
	uint64_t started_ns; /* CLOCK_MONOTONIC, before the first read */
	VECTOR(struct port_sample) ports;
	/*
	 * Less the management ones, SMI and GSI; some may be here though the part is not.
	 * A user's has a thread id or 0 for a pid, no name, and UINT32_MAX for a uid.
	 * VERNIER_EVENT_HAS_PATH here vouches for the two GIDs alone.
	 */
	VECTOR(struct qp_listing) queue_pairs;
	VECTOR(struct bound_counters) bound; /* read with the ports */
	struct error problem; /* why a part is missing, or empty */
};

struct adapters;

/*
 * Devices that @config leaves out are never read. @config outlives the result, and
 * @root goes before /sys: "" but in tests. A node with no adapter is no error.
 */
int adapters_open(const struct config *config, const char *root, struct adapters **result,
		  struct error *error);

/* Waits two seconds at most for a device that does not answer. */
void adapters_close(struct adapters *adapters);

/*
 * Ask for a sample that starts after this call. Requests that wait are joined.
 * A long list of queue pairs is put off until listing takes a twentieth of the time.
 */
void adapters_request(struct adapters *adapters, unsigned int parts);

/* Readable while a finished sample waits. */
int adapters_fd(const struct adapters *adapters);

/* The oldest finished sample, which the caller frees, or NULL. Never waits. */
struct adapter_sample *adapters_take(struct adapters *adapters);
void adapter_sample_free(struct adapter_sample *sample);

#endif
