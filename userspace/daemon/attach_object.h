/* SPDX-License-Identifier: MIT */
/* The loaded programs and maps of bpf/attach.bpf.c, which all attached processes share. */
#ifndef DAEMON_ATTACH_OBJECT_H
#define DAEMON_ATTACH_OBJECT_H

#include <pthread.h>
#include <vernier/attach.h>

#include "daemon/attach_mpi_object.h"

struct device_name {
	char text[VERNIER_DEVICE_NAME_SIZE];
};

typedef VECTOR(struct device_name) device_names;
typedef VECTOR(struct attach_notice) attach_notices;

/* Nothing here changes while it is loaded, so any thread may read it. */
struct attach_object {
	struct attach_bpf *skeleton;
	struct mpi_object mpi;
	struct bpf_link *lister;
	pthread_mutex_t listing_lock; /* never held while waiting on a process */

	/* Program fds; 0 for a role that has no probe there. */
	int on_entry[ROLE_LIMIT];
	int on_return[ROLE_LIMIT];
	uint32_t uprobe_type;
	uint64_t uprobe_return_flag;
};

/* Whether loading could work, at the cost of two small reads. */
int attach_object_check(struct error *error);

int attach_object_load(struct attach_object *object, uint64_t ring_size_bytes, struct error *error);
void attach_object_unload(struct attach_object *object);

/* Have the probes of @serial report @pid, or with @serial 0 have none do so. */
int attach_object_admit(struct attach_object *object, uint32_t pid, uint32_t serial);

/* Add the wanted devices that are new to @devices and to the map. Device N is item N - 1. */
void attach_object_add_devices(struct attach_object *object, const struct config *config,
			       device_names *devices);

/* The rest may be called on any thread. */

/* The names in the map. Returns 0 or -ENOMEM. */
int attach_object_get_devices(const struct attach_object *object, device_names *devices);

/*
 * Fill the empty @notices with a RECORD_QP_LISTED for each queue pair that @pid has on a wanted
 * device, and set @owner. Reads the process's memory, and so can wait on it.
 */
int attach_object_list(struct attach_object *object, uint32_t pid, int process_fd,
		       struct vernier_event *owner, attach_notices *notices, struct error *error);

#endif
