/* SPDX-License-Identifier: GPL-2.0 */
/* The members of the kernel's structures that attach.bpf.c reads. CO-RE finds where they are. */
#ifndef BPF_ATTACH_KERNEL_H
#define BPF_ATTACH_KERNEL_H

#include "task.h"

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_CHARACTER 0020000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct kobject {
	const char *name;
	struct kobject *parent;
};

struct cdev {
	struct kobject kobj;
};

struct inode {
	unsigned short i_mode;
	struct cdev *i_cdev;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
};

struct ib_uverbs_file {
	struct list_head uobjects;
};

struct uverbs_api_object {
	__u32 id;
};

struct ib_uobject {
	__u64 user_handle;
	void *object;
	struct list_head list;
	const struct uverbs_api_object *uapi_object;
};

struct ib_qp {
	__u32 qp_num;
	__u32 port;
};

#pragma clang attribute pop

#endif
