// SPDX-License-Identifier: MIT
#include "preload/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/attribute.h"
#include "core/spool_name.h"
#include "files/files.h"
#include "files/variables.h"
#include "identity/identity.h"
#include "preload/lookup.h"
#include "preload/process.h"
#include "preload/signals.h"
#include "segment/output.h"

#define LAUNCH_SET(field, text) attribute_copy(field, sizeof(field), text, SIZE_MAX)

/* From the configuration, where there is one. */
static char configured_host[SEGMENT_ID_SIZE];
static char configured_cluster[256];
static char described_job[SEGMENT_ID_SIZE];
static char *output;
static char *pending_marker;

/* NULL where it is unset or empty, and in a program with more rights than its user. */
static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);
	char forwarded[32];

	snprintf(forwarded, sizeof(forwarded), FORWARDED_PREFIX "%s", name);
	value = value ?: secure_getenv(forwarded);
	return value && *value ? value : NULL;
}

/* Whether the program has its own copy of something that @library is linked with. */
static bool files_have_namesakes(void *library)
{
	static const char *const names[] = { "ZSTD_createCCtx", "ini_parse_stream",
					     "ini_parse_string", "protobuf_c_message_init" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		void *global = lookup_symbol(RTLD_DEFAULT, names[i]);

		if (global && global != lookup_symbol(library, names[i]))
			return true;
	}
	return false;
}

/*
 * The program's copies would be called, whatever their version, so then it gets a namespace of
 * its own. Only then: that takes a second libc, which is set up for the calling thread alone.
 */
static void *files_open(const char *path)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	return library && files_have_namesakes(library) ? dlmopen(LM_ID_NEWLM, path, RTLD_NOW) :
							  library;
}

static const struct files_ops *files_load(struct error *error)
{
	char origin[PATH_MAX] = "", path[PATH_MAX];
	const struct files_ops *files;
	void *self, *library;
	Dl_info info;

	/* The loader made the origin absolute before the program could change its directory. */
	if (dladdr1(&output, &info, &self, RTLD_DL_LINKMAP))
		dlinfo(self, RTLD_DI_ORIGIN, origin);
	attribute_path(path, "%s%s" FILES_LIBRARY, origin, origin[0] ? "/" : "");
	library = files_open(path);
	files = library ? dlsym(library, FILES_SYMBOL) : NULL;
	if (!files) {
		error_set(error, -ENOENT, "%s", dlerror() ?: path);
		return NULL;
	}
	if (strcmp(files->version, VERNIER_VERSION) != 0) {
		error_set(error, -EPROTO, "%s: version %s does not go with " VERNIER_VERSION, path,
			  files->version);
		return NULL;
	}
	return files;
}

static bool config_load(struct config *config)
{
	const char *path = variable(CONFIG_VARIABLE);
	const struct files_ops *files;
	struct error error;

	if (!path && access(CONFIG_DEFAULT_PATH, R_OK))
		return false;
	files = files_load(&error);
	if (!files || files->read_config(config, path, &error)) {
		process_warn("%s; the default settings apply", error.text);
		return false;
	}
	LAUNCH_SET(configured_host, config->host);
	LAUNCH_SET(configured_cluster, config->cluster);
	return true;
}

void launch_read_config(struct config *config)
{
	const char *level = variable(LEVEL_VARIABLE);

	if (!config_load(config))
		*config = (struct config){
			.dimensions = DIMENSION_ALL,
			.max_series = CONFIG_DEFAULT_MAX_SERIES,
			.max_segment_bytes = CONFIG_DEFAULT_MAX_SEGMENT_BYTES,
			.sample_instances = CONFIG_DEFAULT_SAMPLE_INSTANCES,
			.sample_steps = CONFIG_DEFAULT_SAMPLE_STEPS,
			.ops = UINT_MAX,
			.max_size_bytes = UINT64_MAX,
		};
	if (!level)
		return;
	if (!strcmp(level, "counts") || !strcmp(level, "timing"))
		config_set_level(config, !strcmp(level, "timing"));
	else
		process_warn(LEVEL_VARIABLE " is \"%.40s\", not counts or timing; it is ignored",
			     level);
}

static void launch_name_host(struct segment_launch *launch)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	host[strcspn(host, ".")] = '\0';
	LAUNCH_SET(launch->host, *configured_host ? configured_host : *host ? host : "localhost");
	attribute_read(launch->boot_id, sizeof(launch->boot_id), "/proc/sys/kernel/random/boot_id");
}

bool launch_describe(struct segment_launch *launch)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME), boot_ns = now_ns - clock_ns(CLOCK_BOOTTIME);
	struct identity identity;

	identity_of_self(&identity);
	launch->pid = identity.pid;
	launch->restart = identity.restart;
	launch->start_ns = identity.start_ns ? boot_ns + identity.start_ns : now_ns;
	launch->rank = identity.rank;
	launch->world_size = identity.world_size;
	LAUNCH_SET(launch->name, identity.name);
	LAUNCH_SET(launch->scheduler, identity.scheduler);
	LAUNCH_SET(launch->job, identity.job);
	LAUNCH_SET(launch->alias, identity.alias);
	LAUNCH_SET(launch->job_name, identity.job_name);
	LAUNCH_SET(launch->step, identity.step);
	LAUNCH_SET(launch->world, identity.world);
	LAUNCH_SET(described_job, identity.job);
	launch_name_host(launch);
	return identity.rank_known;
}

/* Most output directories have no place for the marker, and then it is not wanted. */
static void launch_mark_pending(const struct segment_launch *launch)
{
	char path[PATH_MAX];
	int fd;

	if (!output || pending_marker)
		return;
	output_marker_path(path, output, launch->host, launch->pid);
	fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return;
	close(fd);
	pending_marker = strdup(path);
}

void launch_settle_world(struct segment_launch *launch, uint32_t world_size)
{
	/* Slurm calls a batch script rank 0, and with it every program that the script runs. */
	bool scripted = !strncmp(launch->world, "slurm:", 6) &&
			(launch->step[0] < '0' || launch->step[0] > '9');

	if (world_size == 1 && (launch->world_size != 1 || !launch->world[0] || scripted))
		snprintf(launch->world, sizeof(launch->world), "single:%.64s:%u:%llx", launch->host,
			 launch->pid, (unsigned long long)(launch->start_ns / NS_PER_SECOND));
	launch_mark_pending(launch);
}

static void launch_add_output(bool watched)
{
	const char *named = variable(OUTPUT_VARIABLE);
	char directory[PATH_MAX], path[PATH_MAX];

	if (!named && watched)
		return;
	if (named && named[0] == '/')
		attribute_path(path, "%s", named);
	else if (!getcwd(directory, sizeof(directory)))
		path[0] = '\0';
	else if (named)
		attribute_path(path, "%s/%s", directory, named);
	else
		attribute_path(path, "%s/" DEFAULT_OUTPUT_PREFIX "%s", directory,
			       spool_name_escape(described_job).text);
	if (!path[0]) {
		process_warn("the output directory has no usable path; \"vernierctl collect\" "
			     "gathers the counts afterwards");
		return;
	}
	/* A failure shows when the dump is due. One that the user named is theirs to make. */
	if (!named)
		mkdir(path, 0700);
	process_add_text(SEGMENT_TEXT_OUTPUT, path);
	output = strdup(path);
}

/* Copy the label at @text into @label, or leave that empty if it is too long. Returns the rest. */
static const char *label_take(const char *text, char label[LABEL_MAX_BYTES])
{
	size_t length = 0;

	for (; *text && *text != ','; text++, length++) {
		if (*text == '\\' && text[1])
			text++;
		if (length < LABEL_MAX_BYTES)
			label[length] = *text;
	}
	label[length < LABEL_MAX_BYTES ? length : 0] = '\0';
	return *text ? text + 1 : text;
}

static void launch_add_labels(void)
{
	const char *rest = variable(LABELS_VARIABLE);
	char label[LABEL_MAX_BYTES];

	for (unsigned int count = 0; rest && *rest; count++) {
		rest = label_take(rest, label);
		if (count < LABELS_MAX && label[0] != '=' && strchr(label, '='))
			process_add_text(SEGMENT_TEXT_LABEL, label);
		else
			process_warn_once(LABELS_VARIABLE
					  ": label %u is left out; at most %d of "
					  "the form KEY=VALUE, each under %d bytes, are kept",
					  count + 1, LABELS_MAX, LABEL_MAX_BYTES);
	}
}

void launch_add_texts(bool watched)
{
	launch_add_output(watched);
	launch_add_labels();
}

static bool dump_deliver(const struct segment_copy *copy)
{
	struct error error;
	const struct files_ops *files = files_load(&error);

	if (!files || files->deliver(copy, configured_cluster, &error)) {
		process_warn("%s; the counts stay on this host for \"vernierctl collect\"",
			     error.text);
		return false;
	}
	if (pending_marker)
		unlink(pending_marker);
	return true;
}

bool launch_deliver(const struct segment_copy *copy)
{
	struct signals_held held;
	bool delivered;

	if (!segment_output(copy))
		return false;
	signals_hold(&held);
	delivered = dump_deliver(copy);
	signals_release(&held);
	return delivered;
}
