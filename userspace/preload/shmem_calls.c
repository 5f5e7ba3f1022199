// SPDX-License-Identifier: MIT
/* The wrappers. There are some two thousand, so all that can be is out of line. */
#include "preload/shmem_front.h"

static inline void scope_end(const char *scope)
{
	shmem_call_end();
}

/* The cleanup lets one body serve with a result and without. */
#define SHMEM_ROW(result, name, parameters, arguments, begin, ...)          \
	EXPORT result name parameters;                                      \
	result name parameters                                              \
	{                                                                   \
		typeof(name) *next = begin(CALL_##name, __VA_ARGS__);       \
		__attribute__((cleanup(scope_end), unused)) char scope = 0; \
                                                                            \
		return next arguments;                                      \
	}

SHMEM_TABLE
