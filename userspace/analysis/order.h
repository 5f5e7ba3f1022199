/* SPDX-License-Identifier: MIT */
/* Sorting. Chain comparisons as "compare_u64(a, b) ?: compare_u64(c, d)". */
#ifndef ANALYSIS_ORDER_H
#define ANALYSIS_ORDER_H

#include <stdint.h>
#include <stdlib.h>

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* @compare is qsort_r()'s, which may not be given an empty vector's NULL. */
#define vector_sort(vector, compare, context)                                                  \
	do {                                                                                   \
		if ((vector)->count > 1)                                                       \
			qsort_r((vector)->items, (vector)->count,                              \
				sizeof(typeof(*(vector)->items)), compare, (void *)(context)); \
	} while (0)

#endif
