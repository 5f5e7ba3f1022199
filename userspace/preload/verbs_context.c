// SPDX-License-Identifier: MIT
/* Open devices. A process that only opens one, as mpirun does, gets no segment. */
#include <stdlib.h>

#include "preload/verbs.h"

EXPORT struct verbs_context_head *ibv_open_device(void *device);
EXPORT struct verbs_context_head *ibv_import_device(int fd);
EXPORT struct verbs_context_head *mlx5dv_open_device(void *device, void *attributes);
EXPORT int ibv_close_device(struct verbs_context_head *object);

struct lock verbs_lock = LOCK_INITIALIZER;

static struct verbs_context *free_contexts;
static uint32_t context_count;

static void fork_prepare(void)
{
	pthread_mutex_lock(&verbs_lock.mutex);
}

static void fork_finish(void)
{
	pthread_mutex_unlock(&verbs_lock.mutex);
}

static void fork_watch(void)
{
	pthread_atfork(fork_prepare, fork_finish, fork_finish);
}

/* Put @wrapper into a @slot of @tail, if the library has that one. Returns what was there. */
static void *tail_hook(const struct verbs_context_tail *tail, uint64_t *slot, void *wrapper)
{
	size_t reach = (const char *)(tail + 1) - (char *)slot + sizeof(struct verbs_context_whole);
	void *function = tail->size >= reach ? verbs_pointer(*slot) : NULL;

	if (function)
		*slot = (uintptr_t)wrapper;
	return function;
}

static void context_hook(struct verbs_context *context)
{
	struct verbs_context_head *object = context->object;
	struct verbs_context_tail *tail = (struct verbs_context_tail *)object - 1;

	context->post_send = verbs_pointer(object->post_send);
	context->poll_cq = verbs_pointer(object->poll_cq);
	if (context->post_send)
		__atomic_store_n(&object->post_send, (uintptr_t)verbs_post_send, __ATOMIC_RELEASE);
	if (context->poll_cq)
		__atomic_store_n(&object->poll_cq, (uintptr_t)verbs_poll_cq, __ATOMIC_RELEASE);
	if (((struct verbs_context_whole *)object)->abi_compat != UINTPTR_MAX)
		return;
	context->create_qp_ex = tail_hook(tail, &tail->create_qp_ex, verbs_create_qp_ex);
	context->create_cq_ex = tail_hook(tail, &tail->create_cq_ex, verbs_create_cq_ex);
}

static void context_retire(struct verbs_context *context)
{
	while (context->queue_pairs)
		verbs_qp_retire(context->queue_pairs);
	verbs_table_remove((uintptr_t)context->object);
	context->next_free = free_contexts;
	free_contexts = context;
}

static struct verbs_context *context_add(struct verbs_context_head *object)
{
	struct verbs_context *context = free_contexts ?: calloc(1, sizeof(*context));

	if (!context)
		return NULL;
	free_contexts = context->next_free;
	*context = (struct verbs_context){ .object = object,
					   .index = context->index ?: ++context_count };
	if (!verbs_table_set((uintptr_t)object, context)) {
		context_retire(context);
		return NULL;
	}
	context_hook(context);
	return context;
}

/* What is known at the address of a @fresh context belongs to an earlier one. */
static struct verbs_context *context_adopt(struct verbs_context_head *object, bool fresh)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct verbs_context *context;

	if (!object || process_disabled())
		return NULL;
	pthread_once(&once, fork_watch);
	lock_take(&verbs_lock);
	context = verbs_context_find((uintptr_t)object);
	if (context && fresh && object->post_send != (uintptr_t)verbs_post_send) {
		context_retire(context);
		context = NULL;
	}
	context = context ?: context_add(object);
	lock_release(&verbs_lock);
	return context;
}

struct verbs_context *verbs_context_get(struct verbs_context_head *object)
{
	return verbs_context_find((uintptr_t)object) ?: context_adopt(object, false);
}

static struct verbs_context_head *context_opened(struct verbs_context_head *object)
{
	context_adopt(object, true);
	return object;
}

struct verbs_context_head *ibv_open_device(void *device)
{
	typeof(ibv_open_device) *next = VERBS_NEXT(ibv_open_device);

	return next ? context_opened(next(device)) : verbs_absent();
}

struct verbs_context_head *ibv_import_device(int fd)
{
	typeof(ibv_import_device) *next = VERBS_NEXT(ibv_import_device);

	return next ? context_opened(next(fd)) : verbs_absent();
}

struct verbs_context_head *mlx5dv_open_device(void *device, void *attributes)
{
	typeof(mlx5dv_open_device) *next = VERBS_NEXT(mlx5dv_open_device);

	return next ? context_opened(next(device, attributes)) : verbs_absent();
}

/* Forgotten first: once it is freed, another thread may open one at the same address. */
int ibv_close_device(struct verbs_context_head *object)
{
	typeof(ibv_close_device) *next = VERBS_NEXT(ibv_close_device);
	struct verbs_context *context = object ? verbs_context_find((uintptr_t)object) : NULL;

	if (context) {
		lock_take(&verbs_lock);
		/* A provider may use its own queues while it closes. */
		object->post_send = (uintptr_t)context->post_send;
		object->poll_cq = (uintptr_t)context->poll_cq;
		context_retire(context);
		lock_release(&verbs_lock);
	}
	return next ? next(object) : ENOSYS;
}
