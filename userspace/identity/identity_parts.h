/* SPDX-License-Identifier: MIT */
/* The steps of identity_resolve(), a file each. */
#ifndef IDENTITY_IDENTITY_PARTS_H
#define IDENTITY_IDENTITY_PARTS_H

#include "core/vector.h"
#include "core/attribute.h"
#include "identity/identity.h"
#include "identity/identity_task.h"

#define IDENTITY_SET(field, text) attribute_copy(field, sizeof(field), text, SIZE_MAX)

/* A process's place in one cgroup hierarchy. */
struct membership {
	char *directory; /* the mount point, the cgroup's path and a slash */
	size_t mount_length;
	bool unified;
};

/* What is known of the process in question. Of one that is gone, at most a cgroup. */
struct subject {
	const char *root;
	task_strings_reader *read_strings;
	struct task_lineage lineage;
	struct task_strings environment;
	VECTOR(struct membership) memberships;
};

/* identity_cgroup.c: add to the memberships those of a process, or the one with an id. */
void memberships_read(struct subject *subject, uint32_t pid);
void memberships_find(struct subject *subject, uint64_t cgroup_id);
void memberships_free(struct subject *subject);

/* Whether only root can have named the cgroup that ends @length bytes into the directory. */
bool membership_named_by_root(const struct membership *membership, size_t length);

/* identity_scheduler.c: set the job, its anchor and the step; false if no scheduler runs it. */
bool identity_from_scheduler(const struct subject *subject, struct identity *identity);

/* identity_tree.c: set the job and its anchor. A process that is gone is its own root. */
void identity_from_tree(const struct subject *subject, struct identity *identity);

/* identity_rank.c: set the rank and the world, once the job is known. */
void identity_add_rank(const struct subject *subject, struct identity *identity);

/* A digest that all hosts of the process's launch agree on, if it has several; or 0. */
uint64_t identity_launch_digest(const struct subject *subject);

/* Mix @text into @hash. Ids are made of it, so it is the same in every run and release. */
static inline uint64_t identity_hash(uint64_t hash, const char *text)
{
	for (; *text; text++) {
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

#endif
