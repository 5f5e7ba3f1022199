// SPDX-License-Identifier: GPL-2.0
/*
 * The uprobes behind "vernierctl attach". Those here are on libibverbs' exported
 * functions: they follow queue pairs, and tell the daemon where the provider's
 * functions are, on which it then places those of attach_post.h and attach_poll.h.
 */
#include "attach_poll.h"
#include "attach_post.h"

#include <rdma/ib_user_ioctl_cmds.h>

#include "attach_kernel.h"

#define MAX_OBJECTS (1 << 22)

char LICENSE[] SEC("license") = "GPL";

static __always_inline void notice_emit(struct attach_notice *notice, __u8 kind)
{
	notice->record.kind = kind;
	task_describe(bpf_get_current_task_btf(), &notice->owner);
	event_emit(notice, sizeof(*notice));
}

/* For every function of which only the return tells anything. */
SEC("uprobe.s")
int call_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);

	if (thread)
		call_save(thread, context);
	return 0;
}

/* The first call that every program makes on a context, well before its first post. */
SEC("uprobe.s")
int alloc_pd_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	__u64 verbs_context = PT_REGS_PARM1(context);
	struct attach_notice *notice;

	if (!thread || device_find(thread, verbs_context) <= 0)
		return 0;
	notice = &thread->notice;
	notice->record = (struct attach_record){ .serial = thread->serial };
	notice->functions = (struct attach_functions){};
	context_functions_read(0, verbs_context, &notice->functions);
	notice_emit(notice, RECORD_CONTEXT);
	return 0;
}

/* ibv_create_qp_ex() is inline, but no queue pair carries a message before it is modified. */
SEC("uretprobe.s")
int modify_qp_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	struct attach_notice *notice;

	if (!thread || (int)PT_REGS_RC(context))
		return 0;
	notice = &thread->notice;
	notice->address = call.arguments[0];
	notice->mask = call.arguments[2];
	if (record_begin(thread, &notice->record, notice->address, &notice->qp) <= 0 ||
	    memory_read(0, &notice->attributes, sizeof(notice->attributes), call.arguments[1]))
		return 0;
	if (notice->qp.state == VERBS_STATE_INIT) {
		struct object_key key = { thread->serial, notice->record.device,
					  notice->qp.number };

		bpf_map_delete_elem(&delivered, &key);
	}
	qp_functions_read(0, notice);
	notice_emit(notice, RECORD_QP_MODIFIED);
	return 0;
}

/* By the return the queue pair is freed. */
SEC("uprobe.s")
int destroy_qp_enter(struct pt_regs *context)
{
	struct thread *thread = thread_get(context);
	struct verbs_qp_head qp;

	if (thread && record_begin(thread, &thread->destroyed, PT_REGS_PARM1(context), &qp) > 0)
		call_save(thread, context);
	return 0;
}

SEC("uretprobe.s")
int destroy_qp_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);

	if (!thread || (int)PT_REGS_RC(context))
		return 0;
	thread->notice.record = thread->destroyed;
	thread->notice.address = call.arguments[0];
	notice_emit(&thread->notice, RECORD_QP_DESTROYED);
	return 0;
}

/* A handle that is freed needs no probe: the next one at its address replaces it. */
SEC("uretprobe.s")
int create_ah_return(struct pt_regs *context)
{
	struct call call;
	struct thread *thread = call_finish(context, &call);
	struct object_key key = { .object = PT_REGS_RC(context) };
	struct attach_peer peer = {};
	struct verbs_ah_attr path;

	if (!thread || !key.object)
		return 0;
	key.serial = thread->serial;
	memory_read(0, &path, sizeof(path), call.arguments[1]);
	if (path.is_global)
		__builtin_memcpy(peer.gid, path.gid, sizeof(peer.gid));
	peer.lid = path.lid;
	bpf_map_update_elem(&addresses, &key, &peer, BPF_ANY);
	return 0;
}

struct attach_listing listing;

struct object_walk {
	struct list_head *head;
	struct list_head *node;
};

/* The list's lock cannot be taken from here. An object taken off it points at itself. */
static long object_visit(__u32 index, struct object_walk *walk)
{
	struct list_head *previous = walk->node;
	struct list_head *node = BPF_CORE_READ(previous, next);
	struct ib_uobject *object;
	struct ib_qp *qp;
	__u64 count;

	if (node == walk->head)
		return 1;
	if (!node || node == previous) {
		listing.disturbed = true;
		return 1;
	}
	walk->node = node;
	object = (void *)node - bpf_core_field_offset(struct ib_uobject, list);
	if (BPF_CORE_READ(object, uapi_object, id) != UVERBS_OBJECT_QP)
		return 0;
	qp = BPF_CORE_READ(object, object);
	count = listing.count;
	/* Or the compiler may check one register and index with another. */
	asm volatile("" : "+r"(count));
	if (count >= ATTACH_MAX_LISTED) {
		listing.too_many = true;
		return 1;
	}
	listing.qps[count].address = BPF_CORE_READ(object, user_handle);
	listing.qps[count].number = BPF_CORE_READ(qp, qp_num);
	listing.qps[count].port = BPF_CORE_READ(qp, port);
	listing.count = count + 1;
	return 0;
}

static __always_inline bool file_is_uverbs(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	char name[sizeof("uverbs")] = {};

	if ((BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) != FILE_TYPE_CHARACTER)
		return false;
	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ(inode, i_cdev, kobj.parent, name));
	return !bpf_strncmp(name, sizeof(name), "uverbs");
}

/* Finds the queue pairs that are older than the probes, with no search of the process's memory. */
SEC("iter/task_file")
int queue_pairs_list(struct bpf_iter__task_file *context)
{
	struct task_struct *task = context->task;
	struct file *file = context->file;
	struct object_walk walk;

	if (!task || !file || (__u32)task->tgid != listing.pid)
		return 0;
	if (!listing.owner.pid)
		task_describe(task, &listing.owner);
	if (!file_is_uverbs(file))
		return 0;
	if (!bpf_core_type_exists(struct ib_uverbs_file)) {
		listing.no_types = true;
		return 0;
	}
	walk.head = BPF_CORE_READ(file, private_data) +
		    bpf_core_field_offset(struct ib_uverbs_file, uobjects);
	walk.node = walk.head;
	bpf_loop(MAX_OBJECTS, object_visit, &walk, 0);
	return 0;
}
