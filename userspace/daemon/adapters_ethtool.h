/* SPDX-License-Identifier: MIT */
/* The statistics that a network driver keeps, as "ethtool -S" shows them. */
#ifndef DAEMON_ADAPTERS_ETHTOOL_H
#define DAEMON_ADAPTERS_ETHTOOL_H

#include <linux/ethtool.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/vector.h"

struct ethtool_statistic {
	char name[ETH_GSTRING_LEN + 1];
	uint32_t position;
	uint64_t value;
};

/* All zero is empty. The names are fetched again only when their number changes. */
struct ethtool_reader {
	uint32_t offered;
	VECTOR(struct ethtool_statistic) statistics;
};

/* Read those of @interface whose names are @wanted. Returns 0 or a negative errno. */
int ethtool_read(struct ethtool_reader *reader, const char *interface,
		 bool (*wanted)(const char *name));

/* Forget the names, as is due before reading another interface. */
void ethtool_reset(struct ethtool_reader *reader);

#endif
