// SPDX-License-Identifier: MIT
#include "daemon/sources.h"

#include <errno.h>
#include <malloc.h>

#include "daemon/jobs.h"
#include "daemon/log.h"

/* A source's name is also its key in [sources]. */
static const struct source_ops *const sources[FEED_COUNT] = {
	[FEED_MODULE] = &source_module_ops,
	[FEED_BPF] = &source_bpf_ops,
	[FEED_ATTACH] = &source_attach_ops,
	[FEED_PROCESSES] = &source_processes_ops,
};

const char *source_name(enum feed_id id)
{
	return sources[id]->name;
}

static enum config_switch source_switch(const struct config *config, enum feed_id id)
{
	const enum config_switch switches[FEED_COUNT] = {
		[FEED_MODULE] = config->module,
		[FEED_BPF] = config->bpf,
		[FEED_ATTACH] = config->attach ? CONFIG_AUTO : CONFIG_OFF,
		[FEED_PROCESSES] = config->processes,
	};

	return switches[id];
}

static int source_open(struct feed *feed, const struct config *config,
		       struct source_absence *absence)
{
	enum config_switch wanted = source_switch(config, feed->id);
	const char *name = source_name(feed->id);
	int status;

	if (wanted == CONFIG_OFF) {
		absence->state = "off";
		return error_set(&absence->reason, 0, "%s = off in [sources]", name);
	}
	if (feed->id == FEED_BPF && wanted == CONFIG_AUTO &&
	    feed->monitor->feeds[FEED_MODULE].source) {
		feed_close(feed);
		absence->state = "standby";
		return error_set(&absence->reason, 0, "the module sees all that it would");
	}
	if (feed->source)
		return 0;
	absence->state = "unavailable";
	status = feed_open(feed, sources[feed->id], config, &absence->reason);
	if (status && wanted == CONFIG_AUTO)
		log_info("going on without the source \"%s\": %s", name, absence->reason.text);
	return wanted == CONFIG_ON ? status : 0;
}

int sources_open(struct monitor *monitor, const struct config *config,
		 struct source_absence absences[FEED_COUNT], struct error *error)
{
	int first_failure = 0;

	for (enum feed_id id = 0; id < FEED_COUNT; id++) {
		int status = source_open(&monitor->feeds[id], config, &absences[id]);

		if (status && !first_failure)
			first_failure = error_set(error, status, "%s = on in [sources], but: %s",
						  source_name(id), absences[id].reason.text);
	}
	jobs_watch(monitor);
	/* Loading BPF programs reads megabytes of type information that nothing needs afterwards. */
	malloc_trim(0);
	return first_failure;
}

void sources_close(struct monitor *monitor)
{
	for (enum feed_id id = 0; id < FEED_COUNT; id++)
		feed_close(&monitor->feeds[id]);
}

static bool patterns_equal(const config_patterns *a, const config_patterns *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (strcmp(a->items[i], b->items[i]) != 0)
			return false;
	return a->count == b->count;
}

bool sources_settings_equal(const struct config *a, const struct config *b)
{
	for (enum feed_id id = 0; id < FEED_COUNT; id++)
		if (source_switch(a, id) != source_switch(b, id))
			return false;
	return a->counters == b->counters && a->soft_roce == b->soft_roce &&
	       a->kernel_users == b->kernel_users && a->ring_size_bytes == b->ring_size_bytes &&
	       a->timing == b->timing && patterns_equal(&a->devices, &b->devices) &&
	       patterns_equal(&a->exclude_devices, &b->exclude_devices);
}
