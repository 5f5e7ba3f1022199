// SPDX-License-Identifier: MIT
#include "core/config_value.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "core/text.h"

#define QUOTES "\"'"
#define SEPARATORS ", "
#define MAX_PATTERN_NAME_BYTES 255
#define PASSWORD_ENTRY_BYTES 16384

static int quotes_remove(char **value, struct error *error)
{
	char *text = *value;
	size_t length = strlen(text);

	if (strstr(text, "\u201c") || strstr(text, "\u201d") || strstr(text, "\u2018") ||
	    strstr(text, "\u2019"))
		return error_set(error, -EINVAL, "%.64s has curly quotes; use straight ones", text);
	if (!length || (!strchr(QUOTES, text[0]) && !strchr(QUOTES, text[length - 1])))
		return 0;
	if (!strchr(QUOTES, text[0]) || strchr(text + 1, text[0]) != text + length - 1)
		return error_set(error, -EINVAL, "the quotes in %.64s do not pair up", text);
	text[length - 1] = '\0';
	*value = text + 1;
	return 0;
}

/* Neither kind of list can hold a quote, so "a, b" and "a", "b" are the same. */
static int list_quotes_remove(char *value, struct error *error)
{
	for (char *open = value; (open = strpbrk(open, QUOTES));) {
		char *close = strchr(open + 1, *open);

		if (!close)
			return error_set(error, -EINVAL, "the quote in %.64s is not closed", open);
		*open = *close = ' ';
	}
	return quotes_remove(&value, error);
}

/* Cut the next item from @list, or return NULL. A comma between brackets is part of it. */
static char *item_next(char **list)
{
	char *item = *list + strspn(*list, SEPARATORS), *end = item;
	bool bracket = false;

	for (; *end && *end != ' ' && (bracket || *end != ','); end++)
		bracket = *end == '[' || (bracket && *end != ']');
	*list = end + (*end != '\0');
	*end = '\0';
	return *item ? item : NULL;
}

int config_value_set(void *settings, const struct config_key *key, char *value, struct error *error)
{
	int status = key->list ? list_quotes_remove(value, error) : quotes_remove(&value, error);

	if (status)
		return status;
	if (!key->may_be_empty && !value[strspn(value, SEPARATORS)])
		return error_set(error, -EINVAL,
				 "no value; give one, or remove the line for the default");
	return key->parse(key, value, (char *)settings + key->offset, error);
}

int config_parse_text(const struct config_key *key, char *value, void *member, struct error *error)
{
	char **text = member;
	uint64_t longest = 0;

	text_parse_number(key->highest, &longest, NULL);
	if (strlen(value) > longest)
		return error_set(error, -EINVAL, "%zu bytes are too many; the most is %s",
				 strlen(value), key->highest);
	free(*text);
	*text = strdup(value);
	return *text ? 0 : error_no_memory(error);
}

int config_parse_host(const struct config_key *key, char *value, void *member, struct error *error)
{
	for (const char *at = value; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("-_.", *at))
			return error_set(error, -EINVAL,
					 "\"%.64s\" is not a host name; "
					 "use letters, digits, \"-\", \"_\" and \".\"",
					 value);
	return config_parse_text(key, value, member, error);
}

int config_parse_path(const struct config_key *key, char *value, void *member, struct error *error)
{
	if (*value && *value != '/')
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not an absolute path; begin it with \"/\"", value);
	if (strchr(value, '$'))
		return error_set(error, -EINVAL,
				 "variables are not expanded in \"%.64s\"; write the path out",
				 value);
	return config_parse_text(key, value, member, error);
}

int config_parse_address(const struct config_key *key, char *value, void *member,
			 struct error *error)
{
	struct in6_addr address;

	if (inet_pton(AF_INET, value, &address) != 1 && inet_pton(AF_INET6, value, &address) != 1)
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not an IP address; give its numbers, with no port",
				 value);
	return config_parse_text(key, value, member, error);
}

static int word_parse(const struct config_word *words, const char *text, unsigned int *value,
		      struct error *error)
{
	char choices[128] = "";

	for (const struct config_word *word = words; word->name; word++) {
		size_t used = strlen(choices);

		if (!strcasecmp(word->name, text)) {
			*value = word->value;
			return 0;
		}
		/* A word with the value of the one before is another spelling of it. */
		if (word == words || word->value != word[-1].value)
			snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "",
				 word->name);
	}
	return error_set(error, -EINVAL, "\"%.64s\" is not one of: %s", text, choices);
}

int config_parse_flag(const struct config_key *key, char *value, void *member, struct error *error)
{
	unsigned int word = 0;
	int status = word_parse(key->words, value, &word, error);

	*(bool *)member = word;
	return status;
}

int config_parse_switch(const struct config_key *key, char *value, void *member,
			struct error *error)
{
	unsigned int word = 0;
	int status = word_parse(key->words, value, &word, error);

	*(enum config_switch *)member = word;
	return status;
}

int config_parse_set(const struct config_key *key, char *value, void *member, struct error *error)
{
	unsigned int *set = member;
	bool none = false;

	*set = 0;
	for (const char *item; (item = item_next(&value));) {
		unsigned int word = 0;
		int status = word_parse(key->words, item, &word, error);

		if (status)
			return status;
		none |= !word;
		*set |= word;
	}
	if (none && *set)
		return error_set(error, -EINVAL, "\"none\" contradicts the rest; remove one side");
	return 0;
}

int config_parse_quantity(const struct config_key *key, char *value, void *member,
			  struct error *error)
{
	uint64_t lowest = 0, highest = UINT64_MAX, *quantity = member;
	int status = key->quantity(value, quantity, error);

	if (status)
		return status;
	if (value[0] == '0' && isdigit((unsigned char)value[1]))
		return error_set(error, -EINVAL,
				 "\"%.64s\" has a leading zero; "
				 "write it in decimal, with no separator for thousands",
				 value);
	if (!key->lowest)
		return 0;
	key->quantity(key->lowest, &lowest, NULL);
	key->quantity(key->highest, &highest, NULL);
	if (*quantity < lowest || *quantity > highest)
		return error_set(error, -EINVAL, "%.64s is out of range; choose from %s to %s",
				 value, key->lowest, key->highest);
	return 0;
}

int config_parse_limit(const struct config_key *key, char *value, void *member, struct error *error)
{
	if (strcasecmp(value, "unlimited") != 0)
		return config_parse_quantity(key, value, member, error);
	*(uint64_t *)member = UINT64_MAX;
	return 0;
}

int config_parse_ring(const struct config_key *key, char *value, void *member, struct error *error)
{
	const uint64_t *bytes = member;
	int status = config_parse_quantity(key, value, member, error);
	unsigned long long below_kib;

	if (status || !(*bytes & (*bytes - 1)))
		return status;
	below_kib = 1ULL << (63 - __builtin_clzll(*bytes)) >> 10;
	return error_set(error, -EINVAL, "%.64s is not a power of two; choose %lluKiB or %lluKiB",
			 value, below_kib, 2 * below_kib);
}

int config_parse_scale(const struct config_key *key, char *value, void *member, struct error *error)
{
	struct buckets *buckets = member;
	uint64_t scale = 0;
	int status = config_parse_quantity(key, value, &scale, error);

	buckets->scale = scale;
	return status;
}

/* As item_next(), but a unit that stands apart from its number stays with it. */
static char *edge_next(char **list)
{
	char *item = *list + strspn(*list, SEPARATORS);
	char *end = item + strcspn(item, SEPARATORS);
	char *unit = end + strspn(end, " ");

	if (*unit && *unit != ',' && !isdigit((unsigned char)*unit))
		end = unit + strcspn(unit, SEPARATORS);
	*list = end + (*end != '\0');
	*end = '\0';
	return *item ? item : NULL;
}

int config_parse_edges(const struct config_key *key, char *value, void *member, struct error *error)
{
	struct buckets *buckets = member;
	const char *previous = "0";
	uint64_t last = 0;

	for (char *item; (item = edge_next(&value)); previous = item) {
		uint64_t edge = 0;
		int status = config_parse_quantity(key, item, &edge, error);

		if (status)
			return status;
		if (edge <= last)
			return error_set(error, -EINVAL,
					 "%.64s is not above %.64s; list rising edges, without 0",
					 item, previous);
		if (buckets->edge_count == BUCKETS_MAX_EDGES)
			return error_set(error, -EINVAL,
					 "more than %d edges; use fewer, or a scale",
					 BUCKETS_MAX_EDGES);
		buckets->edges[buckets->edge_count++] = last = edge;
	}
	return 0;
}

int config_patterns_add(config_patterns *patterns, const char *pattern, struct error *error)
{
	char *copy = strdup(pattern);

	if (copy && !vector_push(patterns, copy))
		return 0;
	free(copy);
	return error_no_memory(error);
}

void config_patterns_free(config_patterns *patterns)
{
	vector_for_each(pattern, patterns)
		free(*pattern);
	vector_free(patterns);
}

/* Other notations for a list would be taken for a pattern that matches nothing. */
static bool pattern_plausible(const char *pattern)
{
	const char *open = strrchr(pattern, '['), *close = strrchr(pattern, ']');

	if (strpbrk(pattern, ";#{}()|=$") || strchr("!^", *pattern) || !strcmp(pattern, "\\"))
		return false;
	if (open == pattern && close && !close[1])
		return false;
	return open ? close && close > open : !close;
}

int config_parse_patterns(const struct config_key *key, char *value, void *member,
			  struct error *error)
{
	int status = 0;

	for (const char *item; !status && (item = item_next(&value));) {
		if (!pattern_plausible(item))
			return error_set(error, -EINVAL,
					 "\"%.64s\" is not a name or a shell pattern; "
					 "write a list as: name, prefix*, name[0-3]",
					 item);
		status = config_patterns_add(member, strcasecmp(item, "all") ? item : "*", error);
	}
	return status;
}

int config_pattern_name_parse(char **name, struct error *error)
{
	bool quoted = **name && strchr(QUOTES, **name);
	int status = quotes_remove(name, error);

	if (status)
		return status;
	if (!**name)
		return error_set(error, -EINVAL,
				 "[pattern] needs a name, as in [pattern halo] or [pattern *]");
	if (strlen(*name) > MAX_PATTERN_NAME_BYTES)
		return error_set(error, -EINVAL, "a pattern's name has at most %d bytes, not %zu",
				 MAX_PATTERN_NAME_BYTES, strlen(*name));
	if (quoted)
		return 0;
	if (!strcasecmp(*name, "all"))
		return error_set(error, -EINVAL,
				 "write [pattern *] for every pattern, "
				 "or [pattern \"%s\"] for the one of that name",
				 *name);
	if (strpbrk(*name, ",|{}") || strchr("=:!^", **name))
		return error_set(error, -EINVAL,
				 "\"%.64s\" is not one name or shell pattern; write a section "
				 "for each, or put quotes round a name that is spelt so",
				 *name);
	return 0;
}

/* UCX and NCCL spell a port "mlx5_0:1", and rdma spells it "mlx5_0/1". */
int config_parse_devices(const struct config_key *key, char *value, void *member,
			 struct error *error)
{
	for (const char *at = value; (at = strpbrk(at, ":/")); at++)
		if (isdigit((unsigned char)at[1]))
			return error_set(error, -EINVAL,
					 "\"%.2s\" names a port; give the device alone", at);
	return config_parse_patterns(key, value, member, error);
}

int config_user_parse(const char *name, uint32_t *uid, struct error *error)
{
	char buffer[PASSWORD_ENTRY_BYTES];
	struct passwd entry, *found = NULL;
	uint64_t number;
	int status;

	if (!text_parse_number(name, &number, NULL) && number < UINT32_MAX) {
		*uid = number;
		return 0;
	}
	status = getpwnam_r(name, &entry, buffer, sizeof(buffer), &found);
	if (status && status != ENOENT)
		return error_system(error, -status, "cannot look up the user \"%.64s\"", name);
	if (!found)
		return error_set(error, -EINVAL,
				 "there is no user \"%.64s\" here; check the name, or give the uid",
				 name);
	*uid = found->pw_uid;
	return 0;
}

int config_parse_users(const struct config_key *key, char *value, void *member, struct error *error)
{
	config_users *users = member;

	for (const char *item; (item = item_next(&value));) {
		uint32_t uid = 0;
		int status = config_user_parse(item, &uid, error);

		if (status)
			return status;
		if (vector_push(users, uid))
			return error_no_memory(error);
	}
	return 0;
}
