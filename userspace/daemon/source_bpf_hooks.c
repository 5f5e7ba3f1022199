// SPDX-License-Identifier: MIT
#include "daemon/source_bpf_hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define KPROBE_EVENT_SOURCE "/sys/bus/event_source/devices/kprobe"
#define PREALLOCATED_QUEUE_PAIRS 16384

enum hook_group { GROUP_LIFE, GROUP_SOFT_ROCE, GROUP_KERNEL_USERS };

struct probe_site {
	const char *module;
	const char *function;
};

/* Kprobes, all of them: a program on fentry would keep its module from unloading. */
struct hook {
	const char *programs[2]; /* on entry, and on return or NULL */
	struct probe_site sites[2]; /* the second is for kernels that lack the first */
	const char *sees;
	enum hook_group group;
	enum rdma_driver_id driver;
};

/* clang-format off */
#define LIFE(entry, on_return, sees, ...) \
	{ { entry, on_return }, { __VA_ARGS__ }, sees, GROUP_LIFE, RDMA_DRIVER_UNKNOWN }
#define SOFT_ROCE(entry, function, sees) \
	{ { entry }, { { "rdma_rxe", function } }, sees, GROUP_SOFT_ROCE, RDMA_DRIVER_RXE }
#define KERNEL_USERS(driver, module, prefix) \
	{ { "kernel_post" }, { { module, prefix "_post_send" } }, \
	  "requests of kernel users", GROUP_KERNEL_USERS, driver }, \
	{ { "kernel_poll", "kernel_polled" }, { { module, prefix "_poll_cq" } }, \
	  "receives and errors of kernel users", GROUP_KERNEL_USERS, driver }

/* Attached in this order, so that no queue pair is tracked before its end can be seen. */
static const struct hook table[] = {
	LIFE("qp_destroy", NULL, "destroyed queue pairs",
	     { "ib_core", "rdma_restrack_commit_del" }, { "ib_core", "rdma_restrack_del" }),
	LIFE("device_add", NULL, "new devices", { "ib_core", "enable_device_and_get" }),
	LIFE("device_remove", NULL, "removed devices", { "ib_core", "disable_device" }),
	LIFE("port_event", NULL, "port and device events",
	     { "ib_core", "ib_dispatch_event_clients" }, { "ib_core", "ib_dispatch_event" }),
	LIFE("qp_event", NULL, "fatal events of queue pairs",
	     { "ib_core", "__ib_qp_event_handler" }, { "ib_uverbs", "ib_uverbs_qp_event_handler" }),
	SOFT_ROCE("rxe_doorbell", "rxe_post_send", "requests on soft-RoCE"),
	SOFT_ROCE("rxe_complete", "rxe_cq_post", "receives and errors on soft-RoCE"),
	SOFT_ROCE("rxe_modify", "rxe_modify_qp", "what a soft-RoCE queue pair holds when closed"),
	SOFT_ROCE("rxe_destroy", "rxe_destroy_qp", "what it holds when destroyed"),
	KERNEL_USERS(RDMA_DRIVER_RXE, "rdma_rxe", "rxe"),
	KERNEL_USERS(RDMA_DRIVER_MLX5, "mlx5_ib", "mlx5_ib"),
	KERNEL_USERS(RDMA_DRIVER_MLX4, "mlx4_ib", "mlx4_ib"),
	KERNEL_USERS(RDMA_DRIVER_BNXT_RE, "bnxt_re", "bnxt_re"),
	KERNEL_USERS(RDMA_DRIVER_IRDMA, "irdma", "irdma"),
	KERNEL_USERS(RDMA_DRIVER_HFI1, "rdmavt", "rvt"),
	LIFE("qp_modify", "qp_modified", "states and far ends", { "ib_core", "_ib_modify_qp" }),
	LIFE("qp_query", "qp_queried", "older and failed queue pairs", { "ib_core", "ib_query_qp" }),
	LIFE("qp_create", NULL, "new queue pairs and owners", { "ib_core", "rdma_restrack_add" }),
};
/* clang-format on */

#define HOOK_COUNT ARRAY_SIZE(table)
#define CREATION_HOOK (HOOK_COUNT - 1)

/* One loading of a module: the same name may come back as other code. */
struct module_instance {
	ino_t inode; /* of its folder in sysfs; 0 if it is not there, or not ready */
	bool built_in;
};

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

static bool hook_in(uint64_t set, size_t hook)
{
	return set >> hook & 1;
}

static bool hook_enabled(const struct verbs_hooks *hooks, size_t hook)
{
	if (table[hook].group == GROUP_SOFT_ROCE)
		return hooks->config->soft_roce;
	return table[hook].group == GROUP_LIFE || hooks->config->kernel_users;
}

/* @known is what was found before, which saves reading the state of a module that stays. */
static struct module_instance module_find(const char *name, struct module_instance known)
{
	char path[64], state[5] = "";
	struct stat folder;
	int fd;

	snprintf(path, sizeof(path), "/sys/module/%s", name);
	if (stat(path, &folder))
		return (struct module_instance){ 0 };
	if (folder.st_ino == known.inode)
		return known;
	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return (struct module_instance){ .inode = folder.st_ino, .built_in = true };
	if (read(fd, state, sizeof(state) - 1) < 0 || strcmp(state, "live") != 0)
		folder.st_ino = 0;
	close(fd);
	return (struct module_instance){ .inode = folder.st_ino };
}

static uint64_t hook_misses(const struct hook_state *state)
{
	uint64_t misses = state->past_misses;

	for (size_t side = 0; side < 2; side++)
		if (state->links[side])
			misses += bpf_program_fd_misses(state->program_fds[side]);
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
			const char *name = table[hook].sites[site].module;

			if (!name || (site && state->site == &table[hook].sites[0]))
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

/* Before Linux 6.1, which also brought the user ring, a kprobe must not allocate. */
static int maps_size(struct verbs_bpf *skeleton, const struct config *config)
{
	struct bpf_map *queue_pairs = skeleton->maps.queue_pairs;

	if (libbpf_probe_bpf_map_type(BPF_MAP_TYPE_USER_RINGBUF, NULL) <= 0) {
		bpf_map__set_map_flags(queue_pairs, 0);
		bpf_map__set_max_entries(queue_pairs, PREALLOCATED_QUEUE_PAIRS);
	}
	return bpf_ring_resize(skeleton->maps.messages, config->ring_size_bytes);
}

static int maps_share(struct verbs_bpf *skeleton, const struct verbs_bpf *owner)
{
	const struct bpf_map *original = NULL;
	struct bpf_map *map;
	int status = 0;

	bpf_object__for_each_map(map, skeleton->obj)
	{
		original = bpf_object__next_map(owner->obj, original);
		status = status ?: bpf_map__reuse_fd(map, bpf_map__fd(original));
	}
	return status;
}

static struct bpf_program *hook_program(const struct verbs_bpf *skeleton, size_t hook, size_t side)
{
	const char *name = table[hook].programs[side];

	return name ? bpf_object__find_program_by_name(skeleton->obj, name) : NULL;
}

/* Load the programs of the hooks in @set, fitted to the types of the modules loaded now. */
static int programs_load(const struct verbs_hooks *hooks, uint64_t set, struct verbs_bpf **result,
			 struct error *error)
{
	struct verbs_bpf *skeleton;
	struct bpf_program *program;
	int status;

	bpf_capture_log();
	skeleton = verbs_bpf__open();
	if (!skeleton)
		return bpf_failure(error, -errno, "open the verbs probes");
	bpf_object__for_each_program(program, skeleton->obj)
		bpf_program__set_autoload(program, false);
	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		for (size_t side = 0; side < 2 && hook_in(set, hook); side++)
			if (table[hook].programs[side])
				bpf_program__set_autoload(hook_program(skeleton, hook, side), true);

	status = hooks->first ? maps_share(skeleton, hooks->first) :
				maps_size(skeleton, hooks->config);
	status = status ?: verbs_bpf__load(skeleton);
	if (status) {
		verbs_bpf__destroy(skeleton);
		return bpf_failure(error, status, "load the verbs probes");
	}
	*result = skeleton;
	return 0;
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
	const struct probe_site *site = &table[hook].sites[index];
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

	if (status == -ENOENT && state->modules[1].inode)
		status = site_attach(state, hook, 1, skeleton, &error);
	if (status)
		hook_fail(state, status, &error);
}

/* Say which drivers have all their hooks of a group: only their queue pairs can be counted. */
static uint64_t drivers_covered(const struct verbs_hooks *hooks, enum hook_group group)
{
	uint64_t attached = 0, lacking = 0;

	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		if (table[hook].group == group)
			*(hooks->states[hook].site ? &attached : &lacking) |= UINT64_C(1)
									      << table[hook].driver;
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
	int status = programs_load(hooks, set, &skeleton, error);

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
	status = programs_load(hooks, hooks->preloaded, &hooks->first, error);
	if (status) {
		/* Make the maps alone, and leave the programs to verbs_hooks_update(). */
		memset(hooks->states, 0, sizeof(hooks->states));
		hooks->preloaded = 0;
		status = programs_load(hooks, 0, &hooks->first, error);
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
	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		*(table[hook].group == GROUP_LIFE ?
			  &counts->events_dropped :
			  &counts->messages_dropped) += hook_misses(&hooks->states[hook]);
	counts->events_made = counts->events_dropped;
	counts->messages_made = counts->messages_dropped;
}

static void hook_describe(const struct verbs_hooks *hooks, size_t hook, struct json_object *status)
{
	const struct hook_state *state = &hooks->states[hook];
	const struct probe_site *site = state->site ?: &table[hook].sites[0];
	const char *sees = table[hook].sees;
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
	if (table[hook].group == GROUP_KERNEL_USERS && table[hook].driver != RDMA_DRIVER_RXE)
		return;
	if (hook_enabled(hooks, hook))
		snprintf(reason, sizeof(reason), "%s is not loaded", site->module);
	else
		snprintf(reason, sizeof(reason), "%s = off in the configuration",
			 table[hook].group == GROUP_SOFT_ROCE ? "soft_roce" : "kernel_users");
	bpf_describe_hook(status, site->function, "off", sees, reason);
}

void verbs_hooks_describe(const struct verbs_hooks *hooks, struct json_object *status)
{
	for (size_t hook = 0; hook < HOOK_COUNT; hook++)
		hook_describe(hooks, hook, status);
}
