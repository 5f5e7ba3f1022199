// SPDX-License-Identifier: MIT
#include "daemon/attach_object.h"

#include <attach.skel.h>
#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/attribute.h"
#include "daemon/attach_code.h"

#define UPROBE_SOURCE "/sys/bus/event_source/devices/uprobe"
#define FIRST_PID_NAMESPACE_INODE 0xeffffffcU
#define LISTING_TRIES 8

#define memory_read attach_memory_read
#include <vernier/attach_read.h>

/* The number that follows @prefix in a file of one line, or -1. */
static long number_read(const char *path, const char *prefix)
{
	char text[32];
	uint64_t value;

	if (attribute_read(text, sizeof(text), "%s", path) ||
	    strncmp(text, prefix, strlen(prefix)) != 0 ||
	    !attribute_number(text + strlen(prefix), INT32_MAX, &value))
		return -1;
	return (long)value;
}

int attach_object_check(struct error *error)
{
	struct stat namespace;

	bpf_capture_log();
	if (geteuid())
		return bpf_failure(error, -EPERM, "place uprobes");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return bpf_failure(error, -ENOENT, "place uprobes");
	if (number_read(UPROBE_SOURCE "/type", "") < 0)
		return error_set(error, -EOPNOTSUPP,
				 "there is no " UPROBE_SOURCE
				 "; use a kernel built with CONFIG_UPROBE_EVENTS");
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE_INODE)
		return error_set(
			error, -EOPNOTSUPP,
			"probes see the host's pids; run vernierd in the host's pid namespace");
	return 0;
}

static void roles_set(struct attach_object *object, enum attach_role first, enum attach_role last,
		      const struct bpf_program *on_entry, const struct bpf_program *on_return)
{
	for (enum attach_role role = first; role <= last; role++) {
		object->on_entry[role] = bpf_program__fd(on_entry);
		object->on_return[role] = on_return ? bpf_program__fd(on_return) : 0;
	}
}

static void roles_assign(struct attach_object *object)
{
	typeof(object->skeleton->progs) *programs = &object->skeleton->progs;
	const struct {
		enum attach_role first, last;
		const struct bpf_program *on_entry, *on_return;
	} rows[] = {
		{ ROLE_DESTROY_QP, ROLE_DESTROY_QP, programs->destroy_qp_enter,
		  programs->destroy_qp_return },
		{ ROLE_CREATE_AH, ROLE_CREATE_AH, programs->call_enter,
		  programs->create_ah_return },
		{ ROLE_MODIFY_QP, ROLE_MODIFY_QP, programs->call_enter,
		  programs->modify_qp_return },
		{ ROLE_ALLOC_PD, ROLE_ALLOC_PD, programs->alloc_pd_enter, NULL },
		{ ROLE_POLL_CQ, ROLE_POLL_CQ, programs->call_enter, programs->poll_cq_return },
		{ ROLE_POST_SEND, ROLE_POST_SEND, programs->post_send_enter,
		  programs->post_send_return },
		{ ROLE_WR_ABORT, ROLE_WR_ABORT, programs->wr_abort_enter, NULL },
		{ ROLE_WR_COMPLETE, ROLE_WR_COMPLETE, programs->call_enter,
		  programs->wr_complete_return },
		{ ROLE_WR_SET_UD_ADDR, ROLE_WR_SET_SGE_LIST, programs->wr_set_enter, NULL },
		{ ROLE_WR_SEND, ROLE_WR_ATOMIC_WRITE, programs->wr_build_enter, NULL },
		{ ROLE_END_POLL, ROLE_END_POLL, programs->poll_step_enter, NULL },
		{ ROLE_READ_OPCODE, ROLE_READ_SLID, programs->call_enter,
		  programs->poll_read_return },
		{ ROLE_POLL_STEP, ROLE_POLL_STEP, programs->poll_step_enter,
		  programs->poll_step_return },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		roles_set(object, rows[i].first, rows[i].last, rows[i].on_entry, rows[i].on_return);
}

/* Each probe is an open file, and a node's ranks have dozens each. */
static void file_limit_raise(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int skeleton_load(struct attach_object *object, uint64_t ring_size_bytes)
{
	int status;

	object->skeleton = attach_bpf__open();
	if (!object->skeleton)
		return -errno;
	status = bpf_ring_resize(object->skeleton->maps.records, ring_size_bytes);
	if (!status)
		status = attach_bpf__load(object->skeleton);
	if (status)
		return status;
	object->lister = bpf_program__attach_iter(object->skeleton->progs.queue_pairs_list, NULL);
	return object->lister ? 0 : -errno;
}

int attach_object_load(struct attach_object *object, uint64_t ring_size_bytes, struct error *error)
{
	long type = number_read(UPROBE_SOURCE "/type", "");
	long return_bit = number_read(UPROBE_SOURCE "/format/retprobe", "config:");
	int status;

	if (type < 0 || return_bit < 0 || return_bit >= 64)
		return error_set(error, -EOPNOTSUPP, "cannot read " UPROBE_SOURCE);
	*object = (struct attach_object){
		.listing_lock = PTHREAD_MUTEX_INITIALIZER,
		.uprobe_type = type,
		.uprobe_return_flag = UINT64_C(1) << return_bit,
	};
	bpf_capture_log();
	status = skeleton_load(object, ring_size_bytes);
	bpf_release_memory();
	if (status) {
		attach_object_unload(object);
		return bpf_failure(error, status, "load the uprobes, which need Linux 6.0");
	}
	roles_assign(object);
	mpi_object_load(&object->mpi, object->skeleton->maps.records);
	file_limit_raise();
	return 0;
}

void attach_object_unload(struct attach_object *object)
{
	mpi_object_unload(&object->mpi);
	bpf_link__destroy(object->lister);
	attach_bpf__destroy(object->skeleton);
	object->lister = NULL;
	object->skeleton = NULL;
}

int attach_object_admit(struct attach_object *object, uint32_t pid, uint32_t serial)
{
	int fd = bpf_map__fd(object->skeleton->maps.processes);

	return serial ? bpf_map_update_elem(fd, &pid, &serial, BPF_ANY) :
			bpf_map_delete_elem(fd, &pid);
}

static int devices_fd(const struct attach_object *object)
{
	return bpf_map__fd(object->skeleton->maps.devices);
}

static uint32_t device_number(const struct attach_object *object, const char *name)
{
	struct device_name key = { "" };
	uint32_t number;

	memcpy(key.text, name, strnlen(name, sizeof(key.text) - 1));
	return bpf_map_lookup_elem(devices_fd(object), &key, &number) ? 0 : number;
}

void attach_object_add_devices(struct attach_object *object, const struct config *config,
			       device_names *devices)
{
	DIR *directory = opendir("/sys/class/infiniband");
	const struct dirent *entry;

	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		struct device_name name = { "" };
		uint32_t number = devices->count + 1;

		memcpy(name.text, entry->d_name, strnlen(entry->d_name, sizeof(name.text) - 1));
		if (name.text[0] == '.' || !config_wants_device(config, name.text) ||
		    device_number(object, name.text) || vector_push(devices, name))
			continue;
		if (bpf_map_update_elem(devices_fd(object), &name, &number, BPF_ANY))
			devices->count--;
	}
	closedir(directory);
}

int attach_object_get_devices(const struct attach_object *object, device_names *devices)
{
	struct device_name name;

	for (void *previous = NULL; !bpf_map_get_next_key(devices_fd(object), previous, &name);
	     previous = &name)
		if (vector_push(devices, name))
			return -ENOMEM;
	return 0;
}

static int listing_run(struct attach_object *object, struct attach_listing *listing, uint32_t pid)
{
	int fd = bpf_iter_create(bpf_link__fd(object->lister));
	int status;
	char nothing;

	if (fd < 0)
		return fd;
	memset(listing, 0, offsetof(struct attach_listing, qps));
	listing->pid = pid;
	/* The program prints nothing, and the kernel pauses such a walk now and then. */
	do
		status = read(fd, &nothing, sizeof(nothing)) < 0 ? -errno : 0;
	while (status == -EAGAIN || status == -EINTR);
	close(fd);
	return status;
}

static int listing_copy(const struct attach_listing *listing, attach_notices *notices)
{
	for (uint32_t i = 0; i < listing->count; i++) {
		struct attach_notice notice = {
			.record = { .kind = RECORD_QP_LISTED, .qp_number = listing->qps[i].number },
			.owner = listing->owner,
			.address = listing->qps[i].address,
			.mask = VERBS_MASK_PORT,
			.attributes.port = listing->qps[i].port,
		};

		if (vector_push(notices, notice))
			return -ENOMEM;
	}
	return 0;
}

static int listing_take(struct attach_object *object, uint32_t pid, struct vernier_event *owner,
			attach_notices *notices, struct error *error)
{
	struct attach_listing *listing = &object->skeleton->bss->listing;
	int tries = LISTING_TRIES;
	int status;

	do
		status = listing_run(object, listing, pid);
	while (!status && listing->disturbed && --tries);
	if (status)
		return error_system(error, status, "cannot list its queue pairs");
	if (listing->no_types)
		return error_set(error, -EOPNOTSUPP,
				 "cannot list its queue pairs: the ib_uverbs module has no BTF, or "
				 "was loaded after the probes; attach before the device is opened");
	if (listing->disturbed)
		return error_set(error, -EAGAIN, "its verbs objects keep changing; try again");
	if (listing->too_many)
		return error_set(error, -E2BIG, "it has over %d queue pairs", ATTACH_MAX_LISTED);
	*owner = listing->owner;
	return listing_copy(listing, notices) ? error_no_memory(error) : 0;
}

/* Returns false for a queue pair of another device, or one that is destroyed by now. */
static bool notice_complete(const struct attach_object *object, int memory,
			    struct attach_notice *notice)
{
	char name[VERNIER_DEVICE_NAME_SIZE];

	if (memory_read(memory, &notice->qp, sizeof(notice->qp), notice->address) ||
	    notice->qp.number != notice->record.qp_number ||
	    device_name_read(memory, notice->qp.context, name))
		return false;
	notice->record.device = device_number(object, name);
	notice->record.qp_type = notice->qp.type;
	qp_functions_read(memory, notice);
	return notice->record.device;
}

int attach_object_list(struct attach_object *object, uint32_t pid, int process_fd,
		       struct vernier_event *owner, attach_notices *notices, struct error *error)
{
	int memory, status;

	pthread_mutex_lock(&object->listing_lock);
	status = listing_take(object, pid, owner, notices, error);
	pthread_mutex_unlock(&object->listing_lock);
	if (status || !notices->count)
		return status;

	memory = openat(process_fd, "mem", O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return error_system(error, -errno, "cannot read its memory");
	for (size_t i = notices->count; i-- > 0;)
		if (!notice_complete(object, memory, &notices->items[i]))
			vector_remove(notices, i);
	close(memory);
	return 0;
}
