// SPDX-License-Identifier: MIT
#include "daemon/adapters_counters.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/attribute.h"

#define COUNTERS_MAX 1024
/* The kernel ages its cache in jiffies, of which the longest is this. */
#define JIFFY_NS (10 * NS_PER_MS)
#define CACHE_WAIT_MAX_NS (50 * NS_PER_MS)

enum counter_origin { ORIGIN_STANDARD, ORIGIN_DRIVER, ORIGIN_ETHTOOL };

static const char *const folders[] = {
	[ORIGIN_STANDARD] = "counters",
	[ORIGIN_DRIVER] = "hw_counters",
};

/* Put before a name that the port already has from elsewhere. */
static const char *const prefixes[] = { "port_", "hw_", "ethtool_" };

struct tracked_counter {
	struct port_counter shown;
	char name[COUNTER_NAME_SIZE - 8];
	enum counter_origin origin;
	struct kept_attribute file;
	unsigned int unit;
	uint64_t maximum; /* where it sticks; widened when a reading is above it */
	uint64_t value;
	bool has_value;
};

/* InfiniBand's PortCounters. The others are 32 or 64 bits wide, and sysfs does not say which. */
static const struct {
	const char *name;
	unsigned int bits;
	unsigned int unit;
} standard_counters[] = {
	{ "symbol_error", 16, 1 },
	{ "link_error_recovery", 8, 1 },
	{ "link_downed", 8, 1 },
	{ "port_rcv_errors", 16, 1 },
	{ "port_rcv_remote_physical_errors", 16, 1 },
	{ "port_rcv_switch_relay_errors", 16, 1 },
	{ "port_xmit_discards", 16, 1 },
	{ "port_xmit_constraint_errors", 8, 1 },
	{ "port_rcv_constraint_errors", 8, 1 },
	{ "local_link_integrity_errors", 4, 1 },
	{ "excessive_buffer_overrun_errors", 4, 1 },
	{ "VL15_dropped", 16, 1 },
	{ "port_xmit_data", 32, 4 },
	{ "port_rcv_data", 32, 4 },
};

static const char *const gauges[] = {
	"lifespan", "active_*", "*watermark*", "max_*", "db_fifo_register", NULL,
};

static const char *const timeline_names[] = {
	"port_xmit_data", "port_rcv_data",
	"port_*_packets", "port_xmit_wait",
	"sent_pkts",	  "rcvd_pkts",
	"[rt]x_bytes",	  "[rt]x_pkts",
	"*err*",	  "*discard*",
	"*drop*",	  "link_downed",
	"out_of_*",	  "duplicate_request",
	"*retrans*",	  "*retries*",
	"*cnp*",	  "*ecn*",
	"*pause*",	  "*pfc*",
	"*xoff*",	  NULL,
};

/* What explains a slow RoCE port: flow control, congestion marks, and frames lost on the link. */
static const char *const ethtool_names[] = {
	"*pause*",
	"*pfc*",
	"*xon*",
	"*xoff*",
	"*ecn*",
	"*cnp*",
	"rx_prio*_marked",
	"rx_prio*_discard*",
	"[rt]x_discards_phy",
	"rx_crc_errors*",
	"rx_symbol_err_phy",
	"rx_out_of_buffer",
	NULL,
};

static const char *const ethtool_queue_names[] = { "[rt]x[0-9]*", "[rt]x[-_][0-9]*", "*queue*",
						   NULL };

bool counter_name_counts(const char *name)
{
	return !attribute_matches(name, gauges);
}

static bool ethtool_wanted(const char *name)
{
	return attribute_matches(name, ethtool_names) &&
	       !attribute_matches(name, ethtool_queue_names);
}

static void counter_describe(struct tracked_counter *counter)
{
	counter->unit = 1;
	counter->maximum = UINT32_MAX;
	counter->shown.in_timeline = attribute_matches(counter->name, timeline_names);
	for (size_t i = 0; counter->origin == ORIGIN_STANDARD && i < ARRAY_SIZE(standard_counters);
	     i++) {
		if (strcmp(counter->name, standard_counters[i].name) != 0)
			continue;
		counter->maximum = (UINT64_C(1) << standard_counters[i].bits) - 1;
		counter->unit = standard_counters[i].unit;
	}
}

/* Find a counter, or add it. @found is NULL for one past the limits. */
static int counter_get(struct counter_set *set, enum counter_origin origin, const char *name,
		       struct tracked_counter **found)
{
	struct tracked_counter added = { .origin = origin };
	const char *prefix = "";

	*found = NULL;
	vector_for_each(counter, &set->counters) {
		if (strcmp(counter->name, name) != 0)
			continue;
		if (counter->origin == origin) {
			*found = counter;
			return 0;
		}
		prefix = prefixes[origin];
	}
	attribute_copy(added.name, sizeof(added.name), name, SIZE_MAX);
	if (strcmp(added.name, name) != 0 || set->counters.count == COUNTERS_MAX)
		return 0;
	snprintf(added.shown.name, sizeof(added.shown.name), "%.8s%s", prefix, added.name);
	counter_describe(&added);
	if (vector_push(&set->counters, added))
		return -ENOMEM;
	*found = &set->counters.items[set->counters.count - 1];
	return 0;
}

static int counters_list_folder(struct counter_set *set, const char *port,
				enum counter_origin origin)
{
	struct tracked_counter *counter;
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *directory;
	int status = 0;

	attribute_path(path, "%s/%s", port, folders[origin]);
	directory = opendir(path);
	if (!directory)
		return errno == ENOENT ? 0 : -errno;
	while (!status && (entry = readdir(directory)))
		if (entry->d_name[0] != '.' && counter_name_counts(entry->d_name))
			status = counter_get(set, origin, entry->d_name, &counter);
	closedir(directory);
	return status;
}

static int counters_list(struct counter_set *set, const char *port)
{
	int status = counters_list_folder(set, port, ORIGIN_STANDARD);
	uint64_t lifespan_ms;
	char text[32];

	if (!status)
		status = counters_list_folder(set, port, ORIGIN_DRIVER);
	set->listed = !status;
	set->ethtool_barren = false;
	attribute_read(text, sizeof(text), "%s/hw_counters/lifespan", port);
	set->cache_ns = 0;
	if (attribute_number(text, UINT32_MAX, &lifespan_ms))
		set->cache_ns = lifespan_ms * NS_PER_MS + JIFFY_NS;
	return status;
}

/* False for "N/A (no PMA)", for EINVAL from a device that will not answer, and the like. */
static bool counter_read_file(struct tracked_counter *counter, const char *port, uint64_t *value)
{
	char text[32];

	attribute_reread(&counter->file, text, sizeof(text), "%s/%s/%s", port,
			 folders[counter->origin], counter->name);
	return attribute_number(text, UINT64_MAX, value);
}

static int counter_report(struct tracked_counter *counter, uint64_t value, struct port_sample *port)
{
	struct port_counter *shown = &counter->shown;
	uint64_t rise = counter->has_value ? value - counter->value : 0;

	if (counter->has_value && value < counter->value) {
		shown->resets++;
		/*
		 * After a reset or a wrap, all that it holds is new. A slight fall is more
		 * likely a sum that lost a term, and counting all of that would invent traffic.
		 */
		rise = value <= counter->value / 2 ? value : 0;
	}
	if (__builtin_mul_overflow(rise, counter->unit, &rise) ||
	    __builtin_add_overflow(shown->total, rise, &shown->total))
		shown->total = UINT64_MAX;
	if (value > counter->maximum)
		counter->maximum = value > UINT32_MAX ? UINT64_MAX : UINT32_MAX;
	shown->saturated = value == counter->maximum;
	counter->value = value;
	counter->has_value = true;
	return vector_push(&port->counters, *shown);
}

static int counters_read_ethtool(struct counter_set *set, struct port_sample *port)
{
	struct tracked_counter *counter;
	int status = 0;

	if (strcmp(set->interface, port->interface) != 0) {
		ethtool_reset(&set->ethtool);
		memcpy(set->interface, port->interface, sizeof(set->interface));
		/* Another interface's values are no rise over this one's. */
		vector_for_each(known, &set->counters)
			known->has_value &= known->origin != ORIGIN_ETHTOOL;
	}
	if (ethtool_read(&set->ethtool, port->interface, ethtool_wanted))
		return 0;
	set->ethtool_barren = !set->ethtool.statistics.count;
	vector_for_each(statistic, &set->ethtool.statistics) {
		status = counter_get(set, ORIGIN_ETHTOOL, statistic->name, &counter);
		if (!status && counter)
			status = counter_report(counter, statistic->value, port);
		if (status)
			break;
	}
	return status;
}

/* A job's last sample must not be the cached copy of the one before. */
static void counters_outwait_cache(const struct counter_set *set)
{
	uint64_t fresh_ns = set->read_ns + set->cache_ns, now_ns = clock_ns(CLOCK_MONOTONIC);

	if (fresh_ns > now_ns && fresh_ns - now_ns <= CACHE_WAIT_MAX_NS)
		usleep((fresh_ns - now_ns) / 1000 + 1);
}

int counter_set_read(struct counter_set *set, const char *directory, struct port_sample *port)
{
	int status = set->listed ? 0 : counters_list(set, directory);
	uint64_t value;

	counters_outwait_cache(set);
	vector_for_each(counter, &set->counters)
		if (!status && counter->origin != ORIGIN_ETHTOOL &&
		    counter_read_file(counter, directory, &value))
			status = counter_report(counter, value, port);
	set->read_ns = clock_ns(CLOCK_MONOTONIC);
	if (!status && port->ethernet && port->interface[0] && !set->ethtool_barren)
		status = counters_read_ethtool(set, port);
	return status;
}

void counter_set_release(struct counter_set *set)
{
	vector_for_each(counter, &set->counters)
		attribute_close(&counter->file);
	ethtool_reset(&set->ethtool);
	set->listed = false;
}

void counter_set_free(struct counter_set *set)
{
	counter_set_release(set);
	vector_free(&set->counters);
}
