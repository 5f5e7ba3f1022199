// SPDX-License-Identifier: MIT
/* The calls by which UCX and others take mlx5 queues into their own hands. */
#include "preload/verbs.h"

EXPORT int mlx5dv_init_obj(struct verbs_mlx5_objects *objects, uint64_t types);
EXPORT void *mlx5dv_devx_obj_create(struct verbs_context_head *context, const uint8_t *command,
				    size_t command_bytes, void *answer, size_t answer_bytes);

static void blind_spot_add(const char *detail)
{
	if (!process_start())
		return;
	process_watch_layer(VERBS_LAYER, NULL, 0);
	process_add_blind_spot(VERBS_LAYER, VERNIER__BLIND_SPOT_KIND__BLIND_SPOT_KIND_DIRECT_QUEUES,
			       detail);
}

int mlx5dv_init_obj(struct verbs_mlx5_objects *objects, uint64_t types)
{
	typeof(mlx5dv_init_obj) *next = VERBS_NEXT(mlx5dv_init_obj);
	int status = next ? next(objects, types) : ENOSYS;
	struct verbs_qp *qp;

	if (status || !(types & (VERBS_MLX5_QP | VERBS_MLX5_CQ)))
		return status;
	blind_spot_add("mlx5 queues were mapped for direct use (mlx5dv_init_obj)");
	qp = types & VERBS_MLX5_QP ? verbs_qp_get(objects->qp) : NULL;
	if (qp) {
		lock_take(&verbs_lock);
		qp->record->direct = true;
		lock_release(&verbs_lock);
	}
	return 0;
}

void *mlx5dv_devx_obj_create(struct verbs_context_head *context, const uint8_t *command,
			     size_t command_bytes, void *answer, size_t answer_bytes)
{
	typeof(mlx5dv_devx_obj_create) *next = VERBS_NEXT(mlx5dv_devx_obj_create);
	unsigned int opcode;
	void *object;

	object = next ? next(context, command, command_bytes, answer, answer_bytes) :
			verbs_absent();
	if (!object || command_bytes < 2)
		return object;
	opcode = command[0] << 8 | command[1];
	if (opcode == VERBS_DEVX_CREATE_QP || opcode == VERBS_DEVX_CREATE_DCT ||
	    opcode == VERBS_DEVX_CREATE_SQ)
		blind_spot_add("mlx5 queues were made through DEVX");
	return object;
}
