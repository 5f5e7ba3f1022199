// SPDX-License-Identifier: MIT
/*
 * Extended completion queues. A program reads only the fields that it asked for, so the library
 * asks for those that it needs as well, and reads them itself.
 */
#include <stdlib.h>

#include "preload/verbs.h"

#define FIELDS_NEEDED (VERBS_WITH_BYTE_LEN | VERBS_WITH_QP_NUM)
#define FIELDS_OF_DATAGRAMS (VERBS_WITH_SRC_QP | VERBS_WITH_SLID)

EXPORT struct verbs_cq_extended *mlx5dv_create_cq(struct verbs_context_head *context,
						  struct verbs_cq_init *wanted,
						  void *vendor_wanted);
EXPORT int ibv_destroy_cq(struct verbs_cq_extended *object);

struct verbs_cq {
	int (*start_poll)(struct verbs_cq_extended *object, void *attributes);
	int (*next_poll)(struct verbs_cq_extended *object);
	uint64_t fields;
};

static uint32_t cq_read(struct verbs_cq_extended *object, enum verbs_cq_slot slot)
{
	uint32_t (*read)(struct verbs_cq_extended *) = verbs_pointer(object->functions[slot]);

	return read ? read(object) : 0;
}

static __attribute__((noinline)) void cq_count(const struct verbs_cq *cq,
					       struct verbs_cq_extended *object)
{
	struct verbs_wc completion = { .wr_id = object->wr_id, .status = object->status };
	bool receive = false;

	if (completion.status == VERBS_WC_FLUSH)
		return;
	if (completion.status == VERBS_WC_SUCCESS) {
		completion.opcode = cq_read(object, VERBS_CQ_READ_OPCODE);
		receive = verbs_opcode_is_receive(completion.opcode);
	} else {
		completion.vendor_err = cq_read(object, VERBS_CQ_READ_VENDOR_ERR);
	}
	if (receive && !(cq->fields & VERBS_WITH_BYTE_LEN)) {
		process_drop(1);
		return;
	}
	completion.qp_number =
		cq->fields & VERBS_WITH_QP_NUM ? cq_read(object, VERBS_CQ_READ_QP_NUM) : UINT32_MAX;
	if (receive) {
		completion.byte_len = cq_read(object, VERBS_CQ_READ_BYTE_LEN);
		if (cq->fields & VERBS_WITH_SRC_QP)
			completion.source_qp_number = cq_read(object, VERBS_CQ_READ_SRC_QP);
		if (cq->fields & VERBS_WITH_SLID)
			completion.source_lid = cq_read(object, VERBS_CQ_READ_SLID);
	}
	verbs_completion_count(object->context, &completion);
}

static int start_poll(struct verbs_cq_extended *object, void *attributes)
{
	const struct verbs_cq *cq = verbs_table_get((uintptr_t)object);
	int status = cq->start_poll(object, attributes);

	if (!status)
		cq_count(cq, object);
	return status;
}

static int next_poll(struct verbs_cq_extended *object)
{
	const struct verbs_cq *cq = verbs_table_get((uintptr_t)object);
	int status = cq->next_poll(object);

	if (!status)
		cq_count(cq, object);
	return status;
}

static void cq_hook(struct verbs_cq_extended *object, uint64_t fields)
{
	struct verbs_cq *cq;

	if (object->functions[VERBS_CQ_START_POLL] == (uintptr_t)start_poll)
		return;
	lock_take(&verbs_lock);
	cq = malloc(sizeof(*cq));
	if (cq && verbs_table_set((uintptr_t)object, cq)) {
		*cq = (struct verbs_cq){ verbs_pointer(object->functions[VERBS_CQ_START_POLL]),
					 verbs_pointer(object->functions[VERBS_CQ_NEXT_POLL]),
					 fields };
		object->functions[VERBS_CQ_START_POLL] = (uintptr_t)start_poll;
		object->functions[VERBS_CQ_NEXT_POLL] = (uintptr_t)next_poll;
	} else {
		free(cq);
	}
	lock_release(&verbs_lock);
}

/* Returns false if @wanted is of a newer kind, whose size is not known. */
static bool init_copy(struct verbs_cq_init *copy, const struct verbs_cq_init *wanted)
{
	if (wanted->comp_mask & ~(VERBS_CQ_INIT_FLAGS | VERBS_CQ_INIT_DOMAIN))
		return false;
	*copy = (struct verbs_cq_init){ 0 };
	memcpy(copy, wanted,
	       wanted->comp_mask & VERBS_CQ_INIT_DOMAIN ?
		       sizeof(*copy) :
		       offsetof(struct verbs_cq_init, parent_domain));
	return true;
}

/* A provider that lacks a field refuses the queue; the last try is the program's own. */
static struct verbs_cq_extended *cq_create(typeof(mlx5dv_create_cq) *create,
					   struct verbs_context_head *context,
					   struct verbs_cq_init *wanted, void *vendor_wanted)
{
	static const uint64_t additions[] = { FIELDS_NEEDED | FIELDS_OF_DATAGRAMS, FIELDS_NEEDED };
	struct verbs_cq_extended *object;
	int saved_errno = errno;
	struct verbs_cq_init copy;

	for (size_t i = 0; i < ARRAY_SIZE(additions) && init_copy(&copy, wanted); i++) {
		copy.wc_flags |= additions[i];
		if (copy.wc_flags == wanted->wc_flags)
			break;
		object = create(context, &copy, vendor_wanted);
		if (object) {
			cq_hook(object, copy.wc_flags);
			return object;
		}
		errno = saved_errno;
	}
	object = create(context, wanted, vendor_wanted);
	if (object)
		cq_hook(object, wanted->wc_flags);
	return object;
}

static struct verbs_cq_extended *cq_create_plainly(struct verbs_context_head *context,
						   struct verbs_cq_init *wanted, void *unused)
{
	return verbs_context_find((uintptr_t)context)->create_cq_ex(context, wanted);
}

struct verbs_cq_extended *verbs_create_cq_ex(struct verbs_context_head *context,
					     struct verbs_cq_init *wanted)
{
	return cq_create(cq_create_plainly, context, wanted, NULL);
}

struct verbs_cq_extended *mlx5dv_create_cq(struct verbs_context_head *context,
					   struct verbs_cq_init *wanted, void *vendor_wanted)
{
	typeof(mlx5dv_create_cq) *next = VERBS_NEXT(mlx5dv_create_cq);

	if (!next)
		return verbs_absent();
	if (!verbs_context_get(context))
		return next(context, wanted, vendor_wanted);
	return cq_create(next, context, wanted, vendor_wanted);
}

/* Withdrawn first: once it is freed, another thread may make one at the same address. */
int ibv_destroy_cq(struct verbs_cq_extended *object)
{
	typeof(ibv_destroy_cq) *next = VERBS_NEXT(ibv_destroy_cq);
	struct verbs_cq *cq = object ? verbs_table_get((uintptr_t)object) : NULL;
	int status;

	if (!next || !cq)
		return next ? next(object) : ENOSYS;
	lock_take(&verbs_lock);
	verbs_table_remove((uintptr_t)object);
	lock_release(&verbs_lock);
	status = next(object);
	lock_take(&verbs_lock);
	if (status)
		verbs_table_set((uintptr_t)object, cq);
	else
		free(cq);
	lock_release(&verbs_lock);
	return status;
}
