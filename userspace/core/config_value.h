/* SPDX-License-Identifier: MIT */
/* The kinds of value that a key of the configuration can have. Private to config.c. */
#ifndef CORE_CONFIG_VALUE_H
#define CORE_CONFIG_VALUE_H

#include "core/config.h"

struct config_word {
	const char *name;
	unsigned int value;
};

struct config_key;

/* Store @value, which may be written to, in @member of a struct config or config_pattern. */
typedef int config_parser(const struct config_key *key, char *value, void *member,
			  struct error *error);

struct config_key {
	const char *section;
	const char *name;
	config_parser *parse;
	size_t offset; /* in struct config or, for [pattern NAME], in struct config_pattern */
	bool list; /* quotes go round its items, not round the whole */
	bool may_be_empty;
	const struct config_word *words; /* ends with a NULL name */
	int (*quantity)(const char *text, uint64_t *value, struct error *error);
	const char *lowest; /* bounds, as they would be written in the file */
	const char *highest;
};

/* Each kind, by the type of its member. */
config_parser config_parse_text, config_parse_host, config_parse_path; /* char * */
config_parser config_parse_address; /* char *: IPv4 or IPv6, as numbers */
config_parser config_parse_flag; /* bool, from words */
config_parser config_parse_switch; /* enum config_switch, from words */
config_parser config_parse_set; /* unsigned int, the union of words */
config_parser config_parse_quantity, config_parse_limit, config_parse_ring; /* uint64_t */
config_parser config_parse_scale, config_parse_edges; /* struct buckets */
config_parser config_parse_patterns, config_parse_devices; /* config_patterns */
config_parser config_parse_users; /* config_users */

/* Take the quotes off @value and hand it to @key's parser, for a member of @settings. */
int config_value_set(void *settings, const struct config_key *key, char *value,
		     struct error *error);

/* Take the quotes off the NAME of a [pattern NAME], and check that a pattern can have it. */
int config_pattern_name_parse(char **name, struct error *error);

/* A uid, or a name that is looked up. */
int config_user_parse(const char *name, uint32_t *uid, struct error *error);

int config_patterns_add(config_patterns *patterns, const char *pattern, struct error *error);
void config_patterns_free(config_patterns *patterns);

#endif
