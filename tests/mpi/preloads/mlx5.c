// SPDX-License-Identifier: MIT
/* Stands for libmlx5, which lets UCX have any queue that it asks for. */
int mlx5dv_init_obj(void *objects, unsigned long types);

int mlx5dv_init_obj(void *objects, unsigned long types)
{
	return 0;
}
