// SPDX-License-Identifier: MIT
#include "core/config.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/config_keys.h"
#include "core/ini_file.h"
#include "core/text.h"

#define MAX_PATTERN_SECTIONS 4096
#define SECTIONS                                                                           \
	"[daemon], [sources], [histograms], [library], [pattern NAME], [http], [probes], " \
	"[metrics], [slurm] and [filter]"

/* The lines that say something about one struct config or config_pattern. */
struct places {
	unsigned int section;
	unsigned int keys[CONFIG_KEY_COUNT]; /* 0 where it is not set */
};

struct reading {
	struct config *config;
	struct places config_places;
	VECTOR(struct places) pattern_places; /* beside config->pattern_sections */

	/* The open section. */
	const char *section;
	void *settings;
	struct places *places;
};

static int pattern_add(struct reading *reading, const char *name, unsigned int line,
		       struct error *error)
{
	struct config_pattern pattern = { .record = true };
	struct config *config = reading->config;
	struct places places = { .section = line };

	if (config->pattern_sections.count == MAX_PATTERN_SECTIONS)
		return error_set(
			error, -EINVAL,
			"more than %d [pattern] sections; cover several names with a \"*\"",
			MAX_PATTERN_SECTIONS);
	pattern.name = strdup(name);
	if (pattern.name && !vector_push(&reading->pattern_places, places) &&
	    !vector_push(&config->pattern_sections, pattern))
		return 0;
	free(pattern.name);
	return error_no_memory(error);
}

/* Whether @earlier matches every name that @later does, where that is plain to see. */
static bool pattern_hides(const char *earlier, const char *later)
{
	if (strpbrk(later, "*?[\\") && strpbrk(earlier, "?[\\"))
		return false;
	return !fnmatch(earlier, later, 0) && (!strpbrk(later, "[\\") || !strcmp(earlier, "*"));
}

static int pattern_enter(struct reading *reading, char *name, unsigned int line,
			 struct error *error)
{
	struct config *config = reading->config;
	int status = config_pattern_name_parse(&name, error);
	size_t count = config->pattern_sections.count, index = 0;

	if (status)
		return status;
	while (index < count && strcmp(config->pattern_sections.items[index].name, name) != 0)
		index++;
	for (size_t i = 0; i < index; i++)
		if (pattern_hides(config->pattern_sections.items[i].name, name))
			return error_set(error, -EINVAL,
					 "[pattern %.64s] would never apply, as [pattern %.64s] on "
					 "line %u matches first; move it above that line",
					 name, config->pattern_sections.items[i].name,
					 reading->pattern_places.items[i].section);
	status = index == count ? pattern_add(reading, name, line, error) : 0;
	if (status)
		return status;
	reading->settings = &config->pattern_sections.items[index];
	reading->places = &reading->pattern_places.items[index];
	return 0;
}

static bool key_is_in(const struct config_key *key, const char *section)
{
	return section && !strcasecmp(key->section, section);
}

static bool pattern_sets(const struct places *places, size_t offset)
{
	config_for_each_key(key)
		if (places->keys[key - config_keys] && key->offset == offset)
			return true;
	return false;
}

/* Last of all, since [histograms] and [library] may stand below a [pattern]. */
static void pattern_inherit(struct config_pattern *pattern, const struct places *places,
			    const struct config *config)
{
#define INHERIT(member)                                                     \
	if (!pattern_sets(places, offsetof(struct config_pattern, member))) \
	pattern->member = config->member

	INHERIT(timing);
	INHERIT(dimensions);
	INHERIT(size_buckets);
	INHERIT(sample_instances);
	INHERIT(sample_steps);
	pattern->own_level = pattern_sets(places, offsetof(struct config_pattern, timing));
}

static int section_refuse(const char *name, struct error *error)
{
	if (!strncasecmp(name, CONFIG_PATTERN_SECTION, strlen(CONFIG_PATTERN_SECTION)) ||
	    text_distance(CONFIG_PATTERN_SECTION, name) <= 2)
		return error_set(error, -EINVAL,
				 "unknown section [%s]; did you mean [pattern NAME]?", name);
	config_for_each_key(key)
		if (text_distance(key->section, name) <= 2)
			return error_set(error, -EINVAL, "unknown section [%s]; did you mean [%s]?",
					 name, key->section);
	return error_set(error, -EINVAL, "unknown section [%s]; there are " SECTIONS, name);
}

static int section_enter(void *context, const char *name, char *argument, unsigned int line,
			 struct error *error)
{
	struct reading *reading = context;

	reading->section = NULL;
	config_for_each_key(key)
		if (key_is_in(key, name))
			reading->section = key->section;
	if (!reading->section)
		return section_refuse(name, error);
	if (!strcmp(reading->section, CONFIG_PATTERN_SECTION))
		return pattern_enter(reading, argument, line, error);
	if (*argument)
		return error_set(error, -EINVAL, "[%s] takes no name; remove \"%.64s\"",
				 reading->section, argument);
	reading->settings = reading->config;
	reading->places = &reading->config_places;
	return 0;
}

static const char *key_section_title(const struct config_key *key)
{
	return key_is_in(key, CONFIG_PATTERN_SECTION) ? "pattern NAME" : key->section;
}

/* The key that @name is, or was most likely meant to be, or NULL. @section breaks a tie. */
static const struct config_key *key_nearest(const char *name, const char *section)
{
	const struct config_key *nearest = NULL;
	size_t fewest = strlen(name) / 3 + 2;

	config_for_each_key(key) {
		size_t edits = text_distance(key->name, name);

		/* As "ring_size_bytes" or "checkpoint". */
		if (strlen(name) > 3 &&
		    (strcasestr(name, key->name) || strcasestr(key->name, name)))
			edits = min_u64(edits, 2);
		if (edits < fewest || (edits == fewest && nearest && key_is_in(key, section) &&
				       !key_is_in(nearest, section))) {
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
				 name, key->name, key_section_title(key));
	if (!key_is_in(key, reading->section))
		return error_set(error, -EINVAL, "\"%s\" belongs in [%s]; put it below that line",
				 key->name, key_section_title(key));
	config_for_each_key(other) {
		unsigned int line = reading->places->keys[other - config_keys];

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
	if (!key_is_in(key, "filter"))
		return false;
	switch (key->offset) {
	case offsetof(struct config, ops):
		return config->ops != CONFIG_ALL_OPS;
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
	struct reading *reading = context;
	const struct config_key *key = key_nearest(name, reading->section);
	struct config *config = reading->config;
	int status = key_check(reading, key, name, error);
	char *setting;

	if (status || !key)
		return status;
	reading->places->keys[key - config_keys] = line;
	setting = setting_format(key, value);
	if (!setting)
		return error_no_memory(error);
	status = config_value_set(reading->settings, key, value, error);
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
		.library = CONFIG_AUTO,
		.keep_segments_ns = NS_PER_SECOND * 24 * 3600,
		.attach = true,
		.soft_roce = true,
		.ring_size_bytes = 1 << 20,
		.counter_interval_ns = 5 * NS_PER_SECOND,
		.dimensions = DIMENSION_ALL,
		.max_series = CONFIG_DEFAULT_MAX_SERIES,
		.max_segment_bytes = CONFIG_DEFAULT_MAX_SEGMENT_BYTES,
		.sample_instances = CONFIG_DEFAULT_SAMPLE_INSTANCES,
		.sample_steps = CONFIG_DEFAULT_SAMPLE_STEPS,
		.http_address = strdup("127.0.0.1"),
		.http_port = CONFIG_DEFAULT_HTTP_PORT,
		.http_token_file = strdup(CONFIG_DEFAULT_TOKEN_FILE),
		.probe_key_file = strdup("/etc/vernier/probe.key"),
		.probe_rate = 100,
		.trace_rate = 20,
		.metrics = { .address = strdup("127.0.0.1"),
			     .port = 9748,
			     .token_file = strdup(""),
			     .certificate_file = strdup(""),
			     .key_file = strdup(""),
			     .verdicts_file = strdup(""),
			     .max_jobs = 128,
			     .linger_ns = 60 * NS_PER_SECOND },
		.slurm = { .nodes = strdup("all"), .output = strdup("") },
		.spool_max_size_bytes = 1 << 30,
		.spool_max_age_ns = NS_PER_SECOND * 86400 * 30,
		.ops = CONFIG_ALL_OPS,
		.max_size_bytes = UINT64_MAX,
	};
	if (config->host && config->cluster && config->socket && config->spool &&
	    config->http_address && config->http_token_file && config->probe_key_file &&
	    config->metrics.address && config->metrics.token_file &&
	    config->metrics.certificate_file && config->metrics.key_file &&
	    config->metrics.verdicts_file && config->slurm.nodes && config->slurm.output)
		return 0;
	config_free(config);
	return error_no_memory(error);
}

/* The line that sets a member of struct config, or 0. */
static unsigned int line_of(const struct reading *reading, size_t offset)
{
	config_for_each_key(key)
		if (key->offset == offset && reading->config_places.keys[key - config_keys])
			return reading->config_places.keys[key - config_keys];
	return 0;
}

int config_read_file(struct config *config, FILE *file, const char *name, struct error *error)
{
	static const struct ini_file_ops ops = { .section = section_enter, .key = key_set };
	struct reading reading = { .config = config };
	int status = config_init(config, error);

	if (!status)
		status = ini_file_read(file, name, &ops, &reading, error);
	if (!status && config->probes && !config->http)
		status = error_set(error, -EINVAL,
				   "%s:%u: [probes] needs \"enabled = on\" in [http], where it is "
				   "told whom to probe",
				   name, line_of(&reading, offsetof(struct config, probes)));
	if (!status && !*config->metrics.certificate_file != !*config->metrics.key_file)
		status = error_set(
			error, -EINVAL, "%s:%u: TLS needs both certificate_file and key_file", name,
			line_of(&reading,
				*config->metrics.key_file ?
					offsetof(struct config, metrics.key_file) :
					offsetof(struct config, metrics.certificate_file)));
	for (size_t i = 0; !status && i < reading.pattern_places.count; i++)
		pattern_inherit(&config->pattern_sections.items[i],
				&reading.pattern_places.items[i], config);
	vector_free(&reading.pattern_places);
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
	free(config->http_address);
	free(config->http_token_file);
	free(config->probe_key_file);
	free(config->slurm.nodes);
	free(config->slurm.output);
	config_patterns_free(&config->slurm.partitions);
	config_patterns_free(&config->slurm.users);
	config_patterns_free(&config->slurm.exclude_users);
	free(config->metrics.address);
	free(config->metrics.token_file);
	free(config->metrics.certificate_file);
	free(config->metrics.key_file);
	free(config->metrics.verdicts_file);
	config_patterns_free(&config->devices);
	config_patterns_free(&config->exclude_devices);
	config_patterns_free(&config->jobs);
	config_patterns_free(&config->exclude_jobs);
	config_patterns_free(&config->message_filters);
	vector_free(&config->exclude_users);
	vector_for_each(pattern, &config->pattern_sections)
		free(pattern->name);
	vector_free(&config->pattern_sections);
	*config = (struct config){ 0 };
}

static bool patterns_match(const config_patterns *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (config_name_matches(patterns->items[i], name))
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
