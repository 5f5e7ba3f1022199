// SPDX-License-Identifier: MIT
#include "fabric/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "core/text.h"

#define NAME_SIZE 320

struct name_use {
	uint64_t key; /* a hash of the name */
	uint32_t count;
};

bool names_is_aggregator(const char *description)
{
	return strcasestr(description, "Aggregation Node");
}

static char *span_keep(struct fabric *fabric, const char *text, size_t length)
{
	char *copy = arena_array(&fabric->arena, length + 1, 1);

	return copy ? memcpy(copy, text, length) : NULL;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) ||
	       (length && text[length] && strchr("-_.", text[length])))
		length++;
	return length;
}

/* A host's name less its domain. An address has none. */
static size_t short_length(const char *host)
{
	return host[strspn(host, "0123456789.")] ? strcspn(host, ".") : strlen(host);
}

/*
 * rdma-ndd describes an adapter as "HOST DEVICE". Until it has run there is the vendor's
 * text, such as "MT4123 ConnectX6 Mellanox Technologies", or a host that has no name yet.
 */
static void host_guess(struct fabric *fabric, struct fabric_node *node, const char *text)
{
	size_t host_length = word_length(text);
	const char *device = text + host_length + strspn(text + host_length, " /");

	if (!host_length || device[word_length(device)] ||
	    (*device && !strpbrk(device, "0123456789")) ||
	    (short_length(text) >= 9 && !strncasecmp(text, "localhost", 9) &&
	     !isalnum((unsigned char)text[9])))
		return;
	node->host = span_keep(fabric, text, host_length);
	if (*device)
		node->device = device;
}

int names_give(struct fabric *fabric, node_id id, const char *name)
{
	struct fabric_node *node = &fabric->nodes.items[id];
	char *copy = span_keep(fabric, name, strnlen(name, NAME_SIZE - 64));

	if (!copy)
		return -ENOMEM;
	text_repair(copy);
	node->name = copy;
	/* A name of one word may be a label, so it does not overrule what the host says. */
	if (node->kind == NODE_ADAPTER && (!node->host || strpbrk(copy, " /")))
		host_guess(fabric, node, copy);
	return 0;
}

/* A managed Mellanox switch describes itself as "MF0;NAME:MODEL/U1", or ".../L05/U1" in a chassis. */
static const char *name_from_description(struct fabric *fabric, const char *description)
{
	const char *model = strchr(description, ':'), *slot = model ? strchr(model, '/') : NULL;
	char name[NAME_SIZE];

	if (strncmp(description, "MF0;", 4) != 0 || !slot)
		return description;
	snprintf(name, sizeof(name), "%.*s%s", (int)(model - description - 4), description + 4,
		 strcmp(slot, "/U1") != 0 ? slot : "");
	return arena_string(&fabric->arena, name);
}

static struct name_use *name_use(struct map *uses, const char *name)
{
	uint64_t key = map_hash_bytes(0, name, strlen(name));

	return map_insert(uses, &key, NULL);
}

static int names_make_unique(struct fabric *fabric)
{
	struct map uses = MAP_OF(struct name_use);
	int status = 0;

	vector_for_each(node, &fabric->nodes) {
		struct name_use *use = name_use(&uses, node->name);

		if (use)
			use->count++;
		else
			status = -ENOMEM;
	}
	for (size_t i = 0; !status && i < fabric->nodes.count; i++) {
		struct fabric_node *node = &fabric->nodes.items[i];
		char name[NAME_SIZE];

		if (*node->name && name_use(&uses, node->name)->count == 1)
			continue;
		snprintf(name, sizeof(name), "%.280s%s0x%016" PRIx64, node->name,
			 *node->name ? " " : "", node->guid);
		node->name = arena_string(&fabric->arena, name);
		status = node->name ? 0 : -ENOMEM;
	}
	map_free(&uses);
	return status;
}

static int short_compare(const char *a, const char *b)
{
	size_t a_length = short_length(a), b_length = short_length(b);

	return strncasecmp(a, b, min_u64(a_length, b_length)) ?:
		       (a_length > b_length) - (a_length < b_length);
}

static int adapter_compare(const void *a, const void *b, void *fabric)
{
	const struct fabric_node *x = fabric_node(fabric, *(const node_id *)a);
	const struct fabric_node *y = fabric_node(fabric, *(const node_id *)b);
	int order = short_compare(x->host, y->host) ?: strcasecmp(x->host, y->host);

	return order ?: strverscmp(x->device ?: "", y->device ?: "") ?: (x > y) - (x < y);
}

int names_settle(struct fabric *fabric)
{
	fabric->by_host.count = 0;
	for (node_id i = 0; i < fabric->nodes.count; i++) {
		struct fabric_node *node = &fabric->nodes.items[i];

		if (!node->name && !node->host && node->kind == NODE_ADAPTER)
			host_guess(fabric, node, node->description);
		node->name = node->name ?: name_from_description(fabric, node->description);
		if (fabric->arena.failed || (node->host && vector_push(&fabric->by_host, i)))
			return -ENOMEM;
	}
	if (fabric->by_host.count)
		qsort_r(fabric->by_host.items, fabric->by_host.count, sizeof(node_id),
			adapter_compare, fabric);
	return names_make_unique(fabric);
}

static const char *host_at(const struct fabric *fabric, size_t position)
{
	return fabric_node(fabric, fabric->by_host.items[position])->host;
}

const node_id *fabric_host_adapters(const struct fabric *fabric, const char *host, size_t *count)
{
	size_t first = 0, end = fabric->by_host.count, exact = 0, exact_end = 0;

	while (first < end) {
		size_t middle = first + (end - first) / 2;

		if (short_compare(host_at(fabric, middle), host) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (; end < fabric->by_host.count && !short_compare(host_at(fabric, end), host); end++) {
		if (!strcasecmp(host_at(fabric, end), host)) {
			exact++;
			exact_end = end + 1;
		}
	}
	*count = exact ?: end - first;
	return *count ? fabric->by_host.items + (exact ? exact_end - exact : first) : NULL;
}

size_t fabric_host_count(const struct fabric *fabric)
{
	size_t count = 0;

	for (size_t i = 0; i < fabric->by_host.count; i++)
		count += !i || strcasecmp(host_at(fabric, i - 1), host_at(fabric, i)) != 0;
	return count;
}
