// SPDX-License-Identifier: MIT
#include "core/config.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/config_value.h"
#include "core/ini_file.h"
#include "core/text.h"

#define ALL_OPS UINT_MAX
#define SECTIONS "[daemon], [sources], [histograms] and [filter]"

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
	{ "all", ALL_OPS },
	{ NULL, 0 },
};

#define KEY(in, key, member, kind, ...)                                                    \
	{                                                                                  \
		.section = (in), .name = (key), .offset = offsetof(struct config, member), \
		.parse = config_parse_##kind, __VA_ARGS__                                  \
	}
#define RANGE(kind, from, to) .quantity = text_parse_##kind, .lowest = (from), .highest = (to)

static const struct config_key keys[] = {
	KEY("daemon", "host", host, host, .highest = "64"),
	KEY("daemon", "cluster", cluster, text, .highest = "255", .may_be_empty = true),
	KEY("daemon", "socket", socket, path, .highest = "101"),
	KEY("daemon", "spool", spool, path, .highest = "3072"),
	KEY("daemon", "checkpoint_interval", checkpoint_interval_ns, quantity,
	    RANGE(duration, "1s", "24h")),
	KEY("daemon", "devices", devices, devices, .list = true),
	KEY("daemon", "exclude_devices", exclude_devices, devices, .list = true,
	    .may_be_empty = true),

	KEY("sources", "module", module, switch, .words = switch_words),
	KEY("sources", "bpf", bpf, switch, .words = switch_words),
	KEY("sources", "processes", processes, switch, .words = switch_words),
	KEY("sources", "counters", counters, switch, .words = switch_words),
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

	KEY("filter", "ops", ops, set, .list = true, .words = op_words),
	KEY("filter", "min_size", min_size_bytes, quantity, .quantity = text_parse_size),
	KEY("filter", "max_size", max_size_bytes, limit, .quantity = text_parse_size),
	KEY("filter", "jobs", jobs, patterns, .list = true),
	KEY("filter", "exclude_jobs", exclude_jobs, patterns, .list = true, .may_be_empty = true),
	KEY("filter", "exclude_users", exclude_users, users, .list = true, .may_be_empty = true),
};

_Static_assert(BUCKETS_MAX_SCALE == 4, "the scales' range is spelt out above");

#define KEYS_END (keys + ARRAY_SIZE(keys))

struct reading {
	struct config *config;
	const char *section;
	unsigned int lines[ARRAY_SIZE(keys)]; /* where each key was set, or 0 */
};

static int section_enter(void *context, const char *name, struct error *error)
{
	struct reading *reading = context;

	for (const struct config_key *key = keys; key < KEYS_END; key++) {
		if (!strcasecmp(key->section, name)) {
			reading->section = key->section;
			return 0;
		}
	}
	for (const struct config_key *key = keys; key < KEYS_END; key++) {
		if (text_distance(key->section, name) <= 2)
			return error_set(error, -EINVAL, "unknown section [%s]; did you mean [%s]?",
					 name, key->section);
	}
	return error_set(error, -EINVAL, "unknown section [%s]; there are " SECTIONS, name);
}

/* The key that @name is, or was most likely meant to be, or NULL. */
static const struct config_key *key_nearest(const char *name)
{
	const struct config_key *nearest = NULL;
	size_t fewest = strlen(name) / 3 + 2;

	for (const struct config_key *key = keys; key < KEYS_END; key++) {
		size_t edits = text_distance(key->name, name);

		/* As "ring_size_bytes" or "checkpoint". */
		if (strlen(name) > 3 &&
		    (strcasestr(name, key->name) || strcasestr(key->name, name)))
			edits = min_u64(edits, 2);
		if (edits < fewest) {
			fewest = edits;
			nearest = key;
		}
	}
	return nearest;
}

static int key_check(const struct reading *reading, const struct config_key *key, const char *name,
		     struct error *error)
{
	if (!key)
		return error_set(
			error, -EINVAL,
			"unknown key \"%s\"; Documentation/configuration.md lists them all", name);
	if (strcasecmp(key->name, name) != 0)
		return error_set(error, -EINVAL, "unknown key \"%s\"; did you mean \"%s\" in [%s]?",
				 name, key->name, key->section);
	if (!reading->section || strcmp(reading->section, key->section) != 0)
		return error_set(error, -EINVAL, "\"%s\" belongs in [%s]; put it below that line",
				 key->name, key->section);
	for (const struct config_key *other = keys; other < KEYS_END; other++) {
		unsigned int line = reading->lines[other - keys];

		if (line && other == key)
			return error_set(error, -EINVAL, "\"%s\" is already set on line %u; %s",
					 key->name, line,
					 key->list ? "join the two lists" : "remove one");
		if (line && other->offset == key->offset)
			return error_set(error, -EINVAL,
					 "\"%s\" contradicts \"%s\" on line %u; remove one",
					 key->name, other->name, line);
	}
	return 0;
}

/* Whether @key, as it is now set, leaves messages out. */
static bool key_filters_messages(const struct config *config, const struct config_key *key)
{
	switch (key->offset) {
	case offsetof(struct config, ops):
		return config->ops != ALL_OPS;
	case offsetof(struct config, min_size_bytes):
		return config->min_size_bytes;
	case offsetof(struct config, max_size_bytes):
		return config->max_size_bytes != UINT64_MAX;
	default:
		return false;
	}
}

/* "key = value" without quotes, so that nodes which mean the same say the same. */
static char *setting_format(const struct config_key *key, const char *value)
{
	char *setting, *to;

	if (asprintf(&setting, "%s = %s", key->name, value) < 0)
		return NULL;
	to = setting;
	for (const char *from = setting; *from; from++)
		if (*from != '"' && *from != '\'')
			*to++ = *from;
	*to = '\0';
	return setting;
}

static int key_set(void *context, const char *name, char *value, unsigned int line,
		   struct error *error)
{
	const struct config_key *key = key_nearest(name);
	struct reading *reading = context;
	struct config *config = reading->config;
	int status = key_check(reading, key, name, error);
	char *setting;

	if (status || !key)
		return status;
	reading->lines[key - keys] = line;
	setting = setting_format(key, value);
	if (!setting)
		return error_no_memory(error);
	status = config_value_set(config, key, value, error);
	if (!status && config->min_size_bytes > config->max_size_bytes)
		status = error_set(error, -EINVAL,
				   "min_size is above max_size, so no message would be kept");
	if (!status && key_filters_messages(config, key))
		status = config_patterns_add(&config->message_filters, setting, error);
	free(setting);
	return status ? error_prefix(error, status, "%s", key->name) : 0;
}

static int config_init(struct config *config, struct error *error)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	text_repair(host);
	*config = (struct config){
		.host = strdup(*host ? host : "localhost"),
		.cluster = strdup(""),
		.socket = strdup(CONFIG_DEFAULT_SOCKET),
		.spool = strdup(CONFIG_DEFAULT_SPOOL),
		.checkpoint_interval_ns = 60 * NS_PER_SECOND,
		.module = CONFIG_AUTO,
		.bpf = CONFIG_AUTO,
		.processes = CONFIG_AUTO,
		.counters = CONFIG_AUTO,
		.attach = true,
		.soft_roce = true,
		.ring_size_bytes = 1 << 20,
		.counter_interval_ns = 5 * NS_PER_SECOND,
		.dimensions = DIMENSION_ALL,
		.max_series = 65536,
		.ops = ALL_OPS,
		.max_size_bytes = UINT64_MAX,
	};
	if (config->host && config->cluster && config->socket && config->spool)
		return 0;
	config_free(config);
	return error_no_memory(error);
}

int config_read_file(struct config *config, FILE *file, const char *name, struct error *error)
{
	static const struct ini_file_ops ops = { .section = section_enter, .key = key_set };
	struct reading reading = { .config = config };
	int status = config_init(config, error);

	if (!status)
		status = ini_file_read(file, name, &ops, &reading, error);
	if (status)
		config_free(config);
	return status;
}

int config_read(struct config *config, const char *path, struct error *error)
{
	const char *name = path ? path : CONFIG_DEFAULT_PATH;
	FILE *file = fopen(name, "re");
	int status;

	*config = (struct config){ 0 };
	if (!file && !path && errno == ENOENT)
		return config_init(config, error);
	if (!file)
		return error_system(error, -errno, "%s: cannot open the configuration", name);
	status = config_read_file(config, file, name, error);
	fclose(file);
	return status;
}

void config_free(struct config *config)
{
	free(config->host);
	free(config->cluster);
	free(config->socket);
	free(config->spool);
	config_patterns_free(&config->devices);
	config_patterns_free(&config->exclude_devices);
	config_patterns_free(&config->jobs);
	config_patterns_free(&config->exclude_jobs);
	config_patterns_free(&config->message_filters);
	vector_free(&config->exclude_users);
	*config = (struct config){ 0 };
}

static bool patterns_match(const config_patterns *patterns, const char *name)
{
	/* "4711[3]", an array task of PBS or LSF, is a name although it looks like a pattern. */
	for (size_t i = 0; i < patterns->count; i++)
		if (!strcmp(patterns->items[i], name) || !fnmatch(patterns->items[i], name, 0))
			return true;
	return false;
}

static bool patterns_select(const config_patterns *include, const config_patterns *exclude,
			    const char *name)
{
	return (!include->count || patterns_match(include, name)) && !patterns_match(exclude, name);
}

bool config_wants_device(const struct config *config, const char *device)
{
	return patterns_select(&config->devices, &config->exclude_devices, device);
}

bool config_wants_job(const struct config *config, const char *id, uint32_t uid)
{
	for (size_t i = 0; i < config->exclude_users.count; i++)
		if (config->exclude_users.items[i] == uid)
			return false;
	return patterns_select(&config->jobs, &config->exclude_jobs, id);
}

const char *config_dimension_name(enum config_dimension dimension)
{
	const struct config_word *word = dimension_words;

	while (word->name && word->value != dimension)
		word++;
	return word->name;
}
