/* SPDX-License-Identifier: MIT */
/* The table of the configuration's keys. Private to config.c. */
#ifndef CORE_CONFIG_KEYS_H
#define CORE_CONFIG_KEYS_H

#include <limits.h>

#include "core/config_value.h"

#define CONFIG_ALL_OPS UINT_MAX
#define CONFIG_PATTERN_SECTION "pattern"
#define CONFIG_KEY_COUNT 68

extern const struct config_key config_keys[];

#define config_for_each_key(key)                                                               \
	for (const struct config_key *key = config_keys; key < config_keys + CONFIG_KEY_COUNT; \
	     key++)

#endif
