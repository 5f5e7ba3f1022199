// SPDX-License-Identifier: MIT
#include "daemon/source_bpf_load.h"

#include <errno.h>

#define PREALLOCATED_QUEUE_PAIRS 16384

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

struct bpf_program *hook_program(const struct verbs_bpf *skeleton, size_t hook, size_t side)
{
	const char *name = hook_table[hook].programs[side];

	return name ? bpf_object__find_program_by_name(skeleton->obj, name) : NULL;
}

int programs_load(const struct config *config, const struct verbs_bpf *owner, uint64_t set,
		  struct verbs_bpf **result, struct error *error)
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
			if (hook_table[hook].programs[side])
				bpf_program__set_autoload(hook_program(skeleton, hook, side), true);

	status = owner ? maps_share(skeleton, owner) : maps_size(skeleton, config);
	status = status ?: verbs_bpf__load(skeleton);
	if (status) {
		verbs_bpf__destroy(skeleton);
		return bpf_failure(error, status, "load the verbs probes");
	}
	*result = skeleton;
	return 0;
}
