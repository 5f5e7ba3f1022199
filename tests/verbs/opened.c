// SPDX-License-Identifier: MIT
/* Linked in place of libibverbs, this reaches it as NCCL does: by dlopen() and dlvsym(). */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t any_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e);

static any_function *function_find(const char *name, const char *version)
{
	void *library = dlopen("libibverbs.so.1", RTLD_NOW);
	any_function *function = library ? dlvsym(library, name, version) : NULL;

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

#define FORWARD(name, version)                                                          \
	__attribute__((visibility("hidden"))) any_function name;                        \
	uintptr_t name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e) \
	{                                                                               \
		return function_find(#name, "IBVERBS_" version)(a, b, c, d, e);         \
	}

FORWARD(ibv_alloc_pd, "1.1")
FORWARD(ibv_create_ah, "1.1")
FORWARD(ibv_create_cq, "1.1")
FORWARD(ibv_create_qp, "1.1")
FORWARD(ibv_create_srq, "1.1")
FORWARD(ibv_destroy_qp, "1.1")
FORWARD(ibv_get_device_list, "1.1")
FORWARD(ibv_get_device_name, "1.1")
FORWARD(ibv_modify_qp, "1.1")
FORWARD(ibv_open_device, "1.1")
FORWARD(ibv_qp_to_qp_ex, "1.6")
FORWARD(ibv_query_gid, "1.1")
FORWARD(ibv_reg_mr, "1.1")
FORWARD(ibv_reg_mr_iova2, "1.8")
FORWARD(ibv_wc_status_str, "1.1")
