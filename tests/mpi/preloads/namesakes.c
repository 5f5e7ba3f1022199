// SPDX-License-Identifier: MIT
/* A library with its own copies of zstd and inih, of other versions. These ones end the process. */
#include <stdlib.h>

#define NAMESAKE(name)   \
	void name(void); \
	void name(void)  \
	{                \
		abort(); \
	}

NAMESAKE(ini_parse_string)
NAMESAKE(ZSTD_createCCtx)
