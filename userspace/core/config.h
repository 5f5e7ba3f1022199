/* SPDX-License-Identifier: MIT */
/* The INI configuration. Documentation/configuration.md describes every key. */
#ifndef CORE_CONFIG_H
#define CORE_CONFIG_H

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "core/histogram.h"
#include "core/vector.h"

#define CONFIG_DEFAULT_PATH "/etc/vernier/vernier.conf"
#define CONFIG_DEFAULT_SOCKET "/run/vernier/control"
#define CONFIG_DEFAULT_SPOOL "/var/spool/vernier"
#define CONFIG_DEFAULT_TOKEN_FILE "/etc/vernier/token"
#define CONFIG_DEFAULT_HTTP_PORT 9747

#define CONFIG_DEFAULT_MAX_SERIES 65536
#define CONFIG_DEFAULT_MAX_SEGMENT_BYTES (64 << 20)
#define CONFIG_DEFAULT_SAMPLE_INSTANCES 4
#define CONFIG_DEFAULT_SAMPLE_STEPS 256

/* AUTO uses a source where it works; ON refuses to start without it. */
enum config_switch { CONFIG_OFF, CONFIG_AUTO, CONFIG_ON };

enum config_dimension {
	DIMENSION_PROCESS = 1 << 0,
	DIMENSION_OP = 1 << 1,
	DIMENSION_PORT = 1 << 2,
	DIMENSION_PEER = 1 << 3,
	DIMENSION_PATTERN = 1 << 4,
	DIMENSION_ALL = (1 << 5) - 1,
};

/* Shell patterns. */
typedef VECTOR(char *) config_patterns;
typedef VECTOR(uint32_t) config_users;

/* A [pattern NAME] section. What it leaves out is as in [histograms] and [library]. */
struct config_pattern {
	char *name; /* a shell pattern; the first section that matches applies */
	bool record; /* off: its messages count for the pattern around it [on] */
	bool timing; /* level */
	unsigned int dimensions;
	struct buckets size_buckets;
	uint64_t sample_instances;
	uint64_t sample_steps;
	bool own_level; /* the section sets it, so config_set_level() leaves it alone */
};

/* Members are named as their keys, less the unit. The default is in brackets. */
/* [metrics]. A file that is not named is "". */
struct config_metrics {
	bool enabled; /* [off] */
	char *address; /* [127.0.0.1] */
	uint64_t port; /* 0 for any that is free [9748] */
	char *token_file;
	char *certificate_file; /* with key_file, for TLS */
	char *key_file;
	char *verdicts_file;
	uint64_t max_jobs; /* [128] */
	uint64_t linger_ns; /* [1 min] */
};

/* [slurm]. An empty list takes in everything, or excludes nothing. */
struct config_slurm {
	char *nodes; /* a host list of patterns [all] */
	config_patterns partitions;
	config_patterns users; /* names */
	config_patterns exclude_users;
	char *output; /* a directory, with %u for the user and %h for their home; "" for none */
};

struct config {
	/* [daemon] */
	char *host; /* [the short host name] */
	char *cluster; /* [""] */
	char *socket;
	char *spool;
	uint64_t spool_max_size_bytes; /* of this host; UINT64_MAX for no limit [1 GiB] */
	uint64_t spool_max_age_ns; /* likewise [30 days] */
	uint64_t checkpoint_interval_ns; /* [60 s] */
	uint64_t keep_segments_ns; /* [24 h] */
	config_patterns devices; /* [all] */
	config_patterns exclude_devices;

	/* [sources] */
	enum config_switch module; /* [auto] */
	enum config_switch bpf; /* queue pairs and messages [auto: only without the module] */
	enum config_switch processes; /* process and cgroup life, by BPF [auto] */
	enum config_switch counters; /* sysfs, ethtool and RDMA netlink [auto] */
	enum config_switch library; /* the segments of preloaded processes [auto] */
	bool attach; /* allow "vernierctl attach" [on] */
	bool soft_roce; /* messages and completions of soft-RoCE [on] */
	bool kernel_users; /* messages of kernel users [off] */
	uint64_t ring_size_bytes; /* each message ring: a power of two, 4 KiB to 1 GiB [1 MiB] */
	uint64_t counter_interval_ns; /* [5 s] */

	/* [histograms] */
	bool timing; /* level = counts | timing [counts] */
	unsigned int dimensions; /* enum config_dimension [all] */
	struct buckets size_buckets; /* size_scale [0] or size_edges */
	struct buckets time_buckets; /* time_scale [0] or time_edges */
	uint64_t max_series; /* in each job, and as many queue pairs [65536] */

	/* [library] */
	uint64_t max_segment_bytes; /* in each process: 256 KiB to 1 GiB [64 MiB] */
	uint64_t sample_instances; /* of each pattern, kept in order [4] */
	uint64_t sample_steps; /* in each of those [256] */
	VECTOR(struct config_pattern) pattern_sections;

	/* [http] */
	bool http; /* enabled [off] */
	char *http_address; /* [127.0.0.1] */
	uint64_t http_port; /* 0 for any that is free */
	char *http_token_file;

	/* [probes] */
	bool probes; /* enabled [off] */
	char *probe_key_file; /* [/etc/vernier/probe.key] */
	uint64_t probe_rate; /* a second [100] */
	uint64_t trace_rate; /* datagrams a second; 0 for no tracing [20] */
	uint64_t probe_service_level; /* [0] */
	uint64_t probe_traffic_class; /* [0] */
	uint64_t probe_partition; /* [0: each port's first] */

	struct config_metrics metrics;
	struct config_slurm slurm;

	/* [filter] */
	unsigned int ops; /* 1 << Vernier__Op for each that is kept [all] */
	uint64_t min_size_bytes; /* [0] */
	uint64_t max_size_bytes; /* [UINT64_MAX] */
	config_patterns jobs; /* [all] */
	config_patterns exclude_jobs;
	config_users exclude_users; /* names or numbers in the file */
	config_patterns message_filters; /* "ops = send" and so on, as set: for a dump's header */
};

/*
 * Fill @config with the defaults and then from @path. NULL means the default
 * path, which need not exist. Messages name file and line. Nothing is left to
 * free after a failure.
 */
int config_read(struct config *config, const char *path, struct error *error);

/* The same from an open @file. @name stands for it in messages. */
int config_read_file(struct config *config, FILE *file, const char *name, struct error *error);

void config_free(struct config *config);

bool config_wants_device(const struct config *config, const char *device);
bool config_wants_job(const struct config *config, const char *id, uint32_t uid);

/* "4711[3]", an array task of PBS or LSF, is a name although it looks like a pattern. */
static inline bool config_name_matches(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

/* The section that applies to the pattern @name, or NULL. */
static inline const struct config_pattern *config_find_pattern(const struct config *config,
							       const char *name)
{
	for (size_t i = 0; i < config->pattern_sections.count; i++)
		if (config_name_matches(config->pattern_sections.items[i].name, name))
			return &config->pattern_sections.items[i];
	return NULL;
}

/* Override the level of [histograms], and so of each pattern that has none of its own. */
static inline void config_set_level(struct config *config, bool timing)
{
	config->timing = timing;
	for (size_t i = 0; i < config->pattern_sections.count; i++)
		if (!config->pattern_sections.items[i].own_level)
			config->pattern_sections.items[i].timing = timing;
}

/* The name of one enum config_dimension. */
const char *config_dimension_name(enum config_dimension dimension);

#endif
