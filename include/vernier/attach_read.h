/* SPDX-License-Identifier: (GPL-2.0 OR MIT) */
/*
 * Finding a process's functions, the same way from a probe and from the daemon.
 * The includer defines memory_read(memory, to, size, address), which returns 0,
 * or else fills @to with zeros.
 */
#ifndef VERNIER_ATTACH_READ_H
#define VERNIER_ATTACH_READ_H

#include <vernier/attach.h>

/* Read all of @to from where @member lies in the @type at @address. */
#define member_read(memory, to, address, type, member) \
	memory_read(memory, &(to), sizeof(to), (address) + offsetof(type, member))

static inline __attribute__((always_inline)) void
context_functions_read(int memory, __u64 context, struct attach_functions *functions)
{
	member_read(memory, functions->post_send, context, struct verbs_context_head, post_send);
	member_read(memory, functions->poll_cq, context, struct verbs_context_head, poll_cq);
}

static inline __attribute__((always_inline)) void qp_functions_read(int memory,
								    struct attach_notice *notice)
{
	struct attach_functions *functions = &notice->functions;
	const struct verbs_qp_head *qp = &notice->qp;

	context_functions_read(memory, qp->context, functions);
	member_read(memory, functions->qp, notice->address, struct verbs_qp_extended, functions);
	member_read(memory, functions->send_cq, qp->send_cq, struct verbs_cq_extended, functions);
	member_read(memory, functions->recv_cq, qp->recv_cq, struct verbs_cq_extended, functions);
}

/* @name need not end with a NUL. */
static inline __attribute__((always_inline)) long
device_name_read(int memory, __u64 context, char name[VERNIER_DEVICE_NAME_SIZE])
{
	__u64 device;
	long status = member_read(memory, device, context, struct verbs_context_head, device);

	if (status)
		return status;
	return memory_read(memory, name, VERNIER_DEVICE_NAME_SIZE,
			   device + VERBS_DEVICE_NAME_OFFSET);
}

#endif
