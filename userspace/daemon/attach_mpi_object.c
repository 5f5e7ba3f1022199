// SPDX-License-Identifier: MIT
#include "daemon/attach_mpi_object.h"

#include <attach_mpi.skel.h>
#include <bpf/bpf.h>
#include <errno.h>

#ifdef __x86_64__
#define PROBES_FIT_MACHINE true
#else
#define PROBES_FIT_MACHINE false
#endif

static int skeleton_load(struct mpi_object *object, const struct bpf_map *ring)
{
	size_t count;
	const struct mpi_function *functions = mpi_functions(&count);

	object->skeleton = attach_mpi_bpf__open();
	if (!object->skeleton)
		return -errno;
	for (size_t i = 0; i < count; i++)
		object->skeleton->bss->calls[i] = functions[i].call;
	return bpf_map__reuse_fd(object->skeleton->maps.records, bpf_map__fd(ring)) ?:
		       attach_mpi_bpf__load(object->skeleton);
}

void mpi_object_load(struct mpi_object *object, const struct bpf_map *ring)
{
	int status;

	if (!PROBES_FIT_MACHINE) {
		error_set(&object->failure, -EOPNOTSUPP, "MPI calls are probed only on x86-64");
		return;
	}
	bpf_capture_log();
	status = skeleton_load(object, ring);
	bpf_release_memory();
	if (status) {
		mpi_object_unload(object);
		bpf_failure(&object->failure, status, "load the MPI probes, which need Linux 6.1");
		return;
	}
	object->on_entry = bpf_program__fd(object->skeleton->progs.mpi_enter);
	object->on_return = bpf_program__fd(object->skeleton->progs.mpi_request_return);
	object->lister = bpf_program__fd(object->skeleton->progs.threads_list);
}

void mpi_object_unload(struct mpi_object *object)
{
	attach_mpi_bpf__destroy(object->skeleton);
	object->skeleton = NULL;
}

#define map_fd(object, name) ((object)->skeleton ? bpf_map__fd((object)->skeleton->maps.name) : -1)

int mpi_object_admit(const struct mpi_object *object, uint32_t serial)
{
	uint64_t lost = 0;

	return object->skeleton ?
		       bpf_map_update_elem(map_fd(object, losses), &serial, &lost, BPF_ANY) :
		       0;
}

void mpi_object_dismiss(const struct mpi_object *object, uint32_t serial)
{
	bpf_map_delete_elem(map_fd(object, losses), &serial);
}

void mpi_object_losses(const struct mpi_object *object, uint32_t serial, uint64_t *lost)
{
	bpf_map_lookup_elem(map_fd(object, losses), &serial, lost);
}

int mpi_object_set_entries(const struct mpi_object *object, uint32_t serial,
			   const struct mpi_entries *entries)
{
	return bpf_map_update_elem(map_fd(object, entries), &serial, entries, BPF_ANY);
}

int mpi_object_set_layout(const struct mpi_object *object, const struct mpi_layout *layout)
{
	return bpf_map_update_elem(map_fd(object, layouts), &layout->serial, layout, BPF_ANY);
}

void mpi_object_forget(const struct mpi_object *object, uint32_t serial)
{
	bpf_map_delete_elem(map_fd(object, entries), &serial);
	bpf_map_delete_elem(map_fd(object, layouts), &serial);
}

uint64_t mpi_object_count(const struct mpi_object *object, struct source_counts *counts)
{
	uint64_t unreadable;

	if (!object->skeleton)
		return 0;
	/* First, since a probe counts it last. */
	unreadable = object->skeleton->bss->calls_unreadable;
	bpf_counters_add(object->skeleton->maps.ring_counters, counts);
	return unreadable;
}
