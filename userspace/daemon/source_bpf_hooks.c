// SPDX-License-Identifier: MIT
#include "daemon/source_bpf_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define KPROBE_EVENT_SOURCE "/sys/bus/event_source/devices/kprobe"

struct hook_state {
	struct module_instance modules[2]; /* of each site, when it was last tried */
	struct bpf_link *links[2];
	int program_fds[2]; /* where there is a link */
	const struct probe_site *site;
	uint64_t past_misses;
	int status;
	char *reason; /* for a status below 0, unless memory ran out */
};

struct verbs_hooks {
	const struct config *config;
	struct verbs_bpf *first; /* owns the maps */
	uint64_t preloaded; /* the hooks whose programs wait in it */
	struct hook_state states[HOOK_COUNT];
};

static bool hook_enabled(const struct verbs_hooks *hooks, size_t hook)
{
	if (hook_table[hook].group == GROUP_SOFT_ROCE)
		return hooks->config->soft_roce;
	return hook_table[hook].group == GROUP_LIFE || hooks->config->kernel_users;
}

static uint64_t hook_misses(const struct hook_state *state)
{
	uint64_t misses = state->past_misses;

	for (size_t side = 0; side < 2; side++)
		if (state->links[side])
			misses += bpf_program_fd_misses(state->program_fds[side]);
	/*
	 * The entry only: the probes count lost returns themselves. They also recover
	 * skipped receives, but only before Linux 6.5, where this is 0.
	 */
	if (state->links[0])
		misses += bpf_kprobe_misses(state->links[0]);
	return misses;
}

static void hook_detach(struct hook_state *state)
{
	state->past_misses = hook_misses(state);
	for (size_t side = 0; side < 2; side++) {
		if (!state->links[side])
			continue;
		bpf_link__destroy(state->links[side]);
		close(state->program_fds[side]);
		state->links[side] = NULL;
	}
	free(state->reason);
	state->reason = NULL;
	state->site = NULL;
	state->status = 0;
}

static void hook_fail(struct hook_state *state, int status, const struct error *error)
{
	hook_detach(state);
	state->status = status;
	state->reason = strdup(error->text);
}

/* Detach the hooks whose modules have changed. Returns those that are to be attached. */
static uint64_t hooks_rescan(struct verbs_hooks *hooks)
{
	struct module_instance found[2] = { 0 };
	const char *names[2] = { "", "" };
	uint64_t due = 0;

	for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
		struct hook_state *state = &hooks->states[hook];
		bool changed = false;

		for (size_t site = 0; site < 2 && hook_enabled(hooks, hook); site++) {
			const char *name = hook_table[hook].sites[site].module;

			if (!name || (site && state->site == &hook_table[hook].sites[0]))
				continue;
			if (strcmp(name, names[site]) != 0)
				found[site] = module_find(name, state->modules[site]);
			names[site] = name;
			changed |= found[site].inode != state->modules[site].inode;
			state->modules[site] = found[site];
		}
		if (!changed)
			continue;
		hook_detach(state);
		if (state->modules[0].inode)
			due |= UINT64_C(1) << hook;
	}
	return due;
}

static int probe_attach(struct hook_state *state, size_t side, const struct bpf_program *program,
			const char *symbol)
{
	int fd = fcntl(bpf_program__fd(program), F_DUPFD_CLOEXEC, 0);
	int status;

	if (fd < 0)
		return -errno;
	state->links[side] = bpf_program__attach_kprobe(program, side, symbol);
	if (!state->links[side]) {
		status = -errno;
		close(fd);
		return status;
	}
	state->program_fds[side] = fd;
	return 0;
}

static int site_attach(struct hook_state *state, size_t hook, size_t index,
		       const struct verbs_bpf *skeleton, struct error *error)
{
	const struct probe_site *site = &hook_table[hook].sites[index];
	const struct bpf_program *on_return = hook_program(skeleton, hook, 1);
	char symbol[96];
	int status;

	/* With its module's name, a symbol is unique and the kernel need not check that it is. */
	snprintf(symbol, sizeof(symbol), "%s:%s", site->module, site->function);
	if (state->modules[index].built_in)
		snprintf(symbol, sizeof(symbol), "%s", site->function);

	bpf_capture_log();
	/* The return first: a call that was seen to begin is then seen to end. */
	status = on_return ? probe_attach(state, 1, on_return, symbol) : 0;
	status = status ?: probe_attach(state, 0, hook_program(skeleton, hook, 0), symbol);
	if (status == -ENOENT)
		return error_set(error, status, "this kernel's %s has no function %s to probe",
				 site->module, site->function);
	if (status)
		return bpf_failure(error, status, "attach a kprobe");
	state->site = site;
	return 0;
}

static void hook_attach(struct verbs_hooks *hooks, size_t hook, const struct verbs_bpf *skeleton)
{
	struct hook_state *state = &hooks->states[hook];
	struct error error;
	int status = site_attach(state, hook, 0, skeleton, &error);

	/* If the other site's module is not loaded, the hook waits for it. */
	if (status == -ENOENT && hook_table[hook].sites[1].module)
		status = state->modules[1].inode ? site_attach(state, hook, 1, skeleton, &error) :
						   0;
	if (status)
		hook_fail(state, status, &error);
}

/* Say which drivers have all their hooks of a group: only their queue pairs can be counted. */
static uint64_t drivers_covered(const struct verbs_hooks *hooks, enum hook_group group)
{
	uint64_t attached = 0, lacking = 0;

	for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
		uint64_t driver = UINT64_C(1) << hook_table[hook].driver;

		if (hook_table[hook].group != group)
			continue;
		if (hooks->states[hook].site)
			attached |= driver;
		else
			lacking |= driver;
	}
	return attached & ~lacking;
}

static void drivers_publish(struct verbs_hooks *hooks)
{
	struct verbs_settings *settings = &hooks->first->bss->settings;

	settings->user_drivers = drivers_covered(hooks, GROUP_SOFT_ROCE);
	settings->kernel_drivers = drivers_covered(hooks, GROUP_KERNEL_USERS);
}

static void hooks_attach(struct verbs_hooks *hooks, uint64_t set, const struct verbs_bpf *skeleton)
{
	for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
		if (!hook_in(set, hook))
			continue;
		hook_attach(hooks, hook, skeleton);
		drivers_publish(hooks);
	}
}

/* The links keep the programs, so the rest of what was loaded can go. */
static int hooks_load_and_attach(struct verbs_hooks *hooks, uint64_t set, struct error *error)
{
	struct verbs_bpf *skeleton = NULL;
	int status = programs_load(hooks->config, hooks->first, set, &skeleton, error);

	if (status)
		return status;
	hooks_attach(hooks, set, skeleton);
	verbs_bpf__destroy(skeleton);
	return 0;
}

/* Together is quick. If the kernel refuses a program, one by one saves the others. */
static void hooks_add(struct verbs_hooks *hooks, uint64_t set)
{
	struct error error;

	if (!hooks_load_and_attach(hooks, set, &error))
		return;
	for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
		int status = 0;

		if (hook_in(set, hook))
			status = hooks_load_and_attach(hooks, UINT64_C(1) << hook, &error);
		if (status)
			hook_fail(&hooks->states[hook], status, &error);
	}
}

int verbs_hooks_open(const struct config *config, struct verbs_hooks **result, struct error *error)
{
	struct verbs_hooks *hooks;
	int status;

	if (access(KPROBE_EVENT_SOURCE, F_OK))
		return error_set(
			error, -EOPNOTSUPP,
			"this kernel has no kprobes; use one built with CONFIG_KPROBE_EVENTS");
	hooks = calloc(1, sizeof(*hooks));
	if (!hooks)
		return error_no_memory(error);
	hooks->config = config;
	hooks->preloaded = hooks_rescan(hooks);
	status = programs_load(config, NULL, hooks->preloaded, &hooks->first, error);
	if (status) {
		/* Make the maps alone, and leave the programs to verbs_hooks_update(). */
		memset(hooks->states, 0, sizeof(hooks->states));
		hooks->preloaded = 0;
		status = programs_load(config, NULL, 0, &hooks->first, error);
	}
	if (status)
		verbs_hooks_close(hooks);
	else
		*result = hooks;
	bpf_release_memory();
	return status;
}

void verbs_hooks_close(struct verbs_hooks *hooks)
{
	if (!hooks)
		return;
	for (size_t hook = HOOK_COUNT; hook--;)
		hook_detach(&hooks->states[hook]);
	verbs_bpf__destroy(hooks->first);
	free(hooks);
}

struct verbs_bpf *verbs_hooks_maps(const struct verbs_hooks *hooks)
{
	return hooks->first;
}

int verbs_hooks_update(struct verbs_hooks *hooks, struct error *error)
{
	const struct hook_state *creation = &hooks->states[CREATION_HOOK];
	uint64_t due;

	hooks_attach(hooks, hooks->preloaded, hooks->first);
	hooks->preloaded = 0;
	due = hooks_rescan(hooks);
	drivers_publish(hooks);
	if (due) {
		hooks_add(hooks, due);
		bpf_release_memory();
	}
	if (creation->status)
		return error_set(error, creation->status, "%s",
				 creation->reason ?: "out of memory");
	return 0;
}

void verbs_hooks_count_misses(const struct verbs_hooks *hooks, struct source_counts *counts)
{
	*counts = (struct source_counts){ 0 };
	for (size_t hook = 0; hook < HOOK_COUNT; hook++) {
		uint64_t misses = hook_misses(&hooks->states[hook]);

		if (hook_table[hook].group == GROUP_LIFE)
			counts->events_dropped += misses;
		else
			counts->messages_dropped += misses;
	}
	counts->events_made = counts->events_dropped;
	counts->messages_made = counts->messages_dropped;
}

static void hook_describe(const struct verbs_hooks *hooks, size_t hook, struct json_object *status)
{
	const struct hook_state *state = &hooks->states[hook];
	bool waits_for_second = state->modules[0].inode && !state->status &&
				hook_table[hook].sites[1].module;
	const struct probe_site *site = state->site ?: &hook_table[hook].sites[waits_for_second];
	const char *sees = hook_table[hook].sees;
	char reason[96];

	if (state->site) {
		bpf_describe_hook(status, site->function, "active", sees, NULL);
		return;
	}
	if (state->status) {
		bpf_describe_hook(status, site->function, "missing", sees, state->reason);
		return;
	}
	/* A row for each make of adapter that the node lacks would only be noise. */
	if (hook_table[hook].group == GROUP_KERNEL_USERS &&
	    hook_table[hook].driver != RDMA_DRIVER_RXE)
		return;
	if (hook_enabled(hooks, hook))
		snprintf(reason, sizeof(reason), "%s is not loaded", site->module);
	else
		snprintf(reason, sizeof(reason), "%s = off in the configuration",
			 hook_table[hook].group == GROUP_SOFT_ROCE ? "soft_roce" : "kernel_users");
	bpf_describe_hook(status, site->function, "off", sees, reason);
}

void verbs_hooks_describe(const struct verbs_hooks *hooks, struct json_object *status)
{
	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		hook_describe(hooks, hook, status);
}
