// SPDX-License-Identifier: MIT
#include "core/config_keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/hostlist.h"
#include "core/text.h"

static const struct config_word flag_words[] = {
	{ "on", true },	 { "yes", true },    { "true", true }, { "1", true }, { "off", false },
	{ "no", false }, { "false", false }, { "0", false },   { NULL, 0 },
};

static const struct config_word switch_words[] = {
	{ "auto", CONFIG_AUTO }, { "on", CONFIG_ON },
	{ "yes", CONFIG_ON },	 { "true", CONFIG_ON },
	{ "1", CONFIG_ON },	 { "off", CONFIG_OFF },
	{ "no", CONFIG_OFF },	 { "false", CONFIG_OFF },
	{ "0", CONFIG_OFF },	 { NULL, 0 },
};

static const struct config_word level_words[] = {
	{ "counts", false },
	{ "timing", true },
	{ NULL, 0 },
};

static const struct config_word dimension_words[] = {
	{ "process", DIMENSION_PROCESS },
	{ "op", DIMENSION_OP },
	{ "port", DIMENSION_PORT },
	{ "peer", DIMENSION_PEER },
	{ "pattern", DIMENSION_PATTERN },
	{ "all", DIMENSION_ALL },
	{ "none", 0 },
	{ NULL, 0 },
};

static const struct config_word op_words[] = {
	{ "send", 1 << VERNIER__OP__OP_SEND },
	{ "write", 1 << VERNIER__OP__OP_WRITE },
	{ "read", 1 << VERNIER__OP__OP_READ },
	{ "atomic", 1 << VERNIER__OP__OP_ATOMIC },
	{ "recv", 1 << VERNIER__OP__OP_RECV },
	{ "collective", 1 << VERNIER__OP__OP_COLLECTIVE },
	{ "all", CONFIG_ALL_OPS },
	{ NULL, 0 },
};

#define KEY(in, key, member, kind, ...)                                                    \
	{                                                                                  \
		.section = (in), .name = (key), .offset = offsetof(struct config, member), \
		.parse = config_parse_##kind, __VA_ARGS__                                  \
	}
#define PATTERN_KEY(key, member, kind, ...)                                                      \
	{                                                                                        \
		.section = CONFIG_PATTERN_SECTION, .name = (key),                                \
		.offset = offsetof(struct config_pattern, member), .parse = config_parse_##kind, \
		__VA_ARGS__                                                                      \
	}
#define RANGE(kind, from, to) .quantity = text_parse_##kind, .lowest = (from), .highest = (to)

/* In hexadecimal, as OpenSM and sysfs write it. Without "0x", 8001 could be either. */
static int parse_partition(const char *text, uint64_t *key, struct error *error)
{
	if (*text && (strncasecmp(text, "0x", 2) != 0 || !text[2] ||
		      text[2 + strspn(text + 2, "0123456789abcdefABCDEF")]))
		return error_set(error, -EINVAL, "\"%.64s\" is not a partition key, such as 0x8001",
				 text);
	*key = strtoull(text, NULL, 16);
	return 0;
}

static int name_take(void *context, const char *name, struct error *error)
{
	return 0;
}

static int config_parse_hostlist(const struct config_key *key, char *value, void *member,
				 struct error *error)
{
	return hostlist_expand(value, name_take, NULL, error) ?:
		       config_parse_text(key, value, member, error);
}

static int config_parse_user_path(const struct config_key *key, char *value, void *member,
				  struct error *error)
{
	for (const char *at = value; (at = strchr(at, '%')); at++)
		if (at[1] != 'u' && at[1] != 'h')
			return error_set(error, -EINVAL,
					 "\"%.2s\" is neither %%u, the user, nor %%h, their home",
					 at);
	return (strncmp(value, "%h", 2) ? config_parse_path : config_parse_text)(key, value, member,
										 error);
}

const struct config_key config_keys[] = {
	KEY("daemon", "host", host, host, .highest = "64"),
	KEY("daemon", "cluster", cluster, text, .highest = "255", .may_be_empty = true),
	KEY("daemon", "socket", socket, path, .highest = "101"),
	KEY("daemon", "spool", spool, path, .highest = "3072"),
	KEY("daemon", "spool_max_size", spool_max_size_bytes, limit, .quantity = text_parse_size,
	    .lowest = "64KiB", .highest = "1024TiB"),
	KEY("daemon", "spool_max_age", spool_max_age_ns, limit, RANGE(duration, "1h", "5200w")),
	KEY("daemon", "checkpoint_interval", checkpoint_interval_ns, quantity,
	    RANGE(duration, "1s", "24h")),
	KEY("daemon", "keep_segments", keep_segments_ns, quantity, RANGE(duration, "1s", "52w")),
	KEY("daemon", "devices", devices, devices, .list = true),
	KEY("daemon", "exclude_devices", exclude_devices, devices, .list = true,
	    .may_be_empty = true),

	KEY("sources", "module", module, switch, .words = switch_words),
	KEY("sources", "bpf", bpf, switch, .words = switch_words),
	KEY("sources", "processes", processes, switch, .words = switch_words),
	KEY("sources", "counters", counters, switch, .words = switch_words),
	KEY("sources", "library", library, switch, .words = switch_words),
	KEY("sources", "attach", attach, flag, .words = flag_words),
	KEY("sources", "soft_roce", soft_roce, flag, .words = flag_words),
	KEY("sources", "kernel_users", kernel_users, flag, .words = flag_words),
	KEY("sources", "ring_size", ring_size_bytes, ring, RANGE(size, "4KiB", "1GiB")),
	KEY("sources", "counter_interval", counter_interval_ns, quantity,
	    RANGE(duration, "1s", "24h")),

	KEY("histograms", "level", timing, flag, .words = level_words),
	KEY("histograms", "dimensions", dimensions, set, .list = true, .words = dimension_words),
	KEY("histograms", "size_scale", size_buckets, scale, RANGE(number, "0", "4")),
	KEY("histograms", "size_edges", size_buckets, edges, .list = true,
	    .quantity = text_parse_size),
	KEY("histograms", "time_scale", time_buckets, scale, RANGE(number, "0", "4")),
	KEY("histograms", "time_edges", time_buckets, edges, .list = true,
	    .quantity = text_parse_duration),
	KEY("histograms", "max_series", max_series, quantity, RANGE(number, "1", "1048576")),

	KEY("library", "max_segment", max_segment_bytes, quantity, RANGE(size, "256KiB", "1GiB")),
	KEY("library", "sample_instances", sample_instances, quantity, RANGE(number, "0", "1024")),
	KEY("library", "sample_steps", sample_steps, quantity, RANGE(number, "1", "65536")),

	PATTERN_KEY("record", record, flag, .words = flag_words),
	PATTERN_KEY("level", timing, flag, .words = level_words),
	PATTERN_KEY("dimensions", dimensions, set, .list = true, .words = dimension_words),
	PATTERN_KEY("size_scale", size_buckets, scale, RANGE(number, "0", "4")),
	PATTERN_KEY("size_edges", size_buckets, edges, .list = true, .quantity = text_parse_size),
	PATTERN_KEY("sample_instances", sample_instances, quantity, RANGE(number, "0", "1024")),
	PATTERN_KEY("sample_steps", sample_steps, quantity, RANGE(number, "1", "65536")),

	KEY("http", "enabled", http, flag, .words = flag_words),
	KEY("http", "address", http_address, address, .highest = "45"),
	KEY("http", "port", http_port, quantity, RANGE(number, "0", "65535")),
	KEY("http", "token_file", http_token_file, path, .highest = "3072"),

	KEY("probes", "enabled", probes, flag, .words = flag_words),
	KEY("probes", "key_file", probe_key_file, path, .highest = "3072"),
	KEY("probes", "rate", probe_rate, quantity, RANGE(number, "1", "1000")),
	KEY("probes", "trace_rate", trace_rate, quantity, RANGE(number, "0", "1000")),
	KEY("probes", "service_level", probe_service_level, quantity, RANGE(number, "0", "15")),
	KEY("probes", "traffic_class", probe_traffic_class, quantity, RANGE(number, "0", "255")),
	KEY("probes", "partition", probe_partition, quantity, .quantity = parse_partition,
	    .lowest = "0x0", .highest = "0xffff", .may_be_empty = true),

	KEY("metrics", "enabled", metrics.enabled, flag, .words = flag_words),
	KEY("metrics", "address", metrics.address, address, .highest = "45"),
	KEY("metrics", "port", metrics.port, quantity, RANGE(number, "0", "65535")),
	KEY("metrics", "token_file", metrics.token_file, path, .highest = "3072",
	    .may_be_empty = true),
	KEY("metrics", "certificate_file", metrics.certificate_file, path, .highest = "3072",
	    .may_be_empty = true),
	KEY("metrics", "key_file", metrics.key_file, path, .highest = "3072", .may_be_empty = true),
	KEY("metrics", "verdicts_file", metrics.verdicts_file, path, .highest = "3072",
	    .may_be_empty = true),
	KEY("metrics", "max_jobs", metrics.max_jobs, quantity, RANGE(number, "1", "1024")),
	KEY("metrics", "linger", metrics.linger_ns, quantity, RANGE(duration, "0", "24h")),

	KEY("slurm", "nodes", slurm.nodes, hostlist, .highest = "4096"),
	KEY("slurm", "partitions", slurm.partitions, patterns, .list = true),
	KEY("slurm", "users", slurm.users, patterns, .list = true),
	KEY("slurm", "exclude_users", slurm.exclude_users, patterns, .list = true,
	    .may_be_empty = true),
	KEY("slurm", "output", slurm.output, user_path, .highest = "3072", .may_be_empty = true),

	KEY("filter", "ops", ops, set, .list = true, .words = op_words),
	KEY("filter", "min_size", min_size_bytes, quantity, .quantity = text_parse_size),
	KEY("filter", "max_size", max_size_bytes, limit, .quantity = text_parse_size),
	KEY("filter", "jobs", jobs, patterns, .list = true),
	KEY("filter", "exclude_jobs", exclude_jobs, patterns, .list = true, .may_be_empty = true),
	KEY("filter", "exclude_users", exclude_users, users, .list = true, .may_be_empty = true),
};

_Static_assert(BUCKETS_MAX_SCALE == 4, "the scales' range is spelt out above");
_Static_assert(ARRAY_SIZE(config_keys) == CONFIG_KEY_COUNT, "count the keys again");

const char *config_dimension_name(enum config_dimension dimension)
{
	const struct config_word *word = dimension_words;

	while (word->name && word->value != dimension)
		word++;
	return word->name;
}
